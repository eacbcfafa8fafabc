package battle

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// Ranges are the distances, in metres, at which players look for an enemy.
var Ranges = [...]float64{10, 50, 150}

const (
	firstShotAfter = 350 * time.Millisecond
	burstShots     = 5
	shotEvery      = time.Second / 8
	burstEvery     = 1250 * time.Millisecond
	shotSize       = 9   // bytes
	shotRadius     = 100 // metres
	hitShare       = 0.3
	bodyRadius     = 0.35 // metres
)

// serial numbers a player's shots. Each burst starts at a multiple of burstShots.
type serial uint32

// weapon is whom a player is shooting at, and when.
type weapon struct {
	enemy   peer.ID // or zero
	band    uint8   // the index in Ranges for which it was picked
	killed  bool    // the enemy has died since, so shots no longer hit
	drawn   predict.Vec3
	pickAt  time.Duration
	burstAt time.Duration
	next    serial
}

// claim is a shooter's word that it hit, on its own screen. Its time is the action's.
type claim struct {
	Target    peer.ID
	Band      uint8
	From, Dir predict.Vec3
}

// aim picks an enemy when it is time to, and looks at where that enemy is drawn.
func (p *player) aim(now time.Duration) {
	w, here := &p.weapon, p.state(now).Pos
	if now >= w.pickAt {
		p.pick(now, here)
	}
	enemy, shown := p.peer.Player(w.enemy)
	if !shown {
		w.enemy = 0
		return
	}
	to, noise := enemy.Pos.Sub(here), p.battle.cfg.AimNoise
	w.drawn, w.killed = enemy.Pos, w.killed || !p.alive(w.enemy)
	p.yaw = math.Atan2(to.Y, to.X) + noise*p.rng.NormFloat64()
	p.pitch = math.Atan2(to.Z, math.Hypot(to.X, to.Y)) + noise*p.rng.NormFloat64()
}

func (p *player) pick(now time.Duration, here predict.Vec3) {
	b, w := p.battle, &p.weapon
	*w = weapon{
		band: uint8(p.rng.IntN(len(Ranges))), pickAt: now + between(p.rng, 2, 4), burstAt: now + firstShotAfter,
		next: (w.next + burstShots - 1) / burstShots * burstShots,
	}
	best := math.Inf(1)
	b.shown = p.peer.Players(b.shown[:0])
	for i := range b.shown {
		other := &b.shown[i]
		if off := math.Abs(other.Pos.Sub(here).Len() - Ranges[w.band]); off < best && other.Team != p.team && p.alive(other.ID) {
			best, w.enemy = off, other.ID
		}
	}
	if b.cfg.Target {
		p.peer.Target(w.enemy)
	}
}

// fire shoots if a shot is due, and claims the shots that hit on screen.
func (p *player) fire(now time.Duration) error {
	w := &p.weapon
	if w.enemy == 0 || now < w.burstAt+time.Duration(w.next%burstShots)*shotEvery {
		return nil
	}
	var shot [shotSize]byte
	binary.BigEndian.PutUint32(shot[:], uint32(w.next))
	p.battle.meter.fired(now, p, w.next)
	if w.next++; w.next%burstShots == 0 {
		w.burstAt += burstEvery
	}
	send := p.peer.Cue
	if p.battle.cfg.ActAround {
		send = p.peer.ActAround
	}
	err := send(shotRadius, shot[:])
	if p.rng.Float64() < hitShare && !w.killed {
		err = errors.Join(err, p.claimHit(p.state(now).Pos))
	}
	if errors.Is(err, peer.ErrQueueFull) {
		return nil // The shot is lost, which the figures show.
	}
	return err
}

// claimHit tells the server of a shot that passes anywhere across the drawn body.
func (p *player) claimHit(from predict.Vec3) error {
	w := &p.weapon
	to := w.drawn.Sub(from)
	distance := max(to.Len(), bodyRadius)
	yaw := math.Atan2(to.Y, to.X) + math.Asin((2*p.rng.Float64()-1)*bodyRadius/distance)
	data, err := binary.Append(nil, binary.BigEndian, claim{Target: w.enemy, Band: w.band, From: from, Dir: heading(yaw)})
	if err != nil {
		return err
	}
	return p.peer.Act(0, data)
}
