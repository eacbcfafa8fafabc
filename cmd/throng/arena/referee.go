package arena

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

const (
	// Room is the one room of an arena's server.
	Room = "arena"
	// MaxPlayers is how many fit in it, bots included.
	MaxPlayers = 64

	roundTime   = 3 * time.Minute
	pauseTime   = 8 * time.Second
	waveTime    = 20 * time.Second
	respawnTime = 2500 * time.Millisecond
	shieldTime  = 2 * time.Second
	weaponTime  = 15 * time.Second
	fragScore   = 50
	playerShare = 70 // the percentage of a weapon's damage that players take
	// slack is how far, in metres, a claim may be from what the server saw.
	slack = 3.5
)

// Rules are the choices of whoever hosts the game.
type Rules struct {
	Seed     uint64
	Monsters bool
}

// Host adds the game to a server's configuration.
func Host(cfg rendezvous.Config, rules Rules) rendezvous.Config {
	g := &referee{rules: rules, rng: rand.New(rand.NewPCG(rules.Seed, 0))}
	mine := rendezvous.FieldRule{ServerOnly: true}
	cfg.GameVersion, cfg.Space = version, space
	cfg.Room = rendezvous.RoomConfig{
		MaxPlayers:    MaxPlayers,
		TickRate:      30,
		MinReportRate: 16, // to referee, the server must know where players are
		SpeedLimit:    dashSpeed,
		Fields:        map[string]rendezvous.FieldRule{fieldHealth: mine, fieldScore: mine, fieldWeapon: mine, fieldShield: mine},
	}
	cfg.Hooks = rendezvous.Hooks{Admit: admit, Opened: g.opened, Joined: g.joined, Left: g.left, Message: g.claim, Tick: g.tick}
	return cfg
}

// referee is the game as the server runs it. Hooks run one at a time, so it
// needs no lock.
type referee struct {
	rules    Rules
	rng      *rand.Rand
	room     *rendezvous.Room
	fighters []*fighter
	ends     rendezvous.RoomTime // of the round or the pause
	wave     int                 // 0 in a pause
	toSpawn  int                 // monsters of this wave still to come
	near     []rendezvous.Entity
}

// fighter is the truth about a player. Its fields are copies, for all to see.
type fighter struct {
	*rendezvous.Player
	pos           vec
	health, score int
	weapon        weapon

	respawnAt, shieldUntil, weaponUntil rendezvous.RoomTime
	// reloadedAt runs ahead with each shot, so that firing too fast shows
	// however the network bunches the claims.
	reloadedAt rendezvous.RoomTime
}

func (f *fighter) human() bool { return string(f.Profile()) != botProfile }

func (g *referee) opened(room *rendezvous.Room) {
	*g = referee{rules: g.rules, rng: g.rng, room: room}
}

func (g *referee) joined(p *rendezvous.Player) {
	if p.Spectator() {
		return
	}
	f := &fighter{Player: p}
	if f.human() && !slices.ContainsFunc(g.fighters, (*fighter).human) {
		g.wave, g.ends = 0, 0 // start afresh, rather than behind the bots
	}
	g.fighters = append(g.fighters, f)
	g.respawn(f)
}

func (g *referee) left(p *rendezvous.Player, _ rendezvous.LeaveReason) {
	g.fighters = slices.DeleteFunc(g.fighters, func(f *fighter) bool { return f.ID() == p.ID() })
}

func (g *referee) fighter(id rendezvous.ID) *fighter {
	for _, f := range g.fighters {
		if f.ID() == id {
			return f
		}
	}
	return nil
}

// respawn puts f at the spawn point farthest from everyone else.
func (g *referee) respawn(f *fighter) {
	f.health = 0
	f.pos = slices.MaxFunc(spawns, func(a, b vec) int {
		_, toA := g.nearest(a)
		_, toB := g.nearest(b)
		return cmp.Compare(toA, toB)
	})
	f.health, f.weapon, f.shieldUntil = fullHealth, blaster, g.room.Now().Add(shieldTime)
	must(f.Teleport(predict.State{Pos: f.pos}))
}

// nearest returns the closest living player, or nil.
func (g *referee) nearest(pos vec) (best *fighter, least float64) {
	least = math.Inf(1)
	for _, f := range g.fighters {
		if d := distance(f.pos, pos); f.health > 0 && f.Connected() && d < least {
			best, least = f, d
		}
	}
	return best, least
}

func (g *referee) tick(room *rendezvous.Room, dt time.Duration) {
	now := room.Now()
	g.keepTime(now)
	for _, f := range g.fighters {
		if s, ok := f.StateAt(now); ok {
			f.pos = s.Pos
		}
		if f.health <= 0 && now >= f.respawnAt {
			g.respawn(f)
		}
		if now >= f.weaponUntil {
			f.weapon = blaster
		}
	}
	if g.wave > 0 {
		g.populate(dt.Seconds())
	}
	for e := range room.Awake() {
		g.think(e, dt.Seconds())
	}
	// Writing a field that has not changed sends nothing.
	for _, f := range g.fighters {
		shield := 0
		if now < f.shieldUntil {
			shield = 1
		}
		must(f.SetField(fieldHealth, text(f.health)))
		must(f.SetField(fieldScore, text(f.score)))
		must(f.SetField(fieldWeapon, text(f.weapon)))
		must(f.SetField(fieldShield, text(shield)))
	}
	must(room.SetField(fieldWave, text(g.wave)))
	must(room.SetField(fieldEnds, text(g.ends)))
}

// keepTime starts waves, rounds and the pauses between them.
func (g *referee) keepTime(now rendezvous.RoomTime) {
	switch {
	case now >= g.ends && g.wave > 0:
		g.wave, g.ends = 0, now.Add(pauseTime)
		for e := range g.room.Entities() {
			g.end(e, nil, 0)
		}
	case now >= g.ends:
		g.ends = now.Add(roundTime)
		for e := range g.room.Entities() {
			e.Remove()
		}
		for _, f := range g.fighters {
			if f.score = 0; f.health > 0 {
				f.health = fullHealth
			}
		}
		g.startWave()
	case g.wave > 0 && roundTime-g.ends.Sub(now) >= time.Duration(g.wave)*waveTime:
		g.startWave()
	}
}

// claim judges the hits of one shot. A player's word is checked, never taken.
func (g *referee) claim(p *rendezvous.Player, _ rendezvous.Channel, message []byte) {
	f, now := g.fighter(p.ID()), g.room.Now()
	if f == nil || f.health <= 0 || g.wave == 0 || f.reloadedAt > now {
		return
	}
	w := weapons[f.weapon]
	f.reloadedAt = max(f.reloadedAt, now.Add(-time.Second)).Add(w.every)
	for range w.pellets * w.pierces {
		h, rest, ok := decode[hit](message)
		if message = rest; !ok {
			return
		}
		from, at := h.From.vec(), h.At.vec()
		if !wasNear(f, h.Time, from) || distance(from, at) > w.reach+kinds[boss].radius {
			continue
		}
		if victim := g.fighter(h.Target); victim != nil {
			if victim != f && wasNear(victim, h.Time, at) && exposed(from, at, playerRadius) {
				g.hurt(victim, w.damage*playerShare/100, f)
			}
		} else if e, ok := g.room.Entity(h.Target); ok && distance(e.State().Pos, at) < slack && exposed(from, at, kinds[e.Kind()].radius) {
			g.wound(e, w.damage, f)
		}
	}
}

// wasNear asks where a player was when the shot was fired, not where it is now.
func wasNear(f *fighter, when rendezvous.RoomTime, pos vec) bool {
	s, ok := f.StateAt(when)
	return ok && distance(s.Pos, pos) < slack
}

// exposed reports whether the middle or either edge of a disc is in sight.
func exposed(from, at vec, radius float64) bool {
	dir := unit(at.Sub(from))
	side := vec{X: -dir.Y, Y: dir.X}.Scale(radius + 0.2)
	return canSee(from, at) || canSee(from, at.Add(side)) || canSee(from, at.Sub(side))
}

// hurt takes health from f. by is nil for a monster.
func (g *referee) hurt(f *fighter, damage int, by *fighter) {
	now := g.room.Now()
	if f.health <= 0 || now < f.shieldUntil {
		return
	}
	if f.health = max(f.health-damage, 0); f.health > 0 {
		return
	}
	f.respawnAt = now.Add(respawnTime)
	g.announce(news{Whom: f.ID(), At: pointOf(f.pos)}, by, fragScore)
	g.scatterGems(f.pos, 3)
}

// announce gives points to a player, if there is one, and tells everybody.
func (g *referee) announce(n news, by *fighter, points int) {
	if by != nil {
		by.score += points
		n.By, n.Points = by.ID(), int16(points)
	}
	_ = g.room.ActAround(vec{}, 2*halfWidth, encode(nil, n)) // only for show: a busy server may skip it
}

// must is for calls that fail only on arguments that this game never gives.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func admit(r rendezvous.Request) error {
	if r.Room != Room {
		return errors.New("this server has only the room " + Room)
	}
	return nil
}
