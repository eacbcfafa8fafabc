package fields

import (
	"iter"
	"slices"

	"github.com/throngnet/throng/internal/prefetch"
)

// maxLight is the longest value, in bytes, that always goes with its owner's first description.
const maxLight = 64

// heavy reports whether a field may follow its owner's first description. One that
// a viewer extends by itself may not.
func (e *entry) heavy() bool {
	return len(e.value) > maxLight && !e.rule.AddOnly && len(e.appends) == 0
}

// HeavySize returns the bytes of the values that [Set.AppendLight] leaves out.
func (s *Set) HeavySize(viewer Audience) (size int) {
	for i := range s.entries {
		if e := &s.entries[i]; e.heavy() && e.rule.shows(viewer) {
			size += len(e.value)
		}
	}
	return size
}

// Prefetch hints that the set is about to be read.
func (s *Set) Prefetch() { prefetch.Slice(s.entries[:min(len(s.entries), 8)]) }

// NewestForAll returns a field's value if the set's newest change was to it, and if every
// viewer is to be sent that value whole and at once.
func (s *Set) NewestForAll(name string) (value []byte, ok bool) {
	i, found := s.find(name)
	if !found {
		return nil, false
	}
	e := &s.entries[i]
	return e.value, e.version == s.Version() && e.rule.updates(All) && e.rule.Pace == 0 && !e.deleted && len(e.appends) == 0
}

// Delta describes a receiver whose position is known exactly, as on an ordered stream.
type Delta struct {
	Viewer Audience
	// Since is the version that it has of the fields of each pace.
	Since [Paces]Version
	// Appends says that it can be sent only the new end of a value.
	Appends bool
	// Heavy says that it lacks the heavy fields, changed or not.
	Heavy bool
}

// Change is the news of one field. The new value is the last Kept bytes of the old
// one, and then Value.
type Change struct {
	Name    string
	Value   []byte
	Kept    int
	Deleted bool
}

// Append appends a change that keeps nothing, as an entry of an encoding.
func (c *Change) Append(dst []byte) []byte {
	e := entry{name: c.Name, value: c.Value, deleted: c.Deleted}
	return e.append(dst)
}

// ChangedAt is [Set.Changed] for the fields of one pace.
func (s *Set) ChangedAt(pace Pace, since Version, viewer Audience) bool {
	return slices.ContainsFunc(s.entries, func(e entry) bool { return e.rule.Pace == pace && e.version > since && e.rule.updates(viewer) })
}

// Forgot reports whether a viewer at a version may have missed a deletion that the
// set no longer remembers, and so needs a whole encoding.
func (s *Set) Forgot(since Version, viewer Audience) bool {
	return since < s.floor && s.Changed(since, viewer)
}

// Changes yields what the receiver lacks, in the order of the names.
func (s *Set) Changes(d *Delta) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for i := range s.entries {
			e := &s.entries[i]
			since := d.Since[e.rule.Pace]
			if !e.rule.updates(d.Viewer) || e.version <= since && (!d.Heavy || !e.heavy()) {
				continue
			}
			c := Change{Name: e.name, Value: e.value, Deleted: e.deleted}
			if d.Appends {
				c.Kept = e.keptSince(since)
				c.Value = c.Value[c.Kept:]
			}
			if !yield(c) {
				return
			}
		}
	}
}
