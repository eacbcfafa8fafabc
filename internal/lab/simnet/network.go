// Package simnet runs hosts on a simulated network, in virtual time. One seed
// gives one run, with any number of workers.
//
// No datagram crosses the network in less than its latency, so within a window
// of that length hosts cannot affect each other. Each is therefore run through
// the whole window at once, while its memory is in the cache, and what they
// sent is routed at the window's end.
//
// One goroutine controls a network. It may call anything between runs and from
// [Network.After]. A node's Step and a [Host.After] callback run inside a window
// and may touch only their own host; [Host.Post] reaches another.
package simnet

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// MinLatency is the least time that a datagram takes.
const MinLatency = 100 * time.Microsecond

// Epoch is the true wall time at which every network starts.
var Epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Config describes a network.
type Config struct {
	Seed uint64
	// Link is what each datagram meets on its way.
	Link Link
	// Workers is how many goroutines run hosts. With more than one, callbacks of
	// different hosts overlap.
	Workers int
}

// Network is a set of hosts and the time they share.
type Network struct {
	seed    uint64
	link    Link
	now     atomic.Int64 // the start of the current window
	timers  timers
	running bool

	sites   []*Site
	next    []time.Duration // by site: its earliest event
	stale   atomic.Bool     // next needs a refresh
	due     []*Site
	taken   atomic.Int32 // how many of due the workers have claimed
	workers []*worker

	hosts    int // ever made
	assigned int // addresses ever handed out
	routes   map[netip.Addr]*Site
	names    map[string][]netip.Addr
	namesMu  sync.Mutex
	filters  []*filter
}

// New returns an empty network at time zero.
func New(cfg Config) *Network {
	n := &Network{seed: cfg.Seed, routes: map[netip.Addr]*Site{}, names: map[string][]netip.Addr{}}
	n.SetLink(cfg.Link)
	for range max(cfg.Workers, 1) {
		n.workers = append(n.workers, new(worker))
	}
	return n
}

// Now is the true time since the start. Inside a window, use [Host.TrueNow].
func (n *Network) Now() time.Duration { return time.Duration(n.now.Load()) }

// SetLink changes what datagrams meet from now on.
func (n *Network) SetLink(link Link) {
	link.Latency = max(link.Latency, MinLatency)
	n.link = link
}

// After calls fn after d, with every host halted at that instant.
func (n *Network) After(d time.Duration, fn func()) { n.timers.add(timer{at: n.Now() + d, fn: fn}) }

// Every is After, again and again.
func (n *Network) Every(period time.Duration, fn func()) {
	n.timers.add(timer{at: n.Now() + period, period: period, fn: fn})
}

// Run advances time by d.
func (n *Network) Run(d time.Duration) { n.RunUntil(func() bool { return false }, d) }

// RunUntil advances time until cond holds, which it reports, or by limit. It
// asks cond after each window, so it may overshoot by the network's latency.
func (n *Network) RunUntil(cond func() bool, limit time.Duration) bool {
	end := n.Now() + limit
	for !cond() {
		if n.Now() >= end {
			return false
		}
		if !n.advance(end) {
			n.now.Store(int64(end))
		}
	}
	return true
}

func (n *Network) await(ctx context.Context, done <-chan struct{}) error {
	for {
		select {
		case <-done:
			return nil
		default:
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case n.running:
			return errors.New("simnet: cannot wait from inside a run")
		case !n.advance(host.Never):
			return errors.New("simnet: waiting on a network in which nothing more will happen")
		}
	}
}

// advance runs the next window or timer before end, if there is one.
func (n *Network) advance(end time.Duration) bool {
	if n.running {
		panic("simnet: a run inside a run")
	}
	n.running = true
	defer func() { n.running = false }()

	if n.stale.Swap(false) {
		for i, s := range n.sites {
			n.next[i], _ = s.nextEvent()
		}
	}
	start := host.Never
	for _, t := range n.next {
		start = min(start, t)
	}
	start = max(start, n.Now())
	if t := n.timers.next(); t <= start && t < end {
		n.now.Store(int64(max(t, n.Now())))
		n.timers.fire(n.Now())
		return true
	}
	if start >= end {
		return false
	}
	n.now.Store(int64(start))
	end = min(end, start+n.link.Latency, n.timers.next())
	n.runWindow(end)
	n.now.Store(int64(end))
	return true
}

// sitesPerWorker is the least work that repays starting a goroutine.
const sitesPerWorker = 16

func (n *Network) runWindow(end time.Duration) {
	n.due = n.due[:0]
	for i, t := range n.next {
		if t < end {
			n.due = append(n.due, n.sites[i])
		}
	}
	n.taken.Store(0)
	if extra := min(len(n.workers), len(n.due)/sitesPerWorker) - 1; extra > 0 {
		var wg sync.WaitGroup
		for _, w := range n.workers[1 : 1+extra] {
			wg.Go(func() { n.work(w, end) })
		}
		n.work(n.workers[0], end)
		wg.Wait()
	} else {
		n.work(n.workers[0], end)
	}
	for _, s := range n.due {
		n.flush(s)
	}
}

// worker is the scratch memory of one goroutine.
type worker struct {
	out   host.Outbox
	spare []byte
	_     [64]byte // keeps workers off each other's cache lines
}

func (n *Network) work(w *worker, end time.Duration) {
	for {
		i := int(n.taken.Add(1)) - 1
		if i >= len(n.due) {
			return
		}
		s := n.due[i]
		n.next[s.index] = s.run(w, end)
	}
}

func (n *Network) markStale() {
	if !n.stale.Load() {
		n.stale.Store(true)
	}
}
