package messaging

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/socket"
)

// ErrReadOnly is a field that only the server may write.
var ErrReadOnly = errors.New("field is written by the server alone")

const (
	// writeSize is how much one Write holds, unless a single field is larger. The
	// share pays for it in under a tenth of a second, which bounds another field's wait.
	writeSize = 600
	// maxPending bounds the names written and deleted while the server is away.
	maxPending = 2 * fields.MaxFields
)

// Fields is the player's own fields and team, and the room's fields.
type Fields struct {
	c        *courier
	room     fields.Set
	team     game.Team
	readOnly []string

	// The game sees own, which is the server's word with the pending writes on
	// top. So a write shows at once, an echo never undoes a later one, and where
	// both sides write a field they end up with the same.
	own, confirmed fields.Set
	pending        map[string]write
	unsent         bool
	restating      bool   // the next Write must hold everything
	writes         uint16 // records sent on this connection

	// appended holds the fields that the game appends to, each with the version of own
	// that the server was last sent. That is zero while the server may hold another value.
	appended     map[string]fields.Version
	takesAppends bool // the server does

	names, changed []string
	encoded        []byte
}

// write is a change that the server has yet to count.
type write struct {
	sent    bool
	number  uint16 // of the last Write that held the field, which orders those that wait
	oldSize int    // what the field takes at the server until it is sent
}

func newFields(c *courier) *Fields {
	return &Fields{c: c, pending: map[string]write{}, appended: map[string]fields.Version{}}
}

// Own is the player's fields, as the game should see them.
func (f *Fields) Own() *fields.Set { return &f.own }

// Room is the room's fields.
func (f *Fields) Room() *fields.Set { return &f.room }

// Team is the team that the server has put the player in.
func (f *Fields) Team() game.Team { return f.team }

// SetReadOnly takes the names of the fields that only the server writes.
func (f *Fields) SetReadOnly(names []string) { f.readOnly = names }

// Set writes one of the player's fields, or deletes it for nil.
func (f *Fields) Set(name string, value []byte) error {
	before := f.own.Version()
	err := f.set(name, value)
	if f.own.Version() != before {
		delete(f.appended, name)
	}
	return err
}

// Append adds data to the end of one of the player's fields, and keeps its last so many bytes.
func (f *Fields) Append(name string, data []byte, keep int) error {
	f.own.TrackAppends()
	old, _ := f.own.Get(name)
	value := append(append(make([]byte, 0, len(old)+len(data)), old...), data...)
	err := f.set(name, value[max(len(value)-keep, 0):])
	if _, known := f.appended[name]; err == nil && !known {
		f.appended[name] = 0
	}
	return err
}

// ServerTakesAppends says that this connection's server reads Append records.
func (f *Fields) ServerTakesAppends() { f.takesAppends = true }

// forgetSent has the next change of each appended field that matches sent whole.
func (f *Fields) forgetSent(match func(name string) bool) {
	for name := range f.appended {
		if match(name) {
			f.appended[name] = 0
		}
	}
}

func (f *Fields) set(name string, value []byte) error {
	if err := fields.CheckName(name); err != nil {
		return fmt.Errorf("%w: %w", game.ErrInvalidArgument, err)
	}
	if slices.Contains(f.readOnly, name) {
		return fmt.Errorf("%w: %q", ErrReadOnly, name)
	}
	if _, again := f.pending[name]; !again && len(f.pending) >= maxPending {
		return fmt.Errorf("%w: the server has yet to take changes to %d fields", game.ErrQueueFull, maxPending)
	}
	before, oldSize := f.own.Version(), f.sizeOf(name)
	if value == nil {
		f.own.Delete(name)
	} else if err := f.own.Put(name, value); err != nil {
		return fmt.Errorf("%w: %w", game.ErrTooLarge, err)
	}
	if f.own.Version() != before {
		f.markUnsent(name, oldSize)
		f.c.Wake()
	}
	return nil
}

// Pending reports whether the server has yet to count a write to a field.
func (f *Fields) Pending(name string) bool {
	_, pending := f.pending[name]
	return pending
}

// ApplyRoom takes changes to the room's fields.
func (f *Fields) ApplyRoom(encoded []byte) error { return f.apply(&f.room, 0, encoded) }

// ApplySelf takes the server's word on the player's own fields. Unless it is echoed,
// the writes that it counts were made, and it holds only what happened after them.
func (f *Fields) ApplySelf(self wire.Self, encoded []byte, echoed bool) (err error) {
	f.team, f.names = self.Team, f.names[:0]
	for name, w := range f.pending {
		if w.sent && int16(self.Writes-w.number) >= 0 {
			delete(f.pending, name)
			f.names = append(f.names, name)
		}
	}
	if !echoed {
		slices.Sort(f.names)
		f.encoded = f.own.AppendNamed(f.encoded[:0], f.names...)
		if f.changed, err = f.confirmed.Apply(f.encoded, f.changed[:0]); err != nil {
			return err
		}
	}
	counted := len(f.names)
	f.names, err = f.confirmed.Apply(encoded, f.names)
	f.forgetSent(func(name string) bool { return echoed || slices.Contains(f.names[counted:], name) })
	f.names = slices.DeleteFunc(f.names, func(name string) bool {
		_, pending := f.pending[name]
		return pending
	})
	slices.Sort(f.names)
	f.encoded = f.confirmed.AppendNamed(f.encoded[:0], slices.Compact(f.names)...)
	return errors.Join(err, f.apply(&f.own, f.c.Self, f.encoded))
}

// apply raises no events for what is there by the time that Join returns.
func (f *Fields) apply(set *fields.Set, id game.ID, encoded []byte) (err error) {
	if f.changed, err = set.Apply(encoded, f.changed[:0]); f.c.Uplink.Joined() {
		f.c.Events.FieldsChanged(id, set, f.changed...)
	}
	return err
}

func (f *Fields) sizeOf(name string) int {
	if value, ok := f.own.Get(name); ok {
		return len(name) + len(value)
	}
	return 0
}

func (f *Fields) markUnsent(name string, oldSize int) {
	switch w, pending := f.pending[name]; {
	case !pending: // A field that has been quiet goes ahead of those that change all the time.
		f.pending[name] = write{number: f.writes - maxPending, oldSize: oldSize}
	case w.sent:
		f.pending[name] = write{number: w.number, oldSize: oldSize}
	}
	f.unsent = true
}

// resume has sent again what the last connection may have lost. Another server
// process may know nothing of us, so it is told all that we may write. It waits for
// that first Write, even an empty one.
func (f *Fields) resume(sameServer bool) {
	again := f.c.Uplink.Joined()
	f.writes, f.unsent, f.restating, f.takesAppends = 0, again, again, false
	f.forgetSent(func(string) bool { return true })
	for name := range f.pending {
		f.markUnsent(name, 0)
	}
	for name := range f.own.All() {
		if !sameServer && !slices.Contains(f.readOnly, name) {
			f.markUnsent(name, 0)
		}
	}
}

// send sends the latest values of fields that have changed. It waits until the last
// Write has left, so that a newer value replaces a waiting one.
func (f *Fields) send() {
	if !f.unsent || !f.c.affords(fieldDebt) || !f.c.Uplink.CanWrite() {
		return
	}
	f.choose()
	f.writes++
	for _, name := range f.names {
		f.pending[name] = write{sent: true, number: f.writes}
	}
	if f.takesAppends && slices.ContainsFunc(f.names, func(name string) bool { return f.appended[name] != 0 }) {
		b, start := wire.Begin(f.encoded[:0], wire.TypeAppend)
		f.encoded = wire.End(f.own.AppendWrite(b, f.appended, f.names...), start)
	} else {
		b, start := wire.Begin(f.encoded[:0], wire.TypeWrite)
		f.encoded = wire.End(f.own.AppendNamed(b, f.names...), start)
	}
	// The next append will soon show up the loss of this one, so appends alone are lazy.
	lazy := len(f.names) > 0
	for _, name := range f.names {
		sent, ok := f.appended[name]
		if lazy = lazy && sent != 0; ok {
			f.appended[name] = f.own.Version()
		}
	}
	f.c.Uplink.Write(f.encoded, lazy)
	f.c.charge(len(f.encoded)+socket.StateSize, true)
}

// choose leaves in f.names the fields for the next Write, in order: those that have
// waited longest, and all that shrink. The server then never holds more than the
// player does, and so never refuses a Write for its size.
func (f *Fields) choose() {
	f.names = f.names[:0]
	for name, w := range f.pending {
		if !w.sent {
			f.names = append(f.names, name)
		}
	}
	slices.SortFunc(f.names, func(a, b string) int {
		return cmp.Or(cmp.Compare(f.writes-f.pending[b].number, f.writes-f.pending[a].number), cmp.Compare(a, b))
	})
	total, waiting := 0, len(f.names)
	f.names = slices.DeleteFunc(f.names, func(name string) bool {
		size := f.sizeOf(name)
		if total > 0 && total+size > writeSize && size >= f.pending[name].oldSize && !f.restating {
			return true
		}
		total += size
		return false
	})
	f.unsent, f.restating = len(f.names) < waiting, false
	slices.Sort(f.names)
}
