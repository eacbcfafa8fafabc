package room

import (
	"unique"

	"github.com/throngnet/throng/internal/fields"
)

// Latest is a player's newest revision, in one cache line. Most revisions give one field a
// short new value. That is kept here, so that the hundreds of viewers who lack nothing else
// need not each go through the player's fields.
type Latest struct {
	Revision, Previous Revision
	// From and To are the low bits of the fields' version before it and after.
	From, To uint32

	name  string // empty if the revision is of any other kind
	size  uint8
	value [31]byte
}

// Change returns all that the revision changed, and reports false if that is not kept.
func (l *Latest) Change() (fields.Change, bool) {
	return fields.Change{Name: l.name, Value: l.value[:l.size]}, l.name != ""
}

// keep takes the field that the revision was made for.
func (l *Latest) keep(set *fields.Set, name string) {
	if value, ok := set.NewestForAll(name); ok && len(value) <= len(l.value) {
		// Names that share their memory compare without being read.
		l.name, l.size = unique.Make(name).Value(), uint8(copy(l.value[:], value))
		l.From, l.To = uint32(set.Version()-1), uint32(set.Version())
	}
}
