package audit

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

type rig struct {
	clock    clock.Clock
	table    players.Table
	events   *events.Queue
	reporter *Reporter
}

const suspect game.ID = 7

func newRig() *rig {
	r := new(rig)
	r.clock.Advance(0)
	r.events = events.NewQueue(&r.clock)
	r.reporter = NewReporter(&r.clock, r.events)
	return r
}

func (r *rig) wait(d time.Duration) { r.clock.Advance(r.clock.Now() - clock.Epoch + d) }

func (r *rig) at(x float64) *wire.Sample {
	return &wire.Sample{Stamp: r.clock.Stamp(), Pos: wire.PointOf(predict.Vec3{X: x})}
}

func (r *rig) reports() (limits []string) {
	for e := range r.events.Drain {
		limits = append(limits, e.Name)
	}
	return limits
}

func (r *rig) Find(id game.ID) (players.Index, bool) { return r.table.Find(id) }
func (r *rig) Pick(turn uint64) (game.ID, uint64)    { return suspect, turn }

func TestASpeederIsDistrustedUntilTheServerVouchesAgain(t *testing.T) {
	r := newRig()
	a := NewSpeed(&r.clock, &r.table, r.reporter)
	i, _ := r.table.Add(suspect)
	a.SetLimit(10, true)
	a.Vouch(i, r.at(0), 0)
	if r.wait(time.Second / 10); !a.Allow(i, r.at(0.9), 0, false) {
		t.Fatal("a move within the limit was refused")
	}
	if r.wait(time.Second / 10); a.Allow(i, r.at(90), 0, false) || !a.Distrusted(i) || !slices.Equal(r.reports(), []string{"speed"}) {
		t.Fatal("a leap passed")
	}
	r.wait(DistrustFor)
	if a.Vouch(i, r.at(1), 0); a.Distrusted(i) {
		t.Error("it is distrusted for ever")
	}
}

func TestOnlyTwoDifferentStoriesAreReported(t *testing.T) {
	for lie, want := range map[float64]bool{slack - 1: false, slack + 1: true} {
		r := newRig()
		a := NewPosition(&r.clock, &r.table, r.reporter, 1)
		i, _ := r.table.Add(suspect)
		for range 100 {
			r.wait(time.Second / 16)
			a.SawDirect(suspect, r.at(lie))
			a.SawFed(i, r.at(0))
			a.Tick(r)
		}
		if got := slices.Contains(r.reports(), "place"); got != want {
			t.Errorf("%v m apart: reported %v", lie, got)
		}
	}
}

func TestAFarPlayerIsCurbedOnlyIfItAsksEveryone(t *testing.T) {
	for peers, want := range map[uint16]tiers.Tier{16: tiers.Target, 24: tiers.Near + 1} {
		r := newRig()
		a := NewAsks(&r.clock, r.reporter, tiers.DefaultPackets)
		for range 16 {
			r.wait(time.Second / 4)
			a.Grant(suspect, tiers.Target, tiers.Far)
		}
		if !bytes.Equal(a.AppendAbuseReport(nil), wire.AppendAbuseReport(nil, suspect)) {
			t.Fatal("the server was not asked")
		}
		if a.Counted(wire.AbuseCount{ID: suspect, Peers: peers}); a.Grant(suspect, tiers.Target, tiers.Far) != want {
			t.Errorf("with %d reports it does not get tier %d", peers, want)
		}
	}
}

func TestATeleportWaitsForTheServerBeforeItIsAskedFor(t *testing.T) {
	for _, announced := range []bool{true, false} {
		r := newRig()
		a := NewSpeed(&r.clock, &r.table, r.reporter)
		i, _ := r.table.Add(suspect)
		a.SetLimit(10, true)
		a.Vouch(i, r.at(0), 0)
		r.wait(time.Second / 10)
		jump := r.at(90)
		if jump.Teleports++; a.Allow(i, jump, 0, false) || a.Distrusted(i) {
			t.Fatal("a teleport was believed, or distrusted at once")
		}
		if announced {
			a.Vouch(i, jump, 0)
		}
		r.wait(teleportWait)
		if a.Tick(); a.Distrusted(i) == announced || len(r.reports()) > 0 {
			t.Errorf("announced %v: distrusted %v", announced, a.Distrusted(i))
		}
	}
}
