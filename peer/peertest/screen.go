package peertest

import (
	"slices"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/hist"
	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// The report's picture of the movement.
const (
	trailRate   = 4 // points a second
	trailPoints = 30 * trailRate
	trailCount  = 48
)

func (s *swarm) extendTrails() {
	if s.trails == nil {
		s.trails = make([][]predict.Vec3, min(trailCount, len(s.seats)))
	}
	for i, trail := range s.trails {
		if len(trail) < trailPoints {
			s.trails[i] = append(trail, s.trueState(&s.seats[i*len(s.seats)/len(s.trails)], s.net.now()).Pos)
		}
	}
}

// show gives the screen a frame.
func (s *swarm) show() {
	var watched bool
	if s.focus, watched = s.screen.Focus(s.focus[:0]); !watched {
		return
	}
	now, f := s.net.now(), &s.frame
	s.updateTruth(now)
	*f = live.Frame{
		Clock: now, Duration: s.cfg.Duration, Joining: s.stage.WarmupEnd == host.Never,
		Side: s.stage.Arena.Side, Truth: s.truth, Joined: s.joined, Views: f.Views[:0],
	}
	if !f.Joining {
		f.Time = now - s.stage.WarmupEnd
	}
	if n := len(s.timeline); n > 0 {
		f.Second = s.timeline[n-1]
	}
	for _, i := range s.focus {
		if i >= 0 && i < s.joined {
			f.Views = slices.Grow(f.Views, 1)[:len(f.Views)+1]
			s.fillView(&f.Views[len(f.Views)-1], &s.seats[i])
		}
	}
	s.screen.Show(f)
}

func (s *swarm) fillView(v *live.View, st *seat) {
	p, traffic := st.player, st.lastSecond
	*v = live.View{
		Seat: st.index, ID: p.id, Target: st.target, Budget: p.peer.Stats().Budget, Shown: v.Shown[:0],
		UpPPS:  ratio(traffic.Up.Packets, s.lastSecond),
		UpKbps: kbps(traffic.Up.Bytes, s.lastSecond), DownKbps: kbps(traffic.Down.Bytes, s.lastSecond),
	}
	s.updateTruth(s.players(p))
	eye := newEye(&s.truth[st.index], 0)
	var angle hist.Mean
	for i := range s.shown {
		shown := &s.shown[i]
		seen := live.Seen{Seat: -1, Pos: shown.Pos, Tier: shown.Tier, Direct: shown.Path == peer.PathDirect, Age: shown.Age}
		if other, ok := s.seatOf.Get(shown.ID); ok {
			seen.Seat = other
			if distance, inView := eye.sees(s.truth[other].Pos); inView {
				angle.Add(degrees(shown.Pos.Sub(s.truth[other].Pos).Len(), distance))
			}
		}
		v.Shown = append(v.Shown, seen)
	}
	v.ErrorDeg = angle.Value()
}
