package peer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

// Field is a named value of a player, an entity or the room.
type Field struct {
	Name  string
	Value []byte
}

const (
	// writeChannel keeps a large write from holding up the feed's asks.
	writeChannel reliable.Channel = 1
	// writeSize is how much one Write holds, unless a single field is larger. The
	// share pays for it in under a tenth of a second, which bounds another field's wait.
	writeSize = 600
	// maxUnconfirmedWrites, in bytes, is what may have to be sent again after an outage.
	maxUnconfirmedWrites = 4 * reliable.MaxWhole
	// maxPending bounds the names written and deleted while the server is away.
	maxPending = 2 * fields.MaxFields
)

// fieldSets holds all the fields that the peer knows, but for entities'.
type fieldSets struct {
	others map[ID]*fields.Set // of the shown players who have any
	room   fields.Set

	// The game sees own, which is the server's word with the pending writes on
	// top. So a write shows at once, an echo never undoes a later one, and where
	// both sides write a field they end up with the same.
	own, confirmed fields.Set
	pending        map[string]write
	unsent         bool
	restating      bool   // the next Write must hold everything
	writes         uint16 // records sent on this connection

	names, changed []string
	encoded        []byte
}

// write is a change that the server has yet to count.
type write struct {
	sent    bool
	number  uint16 // of the last Write that held the field, or that went before it first changed
	oldSize int    // what the field takes at the server until it is sent
}

// SetField writes a copy of value to one of the player's own fields, or deletes
// it for nil. Viewers get the latest value, and may miss those in between.
// Writing what is there already costs nothing. There may be 256 fields, with
// names of up to 64 bytes, and 4 KiB of names and values: beyond that the error
// is [ErrTooLarge]. It is [ErrReadOnly] for a field of the server's.
func (p *Peer) SetField(name string, value []byte) error {
	c := p.lock()
	defer p.unlock()
	t := &c.talk.fieldSets
	if err := c.usable(); err != nil {
		return err
	}
	if err := fields.CheckName(name); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	if slices.Contains(c.settings.ReadOnly, name) {
		return fmt.Errorf("%w: %q", ErrReadOnly, name)
	}
	if _, again := t.pending[name]; !again && len(t.pending) >= maxPending {
		return fmt.Errorf("%w: the server has yet to take changes to %d fields", ErrQueueFull, maxPending)
	}
	before, oldSize := t.own.Version(), t.sizeOf(name)
	if value == nil {
		t.own.Delete(name)
	} else if err := t.own.Put(name, value); err != nil {
		return fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	if t.own.Version() != before {
		t.markUnsent(name, oldSize)
		c.wake()
	}
	return nil
}

func (t *fieldSets) sizeOf(name string) int {
	if value, ok := t.own.Get(name); ok {
		return len(name) + len(value)
	}
	return 0
}

func (t *fieldSets) markUnsent(name string, oldSize int) {
	if t.pending == nil {
		t.pending = map[string]write{}
	}
	switch w, pending := t.pending[name]; {
	case !pending: // A field that has been quiet goes ahead of those that change all the time.
		t.pending[name] = write{number: t.writes - maxPending, oldSize: oldSize}
	case w.sent:
		t.pending[name] = write{number: w.number, oldSize: oldSize}
	}
	t.unsent = true
}

// Field returns a copy of a field of this player, of a player or an entity in
// view or, for ID zero, of the room. An entity's last fields can be read until
// the call of [Peer.Events] after the one that gave its [EventExited].
func (p *Peer) Field(id ID, name string) ([]byte, bool) {
	c := p.lock()
	defer p.unlock()
	if set := c.fieldsOf(id); set != nil {
		if value, ok := set.Get(name); ok {
			return append([]byte{}, value...), true
		}
	}
	return nil, false
}

// Fields appends copies of all that [Peer.Field] has for an ID to dst, in the
// order of their names, and returns it.
func (p *Peer) Fields(dst []Field, id ID) []Field {
	c := p.lock()
	defer p.unlock()
	if set := c.fieldsOf(id); set != nil {
		for name, value := range set.All() {
			dst = append(dst, Field{name, append([]byte{}, value...)})
		}
	}
	return dst
}

func (c *core) fieldsOf(id ID) *fields.Set {
	switch {
	case id == 0:
		return &c.talk.room
	case id == c.id:
		return &c.talk.own
	case id.IsEntity():
		return c.entityFields(id)
	}
	return c.talk.others[id]
}

// chooseWrites leaves in t.names the fields for the next Write, in order: those
// that have waited longest, and all that shrink. The server then never holds more
// than the player does, and so never refuses a Write for its size.
func (t *fieldSets) chooseWrites() {
	t.names = t.names[:0]
	for name, w := range t.pending {
		if !w.sent {
			t.names = append(t.names, name)
		}
	}
	slices.SortFunc(t.names, func(a, b string) int {
		return cmp.Or(cmp.Compare(t.writes-t.pending[b].number, t.writes-t.pending[a].number), cmp.Compare(a, b))
	})
	t.unsent = false
	total := 0
	t.names = slices.DeleteFunc(t.names, func(name string) bool {
		size := t.sizeOf(name)
		if total > 0 && total+size > writeSize && size >= t.pending[name].oldSize && !t.restating {
			t.unsent = true
			return true
		}
		total += size
		return false
	})
	t.restating = false
	slices.Sort(t.names)
}

// sendWrites sends the latest values of fields that have changed. It waits until
// the last Write has left, so that a newer value replaces a waiting one.
func (c *core) sendWrites() {
	t := &c.talk.fieldSets
	if !t.unsent || !c.serverReady() || !c.affords(fieldDebt) {
		return
	}
	if control := &c.uplink.conn.control; control.Unsent(writeChannel) > 0 || control.Queued() > maxUnconfirmedWrites {
		return
	}
	t.chooseWrites()
	t.writes++
	for _, name := range t.names {
		t.pending[name] = write{sent: true, number: t.writes}
	}
	b, start := wire.Begin(t.encoded[:0], wire.TypeWrite)
	t.encoded = wire.End(t.own.AppendNamed(b, t.names...), start)
	// It cannot fail: the queue is nearly empty, and maxPending bounds the size.
	_ = c.uplink.conn.control.Send(writeChannel, t.encoded)
	c.uplink.urgent = true
	c.charge(len(t.encoded)+baseSize, true)
}

// resumeWrites has sent again what the last connection may have lost. Another
// server process may know nothing of us, so it is told all that we may write.
func (c *core) resumeWrites(sameServer bool) {
	t := &c.talk.fieldSets
	t.writes = 0
	t.unsent = c.joined // the server waits for a first write, even an empty one
	t.restating = c.joined
	for name := range t.pending {
		t.markUnsent(name, 0)
	}
	for name := range t.own.All() {
		if !sameServer && !slices.Contains(c.settings.ReadOnly, name) {
			t.markUnsent(name, 0)
		}
	}
}

// applySelf takes the server's word on our own fields. Unless it is echoed, the
// writes that it counts were made, and it holds only what happened after them.
func (c *core) applySelf(self wire.Self, encoded []byte, echoed bool) (err error) {
	t := &c.talk.fieldSets
	c.self.team = self.Team
	t.names = t.names[:0]
	for name, w := range t.pending {
		if w.sent && int16(self.Writes-w.number) >= 0 {
			delete(t.pending, name)
			t.names = append(t.names, name)
		}
	}
	if !echoed {
		slices.Sort(t.names)
		t.encoded = t.own.AppendNamed(t.encoded[:0], t.names...)
		if t.changed, err = t.confirmed.Apply(t.encoded, t.changed[:0]); err != nil {
			return err
		}
	}
	t.names, err = t.confirmed.Apply(encoded, t.names)
	t.names = slices.DeleteFunc(t.names, func(name string) bool {
		_, pending := t.pending[name]
		return pending
	})
	slices.Sort(t.names)
	t.encoded = t.confirmed.AppendNamed(t.encoded[:0], slices.Compact(t.names)...)
	return errors.Join(err, c.applyFields(&t.own, c.id, t.encoded, c.joined))
}

func (c *core) applyFields(set *fields.Set, id ID, encoded []byte, announce bool) (err error) {
	t := &c.talk.fieldSets
	if t.changed, err = set.Apply(encoded, t.changed[:0]); announce {
		for _, name := range t.changed {
			c.emit(EventField, id, name)
		}
	}
	return err
}

func (c *core) applyPlayerFields(id ID, encoded []byte, announce bool) error {
	set := c.talk.others[id]
	if set == nil {
		set = new(fields.Set)
		put(&c.talk.others, id, set)
	}
	return c.applyFields(set, id, encoded, announce)
}

// replaceFields takes the fields of an ADD, which leaves them out if there are none.
func (c *core) replaceFields(id ID, encoded []byte, announce bool) error {
	if len(encoded) == 0 {
		if c.talk.others[id] == nil {
			return nil
		}
		encoded = new(fields.Set).Public()
	}
	return c.applyPlayerFields(id, encoded, announce)
}
