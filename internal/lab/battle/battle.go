// Package battle is a shooter, written as a game would be: on the public API of
// packages peer and rendezvous alone. Its workload is fixed so that figures compare,
// and docs/harness.md describes it.
//
// The players know only what their peers show them. The true positions serve only
// to measure.
package battle

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// Name is the scenario's name.
const Name = "battle"

// Area is the square metres for each player, which puts 300 on a square of 300 m.
const Area = 300

const (
	squadSize   = 12
	squadWeight = 4
	// There are 8 trucks for 300 players. Each has a driver and a passenger in each seat.
	trucksPerPlayer = 8.0 / 300
	crewSize        = 1 + len(seats)
)

// Config is the ways in which a battle can vary.
type Config struct {
	Seed    uint64
	Players int

	// Delay is the network's mean delay one way.
	Delay time.Duration

	// ActAround sends shots through the server, in place of cues.
	ActAround bool
	// Target has each player name its enemy to its peer.
	Target bool
	// AimNoise is the standard deviation, in radians, of where a player looks.
	AimNoise float64
}

// Battle is one match. Apart from the server's hooks, it belongs to one goroutine.
type Battle struct {
	cfg     Config
	players []*player // those who have joined
	index   map[peer.ID]*player
	trucks  int
	referee *referee
	meter   *meter

	shown  []peer.Player
	events []peer.Event
}

// New returns a battle that nobody has joined.
func New(cfg Config) *Battle {
	b := &Battle{cfg: cfg, index: map[peer.ID]*player{}, trucks: int(math.Round(float64(cfg.Players) * trucksPerPlayer))}
	b.referee = newReferee(rand.New(rand.NewPCG(cfg.Seed, math.MaxUint64)), b.field())
	b.meter = newMeter(b)
	return b
}

func (b *Battle) field() square { return square{math.Sqrt(float64(b.cfg.Players) * Area)} }

// role is a player's part. The first players of a battle are the crews.
type role uint8

const (
	onFoot role = iota
	driver
	passenger
)

// enlist gives the nth player its role and its team. A crew is all of one team.
func (b *Battle) enlist(n int) (role, peer.Team) {
	switch {
	case n >= b.trucks*crewSize:
		return onFoot, peer.Team(1 + n%2)
	case n%crewSize == 0:
		return driver, peer.Team(1 + n/crewSize%2)
	}
	return passenger, peer.Team(1 + n/crewSize%2)
}

// Profile is what the nth player tells the server of itself.
func (b *Battle) Profile(n int) []byte {
	role, team := b.enlist(n)
	return []byte{byte(role), byte(team)}
}

// Join adds the next player.
func (b *Battle) Join(p *peer.Peer, now time.Duration) error {
	n := len(b.players)
	newcomer := newPlayer(b, n, p, now)
	var team []*player
	for _, other := range b.players {
		if other.team == newcomer.team {
			team = append(team, other)
		}
	}
	b.players, b.index[p.ID()] = append(b.players, newcomer), newcomer
	for _, mate := range team[len(team)/squadSize*squadSize:] {
		if err := mate.peer.SetWeight(p.ID(), squadWeight); err != nil {
			return err
		}
		if err := p.SetWeight(mate.peer.ID(), squadWeight); err != nil {
			return err
		}
	}
	return p.SetField(nameField, newcomer.name())
}

// State is where the nth player truly is, at a time no earlier than its last Play.
func (b *Battle) State(n int, now time.Duration) predict.State { return b.players[n].state(now) }

// Play is one tick of the nth player's game. It reports whether the player has
// respawned since the last.
func (b *Battle) Play(n int, now time.Duration) (respawned bool, err error) {
	p := b.players[n]
	p.readEvents(now)
	respawned = p.respawn(now)
	return respawned, p.play(now)
}

// Frame has every player read its events, and measures what is on the screens.
func (b *Battle) Frame(now time.Duration) {
	for _, p := range b.players {
		p.readEvents(now)
	}
	b.meter.frame(now)
}

// BeginMeasuring forgets the figures so far.
func (b *Battle) BeginMeasuring() {
	b.referee.takeTally()
	b.referee.takeRespawns()
	b.meter = newMeter(b)
}

// Results returns the figures. Call it once, at the end.
func (b *Battle) Results() *Results {
	r, tally := &b.meter.Results, b.referee.takeTally()
	r.Hits, r.Reported = tally.hits, r.Reported+tally.reported
	return r
}
