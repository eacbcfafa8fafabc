package punch

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
)

const (
	// MaxSTUNServers bounds the addresses of standard servers that are asked.
	MaxSTUNServers = 8
	// MaxRequestSize is the payload of the largest STUN request.
	MaxRequestSize = 24

	refreshEvery = 25 * time.Second // under the usual 30 s life of a mapping
	settleWithin = time.Second
	queryTries   = 4
	minOpenTTL   = 2 // passes the home router
	maxOpenTTL   = 4 // passes a carrier's too, and dies before another home
)

// testKind is what a STUN request is meant to find out. A packet that reaches some routers
// before they have sent to its source "spoils" the public port: they then map traffic to
// that source to another port.
type testKind uint8

const (
	testAddress  testKind = iota // what address does our server see?
	testStandard                 // what address does a standard STUN server see?
	testMapping                  // does a second destination see the same port?
	testFilter                   // does a port we never sent to get in?
	testRemap                    // did that packet spoil the port for its sender?
	testStray                    // if so, spoil the new port too, from the next spare port,
	testRestore                  // and then send there, which makes Linux return to the first
	testHops                     // does this TTL reach the server?
)

type query struct {
	what  testKind
	to    netip.AddrPort
	ttl   uint8
	id    transactionID
	tries int
	first time.Duration
	due   time.Duration
	gap   time.Duration
}

// Findings is what discovery has learned.
type Findings struct {
	Observed netip.AddrPort // as our server sees us
	Public4  netip.AddrPort // as a standard server does
	Public6  netip.AddrPort
	NAT      NAT
	// Translated says that Observed is not one of the socket's own addresses.
	Translated bool
	OpenTTL    uint8 // passes our own routers, and reaches no other home
	RTT        time.Duration
	Answers    int // from standard servers
}

// Discovery finds a socket's public addresses and its kind of NAT.
//
// Call Start, then in every step Handle for STUN datagrams, Poll while the
// budget allows, and Changed.
type Discovery struct {
	rand    *rand.Rand
	private bool
	server  netip.AddrPort
	outside []netip.AddrPort
	local   []netip.AddrPort

	found     Findings
	nextPort  uint16 // the server's spare port to test next, from the last answer
	remapped  bool   // the router in front of these local addresses has been seen to remap
	queries   []query
	refresh   time.Duration
	settleBy  time.Duration
	settled   bool
	published Self
	client    stunClient
}

// NewDiscovery returns an idle discovery. That of a private player sends
// nothing. r must be unpredictable outside tests.
func NewDiscovery(r *rand.Rand, private bool) *Discovery {
	return &Discovery{rand: r, private: private, refresh: host.Never, settleBy: host.Never}
}

// Start begins afresh with our server, any standard STUN servers, and the
// socket's own addresses. Call it again for another server, and after a sleep.
func (d *Discovery) Start(now time.Duration, server netip.AddrPort, outside, local []netip.AddrPort) {
	d.server = server
	d.outside = slices.Clone(outside[:min(len(outside), MaxSTUNServers)])
	d.local = slices.Clone(local)
	d.restart(now)
}

// SetLocal takes the socket's addresses, and reports whether they changed.
func (d *Discovery) SetLocal(now time.Duration, local []netip.AddrPort) bool {
	if slices.Equal(local, d.local) {
		return false
	}
	d.local, d.remapped = slices.Clone(local), false
	d.restart(now)
	return true
}

// Observe takes our address as the server reported it inside the connection.
func (d *Discovery) Observe(now time.Duration, seen netip.AddrPort) {
	if d.private || seen == d.found.Observed {
		return
	}
	if !d.found.Observed.IsValid() && !d.settled {
		return // the first STUN answer is on its way, and is more complete
	}
	if seen.Addr() != d.found.Observed.Addr() {
		d.found = Findings{}
	}
	d.found.Observed = seen
	d.restart(now)
}

func (d *Discovery) restart(now time.Duration) {
	d.queries = d.queries[:0]
	if d.settled = d.private; d.private || !d.server.IsValid() {
		return
	}
	d.settleBy = now + settleWithin
	d.askAll(now)
}

func (d *Discovery) askAll(now time.Duration) {
	d.refresh = now + refreshEvery
	d.ask(now, testAddress, d.server, 0)
	d.askStandard(now)
}

func (d *Discovery) askStandard(now time.Duration) {
	if d.asking(testStandard) {
		return
	}
	for _, to := range d.outside {
		if slices.ContainsFunc(d.local, func(a netip.AddrPort) bool { return a.Addr().Is4() == to.Addr().Is4() }) {
			d.ask(now, testStandard, to, 0)
		}
	}
}

func (d *Discovery) ask(now time.Duration, what testKind, to netip.AddrPort, ttl uint8) {
	q := query{what: what, to: to, ttl: ttl, due: now, tries: queryTries, first: host.Never}
	switch what {
	case testAddress, testStandard:
		q.gap = 250 * time.Millisecond
	case testHops:
		q.gap, q.tries = d.timeout(), 2
	default:
		// These tests can end in silence, so the retries go close together to finish soon.
		q.gap = 30 * time.Millisecond
	}
	binary.BigEndian.PutUint64(q.id[:], d.rand.Uint64())
	binary.BigEndian.PutUint32(q.id[8:], d.rand.Uint32())
	d.queries = append(d.queries, q)
}

// timeout is how long an answer from our server may take.
func (d *Discovery) timeout() time.Duration {
	return min(d.found.RTT, time.Second)*5/4 + 40*time.Millisecond
}

func (d *Discovery) asking(what ...testKind) bool {
	return slices.ContainsFunc(d.queries, func(q query) bool { return slices.Contains(what, q.what) })
}

func (d *Discovery) forget(what ...testKind) {
	d.queries = slices.DeleteFunc(d.queries, func(q query) bool { return slices.Contains(what, q.what) })
}

// Deadline is when Poll next has work.
func (d *Discovery) Deadline() time.Duration {
	next := d.refresh
	if !d.settled && !d.asking(testRemap, testStray, testRestore) {
		next = min(next, d.settleBy)
	}
	for i := range d.queries {
		next = min(next, d.queries[i].due)
	}
	return next
}

// Poll returns one request that is due, built in buf.
func (d *Discovery) Poll(now time.Duration, buf []byte) (host.Datagram, bool) {
	if now >= d.refresh {
		d.askAll(now)
	}
	for i := 0; i < len(d.queries); i++ {
		q := &d.queries[i]
		if now < q.due {
			continue
		}
		if q.tries > 0 {
			return d.request(now, q, buf), true
		}
		what := q.what
		d.queries = slices.Delete(d.queries, i, i+1)
		d.unanswered(now, what)
		i = -1
	}
	d.settle(now)
	return host.Datagram{}, false
}

func (d *Discovery) request(now time.Duration, q *query, buf []byte) host.Datagram {
	q.first, q.due = min(q.first, now), now+q.gap
	if q.tries--; q.what <= testStandard {
		q.gap *= 2
	} else if q.tries == 0 {
		q.due = now + d.timeout()
	}
	request := d.client.request(buf, q.id, q.what == testFilter || q.what == testStray)
	return host.Datagram{Endpoint: host.UDP(q.to), Data: request, TTL: q.ttl}
}

func (d *Discovery) settle(now time.Duration) {
	// Links opened between spoiling a port and restoring it would keep the wrong one.
	if !d.settled && d.server.IsValid() && !d.asking(testRemap, testStray, testRestore) {
		d.settled = now >= d.settleBy || !d.asking(testAddress, testStandard, testMapping, testFilter)
	}
}

func (d *Discovery) unanswered(now time.Duration, what testKind) {
	f, next := &d.found, netip.AddrPortFrom(d.server.Addr(), d.nextPort)
	switch {
	case d.nextPort == 0:
	case what == testStray:
		d.ask(now, testRestore, next, 0)
	case what != testFilter:
	case d.remapped:
		f.NAT = Remapping
	default:
		// After remapping, Linux uses the new port for every later flow, and can only be brought
		// back to the socket's own port number. So the test is safe only if the router has
		// preserved that number.
		if f.NAT = Restricted; !d.settled && len(d.local) > 0 && d.local[0].Port() == f.Observed.Port() {
			d.ask(now, testRemap, next, 0)
		}
	}
}

// Handle takes a STUN datagram, and reports whether it was a well-formed answer.
func (d *Discovery) Handle(now time.Duration, from netip.AddrPort, b []byte) bool {
	id, seen, nextPort, ok := d.client.answer(b)
	i := slices.IndexFunc(d.queries, func(q query) bool { return q.id == id })
	if !ok || i < 0 {
		return ok // the answer to a second copy
	}
	q := d.queries[i]
	if q.what == testFilter && from == q.to {
		return false
	}
	d.queries = slices.Delete(d.queries, i, i+1)

	switch f := &d.found; q.what {
	case testAddress:
		f.RTT = now - q.first
		d.handleAddress(now, seen, nextPort)
	case testStandard:
		d.handleStandard(seen)
	case testMapping:
		if d.nextPort = nextPort; seen != f.Observed {
			f.NAT = Hard
			d.forget(testFilter, testHops)
		}
	case testFilter:
		if f.NAT != Hard && seen == f.Observed {
			f.NAT = Open
			d.forget(testMapping)
		}
	case testRemap:
		if seen != f.Observed {
			f.NAT, d.remapped, d.nextPort = Remapping, true, nextPort
			d.ask(now, testStray, q.to, 0)
		}
	case testHops:
		f.OpenTTL = min(f.OpenTTL, q.ttl-1)
	}
	d.settle(now)
	return true
}

func (d *Discovery) handleAddress(now time.Duration, seen netip.AddrPort, nextPort uint16) {
	f := &d.found
	if seen == f.Observed && d.settled {
		return
	}
	if f.Observed.IsValid() && seen.Addr() != f.Observed.Addr() {
		*f = Findings{RTT: f.RTT}
		d.forget(testMapping, testFilter, testRemap, testStray, testRestore, testHops)
		d.askStandard(now)
		d.settled, d.settleBy = false, now+settleWithin
	}
	f.Observed, f.Translated = seen, !slices.Contains(d.local, seen)
	switch {
	case f.OpenTTL != 0:
		// This router has been tested. A second test would be misled by the mappings that the
		// first one opened.
		return
	case !f.Translated:
		// A server on our side of the router, or on IPv6, says nothing about it.
		if f.OpenTTL = minOpenTTL; seen.Addr().Is4() && scopeOf(seen) != scopePrivate {
			f.NAT = Open
		}
		return
	}
	f.OpenTTL, d.nextPort = maxOpenTTL, 0
	d.compare()
	for ttl := uint8(minOpenTTL + 1); ttl <= maxOpenTTL; ttl++ {
		d.ask(now, testHops, d.server, ttl)
	}
	if nextPort != 0 {
		spare := netip.AddrPortFrom(d.server.Addr(), nextPort)
		d.ask(now, testMapping, spare, 0)
		d.ask(now, testFilter, spare, 0)
	}
}

func (d *Discovery) handleStandard(seen netip.AddrPort) {
	f := &d.found
	f.Answers++
	if seen.Addr().Is6() {
		f.Public6 = seen
		return
	}
	if !d.settled && f.Answers > 1 && f.Public4.Addr() == seen.Addr() && f.Public4 != seen && !f.Observed.Addr().Is4() {
		f.NAT = Hard
	}
	f.Public4 = seen
	if !d.settled {
		d.compare()
	}
}

// compare finds a hard NAT from what two servers saw. Equal ports prove nothing
// about filtering, so they leave the kind as it is.
func (d *Discovery) compare() {
	if f := &d.found; f.Translated && f.Public4.Addr() == f.Observed.Addr() && f.Public4 != f.Observed {
		f.NAT = Hard
		d.forget(testMapping, testFilter, testRemap)
	}
}

// Settled reports whether the first findings are complete, which takes about
// three round trips, and seldom more than a second. Candidates published before that can
// draw packets that spoil a remapping router.
func (d *Discovery) Settled() bool { return d.settled }

// Idle reports whether every request has been answered or given up.
func (d *Discovery) Idle() bool { return len(d.queries) == 0 }

// Findings returns what is known so far.
func (d *Discovery) Findings() Findings { return d.found }

// Self is what an Agent must know of its own player.
type Self struct {
	Candidates
	Observed netip.AddrPort
	OpenTTL  uint8
}

// Self returns the player's addresses. Its Candidates are for the server.
func (d *Discovery) Self() Self {
	if d.private {
		return Self{}
	}
	f := &d.found
	c := Candidates{Direct: true, NAT: f.NAT, Public4: f.Public4, Public6: f.Public6}
	lans := c.LAN[:0]
	for _, a := range d.local {
		switch s := scopeOf(a); {
		case a == f.Observed:
		case s == scopePrivate && a.Addr().Is4() && len(lans) < len(c.LAN):
			lans = append(lans, a)
		case s == scopeGlobal && a.Addr().Is6() && !c.Public6.IsValid():
			c.Public6 = a
		case s == scopeGlobal && a.Addr().Is4() && !c.Public4.IsValid():
			c.Public4 = a
		}
	}
	if f.Observed.Addr().Is4() && scopeOf(f.Observed) == scopeGlobal {
		c.Public4 = netip.AddrPort{}
	}
	return Self{Candidates: c, Observed: f.Observed, OpenTTL: max(f.OpenTTL, minOpenTTL)}
}

// Changed returns Self when it is settled and differs from the last one
// returned: pass it to [Agent.SetSelf] and its Candidates to the server. It is
// worth calling after Handle, Poll, Observe and SetLocal only.
func (d *Discovery) Changed() (Self, bool) {
	if !d.settled {
		return Self{}, false
	}
	self := d.Self()
	changed := self != d.published
	d.published = self
	return self, changed
}

// transactionID pairs a STUN answer with its request.
type transactionID = [12]byte
