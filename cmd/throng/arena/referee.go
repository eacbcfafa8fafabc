package arena

import (
	"cmp"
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
	// MaxPlayers is how many fit in it, bots included, unless its [Rules] say otherwise.
	MaxPlayers = 64
	// FullHouse is the most that the rules can allow: a player and the 510 whom it sees.
	FullHouse = 511

	respawnTime = 2500 * time.Millisecond
	shieldTime  = 2 * time.Second
	weaponTime  = 15 * time.Second
	fragScore   = 50
	// screenRadius is how far from a player, in metres, its screen may reach.
	screenRadius = 60
)

// Rules are the choices of whoever hosts the game.
type Rules struct {
	Seed     uint64
	Monsters bool
	// Places is how many may play, up to [FullHouse]. Zero means [MaxPlayers].
	Places int
}

// Host adds the game to a server's configuration. A round ends with its room, so
// hold that open with [rendezvous.Server.Open] if a lone player is to come back to it.
func Host(cfg rendezvous.Config, rules Rules) rendezvous.Config {
	return newReferee(rules).configure(cfg)
}

func newReferee(rules Rules) *referee {
	return &referee{rules: rules, rng: rand.New(rand.NewPCG(rules.Seed, 0))}
}

func (g *referee) configure(cfg rendezvous.Config) rendezvous.Config {
	// In a crowd, most of those who see a player are too far away to care how it is.
	onScreen := rendezvous.FieldRule{ServerOnly: true, Radius: screenRadius * 2 / 3, Interval: 3 * time.Second}
	cfg.GameVersion, cfg.Space = version, space
	cfg.Room = rendezvous.RoomConfig{
		MaxPlayers:    min(cmp.Or(g.rules.Places, MaxPlayers), FullHouse),
		TickRate:      30,
		MinReportRate: 16, // to referee, the server must know where players are
		SpeedLimit:    dashSpeed,
		Fields: map[string]rendezvous.FieldRule{
			fieldName: {ServerOnly: true}, fieldScore: {ServerOnly: true},
			fieldHealth: onScreen, fieldWeapon: onScreen, fieldShield: onScreen,
		},
		Entities: rendezvous.EntityConfig{Radius: screenRadius, FullRateRadius: 20, Rate: 15},
	}
	cfg.Hooks = rendezvous.Hooks{
		Admit: admit, Opened: g.opened, Joined: g.joined, Resumed: g.resumed, Left: g.left,
		Message: g.judge, Tick: g.tick,
	}
	return cfg
}

// referee is the game as the server runs it. Hooks run one at a time, so it
// needs no lock.
type referee struct {
	rules    Rules
	rng      *rand.Rand
	room     *rendezvous.Room
	fighters []*fighter
	away     map[rendezvous.ID]*fighter // those who have left in this round
	names    names
	size     int                 // an index into levels
	ends     rendezvous.RoomTime // of the round or the pause
	wave     int                 // 0 in a pause
	toSpawn  int                 // monsters of this wave still to come
	near     []rendezvous.Entity
}

// fighter is the truth about a player. Its fields are copies, for all to see.
type fighter struct {
	*rendezvous.Player
	name          string
	bot           bool
	pos           vec
	health, score int
	weapon        weapon

	respawnAt, shieldUntil, weaponUntil rendezvous.RoomTime
	// reloadedAt runs ahead with each shot, so that firing too fast shows
	// however the network bunches the claims.
	reloadedAt rendezvous.RoomTime
}

func (g *referee) opened(room *rendezvous.Room) {
	*g = referee{rules: g.rules, rng: g.rng, room: room, away: map[rendezvous.ID]*fighter{}, names: names{}}
}

func (g *referee) level() *level { return levels[g.size] }

// fighterOf returns nil for a spectator, or for no player.
func fighterOf(p *rendezvous.Player) *fighter {
	if p == nil {
		return nil
	}
	f, _ := p.Data.(*fighter)
	return f
}

// respawn puts f at the one of a few places that is farthest from everyone else.
func (g *referee) respawn(f *fighter) {
	places := spawns
	if len(g.fighters) > len(spawns) {
		places = nil
		for l := g.level(); len(places) < len(spawns); {
			if p := (vec{X: (2*g.rng.Float64() - 1) * l.HalfWidth, Y: (2*g.rng.Float64() - 1) * l.HalfHeight}); l.isClear(p) {
				places = append(places, p)
			}
		}
	}
	f.health = 0
	f.pos = slices.MaxFunc(places, func(a, b vec) int {
		_, toA := g.nearest(a)
		_, toB := g.nearest(b)
		return cmp.Compare(toA, toB)
	})
	f.health, f.weapon, f.shieldUntil = fullHealth, blaster, g.room.Now().Add(shieldTime)
	f.place()
}

func (f *fighter) place() { must(f.Teleport(predict.State{Pos: f.pos})) }

// nearest returns the closest living player, or nil.
func (g *referee) nearest(pos vec) (best *fighter, distance float64) {
	least := math.Inf(1)
	for _, f := range g.fighters {
		if to := f.pos.Sub(pos); to.Dot(to) < least && f.health > 0 && f.Connected() {
			best, least = f, to.Dot(to)
		}
	}
	return best, math.Sqrt(least)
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
	must(room.SetField(fieldSize, text(g.size)))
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

// announce gives points to a player, if there is one, and tells those who are near.
func (g *referee) announce(n news, by *fighter, points int) {
	if by != nil {
		by.score += points
		n.By, n.Points = by.ID(), int16(points)
	}
	_ = g.room.ActAround(n.At.vec(), screenRadius, encode(nil, n)) // only for show: a busy server may skip it
}

// must is for calls that fail only on arguments that this game never gives.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
