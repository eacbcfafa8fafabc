package rendezvous

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

// Errors about entities.
var (
	// ErrNoSuchEntity means that the entity has been removed.
	ErrNoSuchEntity = entity.ErrGone
	// ErrTooManyEntities means that the room already holds 1,048,576.
	ErrTooManyEntities = entity.ErrTooMany
	// ErrOtherNode means that another node of the cluster runs this room's
	// [Hooks.Tick]. Its entities can be read here, but not changed.
	ErrOtherNode = errors.New("another node runs this room's entities")
)

// EntityKind is the game's own number for what an entity is. It is a uint16
// type, and the same as peer.EntityKind.
type EntityKind = game.EntityKind

// EntitySpec describes a new entity.
type EntitySpec struct {
	Kind  EntityKind
	State predict.State
	// Fields are copied. See [Entity.SetField].
	Fields map[string][]byte
	// AlwaysVisible shows the entity at any distance, and keeps it awake.
	AlwaysVisible bool
}

// Entity is a handle on something that the server owns, such as a monster or a
// pickup. It may be kept and compared, but used only inside a hook or
// [Server.Do]. Once the entity is removed, it reads as zero and its changes fail
// with [ErrNoSuchEntity], as do those of the zero Entity.
type Entity struct {
	room *Room
	id   ID
}

// entities returns nil until the first spawn.
func (r *Room) entities() *entity.World { return r.state.Entities().World() }

// Spawn adds an entity. Those near it see it after the next tick.
func (r *Room) Spawn(spec EntitySpec) (Entity, error) {
	if !r.RunsGame() {
		return Entity{}, ErrOtherNode
	}
	state, err := game.Standard(r.shard.cfg.Space, &spec.State)
	if err != nil {
		return Entity{}, err
	}
	spec.State = state
	id, err := r.state.Entities().Open().Spawn(r.Now(), entity.Spec(spec))
	if err != nil {
		return Entity{}, fieldError(err)
	}
	return Entity{r, id}, nil
}

// Entity finds an entity by its ID.
func (r *Room) Entity(id ID) (Entity, bool) {
	if e := (Entity{r, id}); e.Exists() {
		return e, true
	}
	return Entity{}, false
}

// EntityCount returns the number of entities, awake or not.
func (r *Room) EntityCount() int {
	if r.entities() == nil {
		return 0
	}
	return r.entities().Len()
}

// Awake yields the entities that a tick should run: those within
// [EntityConfig.WakeChunks] of a player, and the always visible. Its cost does
// not depend on how many sleep. The loop may spawn, move and remove entities;
// what it spawns is first yielded by the next tick.
func (r *Room) Awake() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		if r.entities() == nil {
			return
		}
		r.state.Entities().Wake()
		for e := range r.entities().Awake() {
			if !yield(Entity{r, e.ID()}) {
				return
			}
		}
	}
}

// Entities yields every entity, awake or not. The loop may change them.
func (r *Room) Entities() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		if r.entities() == nil {
			return
		}
		for e := range r.entities().All() {
			if !yield(Entity{r, e.ID()}) {
				return
			}
		}
	}
}

// EntitiesNear appends to dst the entities within radius of pos, awake or not
// and in no particular order, and returns it.
func (r *Room) EntitiesNear(dst []Entity, pos predict.Vec3, radius float64) []Entity {
	if r.entities() == nil || !(radius >= 0) {
		return dst
	}
	space := r.shard.cfg.Space
	r.near = r.entities().AppendNear(r.near[:0], space.ToVec(pos), space.ToMetres(radius))
	dst = slices.Grow(dst, len(r.near))
	for _, e := range r.near {
		dst = append(dst, Entity{r, e.ID()})
	}
	clear(r.near) // or it would keep a closed room's world alive
	return dst
}

// get returns nil for an entity that is gone.
func (e Entity) get() *entity.Entity {
	if e.room == nil || e.room.entities() == nil {
		return nil
	}
	return e.room.entities().Get(e.id)
}

// writable says why the entity cannot be changed.
func (e Entity) writable() error {
	switch {
	case e.get() == nil:
		return fmt.Errorf("%w: %v", ErrNoSuchEntity, e.id)
	case !e.room.RunsGame():
		return ErrOtherNode
	}
	return nil
}

// ID returns the entity's ID, which no other entity of the room will have.
func (e Entity) ID() ID { return e.id }

// Exists is false once the entity has been removed.
func (e Entity) Exists() bool { return e.get() != nil }

// Kind returns what the entity was spawned as.
func (e Entity) Kind() EntityKind {
	if x := e.get(); x != nil {
		return x.Kind()
	}
	return 0
}

// State returns the state that the entity was last given.
func (e Entity) State() predict.State {
	if x := e.get(); x != nil {
		return e.room.shard.cfg.Space.FromState(x.State())
	}
	return predict.State{}
}

// Move gives the entity its state as of now, to which viewers glide. They carry
// it on by its velocity between updates, so move it every tick while it has
// one: once its moves stop, they show it at rest where it last was. A state that
// is at rest and has not changed sends nothing.
func (e Entity) Move(s predict.State) error { return e.move(&s, false) }

// Teleport is Move, but viewers snap.
func (e Entity) Teleport(s predict.State) error { return e.move(&s, true) }

func (e Entity) move(s *predict.State, snap bool) error {
	if err := e.writable(); err != nil {
		return err
	}
	r := e.room
	state, err := game.Standard(r.shard.cfg.Space, s)
	switch {
	case err != nil:
		return err
	case snap:
		return r.entities().Teleport(r.Now(), e.id, state)
	}
	return r.entities().Move(r.Now(), e.id, state)
}

// Field returns a field's value, which is valid until the entity's fields next
// change and must not be written to.
func (e Entity) Field(name string) ([]byte, bool) {
	if x := e.get(); x != nil {
		return x.Fields().Get(name)
	}
	return nil, false
}

// SetField copies value into a field, or deletes the field if value is nil.
// Writing what is there sends nothing. An entity's fields may take 960 bytes,
// counting each as its name, its value and three more. One whose rule in
// [RoomConfig.Fields] has a narrower audience than all stays on the server.
func (e Entity) SetField(name string, value []byte) error {
	if err := e.writable(); err != nil {
		return err
	}
	if value == nil {
		return e.room.entities().DeleteField(e.id, name)
	}
	return fieldError(e.room.entities().SetField(e.id, name, value))
}

// SetAlwaysVisible shows the entity to everyone at any distance, ahead of all
// others, and keeps it awake.
func (e Entity) SetAlwaysVisible(always bool) error {
	if err := e.writable(); err != nil {
		return err
	}
	return e.room.entities().SetAlwaysVisible(e.id, always)
}

// Remove deletes the entity, and reports whether it did: not if it was already
// gone, nor where another node runs the room. Viewers get its last fields, and
// the server's actions and messages of this tick, before its exit.
func (e Entity) Remove() bool {
	if e.writable() != nil {
		return false
	}
	e.room.replica.FlushGame() // other nodes need its last fields too
	return e.room.entities().Remove(e.id)
}
