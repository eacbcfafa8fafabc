package arena

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// input is what a player's hands are doing.
type input struct {
	X, Y       float64 // the way to run; a length under 1 walks
	Aim        float64 // radians
	Fire, Dash bool
}

// client is one player in the game, human or bot.
type client struct {
	peer  *peer.Peer
	bot   bool
	me    predict.State
	level *level

	placed          bool // the server has given us a spawn point
	last            peer.RoomTime
	firedAt, dashAt peer.RoomTime
	host            hostStatus
	lostAt          peer.RoomTime
	bursts          []burst

	// These are reused each frame.
	events   []peer.Event
	players  []peer.Player
	entities []peer.Entity
	scene    scene
}

// hostStatus is what a player knows of the game's server.
type hostStatus string

const (
	hostHere    hostStatus = ""
	hostSilent  hostStatus = "silent"
	hostGone    hostStatus = "gone"    // silent for hostPatience
	hostStopped hostStatus = "stopped" // it said so

	hostPatience = 5 * time.Second
)

// configure adds the game's settings to cfg, which needs only its URL.
func configure(cfg peer.Config, who profile) peer.Config {
	who.Name = cleanName(who.Name) // so that it fits
	cfg.GameVersion, cfg.Space, cfg.Profile = version, space, toJSON(who)
	if who.Bot {
		return cfg // It draws nothing, and hundreds of bots share a processor.
	}
	// Prediction knows nothing of walls unless it is told. This applies to entities
	// too, so it goes by the smallest. The largest level has the inner walls of all.
	cfg.Constrain = func(_ vec, drawn predict.State) predict.State {
		return levels[len(levels)-1].outOfWalls(drawn, kinds[orb].radius)
	}
	return cfg
}

func join(ctx context.Context, cfg peer.Config, who profile) (*client, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	p, err := peer.Join(ctx, configure(cfg, who))
	if err != nil {
		return nil, err
	}
	return &client{peer: p, bot: who.Bot}, nil
}

// frame runs the game once, and returns what to draw until the next. Effects gather
// in that scene until the caller clears them.
func (c *client) frame(in input) (*scene, error) {
	now := c.peer.Now()
	dt := min(max(now.Sub(c.last).Seconds(), 0), 0.1)
	c.last = now
	c.level = levels[min(max(c.number(0, fieldSize), 0), int64(len(levels)-1))]

	// 1. Hear what has happened.
	c.events = c.peer.Events(c.events[:0])
	for _, e := range c.events {
		c.followHost(e)
		switch e.Kind {
		case peer.EventTeleported:
			c.me, c.placed = e.State, true
		case peer.EventCue, peer.EventAction:
			c.hear(e)
		case peer.EventClosed:
			return nil, c.peer.Err()
		}
	}
	if c.host == hostSilent && now.Sub(c.lostAt) > hostPatience {
		c.host = hostGone
	}

	// 2. Move, and say where we are. Throng decides who is told, and when.
	alive := c.placed && c.number(c.peer.ID(), fieldHealth) > 0
	if !alive {
		in = input{Aim: c.me.Yaw}
	}
	c.move(in, now, dt)
	if c.placed {
		if err := c.peer.SetState(c.me); err != nil {
			return nil, err
		}
	}

	// 3. See everyone else, predicted and smoothed for this instant.
	c.players = c.peer.Players(c.players[:0])
	if c.entities = c.entities[:0]; c.host == hostHere { // Without their server they would stand frozen.
		c.entities = c.peer.Entities(c.entities)
	}
	c.compose(now)
	c.showBursts(now)

	// 4. Shoot at what we see.
	if w := c.weapon(c.peer.ID()); in.Fire && now.Sub(c.firedAt) >= weapons[w].every {
		c.firedAt = now
		if err := c.fire(w, now); err != nil && !errors.Is(err, peer.ErrQueueFull) {
			return nil, err
		}
	}
	return &c.scene, nil
}

// followHost notes the server's coming and going. The peer keeps dialling by itself,
// and a restarted host has the same address and key.
func (c *client) followHost(e peer.Event) {
	switch {
	case e.Kind == peer.EventMessage && e.ID == 0 && string(e.Data) == farewell:
		c.host = hostStopped
	case e.Kind == peer.EventDisconnected && c.host == hostHere:
		c.host, c.lostAt = hostSilent, e.Time
	case e.Kind == peer.EventReconnected, e.Kind == peer.EventTeleported && c.host == hostStopped:
		// A host that restarts before the peer has found it silent shows only by placing us.
		// A new server has a new clock, on which the old times may lie in the future.
		c.host, c.firedAt, c.dashAt = hostHere, 0, 0
	}
}

func (c *client) move(in input, now peer.RoomTime, dt float64) {
	want := vec{X: in.X, Y: in.Y}
	want = want.Scale(1 / max(want.Len(), 1))
	if in.Dash && now.Sub(c.dashAt) >= dashEvery {
		c.dashAt, c.me.Vel = now, cmp.Or(unit(want), heading(in.Aim)).Scale(dashSpeed)
	}
	c.me.Yaw, c.me.Flags = math.Remainder(in.Aim, 2*math.Pi), flagDashing
	if now.Sub(c.dashAt) >= dashTime {
		c.me.Flags = 0
		c.me.Vel = c.me.Vel.Add(want.Scale(runSpeed).Sub(c.me.Vel).Scale(1 - math.Exp(-12*dt)))
	}
	for range 4 { // short steps, or a dash could cross a wall
		c.me.Pos = c.me.Pos.Add(c.me.Vel.Scale(dt / 4))
		c.me = c.level.outOfWalls(c.me, playerRadius)
	}
}

func (c *client) number(id peer.ID, field string) int64 { return number(c.peer.Field(id, field)) }

func (c *client) weapon(id peer.ID) weapon {
	return min(weapon(c.number(id, fieldWeapon)), weapon(len(weapons)-1))
}

// Check looks in as a spectator, to learn early whether a game can be joined.
func Check(ctx context.Context, cfg peer.Config) error {
	cfg.Spectator = true
	c, err := join(ctx, cfg, profile{})
	if err != nil {
		return err
	}
	return c.peer.Close()
}
