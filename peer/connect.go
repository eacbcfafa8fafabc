package peer

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// serverSilence is three missed heartbeats.
	serverSilence = 3*wire.Heartbeat + 400*time.Millisecond
	// joinSilence is how long Join waits for any answer, and joinLimit how long
	// for a server that is there but slow, beyond the round trips of the path.
	joinSilence = 5 * time.Second
	joinLimit   = 20 * time.Second
	// dialStagger is the head start that each address has on the next.
	dialStagger = 250 * time.Millisecond
	// maxRoundTrip is the slowest path on which a player can join and play.
	maxRoundTrip = 3 * time.Second
	// joinTrips is how many round trips a join takes: cookie, welcome and settings.
	joinTrips = 3
	// A round of dials starts afresh, with new addresses, if no server has answered
	// within roundLimit. That leaves the slowest path time for a few retries.
	roundLimit = maxRoundTrip + time.Second
)

// uplink is the peer's tie to the servers, across connections.
//
//	dialling → welcomed → connected ⇄ silent, and dialling again
type uplink struct {
	conn      *connection // nil until the first welcome
	connected bool
	urgent    bool // the next packet should not wait for a report
	goodbye   goodbye

	observed netip.AddrPort
	rtt      time.Duration
	loss     float64

	hello wire.Hello
	// spent is set from a step back of the clock until there is a new
	// incarnation. Nothing may be sealed with the old one's keys.
	spent bool

	servers  []netip.AddrPort
	lookup   lookup
	dials    []dial
	dialAt   time.Duration // when the next round starts; 0 if none is wanted
	roundEnd time.Duration
	rounds   int
	began    time.Duration
	answered bool
	// knockTime is how long the last server to answer took, up to maxRoundTrip.
	knockTime time.Duration
}

type dial struct {
	addr    netip.AddrPort
	start   time.Duration
	dialer  *secure.Dialer
	refusal *secure.Refusal
}

func (c *core) initUplink() {
	c.uplink = uplink{
		servers: slices.Clone(c.origin.servers), dialAt: c.now, began: c.now,
		hello: wire.Hello{
			Incarnation: wire.Incarnation(c.rand.Uint64()), Run: wire.Run(c.rand.Uint32()),
			Private: c.cfg.Private, NoEcho: true, RateCodes: true, LinkVersion: wire.LinkVersion,
			Room: c.origin.url.Room, GameVersion: c.cfg.GameVersion, Token: c.cfg.Token, Profile: c.cfg.Profile,
		},
	}
}

func (c *core) unreachable() error {
	if c.uplink.answered {
		return fmt.Errorf("%w: %s answered, but did not finish taking the player in; it is busy, or the path is slow or lossy",
			ErrUnreachable, strings.Join(c.origin.url.Hosts, " or "))
	}
	return fmt.Errorf("%w: no answer from %s; check the address, and that UDP can pass", ErrUnreachable, strings.Join(c.origin.url.Hosts, " or "))
}

// redial starts looking for a server, within a random share of spread so that a
// whole room does not knock at once. The old connection goes on meanwhile.
func (c *core) redial(spread time.Duration) {
	if u := &c.uplink; u.dialAt == 0 && len(u.dials) == 0 {
		u.dialAt = c.now + time.Duration(c.rand.Int64N(int64(spread)+1))
	}
}

func (c *core) tendConnection() {
	u := &c.uplink
	if waited := c.now - u.began; !c.joined && (waited > joinLimit+joinTrips*u.knockTime || waited > joinSilence && !u.answered) {
		c.endRound() // a refusal says more than silence does
		c.stop(c.unreachable())
		return
	}
	if u.conn != nil && c.now-u.conn.heard > serverSilence {
		c.setConnected(false)
		c.redial(time.Second)
	}
	if u.conn != nil && u.conn.draining && c.readyToMove() {
		u.conn.ending = true
		c.redial(time.Second)
	}
	if len(u.dials) > 0 && c.now >= u.roundEnd {
		c.endRound()
	}
	if u.dialAt != 0 && c.now >= u.dialAt && c.err == nil {
		c.startRound()
	}
	for i := range u.dials {
		d := &u.dials[i]
		if c.now >= max(d.start, d.dialer.Due()) && c.admit(d.addr, len(d.dialer.Datagram())) {
			c.transmit(d.addr, d.dialer.Datagram(), 0)
			d.dialer.Sent(c.now)
		}
	}
}

func (c *core) startRound() {
	u := &c.uplink
	u.dialAt = 0
	if c.takeLookup(); c.joined {
		c.startLookup() // for the next round
	}
	// Random order spreads players over the nodes. IPv4 is cheaper on the wire,
	// and a server that has just failed us is the least likely to answer.
	c.rand.Shuffle(len(u.servers), func(i, j int) { u.servers[i], u.servers[j] = u.servers[j], u.servers[i] })
	penalty := func(a netip.AddrPort) (n int) {
		if u.conn != nil && a == u.conn.addr {
			n += 2
		}
		if a.Addr().Is6() {
			n++
		}
		return n
	}
	slices.SortStableFunc(u.servers, func(a, b netip.AddrPort) int { return penalty(a) - penalty(b) })
	u.hello.Again = c.joined
	for i, addr := range u.servers[:min(len(u.servers), 8)] {
		u.hello.Serial++
		dialer, err := secure.NewDialer(secure.DialConfig{
			Identity: c.origin.identity, Server: c.origin.url.Key, Versions: wire.Versions(),
			Hello: u.hello.Append(nil), Rand: c.host.Rand(),
		})
		if err != nil {
			c.stop(err)
			return
		}
		u.dials = append(u.dials, dial{addr: addr, start: c.now + time.Duration(i)*dialStagger, dialer: dialer})
	}
	if !c.joined {
		c.discover(u.dials[0].addr)
	}
	u.roundEnd = c.now + time.Duration(len(u.dials))*dialStagger + roundLimit
}

// endRound follows a round in which no server took us. A player who is already
// in the room waits out a refusal that may pass.
func (c *core) endRound() {
	u := &c.uplink
	dials := u.dials
	u.dials = nil
	for _, d := range dials {
		if d.refusal != nil && (!c.joined || !passing(d.refusal.Code)) {
			c.stop(refused(d.refusal.Code, d.refusal.Text, c.joined))
			return
		}
	}
	u.rounds++
	if c.joined {
		c.redial(time.Duration(min(u.rounds, 4)) * time.Second)
	} else {
		c.redial(0)
	}
}

// receiveAnswer takes a handshake datagram, and reports whether it was one.
func (c *core) receiveAnswer(b []byte) bool {
	u := &c.uplink
	route, _ := secure.RouteOf(b)
	i := slices.IndexFunc(u.dials, func(d dial) bool { return d.dialer.Route() == route })
	if i < 0 {
		return false
	}
	d := &u.dials[i]
	knocking := !d.dialer.Answered()
	welcome, err := d.dialer.Receive(b)
	if knocking && d.dialer.Answered() {
		// The hello needs a round trip of its own, which a new round would cut short.
		u.answered, u.knockTime = true, min(c.now-d.start, maxRoundTrip)
		u.roundEnd = max(u.roundEnd, c.now+u.knockTime+roundLimit)
	}
	switch {
	case welcome != nil:
		c.welcomed(d.addr, welcome)
	case errors.As(err, &d.refusal):
		code := d.refusal.Code
		// Another node may have room, or the right key or version.
		final := !passing(code) && code != secure.CodeWrongKey && code != secure.CodeVersion
		if final || !slices.ContainsFunc(u.dials, func(d dial) bool { return d.refusal == nil }) {
			c.endRound()
		}
	case err != nil:
		c.meter.countDrop(err)
	}
	c.woken = true
	return true
}

func (c *core) welcomed(addr netip.AddrPort, w *secure.Welcome) {
	u := &c.uplink
	r := wire.NewReader(w.Payload)
	if token := r.Welcome().Token; token != "" {
		u.hello.Token = token
	}
	u.dials, u.dialAt, u.rounds, u.spent = nil, 0, 0, false
	c.forgetSlots()
	if u.conn != nil {
		u.conn.control.Close()
	}
	u.conn = newConnection(c, addr, w.Session)
	u.conn.heard += u.knockTime // it can say nothing until our first packet has reached it
	u.urgent = true
	c.ranking.viewDirty, c.paths.dirty = true, c.paths.known
	if c.joined || addr != c.paths.asked {
		c.discover(addr)
	}
	c.paths.congestion.reset()
	c.reconnectEntities()
}

func (c *core) setConnected(connected bool) {
	u := &c.uplink
	if u.connected == connected {
		return
	}
	u.connected = connected
	switch {
	case !connected:
		c.emit(EventDisconnected, 0, "")
	case c.joined:
		c.emit(EventReconnected, 0, "")
	default:
		c.joined = true
		c.answerJoin()
	}

}

// reincarnate follows a step back of the room clock, after which the stamps of
// our links would come round again. New keys make that safe.
func (c *core) reincarnate() {
	u := &c.uplink
	u.spent = true
	u.hello.Incarnation = wire.Incarnation(c.rand.Uint64())
	u.dials, u.dialAt = nil, c.now
	for i := range c.remotes {
		c.closeLink(index(i))
		c.remotes[i].stamp = 0
	}
	for _, d := range c.talk.all {
		d.Withdraw()
	}
}

// leave has the next step say goodbye.
func (c *core) leave() {
	if c.err == nil && c.uplink.conn != nil {
		c.uplink.goodbye = goodbye{copies: 3, records: c.lastWords()}
	}
	c.stop(ErrClosed)
}
