package entity

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

var rewrite = flag.Bool("update", false, "rewrite the golden vectors")

type vector struct {
	name string
	data []byte
}

// exchange plays the example of docs/protocol/entities.md.
func exchange(t testing.TB) (*rig, []vector) {
	r := newRig(t, 1, Limits{})
	r.now = 0
	var vs []vector
	flush := func(name string) {
		r.sender.Flush(r.now, r.pos, &r.out)
		data := r.out.Keyframe
		if len(data) > 0 {
			r.must(r.receiver.Keyframe(data, r))
		} else {
			data = r.out.Frames[0]
			r.must(r.receiver.Frame(data, r))
		}
		ack := r.receiver.AppendAck(r.now, nil)
		r.must(r.sender.Ack(r.now, ack))
		vs = append(vs, vector{name, bytes.Clone(data)}, vector{name + "-ack", ack})
		r.converged()
		r.now += 100 * time.Millisecond
	}
	a, b := r.spawn(1, 2), r.spawn(-3, 4)
	flush("keyframe")
	r.must(r.world.Move(r.time(), a, at(1.5, 2)))
	flush("step")
	r.must(r.world.Move(r.time(), b, predict.State{Pos: predict.Vec3{X: 5, Y: 4, Z: 1}, Vel: predict.Vec3{X: 2}, Yaw: math.Pi / 2}))
	r.must(r.world.SetField(b, "hp", []byte{90, 0}))
	flush("stride-and-field")
	r.must(r.world.Teleport(r.time(), a, at(1.5, 2)))
	r.world.Remove(b)
	flush("teleport-and-removal")
	changes, _ := r.world.AppendChanges(nil, 0, math.MaxInt)
	return r, append(vs, vector{"replica", changes})
}

func TestGoldenVectors(t *testing.T) {
	const path = "../../testdata/wire/entities.txt"
	got := []byte("# The example of docs/protocol/entities.md: a name, then its bytes.\n")
	_, vs := exchange(t)
	for _, v := range vs {
		got = fmt.Appendf(got, "%s %x\n", v.name, v.data)
	}
	if *rewrite {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(got, bytes.ReplaceAll(want, []byte("\r"), nil)) {
		t.Fatalf("the format has changed (%v):\n%s", err, got)
	}
}

func TestMalformedFramesAndAcksAreRefused(t *testing.T) {
	r, _ := exchange(t)
	for name, frame := range map[string][]byte{
		"empty":              {},
		"cut short":          {9, 0, 0, 1, 5},
		"good, then bad":     {9, 0, 0, 1, 5, 5, 0},
		"unknown part":       {9, 0, 0, 0x80, 0x20},
		"slot out of range":  {9, 0, 0x80, 0x80, 1, 0},
		"delta for no one":   {9, 0, 7, 1, 5, 5},
		"a player's id":      {9, 0, 7, 0x80, 8, 1, 0, 0, 0, 0, 0, 0, 0, 0},
		"older than time":    {9, 0, 0, 0x81, 1, 5, 5, 1},
		"larger than frames": make([]byte, MaxFrame+2),
	} {
		if err := r.receiver.Frame(frame, r); !errors.Is(err, ErrMalformed) || r.receiver.AckSize() > 0 {
			t.Errorf("%s: got %v", name, err)
		}
		r.converged()
	}
	for _, ack := range [][]byte{{}, {1, 0}, {1, 99, 0}, {99, 0, 0}} {
		if err := r.sender.Ack(r.now, ack); !errors.Is(err, ErrMalformed) {
			t.Errorf("ack %x: got %v", ack, err)
		}
	}
}

func seed(f *testing.F) {
	_, vs := exchange(f)
	for _, v := range vs {
		f.Add(v.data)
	}
}

func FuzzReceiver(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		r, _ := exchange(t)
		r.check = func(_ game.ID, s Sample) { r.must(s.State.Validate()) }
		_ = r.receiver.Frame(b, r)
		_ = r.receiver.Keyframe(b, r)
		if r.receiver.Len() != len(r.samples) {
			t.Fatal("the sink and the receiver disagree")
		}
	})
}

func FuzzAck(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		r, _ := exchange(t)
		r.run(time.Second/4, func() { chaos(t, r.world, r.rng, r.time()) })
		r.run(time.Second, nil)
		_ = r.sender.Ack(r.now, b) // with nothing in flight, no lie can do harm
		r.spawn(0, 0)
		r.run(time.Second/4, nil)
		r.converged()
	})
}

func FuzzApply(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		r, _ := exchange(t)
		_ = r.world.Apply(b)
		r.reconnect()
		r.run(time.Second/4, nil)
		r.converged()
	})
}
