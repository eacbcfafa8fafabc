package avatar

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/predict"
)

func newAvatar(t *testing.T) (*Avatar, *clock.Clock) {
	model, err := predict.NewModel(nil, nil, predict.Space{})
	if err != nil {
		t.Fatal(err)
	}
	c := new(clock.Clock)
	c.Advance(0)
	return New(1, c, model, nil), c
}

func TestABurstOfTeleportsNeverEndsOnTheCountThatViewersHave(t *testing.T) {
	a, _ := newAvatar(t)
	a.SetState(&predict.State{}, a.clock.Now())
	before, _ := a.Sample(0)
	for n := range 40 {
		a.Teleport(&predict.State{})
		if s, _ := a.Sample(0); s.Teleports == before.Teleports {
			t.Fatalf("after %d teleports the count is %d again", n+1, s.Teleports)
		}
	}
}

func TestAnOrderHoldsUntilItIsReadOrASecondHasPassed(t *testing.T) {
	ordered, stale := predict.State{Pos: predict.Vec3{X: 50}}, predict.State{}
	for _, read := range []bool{true, false} {
		a, c := newAvatar(t)
		if got := a.SetState(&stale, c.Now()); got != Appeared {
			t.Fatalf("the first state gave %v", got)
		}
		a.Obey(&wire.Report{Sample: wire.SampleOf(&ordered)})
		c.Advance(time.Second / 2)
		if a.SetState(&stale, c.Now()); a.State().Pos != ordered.Pos {
			t.Errorf("a stale state undid the order")
		}
		want := Jumped
		if read {
			a.ReadOrder()
			want = Moved
		}
		c.Advance(time.Second)
		if got := a.SetState(&stale, c.Now()); got != want || a.State().Pos != stale.Pos {
			t.Errorf("read %v: got %v at %v", read, got, a.State().Pos)
		}
	}
}

func TestNearSinceFollowsTheLengthOfThePath(t *testing.T) {
	const speed = 50
	var o odometer
	now := clock.Epoch
	for ; now < clock.Epoch+time.Minute; now += clock.Tick {
		o.advance(now, &predict.State{Pos: predict.Vec3{X: speed * (now - clock.Epoch).Seconds()}, Vel: predict.Vec3{X: speed}})
	}
	if metres := speed * (now - o.nearSince).Seconds(); metres > wire.ShortReach || metres < wire.ShortReach-2*speed {
		t.Errorf("positions count as near for %.0f m", metres)
	}
}
