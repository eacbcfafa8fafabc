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
	var last struct{ cores, bytes, kbps float64 } // of the even world of 60,000
	for _, world := range []struct {
		name     string
		players  int
		hotShare float64
	}{{"60000", 60_000, 0}, {"6000", 6000, 0}, {"60000-hot", 60_000, 0.5}} {
		b.Run(world.name, func(b *testing.B) {
			f := newFarm(b)
			for b.Loop() {
				r, cores, bytes := loadChild(b, f.serve(), load.Config{Players: world.players, HotShare: world.hotShare, Seed: 1})
				switch {
				case world.name == "60000":
					last.cores, last.bytes, last.kbps = cores, bytes, r.Server.Kbps
				case last.cores == 0:
				case world.hotShare > 0:
					b.ReportMetric(cores/last.cores, "cpu-ratio")
					b.ReportMetric(r.Server.Kbps/last.kbps, "bytes-ratio")
				default:
					b.ReportMetric(last.cores/cores, "cpu-growth")
					b.ReportMetric(last.bytes/bytes, "memory-growth")
				}
			}
		})
	}
}

func loadChild(b *testing.B, server *process, cfg load.Config) (r load.Result, cores, peakBytes float64) {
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
	cores, peakBytes = serverCPU/r.Seconds, float64(server.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024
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
	return r, cores, peakBytes
}
