package interest

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/grid"
)

func TestEveryProcessorDistanceFiltersAlike(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	limit := func() span { return [...]span{0, endless, math.Float32bits(rng.Float32())}[rng.IntN(3)] }
	for range 500 {
		round, subjects, notes := note(rng.Uint32())&^(oneRound-1), make([]subject, 50), make([]note, 50)
		for i := range subjects {
			m := mark(rng.IntN(4) | 4<<rng.IntN(12)&(1<<slotShift-1))
			if m.state() != 0 {
				m |= mark(rng.IntN(MaxSlots)) << slotShift
			}
			subjects[i] = subject{limits: [2]span{limit(), limit()}, traits: traits(rng.IntN(int(isSized)*5/4)) | isPiled*traits(rng.IntN(5)/4)}
			notes[i] = round + oneRound*note(rng.IntN(4)/3) | note(m)
		}
		hits := make([]grid.Hit, lanes*rng.IntN(20))
		for i := range hits {
			hits[i] = grid.Hit{Handle: Handle(rng.IntN(len(subjects))), Dist2: rng.Float32() * float32(rng.IntN(3))}
		}
		type outcome struct {
			distanceFilter
			unseen unseen
			inCore int
		}
		var got, want outcome
		mine, link, core := traits(rng.Uint32()), Linked*State(rng.IntN(2)), math.Float32bits(rng.Float32())
		for _, o := range []*outcome{&got, &want} {
			o.distanceFilter = distanceFilter{round, mine, link, make([]span, len(hits)), hitSet{}.sized(len(hits)), hitSet{}.sized(len(hits))}
			for slot := range o.unseen {
				o.unseen[slot] = Shown
			}
		}
		got.survey(subjects, notes, hits, &got.unseen)
		want.surveyPortably(subjects, notes, hits, &want.unseen)
		got.inCore, want.inCore = got.encircle(core), want.encirclePortably(core)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got.distanceFilter, want.distanceFilter)
		}
	}
}

func TestMarksDoNotReturnWhenTheRoundsWrap(t *testing.T) {
	c := line(t, 3)
	a, b := c.players[0], c.players[1]
	c.look(a)
	hermit := c.join(predict.Vec3{X: 1e6})
	hermit.Radius = 1
	for range 1<<(32-markBits) - 2 {
		c.now += time.Millisecond
		c.look(hermit)
	}
	newcomer := c.join(predict.Vec3{})
	c.look(newcomer) // in a round with the number of a's
	newcomer.want(t, b, Shown|Linked)
}
