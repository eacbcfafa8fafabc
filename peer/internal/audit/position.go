package audit

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/players"
)

const (
	// recordFor is how long a link is recorded before the feed is asked, since the
	// server's newest state may be a heartbeat old.
	recordFor = wire.Heartbeat * 3 / 2
	// feedPatience is how long the feed then has to answer.
	feedPatience = 2 * wire.LongSilence
	// compareWithin is how near in time two states must be to be compared, and
	// slack how many metres they may differ by, beyond what speed explains.
	compareWithin = 300 * time.Millisecond
	slack         = 5
)

// Position catches a player who tells each viewer that it stands right in front of
// it, to take a fast tier from all of them. It takes the nearest players in turn,
// gets one state of each from the feed, and compares that with what came direct.
//
//	choosing → recording → asking → comparing → choosing, or recording once more
type Position struct {
	clock    *clock.Clock
	table    *players.Table
	reporter *Reporter
	turn     uint64
	check    positionCheck
}

type stage uint8

const (
	choosing stage = iota
	recording
	asking
	comparing
)

type positionCheck struct {
	id         game.ID // zero while choosing
	stage      stage
	due        time.Duration
	failedOnce bool // a single failure may be a teleport's doing

	fed    wire.Sample
	direct [48]sighting // a ring
	count  int
}

type sighting struct {
	stamp wire.Stamp
	pos   wire.Point
}

// Candidates is who can be checked.
type Candidates interface {
	// Find returns the index of a player in view.
	Find(game.ID) (players.Index, bool)
	// Pick returns the first player after a turn who has a fast tier on a direct
	// link, or zero, and that player's turn.
	Pick(turn uint64) (game.ID, uint64)
}

// NewPosition returns an audit whose turns begin at a place given by the peer's own
// ID, so that viewers do not all check the same player at once.
func NewPosition(c *clock.Clock, table *players.Table, r *Reporter, self game.ID) *Position {
	return &Position{clock: c, table: table, reporter: r, turn: uint64(self)}
}

// WantsFed reports whether the audit is waiting for a state of a player from the feed.
func (a *Position) WantsFed(id game.ID) bool { return a.check.id == id && a.check.stage == asking }

// SawDirect takes a state that came by a link.
func (a *Position) SawDirect(id game.ID, s *wire.Sample) {
	// A flood of states must not push out the ones that will be needed.
	if k := &a.check; id == k.id && (k.count == 0 || s.Stamp.Sub(k.direct[(k.count-1)%len(k.direct)].stamp) >= compareWithin/5) {
		k.direct[k.count%len(k.direct)] = sighting{s.Stamp, s.Pos}
		k.count++
	}
}

// SawFed takes a state that came by the feed.
func (a *Position) SawFed(i players.Index, s *wire.Sample) {
	if k := &a.check; a.WantsFed(a.table.ID(i)) {
		k.fed, k.stage, k.due = *s, comparing, a.clock.Now()+compareWithin
		a.table.Touch(i)
	}
}

// Tick takes the next step of a check when it is due.
func (a *Position) Tick(candidates Candidates) {
	k, now := &a.check, a.clock.Now()
	if now < k.due {
		return
	}
	i, shown := candidates.Find(k.id)
	switch failed := k.stage == comparing && k.contradicted(); {
	case shown && k.stage == recording:
		k.stage, k.due = asking, now+feedPatience
	case shown && failed && !k.failedOnce:
		k.stage, k.due, k.failedOnce = recording, now+recordFor, true
	default:
		if failed && k.failedOnce {
			a.reporter.Report(k.id, "place")
		}
		*k = positionCheck{due: now + recordFor}
		if k.id, a.turn = candidates.Pick(a.turn); k.id != 0 {
			k.stage = recording
		}
	}
	if shown {
		a.table.Touch(i)
	}
}

// contradicted reports whether the link told of the fed state's moment, and of another place.
func (k *positionCheck) contradicted() (told bool) {
	allowed := slack + 2*k.fed.Vel.Vec().Len()*compareWithin.Seconds()
	for _, s := range k.direct[:min(k.count, len(k.direct))] {
		if s.stamp.Sub(k.fed.Stamp).Abs() > compareWithin {
			continue
		}
		if told = true; s.pos.Vec().Sub(k.fed.Pos.Vec()).Len() <= allowed {
			return false
		}
	}
	return told
}
