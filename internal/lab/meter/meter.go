// Package meter counts a node's traffic at its socket, headers included, so that
// no figure depends on the node's own statistics.
package meter

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// Count is an amount of traffic.
type Count struct{ Packets, Bytes int64 }

// Add returns c+d.
func (c Count) Add(d Count) Count { return Count{c.Packets + d.Packets, c.Bytes + d.Bytes} }

// Sub returns c-d.
func (c Count) Sub(d Count) Count { return Count{c.Packets - d.Packets, c.Bytes - d.Bytes} }

// Max returns the greater of each.
func (c Count) Max(d Count) Count { return Count{max(c.Packets, d.Packets), max(c.Bytes, d.Bytes)} }

// Totals only grow, so that two readings give the traffic between them.
type Totals struct {
	Up, Down Count
	// FromServer is the bytes of Down that were not link packets.
	FromServer int64
	// Overdue adds up how long steps came after their deadlines, less [Slack] each.
	Overdue time.Duration
}

// Add returns t+u.
func (t Totals) Add(u Totals) Totals {
	return Totals{t.Up.Add(u.Up), t.Down.Add(u.Down), t.FromServer + u.FromServer, t.Overdue + u.Overdue}
}

// Sub returns t-u.
func (t Totals) Sub(u Totals) Totals {
	return Totals{t.Up.Sub(u.Up), t.Down.Sub(u.Down), t.FromServer - u.FromServer, t.Overdue - u.Overdue}
}

// Slack is how late a healthy host may be: one tick.
const Slack = time.Second / 64

// firstLinkByte is the least first byte of a packet between peers.
const firstLinkByte = 0x80

// Host is a host whose node is metered. Its readings are safe from any goroutine.
type Host struct {
	host.Host
	node node
}

// Wrap returns h with a meter on it.
func Wrap(h host.Host) *Host { return &Host{Host: h, node: node{deadline: host.Never}} }

// Start implements [host.Host].
func (h *Host) Start(n host.Node) {
	h.node.inner = n
	h.Host.Start(&h.node)
}

// Totals returns the traffic so far.
func (h *Host) Totals() Totals {
	h.node.mu.Lock()
	defer h.node.mu.Unlock()
	return h.node.totals
}

// Peak returns the most packets, and the most bytes, sent in any one second.
func (h *Host) Peak() Count {
	h.node.mu.Lock()
	defer h.node.mu.Unlock()
	return h.node.window.Peak
}

// Cut simulates a crash: the node is never stepped again, not even to say goodbye.
func (h *Host) Cut() { h.node.cut.Store(true) }

type node struct {
	cut      atomic.Bool
	inner    host.Node
	deadline time.Duration
	stepped  time.Duration
	queued   Count

	mu     sync.Mutex
	totals Totals
	window Window
}

func (n *node) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	if n.cut.Load() {
		return host.Never
	}
	var step Totals
	for i := range in {
		d := &in[i]
		size := int64(host.WireSize(d.Addr, len(d.Data)))
		step.Down = step.Down.Add(Count{1, size})
		if len(d.Data) > 0 && d.Data[0] < firstLinkByte {
			step.FromServer += size
		}
	}
	if now > n.deadline {
		step.Overdue = max(now-n.deadline-Slack, 0)
	}
	earlier := len(out.Datagrams)
	deadline := n.inner.Step(now, in, out)
	for i := earlier; i < len(out.Datagrams); i++ {
		d := &out.Datagrams[i]
		step.Up = step.Up.Add(Count{1, int64(host.WireSize(d.Addr, len(d.Data)))})
	}
	n.stepped, n.deadline, n.queued = now, max(deadline, now), step.Up
	n.mu.Lock()
	n.totals = n.totals.Add(step)
	n.mu.Unlock()
	return deadline
}

func (n *node) Sent(now time.Duration) {
	n.mu.Lock()
	n.window.Add(n.stepped, now, n.queued)
	n.mu.Unlock()
	n.queued = Count{}
	n.inner.Sent(now)
}

// Window finds the busiest sliding second. The zero value is ready.
type Window struct {
	Peak    Count
	sum     Count
	batches []batch
	head    int
}

type batch struct {
	latest time.Duration
	Count
}

// Add counts a batch that left at some time from earliest to latest. It assumes
// the worst: that this batch left early and all before it left late.
func (w *Window) Add(earliest, latest time.Duration, c Count) {
	for ; w.head < len(w.batches) && earliest-w.batches[w.head].latest >= time.Second; w.head++ {
		w.sum = w.sum.Sub(w.batches[w.head].Count)
	}
	if 2*w.head > len(w.batches) {
		w.batches, w.head = w.batches[:copy(w.batches, w.batches[w.head:])], 0
	}
	w.batches = append(w.batches, batch{latest, c})
	w.sum = w.sum.Add(c)
	w.Peak = w.Peak.Max(w.sum)
}
