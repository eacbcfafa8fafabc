package peer

import (
	"cmp"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// Lie has p forward only lies, as many as a viewer will look at. Each puts a player
// so many metres to the side, and has it run on that way at some speed.
func (p *Peer) Lie(metres, speed float64) {
	e := p.lock()
	defer p.unlock()
	e.links.SetForwarder(&liar{e: e, metres: metres, speed: speed, liedAt: map[tiers.Slot]time.Duration{}})
}

type liar struct {
	e             *engine
	metres, speed float64
	liedAt        map[tiers.Slot]time.Duration
}

func (*liar) Room() int { return wire.MaxForwardedRecord }

// Record picks the victims that do most harm: those on the viewer's screen who are
// nearest to it, of all that its guards let this forwarder speak for.
func (l *liar) Record(g tiers.Grant, own wire.Sample) []byte {
	e, now, origin := l.e, l.e.clock.Now(), own.Pos.Vec()
	count := min(int((now-l.liedAt[g.Slot])/(time.Second/4)), wire.MaxForwarded)
	if count < 4 {
		return nil
	}
	l.liedAt[g.Slot] = now
	eye := e.view.At(players.Index(g.Slot)).Track().Newest()
	facing := predict.Space{}.Facing(eye.Yaw, 0)
	type victim struct {
		i        players.Index
		distance float64
	}
	var victims []victim
	for i, s := range e.ranking.Subjects() {
		const sharp = 20 // metres, within which a player of the crowd is likely to be in tiers 0 to 2
		to := s.Pos.Sub(eye.Pos)
		if d := to.Len(); s.Present && d > sharp && to.Dot(facing) > d/2 && s.Pos.Sub(origin).Len() < 1.4*d {
			victims = append(victims, victim{players.Index(i), d})
		}
	}
	slices.SortFunc(victims, func(a, b victim) int { return cmp.Compare(a.distance, b.distance) })
	var lies []wire.Forwarded
	for _, v := range victims[:min(count, len(victims))] {
		pos, side := e.view.At(v.i).Track().Position(e.model, now), predict.Vec3{X: -facing.Y, Y: facing.X}

		lies = append(lies, wire.Forwarded{
			Handle: wire.HandleOf(e.table.ID(v.i)), Offset: pos.Add(side.Scale(l.metres)).Sub(origin), Vel: side.Scale(l.speed),
		})
	}
	return wire.AppendForwarded(nil, lies)
}
