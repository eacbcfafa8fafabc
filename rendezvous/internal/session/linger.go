package session

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/messaging"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
)

const (
	// lingerLimit is enough for a full queue of messages at the default feed limit,
	// even if half of the packets are lost.
	lingerLimit = 15 * time.Second
	// A peer that has been silent for lingerSilence is gone, or is dialling again.
	lingerSilence = 5 * time.Second
	lingerTick    = 10 * time.Millisecond
)

// Remnant is what remains of a session whose player has been removed. It takes only
// pings and acknowledgements, so the player has no more effect on its room.
type Remnant struct {
	link
	mailbox  *messaging.Mailbox
	why      wire.Closed
	takeBack func()
	deadline time.Duration
}

// Remnant takes over the streams of a session that is about to be closed. TakeBack is
// as for [messaging.Mailbox.Shut].
func (s *Session) Remnant(why wire.Closed, takeBack func()) *Remnant {
	r := &Remnant{link: s.link, mailbox: s.mailbox, why: why, takeBack: takeBack, deadline: s.lane.Pace.Now + lingerLimit}
	r.pingedAt, s.control = 0, reliable.Conn{}
	r.mailbox.SetPaused(false)
	r.mailbox.CloseReceive()
	return r
}

// Lingering keeps the connections of removed players until their last messages are
// confirmed. Only then is a peer told that it is out. It may be used between steps, so
// its packets wait for [Lingering.Flush].
type Lingering struct {
	pace   *pacing.Pacer
	limit  int // bytes a second to one peer
	byConn map[secure.ConnID]*Remnant
	all    []*Remnant // oldest first
	nextAt time.Duration
	queued []host.Datagram
}

// NewLingering returns an empty set.
func NewLingering(pace *pacing.Pacer, limit int) *Lingering {
	return &Lingering{pace: pace, limit: limit, byConn: map[secure.ConnID]*Remnant{}}
}

// Add delivers a remnant's messages, and then the reason for its end.
func (l *Lingering) Add(r *Remnant) {
	if r.mailbox.Flushed() {
		l.finish(r)
	} else {
		l.byConn[r.secure.ID()], l.all = r, append(l.all, r)
	}
}

// Find returns the remnant of a connection, or nil.
func (l *Lingering) Find(id secure.ConnID) *Remnant { return l.byConn[id] }

// Empty reports whether no connection lingers.
func (l *Lingering) Empty() bool { return len(l.all) == 0 }

// Step queues what is due, and returns when it next wants to run.
func (l *Lingering) Step() time.Duration {
	if now := l.pace.Now; now >= l.nextAt && !l.Empty() {
		l.nextAt = now + lingerTick
		var over []*Remnant
		l.all = slices.DeleteFunc(l.all, func(r *Remnant) bool {
			if r.mailbox.Flushed() || now >= min(r.deadline, r.heard+lingerSilence) {
				over = append(over, r)
				return true
			}
			l.transmit(r)
			return false
		})
		// The game may kick another player meanwhile, which adds to the list.
		for _, r := range over {
			l.finish(r)
		}
	}
	if l.Empty() {
		return host.Never
	}
	return l.nextAt
}

// Abandon queues what the feed limit allows just once, for a server that cannot wait.
func (l *Lingering) Abandon() {
	for !l.Empty() {
		r := l.all[0]
		l.all = l.all[1:]
		l.transmit(r)
		l.finish(r)
	}
}

// SayClosed tells a peer why its connection is over. If that is lost, the peer's
// next packet draws a reset, and it learns the same from its next hello.
func (l *Lingering) SayClosed(s *secure.Session, to host.Endpoint, why wire.Closed) {
	for range 2 {
		packet := s.Seal(why.Append(secure.Begin(make([]byte, 0, secure.Overhead+8+len(why.Text)))))
		l.queued = append(l.queued, host.Datagram{Endpoint: to, Data: packet})
	}
}

// Flush sends the packets that have been queued.
func (l *Lingering) Flush(out *host.Outbox) {
	for _, d := range l.queued {
		out.Send(d.Endpoint, d.Data)
	}
	l.queued = nil
}

func (l *Lingering) transmit(r *Remnant) {
	for pace := l.pace; r.budget.ReadyAt() <= pace.Now; {
		packet := r.nextPacket(pace)
		if packet == nil {
			return
		}
		r.budget.Spend(pace.Now, r.endpoint.WireSize(len(packet)), l.limit)
		l.queued = append(l.queued, host.Datagram{Endpoint: r.endpoint, Data: packet})
	}
}

func (l *Lingering) finish(r *Remnant) {
	delete(l.byConn, r.secure.ID())
	l.SayClosed(r.secure, r.endpoint, r.why)
	r.control.Close()
	r.mailbox.Shut(r.takeBack)
}

// Receive takes a datagram. It skips what is malformed, since the sender is out already.
func (r *Remnant) Receive(now time.Duration, datagram []byte) {
	packet, err := r.secure.Open(datagram)
	if err != nil {
		return
	}
	r.heard = now
	r.received++
	for records := wire.NewReader(packet.Payload); records.More(); {
		switch t, body := records.Record(); t {
		case wire.TypePing:
			ping := wire.NewReader(body)
			r.pinged(ping.Ping(), now)
		case wire.TypeControl:
			_ = r.control.Receive(now, body)
		case wire.TypeMessages:
			_ = r.mailbox.Receive(now, body)
		case wire.TypeBye:
			r.deadline = now
		}
	}
}

// nextPacket returns a sealed packet, or nil if nothing is due.
func (r *Remnant) nextPacket(pace *pacing.Pacer) []byte {
	stream, record := &r.mailbox.Conn, wire.TypeMessages
	if r.control.Confirmed(0) == 0 { // A peer takes no messages before it has the first batch.
		stream, record = &r.control, wire.TypeControl
	}
	if r.pingedAt == 0 && pace.Now < stream.Due() {
		return nil
	}
	b := r.appendPong(secure.Begin(make([]byte, 0, host.MaxDatagram)), pace)
	r.pingedAt = 0
	space := secure.HeaderSize + secure.MaxPayload - len(b) - wire.RecordOverhead
	b, start := wire.Begin(b, record)
	if b = wire.EndUnlessEmpty(stream.AppendFrame(b, pace.Now, space), start); len(b) == secure.HeaderSize {
		return nil
	}
	return r.secure.Seal(b)
}
