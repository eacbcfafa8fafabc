package peer

import (
	"time"

	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// flowLife is how long a router remembers a link that we have given up. Swaps
	// are paced so that such flows never outnumber the live ones by much.
	flowLife  = 30 * time.Second
	swapBurst = 2
	// failedRest is how long a player who did not answer leaves its place to others.
	failedRest = 2 * time.Minute
	maxInvites = 32 // waiting to be sent
)

// chooser keeps a peer with Config.MaxDirect to its most important links. Its
// card tells others to send nothing until it invites them through the server.
type chooser struct {
	swapsPaid time.Duration
	invites   []invite
}

func (k *chooser) pay(now time.Duration, most int) {
	k.swapsPaid = max(k.swapsPaid, now) + flowLife/time.Duration(most)
}

type invite struct {
	to     ID
	wanted bool
}

// choice is one link's part in that.
type choice struct {
	chosen  bool
	invites uint8
	at      time.Duration // chosen: when to invite again; if not, when it may be chosen
}

// limitDirect follows each ranking.
func (c *core) limitDirect() {
	most := c.cfg.MaxDirect
	if most == 0 || !c.paths.known {
		return
	}
	count := c.tendChosen()
	k, cost := &c.paths.chooser, flowLife/time.Duration(most)
	for len(k.invites) < maxInvites-1 {
		best, worst := c.contenders()
		if best == noIndex {
			return
		}
		if count < most {
			count++
		} else if c.worthSwapping(best, worst, cost) {
			k.pay(c.now, most)
			c.choose(worst, false)
		} else {
			return
		}
		c.choose(best, true)
	}
}

// tendChosen drops the chosen links that are of no use, invites the silent ones
// again, and returns how many remain.
func (c *core) tendChosen() (count int) {
	k := &c.paths.chooser
	for i := range index(len(c.links)) {
		l := &c.links[i]
		if !l.choice.chosen {
			continue
		}
		switch l.path.Reason() {
		case punch.Failed, punch.HardNAT, punch.NoRoute, punch.Private:
			if k.swapsPaid < c.now+flowLife/2 {
				k.pay(c.now, c.cfg.MaxDirect)
				c.choose(i, false)
				l.choice.at = c.now + failedRest
				continue
			}
		case punch.Direct:
			l.choice.invites = 0
		default:
			if c.now >= l.choice.at {
				c.invite(i)
			}
		}
		count++
	}
	return count
}

// contenders returns the most important link that could be chosen, and the
// least important that is.
func (c *core) contenders() (best, worst index) {
	best, worst = noIndex, noIndex
	for i := range index(len(c.links)) {
		switch l := &c.links[i]; {
		case l.choice.chosen:
			if worst == noIndex || c.outranks(worst, i) {
				worst = i
			}
		case l.path.Reason() == punch.Limited && c.subjects[i].Present && c.now >= l.choice.at && !l.barred:
			if best == noIndex || c.outranks(i, best) {
				best = i
			}
		}
	}
	return best, worst
}

// worthSwapping takes a whole tier as hysteresis. A target may jump the queue.
func (c *core) worthSwapping(best, worst index, cost time.Duration) bool {
	in, out, debt := &c.subjects[best], &c.subjects[worst], c.paths.chooser.swapsPaid-c.now
	if in.Target && !out.Target {
		return debt < 2*swapBurst*cost
	}
	return in.Tier < out.Tier && debt < swapBurst*cost
}

func (c *core) outranks(i, j index) bool {
	a, b := &c.subjects[i], &c.subjects[j]
	switch {
	case a.Present != b.Present:
		return a.Present
	case a.Target != b.Target:
		return a.Target
	case a.Tier != b.Tier:
		return a.Tier < b.Tier
	}
	return a.Distance < b.Distance
}

func (c *core) choose(i index, chosen bool) {
	l := &c.links[i]
	l.choice = choice{chosen: chosen}
	c.paths.agent.Choose(c.now, &l.path, chosen)
	c.pathChanged(i)
	c.invite(i)
}

// invite queues word of our choice. It may be lost: a link that we want is asked
// for again, and one that we do not soon fails.
func (c *core) invite(i index) {
	k, l := &c.paths.chooser, &c.links[i]
	if len(k.invites) == maxInvites {
		return
	}
	k.invites, c.uplink.urgent = append(k.invites, invite{c.remotes[i].id, l.choice.chosen}), true
	if l.choice.chosen {
		l.choice.at = c.now + time.Second<<l.choice.invites
		l.choice.invites = min(l.choice.invites+1, 4)
	}
}

func (k *chooser) appendInvites(b []byte) []byte {
	for _, v := range k.invites {
		b = wire.AppendInvite(b, v.to, v.wanted)
	}
	return b
}

func (c *core) invited(from ID, body []byte) {
	if i, ok := c.byID[from]; ok && c.links[i].open && len(body) > 0 {
		c.paths.agent.Invited(c.now, &c.links[i].path, body[0] != 0)
		c.pathChanged(i)
	}
}
