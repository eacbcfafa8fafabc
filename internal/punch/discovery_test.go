package punch

import (
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/pion/stun/v2"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
)

func TestStandardServerRevealsAHardNAT(t *testing.T) {
	for nat, want := range map[*simnet.NAT]NAT{&simnet.Symmetric: Hard, &simnet.PortRestricted: Unknown} {
		w := newRig(t, simnet.Link{}, false)
		outside := w.NewHost(simnet.HostConfig{})
		outside.Start(new(Responder))
		p := w.join(w.NewHostBehind(*nat, simnet.HostConfig{}), outside.Addr())
		if w.Run(200 * ms); !p.disc.Settled() || p.disc.Findings().NAT != want {
			t.Errorf("want %v, found %+v", want, p.disc.Findings())
		}
	}
}

func TestDiscoveryUnderLossNeverWritesOffAGoodRouter(t *testing.T) {
	w := newRig(t, simnet.Link{Loss: 0.05, Jitter: 20 * ms}, true)
	var players []*player
	for i := range 50 * len(routers) {
		players = append(players, w.behind(routers[i%len(routers)].nat))
	}
	w.Run(3 * time.Second)
	wrong := 0
	for i, p := range players {
		if got, want := p.disc.Findings().NAT, routers[i%len(routers)].kind; got == Hard && want != Hard {
			t.Errorf("%v taken for %v", want, got)
		} else if got != want {
			wrong++
		}
	}
	if wrong > len(players)/100 {
		t.Errorf("%d of %d routers mistaken", wrong, len(players))
	}
}

func TestDiscoveryFollowsTheAddress(t *testing.T) {
	w := newRig(t, simnet.Link{}, true)
	p := w.behind(simnet.PortRestricted)
	w.Run(time.Second)
	before := p.disc.Findings()
	p.Router().Remap()
	if w.Run(refreshEvery); p.disc.Findings().Observed == before.Observed || p.disc.Findings().NAT != Restricted {
		t.Errorf("after a remap: %+v", p.disc.Findings())
	}
	mobile := w.NewRouter(simnet.Symmetric)
	mobile.Adopt(p.Host)
	if w.Run(time.Second); p.disc.Findings().Observed.Addr() != mobile.Public() || p.disc.Findings().NAT != Hard {
		t.Errorf("on the mobile network: %+v", p.disc.Findings())
	}
}

func TestDiscoverySettlesWithoutAnswers(t *testing.T) {
	w := newRig(t, simnet.Link{Loss: 1}, true)
	p := w.behind(simnet.PortRestricted)
	if w.Run(settleWithin + ms); !p.disc.Settled() || p.disc.Self().NAT != Unknown {
		t.Errorf("settled %v as %v", p.disc.Settled(), p.disc.Self().NAT)
	}
}

var (
	home   = netip.MustParseAddrPort("203.0.113.7:40000")
	home6  = netip.MustParseAddrPort("[2001:db8::7]:40000")
	lan    = netip.MustParseAddrPort("192.168.1.10:40000")
	server = netip.MustParseAddrPort("198.51.100.1:7777")
)

func TestPrivateDiscoverySaysNothing(t *testing.T) {
	d := NewDiscovery(rand.New(rand.NewPCG(1, 1)), true)
	d.Start(0, server, []netip.AddrPort{home}, []netip.AddrPort{lan})
	if _, ok := d.Poll(time.Hour, nil); ok || !d.Settled() || d.Self() != (Self{}) {
		t.Errorf("sent %v, and says %+v", ok, d.Self())
	}
}

func TestAnswerIsStandardAndFree(t *testing.T) {
	var s STUNServer
	request, buf := stun.MustBuild(stun.TransactionID, stun.BindingRequest, stun.Fingerprint), make([]byte, 0, 100)
	for _, from := range []netip.AddrPort{home, home6} {
		m := &stun.Message{Raw: s.Answer(buf, request.Raw, from)}
		var got stun.XORMappedAddress
		if m.Decode() != nil || got.GetFrom(m) != nil || stun.Fingerprint.Check(m) != nil || got.String() != from.String() || m.TransactionID != request.TransactionID {
			t.Errorf("%v: answered %v with %v", from, m, got)
		}
	}
	plain := stun.MustBuild(stun.TransactionID, stun.BindingRequest)
	if n := testing.AllocsPerRun(10, func() { s.Answer(buf, plain.Raw, home); s.Answer(buf, plain.Raw[:19], home) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
	plain.Add(stun.AttrChangeRequest, []byte{0, 0, 0, 6})
	m := &stun.Message{Raw: s.Answer(buf, plain.Raw, home)}
	var code stun.ErrorCodeAttribute
	if m.Decode() != nil || code.GetFrom(m) != nil || code.Code != stun.CodeUnknownAttribute {
		t.Errorf("a change request was answered with %v", m)
	}
}

// FuzzSTUN gives the same bytes to the server and, under a live transaction's
// id, to the client.
func FuzzSTUN(f *testing.F) {
	request := stun.MustBuild(stun.BindingRequest)
	f.Add(request.Raw)
	f.Add((&STUNServer{NextPort: 9}).Answer(nil, request.Raw, home6))
	f.Add(stun.MustBuild(stun.BindingSuccess, stun.RawAttribute{Type: stun.AttrXORMappedAddress}).Raw)
	f.Fuzz(func(t *testing.T, b []byte) {
		if answer := (&STUNServer{NextPort: 9}).Answer(nil, b, home6); len(answer) > 60 {
			t.Errorf("an answer of %d bytes", len(answer))
		}
		d := NewDiscovery(rand.New(rand.NewPCG(1, 1)), false)
		d.Start(0, server, nil, []netip.AddrPort{lan})
		for now := time.Duration(0); now < 2*time.Second; now += 100 * ms {
			if q, ok := d.Poll(now, make([]byte, host.MaxDatagram)); ok && len(b) >= 20 {
				if q.Addr.Addr() != server.Addr() {
					t.Fatalf("a request to %v", q.Addr)
				}
				d.Handle(now, server, append(append(b[:8:8], q.Data[8:20]...), b[20:]...))
			}
		}
	})
}
