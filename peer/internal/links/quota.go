package links

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/tiers"
)

const (
	// flowLife is how long a router remembers a link that we have given up. Swaps
	// are paced so that such flows never outnumber the live ones by much.
	flowLife  = 30 * time.Second
	swapBurst = 2
	// failedRest is how long a player who did not answer leaves its place to others.
	failedRest = 2 * time.Minute
)

// Inviter tells other players, through the server, whether we want a link.
type Inviter interface {
	Invite(to game.ID, wanted bool)
	InviteRoom() int
}

// Quota keeps a peer to its most important links, for a router with a small table.
type Quota struct {
	links   *Links
	inviter Inviter
	most    int
	swaps   ratelimit.Bucket
}

// choice is one link's part in that.
type choice struct {
	chosen  bool
	invites uint8         // since it last worked
	at      time.Duration // when to invite again or, if it is not chosen, when it may be
}

// NewQuota returns a quota of so many links. Zero is no limit.
func NewQuota(k *Links, inviter Inviter, most int) *Quota {
	return &Quota{links: k, inviter: inviter, most: most}
}

// Rebalance follows each ranking.
func (q *Quota) Rebalance() {
	if q.most == 0 {
		return
	}
	for count := q.review(); q.inviter.InviteRoom() > 1; {
		best, worst := q.contenders()
		switch {
		case best == players.None:
			return
		case count < q.most:
			count++
		case q.worthSwapping(best, worst):
			q.swaps.Spend(q.now(), q.swapCost())
			q.choose(worst, false)
		default:
			return
		}
		q.choose(best, true)
	}
}

// Release frees the place of a player who has been blocked.
func (q *Quota) Release(i players.Index) {
	if q.links.all[i].choice.chosen {
		q.choose(i, false)
	}
}

func (q *Quota) now() time.Duration      { return q.links.cfg.Clock.Now() }
func (q *Quota) swapCost() time.Duration { return flowLife / time.Duration(q.most) }

// review drops the chosen links that are of no use, invites the silent ones again,
// and returns how many remain.
func (q *Quota) review() (count int) {
	for i := range q.links.cfg.Table.All {
		l := &q.links.all[i]
		if !l.choice.chosen {
			continue
		}
		switch l.Status() {
		case punch.Failed, punch.HardNAT, punch.NoRoute, punch.Private:
			if q.swaps.Debt(q.now()) < flowLife/2 {
				q.swaps.Spend(q.now(), q.swapCost())
				q.choose(i, false)
				l.choice.at = q.now() + failedRest
				continue
			}
		case punch.Direct:
			l.choice.invites = 0
		default:
			if q.now() >= l.choice.at {
				q.invite(i)
			}
		}
		count++
	}
	return count
}

// contenders returns the most important link that could be chosen, and the
// least important that is.
func (q *Quota) contenders() (best, worst players.Index) {
	best, worst = players.None, players.None
	subjects := q.links.cfg.Ranking.Subjects()
	for i := range q.links.cfg.Table.All {
		switch l := &q.links.all[i]; {
		case l.choice.chosen:
			if worst == players.None || outranks(&subjects[worst], &subjects[i]) {
				worst = i
			}
		case l.Status() == punch.Limited && subjects[i].Present && q.now() >= l.choice.at && !l.barred:
			if best == players.None || outranks(&subjects[i], &subjects[best]) {
				best = i
			}
		}
	}
	return best, worst
}

// worthSwapping takes a whole tier as hysteresis. A target may jump the queue.
func (q *Quota) worthSwapping(best, worst players.Index) bool {
	subjects, debt := q.links.cfg.Ranking.Subjects(), q.swaps.Debt(q.now())
	in, out := &subjects[best], &subjects[worst]
	if in.Target && !out.Target {
		return debt < 2*swapBurst*q.swapCost()
	}
	return in.Tier < out.Tier && debt < swapBurst*q.swapCost()
}

func outranks(a, b *tiers.Subject) bool {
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

func (q *Quota) choose(i players.Index, chosen bool) {
	l := &q.links.all[i]
	l.choice = choice{chosen: chosen}
	q.links.agent.Choose(q.now(), &l.path, chosen)
	q.links.pathChanged(i)
	q.invite(i)
}

// invite sends word of our choice. It may be lost: a link that we want is asked
// for again, and one that we do not want soon fails.
func (q *Quota) invite(i players.Index) {
	if c := &q.links.all[i].choice; q.inviter.InviteRoom() > 0 {
		if q.inviter.Invite(q.links.cfg.Table.ID(i), c.chosen); c.chosen {
			c.at, c.invites = q.now()+time.Second<<c.invites, min(c.invites+1, 4)
		}
	}
}
