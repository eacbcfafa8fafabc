package peer_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// stuckDisk takes nothing until it is freed.
type stuckDisk struct {
	freed chan struct{}
	file  bytes.Buffer
}

func (d *stuckDisk) Write(b []byte) (int, error) {
	<-d.freed
	return d.file.Write(b)
}

func TestStuckRecordingStallsNothingAndAccountsForEveryState(t *testing.T) {
	for _, states := range []int{5000, 200_000} {
		w, disk := simtest.New(t, simtest.Config{}), &stuckDisk{freed: make(chan struct{})}
		p, viewer := w.Join(peer.Config{Record: disk}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{})
		p.Manual = true
		far := predict.State{Pos: predict.Vec3{X: 1_234_567.891, Y: 1_234_567.891, Z: 1_234_567.891}} // for long rows
		for sent := 0; sent < states; {
			w.Run(time.Second)
			for i := range 5000 {
				succeed(t, p.SetStateAt(far, p.Now().Add(time.Duration(i)*200*time.Microsecond)))
				sent++
			}
		}
		w.Meet(p, viewer)
		close(disk.freed)
		err := p.Close()
		// The file also has a header, and may have the first frames of the game loop.
		dropped := states - bytes.Count(disk.file.Bytes(), []byte("1234567.891,1234567.891,1234567.891"))
		if states == 5000 && (err != nil || dropped != 0) {
			t.Errorf("%d of a few states were dropped: %v", dropped, err)
		}
		if states > 5000 && (err == nil || !strings.Contains(err.Error(), fmt.Sprintf(" %d states were dropped", dropped)) || disk.file.Len() > 9<<20) {
			t.Errorf("%d states were dropped and %d bytes kept: %v", dropped, disk.file.Len(), err)
		}
	}
}

func TestCloseReturnsTheRecordingsError(t *testing.T) {
	_, closed := io.Pipe()
	succeed(t, closed.Close())
	w := simtest.New(t, simtest.Config{})
	p := w.Join(peer.Config{Record: closed}, predict.Vec3{})
	w.Run(time.Second)
	if err := p.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
