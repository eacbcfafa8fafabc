// Package messaging is everything that a game says besides its state: actions, cues,
// messages and its own fields. Together they keep to a share of the budget,
// and each takes a direct link where there is one, and otherwise the server.
package messaging

import (
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/attention"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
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
	Ranking  *attention.Ranking
	Avatar   *avatar.Avatar
	Riders   *riding.Riders
	Pool     *reliable.Pool
	Reporter *audit.Reporter
	Self     game.ID
	// Share is the part of the budget that it may take from states.
	Share float64

	// Wake has the next sends made now rather than at the tick.
	Wake func()
}

// Messenger gives each kind its turn.
type Messenger struct {
	Actions, Unreliable *Actions
	Cues                *Cues
	Streams             *Streams
	Fields              *Fields

	courier *courier
	stream  wire.StreamID // the server's name for our messages with it
}

// New returns a messenger, which it makes the rider of the links.
func New(cfg Config) *Messenger {
	c := &courier{Config: cfg, share: share{clock: cfg.Clock, socket: cfg.Socket, fraction: cfg.Share}}
	m := &Messenger{courier: c,
		Actions: newActions(c, &plainActions), Unreliable: newActions(c, &unreliableMessages),
		Streams: newStreams(c), Fields: newFields(c),
	}
	m.Cues = newCues(c, m.Fields.Own())
	cfg.Links.SetRider(m)
	return m
}

// Send sends what the share allows: actions first, then fields, cues, and unreliable
// and reliable messages.
func (m *Messenger) Send() {
	server := m.courier.Uplink
	server.ExpireParcel()
	m.courier.flushLink()
	m.Actions.send()
	m.Fields.send()
	m.Cues.send()
	m.Unreliable.send()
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
	case wire.TypeUnreliable:
		err = m.Unreliable.receive(from, body)
	case wire.TypeCue:
		if !relayed {
			err = m.Cues.receive(from, body)
		}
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

// RiderSize implements [links.Rider].
func (m *Messenger) RiderSize(i players.Index) int {
	size := m.parcelSize(i)
	if cues := m.Cues.size(i); size+cues <= maxParcel {
		size += cues
	}
	return size
}

// parcelSize is the size of the parcel for a link, or else of an acknowledgement
// that is waiting for a ride.
func (m *Messenger) parcelSize(i players.Index) int {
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
	c, id, parcel := m.courier, m.courier.Table.ID(i), m.parcelSize(i)
	if size > parcel {
		b = m.Cues.appendOwed(b, i)
	}
	switch {
	case c.parcelFor(id):
		b, c.parcel = append(b, c.parcel...), c.parcel[:0]
	case parcel > 0:
		c.charge(parcel, false)
		b = m.Streams.byPlayer[id].appendFrame(b, c.Clock.Now(), parcel-2)
	}
	return b
}
