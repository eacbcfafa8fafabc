package trace

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

// Writer streams a trace, to a tenth of a millisecond, a millimetre and a
// hundredth of a degree. It hands on whole rows only, so that a recording cut
// short by a crash still opens. It is not safe for concurrent use.
type Writer struct {
	w      *bufio.Writer
	open   map[game.ID]openTrack
	tracks uint64
	row    []byte
}

type openTrack struct {
	number uint64
	last   time.Duration
}

const (
	tick = 100 * time.Microsecond
	// chunkSize is the most that is handed on in one write.
	chunkSize = 32 << 10
)

// NewWriter starts a trace on w. Call [Writer.Flush] at the end.
func NewWriter(w io.Writer) *Writer {
	tw := &Writer{w: bufio.NewWriterSize(w, chunkSize), open: map[game.ID]openTrack{}}
	_, _ = tw.w.WriteString(strings.Join(columnNames[:], ",") + "\n") // it fits the buffer
	return tw
}

// Write adds a row to the player's track, or starts one. A state no later than
// the track's last is skipped. Once w has failed, every call returns that error.
func (w *Writer) Write(t time.Duration, player game.ID, s predict.State) error {
	if err := s.Validate(); err != nil {
		return fmt.Errorf("trace: %w", err)
	}
	t = t.Round(tick)
	track, ok := w.open[player]
	if !ok {
		track.number = w.tracks
		w.tracks++
	} else if t <= track.last {
		return w.put(nil)
	}
	track.last = t
	w.open[player] = track

	b := appendNumber(w.row[:0], t.Seconds(), 4)
	b = strconv.AppendUint(append(b, ','), track.number, 10)
	for _, v := range [...]float64{s.Pos.X, s.Pos.Y, s.Pos.Z} {
		b = appendNumber(append(b, ','), v, 3)
	}
	for _, v := range [...]float64{s.Yaw, s.Pitch} {
		b = appendNumber(append(b, ','), wrap(v)/degree, 2)
	}
	w.row = append(b, '\n')
	return w.put(w.row)
}

func (w *Writer) put(row []byte) error {
	if len(row) > w.w.Available() {
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if _, err := w.w.Write(row); err != nil {
		return fmt.Errorf("trace: %w", err)
	}
	return nil
}

// End closes the player's track, so that its next state starts a new one. Call
// it before writing a teleport, and when the player leaves.
func (w *Writer) End(player game.ID) { delete(w.open, player) }

// Flush writes out what is buffered.
func (w *Writer) Flush() error {
	if err := w.w.Flush(); err != nil {
		return fmt.Errorf("trace: %w", err)
	}
	return nil
}

// appendNumber leaves out trailing zeros.
func appendNumber(b []byte, v float64, decimals int) []byte {
	start := len(b)
	b = bytes.TrimRight(strconv.AppendFloat(b, v, 'f', decimals, 64), "0")
	b = bytes.TrimSuffix(b, []byte("."))
	if string(b[start:]) == "-0" {
		return append(b[:start], '0')
	}
	return b
}
