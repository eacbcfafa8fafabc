package reach

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/peer"
)

func TestEveryPairOfRoutersSeesEachOther(t *testing.T) {
	const open, restricted, symmetric = 0, 1, 2
	kinds := []struct {
		name  string
		nat   simnet.NAT
		class int
	}{
		{"full cone", simnet.FullCone, open},
		{"address-restricted", simnet.AddressRestricted, open},
		{"port-restricted", simnet.PortRestricted, restricted},
		{"cgnat", simnet.CGNAT, restricted},
		{"no-input-drop", simnet.NoInputDrop, restricted},
		{"symmetric", simnet.Symmetric, symmetric},
	}
	for _, x := range kinds {
		for _, y := range kinds {
			s, name := newSim(t, 2, simnet.Link{}), x.name+" and "+y.name
			a := s.behind(x.nat)
			s.Run(1300 * ms)
			b := s.behind(y.nat)
			between := 0
			s.Tap(func(p simnet.Packet) {
				if p.Sender != s.machine && (p.To.Addr() == a.host.Router().Public() || p.To.Addr() == b.host.Router().Public()) && p.Data[0] >= 0x80 {
					between++
				}
			})
			s.Run(2 * time.Second)
			if hz, _ := s.watch(3*time.Second, a, b); hz < 14 || a.updates(b) < 3*14 {
				t.Errorf("%s: %.1f Hz from 2 s on, and %d updates back", name, hz, a.updates(b))
			}
			if x.class+y.class <= 2 {
				s.expect(name, a, b, peer.ReasonDirect)
			} else if s.expect(name, a, b, peer.ReasonHardNAT); between > 0 {
				t.Errorf("%s: %d packets wasted", name, between)
			}
		}
	}
}

func TestWithoutSparePortsPlayersStillLink(t *testing.T) {
	s := newSim(t, 3, simnet.Link{})
	s.stunPort = -1
	s.serve(s.NewAddr4())
	a, b, hard := s.behind(simnet.PortRestricted), s.behind(simnet.CGNAT), s.behind(simnet.Symmetric)
	s.Run(10 * time.Second)
	s.expect("two homes", a, b, peer.ReasonDirect)
	s.expect("a hard NAT, unknown as such", a, hard, peer.ReasonFailed)
}

func TestFirewalledPlayerIsFedAndTheGameIsTold(t *testing.T) {
	s := newSim(t, 2, simnet.Link{})
	office := simnet.PortRestricted
	office.Only = []netip.Addr{s.machine.Addr().Addr()}
	a, b := s.behind(office), s.behind(simnet.PortRestricted)
	s.Run(12 * time.Second)
	if s.expect("behind a firewall", a, b, peer.ReasonFailed); a.events[peer.EventPath] != 1 {
		t.Errorf("%d path events, want one for the failure", a.events[peer.EventPath])
	}
}

func TestFeedTakesOverAndDirectReturns(t *testing.T) {
	s := newSim(t, 2, simnet.Link{})
	a, b := s.behind(simnet.PortRestricted), s.behind(simnet.PortRestricted)
	s.Run(4 * time.Second)
	heal := s.Partition([]*simnet.Host{a.host}, []*simnet.Host{b.host})
	if _, gap := s.watch(12*time.Second, a, b); gap > 1500*ms {
		t.Errorf("no update for %v", gap)
	}
	s.expect("cut", a, b, peer.ReasonFailed)
	heal()
	s.Run(5 * time.Second)
	s.expect("healed", a, b, peer.ReasonDirect)
}

func TestRoamingKeepsThePlayer(t *testing.T) {
	for name, move := range map[string]func(*sim, *player){
		"reboot": func(_ *sim, p *player) { p.host.Router().Flush() },
		"remap":  func(_ *sim, p *player) { p.host.Router().Remap() },
		"rebind": func(_ *sim, p *player) { p.host.Router().Rebind() },
		"mobile": func(s *sim, p *player) { s.NewRouter(simnet.CGNAT).Adopt(p.host) },
		"unplugged for two seconds": func(s *sim, p *player) {
			addrs := p.host.Addrs()
			p.host.SetAddrs()
			s.After(2*time.Second, func() { p.host.SetAddrs(addrs...) })
		},
	} {
		for _, nat := range []simnet.NAT{simnet.FullCone, simnet.PortRestricted, simnet.NoInputDrop} {
			for phase := range 3 {
				s := newSim(t, 2, simnet.Link{})
				a, b := s.behind(simnet.PortRestricted), s.behind(nat)
				s.Run(5*time.Second + time.Duration(phase)*330*ms)
				id := a.ID()
				move(s, a)
				subject, viewer := a, b
				if phase == 1 {
					subject, viewer = b, a
				}
				if _, gap := s.watch(7*time.Second, subject, viewer); gap > 3*time.Second {
					t.Errorf("%s: no update for %v", name, gap)
				}
				if nat.Remaps {
					// Packets from the new port came before it could be announced.
					s.Run(70 * time.Second)
				}
				s.expect(name, a, b, peer.ReasonDirect)
				if a.ID() != id || a.events[peer.EventEntered] != 1 || b.events[peer.EventEntered] != 1 {
					t.Errorf("%s: events %v and %v", name, a.events, b.events)
				}
			}
		}
	}
}

func TestRoamingToAHardNATAndBack(t *testing.T) {
	s := newSim(t, 2, simnet.Link{})
	a, b := s.behind(simnet.PortRestricted), s.behind(simnet.PortRestricted)
	home := a.host.Router()
	s.Run(4 * time.Second)
	s.NewRouter(simnet.Symmetric).Adopt(a.host)
	s.Run(4 * time.Second)
	s.expect("on the mobile network", a, b, peer.ReasonHardNAT)
	s.Run(30 * time.Second)
	home.Adopt(a.host)
	s.Run(4 * time.Second)
	s.expect("home again", a, b, peer.ReasonDirect)
}

func TestLinksOutliveTheServer(t *testing.T) {
	s := newSim(t, 12, simnet.Link{})
	s.fill(12)
	a, b := s.players[0], s.players[1]
	s.Run(4 * time.Second)
	addr := s.machine.Addr()
	s.machine.Crash()
	if hz, _ := s.watch(45*time.Second, a, s.players[1:]...); hz < 15 || a.Stats().Connected {
		t.Errorf("%.1f Hz without a server; connected: %v", hz, a.Stats().Connected)
	}
	s.serve(addr)
	back := map[time.Duration]bool{}
	for _, p := range s.players {
		p.host.Every(50*ms, func() {
			if p.events[peer.EventReconnected] == 1 {
				p.events[peer.EventReconnected]++
				back[p.host.TrueNow()/(100*ms)] = true
			}
		})
	}
	if hz, _ := s.watch(10*time.Second, a, s.players[1:]...); hz < 15 {
		t.Errorf("%.1f Hz while reconnecting", hz)
	}
	if len(back) < 4 {
		t.Errorf("twelve players came back at only %d different moments", len(back))
	}
	for _, p := range s.players {
		if !p.Stats().Connected || p.events[peer.EventEntered] != 11 {
			t.Errorf("connected: %v, events %v", p.Stats().Connected, p.events)
		}
	}
	s.expect("after the restart", a, b, peer.ReasonDirect)
}

func TestServerComesBackAtAnotherAddress(t *testing.T) {
	s := newSim(t, 2, simnet.Link{})
	old := s.machine.Addr()
	s.SetName("game.test", old.Addr())
	p := s.join(s.NewHost(asPeer), peer.Config{URL: strings.Replace(s.server.URL(""), old.Addr().String(), "game.test", 1)})
	s.Run(2 * time.Second)
	s.machine.Crash()
	s.serve(netip.AddrPortFrom(s.NewAddr4().Addr(), old.Port()))
	s.SetName("game.test", s.machine.Addr().Addr())
	if s.Run(12 * time.Second); p.events[peer.EventReconnected] != 1 {
		t.Errorf("events %v", p.events)
	}
}

func TestLaptopWakes(t *testing.T) {
	for _, nap := range []time.Duration{3 * time.Second, 20 * time.Second, 2 * time.Minute} {
		for _, stopClock := range []bool{false, true} {
			s := newSim(t, 2, simnet.Link{})
			a, b := s.behind(simnet.PortRestricted), s.behind(simnet.PortRestricted)
			s.Run(4 * time.Second)
			a.host.Sleep(nap, stopClock)
			s.Run(nap + 6*time.Second)
			s.expect("after "+nap.String()+" asleep", a, b, peer.ReasonDirect)
		}
	}
}

func TestPrivatePlayerExchangesNothingWithOthers(t *testing.T) {
	s := newSim(t, 4, simnet.Link{})
	hidden := s.join(s.NewHost(asPeer), peer.Config{Private: true})
	s.fill(4)
	s.Tap(func(p simnet.Packet) {
		if p.Sender == hidden.host && p.To != s.machine.Addr() || p.To == hidden.host.Addr() && p.Sender != s.machine {
			t.Errorf("a packet from %v to %v", p.From, p.To)
		}
	})
	s.Run(3 * time.Second)
	s.expect("private", hidden, s.players[1], peer.ReasonPrivate)
}

func TestMaxDirectSparesASmallTable(t *testing.T) {
	const players, most = 28, 8
	s := newSim(t, players, simnet.Link{})
	small := simnet.PortRestricted
	small.TableSize = 3*most + 4 // the server has four ports
	p := s.join(s.NewHostBehind(small, asPeer), peer.Config{MaxDirect: most})
	s.fill(players)
	s.Run(10 * time.Second)
	sum := 0
	for range 30 {
		s.Run(time.Second)
		stats := p.Stats()
		if sum += stats.Direct; stats.Direct > most || stats.Shown != players-1 {
			t.Fatalf("%d direct of %d shown", stats.Direct, stats.Shown)
		}
	}
	if sum < 30*(most-1) || p.host.Router().Refused() > 0 {
		t.Errorf("%.1f direct on average; the router refused %d packets", float64(sum)/30, p.host.Router().Refused())
	}
	var far *player
	for _, other := range s.players[1:] {
		if p.reason(other) == peer.ReasonMaxDirect && other.reason(p) == peer.ReasonMaxDirect {
			far = other
		}
	}
	if far == nil {
		t.Fatal("no link is held back at both ends")
	}
	p.Target(far.ID())
	far.Target(p.ID())
	s.Run(5 * time.Second)
	s.expect("targeted", p, far, peer.ReasonDirect)
}
