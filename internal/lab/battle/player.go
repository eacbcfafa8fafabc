package battle

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

const (
	chatSize   = 60 // bytes
	chatRadius = 30 // metres
	// Each player speaks to those near it once a minute, and someone to all once a second.
	nearChatEvery = time.Minute
	roomChatEvery = time.Second
)

// player is one client of the game.
type player struct {
	battle *Battle
	n      int
	peer   *peer.Peer
	rng    *rand.Rand
	role   role
	team   peer.Team

	walker     walker
	truck      truck
	yaw, pitch float64 // where it looks
	weapon     weapon

	spawn                  *predict.Vec3 // where the server has put it since its last tick
	nearChatAt, roomChatAt time.Duration
}

func newPlayer(b *Battle, n int, p *peer.Peer, now time.Duration) *player {
	rng := rand.New(rand.NewPCG(b.cfg.Seed, uint64(n)))
	start, yaw := b.field().randomPlace(rng), rng.Float64()*2*math.Pi
	newcomer := &player{
		battle: b, n: n, peer: p, rng: rng, yaw: yaw,
		walker:     walker{at: now, pos: start},
		truck:      truck{at: now, pos: start.Scale(0.7), yaw: yaw},
		weapon:     weapon{pickAt: now + between(rng, 0, 3)},
		nearChatAt: now + between(rng, 0, nearChatEvery.Seconds()),
		roomChatAt: now + time.Duration(n)*roomChatEvery,
	}
	newcomer.role, newcomer.team = b.enlist(n)
	return newcomer
}

func (p *player) name() []byte { return fmt.Appendf(nil, "player%06d", p.n) }

// ride returns a passenger's driver and seat.
func (p *player) ride() (*player, predict.Vec3) {
	return p.battle.players[p.n/crewSize*crewSize], seats[p.n%crewSize-1]
}

// state is the truth. A driver's yaw is its truck's, and it aims by a camera.
func (p *player) state(now time.Duration) (s predict.State) {
	switch p.role {
	case driver:
		return p.truck.state(now)
	case passenger:
		driver, seat := p.ride()
		truck := driver.state(now)
		s.Pos = seated(&truck, seat)
		s.Vel = truck.Vel.Add(leftOf(s.Pos.Sub(truck.Pos)).Scale(driver.truck.turn))
	case onFoot:
		s = p.walker.state(now)
	}
	s.Yaw, s.Pitch = p.yaw, p.pitch
	return s
}

// alive reports whether a player lives, as far as this one has been told.
func (p *player) alive(id peer.ID) bool {
	hp, known := p.peer.Field(id, hpField)
	return !known || hp[0] > 0
}

// respawn moves the player to where the server has put it, and reports whether it has.
func (p *player) respawn(now time.Duration) bool {
	if p.spawn == nil {
		return false
	}
	p.walker, p.spawn = walker{at: now, pos: *p.spawn}, nil
	p.weapon.enemy, p.weapon.pickAt = 0, now
	return true
}

func (p *player) play(now time.Duration) error {
	alive := p.alive(p.peer.ID())
	p.move(now, alive)
	if !alive {
		p.weapon.enemy = 0
		return p.publish(now)
	}
	p.aim(now)
	return errors.Join(p.publish(now), p.fire(now), p.chat(now))
}

func (p *player) readEvents(now time.Duration) {
	b := p.battle
	b.events = p.peer.Events(b.events[:0])
	for i := range b.events {
		switch e := &b.events[i]; e.Kind {
		case peer.EventAction:
			b.meter.heard(now, p, b.index[e.ID], e.Data, 1)
		case peer.EventCue:
			b.meter.heard(now, p, b.index[e.ID], e.Data, e.Count)
		case peer.EventTeleported:
			p.spawn = new(e.State.Pos)
			if !b.referee.ordered(p.peer.ID()) {
				b.meter.PutBack++
			}
		case peer.EventMisbehaved:
			b.meter.Reported++
		default:
		}
	}
}

func (p *player) move(now time.Duration, alive bool) {
	switch field := p.battle.field(); {
	case p.role == driver:
		p.truck.step(p.rng, now, field)
	case p.role == passenger:
	case alive:
		p.walker.choose(p.rng, now, p.yaw)
		p.walker.step(now, field)
	default:
		p.walker.wish = predict.Vec3{}
		p.walker.step(now, field)
	}
}

// publish gives the peer the player's state.
func (p *player) publish(now time.Duration) error {
	s := p.state(now)
	switch p.role {
	case driver:
		if err := p.peer.SetCamera(peer.Camera{Pos: s.Pos, Dir: predict.Space{}.Facing(p.yaw, p.pitch)}); err != nil {
			return err
		}
	case passenger:
		driver, seat := p.ride()
		if truck, shown := p.peer.Player(driver.peer.ID()); shown {
			_, err := p.peer.SetStateOn(truck.ID, predict.State{Pos: seat, Yaw: p.yaw - truck.Yaw, Pitch: p.pitch})
			if !errors.Is(err, peer.ErrInvalidArgument) && !errors.Is(err, peer.ErrNoSuchPlayer) {
				return err
			}
			p.battle.meter.PutBack++ // The server has refused its seat.
		}
	case onFoot:
	}
	return p.peer.SetState(s)
}

func (p *player) chat(now time.Duration) (err error) {
	b := p.battle
	var line [chatSize]byte
	if now >= p.roomChatAt {
		p.roomChatAt += time.Duration(b.cfg.Players) * roomChatEvery
		err = p.peer.SendToServer(0, line[:])
	}
	if now < p.nearChatAt {
		return err
	}
	p.nearChatAt += nearChatEvery
	b.shown = p.peer.Players(b.shown[:0])
	for i, here := 0, p.state(now).Pos; i < len(b.shown); i++ {
		if other := &b.shown[i]; other.Pos.Sub(here).Len() <= chatRadius {
			err = errors.Join(err, p.peer.Send(other.ID, 0, line[:]))
		}
	}
	return err
}
