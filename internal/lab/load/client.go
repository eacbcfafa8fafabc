package load

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/timerwheel"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

const (
	// serverTimeout is how long a peer waits on a silent server before it dials again.
	serverTimeout = 3*wire.Heartbeat + 400*time.Millisecond
	// avoidFor is how long the others then stay away from that server.
	avoidFor = 10 * time.Second
	// maxLate is the most that a report may be delayed in a run that kept up.
	maxLate = 250 * time.Millisecond
)

// client is one light peer. It has a dialer, a session, or neither while it
// waits for its turn.
type client struct {
	index, node int32
	tick        timerwheel.Tick // when it is next served, or 0

	identity    *keys.Identity
	incarnation wire.Incarnation
	serial      uint32
	token       string
	dialer      *secure.Dialer
	session     *secure.Session
	control     reliable.Conn

	joining, joined, connected, dropped, refused bool

	heard       time.Duration
	offset      time.Duration // room time less local time, once synced
	synced      bool
	pingedAt    time.Duration
	reportAt    time.Duration
	demand      tiers.Tier
	demandUntil time.Duration
	stamp       wire.Stamp
	moves       uint8
	teleports   wire.Teleports
	walker      walker
	status      byte // the field that it last wrote
	feed
}

func (c *Crowd) dial(cl *client, now time.Duration) (err error) {
	if cl.identity == nil {
		if err := c.create(cl); err != nil {
			return err
		}
	}
	cl.serial++
	hello := wire.Hello{
		Incarnation: cl.incarnation, Serial: cl.serial, Again: cl.joined, LinkVersion: wire.LinkVersion,
		Room: c.cfg.roomOf(int(cl.index)), GameVersion: c.cfg.GameVersion, Token: cl.token,
		Compact: c.cfg.Workload == Game, NoEcho: c.cfg.Workload == Game,
	}
	cl.dialer, err = secure.NewDialer(secure.DialConfig{
		Identity: cl.identity, Server: c.cfg.URL.Key, Versions: wire.Versions(), Hello: hello.Append(nil), Rand: c.host.Rand(),
	})
	if err != nil {
		return err
	}
	if n := int32(len(c.nodes)); now < c.nodes[cl.node].avoided {
		// Each client starts its search at a different node, so that they spread out.
		for i := range n {
			if next := (cl.index/n + i) % n; now >= c.nodes[next].avoided {
				cl.node = next
				break
			}
		}
	}
	c.routes[cl.dialer.Route()] = cl
	cl.heard, cl.joining = now, true
	c.joining++
	c.dialling++
	return nil
}

func (c *Crowd) create(cl *client) (err error) {
	if cl.identity, err = keys.NewIdentity(c.host.Rand()); err != nil {
		return err
	}
	var b [8]byte
	if _, err = io.ReadFull(c.host.Rand(), b[:]); err != nil {
		return err
	}
	cl.incarnation = wire.Incarnation(binary.BigEndian.Uint64(b[:]))
	c.byID[cl.identity.ID()] = cl.index
	if c.cfg.Signer != nil {
		cl.token, err = c.cfg.Signer.Sign(cl.identity.ID(), c.cfg.roomOf(int(cl.index)), c.host.Wall().Add(time.Hour))
	}
	return err
}

func (c *Crowd) endJoining(cl *client) {
	if cl.joining {
		cl.joining = false
		c.joining--
	}
}

// disconnect ends a dial or a connection.
func (c *Crowd) disconnect(cl *client) {
	c.endJoining(cl)
	if cl.dialer != nil {
		delete(c.routes, cl.dialer.Route())
		c.dialling--
	}
	if cl.session != nil {
		delete(c.routes, cl.session.Route())
		cl.control.Close()
	}
	if cl.connected {
		c.status.Connected--
	}
	cl.dialer, cl.session, cl.connected = nil, nil, false
}

func (c *Crowd) noteDrop(cl *client) {
	if cl.connected && !cl.dropped {
		cl.dropped = true
		c.status.Dropped++
	}
}

func (c *Crowd) redial(cl *client) {
	c.disconnect(cl)
	c.waiting = append(c.waiting, cl)
}

func (c *Crowd) avoid(cl *client, now time.Duration) { c.nodes[cl.node].avoided = now + avoidFor }

func (c *Crowd) giveUp(cl *client, why error) {
	c.noteDrop(cl)
	c.disconnect(cl)
	cl.refused = true
	if c.status.Refused++; c.status.Refusal == nil {
		c.status.Refusal = why
	}
}

func (c *Crowd) receive(cl *client, now time.Duration, d *host.Datagram) {
	if cl.dialer != nil {
		c.receiveAnswer(cl, now, d.Data)
		return
	}
	if cl.session.IsReset(d.Data) {
		c.noteDrop(cl)
		c.redial(cl)
		return
	}
	packet, err := cl.session.Open(d.Data)
	if err != nil {
		return
	}
	cl.heard = now
	cl.control.AwaitLazyAcks(0)
	for records := wire.NewReader(packet.Payload); records.More() && cl.session != nil; {
		t, body := records.Record()
		r := wire.NewReader(body)
		switch t {
		case wire.TypeControl:
			c.receiveControl(cl, now, body)
		case wire.TypeUpdates:
			c.receiveUpdates(cl, &r)
		case wire.TypePong:
			cl.handlePong(now, d.At, r.Pong())
		case wire.TypeQuiet:
			cl.heard = now + wire.LongSilence - wire.MaxSilence
			cl.control.AwaitLazyAcks(wire.LongSilence)
		case wire.TypeDemand:
			cl.demand, cl.demandUntil = r.Tier(), now+wire.DemandLife
			cl.reportAt = min(cl.reportAt, now+cl.period(now))
		case wire.TypeClosed:
			c.closed(cl, now, r.Closed())
		}
		if r.Err() != nil || records.Err() != nil {
			c.status.Malformed++
		}
	}
}

// handlePong sets the clock. The first report has been waiting for that.
func (cl *client) handlePong(now, at time.Duration, pong wire.Pong) {
	trip := time.Duration(int32(uint32(at.Microseconds())-pong.Ping.Micros))*time.Microsecond - pong.AckDelay
	if !cl.synced || trip < maxLate {
		cl.offset = time.Duration(pong.Time) + trip/2 - at
	}
	if !cl.synced {
		cl.synced, cl.reportAt = true, now
	}
}

func (c *Crowd) closed(cl *client, now time.Duration, why wire.Closed) {
	switch why.Reason {
	case 0:
		c.noteDrop(cl)
	case secure.CodeDraining:
		c.avoid(cl, now)
	default:
		c.giveUp(cl, &secure.Refusal{Code: why.Reason, Text: why.Text})
		return
	}
	c.redial(cl)
}

func (c *Crowd) receiveAnswer(cl *client, now time.Duration, datagram []byte) {
	welcome, err := cl.dialer.Receive(datagram)
	if refusal, ok := errors.AsType[*secure.Refusal](err); ok {
		if refusal.Code == secure.CodeDraining && len(c.nodes) > 1 && now >= c.nodes[cl.node].avoided {
			c.avoid(cl, now)
			c.redial(cl)
		} else if refusal.Code != secure.CodeDraining || !cl.joined && len(c.nodes) == 1 {
			c.giveUp(cl, refusal)
		} // else it dials again after serverTimeout
		return
	}
	if welcome == nil {
		return
	}
	r := wire.NewReader(welcome.Payload)
	w := r.Welcome()
	if r.Err() != nil {
		c.giveUp(cl, fmt.Errorf("the server's welcome: %w", r.Err()))
		return
	}
	if c.routes[welcome.Session.Route()] != nil { // two nodes drew one connection id
		c.redial(cl)
		return
	}
	if w.Token != "" {
		cl.token = w.Token
	}
	delete(c.routes, cl.dialer.Route())
	c.dialling--
	cl.dialer, cl.session = nil, welcome.Session
	c.routes[cl.session.Route()] = cl
	cl.heard, cl.reportAt, cl.synced = now, now, false
	cl.control.Init(&c.pool, 1)
	cl.restart()
	b, start := wire.Begin((&wire.View{}).Append(c.scratch[:0]), wire.TypeCandidates)
	c.scratch = wire.End(punch.Candidates{Direct: true}.Append(b), start)
	_ = cl.control.Send(0, c.scratch) // the queue is empty
	c.writeFields(cl, now, true)
}

// period is the time from one report to the next.
func (cl *client) period(now time.Duration) time.Duration {
	if now < cl.demandUntil {
		return min(time.Second<<cl.demand/16, wire.Heartbeat)
	}
	return wire.Heartbeat
}

// serve sends what cl has due, and sets when it is next served.
func (c *Crowd) serve(cl *client, now time.Duration, out *host.Outbox) {
	switch {
	case cl.dialer == nil && cl.session == nil:
	case now-cl.heard >= serverTimeout:
		c.noteDrop(cl)
		c.avoid(cl, now)
		c.redial(cl)
	case cl.dialer != nil && c.leaving:
		c.disconnect(cl)
	case cl.dialer != nil:
		if cl.dialer.Due() <= now {
			out.Send(host.UDP(c.nodes[cl.node].addr), cl.dialer.Datagram())
			cl.dialer.Sent(now)
		}
		c.wake(cl, min(cl.dialer.Due(), cl.heard+serverTimeout))
	case c.leaving && cl.reportAt < now+tick:
		out.Send(host.UDP(c.nodes[cl.node].addr), cl.session.Seal(wire.AppendRecord(secure.Begin(out.Buffer()), wire.TypeBye, nil)))
		c.disconnect(cl)
	default:
		if min(cl.reportAt, cl.probeAt()) < now+tick || cl.control.Due() <= now {
			c.send(cl, now, out)
		}
		c.wake(cl, min(cl.reportAt, cl.control.Due(), cl.probeAt()))
	}
}

func (c *Crowd) send(cl *client, now time.Duration, out *host.Outbox) {
	b := secure.Begin(out.Buffer())
	if cl.reportAt < now+tick {
		b = c.appendReport(b, cl, now)
		c.sendAsks(cl)
		c.writeFields(cl, now, false)
	} else if cl.probeAt() < now+tick {
		b = cl.appendPing(b, now)
	}
	b, start := wire.Begin(b, wire.TypeControl)
	b = wire.EndUnlessEmpty(cl.control.AppendFrame(b, now, secure.HeaderSize+secure.MaxPayload-len(b)-1), start)
	if len(b) > secure.HeaderSize {
		out.Send(host.UDP(c.nodes[cl.node].addr), cl.session.Seal(b))
	}
}

// probeAt is when a client that has not heard from the server sends an extra ping.
func (cl *client) probeAt() time.Duration {
	return max(cl.heard+wire.MaxSilence, cl.pingedAt) + wire.Heartbeat/6
}

func (cl *client) appendPing(b []byte, now time.Duration) []byte {
	cl.pingedAt = now
	return wire.Ping{Micros: uint32(now.Microseconds()), Sent: uint16(cl.session.NextCounter() + 1)}.Append(b)
}

func (c *Crowd) appendReport(b []byte, cl *client, now time.Duration) []byte {
	c.status.Reports++
	if cl.reportAt += cl.period(now); now-cl.reportAt > maxLate-cl.period(now) {
		c.status.Late++
		cl.reportAt = max(cl.reportAt, now)
	}
	b = cl.appendPing(b, now)
	if !cl.synced {
		return b
	}
	state := cl.walker.at(now - c.start)
	report := wire.Report{Moves: cl.moves, Sample: wire.SampleOf(&state)}
	cl.stamp = max(cl.stamp+1, wire.StampOf(game.RoomTime(now+cl.offset)))
	report.Sample.Stamp, report.Sample.Teleports = cl.stamp, cl.teleports
	cl.pos = report.Sample.Pos
	return report.Append(b)
}
