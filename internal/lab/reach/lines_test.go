package reach

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/tiers"
)

func TestSlowUplink(t *testing.T) { slowUplink(t, 32) }

func TestLongSlowUplinkInAFullRoom(t *testing.T) {
	testswitch.Long(t)
	slowUplink(t, 511)
}

func slowUplink(t *testing.T, players int) {
	s := newSim(t, players, simnet.Link{})
	s.fill(players)
	slow, fans := s.players[0], s.players[1:3]
	s.Run(8 * time.Second)
	for _, fan := range fans {
		fan.Target(slow.ID())
	}
	site := slow.host.Site()
	site.Shape(simnet.Shape{Up: 64000 / 8})
	var worst, lastLong time.Duration
	began := s.Now()
	slow.host.Every(10*ms, func() {
		up, _ := site.Queued()
		if worst = max(worst, up); up >= 100*ms {
			lastLong = slow.host.TrueNow() - began
		}
	})
	s.Run(10 * time.Second)
	worst = 0
	hz, _ := s.watch(15*time.Second, slow, fans...)
	var oldest time.Duration
	for _, viewer := range s.players[1:] {
		seen, ok := viewer.Player(slow.ID())
		if oldest = max(oldest, seen.Age); !ok {
			t.Error("a viewer lost the player")
		}
	}
	t.Logf("queue under 100 ms after %v, then at most %v; targeted at %.1f Hz; oldest view %v; budget %+v",
		lastLong.Round(ms), worst.Round(ms), hz, oldest.Round(ms), slow.Stats().Budget)
	if worst >= 100*ms || hz < 12 || oldest > 16*time.Second {
		t.Fail()
	}
	if players < 100 {
		site.Shape(simnet.Shape{})
		if s.Run(20 * time.Second); slow.Stats().Budget != (tiers.Budget{}).OrDefault() {
			t.Errorf("budget %+v, 20 s after the line recovered", slow.Stats().Budget)
		}
	}
}

func TestBurstyLossIsNotCongestion(t *testing.T) {
	s := newSim(t, 16, simnet.Link{Latency: 60 * ms, Jitter: 20 * ms, Loss: 0.05})
	s.fill(16)
	p := s.players[0]
	p.host.Site().Shape(simnet.Shape{BurstLoss: 0.1})
	s.Run(6 * time.Second)
	s.Every(time.Second, func() {
		if b := p.Stats().Budget; b != (tiers.Budget{}).OrDefault() {
			t.Errorf("budget %+v at %v", b, s.Now())
		}
	})
	if hz, _ := s.watch(30*time.Second, p, s.players[1:]...); hz < 11 {
		t.Errorf("%.1f Hz", hz)
	}
}

func TestSlowDownlink(t *testing.T) {
	const players = 24
	s := newSim(t, players, simnet.Link{})
	s.fill(players)
	p, site := s.players[0], s.players[0].host.Site()
	p.Target(s.players[1].ID())
	s.Run(3 * time.Second)
	site.Shape(simnet.Shape{Down: 10000})
	s.Run(20 * time.Second)
	var sum, samples time.Duration
	p.host.Every(100*ms, func() {
		_, down := site.Queued()
		sum, samples = sum+down, samples+1
	})
	hz, _ := s.watch(20*time.Second, s.players[1], p)
	if t.Logf("mean queue %v, the target at %.1f Hz", sum/samples, hz); sum/samples > 100*ms || hz < 14 {
		t.Fail()
	}
}

func TestDownloadLimit(t *testing.T) {
	const players, limit = 48, 8000
	s := newSim(t, players, simnet.Link{})
	p := s.join(s.NewHost(asPeer), peer.Config{DownloadLimit: limit})
	s.fill(players)
	p.Target(s.players[1].ID())
	s.Run(15 * time.Second)
	bytes := 0
	s.Tap(func(d simnet.Packet) {
		if d.To == p.host.Addr() {
			bytes += host.WireSize(d.To, len(d.Data))
		}
	})
	hz, _ := s.watch(10*time.Second, s.players[1], p)
	if rate := bytes / 10; rate > limit*11/10 || rate < limit/2 || hz < 14 {
		t.Errorf("%d bytes a second, and the target at %.1f Hz", rate, hz)
	}
}

// TestLongServerCost logs the table in docs/networks.md.
func TestLongServerCost(t *testing.T) {
	testswitch.Long(t)
	const players, measured = 511, 5 * time.Second
	var last float64
	for _, c := range []struct {
		name            string
		hard, maxDirect int
	}{{"no hard NATs", 0, 0}, {"10% hard NATs", 10, 0}, {"30% hard NATs", 30, 0}, {"MaxDirect 62", 0, 62}} {
		t.Run(c.name, func(t *testing.T) {
			s := newSim(t, players, simnet.Link{})
			for i := range players {
				nat := simnet.PortRestricted
				if i*c.hard%100 < c.hard {
					nat = simnet.Symmetric
				}
				s.join(s.NewHostBehind(nat, asPeer), peer.Config{MaxDirect: c.maxDirect})
			}
			s.Run(12 * time.Second)
			var down, up, packetsDown, packetsUp float64
			s.Tap(func(p simnet.Packet) {
				size := float64(host.WireSize(p.To, len(p.Data)))
				if p.Sender == s.machine {
					down, packetsDown = down+size, packetsDown+1
				} else if p.To == s.machine.Addr() {
					up, packetsUp = up+size, packetsUp+1
				}
			})
			s.Run(measured)
			direct, flows := 0, 0
			for _, p := range s.players {
				stats := p.Stats()
				if direct, flows = direct+stats.Direct, max(flows, p.host.Router().Flows()); stats.Shown != players-1 {
					t.Fatalf("a player shows %d", stats.Shown)
				}
			}
			each := 1 / measured.Seconds() / players
			t.Logf("%.0f%% direct, up to %d flows; a player costs %.1f kbit/s in %.1f packets out, %.1f kbit/s in %.1f packets in",
				100*float64(direct)/players/(players-1), flows, down*each/125, packetsDown*each, up*each/125, packetsUp*each)
			if c.maxDirect == 0 && down <= last {
				t.Error("more hard NATs did not cost more: are they simulated?")
			}
			last = down
		})
	}
}
