package peer

import (
	"fmt"

	"github.com/throngnet/throng/internal/fields"
)

// Field is a named value of a player, an entity or the room.
type Field struct {
	Name  string
	Value []byte
}

// SetField writes a copy of value to one of the player's own fields, or deletes
// it for nil. Viewers get the latest value, and may miss those in between.
// Writing what is there already costs nothing. There may be 256 fields, with
// 4 KiB of names and values: beyond that the error is [ErrTooLarge]. A name is 1 to
// 64 bytes of UTF-8. The error is [ErrReadOnly] for a field of the server's.
func (p *Peer) SetField(name string, value []byte) error {
	e := p.lock()
	defer p.unlock()
	if err := e.usable(); err != nil {
		return err
	}
	if err := fields.CheckUnreserved(name); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	return e.messenger.Fields.Set(name, value)
}

// AppendField adds data to the end of one of the player's own fields, and then trims its
// start so that at most keep bytes remain. It suits a trail or a snake's body, because
// only the new bytes are sent, both to the server and to viewers who have the rest. The
// limits and errors are those of [Peer.SetField].
func (p *Peer) AppendField(name string, data []byte, keep int) error {
	e := p.lock()
	defer p.unlock()
	if err := e.usable(); err != nil {
		return err
	}
	if err := fields.CheckUnreserved(name); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	if keep < 0 {
		return invalidf("keep", fmt.Errorf("%d is below zero", keep))
	}
	return e.messenger.Fields.Append(name, data, keep)
}

// Field returns a copy of a field of this player, of a player or an entity in view or,
// for ID zero, of the room. For a player who is on the roster but out of view, only the
// fields that the room's rules put on the roster can be read.
//
// The fields of an entity that has exited can still be read while the game handles its
// [EventExited], until the next call of [Peer.Events].
func (p *Peer) Field(id ID, name string) ([]byte, bool) {
	e := p.lock()
	defer p.unlock()
	if set := e.fieldsOf(id); set != nil {
		if value, ok := set.Get(name); ok && !fields.Reserved(name) {
			return append([]byte{}, value...), true
		}
	}
	return nil, false
}

// Fields appends copies of all that [Peer.Field] has for an ID to dst, in the
// order of their names, and returns it.
func (p *Peer) Fields(dst []Field, id ID) []Field {
	e := p.lock()
	defer p.unlock()
	if set := e.fieldsOf(id); set != nil {
		for name, value := range set.All() {
			if !fields.Reserved(name) {
				dst = append(dst, Field{name, append([]byte{}, value...)})
			}
		}
	}
	return dst
}

func (e *engine) fieldsOf(id ID) *fields.Set {
	switch i, shown := e.view.Find(id); {
	case shown:
		return e.view.At(i).Fields()
	case id == 0:
		return e.messenger.Fields.Room()
	case id == e.avatar.ID():
		return e.messenger.Fields.Own()
	}
	if set := e.roster.Fields(id); set != nil {
		return set
	}
	return e.entities.Fields(id)
}
