package peer

import (
	"errors"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// The first pings come quickly, so that the clock soon has a good reading.
	quickPings     = 6
	quickPingEvery = 150 * time.Millisecond
	// serverGap is the least between two packets to the server that are not full.
	serverGap = 25 * time.Millisecond
	// fullGap is the mean gap between full ones, and fullBurst how far ahead of that
	// they may run. It keeps bulk under the 400 packets a second that a server takes.
	fullGap   = 3 * time.Millisecond
	fullBurst = tick
)

// connection is one session with one server.
type connection struct {
	session *secure.Session
	addr    netip.AddrPort
	control reliable.Conn
	heard   time.Duration
	sentAt  time.Duration
	echo    wire.Challenge
	// ending is set once the server has asked us to go elsewhere.
	ending bool
	// draining asks the same, but only once the messages under way are confirmed.
	draining bool

	sent     uint16        // packets
	fullPaid time.Duration // when the packets so far are paid for, at fullGap each
	// stale is set once we have forgotten a player whom the server believes we know.
	// Only a new connection, which describes everyone afresh, can mend that.
	stale    bool
	pingAt   time.Duration
	pingedAt time.Duration
	pongs    int
	lastPong wire.Pong

	known
}

func newConnection(c *core, addr netip.AddrPort, s *secure.Session) *connection {
	n := &connection{session: s, addr: addr, heard: c.now}
	n.control.Init(&c.reliable, 1)
	n.init()
	return n
}

// worried reports whether to ask for a word from a server that has been silent
// for longer than even a busy one should be. It answers such close pings at once.
func (n *connection) worried(now time.Duration) bool {
	return now > max(n.heard+wire.MaxSilence, n.pingedAt)+quickPingEvery && now-n.heard < serverSilence
}

// countDrop counts an error of package secure.
func (m *meter) countDrop(err error) {
	switch {
	case errors.Is(err, secure.ErrForged):
		m.drops.Forged++
	case errors.Is(err, secure.ErrReplayed):
		m.drops.Replayed++
	case errors.Is(err, secure.ErrUnknown):
		m.drops.Unknown++
	default:
		m.drops.Malformed++
	}
}

func (c *core) receiveFromServer(at time.Duration, _ netip.AddrPort, b []byte) {
	u := &c.uplink
	n := u.conn
	if c.receiveAnswer(b) {
		return
	}
	if n == nil {
		c.meter.drops.Unknown++
		return
	}
	if n.session.IsReset(b) {
		if u.dialAt > c.now+time.Second {
			u.dialAt = 0 // A server is there again, so there is no need to back off.
		}
		c.redial(time.Second)
		return
	}
	p, err := n.session.Open(b)
	if err != nil {
		c.meter.countDrop(err)
		return
	}
	revived := c.now-n.heard > serverSilence
	n.heard = c.now
	n.control.AwaitLazyAcks(0)
	if n.stale {
		if revived {
			u.dials, u.dialAt = nil, 0 // Their retries have backed off.
		}
		c.redial(time.Second)
		return
	}
	if !n.ending && !u.spent {
		u.dials, u.dialAt = nil, 0 // it is still there after all
	}
	r := wire.NewReader(p.Payload)
	for r.More() && c.err == nil {
		t, body := r.Record()
		if c.receiveServerRecord(at, t, body) != nil || r.Err() != nil {
			c.meter.drops.Malformed++
		}
	}
	if c.inStep() {
		c.applyControl()
		c.setConnected(n.begun)
	}
}

// inStep reports whether our clock is this server's, so that its stamps mean something.
func (c *core) inStep() bool { return c.uplink.conn.pongs > 0 && !c.uplink.spent && c.err == nil }

func (c *core) receiveServerRecord(at time.Duration, t wire.Type, body []byte) error {
	n, r := c.uplink.conn, wire.NewReader(body)
	switch t {
	case wire.TypePong:
		if pong := r.Pong(); r.Err() == nil {
			c.ponged(at, &pong)
		}
	case wire.TypeControl:
		return n.control.Receive(c.now, body)
	case wire.TypeQuiet:
		n.heard = c.now + wire.LongSilence - wire.MaxSilence
		n.control.AwaitLazyAcks(wire.LongSilence)
	case wire.TypeChallenge:
		n.echo, c.uplink.urgent = r.Challenge(), true
	case wire.TypeDemand:
		c.reports.demanded(c.now, r.Tier())
	case wire.TypeClosed:
		if closed := r.Closed(); r.Err() == nil {
			c.closedByServer(closed)
		}
	default:
		if c.inStep() {
			return c.receiveGameRecord(t, body)
		}
	}
	return r.Err()
}

func (c *core) receiveGameRecord(t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeUpdates:
		c.applyUpdates(&r)
	case wire.TypeRemovals:
		return c.entities.receiver.Removals(body)
	case wire.TypeEntities:
		return c.receiveEntities(body)
	case wire.TypeRelay:
		for from := r.ID(); r.More(); {
			t, body := r.Record()
			if t == wire.TypeInvite {
				c.invited(from, body)
			} else {
				c.receiveRelayed(from, t, body)
			}
		}
	default:
		c.receiveTalk(0, t, body)
	}
	return r.Err()
}

func (c *core) closedByServer(closed wire.Closed) {
	if closed.Reason == 0 || passing(closed.Reason) && c.joined {
		c.uplink.conn.ending = true
		c.redial(time.Second)
		return
	}
	c.stop(refused(closed.Reason, closed.Text, c.joined))
}

func micros(t time.Duration) uint32 { return uint32(t / time.Microsecond) }

func (c *core) ponged(at time.Duration, p *wire.Pong) {
	u, n := &c.uplink, c.uplink.conn
	left := at - time.Duration(int32(micros(at)-p.Ping.Micros))*time.Microsecond
	rtt := max(at-left-p.AckDelay, 0)
	sent := int16(p.Ping.Sent - n.lastPong.Ping.Sent)
	if rtt > 2*wire.MaxSkew || n.pongs > 0 && sent <= 0 {
		return
	}
	if n.pongs == 0 {
		u.rtt = rtt
		n.control.Seed(rtt, u.loss)
	} else {
		arrived := min(float64(p.Received-n.lastPong.Received)/float64(sent), 1)
		u.loss += (1 - arrived - u.loss) * min(float64(sent)/32, 0.5)
	}
	u.rtt += (rtt - u.rtt) / 4
	n.pongs++
	n.lastPong = *p
	jumped, steppedBack := c.clock.read(clockReading{at: at, offset: time.Duration(p.Time) + rtt/2 - at, rtt: rtt})
	if c.paths.agent.SetRoomOffset(c.clock.offset); jumped {
		c.paths.congestion.reset()
	}
	if steppedBack {
		c.reincarnate()
	}
	c.paths.congestion.Delay(c.now, left, time.Duration(p.Time)-p.AckDelay-left)
	c.paths.congestion.down.Delay(c.now, at-time.Duration(p.Time), c.meter.down.ByteRate)
	n.pingAt = min(n.pingAt, n.pingedAt+c.pingEvery())
}

// sendToServer sends one packet to the server, if anything for it is due. All
// that is merely waiting rides along.
func (c *core) sendToServer() {
	u, n := &c.uplink, c.uplink.conn
	if n == nil || c.err != nil {
		return
	}
	if !c.joined && n.sent == 0 && !c.paths.discovery.Settled() {
		return // our first packet joins, and others should get a finished card
	}
	inStep := c.inStep()
	report, ping := inStep && c.reportDue(), c.now >= n.pingAt || n.worried(c.now)
	urgent := u.urgent || c.now >= n.control.Due() || inStep && (c.now >= c.entityAckAt() || c.serverTalkDue())
	full := c.now >= n.fullPaid && max(n.control.Want(c.now), len(c.talk.up.records)) >= reliable.MaxWhole/2
	if !report && !ping && (!urgent || c.now-n.sentAt < serverGap && !full) {
		return
	}
	// A heartbeat that is nearly due goes now, rather than in a packet of its own.
	ping = ping || n.pongs >= quickPings && c.now >= n.pingAt-(n.pingAt-n.pingedAt)/4

	b := secure.Begin(c.out.Buffer())
	if ping {
		b = wire.Ping{Micros: micros(c.now), Sent: n.sent + 1}.Append(b)
	}
	b = n.echo.Append(b, wire.TypeEcho)
	if report = report || inStep && ping && (n.pongs < quickPings || c.now >= c.reports.due-c.reports.period(c.now)/4); report {
		b = c.appendReport(b)
	}
	b = c.paths.chooser.appendInvites(b)
	c.queueControl()
	// The rest changes what it comes from, so it is measured before it is written.
	left := secure.HeaderSize + secure.MaxPayload - len(b)
	acks := c.entityAckSize()
	control := n.control.Fill(c.now)
	if control > 0 {
		control = min(control+wire.RecordOverhead, left-acks)
	}
	talk := 0
	if inStep {
		talk = c.serverTalkSize(left - acks - control)
	}
	if !c.admit(n.addr, len(b)+secure.Overhead-secure.HeaderSize+acks+control+talk) {
		return
	}
	if acks > 0 {
		b = c.appendEntityAck(b)
	}
	if control > 0 {
		var start int
		b, start = wire.Begin(b, wire.TypeControl)
		b = wire.EndUnlessEmpty(n.control.AppendFrame(b, c.now, control-wire.RecordOverhead), start)
	}
	if talk > 0 {
		b = c.appendServerTalk(b, talk)
	}
	c.transmit(n.addr, n.session.Seal(b), 0)

	n.sent++
	n.fullPaid = max(n.fullPaid, c.now-fullBurst) + fullGap
	c.paths.chooser.invites = c.paths.chooser.invites[:0]
	n.sentAt, n.echo, u.urgent = c.now, 0, false
	if report {
		c.reported()
	}
	if ping {
		c.paths.congestion.Probe(c.now)
		n.pingedAt, n.pingAt = c.now, c.now+c.pingEvery()
	}
}
