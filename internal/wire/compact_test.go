package wire

import (
	"math/rand/v2"
	"testing"

	"github.com/throngnet/throng/predict"
)

func TestAnAddFromADescriptionAndARoughStateReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	vec := func(size float64) predict.Vec3 {
		return predict.Vec3{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64() / 4}.Scale(size)
	}
	key, fitted := PairKey{1, 15: 2}, 0
	var d Description
	d.Encode(99, false, 3, []byte("fields"))
	for i := range 2000 {
		origin := vec(1e5)
		frame := Frame{Stamp: 1 << 40, Origin: PointOf(origin)}
		s := SampleOf(&predict.State{Pos: origin.Add(vec(150)), Vel: vec(5), Yaw: rng.NormFloat64()})
		s.Stamp, s.Teleports = frame.Stamp-Stamp(rng.IntN(2500)), Teleports(i%16)
		compact, linked := CompactOf(&s), i%2 == 0
		record, start := d.BeginAdd(nil, 700, true, linked)
		head := len(record)
		if record = frame.AppendRough(record, 700, &compact, &s, 20); len(record) > head+CompactSize {
			continue
		}
		if fitted++; linked {
			record = End(BeginOffer(record, 1, &key))
		}
		record = d.EndAdd(record, start, true)
		r := NewReader(record)
		kind, body := r.Record()
		var a Add
		br := NewReader(body)
		br.Add(&frame, &a)
		if kind != TypeAdd || r.More() || br.More() || br.Err() != nil || a.Slot != 700 || a.ID != 99 || !a.Shown || a.Linked != linked ||
			a.Team != 3 || string(a.Fields) != "fields" || linked && a.Offer.Key != key || a.Sample.Teleports != s.Teleports || s.Stamp-a.Sample.Stamp >= compactTick {
			t.Fatalf("%x reads as %+v", record, a)
		}
		then := s.Pos.Vec().Add(s.Vel.Vec().Scale(a.Sample.Stamp.Sub(s.Stamp).Seconds()))
		if off := a.Sample.Pos.Vec().Sub(then).Len(); off > 0.05 || then.Sub(origin).Len() < 19.9 {
			t.Fatalf("%v m off, %v m away", off, then.Sub(origin).Len())
		}
	}
	if fitted < 800 || fitted > 1600 {
		t.Errorf("%d fitted", fitted)
	}
}
