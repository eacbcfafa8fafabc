// Package frontend takes each datagram that reaches the server to where it belongs: a
// session's lane, a lingering connection, the handshake, or the STUN responder. It keeps the
// table of connections, and counts the traffic.
package frontend

import (
	"io"
	"time"

	"github.com/throngnet/throng/internal/flat"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/admission"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/session"
)

// Traffic counts datagrams, with their headers.
type Traffic struct{ Packets, Bytes uint64 }

func (t *Traffic) add(d *host.Datagram) {
	t.Packets++
	t.Bytes += uint64(d.WireSize(len(d.Data)))
}

// Stats is what a front end has counted.
type Stats struct {
	Sent, Received Traffic
	Dropped        session.Drops
	Refusals       uint64
}

// Config is what a front end works with.
type Config struct {
	Key  *keys.Server
	Rand io.Reader
	// STUNPort is the first of the ports that answer only STUN, or zero.
	STUNPort uint16
	Pace     *pacing.Pacer
	// Limit is the most bytes a second sent to one peer.
	Limit  int
	Policy *admission.Policy
	// Join hands an admitted connection to its room, which calls [Frontend.Add]. It
	// returns nil if there is no session after all.
	Join func(*secure.Accepted[admission.Ticket]) *session.Session
}

// Frontend is the server's end of the socket. It is not safe for concurrent use.
type Frontend struct {
	// Lingering holds the connections of players who have been removed.
	Lingering *session.Lingering

	cfg       Config
	pace      *pacing.Pacer
	gate      *secure.Gate[admission.Ticket]
	stun      punch.STUNServer
	sessions  flat.Map[uint64, route] // by secure.ConnID
	stats     Stats
	steppedAt time.Duration
	out       *host.Outbox // of this step
	queued    int          // the datagrams that were in the outbox before this step
	routes    []route      // scratch
}

// route repeats a session's lane, so that routing need not wait for the session's memory.
type route struct {
	session *session.Session
	lane    *session.Lane
}

// New returns a front end with no connections.
func New(cfg Config) (f *Frontend, err error) {
	f = &Frontend{Lingering: session.NewLingering(cfg.Pace, cfg.Limit), cfg: cfg, pace: cfg.Pace}
	f.stun.NextPort, f.steppedAt, f.pace.ResumedAt = cfg.STUNPort, f.pace.Now, f.pace.Now-wire.PlayerTimeout
	f.gate, err = secure.NewGate(secure.GateConfig[admission.Ticket]{
		Key: cfg.Key, Versions: wire.Versions(), Rand: cfg.Rand, Admit: cfg.Policy.Admit,
		InUse: func(id secure.ConnID) bool { return f.routeOf(id).session != nil || f.Lingering.Find(id) != nil },
	})
	return f, err
}

// Add starts routing datagrams to a session.
func (f *Frontend) Add(s *session.Session) {
	f.sessions.Put(uint64(s.Secure().ID()), route{s, s.Lane()})
	f.cfg.Policy.CountConnection(s.Endpoint().Addr, 1)
	f.pace.Local++
}

// Remove closes a session, and stops routing datagrams to it.
func (f *Frontend) Remove(s *session.Session) {
	s.Close()
	f.sessions.Delete(uint64(s.Secure().ID()))
	f.cfg.Policy.CountConnection(s.Endpoint().Addr, -1)
	f.pace.Local--
}

func (f *Frontend) routeOf(id secure.ConnID) route {
	r, _ := f.sessions.Get(uint64(id))
	return r
}

// Trim makes the table of connections no larger than it needs to be.
func (f *Frontend) Trim() {
	old := f.sessions
	f.sessions = flat.Map[uint64, route]{}
	for r := range old.Values() {
		f.sessions.Put(uint64(r.session.Secure().ID()), r)
	}
}

// BeginStep takes the outbox of a step.
func (f *Frontend) BeginStep(out *host.Outbox) {
	// A server with players steps every second, so a longer gap was a stall of its own.
	if f.pace.Now-f.steppedAt > wire.LongSilence && f.sessions.Len() > 0 {
		f.pace.ResumedAt = f.pace.Now
	}
	f.steppedAt, f.out, f.queued = f.pace.Now, out, len(out.Datagrams)
}

// EndStep sends the last packets of closed connections, and counts all that the step sent.
func (f *Frontend) EndStep() {
	out := f.out
	f.Lingering.Flush(out)
	for i := f.queued; i < len(out.Datagrams); i++ {
		f.stats.Sent.add(&out.Datagrams[i])
	}
}

// Expire forgets the handshakes that were never finished. Call it about once a second.
func (f *Frontend) Expire() { f.gate.Expire(f.pace.Now) }

// Receive takes a step's datagrams. Those of sessions wait in their lanes.
func (f *Frontend) Receive(in []host.Datagram) {
	// In a loop of their own, the look-ups wait for memory all at once.
	routes := f.routes[:0]
	for i := range in {
		id, _ := secure.ConnIDOf(in[i].Data)
		routes = append(routes, f.routeOf(id))
	}
	for i := range in {
		f.route(&in[i], routes[i])
	}
	f.cfg.Policy.Decided(func(who keys.Public) { f.gate.Reconsider(f.pace.Now, who, f.out) })
	clear(routes)
	f.routes = routes
}

func (f *Frontend) route(d *host.Datagram, to route) {
	f.stats.Received.add(d)
	switch out := f.out; {
	case len(d.Data) > host.MaxDatagram:
		f.stats.Dropped.Oversized++
	case secure.Is(d.Data):
		id, _ := secure.ConnIDOf(d.Data)
		if to.session == nil {
			to = f.routeOf(id) // It may have joined in this step.
		}
		if to.session != nil {
			to.lane.Enqueue(to.session, d)
		} else if r := f.Lingering.Find(id); r != nil {
			r.Receive(f.pace.Now, d.Data)
		} else if a := f.gate.Receive(f.pace.Now, d.Endpoint, d.Data, out); a != nil {
			f.accept(a, d)
		}
	case len(d.Data) > 0 && wire.IsSTUN(d.Data[0]):
		if answer := f.stun.Answer(out.Buffer(), d.Data, d.Addr); answer != nil {
			out.Send(d.Endpoint, answer)
			return
		}
		fallthrough
	default:
		f.stats.Dropped.Malformed++
	}
}

// accept takes in a connection whose first transport packet has come.
func (f *Frontend) accept(a *secure.Accepted[admission.Ticket], d *host.Datagram) {
	if refusal := f.cfg.Policy.Confirm(&a.Ticket, a.Addr); refusal != nil {
		f.stats.Refusals++
		f.Lingering.SayClosed(a.Session, a.Endpoint, wire.Closed{Reason: refusal.Code, Text: refusal.Text})
	} else if s := f.cfg.Join(a); s != nil {
		s.ReceivePacket(d, a.First)
	}
}

// Stats returns the counts, with those of the handshake and without the lanes' drops.
func (f *Frontend) Stats() Stats {
	stats, gate := f.stats, f.gate.Stats()
	stats.Refusals += gate.Refusals
	stats.Dropped.Malformed += gate.Malformed
	stats.Dropped.Forged += gate.Forged
	stats.Dropped.Limited += gate.Throttled
	return stats
}
