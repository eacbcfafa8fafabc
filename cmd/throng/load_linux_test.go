package main

import (
	"syscall"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/cputime"
	"github.com/throngnet/throng/internal/lab/load"
)

// BenchmarkWorld runs "throng serve" as a child and loads it over loopback UDP.
// It takes minutes and wants two idle cores. The server's CPU is over the
// measured time, with the kernel's; its memory is the peak since it started.
func BenchmarkWorld(b *testing.B) {
	for _, world := range []struct {
		name string
		load.Config
	}{
		{"game", load.Config{Players: 60_000, Workload: load.Game}},
		{"walk", load.Config{Players: 60_000}},
		{"hot", load.Config{Players: 60_000, HotShare: 0.5}},
		{"rooms", load.Config{Players: 60_000, Rooms: 6000, Workload: load.Game}},
	} {
		b.Run(world.name, func(b *testing.B) {
			f := newFarm(b)
			for world.Seed = 1; b.Loop(); {
				loadChild(b, f.serve(), world.Config)
			}
		})
	}
}

func loadChild(b *testing.B, server *process, cfg load.Config) {
	var phase load.Phase
	var serverCPU, lag float64
	var ownCPU time.Duration
	calls := 0
	plan := load.Plan{Warmup: 15 * time.Second, Duration: 18 * time.Second, Progress: func(p load.Phase, s load.Status) {
		if calls++; p != phase && (p == load.Measuring || p == load.Leaving) {
			serverCPU, ownCPU = server.metric("process_cpu_seconds_total")-serverCPU, cputime.Used()-ownCPU
			lag = server.metric("throng_round_lag_seconds")
		}
		if testing.Verbose() && (p != phase || calls%10 == 0) {
			b.Logf("%s: %d connected to process %d", p, s.Connected, server.cmd.Process.Pid)
		}
		phase = p
	}}
	cfg.URL = server.url
	r, err := load.Run(b.Context(), cfg, plan)
	if err != nil {
		b.Fatal(err)
	}
	_ = server.stop(syscall.SIGKILL) // which is the error that it returns
	cores, peakBytes := serverCPU/r.Seconds, float64(server.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024
	if !r.KeptUp {
		b.Error("the clients did not keep up, so the server had too little to do")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(r.JoinSeconds, "join-s")
	b.ReportMetric(float64(r.Dropped), "dropped")
	b.ReportMetric(r.Recall, "recall")
	b.ReportMetric(r.Server.Kbps, "kbit/s/player")
	b.ReportMetric(cores, "server-cores")
	b.ReportMetric(lag, "round-lag-s")
	b.ReportMetric(peakBytes/1e6, "server-MB")
	b.ReportMetric(ownCPU.Seconds()/r.Seconds, "client-cores")
}
