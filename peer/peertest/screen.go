package peertest

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/hist"
	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/tiers"
)

// show gives the screen a frame.
func (s *swarm) show() {
	var watched bool
	if s.focus, watched = s.screen.Focus(s.focus[:0]); !watched {
		return
	}
	f := s.newFrame()
	for _, number := range s.focus {
		if i := slices.Index(f.Numbers, number); i >= 0 {
			f.Views = slices.Grow(f.Views, 1)[:len(f.Views)+1]
			s.fillView(&f.Views[len(f.Views)-1], &s.seats[i])
		}
	}
	s.screen.Show(f)
}

// showEnd gives the screen its last frame, with the figures of the report if there is one.
func (s *swarm) showEnd(r *Report, err error) {
	f := s.newFrame()
	switch {
	case err == nil:
		f.Ending = live.Finished
	case errors.Is(err, context.Canceled):
		f.Ending = live.Interrupted
	default:
		f.Ending = live.Failed
	}
	if f.Second, f.Rates = live.NoSecond(), recentRates(nil); r != nil {
		f.Reported, f.Time = true, s.net.now()-s.stats.began
		f.Second = live.Second{
			UpKbps: r.Upload.MeanKbps, DownKbps: r.Download.MeanKbps, ServerKbps: r.Server.KbpsPerPlayer, Visible: r.Visible.Mean,
			DirectShare: float64(r.known("direct_share")(r.DirectShare)), ErrorDeg: float64(r.known("error_deg.mean")(r.ErrorDeg.Mean)),
		}
		for _, row := range r.tierRows() {
			f.Rates[row.Tier] = live.TierRate{Players: row.Players, GotHz: row.GotHz}
		}
	}
	s.screen.Show(f)
}

func (s *swarm) newFrame() *live.Frame {
	now, f := s.net.now(), &s.frame
	s.updateTruth(now)
	*f = live.Frame{
		Clock: now, Duration: s.cfg.Duration, Joining: s.stage.WarmupEnd == host.Never, Side: s.stage.Arena.Side,
		Truth: s.truth, Numbers: f.Numbers[:0], Born: s.born,
		Second: live.NoSecond(), Rates: recentRates(s.seats[:s.joined]), Views: f.Views[:0],
	}
	for i := range s.joined {
		f.Numbers = append(f.Numbers, s.seats[i].player.number)
	}
	if !f.Joining {
		f.Time = now - s.stage.WarmupEnd
	}
	if n := len(s.timeline); n > 0 {
		f.Second = s.timeline[n-1]
	}
	return f
}

// recentRates measures as the report does, but over the last seconds.
func recentRates(viewers []seat) (rates [tiers.Count]live.TierRate) {
	var sum tierCounts
	var seconds float64
	for i := range viewers {
		seconds += viewers[i].player.recent.addTo(&sum)
	}
	for t := range tiers.Tier(tiers.Count) {
		rates[t].Players, rates[t].GotHz = sum.rate(t, seconds)
	}
	return rates
}

func (s *swarm) fillView(v *live.View, st *seat) {
	p, traffic, seconds := st.player, st.lastSecond, s.lastSecond
	if p.recent[2].seconds == 0 {
		seconds = math.NaN() // It has not been here for the whole of the last second.
	}
	*v = live.View{
		Seat: st.index, ID: p.id, Target: st.target, Budget: p.peer.Stats().Budget, Shown: v.Shown[:0],
		UpPPS:  ratio(traffic.Up.Packets, seconds),
		UpKbps: kbps(traffic.Up.Bytes, seconds), DownKbps: kbps(traffic.Down.Bytes, seconds),
		Rates: recentRates(s.seats[st.index : st.index+1]),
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
	v.ErrorDeg = meanOf(angle.Sum, angle.N)
}
