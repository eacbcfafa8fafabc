package room

import (
	"maps"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
)

// Entities ties a room's entities to its players. A room has no entity world, and
// pays nothing for one, until the first spawn. After that it pays only for the players
// who are near some entity.
type Entities struct {
	room     *Room
	world    *entity.World
	notified entity.Version
	wokeAt   time.Duration

	near []*Player
	far  map[entity.Region][]*Player // those in deserted regions
}

// vicinity is where Entities has filed a player.
type vicinity struct {
	filed, far bool
	index      int32
	region     entity.Region // if it is far
}

// World returns the entities, or nil if there has never been one.
func (e *Entities) World() *entity.World { return e.world }

// Open returns the entities, making a world for them if need be.
func (e *Entities) Open() *entity.World {
	if r := e.room; e.world == nil {
		e.world = entity.NewWorld(entity.Config{WakeChunks: r.cfg.WakeChunks, Rules: r.cfg.Fields, Limits: &r.cfg.Entities})
		e.wokeAt, e.far = host.Never, map[entity.Region][]*Player{}
		for p := range r.Players() {
			e.fileFar(p, e.world.RegionAt(p.sample.Pos.Vec()))
			if p.view != nil && p.view.hasCamera {
				e.bringNear(p)
			}
		}
		r.owner.Wake()
	}
	return e.world
}

// NewSender returns what replicates the world to one viewer.
func (e *Entities) NewSender(scratch *entity.Scratch) *entity.Sender {
	return entity.NewSender(e.world, e.room.cfg.Entities, scratch)
}

// Wake finds what is near a player or a camera, once for each instant however often
// it is called.
func (e *Entities) Wake() {
	if e.wokeAt == e.room.pace.Now {
		return
	}
	e.wokeAt = e.room.pace.Now
	e.Refile()
	e.world.Sleep()
	for _, p := range e.near {
		if p.placed && !p.desc.Absent {
			e.world.WakeAround(p.sample.Pos.Vec())
		}
		if v := p.view; v != nil && v.hasCamera {
			e.world.WakeAround(v.camera)
		}
	}
}

// Notify tells the viewers whom it may concern if any entity has changed since the last call.
func (e *Entities) Notify() {
	if e.world == nil || e.world.Version() == e.notified {
		return
	}
	e.Refile()
	e.notified = e.world.Version()
	for _, p := range e.near {
		if p.view != nil {
			p.view.Feed.EntitiesChanged()
		}
	}
}

// Refile finds the players whom entities have come near, without waiting for the tick.
func (e *Entities) Refile() {
	if all := e.world.Entered(e.enter); all {
		for _, region := range slices.Sorted(maps.Keys(e.far)) {
			e.enter(region)
		}
	}
}

func (e *Entities) enter(region entity.Region) {
	for len(e.far[region]) > 0 {
		e.bringNear(e.far[region][0])
	}
}

// file files a player by its newest state.
func (e *Entities) file(p *Player) {
	if e.world == nil {
		return
	}
	switch region, v := e.world.RegionAt(p.sample.Pos.Vec()), p.view; {
	case p.vicinity.far && p.vicinity.region == region:
	case !e.world.Deserted(region) || v != nil && (v.hasCamera || !v.Feed.FreeOfEntities()):
		e.bringNear(p)
	default:
		e.fileFar(p, region)
	}
}

func (e *Entities) fileFar(p *Player, region entity.Region) {
	e.unfile(p)
	p.vicinity = vicinity{filed: true, far: true, region: region, index: int32(len(e.far[region]))}
	e.far[region] = append(e.far[region], p)
}

func (e *Entities) bringNear(p *Player) {
	was := p.vicinity
	if e.world == nil || was.filed && !was.far {
		return
	}
	e.unfile(p)
	p.vicinity = vicinity{filed: true, index: int32(len(e.near))}
	if e.near = append(e.near, p); was.far && p.view != nil {
		p.view.Feed.EntitiesNear(e.notified)
	}
}

func (e *Entities) unfile(p *Player) {
	without := func(list []*Player) []*Player {
		last := list[len(list)-1]
		list[p.vicinity.index], last.vicinity.index = last, p.vicinity.index
		return slices.Delete(list, len(list)-1, len(list))
	}
	switch at := p.vicinity; {
	case !at.filed:
	case !at.far:
		e.near = without(e.near)
	case len(e.far[at.region]) == 1:
		delete(e.far, at.region)
	default:
		e.far[at.region] = without(e.far[at.region])
	}
	p.vicinity = vicinity{}
}

// FarFromEntities reports whether no entity concerns the viewer.
func (v *View) FarFromEntities() bool {
	return v.player.room.entities.world == nil || v.player.vicinity.far
}
