package trace

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

// maxChunks bounds what waits for a slow destination to 8 MiB, which is about
// three quarters of an hour of one player at 60 Hz.
const maxChunks = 8 << 20 / chunkSize

// Recorder writes a trace for a caller that must never wait: a goroutine of its
// own writes to the destination. It is not safe for concurrent use.
type Recorder struct {
	rows    *Writer
	chunks  chunkQueue
	done    chan error
	dropped int
}

// chunkQueue is the writer that passes rows to the goroutine.
type chunkQueue chan []byte

func (q chunkQueue) Write(b []byte) (int, error) {
	q <- slices.Clone(b)
	return len(b), nil
}

// NewRecorder starts a trace on w. Call [Recorder.Close] at the end.
func NewRecorder(w io.Writer) *Recorder {
	chunks, done := make(chunkQueue, maxChunks), make(chan error, 1)
	go func() {
		var err error
		for chunk := range chunks {
			if err == nil {
				err = writeAll(w, chunk)
			}
		}
		done <- err
	}()
	return &Recorder{rows: NewWriter(chunks), chunks: chunks, done: done}
}

func writeAll(w io.Writer, b []byte) error {
	n, err := w.Write(b)
	if err == nil && n < len(b) {
		return io.ErrShortWrite
	}
	return err
}

// Add records a state, as [Writer.Write] does. While the queue is full it drops
// the state and ends the track, so that a replay does not glide across the gap.
func (r *Recorder) Add(t time.Duration, player game.ID, s predict.State) {
	// A row queues at most one chunk, so with room for one it cannot block.
	if len(r.chunks) == cap(r.chunks) || r.rows.Write(t, player, s) != nil {
		r.dropped++
		r.End(player)
	}
}

// End closes the player's track, as [Writer.End] does.
func (r *Recorder) End(player game.ID) { r.rows.End(player) }

// Close waits until all is written. It returns the destination's first error,
// and says how many states were dropped.
func (r *Recorder) Close() error {
	err := r.rows.Flush()
	close(r.chunks)
	err = errors.Join(err, <-r.done)
	if r.dropped > 0 {
		err = errors.Join(err, fmt.Errorf("%d states were dropped because the writer fell too far behind", r.dropped))
	}
	return err
}
