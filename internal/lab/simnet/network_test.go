package simnet

import (
	"context"
	"hash/crc32"
	"math"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
)

const latency = 30 * time.Millisecond

// chatter sends a few datagrams each tick, to targets that depend on all it has
// heard, so that any change of order or time shows in its digest.
type chatter struct {
	targets  []netip.AddrPort
	perTick  int
	next     time.Duration
	digest   uint32
	received int
	steps    int
	lastFrom netip.AddrPort
	lastAt   time.Duration
}

func (c *chatter) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	c.steps++
	for _, d := range in {
		c.digest = crc32.Update(c.digest+uint32(d.At), crc32.IEEETable, d.Data[:1])
		c.received++
		c.lastFrom, c.lastAt = d.Addr, d.At
	}
	if c.perTick == 0 {
		return host.Never
	}
	if now >= c.next {
		c.next = now + time.Second/64
		for range c.perTick {
			c.digest = c.digest*1664525 + 1013904223
			buf := out.Buffer()[:34]
			buf[0] = byte(c.digest >> 24)
			out.Send(host.UDP(c.targets[int(c.digest>>8)%len(c.targets)]), buf)
		}
	}
	return c.next
}

func (*chatter) Sent(time.Duration) {}

func crowd(cfg Config, size int) (*Network, []*chatter) {
	n := New(cfg)
	addrs, nodes := make([]netip.AddrPort, size), make([]*chatter, size)
	for i := range size {
		h := n.NewHost(HostConfig{Coalesce: time.Second / 64})
		addrs[i], nodes[i] = h.Addr(), &chatter{targets: addrs, perTick: 4, digest: uint32(i)}
		h.Start(nodes[i])
	}
	return n, nodes
}

// pair is a host that sends 64 datagrams a second and one that listens.
func pair(link Link) (n *Network, a, b *Host, listener *chatter) {
	n = New(Config{Seed: 1, Link: link})
	a, b, listener = n.NewHost(HostConfig{}), n.NewHost(HostConfig{}), new(chatter)
	a.Start(&chatter{targets: b.Addrs(), perTick: 1})
	b.Start(listener)
	return n, a, b, listener
}

func TestOneSeedGivesOneRun(t *testing.T) {
	run := func(seed uint64, workers int, stride time.Duration) (digests []uint32) {
		link := Link{Latency: latency, Jitter: 5 * time.Millisecond, Loss: 0.1, Duplicate: 0.1, Reorder: 0.1}
		n, nodes := crowd(Config{Seed: seed, Link: link, Workers: workers}, 64)
		for n.Now() < time.Second {
			n.Run(stride)
		}
		for _, c := range nodes {
			digests = append(digests, c.digest)
		}
		return digests
	}
	want := run(1, 1, time.Second)
	if !slices.Equal(run(1, 3, time.Second), want) {
		t.Error("workers changed the run")
	}
	if !slices.Equal(run(1, 1, time.Millisecond), want) {
		t.Error("pausing changed the run")
	}
	if slices.Equal(run(2, 1, time.Second), want) {
		t.Error("the seed changed nothing")
	}
}

func TestLinkDelaysLosesAndDuplicates(t *testing.T) {
	n, _, b, got := pair(Link{Latency: latency})
	started := b.Now()
	n.RunUntil(func() bool { return got.received > 0 }, time.Second)
	if took := (got.lastAt - started - latency) % (time.Second / 64); got.received == 0 || took != 0 {
		t.Errorf("arrived after %v", got.lastAt-started)
	}
	for link, share := range map[Link]float64{{Loss: 0.25}: 0.75, {Duplicate: 0.25}: 1.25} {
		n, _, _, got := pair(link)
		n.Run(100 * time.Second)
		if math.Abs(float64(got.received)/6400-share) > 0.02 {
			t.Errorf("%+v delivered %d of 6400", link, got.received)
		}
	}
}

func TestFaultsSilenceAHostAndEnd(t *testing.T) {
	for name, fault := range map[string]func(n *Network, a, b *Host){
		"partition": func(n *Network, a, _ *Host) { n.After(time.Second, n.Partition([]*Host{a}, nil)) },
		"sleep":     func(_ *Network, _, b *Host) { b.Sleep(time.Second, true) },
		"stall":     func(_ *Network, a, _ *Host) { a.Stall(time.Second) },
		"move": func(n *Network, _, b *Host) {
			old := b.Addr()
			b.SetAddrs(n.NewAddr6())
			n.After(time.Second, func() { b.SetAddrs(old) })
		},
	} {
		n, a, b, got := pair(Link{})
		n.Run(time.Second)
		fault(n, a, b)
		n.Run(2 * time.Second)
		if got.received < 127 || got.received > 129 {
			t.Errorf("%s: %d datagrams, want two seconds' worth", name, got.received)
		}
	}
}

func TestSleepStopsOnlyTheMonotonicClock(t *testing.T) {
	n, a, b, _ := pair(Link{})
	nowA, nowB, wall := a.Now(), b.Now(), a.Wall()
	a.Sleep(time.Minute, true)
	b.Sleep(time.Minute, false)
	n.Run(time.Minute + time.Second)
	if a.Now()-nowA != time.Second || b.Now()-nowB != 61*time.Second || a.Wall().Sub(wall) != 61*time.Second {
		t.Errorf("clocks moved by %v, %v and %v", a.Now()-nowA, b.Now()-nowB, a.Wall().Sub(wall))
	}
}

func TestIdleTimeIsSkipped(t *testing.T) {
	n := New(Config{})
	h, node, hours := n.NewHost(HostConfig{}), new(chatter), 0
	h.Start(node)
	h.Every(time.Hour, func() { hours++; h.Wake() })
	n.Run(72*time.Hour + time.Second)
	if hours != 72 || node.steps != 73 {
		t.Errorf("%d callbacks and %d steps", hours, node.steps)
	}
}

func TestAwaitRunsTheNetwork(t *testing.T) {
	n, a, b, _ := pair(Link{Latency: latency})
	done := make(chan struct{})
	var at time.Duration
	a.After(time.Second, func() { a.Post(b, 0, func() { at = b.TrueNow(); close(done) }) })
	if err := a.Await(context.Background(), done); err != nil || at != time.Second+latency {
		t.Errorf("got %v at %v", err, at)
	}
	a.Crash()
	if n.Run(time.Second); b.Await(context.Background(), nil) == nil {
		t.Error("waiting for nothing succeeded")
	}
}

// forwarder maps one public address to one private one, and is slow inward.
type forwarder struct{ public, private netip.AddrPort }

func (f forwarder) Outbound(p *Packet) bool { p.From = f.public; return true }

func (f forwarder) Inbound(p *Packet) bool {
	p.To, p.At = f.private, p.At+time.Second
	return true
}

func TestGatewayRewritesAndDelays(t *testing.T) {
	n := New(Config{})
	f := forwarder{n.NewAddr4(), netip.MustParseAddrPort("10.0.0.2:5")}
	inside := n.NewHost(HostConfig{Site: n.NewSite(f, f.public.Addr()), Addrs: []netip.AddrPort{f.private}})
	outside, gotInside, gotOutside := n.NewHost(HostConfig{}), new(chatter), new(chatter)
	inside.Start(gotInside)
	outside.Start(gotOutside)
	inside.Send(outside.Addr(), []byte{1})
	outside.Send(f.public, []byte{2})
	outside.Send(f.private, []byte{3})
	if n.Run(time.Second); gotOutside.lastFrom != f.public || gotInside.received != 0 {
		t.Errorf("from %v, and %d came early", gotOutside.lastFrom, gotInside.received)
	}
	if n.Run(time.Second); gotInside.received != 1 {
		t.Errorf("%d came in, want 1", gotInside.received)
	}
}

func TestNamesResolve(t *testing.T) {
	n, a, b, _ := pair(Link{})
	n.SetName("game.test", b.Addr().Addr())
	got, err := a.Resolve(context.Background(), "game.test:7")
	if err != nil || !slices.Equal(got, []netip.AddrPort{netip.AddrPortFrom(b.Addr().Addr(), 7)}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := a.Resolve(context.Background(), "other.test:7"); err == nil {
		t.Error("an unknown name resolved")
	}
}

func TestNoAllocationPerDatagram(t *testing.T) {
	n, _ := crowd(Config{Link: Link{Latency: latency}}, 32)
	n.Run(10 * time.Second)
	if allocs := testing.AllocsPerRun(5, func() { n.Run(time.Second) }); allocs > 8 {
		t.Errorf("%v allocations for 8,192 datagrams", allocs)
	}
}

// BenchmarkSecondOf511 is the network's own cost for a full room.
func BenchmarkSecondOf511(b *testing.B) {
	n, _ := crowd(Config{Link: Link{Latency: latency}}, 511)
	for b.Loop() {
		n.Run(time.Second)
	}
}
