package peertest

import (
	"fmt"
	"math"
	"time"

	"github.com/throngnet/throng/internal/lab/cputime"
	"github.com/throngnet/throng/internal/lab/hist"
	"github.com/throngnet/throng/tiers"
)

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
		Settings: s.settings, Warnings: append([]string{}, s.warnings...), Unmeasured: []string{},
		CPUCores: ratio(cpu, wall), WallSeconds: wall,
		timeline: s.timeline, trails: s.trails, side: s.stage.Arena.Side, budget: s.budget,
	}
	r.needs(st.pool.shown > 0, "direct_share")
	r.ErrorDeg, r.AgeS = r.spread("error_deg", &st.errorDeg), r.spread("age_s", &st.age)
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
	sm.DrawnSpeed, sm.TrueSpeed = r.spread("smoothness.drawn_speed", &st.drawnSpeed), r.spread("smoothness.true_speed", &st.trueSpeed)
	sm.DrawnAcceleration = r.spread("smoothness.drawn_acceleration", &st.drawnAcceleration)
	sm.TrueAcceleration = r.spread("smoothness.true_acceleration", &st.trueAcceleration)
	sm.SlipDeg = r.spread("smoothness.slip_deg", &st.slip)

	r.addTiers(st, peerSeconds)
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

func (r *Report) addTiers(st *stats, peerSeconds float64) {
	for t := range tiers.Tier(tiers.Count) {
		players, hz := st.views.rate(t, peerSeconds)
		tier, key, occupied := TierReport{WantHz: t.Hz(), Players: players}, fmt.Sprintf("tiers[%d]", t), !math.IsNaN(hz)
		if occupied {
			tier.GotHz, tier.ErrorM, tier.DirectShare = hz, st.tierError[t].Value(), st.tierDirect[t].Value()
		}
		r.needs(occupied, key, "got_hz")
		r.needs(occupied && st.tierError[t].N > 0, key, "error_m")
		r.needs(occupied && st.tierDirect[t].N > 0, key, "direct_share")
		r.Tiers = append(r.Tiers, tier)
	}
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
	st := s.stats
	if targetHz.N > 0 || st.acquire.any() {
		r.needs(targetHz.N > 0, "targets", "min_hz", "mean_hz")
		r.Targets.Viewers, r.Targets.MeanHz, r.Targets.AcquireS = int(targetHz.N), targetHz.Value(), r.waits("targets.acquire_s", &st.acquire)
	}
	if st.nearest.any() || st.filled.any() || st.leave.any() || st.crash.any() {
		r.Churn.Nearest30S, r.Churn.PoolS = r.waits("churn.nearest_30_s", &st.nearest), r.waits("churn.pool_s", &st.filled)
		r.Churn.LeaveS, r.Churn.CrashS = r.waits("churn.leave_s", &st.leave), r.waits("churn.crash_s", &st.crash)
	}
}
