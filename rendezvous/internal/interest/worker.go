package interest

import "github.com/throngnet/throng/internal/prefetch"

// Worker runs rounds one after another, in any worlds. What they would change in a world
// waits for [Worker.Commit]. The zero value is ready.
type Worker struct {
	round   round
	reaches []newReach
	refs    []newRef
}

type newReach struct {
	world *World
	of    Handle
	reach Reach
}

type newRef struct {
	world *World
	to    Handle
	by    int32
}

// Commit gives the worlds what the worker's rounds have found. It must come before anything
// else changes those worlds, and while no round runs in them.
func (k *Worker) Commit() {
	for _, n := range k.reaches {
		n.world.SetReach(n.of, n.reach)
	}
	for _, n := range k.refs {
		n.world.ref(n.to, n.by)
	}
	clear(k.reaches)
	clear(k.refs)
	k.reaches, k.refs = k.reaches[:0], k.refs[:0]
	k.round.World, k.round.Viewer, k.round.set = nil, Viewer{}, nil // or a closed room would stay in memory
}

// Release frees a deleted slot, once the viewer has acknowledged the DELETE. It
// ignores any other slot.
func (k *Worker) Release(w *World, s *Set, slot Slot) {
	if int(slot) < len(s.entries) && s.isTaken(slot) && s.entries[slot].State() == 0 {
		s.taken[slot/64] &^= 1 << (slot % 64)
		s.full = min(s.full, int(slot/64))
		k.refs = append(k.refs, newRef{w, s.entries[slot].Handle(), -1})
	}
}

// Sweep deletes the subjects that were removed or hidden, without waiting for a
// round. It costs nothing while nobody leaves the world. The result is valid
// until the next Sweep or Round.
func (k *Worker) Sweep(w *World, s *Set) []Change {
	if s.departures == w.departures {
		return nil
	}
	s.departures = w.departures
	prefetch.Slice(s.entries)
	changes := k.round.changes[:0]
	for slot, e := range s.entries {
		if h := e.Handle(); !w.Present(h) && e.State() != 0 {
			s.entries[slot] = newEntry(h, 0, 0)
			changes = append(changes, Change{Handle: h, Slot: Slot(slot), Was: e.State()})
		}
	}
	k.round.changes = changes
	return changes
}
