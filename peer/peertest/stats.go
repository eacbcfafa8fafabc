package peertest

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/lab/cputime"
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

func (w *waits) report() Waits {
	return Waits{Count: int(w.finished.N), Mean: w.finished.Value(), Max: w.longest.Seconds(), Unfinished: w.unfinished}
}

func ratio[N, D int | int64 | float64](n N, d D) float64 {
	if d == 0 {
		return 0
	}
	return float64(n) / float64(d)
}

func kbps(bytes int64, seconds float64) float64 { return ratio(bytes*8, seconds*1000) }

func spread(h *hist.Hist) Spread {
	return Spread{Mean: h.Mean.Value(), P95: h.Quantile(0.95), P99: h.Quantile(0.99), Max: h.Max}
}

// collect moves a seat's counts into the statistics.
func (s *swarm) collect(st *seat, now time.Duration) {
	s.collectTraffic(st)
	c, sum := st.player.view.take(now), &s.stats.views
	for t := range tiers.Count {
		sum.samples[t] += c.samples[t]
		sum.occupied[t] += c.occupied[t]
	}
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
	for i := range s.seats {
		st := &s.seats[i]
		sum, most = sum.Add(st.thisSecond), max(most, st.thisSecond.Up.Bytes)
		st.lastSecond, st.thisSecond = st.thisSecond, meter.Totals{}
	}
	s.lastSecond = (now - s.second.began).Seconds()
	peerSeconds, pool := s.lastSecond*float64(len(s.seats)), s.second.pool
	s.timeline = append(s.timeline, live.Second{
		Time:  now,
		UpPPS: ratio(sum.Up.Packets, peerSeconds), UpKbps: kbps(sum.Up.Bytes, peerSeconds), UpMaxKbps: kbps(most, s.lastSecond),
		DownKbps: kbps(sum.Down.Bytes, peerSeconds), ServerKbps: kbps(s.serverBytes(s.second.server, sum), peerSeconds),
		Visible: ratio(pool.shown, pool.looks), DirectShare: ratio(pool.direct, pool.shown), ErrorDeg: s.second.errorDeg.Value(),
	})
	s.second = second{began: now}
}

// maxMissed is the share of rounds, ticks or time that a run in real time may
// lose and still have kept up.
const maxMissed = 0.05

func (s *swarm) report() *Report {
	now, st := s.net.now(), s.stats
	wall, cpu := time.Since(st.beganWall).Seconds(), (cputime.Used() - st.beganCPU).Seconds()
	s.collectAll(now)
	seconds := (now - st.began).Seconds()
	peerSeconds := seconds * float64(len(s.seats))
	r := &Report{
		Scenario: s.scenario.Name, Net: "loopback", Seed: s.cfg.Seed, Players: len(s.seats), Seconds: math.Round(seconds*100) / 100,
		Recall: st.recall.Value(), DirectShare: ratio(st.pool.direct, st.pool.shown),
		ErrorDeg: spread(&st.errorDeg), AgeS: spread(&st.age),
		CPUCores: ratio(cpu, wall), WallSeconds: wall,
		timeline: s.timeline, trails: s.trails, side: s.stage.Arena.Side, budget: s.budget,
	}
	r.KeptUp = max(s.net.missed(), ratio(st.missedTicks, st.ticks+st.missedTicks), st.server.Overdue.Seconds()/seconds) <= maxMissed
	if s.cfg.Sim != nil {
		r.Net, r.KeptUp = "sim", wall*(1-maxMissed) <= seconds
	}
	for i := range r.timeline {
		r.timeline[i].Time -= st.began
	}
	r.Visible.Min, r.Visible.Mean, r.Visible.Max = st.pool.fewest, ratio(st.pool.shown, st.pool.looks), st.pool.most
	r.Upload.MaxPPS, r.Upload.MaxKbps = int(s.peak.Packets), kbps(s.peak.Bytes, 1)
	r.Upload.MeanPPS, r.Upload.MeanKbps = ratio(st.peers.Up.Packets, peerSeconds), kbps(st.peers.Up.Bytes, peerSeconds)
	r.Download.MeanKbps = kbps(st.peers.Down.Bytes, peerSeconds)
	r.Server.KbpsPerPlayer = kbps(s.serverBytes(st.server, st.peers), peerSeconds)
	r.HandOff.EnteredPerS, r.HandOff.Flickers = ratio(st.views.entered, peerSeconds), st.views.flickers
	sm := &r.Smoothness
	sm.DrawnSpeed, sm.TrueSpeed, sm.SlipDeg = spread(&st.drawnSpeed), spread(&st.trueSpeed), spread(&st.slip)
	sm.DrawnAcceleration, sm.TrueAcceleration = spread(&st.drawnAcceleration), spread(&st.trueAcceleration)

	for t := range tiers.Tier(tiers.Count) {
		r.Tiers = append(r.Tiers, TierReport{
			WantHz: t.Hz(), GotHz: ratio(st.views.samples[t], st.views.occupied[t]), Players: st.views.occupied[t] / peerSeconds,
			ErrorM: st.tierError[t].Value(), DirectShare: st.tierDirect[t].Value(),
		})
	}
	r.ErrorByDistance = []DistanceReport{}
	for i, band := range st.bands {
		if band.metres.N > 0 {
			r.ErrorByDistance = append(r.ErrorByDistance, DistanceReport{
				FromM: bandStart(i), ToM: bandStart(i + 1), Share: ratio(band.metres.N, st.errorDeg.Mean.N),
				ErrorM: band.metres.Value(), ErrorDeg: band.degrees.Value(),
			})
		}
	}
	s.reportSeats(r, now, seconds)
	if s.battle != nil {
		r.addBattle(s.battle.Results())
	}
	return r
}

// reportSeats adds the worst peers, and what was still awaited at the end.
func (s *swarm) reportSeats(r *Report, now time.Duration, seconds float64) {
	var targetHz hist.Mean
	for i := range s.seats {
		st := &s.seats[i]
		r.Download.MaxKbps = max(r.Download.MaxKbps, kbps(st.measured.downBytes, seconds))
		if st.measured.targetTime > 0 {
			hz := ratio(st.measured.targetSamples, st.measured.targetTime.Seconds())
			if targetHz.Add(hz); targetHz.N == 1 || hz < r.Targets.MinHz {
				r.Targets.MinHz = hz
			}
		}
		if waited, unfinished := st.player.view.aim(now, 0); unfinished {
			s.stats.acquire.cutShort(waited)
		}
		s.abandonFilling(st, now)
	}
	for _, d := range s.vanishing {
		s.vanishWaits(d).cutShort(now - d.at)
	}
	r.Targets.Viewers, r.Targets.MeanHz, r.Targets.AcquireS = int(targetHz.N), targetHz.Value(), s.stats.acquire.report()
	r.Churn.Nearest30S, r.Churn.PoolS = s.stats.nearest.report(), s.stats.filled.report()
	r.Churn.LeaveS, r.Churn.CrashS = s.stats.leave.report(), s.stats.crash.report()
}
