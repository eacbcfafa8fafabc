package peer

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// A player could tell each viewer that it stands right in front of it, and so take
// a fast tier from all of them. So a peer takes its nearest players in turn, gets one
// state of each from the feed, and compares that with what came by the link.

const (
	// The link is recorded for this long before the feed is asked, since the server's
	// newest state may be a heartbeat old.
	alibiLead = wire.Heartbeat * 3 / 2
	// alibiPatience is how long the feed then has to answer.
	alibiPatience = 2 * wire.LongSilence
	// alibiWindow is how near in time two states must be to be compared, and alibiSlack
	// how many metres they may differ by, beyond what speed explains.
	alibiWindow = 300 * time.Millisecond
	alibiSlack  = 5
)

type alibiStage uint8

const (
	choosing alibiStage = iota
	recording
	asking
	comparing
)

// alibi is the check of one player.
type alibi struct {
	id     ID // zero while choosing
	stage  alibiStage
	due    time.Duration
	turn   uint64
	failed bool // the last check of this player; one may be a teleport's doing
	fed    wire.Sample
	direct [48]sighting
	n      int
}

type sighting struct {
	stamp wire.Stamp
	pos   wire.Point
}

func (a *alibi) wants(id ID) bool { return a.id == id && a.stage == asking }

func (a *alibi) sawDirect(id ID, s *wire.Sample) {
	// A flood of states must not push out the ones that will be needed.
	if id == a.id && (a.n == 0 || s.Stamp.Sub(a.direct[(a.n-1)%len(a.direct)].stamp) >= alibiWindow/5) {
		a.direct[a.n%len(a.direct)] = sighting{s.Stamp, s.Pos}
		a.n++
	}
}

func (c *core) sawFed(i index, s *wire.Sample) {
	if a := &c.alibi; a.wants(c.remotes[i].id) {
		a.fed, a.stage, a.due = *s, comparing, c.now+alibiWindow
		c.touch(i)
	}
}

// contradicted reports whether the link told of that moment, and of another place.
func (a *alibi) contradicted() (told bool) {
	slack := alibiSlack + 2*a.fed.Vel.Vec().Len()*alibiWindow.Seconds()
	for _, s := range a.direct[:min(a.n, len(a.direct))] {
		if s.stamp.Sub(a.fed.Stamp).Abs() > alibiWindow {
			continue
		}
		if told = true; s.pos.Vec().Sub(a.fed.Pos.Vec()).Len() <= slack {
			return false
		}
	}
	return told
}

// checkAlibi takes the next step of a check when it is due.
func (c *core) checkAlibi() {
	a := &c.alibi
	if c.now < a.due {
		return
	}
	i, shown := c.inView(a.id)
	failed := a.stage == comparing && a.contradicted()
	switch {
	case shown && a.stage == recording:
		a.stage, a.due = asking, c.now+alibiPatience
	case shown && failed && !a.failed:
		a.stage, a.due, a.failed = recording, c.now+alibiLead, true
	default:
		if failed && a.failed {
			c.misbehaved(a.id, "place")
		}
		*a = alibi{turn: a.turn, due: c.now + alibiLead}
		c.chooseAlibi()
	}
	if shown {
		c.touch(i)
	}
}

// chooseAlibi takes the next player who has a fast tier on a direct link. Each peer
// begins its turns at a place of its own.
func (c *core) chooseAlibi() {
	a := &c.alibi
	for n := uint64(len(c.subjects)); n > 0 && c.uplink.connected; n-- {
		a.turn++
		i := (a.turn + uint64(c.id)) % uint64(len(c.subjects))
		if sub := &c.subjects[i]; sub.Present && sub.Tier <= tiers.Close && c.remotes[i].path == PathDirect {
			a.id, a.stage = c.remotes[i].id, recording
			return
		}
	}
}
