package punch

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/wire"
)

const ms = time.Millisecond

// rig is a simulated network with our STUN server. The test stands in for the
// rest of the server, by handing out candidate sets.
type rig struct {
	*simnet.Network
	t       *testing.T
	server  netip.AddrPort
	players uint16
}

func newRig(t *testing.T, link simnet.Link, probes bool) *rig {
	link.Latency = 30 * ms
	w := &rig{Network: simnet.New(simnet.Config{Seed: 1, Link: link}), t: t}
	h, main := w.NewHost(simnet.HostConfig{}), new(Responder)
	w.server = h.Addr()
	if probes {
		spares, err := OpenSpares(h, 0)
		if err != nil {
			t.Fatal(err)
		}
		main.stun.NextPort = spares.Port
	}
	h.Start(main)
	return w
}

// player is the least core that can use an agent. Its packets are a marker, the
// named and acked flags, its number, and a proof.
type player struct {
	*simnet.Host
	number    uint16
	selective bool
	disc      *Discovery
	agent     *Agent
	period    time.Duration
	links     []*testLink
}

type testLink struct {
	Path
	to             uint16
	next, heard    time.Duration
	sent, received int
}

func (w *rig) join(h *simnet.Host, outside ...netip.AddrPort) *player {
	w.players++
	r := rand.New(rand.NewPCG(uint64(w.players), 0))
	p := &player{Host: h, number: w.players, disc: NewDiscovery(r, false), agent: NewAgent(r, 0), period: 125 * ms}
	p.disc.Start(h.Now(), w.server, outside, h.Addrs())
	h.Start(p)
	return p
}

func (w *rig) behind(nat simnet.NAT) *player {
	return w.join(w.NewHostBehind(nat, simnet.HostConfig{}))
}

func (p *player) set() *CandidateSet {
	self := p.disc.Self()
	self.Selective = p.selective
	set := NewCandidateSet(self.Candidates, self.Observed)
	return &set
}

// learn gives p the candidate set of other, as an ADD does.
func (p *player) learn(other *player) *testLink {
	return p.learnSet(other.number, other.set().AppendFor(nil, p.set()))
}

func (p *player) learnSet(number uint16, set []byte) *testLink {
	slot := p.slotOf(number)
	if slot < 0 {
		slot, p.links = Slot(len(p.links)), append(p.links, &testLink{to: number})
	}
	if err := p.agent.Open(p.Now(), &p.links[slot].Path, slot, set); err != nil {
		panic(err)
	}
	p.Wake()
	return p.links[slot]
}

func (p *player) slotOf(number uint16) Slot {
	for i, l := range p.links {
		if l.to == number {
			return Slot(i)
		}
	}
	return -1
}

func (p *player) Sent(time.Duration) {}

func (p *player) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	p.disc.SetLocal(now, p.Addrs())
	for _, d := range in {
		if wire.IsSTUN(d.Data[0]) {
			p.disc.Handle(now, d.Addr, d.Data)
		} else {
			p.receive(now, d)
		}
	}
	for d, ok := p.disc.Poll(now, out.Buffer()); ok; d, ok = p.disc.Poll(now, out.Buffer()) {
		out.SendTTL(d.Endpoint, d.Data, d.TTL)
	}
	self, changed := p.disc.Changed()
	if self.Selective = p.selective; changed && p.agent.SetSelf(self) {
		for _, l := range p.links {
			p.agent.Restart(now, &l.Path)
		}
	}
	next := host.Never
	for _, l := range p.links {
		if now > l.heard+p.period+100*ms {
			p.agent.Overdue(now, &l.Path)
		}
		if l.Streaming() {
			if now >= l.next {
				p.send(now, l, out)
			}
			next = min(next, l.next)
		}
	}
	for slot, ok := p.agent.Due(now); ok; slot, ok = p.agent.Due(now) {
		p.send(now, p.links[slot], out)
	}
	return min(next, p.disc.Deadline(), p.agent.Deadline())
}

func (p *player) send(now time.Duration, l *testLink, out *host.Outbox) {
	r, ok := p.agent.Route(now, &l.Path)
	if !ok {
		return
	}
	flag := map[bool]byte{true: 1}
	b := []byte{0x80, flag[r.Named], flag[l.received > 0 && now < l.heard+2*p.period]}
	b = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b, p.number), l.to)
	out.SendTTL(host.UDP(r.Addr), r.Proof.Append(b), r.TTL)
	l.sent, l.next = l.sent+1, now+p.period
}

func (p *player) receive(now time.Duration, d host.Datagram) {
	from, to := binary.BigEndian.Uint16(d.Data[3:]), binary.BigEndian.Uint16(d.Data[5:])
	slot, known := p.agent.Lookup(d.Addr)
	if d.Data[1] == 1 {
		slot, known = p.slotOf(from), true
	}
	if !known || slot < 0 || p.links[slot].to != from || to != p.number {
		return // it would not decrypt
	}
	l := p.links[slot]
	proof, _ := ParseProof(d.Data[7:])
	l.received, l.heard = l.received+1, now
	p.agent.Received(now, &l.Path, Arrival{From: d.Addr, Proof: proof, Acked: d.Data[2] == 1})
}

// introduce waits for discovery, then tells a of b and, after skew, b of a.
func (w *rig) introduce(a, b *player, skew time.Duration) (ab, ba *testLink) {
	w.t.Helper()
	if w.Run(time.Second + ms); !a.disc.Settled() || !b.disc.Settled() {
		w.t.Fatal("discovery has not settled")
	}
	ab = a.learn(b)
	w.Run(skew)
	return ab, b.learn(a)
}

// steady reports whether both directions carry their full rate for two seconds.
func (w *rig) steady(ab, ba *testLink) bool {
	a, b := ab.received, ba.received
	w.Run(2 * time.Second)
	return ab.steady && ba.steady && ab.Reason() == Direct && ab.received-a >= 15 && ba.received-b >= 15
}

// countTo counts the packets sent to addr from now on.
func (w *rig) countTo(addr netip.AddrPort) *int {
	n := new(int)
	w.Tap(func(p simnet.Packet) {
		if p.To == addr {
			*n++
		}
	})
	return n
}
