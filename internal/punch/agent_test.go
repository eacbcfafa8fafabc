package punch

import (
	"net/netip"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
)

var routers = []struct {
	name string
	nat  simnet.NAT
	kind NAT
}{
	{"full cone", simnet.FullCone, Open},
	{"address-restricted", simnet.AddressRestricted, Open},
	{"port-restricted", simnet.PortRestricted, Restricted},
	{"cgnat", simnet.CGNAT, Restricted},
	{"no-input-drop", simnet.NoInputDrop, Remapping},
	{"no-input-drop cgnat", simnet.NAT{Filtering: simnet.AddressAndPortDependent, Carrier: &simnet.NoInputDrop}, Remapping},
	{"symmetric", simnet.Symmetric, Hard},
}

func TestEveryPairOfRouters(t *testing.T) {
	for _, x := range routers {
		for _, y := range routers {
			for _, skew := range []time.Duration{0, 2 * time.Second} {
				w := newRig(t, simnet.Link{}, true)
				a, b := w.behind(x.nat), w.behind(y.nat)
				ab, ba := w.introduce(a, b, skew)
				if got := a.disc.Findings().NAT; got != x.kind {
					t.Fatalf("%s taken for %v", x.name, got)
				}
				w.Run(3500*ms - skew)
				if Unpunchable(x.kind, y.kind) {
					if ab.Reason() != HardNAT || ab.sent+ba.sent > 0 {
						t.Errorf("%s and %s: %v after %d packets", x.name, y.name, ab.Reason(), ab.sent+ba.sent)
					}
				} else if !w.steady(ab, ba) {
					t.Errorf("%s and %s, %v apart: %v and %v", x.name, y.name, skew, ab.Reason(), ba.Reason())
				}
			}
		}
	}
}

func TestWithoutSparePortsPairsStillConnect(t *testing.T) {
	for _, x := range routers {
		for _, y := range routers {
			w := newRig(t, simnet.Link{}, false)
			ab, ba := w.introduce(w.behind(x.nat), w.behind(y.nat), 300*ms)
			w.Run(3 * time.Second)
			switch {
			case Unpunchable(x.kind, y.kind):
				if w.Run(10 * time.Minute); ab.Reason() != Failed || ab.sent > 20 {
					t.Errorf("%s and %s: %v after %d packets", x.name, y.name, ab.Reason(), ab.sent)
				}
				continue
			case y.kind == Remapping:
				w.Run(6 * time.Minute) // the low-TTL rounds
			}
			if !w.steady(ab, ba) {
				t.Errorf("%s and %s: %v and %v", x.name, y.name, ab.Reason(), ba.Reason())
			}
		}
	}
}

func TestAFullPoolOpensWithAboutOnePacketEach(t *testing.T) {
	w := newRig(t, simnet.Link{}, true)
	joiner, others := w.behind(simnet.PortRestricted), make([]*player, 510)
	joiner.period = 8 * time.Second
	for i := range others {
		others[i] = w.join(w.NewHost(simnet.HostConfig{}))
		others[i].period = joiner.period
	}
	w.Run(time.Second)
	for _, p := range others {
		p.learn(joiner)
		joiner.learn(p)
	}
	w.Run(time.Second)
	if flows := joiner.Router().Flows(); flows > DefaultFlowRate*11/10 {
		t.Errorf("%d new flows in the first second", flows)
	}
	w.Run(3 * time.Second)
	sent, direct := 0, 0
	for _, l := range joiner.links {
		if sent += l.sent; l.Reason() == Direct {
			direct++
		}
	}
	// A few of the others' retries cross our first packet, and get an echo.
	if sent > 510*11/10 || direct != 510 {
		t.Errorf("%d direct after %d packets", direct, sent)
	}
}

func TestNeighboursUseTheLAN(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric, {Hairpin: true}} {
		w := newRig(t, simnet.Link{}, true)
		home := w.NewRouter(nat)
		a, b := w.join(home.NewHost(simnet.HostConfig{})), w.join(home.NewHost(simnet.HostConfig{}))
		ab, ba := w.introduce(a, b, 200*ms)
		if w.Run(time.Second); !w.steady(ab, ba) || ab.Addr() != b.Addr() || ba.Addr() != a.Addr() {
			t.Errorf("%+v: %v at %v, %v at %v", nat, ab.Reason(), ab.Addr(), ba.Reason(), ba.Addr())
		}
	}
}

func TestIPv6ServesOnlyWhereIPv4CannotBePunched(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		for _, skew := range []time.Duration{0, 2 * time.Second} {
			w := newRig(t, simnet.Link{}, true)
			dual := func() *player {
				return w.join(w.NewHostBehind(nat, simnet.HostConfig{Addrs: []netip.AddrPort{w.NewAddr6()}}))
			}
			ab, ba := w.introduce(dual(), dual(), skew)
			want6 := nat.Mapping != simnet.EndpointIndependent
			if w.Run(time.Second); !w.steady(ab, ba) || ab.Addr().Addr().Is6() != want6 || ba.Addr().Addr().Is6() != want6 {
				t.Errorf("%+v: %v at %v, %v at %v", nat, ab.Reason(), ab.Addr(), ba.Reason(), ba.Addr())
			}
		}
	}
}

func TestLinkComesBackAfterAPartition(t *testing.T) {
	for _, r := range routers[2:6] {
		for _, outage := range []time.Duration{time.Second, 20 * time.Second, 10 * time.Minute} {
			w := newRig(t, simnet.Link{}, true)
			a, b := w.behind(r.nat), w.behind(r.nat)
			ab, ba := w.introduce(a, b, 0)
			w.Run(5 * time.Second)
			heal, before := w.Partition([]*simnet.Host{a.Host}, []*simnet.Host{b.Host}), ab.sent
			if w.Run(outage); ab.Reason() == Direct || ab.sent-before > 100 {
				t.Errorf("%s: %v, and %d packets into an outage of %v", r.name, ab.Reason(), ab.sent-before, outage)
			}
			heal()
			if w.Run(min(2*outage, lastRetry+quietFor+longHoldOff)); !w.steady(ab, ba) {
				t.Errorf("%s: %v after an outage of %v", r.name, ab.Reason(), outage)
			}
		}
	}
}

func TestRoamerIsFollowedWithoutTheServer(t *testing.T) {
	w := newRig(t, simnet.Link{}, true)
	a, b := w.behind(simnet.PortRestricted), w.join(w.NewHost(simnet.HostConfig{}))
	ab, ba := w.introduce(a, b, 0)
	for range 5 {
		w.Run(2 * time.Second)
		a.Router().Rebind()
		if w.Run(time.Second); !w.steady(ab, ba) || ba.Addr().Addr() != a.Router().Public() {
			t.Fatalf("%v at %v", ba.Reason(), ba.Addr())
		}
	}
	if n := b.agent.index.by4.Len(); n > 2 {
		t.Errorf("%d addresses kept for one link", n)
	}
}

func TestLinksSurviveHeavyLoss(t *testing.T) {
	for _, y := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		w := newRig(t, simnet.Link{}, true)
		ab, ba := w.introduce(w.behind(simnet.AddressRestricted), w.behind(y), 0)
		w.SetLink(simnet.Link{Latency: 30 * ms, Jitter: 20 * ms, Loss: 0.2})
		w.Run(2 * time.Minute)
		if full := 120 * 8 * 0.8; float64(min(ab.received, ba.received)) < 0.9*full {
			t.Errorf("%d and %d of %.0f packets", ab.received, ba.received, full)
		}
	}
}

func TestClaimedAddressesGetOnlyAFewProbes(t *testing.T) {
	w := newRig(t, simnet.Link{}, true)
	a := w.join(w.NewHostBehind(simnet.PortRestricted, simnet.HostConfig{Addrs: []netip.AddrPort{w.NewAddr6()}}))
	w.Run(time.Second)
	victim := w.NewAddr6()
	probes := w.countTo(victim)
	for range 600 { // new candidates every 100 ms
		set := NewCandidateSet(Candidates{Direct: true, NAT: Hard, Public6: victim}, w.NewAddr4())
		a.learnSet(99, set.AppendFor(nil, a.set()))
		w.Run(100 * ms)
	}
	if most := challengeBurst + int(time.Minute/challengeEvery) + 1; *probes == 0 || *probes > most {
		t.Errorf("%d probes in a minute, want 1 to %d", *probes, most)
	}
}

func TestForgedSourceGetsNoStream(t *testing.T) {
	w := newRig(t, simnet.Link{}, true)
	a, b := w.join(w.NewHost(simnet.HostConfig{})), w.join(w.NewHost(simnet.HostConfig{}))
	ab, ba := w.introduce(a, b, 0)
	w.Run(time.Second)
	victim := w.NewAddr4()
	answers := w.countTo(victim)
	for i := 1; i <= 100; i++ {
		w.Inject(victim, a.Addr(), Proof{Challenge: 1, Echo: uint64(i)}.Append([]byte{0x80, 1, 1, 0, byte(b.number), 0, byte(a.number)}))
		if w.Run(100 * ms); *answers > i {
			t.Fatalf("%d answers to %d packets", *answers, i)
		}
	}
	if !w.steady(ab, ba) || ab.Addr() != b.Addr() || *answers > 2*challengeBurst+2 {
		t.Errorf("link at %v, %d answers", ab.Addr(), *answers)
	}
}

func TestChoosyAndPrivateLinksAreSilent(t *testing.T) {
	w := newRig(t, simnet.Link{}, true)
	a, b := w.behind(simnet.PortRestricted), w.behind(simnet.PortRestricted)
	a.selective = true
	ab, ba := w.introduce(a, b, 0)
	hidden := a.learnSet(99, new(CandidateSet).AppendFor(nil, a.set()))
	if w.Run(5 * time.Second); ab.sent+ba.sent+hidden.sent > 0 || ab.Reason() != Limited || ba.Reason() != Limited || hidden.Reason() != Private {
		t.Errorf("%v, %v and %v, after %d packets", ab.Reason(), ba.Reason(), hidden.Reason(), ab.sent+ba.sent+hidden.sent)
	}
	a.agent.Choose(a.Now(), &ab.Path, true)
	b.agent.Invited(b.Now(), &ba.Path, true)
	a.Wake()
	b.Wake()
	if w.Run(time.Second); !w.steady(ab, ba) {
		t.Errorf("%v after the invitation", ab.Reason())
	}
	a.agent.Close(&ab.Path)
	if _, ok := a.agent.Lookup(b.disc.Self().Observed); ok || ab.Reason() != NotLinked {
		t.Error("a closed link is still known")
	}
}
