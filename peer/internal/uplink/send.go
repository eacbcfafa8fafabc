package uplink

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/socket"
)

const (
	// The first pings come quickly, so that the clock soon has a good reading.
	quickPings     = 6
	quickPingEvery = 150 * time.Millisecond
	// packetGap is the least between two packets that are not full, and fullGap the
	// mean between full ones. That keeps bulk under the 400 a second that a server takes.
	packetGap = 25 * time.Millisecond
	fullGap   = 3 * time.Millisecond
	// ParcelLife is how long posted records wait for the budget before they count as lost.
	ParcelLife = 500 * time.Millisecond
	// maxInvites is how many invitations may wait for a packet.
	maxInvites = 32
	// writeChannel keeps a large write of fields from holding up the feed's asks.
	writeChannel reliable.Channel = 1

	// ByeSize is a goodbye with nothing in it.
	ByeSize = secure.Overhead + 2
)

// Payload is what the rest of the peer has to tell the server. It is asked only
// when a packet is about to leave, so that only the latest of each value is sent.
type Payload interface {
	// Ready holds back the first packet, which makes the player known to others.
	Ready() bool
	// AppendReport appends the player's state. The next is expected after horizon.
	AppendReport(b []byte, horizon time.Duration) []byte
	// AppendControl appends the records of the next control batch, if any.
	AppendControl(b []byte) []byte

	// These are for the acknowledgements of entities.
	AckAt() time.Duration
	AckSize() int
	AppendAck(b []byte) []byte
}

// sender is what waits for the next packet.
type sender struct {
	urgent   bool // that packet should not wait for a report
	reports  reports
	invites  []invite
	parcel   []byte // records of actions and messages
	parcelAt time.Duration
	scratch  []byte

	byes      int // goodbyes left to send
	lastWords []byte
}

type invite struct {
	to     game.ID
	wanted bool
}

// Expedite has a packet sent as soon as may be.
func (s *sender) Expedite() { s.urgent = true }

// ExpediteReport has a report sent as soon as the fastest tier allows.
func (s *sender) ExpediteReport() { s.reports.expedite() }

// InviteRoom is how many more invitations may wait.
func (s *sender) InviteRoom() int { return maxInvites - len(s.invites) }

// Invite has the server tell a player whether we want a link to it.
func (s *sender) Invite(to game.ID, wanted bool) {
	s.invites, s.urgent = append(s.invites, invite{to, wanted}), true
}

// Parcel returns the records that wait for the next packet. Append to them, and Post the result.
func (s *sender) Parcel() []byte { return s.parcel }

// Post replaces the parcel. It returns how many bytes that adds to what will be
// sent, and whether they need a packet of their own.
func (u *Uplink) Post(records []byte) (added int, alone bool) {
	if added = len(records) - len(u.parcel); added > 0 && len(u.parcel) == 0 {
		u.parcelAt, added, alone = u.cfg.Clock.Now(), u.conn.server.WireSize(added+secure.Overhead), true
	}
	u.parcel = records
	return added, alone
}

// ExpireParcel gives up on records that have waited too long.
func (u *Uplink) ExpireParcel() {
	if u.cfg.Clock.Now()-u.parcelAt > ParcelLife {
		u.parcel = u.parcel[:0]
	}
}

// Open reports whether the server has named this connection's stream of messages.
func (u *Uplink) Open() bool { return u.conn.open }

// Ready reports whether actions, messages and fields can go to the server, or through it.
func (u *Uplink) Ready() bool { return u.connected && u.conn.open }

// SentAt is when the last packet left.
func (u *Uplink) SentAt() time.Duration { return u.conn.sentAt }

// CanWrite reports whether the last Write has left, so that a new one would not
// wait behind it. Few enough may be unconfirmed that an outage leaves little to repeat.
func (u *Uplink) CanWrite() bool {
	return u.Ready() && u.conn.control.Unsent(writeChannel) == 0 && u.conn.control.Queued() <= 4*reliable.MaxWhole
}

// Write sends a record of changes to the player's fields, reliably. CanWrite must hold.
// A lazy one leaves as promptly, but its acknowledgement may wait for another packet.
func (u *Uplink) Write(record []byte, lazy bool) {
	send := u.conn.control.Send
	if lazy {
		send = u.conn.control.SendLazy
	}
	_ = send(writeChannel, record) // The queue is nearly empty, and fields are bounded.
	u.urgent = true
}

func (n *connection) pingPeriod(now time.Duration, s *socket.Socket) time.Duration {
	switch {
	case now-n.heard > serverSilence:
		return wire.Heartbeat - clock.Tick // A server in trouble is not helped by more.
	case n.pongs < quickPings:
		return quickPingEvery
	}
	return min(s.Upstream.ProbeEvery(), wire.Heartbeat-clock.Tick)
}

// pingDue also holds for a server that has been silent for longer than even a busy
// one should be. It answers pings that are so close together at once.
func (n *connection) pingDue(now time.Duration) bool {
	return now >= n.pingAt || now > max(n.heard+wire.MaxSilence, n.pingedAt)+quickPingEvery && now-n.heard < serverSilence
}

// Flush is Send, if anything has been posted or expedited.
func (u *Uplink) Flush() {
	if len(u.parcel) > 0 || u.urgent {
		u.Send()
	}
}

// Send sends one packet, if anything is due. All that is merely waiting rides along.
func (u *Uplink) Send() {
	n, now := u.conn, u.cfg.Clock.Now()
	switch {
	case n == nil || u.err != nil:
		return
	case n.server.Reliable():
		if u.cfg.Dial.Streams.Blocked(n.server) {
			return // What is due then is replaced by something newer, rather than queued.
		}
	case !u.joined && n.sent == 0 && !u.cfg.Payload.Ready():
		return
	}
	inStep := u.inStep()
	report, ping := inStep && now >= u.reports.due-clock.Tick/2, n.pingDue(now)
	urgent := u.urgent || now >= n.control.Due() || inStep && (now >= u.cfg.Payload.AckAt() || len(u.parcel) > 0 && u.Ready())
	full := n.pace.Ready(now, clock.Tick) && max(n.control.Want(now), len(u.parcel)) >= reliable.MaxWhole/2
	if !report && !ping && (!urgent || now-n.sentAt < packetGap && !full) {
		return
	}
	// A ping or a report that is nearly due goes now, rather than in a packet of its own.
	ping = ping || n.pongs >= quickPings && now >= n.pingAt-(n.pingAt-n.pingedAt)/4
	report = report || inStep && ping && (n.pongs < quickPings || now >= u.reports.due-u.reports.period(now)/4)
	if !u.sendPacket(ping, report) {
		return
	}
	n.sent++
	n.pace.Spend(now, fullGap)
	n.sentAt, n.echo, u.urgent, u.invites = now, 0, false, u.invites[:0]
	if report {
		u.reports.sent(now)
	}
	if ping {
		u.cfg.Socket.Upstream.Probe(now)
		n.pingedAt, n.pingAt = now, now+n.pingPeriod(now, u.cfg.Socket)
	}
}

// sendPacket reports whether the budget had room.
func (u *Uplink) sendPacket(ping, report bool) bool {
	n, now, payload := u.conn, u.cfg.Clock.Now(), u.cfg.Payload
	b := secure.Begin(u.cfg.Socket.Buffer())
	if ping {
		b = wire.Ping{Micros: micros(now), Sent: n.sent + 1}.Append(b)
	}
	if b = n.echo.Append(b, wire.TypeEcho); report {
		b = payload.AppendReport(b, u.reports.horizon(now))
	}
	for _, v := range u.invites {
		b = wire.AppendInvite(b, v.to, v.wanted)
	}
	u.queueControl()

	// Writing the rest changes what it comes from, so it is first measured and admitted.
	room := secure.HeaderSize + secure.MaxPayload - len(b)
	acks, control, parcel := payload.AckSize(), n.control.Fill(now), len(u.parcel)
	if control > 0 {
		control = min(control+wire.RecordOverhead, room-acks)
	}
	if !u.inStep() || !u.Ready() || parcel > room-acks-control {
		parcel = 0
	}
	if !u.cfg.Socket.Admit(n.server, len(b)+secure.Overhead-secure.HeaderSize+acks+control+parcel) {
		return false
	}
	if acks > 0 {
		b = payload.AppendAck(b)
	}
	if control > 0 {
		var start int
		b, start = wire.Begin(b, wire.TypeControl)
		b = wire.EndUnlessEmpty(n.control.AppendFrame(b, now, control-wire.RecordOverhead), start)
	}
	if parcel > 0 {
		b, u.parcel = append(b, u.parcel...), u.parcel[:0]
	}
	u.cfg.Socket.Send(n.server, n.session.Seal(b), 0)
	return true
}

// queueControl puts what the server has not been told into one batch, unless the
// connection is stalled.
func (u *Uplink) queueControl() {
	control := &u.conn.control
	if control.Queued() > 8*reliable.MaxWhole {
		return
	}
	// Neither send can fail: the queue is nearly empty, and a batch is far below the limit.
	if u.scratch = u.cfg.Payload.AppendControl(u.scratch[:0]); len(u.scratch) > 0 && u.urgent {
		_ = control.Send(0, u.scratch)
	} else if len(u.scratch) > 0 {
		_ = control.SendLazy(0, u.scratch)
	}
}

// Leave stops the uplink, and has SendGoodbye tell the server. That is done three
// times, since nobody waits to hear whether it arrived. The server takes lastWords
// from the first copy that it gets.
func (u *Uplink) Leave(err error, lastWords []byte) {
	if u.err == nil && u.conn != nil {
		u.byes, u.lastWords = 3, lastWords
	}
	u.Stop(err)
}

// SendGoodbye sends the goodbyes that the budget has room for.
func (u *Uplink) SendGoodbye() {
	for n, s := u.conn, u.cfg.Socket; u.byes > 0; {
		switch {
		case s.AdmitUnpaced(n.server, ByeSize+len(u.lastWords)):
			b := append(secure.Begin(s.Buffer()), u.lastWords...)
			s.Send(n.server, n.session.Seal(wire.AppendRecord(b, wire.TypeBye, nil)), 0)
			u.byes--
		case u.lastWords == nil:
			return
		default:
			u.lastWords = nil // The budget may still have room for a bare goodbye.
		}
	}
}
