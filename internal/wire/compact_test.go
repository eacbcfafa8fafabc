package wire

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/throngnet/throng/predict"
)

func TestShortRecordsReadAsOrdinaryOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	vec := func(size float64) predict.Vec3 {
		return predict.Vec3{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64() / 4}.Scale(size)
	}
	key, candidates, fitted := PairKey{1, 15: 2}, [ShortCandidatesSize]byte{3, 6: 4}, 0
	var offer [ShortOfferSize]byte
	PutShortOffer(&offer, 1, &key, &candidates)
	if got, want := append(BeginShortLink(nil, 700), offer[:]...), AppendLink(nil, 700, &Offer{1, key, candidates[:]}); !bytes.Equal(got, want) {
		t.Errorf("a link is %x, want %x", got, want)
	}
	for i := range 2000 {
		origin := vec(1e5)
		frame := Frame{Stamp: 1 << 40, Origin: PointOf(origin)}
		s := SampleOf(&predict.State{Pos: origin.Add(vec(150)), Vel: vec(5), Yaw: rng.NormFloat64()})
		s.Stamp, s.Teleports = frame.Stamp-Stamp(rng.IntN(2500)), Teleports(i%16)
		compact, linked := CompactOf(&s), i%2 == 0
		var short [ShortAddSize]byte
		if !frame.PutShortAdd(&short, 700, 99, &compact, 20, linked) {
			continue
		}
		fitted++
		record := short[:]
		if linked {
			record = append(record, offer[:]...)
		}
		r := NewReader(record)
		kind, body := r.Record()
		var a Add
		br := NewReader(body)
		br.Add(&frame, &a)
		if kind != TypeAdd || r.More() || br.More() || br.Err() != nil || a.Slot != 700 || a.ID != 99 || !a.Shown || a.Linked != linked ||
			linked && a.Offer.Key != key || a.Sample.Teleports != s.Teleports || s.Stamp-a.Sample.Stamp >= compactTick {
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
