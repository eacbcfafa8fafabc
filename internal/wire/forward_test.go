package wire

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

func readForwarded(record []byte) []Forwarded {
	r := NewReader(record)
	_, body := r.Record()
	r = NewReader(body)
	return r.Forwarded(nil)
}

func TestAForwardedStateHasTheseBytes(t *testing.T) {
	s := Forwarded{
		Handle: 0xabc, Age: 128 * time.Millisecond, Yaw: math.Pi / 2,
		Offset: predict.Vec3{X: 24, Y: -5, Z: 1.5}, Vel: predict.Vec3{X: -6, Y: 2, Z: 1.5},
	}
	record := AppendForwarded(nil, []Forwarded{s})
	if got, want := hex.EncodeToString(record), "09088464abc61d9944d1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := readForwarded(record); len(got) != 1 || got[0] != s {
		t.Errorf("it reads back as %+v", got)
	}
	if got := readForwarded(AppendRecord(nil, TypeForwarded, record[2:len(record)-1])); len(got) != 0 {
		t.Errorf("a cut state reads as %+v", got)
	}
}

func TestForwardedStatesKeepTheirPathAtAnyScale(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(size float64) predict.Vec3 {
		return predict.Vec3{X: 2*rng.Float64() - 1, Y: 2*rng.Float64() - 1, Z: (2*rng.Float64() - 1) / 4}.Scale(size)
	}
	for _, size := range []float64{4, 30, 250} {
		states := make([]Forwarded, MaxForwarded)
		for i := range states {
			states[i] = Forwarded{Handle: Handle(i), Offset: random(size), Vel: random(size / 4), Age: time.Duration(rng.Int64N(int64(MaxForwardedAge)))}
		}
		record := AppendForwarded(nil, states)
		got := readForwarded(record)
		if len(record) != MaxForwardedRecord || len(got) != len(states) {
			t.Fatalf("%d states in %d bytes", len(got), len(record))
		}
		for i, want := range states {
			then := want.Offset.Add(want.Vel.Scale((want.Age - got[i].Age).Seconds()))
			if got[i].Offset.Sub(then).Len() > size/40 || got[i].Vel.Sub(want.Vel).Len() > size/20 {
				t.Errorf("%+v became %+v", want, got[i])
			}
		}
	}
}

func FuzzForwarded(f *testing.F) {
	f.Add(make([]byte, 200))
	f.Add([]byte{255, 255, 255, 255, 255, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, body []byte) {
		r := NewReader(body)
		for i, s := range r.Forwarded(nil) {
			state := predict.State{Pos: s.Offset, Vel: s.Vel, Yaw: s.Yaw}
			if i >= MaxForwarded || state.Validate() != nil || s.Age >= MaxForwardedAge {
				t.Fatalf("state %d is %+v", i, s)
			}
		}
	})
}
