package room

import (
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/tiers"
)

// Worker is how a lane serves its viewers while other lanes serve theirs, perhaps in the
// same room. Meanwhile rooms are only read: what one viewer's turn does to another player
// waits here for [Worker.Commit]. The zero value is ready.
type Worker struct {
	interest.Worker
	demands    []demanded
	targeted   []targeting
	complaints []complaint

	targets, watchers []interest.Handle // scratch
}

type demanded struct {
	of   *Player
	tier tiers.Tier
}

type targeting struct{ target, by *Player }

type complaint struct {
	about *Player
	limit string
}

// Demand has a player report at a tier's rate for a while.
func (w *Worker) Demand(p *Player, t tiers.Tier) { w.demands = append(w.demands, demanded{p, t}) }

// Misbehaved has the room's owner told that a player broke a limit.
func (w *Worker) Misbehaved(p *Player, limit string) {
	w.complaints = append(w.complaints, complaint{p, limit})
}

// Commit makes the changes that have waited. No lane may be running.
func (w *Worker) Commit() {
	w.Worker.Commit()
	for _, d := range w.demands {
		d.of.Demand(d.tier)
	}
	for _, t := range w.targeted {
		t.by.room.observer.Targeted(t.target, t.by)
		giveSpareLink(t.target, t.by)
	}
	for _, c := range w.complaints {
		c.about.Misbehaved(c.limit)
	}
	w.demands, w.targeted, w.complaints = emptied(w.demands), emptied(w.targeted), emptied(w.complaints)
}

// emptied returns s with no length, and holding on to nothing.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
