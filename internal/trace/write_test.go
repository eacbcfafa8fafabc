package trace

import (
	"bytes"
	"errors"
	"io"
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

func TestWriterGivesTheStoredSample(t *testing.T) {
	var buf bytes.Buffer
	w := NewWriter(&buf)
	for i := range 5 {
		tr := &sample[i%2]
		s := tr.Samples[i/2]
		if err := w.Write(tr.Start+s.T, 7<<(i%2), predict.State{Pos: s.Pos, Yaw: s.Yaw + 2*math.Pi, Pitch: s.Pitch}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil || buf.String() != sampleText(t) {
		t.Errorf("%v, wrote\n%s", err, &buf)
	}
}

func TestTeleportStartsATrackAndStaleStatesAreSkipped(t *testing.T) {
	var buf bytes.Buffer
	w := NewWriter(&buf)
	at := func(when time.Duration, x float64) {
		if err := w.Write(when, 7, predict.State{Pos: predict.Vec3{X: x}}); err != nil {
			t.Fatal(err)
		}
	}
	at(time.Second, 1)
	at(time.Second+time.Microsecond, 2)
	at(0, 3)
	w.End(7)
	at(time.Second, 100)
	const want = "t,id,x,y,z,yaw,pitch\n1,0,1,0,0,0,0\n1,1,100,0,0,0,0\n"
	if err := w.Flush(); err != nil || buf.String() != want {
		t.Errorf("%v, wrote\n%s", err, &buf)
	}
	if err := w.Write(time.Hour, 7, predict.State{Yaw: math.NaN()}); !errors.Is(err, predict.ErrInvalidState) {
		t.Errorf("NaN: got %v", err)
	}
}

// smallDisk takes two writes.
type smallDisk struct{ writes [][]byte }

func (d *smallDisk) Write(p []byte) (int, error) {
	if len(d.writes) == 2 {
		return 0, io.ErrShortWrite
	}
	d.writes = append(d.writes, bytes.Clone(p))
	return len(p), nil
}

func TestWholeRowsReachTheDiskAndItsErrorComesBack(t *testing.T) {
	var disk smallDisk
	w := NewWriter(&disk)
	var err error
	for i := 0; err == nil && i < 1e5; i++ {
		err = w.Write(time.Duration(i)*frame, 1, predict.State{Pos: predict.Vec3{X: float64(i) / 7}})
	}
	if !errors.Is(err, io.ErrShortWrite) || !errors.Is(w.Flush(), io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	for _, p := range disk.writes {
		if p[len(p)-1] != '\n' {
			t.Errorf("a write ends in mid-row: %q", p[len(p)-20:])
		}
	}
}

func TestNoAllocationPerFrame(t *testing.T) {
	w := NewWriter(io.Discard)
	var now time.Duration
	if n := testing.AllocsPerRun(100, func() {
		now += time.Millisecond
		_ = w.Write(now, 1, sample[0].At(now))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
