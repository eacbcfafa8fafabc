// Package messaging is everything that a game says besides its state: actions,
// reliable messages and its own fields. Together they keep to a share of the budget,
// and each takes a direct link where there is one, and otherwise the server.
package messaging

import (
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/peer/internal/uplink"
)

// Config is what messaging needs.
type Config struct {
	Clock    *clock.Clock
	Table    *players.Table
	Socket   *socket.Socket
	Events   *events.Queue
	Uplink   *uplink.Uplink
	Links    *links.Links
	Pool     *reliable.Pool
	Reporter *audit.Reporter
	Self     game.ID
	// Share is the part of the budget that it may take from states.
	Share float64
	// Interact raises the rank of a player to whom something was sent, or from whom it came.
	Interact func(id game.ID, sent bool)
	// Wake has the next sends made now rather than at the tick.
	Wake func()
}

// Messenger gives each kind its turn.
type Messenger struct {
	Actions *Actions
	Streams *Streams
	Fields  *Fields

	courier *courier
	stream  wire.StreamID // the server's name for our messages with it
}

// New returns a messenger, which it makes the rider of the links.
func New(cfg Config) *Messenger {
	c := &courier{Config: cfg, share: share{clock: cfg.Clock, socket: cfg.Socket, fraction: cfg.Share}}
	m := &Messenger{courier: c, Actions: newActions(c), Streams: newStreams(c), Fields: newFields(c)}
	cfg.Links.SetRider(m)
	return m
}

// Send sends what the share allows: actions first, then fields, then messages.
func (m *Messenger) Send() {
	server := m.courier.Uplink
	server.ExpireParcel()
	m.courier.flushLink()
	m.Actions.send()
	m.Fields.send()
	m.Streams.send()
	server.Flush()
	// Bulk takes as many packets in a tick as the budget allows.
	for len(server.Parcel()) == 0 && m.Streams.dataAt == m.courier.Clock.Now() && m.Streams.send() && len(server.Parcel()) > 0 {
		server.Send()
	}
}

// Receive takes a record from a player or, for zero, from the server. It ignores
// types that are not its own.
func (m *Messenger) Receive(from game.ID, t wire.Type, body []byte, relayed bool) {
	var err error
	switch t {
	case wire.TypeAction:
		err = m.Actions.receive(from, body)
	case wire.TypeMessages:
		err = m.Streams.receive(from, body, !relayed)
	}
	if err != nil {
		m.courier.Socket.Drops.Malformed++
		m.courier.Reporter.Report(from, "message format")
	}
}

// Resume takes up messages and fields on a new connection, whose stream has this name.
func (m *Messenger) Resume(stream wire.StreamID) {
	sameServer := stream == m.stream
	m.stream = stream
	m.Streams.resume(sameServer)
	m.Fields.resume(sameServer)
}

// RiderSize implements [links.Rider]. It wants room for the parcel, or else for
// an acknowledgement that is waiting for a ride.
func (m *Messenger) RiderSize(i players.Index) int {
	c := m.courier
	if id := c.Table.ID(i); c.parcelFor(id) {
		return len(c.parcel)
	} else if s := m.Streams.byPlayer[id]; s != nil && s.owesAck() {
		return 2 + s.AckSize(c.Clock.Now())
	}
	return 0
}

// AppendRider implements [links.Rider].
func (m *Messenger) AppendRider(b []byte, i players.Index, size int) []byte {
	c := m.courier
	if id := c.Table.ID(i); !c.parcelFor(id) {
		c.charge(size, false)
		return m.Streams.byPlayer[id].appendFrame(b, c.Clock.Now(), size-2)
	}
	b, c.parcel = append(b, c.parcel...), c.parcel[:0]
	return b
}
