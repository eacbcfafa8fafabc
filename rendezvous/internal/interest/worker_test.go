package interest

import (
	"time"

	"github.com/throngnet/throng/rendezvous/internal/grid"
)

// alone is a world with one worker, which commits after each call.
type alone struct {
	World
	worker Worker
}

func (a *alone) Round(now time.Duration, s *Set, v Viewer) ([]Change, time.Duration) {
	defer a.worker.Commit()
	return a.worker.Round(&a.World, now, s, v)
}

func (a *alone) Sweep(s *Set) []Change { return a.worker.Sweep(&a.World, s) }

func (a *alone) Release(s *Set, slot Slot) {
	a.worker.Release(&a.World, s, slot)
	a.worker.Commit()
}

// pairwise makes a filter of a function that is asked about one pair at a time.
func pairwise(maySee func(viewer, subject Handle) bool) Filter {
	return func(viewer Handle, subjects []grid.Hit, both bool, sights []Sight) {
		for i, s := range subjects {
			switch {
			case !maySee(viewer, s.Handle):
				sights[i] = Blind
			case both && maySee(s.Handle, viewer):
				sights[i] = Mutual
			default:
				sights[i] = OneWay
			}
		}
	}
}
