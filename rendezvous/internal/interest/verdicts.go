package interest

import "slices"

// kind is a sort of change. A round groups its changes by kind, since a processor
// that can tell what comes next is several times quicker at them.
type kind uint8

// The kinds, in the order in which a viewer is told.
const (
	leaves kind = iota
	enters
	links
	unlinks
	stays
	kinds
)

// kindOf is indexed by the state that was and the one that is.
var kindOf = [4][4]kind{
	0:              {0: stays, Shown: enters, Linked: enters, Shown | Linked: enters},
	Shown:          {0: leaves, Shown: stays, Linked: leaves, Shown | Linked: links},
	Linked:         {0: unlinks, Shown: unlinks, Linked: stays, Shown | Linked: links},
	Shown | Linked: {0: leaves, Shown: unlinks, Linked: leaves, Shown | Linked: stays},
}

// verdicts holds a round's decisions, in one stretch of all for each kind.
type verdicts struct {
	all  []Change
	room int
	ends [8]int
}

func (v *verdicts) reset(room int) {
	v.all, v.room = slices.Grow(v.all[:0], room*int(kinds))[:room*int(kinds)], room
	for k := range kinds {
		v.ends[k] = room * int(k)
	}
}

func (v *verdicts) add(h Handle, m mark, is State) {
	end := &v.ends[kindOf[m.state()][is&3]&7]
	v.all[*end] = Change{h, m.slot(), m.state(), is}
	*end++
}

func (v *verdicts) of(k kind) []Change { return v.all[v.room*int(k) : v.ends[k]] }

// apply puts the verdicts into the set, and lists them as changes. It appends the
// references that the set has gained.
func (r *round) apply(refs []newRef) []newRef {
	s, v := r.set, &r.verdicts
	for _, ch := range v.of(leaves) {
		r.noteExit(s.entries[ch.Slot])
		s.entries[ch.Slot] = newEntry(ch.Handle, ch.Is, r.tick)
	}
	r.changes, r.entered = append(r.changes[:0], v.of(leaves)...), 0
	for _, ch := range v.of(enters) {
		var ok bool
		if ch.Slot, ok = s.take(); !ok {
			break // until the viewer acknowledges some deletions
		}
		refs = append(refs, newRef{r.World, ch.Handle, 1})
		r.entered += int(ch.Is & Shown)
		s.entries[ch.Slot] = newEntry(ch.Handle, ch.Is, r.tick)
		r.changes = append(r.changes, ch)
	}
	for _, k := range [...]kind{links, unlinks} {
		for _, ch := range v.of(k) {
			entered := s.entries[ch.Slot].entered()
			if ch.Was&Shown == 0 {
				entered = r.tick
				r.entered += int(ch.Is & Shown)
			}
			s.entries[ch.Slot] = newEntry(ch.Handle, ch.Is, entered)
		}
		r.changes = append(r.changes, v.of(k)...)
	}
	return refs
}
