package rendezvous_test

import (
	"context"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/load"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/rendezvous"
)

const worldPlayers = 60_000

// stopwatch is a simulated host that adds up the real time of its node's steps.
type stopwatch struct {
	*simnet.Host
	node  host.Node
	spent time.Duration
}

func (s *stopwatch) Start(n host.Node) {
	s.node = n
	s.Host.Start(s)
}

func (s *stopwatch) Sent(now time.Duration) { s.node.Sent(now) }

func (s *stopwatch) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	began := time.Now()
	next := s.node.Step(now, in, out)
	s.spent += time.Since(began)
	return next
}

// loadInVirtualTime shows what a load needs of a server that is never late. The
// server paces itself as in a whole world. Its cores leave out the kernel's share.
func loadInVirtualTime(tb testing.TB, cfg load.Config) (r load.Result, cores float64) {
	const warmup, measured = 15 * time.Second, 24 * time.Second
	network := simnet.New(simnet.Config{Seed: 1, Link: simnet.Link{Latency: time.Millisecond}})
	batching := simnet.HostConfig{Coalesce: 4 * time.Millisecond}
	watch := &stopwatch{Host: network.NewHost(batching)}
	server, err := rendezvous.Listen(host.With(context.Background(), host.Env{Host: watch}), rendezvous.Config{
		STUNPort: -1, Admission: rendezvous.AdmissionConfig{MaxPerAddress: cfg.Players},
	})
	if err != nil {
		tb.Fatal(err)
	}
	defer server.Close()
	server.PaceAsIf(worldPlayers - cfg.Players)
	if cfg.URL, err = keys.ParseURL(server.URL("")); err != nil {
		tb.Fatal(err)
	}
	crowd, err := load.Start(tb.Context(), network.NewHost(batching), cfg)
	if err != nil {
		tb.Fatal(err)
	}
	for ; crowd.Status().Joined < cfg.Players; network.Run(time.Second) {
		if network.Now() > 2*time.Minute {
			tb.Fatalf("not all joined: %+v", crowd.Status())
		}
	}
	network.Run(warmup)
	from, spent := crowd.Status(), watch.spent
	network.Run(measured)
	return load.Measure(cfg.Players, from, crowd.Status(), measured), float64(watch.spent-spent) / float64(measured)
}

func TestLongASixthOfAWorldWithAHotSpotIsRecalled(t *testing.T) {
	testswitch.Long(t)
	r, _ := loadInVirtualTime(t, load.Config{Players: worldPlayers / load.HotSpots, HotShare: 0.5, OneSpot: true, Seed: 1})
	if t.Logf("%+v", r); r.Recall < 0.95 || r.MaxShown > 560 || r.Dropped > 0 || r.Server.Kbps > 16 {
		t.Fail()
	}
}

func BenchmarkWorldInVirtualTime(b *testing.B) {
	var even struct{ cores, kbps float64 }
	for _, world := range []struct {
		name     string
		hotShare float64
	}{{"60000", 0}, {"60000-hot", 0.5}} {
		b.Run(world.name, func(b *testing.B) {
			for b.Loop() {
				r, cores := loadInVirtualTime(b, load.Config{Players: worldPlayers, HotShare: world.hotShare, Seed: 1})
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(r.Recall, "recall")
				b.ReportMetric(r.Server.Adds, "adds/s/player")
				b.ReportMetric(r.Server.Kbps, "kbit/s/player")
				b.ReportMetric(cores, "server-cores")
				if world.hotShare == 0 {
					even.cores, even.kbps = cores, r.Server.Kbps
				} else if even.cores > 0 {
					b.ReportMetric(cores/even.cores, "cpu-ratio")
					b.ReportMetric(r.Server.Kbps/even.kbps, "bytes-ratio")
				}
			}
		})
	}
}
