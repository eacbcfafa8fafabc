package simnet

import (
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// HostConfig describes a host. The zero value is a public IPv4 host that is
// stepped as soon as a datagram arrives.
type HostConfig struct {
	// Addrs are the socket's addresses. Without any it gets a new public one.
	Addrs []netip.AddrPort
	// Site puts the host behind a gateway, and its addresses are then not routed.
	Site *Site
	// Coalesce is how long an arrival may wait for a Step that is due anyway.
	Coalesce time.Duration
	// TimerGrain rounds deadlines up, as Windows does to 15.6 ms.
	TimerGrain time.Duration
	// Drift is how fast the monotonic clock runs, in parts per million.
	Drift float64
	// WallOffset is how wrong the wall clock is.
	WallOffset time.Duration
}

// socketBuffer is how many datagrams wait for a host that does not read.
const socketBuffer = 4096

// Host is a simulated [host.Host].
type Host struct {
	site   *Site
	node   host.Node
	woken  atomic.Bool
	stepAt time.Duration // in true time, as are the other instants here
	timers timers

	haltedUntil time.Duration
	deafUntil   time.Duration
	frozenUntil time.Duration // the monotonic clock stands still until then
	clockOffset time.Duration

	addrs   []netip.AddrPort
	in      []host.Datagram
	inBytes []byte
	cfg     HostConfig
	chance  rand.PCG // decides the loss and delay of what it sends
	random  *rand.ChaCha8
	gone    bool
}

var _ host.Host = (*Host)(nil)

// NewHost adds a host. Its address may be that of one that is gone.
func (n *Network) NewHost(cfg HostConfig) *Host {
	n.hosts++
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], n.seed)
	binary.LittleEndian.PutUint64(seed[8:], uint64(n.hosts))
	h := &Host{site: cfg.Site, cfg: cfg, stepAt: host.Never, random: rand.NewChaCha8(seed)}
	h.chance.Seed(h.random.Uint64(), h.random.Uint64())
	// No two hosts' clocks agree, so code that mixes them up fails.
	h.clockOffset = time.Duration(uniform(&h.chance)*float64(time.Second)) - h.clock(n.Now())

	if len(cfg.Addrs) == 0 {
		cfg.Addrs = []netip.AddrPort{n.NewAddr4()}
	}
	if h.site == nil {
		// Taking over the site lets datagrams already in flight arrive.
		if h.site = n.routes[cfg.Addrs[0].Addr()]; h.site == nil {
			h.site = n.NewSite(nil)
		}
	}
	h.site.hosts = append(h.site.hosts, h)
	h.SetAddrs(cfg.Addrs...)
	return h
}

// Gone reports whether the host has closed or crashed.
func (h *Host) Gone() bool { return h.gone }

// Site returns where the host is.
func (h *Host) Site() *Site { return h.site }

// TrueNow is the network's time, as far as this host has run.
func (h *Host) TrueNow() time.Duration { return h.site.time() }

// Now implements [host.Host].
func (h *Host) Now() time.Duration { return h.clock(h.TrueNow()) }

func (h *Host) clock(t time.Duration) time.Duration {
	t = max(t, h.frozenUntil)
	return t + time.Duration(float64(t)*h.cfg.Drift*1e-6) + h.clockOffset
}

// Wall implements [host.Host].
func (h *Host) Wall() time.Time { return Epoch.Add(h.TrueNow() + h.cfg.WallOffset) }

// Rand implements [host.Host].
func (h *Host) Rand() io.Reader { return h.random }

// Start implements [host.Host].
func (h *Host) Start(n host.Node) {
	h.node = n
	h.Wake()
}

// Wake implements [host.Host].
func (h *Host) Wake() {
	h.woken.Store(true)
	h.site.net.markStale()
}

// Await implements [host.Host].
func (h *Host) Await(ctx context.Context, done <-chan struct{}) error {
	return h.site.net.await(ctx, done)
}

// Close implements [host.Host].
func (h *Host) Close() error {
	if now := h.TrueNow(); h.node != nil && now >= h.haltedUntil {
		h.step(now, new(host.Outbox))
		h.flushIfIdle()
	}
	h.Crash()
	return nil
}

// Send sends one datagram from the host's socket, bypassing its node.
func (h *Host) Send(to netip.AddrPort, data []byte) {
	h.site.send(h.TrueNow(), h, &host.Datagram{Endpoint: host.UDP(to), Data: data})
	h.flushIfIdle()
}

// After calls fn after d, inside a window, as the host's own game would.
func (h *Host) After(d time.Duration, fn func()) { h.addTimer(timer{at: h.TrueNow() + d, fn: fn}) }

// Every is After, again and again until the host is gone.
func (h *Host) Every(period time.Duration, fn func()) {
	h.addTimer(timer{at: h.TrueNow() + period, period: period, fn: fn})
}

// Post calls fn on another host, after d or the network's latency if that is
// longer. It carries what is not UDP, and meets no loss or partition.
func (h *Host) Post(to *Host, d time.Duration, fn func()) {
	h.site.posts = append(h.site.posts, post{to, timer{at: h.TrueNow() + max(d, h.site.net.link.Latency), fn: fn}})
	h.flushIfIdle()
}

func (h *Host) addTimer(t timer) {
	if !h.gone {
		h.timers.add(t)
		h.site.net.markStale()
	}
}

func (h *Host) flushIfIdle() {
	if h.site.worker == nil {
		h.site.net.flush(h.site)
	}
}

// Crash stops the host for good, with no last Step in which to say goodbye.
func (h *Host) Crash() {
	h.gone, h.node, h.timers, h.in, h.inBytes = true, nil, nil, nil, nil
	h.site.hosts = slices.DeleteFunc(h.site.hosts, func(g *Host) bool { return g == h })
}

// Stall halts the process for d. Its clock runs, and its socket fills.
func (h *Host) Stall(d time.Duration) { h.haltedUntil = max(h.haltedUntil, h.TrueNow()+d) }

// Sleep suspends the machine for d, and what arrives meanwhile is lost. On some
// systems the monotonic clock stops too.
func (h *Host) Sleep(d time.Duration, stopClock bool) {
	now := h.TrueNow()
	h.Stall(d)
	h.deafUntil = h.haltedUntil
	if stopClock {
		reading, lost := h.clock(now), h.haltedUntil-max(now, h.frozenUntil)
		h.frozenUntil = h.haltedUntil
		h.clockOffset += reading - h.clock(now)
		if h.stepAt != host.Never {
			h.stepAt += lost
		}
	}
}

// StepWall makes the wall clock jump by d.
func (h *Host) StepWall(d time.Duration) { h.cfg.WallOffset += d }

func (h *Host) nextEvent() time.Duration {
	t := h.timers.next()
	if h.node != nil {
		if t = min(t, h.stepAt); h.woken.Load() {
			t = min(t, h.TrueNow())
		}
	}
	return max(t, h.haltedUntil)
}

func (h *Host) receive(now time.Duration, from netip.AddrPort, data []byte) {
	if h.node == nil || now < h.deafUntil || len(h.in) == socketBuffer {
		return
	}
	start := len(h.inBytes)
	h.inBytes = append(h.inBytes, data[:min(len(data), host.MaxDatagram+1)]...)
	h.in = append(h.in, host.Datagram{Endpoint: host.UDP(from), Data: slices.Clip(h.inBytes[start:]), At: h.clock(now)})
	h.stepAt = min(h.stepAt, now+h.cfg.Coalesce)
}

func (h *Host) step(now time.Duration, out *host.Outbox) {
	if h.woken.Load() {
		h.woken.Store(false)
	}
	node, reading := h.node, h.clock(now)
	out.Reset()
	deadline := node.Step(reading, h.in, out)
	h.in, h.inBytes = h.in[:0], h.inBytes[:0]
	for i := range out.Datagrams {
		h.site.send(now, h, &out.Datagrams[i])
	}
	if len(out.Datagrams) > 0 {
		node.Sent(reading)
	}
	h.stepAt = host.Never
	if deadline < host.Never/2 {
		wait := deadline - reading
		wait -= time.Duration(float64(wait) * h.cfg.Drift / (1e6 + h.cfg.Drift))
		h.stepAt = now + max(wait, time.Microsecond) // time passes even for a node that spins
		if grain := h.cfg.TimerGrain; grain > 0 {
			h.stepAt += (grain - h.stepAt%grain) % grain
		}
	}
}
