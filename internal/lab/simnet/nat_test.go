package simnet

import (
	"math"
	"net/netip"
	"testing"
	"time"
)

func listener(h *Host) (*Host, *chatter) {
	c := new(chatter)
	h.Start(c)
	return h, c
}

// rig is a host behind a router, and three public sockets: two on one machine.
type rig struct {
	*Network
	in              *Host
	got             *chatter
	a, aPort, other *Host
}

func newRig(nat NAT) *rig {
	r := &rig{Network: New(Config{Link: Link{Latency: latency}})}
	r.in, r.got = listener(r.NewHostBehind(nat, HostConfig{}))
	r.a, _ = listener(r.NewHost(HostConfig{}))
	r.aPort, _ = listener(r.NewHost(HostConfig{Addrs: []netip.AddrPort{netip.AddrPortFrom(r.a.Addr().Addr(), 9)}}))
	r.other, _ = listener(r.NewHost(HostConfig{}))
	return r
}

// seenBy sends from inside, and returns the source that arrives, if any.
func (r *rig) seenBy(h *Host) netip.AddrPort {
	c := h.node.(*chatter)
	c.lastFrom = netip.AddrPort{}
	r.in.Send(h.Addr(), []byte{1})
	r.Run(time.Second)
	return c.lastFrom
}

func (r *rig) getsIn(from *Host, to netip.AddrPort) bool {
	before := r.got.received
	from.Send(to, []byte{1})
	r.Run(time.Second)
	return r.got.received > before
}

func TestMappingAndFiltering(t *testing.T) {
	for mapping := range Dependence(3) {
		for filtering := range Dependence(3) {
			r := newRig(NAT{Mapping: mapping, Filtering: filtering})
			public := r.seenBy(r.a)
			got := [5]bool{
				r.getsIn(r.a, public), r.getsIn(r.aPort, public), r.getsIn(r.other, public),
				r.seenBy(r.aPort) == public, r.seenBy(r.other) == public,
			}
			want := [5]bool{
				true, filtering <= AddressDependent, filtering == EndpointIndependent,
				mapping <= AddressDependent, mapping == EndpointIndependent,
			}
			if got != want || public.Addr() != r.in.Router().Public() {
				t.Errorf("mapping %d, filtering %d: seen as %v, got %v, want %v", mapping, filtering, public, got, want)
			}
		}
	}
}

func TestFlowsExpireAndFillTheTable(t *testing.T) {
	r := newRig(NAT{Filtering: AddressAndPortDependent, Timeout: 10 * time.Second, TableSize: 2})
	public := r.seenBy(r.a)
	if !r.seenBy(r.aPort).IsValid() || r.seenBy(r.other).IsValid() || r.in.Router().Refused() != 1 {
		t.Error("the table does not hold exactly two flows")
	}
	if !r.getsIn(r.a, public) {
		t.Error("a live flow is closed")
	}
	if r.Run(7 * time.Second); r.getsIn(r.a, public) || !r.seenBy(r.other).IsValid() {
		t.Error("an idle flow did not expire")
	}
}

func TestEarlyPacketRemaps(t *testing.T) {
	r := newRig(NoInputDrop)
	public := r.seenBy(r.a)
	r.getsIn(r.other, public)
	spoiled := r.seenBy(r.other)
	if spoiled == public || r.getsIn(r.other, public) || !r.getsIn(r.other, spoiled) || r.seenBy(r.aPort) != spoiled {
		t.Errorf("%v became %v", public, spoiled)
	}
}

func TestHairpin(t *testing.T) {
	for _, hairpin := range []bool{false, true} {
		r := newRig(NAT{Hairpin: hairpin})
		neighbour := r.in.Router().NewHost(HostConfig{})
		if r.getsIn(neighbour, r.seenBy(r.a)) != hairpin || !r.getsIn(neighbour, r.in.Addr()) {
			t.Errorf("hairpin %v is not obeyed", hairpin)
		}
	}
}

func TestRemapAndRebind(t *testing.T) {
	r := newRig(CGNAT)
	first := r.seenBy(r.a)
	r.in.Router().Remap()
	second := r.seenBy(r.a)
	r.in.Router().Rebind()
	third := r.seenBy(r.a)
	if second == first || second.Addr() != first.Addr() || third.Addr() == first.Addr() || r.getsIn(r.a, second) || !r.getsIn(r.a, third) {
		t.Errorf("seen as %v, %v and %v", first, second, third)
	}
}

func TestSlowLineQueuesThenDrops(t *testing.T) {
	r := newRig(FullCone)
	r.in.Site().Shape(Shape{Up: 1000, Buffer: time.Second})
	for range 20 {
		r.in.Send(r.a.Addr(), make([]byte, 72)) // 100 ms each
	}
	up, _ := r.in.Site().Queued()
	r.Run(5 * time.Second)
	if got := r.a.node.(*chatter).received; got != 11 || up != 1100*time.Millisecond {
		t.Errorf("%d arrived, behind a queue of %v", got, up)
	}
}

func TestLossComesInBursts(t *testing.T) {
	r := newRig(FullCone)
	r.in.Site().Shape(Shape{BurstLoss: 0.2, Burst: 100 * time.Millisecond})
	const samples = 200_000
	lost, bursts, was := 0.0, 0.0, false
	for i := range samples {
		dead := r.in.site.line.out(time.Duration(i) * 5 * time.Millisecond)
		if dead {
			if lost++; !was {
				bursts++
			}
		}
		was = dead
	}
	if math.Abs(lost/samples-0.2) > 0.02 || math.Abs(lost/bursts-20) > 3 {
		t.Errorf("lost %.3f, in bursts of %.1f packets", lost/samples, lost/bursts)
	}
}
