package arena

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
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
	peer *peer.Peer
	me   predict.State

	placed          bool // the server has given us a spawn point
	last            peer.RoomTime
	firedAt, dashAt peer.RoomTime

	// These are reused each frame.
	events   []peer.Event
	players  []peer.Player
	entities []peer.Entity
	scene    scene
}

// configure adds the game's settings to cfg, which needs only its URL.
func configure(cfg peer.Config) peer.Config {
	cfg.GameVersion, cfg.Space = version, space
	// Prediction knows nothing of walls unless it is told. This applies to
	// entities too, so it goes by the smallest.
	cfg.Constrain = func(_ vec, drawn predict.State) predict.State { return outOfWalls(drawn, kinds[orb].radius) }
	return cfg
}

func join(ctx context.Context, cfg peer.Config, name string) (*client, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	p, err := peer.Join(ctx, configure(cfg))
	if err != nil {
		return nil, err
	}
	return newClient(p, name)
}

func newClient(p *peer.Peer, name string) (*client, error) {
	if err := p.SetField(fieldName, []byte(cleanName(name))); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return &client{peer: p}, nil
}

// frame runs the game once, and returns what to draw until the next.
func (c *client) frame(in input) (*scene, error) {
	now := c.peer.Now()
	dt := min(max(now.Sub(c.last).Seconds(), 0), 0.1)
	c.last = now
	c.scene.Effects = c.scene.Effects[:0]

	// 1. Hear what has happened.
	c.events = c.peer.Events(c.events[:0])
	for _, e := range c.events {
		switch e.Kind {
		case peer.EventTeleported:
			c.me, c.placed = e.State, true
		case peer.EventAction:
			c.hear(e)
		case peer.EventClosed:
			return nil, c.peer.Err()
		}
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
	c.entities = c.peer.Entities(c.entities[:0])
	c.compose(now)

	// 4. Shoot at what we see.
	if w := c.weapon(c.peer.ID()); in.Fire && now.Sub(c.firedAt) >= weapons[w].every {
		c.firedAt = now
		if err := c.fire(w, now); err != nil && !errors.Is(err, peer.ErrQueueFull) {
			return nil, err
		}
	}
	return &c.scene, nil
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
		c.me = outOfWalls(c.me, playerRadius)
	}
}

// fire shows a shot to those near, and tells the server what it hit.
func (c *client) fire(w weapon, now peer.RoomTime) error {
	s := shot{Weapon: w, From: pointOf(c.me.Pos), Yaw: int16(c.me.Yaw * 1000)}
	var claim []byte
	for _, target := range c.trace(c.peer.ID(), s) {
		claim = encode(claim, hit{Time: now, Target: target.ID, From: s.From, At: pointOf(target.pos())})
	}
	if claim != nil {
		if err := c.peer.SendToServer(0, claim); err != nil {
			return err
		}
	}
	return c.peer.ActAround(45, encode(nil, s))
}

// trace draws a shot's pellets, and returns the bodies that they strike here.
func (c *client) trace(by peer.ID, s shot) (struck []*body) {
	type contact struct {
		body *body
		at   float64
	}
	w, from := weapons[s.Weapon], s.From.vec()
	for i := range w.pellets {
		dir := heading(float64(s.Yaw)/1000 + w.spread*float64(i-w.pellets/2))
		reach := sight(from, dir, w.reach)
		var contacts []contact
		for j := range c.scene.Bodies {
			b := &c.scene.Bodies[j]
			along := b.pos().Sub(from).Dot(dir)
			if b.ID != by && b.Health > 0 && along > 0 && along < reach && distance(from.Add(dir.Scale(along)), b.pos()) < b.Radius+0.2 {
				contacts = append(contacts, contact{b, along})
			}
		}
		slices.SortFunc(contacts, func(a, b contact) int { return cmp.Compare(a.at, b.at) })
		if len(contacts) >= w.pierces {
			contacts = contacts[:w.pierces]
			reach = contacts[w.pierces-1].at
		}
		for _, hit := range contacts {
			struck = append(struck, hit.body)
		}
		to := from.Add(dir.Scale(reach))
		c.scene.Effects = append(c.scene.Effects, effect{
			Type: "shot", Kind: w.name, By: by, X: from.X, Y: from.Y, ToX: to.X, ToY: to.Y, Struck: len(contacts) > 0,
		})
	}
	return struck
}

// hear turns an action into effects. Another player's may hold anything.
func (c *client) hear(e peer.Event) {
	if e.ID != 0 {
		if s, _, ok := decode[shot](e.Data); ok && int(s.Weapon) < len(weapons) {
			c.trace(e.ID, s)
		}
	} else if n, _, ok := decode[news](e.Data); ok && int(n.Kind) < len(kinds) {
		at := n.At.vec()
		fx := effect{Type: "end", Kind: "player", By: n.By, Whom: n.Whom, X: at.X, Y: at.Y, Points: int(n.Points)}
		if n.Whom.IsEntity() {
			fx.Kind = kinds[n.Kind].name
		}
		c.scene.Effects = append(c.scene.Effects, fx)
	}
}

func (c *client) number(id peer.ID, field string) int64 { return number(c.peer.Field(id, field)) }

func (c *client) weapon(id peer.ID) weapon {
	return min(weapon(c.number(id, fieldWeapon)), weapon(len(weapons)-1))
}

// Check looks in as a spectator, to learn early whether a game can be joined.
func Check(ctx context.Context, cfg peer.Config) error {
	cfg.Spectator = true
	c, err := join(ctx, cfg, "")
	if err != nil {
		return err
	}
	return c.peer.Close()
}
