package uplink

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/socket"
)

const (
	// dialStagger is the head start that each address has on the next.
	dialStagger = 250 * time.Millisecond
	// maxRoundTrip is the slowest path on which a player can join and play.
	maxRoundTrip = 3 * time.Second
	// A round of dials starts afresh, with new addresses, if no server has answered
	// within roundLimit. That leaves the slowest path time for a few retries.
	roundLimit = maxRoundTrip + time.Second
	// maxDials is how many addresses one round tries.
	maxDials = 8
)

// DialConfig says where to dial, and as whom.
type DialConfig struct {
	URL     keys.URL
	Servers []netip.AddrPort // what the URL's hosts resolved to
	// Streams dials the URL's WebSockets. NoUDP leaves only those.
	Streams  Streams
	NoUDP    bool
	Identity *keys.Identity
	Hello    wire.Hello

	Host host.Host
	Rand *rand.Rand
	// InlineLookups is for a simulated host, whose runs must repeat exactly.
	InlineLookups bool
}

// dialer looks for a server, in rounds that try several addresses at once.
type dialer struct {
	cfg     DialConfig
	clock   *clock.Clock
	socket  *socket.Socket
	servers []netip.AddrPort // the URL's and the cluster's
	web     []string         // the same, for WebSockets
	lookup  lookup

	dials    []dial
	probing  bool          // the round is an attempt to leave a WebSocket that works
	startAt  time.Duration // when the next round starts, or 0 if none is wanted
	endAt    time.Duration
	failures int // rounds in a row
	doubts   int // rounds in a row in which some nodes were misfits, and the rest were silent

	answered  bool
	knockTime time.Duration // how long the last server to answer took, up to maxRoundTrip
}

type dial struct {
	url       string // of a WebSocket, which is opened when the dial starts
	server    host.Endpoint
	start     time.Duration
	handshake *secure.Dialer
	refusal   *secure.Refusal
}

func newDialer(cfg DialConfig, c *clock.Clock, s *socket.Socket) dialer {
	cfg.Hello.Incarnation, cfg.Hello.Run = wire.Incarnation(cfg.Rand.Uint64()), wire.Run(cfg.Rand.Uint32())
	return dialer{cfg: cfg, clock: c, socket: s, servers: slices.Clone(cfg.Servers), web: slices.Clone(cfg.URL.Web), startAt: c.Now()}
}

// redial has a round start within spread, unless one is wanted already. The time
// is random so that a whole room does not knock at once.
func (d *dialer) redial(spread time.Duration) {
	if d.probing {
		d.cancel()
	}
	if d.startAt == 0 && len(d.dials) == 0 {
		d.startAt = d.clock.Now() + time.Duration(d.cfg.Rand.Int64N(int64(spread)+1))
	}
}

// redialSoon is redial for a server that is known to be there again.
func (d *dialer) redialSoon() {
	if d.startAt > d.clock.Now()+time.Second {
		d.startAt = 0
	}
	d.redial(time.Second)
}

func (d *dialer) cancel() {
	for _, k := range d.dials {
		if k.server.Reliable() {
			d.cfg.Streams.Drop(k.server)
		}
	}
	d.dials, d.startAt, d.probing = nil, 0, false
}

// reincarnate dials at once, for new link keys.
func (d *dialer) reincarnate() {
	d.cfg.Hello.Incarnation = wire.Incarnation(d.cfg.Rand.Uint64())
	d.cancel()
	d.startAt = d.clock.Now()
}

// learn keeps the URL's addresses, and those of the cluster's nodes as they are today.
func (d *dialer) learn(nodes []netip.AddrPort) {
	all := slices.Concat(d.cfg.Servers, nodes)
	slices.SortFunc(all, netip.AddrPort.Compare)
	d.servers = slices.Compact(all)
}

// learnWeb is learn for WebSockets.
func (d *dialer) learnWeb(nodes []string) {
	all := slices.Concat(d.cfg.URL.Web, slices.DeleteFunc(nodes, func(url string) bool { return keys.CheckWebURL(url) != nil }))
	slices.Sort(all)
	d.web = slices.Compact(all)
}

func (d *dialer) roundDue() bool  { return d.startAt != 0 && d.clock.Now() >= d.startAt }
func (d *dialer) roundOver() bool { return len(d.dials) > 0 && d.clock.Now() >= d.endAt }

// startRound dials UDP addresses and then, unless it is a probe, WebSockets. Last is
// the dial that gave the connection before.
func (d *dialer) startRound(joined bool, last dial) error {
	d.startAt = 0
	if found := d.lookup.take(); len(found) > 0 {
		nodes := slices.DeleteFunc(d.servers, func(a netip.AddrPort) bool { return slices.Contains(d.cfg.Servers, a) })
		d.cfg.Servers = found
		d.learn(nodes)
	}
	if joined {
		d.lookup.start(d.cfg.Host, d.cfg.URL.Hosts, d.cfg.InlineLookups) // for the next round
	}

	// Random order spreads players over the nodes. IPv4 is cheaper on the wire,
	// and a server that has just failed us is the least likely to answer.
	d.cfg.Rand.Shuffle(len(d.servers), func(i, j int) { d.servers[i], d.servers[j] = d.servers[j], d.servers[i] })
	penalty := func(a netip.AddrPort) (n int) {
		if a == last.server.Addr {
			n += 2
		}
		if a.Addr().Is6() {
			n++
		}
		return n
	}
	slices.SortStableFunc(d.servers, func(a, b netip.AddrPort) int { return penalty(a) - penalty(b) })

	var dials []dial
	now, headStart := d.clock.Now(), time.Duration(0)
	for i := 0; i < min(len(d.servers), maxDials) && !d.cfg.NoUDP; i++ {
		dials = append(dials, dial{server: host.UDP(d.servers[i]), start: now + time.Duration(i)*dialStagger})
		if headStart = failedHeadStart; !joined {
			headStart = joinHeadStart
		}
	}
	if !d.probing {
		d.cfg.Rand.Shuffle(len(d.web), func(i, j int) { d.web[i], d.web[j] = d.web[j], d.web[i] })
		if i := slices.Index(d.web, last.url); i >= 0 {
			d.web = append(slices.Delete(d.web, i, i+1), last.url)
		}
		for i, url := range d.web[:min(len(d.web), maxDials)] {
			dials = append(dials, dial{url: url, start: now + headStart + time.Duration(i)*dialStagger})
		}
	}

	d.endAt = now
	for _, k := range dials {
		var err error
		d.cfg.Hello.Again, d.cfg.Hello.Serial = joined, d.cfg.Hello.Serial+1
		if k.handshake, err = secure.NewDialer(secure.DialConfig{
			Identity: d.cfg.Identity, Server: d.cfg.URL.Key, Versions: wire.Versions(), Hello: d.cfg.Hello.Append(nil), Rand: d.cfg.Host.Rand(),
		}); err != nil {
			return err
		}
		d.dials, d.endAt = append(d.dials, k), max(d.endAt, k.start+dialStagger+roundLimit)
	}
	return nil
}

// endRound follows a round in which no server took us, and returns a refusal that
// is final. A player who has joined waits out one that may pass.
func (d *dialer) endRound(joined bool) *secure.Refusal {
	dials, probing := d.dials, d.probing
	if d.cancel(); probing {
		return nil
	}
	switch refusal, sure := verdict(dials, joined); {
	case refusal == nil:
		d.doubts = 0
	case sure || d.doubts == maxDoubts:
		return refusal
	default:
		d.doubts++
	}
	if d.failures++; joined {
		d.redial(time.Duration(min(d.failures, 4)) * time.Second)
	} else {
		d.redial(0)
	}
	return nil
}

func (d *dialer) send() {
	for i := range d.dials {
		k := &d.dials[i]
		if k.url != "" && !k.server.Reliable() && d.clock.Now() >= k.start {
			k.server = d.cfg.Streams.Dial(k.url)
		}
		if k.url != "" && d.cfg.Streams.Blocked(k.server) {
			continue // It is still connecting, and holds the first try.
		}
		if b := k.handshake.Datagram(); d.clock.Now() >= max(k.start, k.handshake.Due()) && d.socket.Admit(k.server, len(b)) {
			d.socket.Send(k.server, b, 0)
			k.handshake.Sent(d.clock.Now())
		}
	}
}

// cutShort gives the addresses that have not answered only a moment more, so that a new player
// who has the wrong version or token is soon told. One that does answer extends the round.
func (d *dialer) cutShort() {
	end := d.clock.Now()
	for _, k := range d.dials {
		if k.pending() && k.handshake.Answered() {
			return
		} else if k.pending() {
			end = max(end, k.start+d.knockTime+2*dialStagger)
		}
	}
	d.endAt = min(d.endAt, end)
}

// find returns the dial that a datagram answers, or nil.
func (d *dialer) find(b []byte) *dial {
	route, _ := secure.RouteOf(b)
	if i := slices.IndexFunc(d.dials, func(k dial) bool { return k.handshake.Route() == route }); i >= 0 {
		return &d.dials[i]
	}
	return nil
}

// receive takes an answer to a dial. Over says that the round can end, since no
// server is going to take us.
func (d *dialer) receive(k *dial, b []byte) (session *secure.Session, over bool) {
	knocking := !k.handshake.Answered()
	welcome, err := k.handshake.Receive(b)
	if now := d.clock.Now(); knocking && k.handshake.Answered() {
		// The hello needs a round trip of its own, which a new round would cut short.
		d.answered, d.knockTime = true, min(now-k.start, maxRoundTrip)
		d.endAt = max(d.endAt, now+d.knockTime+roundLimit)
	}
	switch {
	case welcome != nil:
		r := wire.NewReader(welcome.Payload)
		d.cfg.Hello.Token, d.failures, d.doubts = cmp.Or(r.Welcome().Token, d.cfg.Hello.Token), 0, 0
		return welcome.Session, false
	case errors.As(err, &k.refusal):
		code := k.refusal.Code
		if misfit(code) && !d.cfg.Hello.Again {
			d.cutShort()
		}
		return nil, !transient(code) && !misfit(code) || !slices.ContainsFunc(d.dials, dial.pending)
	case err != nil:
		countDrop(&d.socket.Drops, err)
	}
	return nil, false
}
