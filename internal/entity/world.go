// Package entity keeps the things that a server owns, and copies those near a
// viewer to it as deltas against what it has acknowledged. A [World] is one
// room's, a [Sender] is one viewer's, and a [Receiver] is its far end. Nothing
// here does I/O. Senders only read their world, so they can run at once while nothing
// changes it. docs/protocol/entities.md has the format.
package entity

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	// MaxEntities is the most that a world holds at once.
	MaxEntities = 1 << indexBits
	// MaxFieldBytes keeps a whole entity within one frame. A field counts as
	// its name, its value and three bytes.
	MaxFieldBytes = 960

	indexBits     = 20
	fieldOverhead = 3
)

// Errors, which come wrapped with the details.
var (
	ErrGone      = errors.New("no such entity")
	ErrTooMany   = errors.New("too many entities")
	ErrMalformed = errors.New("malformed entity data")
)

// Kind is the game's own number for what an entity is.
type Kind = game.EntityKind

// Version counts the changes to a world.
type Version uint64

// Spec describes a new entity.
type Spec struct {
	Kind   Kind
	State  predict.State
	Fields map[string][]byte
	// AlwaysVisible shows it at any distance, and keeps it awake.
	AlwaysVisible bool
}

// Entity is a view of one entity. A later spawn reuses the memory of a removed
// one, so keep the ID and not the pointer.
type Entity struct {
	id            game.ID
	kind          Kind
	live, always  bool
	watched       bool          // it is in World.moving
	cadence       time.Duration // between the game's moves
	born, version Version
	state         predict.State
	pose          pose
	odometer      odometer
	changed       [len(tracked)]Version // when each part last changed
	chunk         chunk
	place         int   // in its chunk, or among the always visible
	recent        links // in the order of change
	stale         bool  // a resync has yet to confirm it
	fields        fields.Set
}

// odometer sums how far an entity's position and velocity have moved, in wire steps. The
// difference of two readings bounds the change between them.
type odometer struct{ pos, vel uint64 }

type links struct{ prev, next *Entity }

// ID returns the entity's ID.
func (e *Entity) ID() game.ID { return e.id }

// Kind returns the game's number for what the entity is.
func (e *Entity) Kind() Kind { return e.kind }

// State returns exactly what it was last given.
func (e *Entity) State() predict.State { return e.state }

// Stamp returns when its state last changed.
func (e *Entity) Stamp() game.RoomTime { return e.pose.stamp() }

// Fields is for reading. Writes go through the World.
func (e *Entity) Fields() *fields.Set { return &e.fields }

// AlwaysVisible reports whether it is shown at any distance.
func (e *Entity) AlwaysVisible() bool { return e.always }

// Config shapes a world. Zero fields take their defaults.
type Config struct {
	ChunkSize  float64 // metres; 32
	WakeChunks int     // how many chunks from a player's are awake; 3
	// Limits, unless nil, are those of the world's senders. The world then keeps track
	// of its regions, and its owner must call [World.Entered] after each tick.
	Limits *Limits
	// Rules hides from viewers the fields whose audience is not all.
	Rules fields.Rules
}

// World holds a room's entities.
type World struct {
	cfg     Config
	table   []*Entity // by the low bits of the ID; removed ones stay, for replicas
	free    []uint32  // may name places that a replica has since filled
	count   int
	version Version
	newest  *Entity // the end of the order of change
	millis  int64   // the latest stamp
	chunks  chunkIndex

	// arrivals lets a viewer see a spawn at once without searching every tick.
	arrivals [256]game.ID
	arrived  uint64

	moving     []game.ID // the entities that viewers extrapolate
	tickedAt   game.RoomTime
	period     time.Duration
	tombstones tombstones

	encoded []byte // scratch
}

// NewWorld returns an empty world.
func NewWorld(cfg Config) *World {
	if !(cfg.ChunkSize > 0) {
		cfg.ChunkSize = 32
	}
	if cfg.WakeChunks <= 0 {
		cfg.WakeChunks = 3
	}
	return &World{cfg: cfg, chunks: chunkIndex{
		size: cfg.ChunkSize, lists: map[chunk]*chunkList{}, visited: map[chunk]struct{}{}, regions: newRegions(&cfg),
	}}
}

// Len returns the number of entities.
func (w *World) Len() int { return w.count }

// Version returns the version of the last change.
func (w *World) Version() Version { return w.version }

func indexOf(id game.ID) int { return int(id & (MaxEntities - 1)) }

// Get returns an entity, or nil.
func (w *World) Get(id game.ID) *Entity {
	if i := indexOf(id); i < len(w.table) {
		if e := w.table[i]; e != nil && e.id == id && e.live {
			return e
		}
	}
	return nil
}

// All yields every entity, asleep or not. The loop may change the world.
func (w *World) All() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for i := range len(w.table) {
			if e := w.table[i]; e != nil && e.live && !yield(e) {
				return
			}
		}
	}
}

// Spawn adds an entity. Its ID is not used again.
func (w *World) Spawn(at game.RoomTime, spec Spec) (game.ID, error) {
	if err := spec.State.Validate(); err != nil {
		return 0, err
	}
	var set fields.Set
	set.UseRules(w.cfg.Rules)
	for _, name := range slices.Sorted(maps.Keys(spec.Fields)) {
		if err := put(&set, name, spec.Fields[name]); err != nil {
			return 0, err
		}
	}
	if w.count == MaxEntities {
		return 0, fmt.Errorf("%w: a room holds %d", ErrTooMany, MaxEntities)
	}
	i, p := w.freeIndex(), quantise(&spec.State, at, 0)
	// The time in an ID keeps it apart from those of a server that ran before.
	id := game.EntityID(uint64(p.millis)<<indexBits | uint64(i))
	if old := w.at(i); old.id >= id {
		id = game.EntityID(uint64(old.id) + MaxEntities)
	}
	w.insert(Entity{id: id, kind: spec.Kind, always: spec.AlwaysVisible, state: spec.State, pose: p, fields: set})
	return id, nil
}

func (w *World) freeIndex() int {
	for len(w.free) > 0 {
		i := int(w.free[len(w.free)-1])
		if w.free = w.free[:len(w.free)-1]; !w.at(i).live {
			return i
		}
	}
	return len(w.table)
}

// at returns the memory of a place in the table, making it if need be.
func (w *World) at(i int) *Entity {
	for len(w.table) <= i {
		if len(w.table) < i {
			w.free = append(w.free, uint32(len(w.table)))
		}
		w.table = append(w.table, nil)
	}
	if w.table[i] == nil {
		w.table[i] = new(Entity)
	}
	return w.table[i]
}

func (w *World) insert(fresh Entity) {
	e := w.at(indexOf(fresh.id))
	fresh.recent, fresh.live = e.recent, true
	*e = fresh
	w.count++
	w.millis = max(w.millis, e.pose.millis)
	w.chunks.add(e)
	w.announce(e)
	w.touch(e)
	e.born = e.version
	w.watch(e)
}

// Move gives an entity a new state, sampled at the given time.
func (w *World) Move(at game.RoomTime, id game.ID, s predict.State) error {
	return w.move(at, id, &s, 0)
}

// Teleport is Move, but viewers snap.
func (w *World) Teleport(at game.RoomTime, id game.ID, s predict.State) error {
	return w.move(at, id, &s, 1)
}

func (w *World) move(at game.RoomTime, id game.ID, s *predict.State, teleports uint8) error {
	e := w.Get(id)
	if e == nil {
		return gone(id)
	}
	if err := s.Validate(); err != nil {
		return err
	}
	p := quantise(s, at, e.pose.teleports+teleports)
	w.setPose(e, s, &p)
	return nil
}

func (w *World) setPose(e *Entity, s *predict.State, p *pose) {
	e.state = *s
	if !e.always && w.chunks.at(s.Pos) != e.chunk {
		w.chunks.remove(e, w.table)
		w.chunks.add(e)
	}
	c := p.changes(&e.pose)
	if c == 0 {
		return
	}
	w.touch(e)
	for i, part := range tracked {
		if c&part != 0 {
			e.changed[i] = w.version
		}
	}
	if p.teleports != e.pose.teleports {
		w.announce(e)
	}
	e.odometer.pos += maxDelta(p.pos, e.pose.pos)
	e.odometer.vel += maxDelta(p.vel, e.pose.vel)
	e.noteCadence(p)
	e.pose, w.millis = *p, max(w.millis, p.millis)
	w.watch(e)
}

// SetField copies value into a field. Writing what is there costs nothing.
func (w *World) SetField(id game.ID, name string, value []byte) error {
	e := w.Get(id)
	if e == nil {
		return gone(id)
	}
	before := e.fields.Version()
	err := put(&e.fields, name, value)
	if e.fields.Version() != before {
		w.touch(e)
	}
	return err
}

func put(set *fields.Set, name string, value []byte) error {
	size := fieldBytes(set) + len(name) + len(value) + fieldOverhead
	if old, ok := set.Get(name); ok {
		size -= len(name) + len(old) + fieldOverhead
	}
	if size > MaxFieldBytes {
		return fmt.Errorf("field %.64q: %w: an entity's would take %d bytes, and the most is %d", name, fields.ErrTooLarge, size, MaxFieldBytes)
	}
	return set.Put(name, value)
}

func fieldBytes(set *fields.Set) int { return set.Size() + fieldOverhead*set.Len() }

// DeleteField removes a field, if it is there.
func (w *World) DeleteField(id game.ID, name string) error {
	e := w.Get(id)
	if e == nil {
		return gone(id)
	}
	if e.fields.Delete(name) {
		w.touch(e)
	}
	return nil
}

// SetAlwaysVisible moves an entity to or from the list of those that are shown
// at any distance and never sleep.
func (w *World) SetAlwaysVisible(id game.ID, always bool) error {
	e := w.Get(id)
	if e == nil {
		return gone(id)
	}
	if e.always != always {
		w.chunks.remove(e, w.table)
		e.always = always
		w.chunks.add(e)
		w.announce(e)
		w.touch(e)
	}
	return nil
}

// Remove deletes an entity, and reports whether it was there.
func (w *World) Remove(id game.ID) bool {
	e := w.Get(id)
	if e == nil {
		return false
	}
	w.evict(e)
	w.release(indexOf(id))
	return true
}

func (w *World) evict(e *Entity) {
	w.chunks.remove(e, w.table)
	w.touch(e)
	w.tombstones.add(e)
	e.live, e.fields = false, fields.Set{}
	w.count--
}

func (w *World) release(i int) {
	w.free = append(w.free, uint32(i))
	// A replica never takes from the list, so stale places would pile up.
	if len(w.free) > 2*len(w.table) {
		w.free = w.free[:0]
		for i, e := range w.table {
			if e == nil || !e.live {
				w.free = append(w.free, uint32(i))
			}
		}
	}
}

func gone(id game.ID) error { return fmt.Errorf("%w: %v", ErrGone, id) }

// touch gives e the next version, and puts it last in the order of change.
func (w *World) touch(e *Entity) {
	w.version++
	e.version = w.version
	if w.newest == e {
		return
	}
	if e.recent.prev != nil {
		e.recent.prev.recent.next = e.recent.next
	}
	if e.recent.next != nil {
		e.recent.next.recent.prev = e.recent.prev
	}
	if e.recent = (links{prev: w.newest}); w.newest != nil {
		w.newest.recent.next = e
	}
	w.newest = e
}

func (w *World) announce(e *Entity) {
	w.arrivals[w.arrived%uint64(len(w.arrivals))] = e.id
	w.arrived++
}
