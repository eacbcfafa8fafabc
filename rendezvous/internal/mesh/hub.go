package mesh

import (
	"math/rand/v2"
	"slices"
	"time"
)

// How long memberlist takes to notice that a node has gone, and that it is back.
const (
	hubDetect = 6 * time.Second
	hubRejoin = 2*rejoinPeriod + streamTimeout
)

// Hub is a cluster's network in memory, for virtual time. Its nodes must share
// one goroutine. The zero value is ready, and loses nothing.
type Hub struct {
	Latency, Jitter time.Duration
	Loss            float64 // from 0 to 1
	Seed            uint64
	// Clock is the true time, for nodes whose own clocks differ.
	Clock func() time.Duration

	rand  *rand.Rand
	now   time.Duration
	ports []*Port
}

// Port is a [Transport] on a [Hub].
type Port struct {
	hub    *Hub
	id     NodeID
	side   int
	closed bool
	views  map[NodeID]*view
	inbox  []parcel // by arrival
	// Received counts the bytes of messages delivered.
	Received int
}

// view is what one node believes of another.
type view struct {
	up     bool
	agreed time.Duration // when the belief was last true
}

type parcel struct {
	at   time.Duration
	data []byte
}

// Open is an [Opener].
func (h *Hub) Open(id NodeID) Transport {
	if h.rand == nil {
		h.rand = rand.New(rand.NewPCG(h.Seed, 0))
	}
	p := &Port{hub: h, id: id, views: map[NodeID]*view{}}
	h.ports = append(h.ports, p)
	return p
}

// Port returns the i-th node that was opened.
func (h *Hub) Port(i int) *Port { return h.ports[i] }

// SetSide partitions the network: only nodes on one side reach each other. All
// start on side 0.
func (p *Port) SetSide(side int) { p.side = side }

func (p *Port) reaches(q *Port) bool { return p.side == q.side && !p.closed && !q.closed }

// Addr implements [Transport].
func (p *Port) Addr() string { return "hub/" + p.id.String() }

// Close implements [Transport].
func (p *Port) Close() error {
	p.closed, p.inbox = true, nil
	return nil
}

// Send implements [Transport].
func (p *Port) Send(to NodeID, message []byte) {
	h := p.hub
	for _, q := range h.ports {
		if q.id != to || !p.reaches(q) || h.rand.Float64() < h.Loss {
			continue
		}
		at := h.now + h.Latency + time.Duration(h.rand.Float64()*float64(h.Jitter))
		i := len(q.inbox)
		for i > 0 && q.inbox[i-1].at > at {
			i--
		}
		q.inbox = slices.Insert(q.inbox, i, parcel{at, slices.Clone(message)})
	}
}

// Reopen implements [Transport]. A hub has no streams.
func (p *Port) Reopen(NodeID) {}

// Poll implements [Transport].
func (p *Port) Poll(now time.Duration, dst []Event) []Event {
	if p.hub.Clock != nil {
		now = p.hub.Clock()
	}
	p.hub.now = now
	for len(p.inbox) > 0 && p.inbox[0].at <= now {
		dst = append(dst, Event{Kind: Data, Data: p.inbox[0].data})
		p.Received += len(p.inbox[0].data)
		p.inbox[0], p.inbox = parcel{}, p.inbox[1:]
	}
	for _, q := range p.hub.ports {
		if q == p {
			continue
		}
		v, met := p.views[q.id]
		if !met {
			v = &view{}
			p.views[q.id] = v
		}
		switch reached := p.reaches(q); {
		case reached == v.up:
			v.agreed = now
		case reached && (!met || now-v.agreed >= hubRejoin):
			v.up, v.agreed = true, now
			dst = append(dst, Event{Kind: Up, Node: q.id})
		case !reached && (now-v.agreed >= hubDetect || q.closed && p.side == q.side):
			v.up, v.agreed = false, now
			dst = append(dst, Event{Kind: Down, Node: q.id})
		}
	}
	return dst
}
