package arena

import (
	"math"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// Monsters keep nothing outside their entities: health is a field, and they
// attack by chance rather than by timers.

// maxEntities is the most on a map of so many blocks.
func maxEntities(blocks int) int { return 200 + 100*blocks }

func (g *referee) startWave() {
	if g.wave++; !g.rules.Monsters {
		return
	}
	blocks := g.level().blocks
	g.toSpawn = (8+4*g.wave)*blocks + 2*min(len(g.fighters), 8*blocks)
	if g.wave%3 == 0 {
		for range (blocks + 2) / 3 {
			g.spawn(boss, predict.State{Pos: g.anyOf(g.level().Portals)})
		}
	}
}

func (g *referee) anyOf(places []vec) vec { return places[g.rng.IntN(len(places))] }

// chance is true about perSecond times a second.
func (g *referee) chance(perSecond, dt float64) bool { return g.rng.Float64() < perSecond*dt }

func (g *referee) anyWay() vec { return heading(g.rng.Float64() * 2 * math.Pi) }

// populate lets packs of monsters through the portals, and restocks the depots.
func (g *referee) populate(dt float64) {
	if g.toSpawn > 0 && g.chance(0.4+float64(g.toSpawn)/40, dt) {
		portal := g.anyOf(g.level().Portals)
		for range min(g.toSpawn, 5) {
			kind := rendezvous.EntityKind(crawler)
			if g.rng.IntN(5) == 0 {
				kind = spitter
			}
			g.spawn(kind, predict.State{Pos: portal.Add(g.anyWay())})
			g.toSpawn--
		}
	}
	if g.chance(0.5*float64(g.level().blocks), dt) {
		depot := g.anyOf(g.level().Depots)
		if g.near = g.room.EntitiesNear(g.near[:0], depot, 1); len(g.near) == 0 {
			stock := []rendezvous.EntityKind{medkit, medkit, scatterCrate, railCrate}
			g.spawn(stock[g.rng.IntN(len(stock))], predict.State{Pos: depot})
		}
	}
}

func (g *referee) spawn(kind rendezvous.EntityKind, s predict.State) {
	if g.room.EntityCount() >= maxEntities(g.level().blocks) {
		return
	}
	spec := rendezvous.EntitySpec{Kind: kind, State: s, AlwaysVisible: kind == boss}
	if health := kinds[kind].health; health > 0 {
		spec.Fields = map[string][]byte{fieldHealth: text(health)}
	}
	_, err := g.room.Spawn(spec)
	must(err)
}

func (g *referee) scatterGems(pos vec, n int) {
	for range n {
		g.spawn(gem, predict.State{Pos: pos, Vel: g.anyWay().Scale(2 + g.rng.Float64()*float64(2+n))})
	}
}

// think runs one entity for one tick.
func (g *referee) think(e rendezvous.Entity, dt float64) {
	kind, s := e.Kind(), e.State()
	k := kinds[kind]
	prey, far := g.nearest(s.Pos)
	if far < k.radius+playerRadius && g.touch(e, prey, dt) {
		return
	}
	var want, toPrey vec
	if prey != nil {
		toPrey = unit(prey.pos.Sub(s.Pos))
	}
	switch kind {
	case crawler, spitter, boss:
		if kind != spitter || far > 11 {
			want = g.level().around(s.Pos, toPrey, k.radius).Scale(k.speed)
		}
		want, s.Yaw = want.Add(g.elbowRoom(e, s.Pos)), yawOf(toPrey)
		g.attack(kind, s, far, dt)
	case orb:
		if gap, _ := g.level().clearance(s.Pos); gap <= k.radius+0.01 {
			e.Remove()
			return
		}
		want = s.Vel
	case gem:
		if far < 3.5 {
			want = toPrey.Scale(14)
		} else if g.chance(0.05, dt) {
			e.Remove()
			return
		}
	}
	// What comes to rest stops costing bandwidth.
	if s.Vel = s.Vel.Add(want.Sub(s.Vel).Scale(min(5*dt, 1))); s.Vel.Len() < 0.05 {
		s.Vel = vec{}
	}
	s.Pos = s.Pos.Add(s.Vel.Scale(dt))
	must(e.Move(g.level().outOfWalls(s, k.radius)))
}

// elbowRoom keeps a pack from merging into one dot.
func (g *referee) elbowRoom(e rendezvous.Entity, pos vec) (push vec) {
	g.near = g.room.EntitiesNear(g.near[:0], pos, 1.5)
	for _, other := range g.near {
		if other != e && kinds[other.Kind()].health > 0 {
			push = push.Add(unit(pos.Sub(other.State().Pos)).Scale(2.5))
		}
	}
	return push
}

func (g *referee) attack(kind rendezvous.EntityKind, s predict.State, far, dt float64) {
	orbs := 0
	switch {
	case kind == spitter && far < 16 && g.chance(0.6, dt):
		orbs = 1
	case kind == boss && g.chance(0.9, dt):
		orbs = 16
	}
	for i := range orbs {
		dir := heading(s.Yaw + 2*math.Pi*float64(i)/float64(orbs))
		g.spawn(orb, predict.State{Pos: s.Pos.Add(dir.Scale(kinds[kind].radius)), Vel: dir.Scale(kinds[orb].speed)})
	}
}

// touch is an entity meeting a player. It reports whether that was its end.
func (g *referee) touch(e rendezvous.Entity, f *fighter, dt float64) bool {
	switch k := kinds[e.Kind()]; e.Kind() {
	case spitter, boss:
		if g.chance(3, dt) {
			g.hurt(f, k.damage, nil)
		}
		return false
	case crawler, orb:
		g.hurt(f, k.damage, nil)
		g.end(e, nil, 0)
		return true
	case medkit:
		if f.health == fullHealth {
			return false
		}
		f.health = min(f.health+50, fullHealth)
	case scatterCrate:
		f.weapon, f.weaponUntil = scatter, g.room.Now().Add(weaponTime)
	case railCrate:
		f.weapon, f.weaponUntil = railgun, g.room.Now().Add(weaponTime)
	}
	g.end(e, f, kinds[e.Kind()].score)
	return true
}

// wound takes health from a monster.
func (g *referee) wound(e rendezvous.Entity, damage int, by *fighter) {
	k, pos := kinds[e.Kind()], e.State().Pos
	if k.health == 0 {
		return
	}
	if health := int(number(e.Field(fieldHealth))) - damage; health > 0 {
		must(e.SetField(fieldHealth, text(health)))
		return
	}
	g.end(e, by, k.score)
	g.scatterGems(pos, 1+k.health/50)
}

func (g *referee) end(e rendezvous.Entity, by *fighter, points int) {
	g.announce(news{Kind: uint8(e.Kind()), Whom: e.ID(), At: pointOf(e.State().Pos)}, by, points)
	e.Remove()
}
