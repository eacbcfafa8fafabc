package entity

import (
	"encoding/binary"
	"fmt"

	"github.com/throngnet/throng/internal/binread"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
)

// These are the first byte of each entity's change, as a replica is sent it.
const (
	replicaGone = iota
	replicaPlaced
	replicaAlways
)

// AppendChanges appends, for a replica that has version since, each entity that
// has changed after it. Zero stands for an empty replica. It stops once it has
// appended limit bytes (and at most MaxFrame more), and returns the version that
// the replica then has. It appends nothing where nothing has changed.
func (w *World) AppendChanges(dst []byte, since Version, limit int) ([]byte, Version) {
	var e *Entity
	for p := w.newest; p != nil && p.version > since; p = p.recent.prev {
		e = p
	}
	if e == nil {
		return dst, w.version
	}
	start := len(dst)
	dst = binary.AppendUvarint(dst, uint64(w.millis))
	for ; e != nil; e = e.recent.next {
		if e.live {
			r, how := fullRecord(e, e.givenPose()), byte(replicaPlaced)
			if e.always {
				how = replicaAlways
			}
			w.encoded = e.fields.AppendAll(w.encoded[:0], fields.Owner)
			r.fields = w.encoded
			dst = r.append(append(dst, how), w.millis)
		} else {
			dst = binary.LittleEndian.AppendUint64(append(dst, replicaGone), uint64(e.id))
		}
		if since = e.version; len(dst)-start >= limit {
			break
		}
	}
	return dst, since
}

// Apply makes the changes that another world's AppendChanges encoded. They must
// come in order and with no gap; after one, start from version zero between
// BeginResync and EndResync.
// A replica serves viewers as any world does, and can take over at any time,
// with states rounded as on the wire.
func (w *World) Apply(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	in := binread.New(b)
	millis := int64(in.Uvarint(uint64(maxMillis)))
	var r record
	for in.More() {
		how := in.Uvarint(replicaAlways)
		if how == replicaGone {
			if id := readID(&in); !in.Failed() {
				w.applyGone(id)
			}
			continue
		}
		if r.read(&in, millis); r.parts&partAdd == 0 {
			in.Fail("an entity is not described in full")
		}
		if !in.Failed() {
			if err := w.applyEntity(&r, how == replicaAlways); err != nil {
				return err
			}
		}
	}
	return in.Check(ErrMalformed)
}

func (w *World) applyGone(id game.ID) {
	i := indexOf(id)
	fresh := i >= len(w.table)
	e := w.at(i)
	if fresh || e.live {
		defer w.release(i)
	}
	if e.live {
		w.evict(e)
	}
	// Keep the ID, because the next at this index must be higher, here and at replicas.
	e.id = id
	w.touch(e)
}

func (w *World) applyEntity(r *record, always bool) error {
	var set fields.Set
	set.UseRules(w.cfg.Rules)
	p, e := r.onto(pose{}), w.at(indexOf(r.id))
	state, known := p.state(), e.live && e.id == r.id && e.kind == r.kind
	if !known || string(r.fields) != string(e.fields.AppendAll(w.encoded[:0], fields.Owner)) {
		if _, err := set.Apply(r.fields, nil); err != nil {
			return fmt.Errorf("entity %v: %w", r.id, err)
		}
		if fieldBytes(&set) > MaxFieldBytes {
			return fmt.Errorf("entity %v: %w", r.id, fields.ErrTooLarge)
		}
		if known {
			// This cannot fail, because the same fields have just been accepted above. A whole
			// encoding replaces what the entity had.
			_, _ = e.fields.Apply(set.AppendAll(w.encoded[:0], fields.Owner), nil)
			w.touch(e)
		}
	}
	if known {
		e.stale = false
		if p != e.givenPose() { // otherwise a field change would restart an entity that is shown at rest
			w.setPose(e, &state, &p)
		}
		return w.SetAlwaysVisible(r.id, always)
	}
	if e.live {
		w.evict(e)
	}
	w.insert(Entity{id: r.id, kind: r.kind, always: always, state: state, pose: p, fields: set})
	w.restIfOverdue(e)
	return nil
}

// BeginResync precedes a whole new copy. Viewers see only what really differs.
func (w *World) BeginResync() {
	for e := range w.All() {
		e.stale = true
	}
}

// EndResync removes what no Apply has named since BeginResync.
func (w *World) EndResync() {
	for e := range w.All() {
		if e.stale {
			w.Remove(e.id)
		}
	}
}
