package peertest

import (
	"fmt"
	"strings"
)

// String is the report as a table for people.
func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\ntier  players  want Hz   got Hz  error m   direct\n", r.title())
	for _, t := range r.tierRows() {
		fmt.Fprintf(&b, "%4d %8.1f %8g %8.3f %8.2f %7.1f%%\n", t.Tier, t.Players, t.WantHz, t.GotHz, t.ErrorM, t.DirectPercent)
	}
	b.WriteByte('\n')
	for _, f := range r.findings() {
		fmt.Fprintf(&b, "%-11s %s\n", f.Name, f.Text)
	}
	return b.String()
}

func (r *Report) title() string {
	title := fmt.Sprintf("%d players on %s, scenario %s, seed %d, %g s measured", r.Players, r.Net, r.Scenario, r.Seed, r.Seconds)
	if r.Interrupted {
		title += ", then interrupted"
	}
	return title
}

type tierRow struct {
	Tier                   int
	Players, WantHz, GotHz float64
	ErrorM, DirectPercent  figure
}

// tierRows leaves out the empty tiers.
func (r *Report) tierRows() (rows []tierRow) {
	for i, t := range r.Tiers {
		if key := fmt.Sprintf("tiers[%d].", i); t.Players >= fewestInTier {
			rows = append(rows, tierRow{i, t.Players, t.WantHz, t.GotHz, r.known(key + "error_m")(t.ErrorM), r.known(key + "direct_share")(100 * t.DirectShare)})
		}
	}
	return rows
}

type finding struct{ Name, Text string }

func (r *Report) findings() (list []finding) {
	add := func(name, format string, args ...any) {
		list = append(list, finding{name, fmt.Sprintf(format, args...)})
	}
	wait := func(name, until string, w Waits) {
		if w.Count > 0 {
			add(name, "%s in %.3f s, at worst %.3f s (%d times, %d more unfinished)", until, w.Mean, w.Max, w.Count, w.Unfinished)
		} else if w.Unfinished > 0 {
			add(name, "never %s (%d unfinished, after up to %.3f s)", until, w.Unfinished, w.Max)
		}
	}
	sm, angle, age, drawn := &r.Smoothness, r.known("error_deg.mean"), r.known("age_s.mean"), r.known("smoothness.drawn_speed.mean")
	add("shown", "%.1f others (%d to %d), recall %.3f, %.2f%% direct", r.Visible.Mean, r.Visible.Min, r.Visible.Max, r.Recall, r.known("direct_share")(100*r.DirectShare))
	add("upload", "%.0f packets/s and %.1f kbit/s; worst second %d and %.1f", r.Upload.MeanPPS, r.Upload.MeanKbps, r.Upload.MaxPPS, r.Upload.MaxKbps)
	add("download", "%.1f kbit/s; worst peer %.1f", r.Download.MeanKbps, r.Download.MaxKbps)
	add("server", "%.2f kbit/s a player", r.Server.KbpsPerPlayer)
	add("error", "%.2f° on screen; p95 %.1f°, p99 %.1f°", angle(r.ErrorDeg.Mean), angle(r.ErrorDeg.P95), angle(r.ErrorDeg.P99))
	add("age", "%.2f s; p99 %.1f s, at worst %.1f s", age(r.AgeS.Mean), age(r.AgeS.P99), age(r.AgeS.Max))
	add("speed", "drawn %.1f m/s (p99 %.1f), true %.1f (p99 %.1f)",
		drawn(sm.DrawnSpeed.Mean), drawn(sm.DrawnSpeed.P99), drawn(sm.TrueSpeed.Mean), drawn(sm.TrueSpeed.P99))
	add("accel.", "drawn %.1f m/s² (p99 %.0f), true %.1f (p99 %.0f)",
		drawn(sm.DrawnAcceleration.Mean), drawn(sm.DrawnAcceleration.P99), drawn(sm.TrueAcceleration.Mean), drawn(sm.TrueAcceleration.P99))
	if r.HandOff.EnteredPerS > 0 || r.HandOff.Flickers > 0 {
		add("hand-off", "%.1f enter a view each second; %d flickers", r.HandOff.EnteredPerS, r.HandOff.Flickers)
	}
	if r.Targets.Viewers > 0 {
		add("targets", "%.1f Hz for %d viewers, at worst %.1f Hz", r.Targets.MeanHz, r.Targets.Viewers, r.Targets.MinHz)
	}
	r.battleFindings(add)
	wait("new target", "at 16 Hz", r.Targets.AcquireS)
	wait("arrival", "nearest 30 shown", r.Churn.Nearest30S)
	wait("arrival", "whole pool shown", r.Churn.PoolS)
	wait("leaver", "gone everywhere", r.Churn.LeaveS)
	wait("crash", "gone everywhere", r.Churn.CrashS)
	switch {
	case r.Net == "sim":
		add("machine", "%.2f cores, at %.2f times real time", r.CPUCores, ratio(r.Seconds, r.WallSeconds))
	case r.KeptUp:
		add("machine", "%.2f cores, kept up", r.CPUCores)
	default:
		add("machine", "%.2f cores, did not keep up", r.CPUCores)
	}
	r.settingFindings(add)
	for _, w := range r.Warnings {
		add("warning", "%s", w)
	}
	return list
}
