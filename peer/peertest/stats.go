package peertest

import (
	"time"

	"github.com/throngnet/throng/internal/lab/hist"
	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/internal/lab/meter"
	"github.com/throngnet/throng/tiers"
)

// stats is all that a report is made from. It starts afresh after the warm-up.
type stats struct {
	began     time.Duration
	beganWall time.Time
	beganCPU  time.Duration

	ticks, missedTicks int64
	peers, server      meter.Totals
	views              viewCounts

	pool                  poolCounts
	recall                hist.Mean
	tierError, tierDirect [tiers.Count]hist.Mean
	bands                 [bands]struct{ metres, degrees hist.Mean }

	errorDeg, age, slip                 hist.Hist
	drawnSpeed, trueSpeed               hist.Hist
	drawnAcceleration, trueAcceleration hist.Hist

	acquire, nearest, filled, leave, crash waits
}

// second collects the timeline's next point.
type second struct {
	began    time.Duration
	server   meter.Totals
	pool     poolCounts
	errorDeg hist.Mean
}

type poolCounts struct{ looks, shown, direct, fewest, most int }

func (c *poolCounts) add(shown, direct int) {
	if c.looks == 0 || shown < c.fewest {
		c.fewest = shown
	}
	c.looks, c.shown, c.direct, c.most = c.looks+1, c.shown+shown, c.direct+direct, max(c.most, shown)
}

type waits struct {
	finished   hist.Mean
	unfinished int
	longest    time.Duration
}

func (w *waits) add(d time.Duration) {
	w.finished.Add(d.Seconds())
	w.longest = max(w.longest, d)
}

func (w *waits) cutShort(d time.Duration) {
	w.unfinished, w.longest = w.unfinished+1, max(w.longest, d)
}

func (w *waits) any() bool { return w.finished.N > 0 || w.unfinished > 0 }

func ratio[N, D int | int64 | float64](n N, d D) float64 {
	if d == 0 {
		return 0
	}
	return float64(n) / float64(d)
}

func kbps(bytes int64, seconds float64) float64 { return ratio(bytes*8, seconds*1000) }

// collect moves a seat's counts into the statistics.
func (s *swarm) collect(st *seat, now time.Duration) {
	s.collectTraffic(st)
	c, sum := st.player.view.take(now), &s.stats.views
	sum.add(&c.tierCounts)
	st.player.recent[0].add(&c.tierCounts)
	sum.entered += c.entered
	sum.flickers += c.flickers
	st.measured.targetSamples += c.targetSamples
	st.measured.targetTime += c.targetTime
	if c.acquired > 0 {
		s.stats.acquire.add(c.acquired)
	}
}

func (s *swarm) collectTraffic(st *seat) {
	p := st.player
	totals := p.meter.Totals()
	fresh := totals.Sub(p.read)
	p.read, s.peak = totals, s.peak.Max(p.meter.Peak())
	s.stats.peers, st.thisSecond = s.stats.peers.Add(fresh), st.thisSecond.Add(fresh)
	st.measured.downBytes += fresh.Down.Bytes
}

func (s *swarm) collectAll(now time.Duration) {
	for i := range s.seats[:s.joined] {
		s.collect(&s.seats[i], now)
	}
	if s.serverMeter != nil {
		totals := s.serverMeter.Totals()
		fresh := totals.Sub(s.serverRead)
		s.serverRead, s.stats.server, s.second.server = totals, s.stats.server.Add(fresh), s.second.server.Add(fresh)
	}
}

// serverBytes is counted at the server's socket, or at the peers' if the server
// is not the swarm's own.
func (s *swarm) serverBytes(server, peers meter.Totals) int64 {
	if s.serverMeter == nil {
		return peers.FromServer
	}
	return server.Up.Bytes
}

func (s *swarm) endSecond(now time.Duration) {
	s.collectAll(now)
	var sum meter.Totals
	var most int64
	s.lastSecond = (now - s.second.began).Seconds()
	for i := range s.seats[:s.joined] {
		st := &s.seats[i]
		sum, most = sum.Add(st.thisSecond), max(most, st.thisSecond.Up.Bytes)
		st.lastSecond, st.thisSecond = st.thisSecond, meter.Totals{}
		st.player.recent.endSecond(s.lastSecond)
	}
	peerSeconds, pool := s.lastSecond*float64(s.joined), s.second.pool
	s.timeline = append(s.timeline, live.Second{
		Time:  now,
		UpPPS: ratio(sum.Up.Packets, peerSeconds), UpKbps: kbps(sum.Up.Bytes, peerSeconds), UpMaxKbps: kbps(most, s.lastSecond),
		DownKbps: kbps(sum.Down.Bytes, peerSeconds), ServerKbps: kbps(s.serverBytes(s.second.server, sum), peerSeconds),
		Visible: meanOf(pool.shown, pool.looks), DirectShare: meanOf(pool.direct, pool.shown), ErrorDeg: meanOf(s.second.errorDeg.Sum, s.second.errorDeg.N),
	})
	s.second = second{began: now}
}
