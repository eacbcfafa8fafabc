package uplink

import (
	"errors"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/rtt"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/socket"
)

// connection is one session with one server.
type connection struct {
	session *secure.Session
	server  host.Endpoint
	control reliable.Conn
	heard   time.Duration
	echo    wire.Challenge // owed to the server

	begun    bool // the room's settings have come
	open     bool // the StreamID record has come, so messages may pass
	draining bool // the server wants us to go elsewhere, once our messages are confirmed
	ending   bool // we are looking for another server, though this one answers
	stale    bool // see Uplink.Resync

	sent   uint16 // packets
	sentAt time.Duration
	pace   ratelimit.Bucket

	pingAt, pingedAt time.Duration
	pongs            int
	lastPong         wire.Pong
}

// countDrop counts an error of package secure.
func countDrop(drops *socket.Drops, err error) {
	switch {
	case errors.Is(err, secure.ErrForged):
		drops.Forged++
	case errors.Is(err, secure.ErrReplayed):
		drops.Replayed++
	case errors.Is(err, secure.ErrUnknown):
		drops.Unknown++
	default:
		drops.Malformed++
	}
}

// Receive takes a datagram from a server that arrived at a local time. It reports
// whether that was part of a handshake, whose next step should not wait for a tick.
func (u *Uplink) Receive(at time.Duration, b []byte) (handshake bool) {
	switch k := u.dialer.find(b); {
	case k != nil:
		if session, over := u.dialer.receive(k, b); session != nil {
			u.welcomed(k, session)
		} else if over {
			u.endRound()
		}
		return true
	case u.conn == nil:
		u.cfg.Socket.Drops.Unknown++
	case u.conn.session.IsReset(b):
		u.dialer.redialSoon()
	default:
		if p, err := u.conn.session.Open(b); err != nil {
			countDrop(&u.cfg.Socket.Drops, err)
		} else {
			u.receivePacket(at, p.Payload)
		}
	}
	return false
}

// StreamEnded takes the news that a WebSocket has closed.
func (u *Uplink) StreamEnded(e host.Endpoint) {
	if u.conn != nil && e == u.conn.server {
		u.conn.ending = true
		u.setConnected(false)
		u.dialer.redialSoon()
	}
}

func (u *Uplink) welcomed(k *dial, session *secure.Session) {
	server, heard := k.server, time.Duration(0)
	u.lastDial, k.server = dial{url: k.url, server: server}, host.Endpoint{} // Its stream must outlive the round.
	u.dialer.cancel()
	if u.OnStream() {
		u.cfg.Dial.Streams.Drop(u.conn.server)
	}
	if u.conn != nil {
		heard = u.conn.heard
		u.conn.control.Close()
	}
	u.probes.connected(server, u.cfg.Clock.Now(), heard)
	// The server can say nothing until our first packet has reached it.
	u.conn = &connection{session: session, server: server, heard: u.cfg.Clock.Now() + u.dialer.knockTime}
	u.conn.control.Init(u.cfg.Pool, 1)
	u.conn.control.SetLossless(server.Reliable())
	u.urgent = true
	u.cfg.Clock.Rekeyed()
	u.cfg.Handler.Welcomed(server)
	u.cfg.Socket.ForgetPath()
}

func (u *Uplink) receivePacket(at time.Duration, records []byte) {
	n, now := u.conn, u.cfg.Clock.Now()
	revived := now-n.heard > serverSilence
	n.heard = now
	n.control.AwaitLazyAcks(0)
	n.control.Heard(now)
	if n.stale {
		if revived {
			u.dialer.cancel() // Its retries have backed off.
		}
		u.dialer.redial(time.Second)
		return
	}
	if !n.ending && !u.cfg.Clock.Rewound() && !u.dialer.probing {
		u.dialer.cancel() // The server is still there after all.
	}
	for r := wire.NewReader(records); r.More() && u.err == nil; {
		if t, body := r.Record(); u.receiveRecord(at, t, body) != nil || r.Err() != nil {
			u.cfg.Socket.Drops.Malformed++
		}
	}
	for u.inStep() {
		m, ok := n.control.Next()
		if !ok {
			u.setConnected(n.begun)
			return
		}
		if m.Channel == 0 { // The others are for later versions.
			// The handler may take another message from the pool, which would overwrite this one.
			u.scratch = append(u.scratch[:0], m.Data...)
			u.cfg.Handler.Batch(u.scratch)
		}
	}
}

// inStep reports whether our clock is this server's, so that its stamps mean something.
func (u *Uplink) inStep() bool { return u.conn.pongs > 0 && !u.cfg.Clock.Rewound() && u.err == nil }

func (u *Uplink) receiveRecord(at time.Duration, t wire.Type, body []byte) error {
	n, r, now := u.conn, wire.NewReader(body), u.cfg.Clock.Now()
	switch t {
	case wire.TypePong:
		if pong := r.Pong(); r.Err() == nil {
			u.receivePong(at, &pong)
		}
	case wire.TypeControl:
		return n.control.Receive(now, body)
	case wire.TypeQuiet:
		n.heard = now + wire.LongSilence - wire.MaxSilence
		n.control.AwaitLazyAcks(wire.LongSilence)
	case wire.TypeChallenge:
		n.echo, u.urgent = r.Challenge(), true
	case wire.TypeDemand:
		u.reports.demand(now, r.Tier())
	case wire.TypeClosed:
		switch closed := r.Closed(); {
		case r.Err() != nil:
		case closed.Reason == 0 || transient(closed.Reason) && u.joined:
			n.ending = true
			u.dialer.redial(time.Second)
		default:
			u.Stop(u.cfg.Refused(closed.Reason, closed.Text, u.joined))
		}
	default:
		if u.inStep() {
			return u.cfg.Handler.Record(t, body)
		}
	}
	return r.Err()
}

// Apply takes what a record of a control batch says about the connection itself.
func (u *Uplink) Apply(t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeSettings:
		u.conn.begun = true
		u.ExpediteReport()
	case wire.TypeStreamID:
		u.conn.open, u.parcel = true, u.parcel[:0]
	case wire.TypeObserved:
		if addrs := r.Addrs(); len(addrs) > 0 {
			u.observed = addrs[0]
		}
	case wire.TypeNodes:
		u.dialer.learn(r.Addrs())
	case wire.TypeWebNodes:
		u.dialer.learnWeb(r.WebNodes())
	case wire.TypeDrain:
		u.conn.draining = true
	}
	return r.Err()
}

func micros(t time.Duration) uint32 { return uint32(t / time.Microsecond) }

// receivePong measures the path, and reads the room clock.
func (u *Uplink) receivePong(at time.Duration, pong *wire.Pong) {
	n, s, now := u.conn, u.cfg.Socket, u.cfg.Clock.Now()
	left := at - time.Duration(int32(micros(at)-pong.Ping.Micros))*time.Microsecond
	trip, sent := max(at-left-pong.AckDelay, 0), int16(pong.Ping.Sent-n.lastPong.Ping.Sent)
	if trip > 2*wire.MaxSkew || n.pongs > 0 && sent <= 0 {
		return
	}
	if n.pongs == 0 {
		u.rtt = rtt.Estimator{} // This may be another server.
		n.control.Seed(trip, u.loss)
	} else {
		arrived := min(float64(pong.Received-n.lastPong.Received)/float64(sent), 1)
		u.loss += (1 - arrived - u.loss) * min(float64(sent)/32, 0.5)
	}
	u.rtt.Add(trip)
	n.pongs, n.lastPong = n.pongs+1, *pong

	serverTime := time.Duration(pong.Time)
	jumped, steppedBack := u.cfg.Clock.Read(clock.Reading{At: at, Offset: serverTime + trip/2 - at, RTT: trip})
	if jumped {
		s.ForgetPath()
	}
	if steppedBack {
		u.dialer.reincarnate()
	}
	u.cfg.Handler.ClockRead(steppedBack)
	s.Upstream.Delay(now, left, serverTime-pong.AckDelay-left)
	s.Downstream.Delay(now, at-serverTime, s.Down().ByteRate)
	n.pingAt = min(n.pingAt, n.pingedAt+n.pingPeriod(now, s))
}
