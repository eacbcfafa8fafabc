package punch

import (
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/ratelimit"
)

const (
	// The later of the two ends' first packets gets through, so retries only cover loss.
	firstRetry = 500 * time.Millisecond
	lastRetry  = 128 * time.Second
	// initialTries are made before a link counts as failed.
	initialTries = 4
	// answerGap is the least time between the packets that a remote can make us send.
	answerGap = 100 * time.Millisecond
	// echoGap is a little less than an honest remote leaves between challenges.
	echoGap = 400 * time.Millisecond
	// After echoBurst echoes, a link that keeps challenging gets one every echoEvery.
	echoBurst = 4
	echoEvery = 2 * time.Second
	// A low-TTL packet opens our router without reaching the remote's. We then wait holdOff,
	// so that the remote has learned of the link and opened its own. If our router does not
	// remap, the remote's packets get through meanwhile, so we can afford longHoldOff, which
	// also covers its whole queue of new links.
	holdOff, longHoldOff = 2500 * time.Millisecond, 8 * time.Second
	// quietFor outlasts the 30 s for which a remapping router remembers a stray packet.
	quietFor = 45 * time.Second
	// ipv4Lead lets IPv4, with its shorter headers, win where both work.
	ipv4Lead = 700 * time.Millisecond

	// urgent is a due time that puts an answer ahead of all the waiting first packets.
	urgent = time.Duration(0)
)

// link is the state that a steady path does not need.
type link struct {
	observed   netip.AddrPort // the address that the server verified, if we can reach it
	extra      *extra         // nil for most links
	punch      schedule       // for Path.addr
	answerAt   time.Duration  // when a packet is owed to Path.addr
	lastSent   time.Duration
	echoAt     time.Duration // the earliest for the next echo
	echoes     ratelimit.Bucket
	challenges ratelimit.Bucket
	echo       uint64 // owed to Path.addr
	set        CandidateSet
	answers    uint8 // sent unasked since the last acknowledgement
	acked      bool
	chosen     bool // by us, if we are selective
	invited    bool // by the remote, if it is
	barred     bool
	newFlow    bool // what is due next goes to a new destination
	remapRisk  remapRisk
}

// remapRisk is whether the remote's router may be [Remapping], so that a packet from us
// that comes too early would make it change its port.
type remapRisk uint8

const (
	noRisk      remapRisk = iota
	unknownRisk           // treated as no risk at first, and as a known one after that fails
	knownRisk
)

// schedule is the back-off of the attempts at one address.
type schedule struct {
	at     time.Duration
	tries  uint8
	opened bool // our own router has seen a packet of this round
}

// extra holds the addresses that must echo a challenge.
type extra struct {
	// The last candidate is the source of a recent packet. The others are from the set.
	candidates [5]candidate
	credit     uint8 // earned by that source's packets; each packet to it costs two
}

const sourceIndex = 4

type candidate struct {
	addr      netip.AddrPort
	challenge uint64
	echo      uint64
	schedule
	verified bool
}

func (l *link) extras() *extra {
	if l.extra == nil {
		l.extra = new(extra)
		for i := range l.extra.candidates {
			l.extra.candidates[i].at = host.Never
		}
	}
	return l.extra
}

// rank orders working addresses, so that both ends settle on the same.
func rank(addr netip.AddrPort) int {
	switch {
	case scopeOf(addr) != scopeGlobal:
		return 2
	case addr.Addr().Is4():
		return 1
	}
	return 0
}

// Restart punches an open link afresh, as after a change of address.
func (a *Agent) Restart(now time.Duration, p *Path) {
	if p.reason == NotLinked {
		return
	}
	l := &a.links[p.slot]
	a.clear(p, l, Private)
	if remote, _, _ := parse(l.set.data[:], true); remote.Direct && a.self.Direct {
		p.reason = a.plan(now, p, l, &remote)
		if p.reason == Punching && (l.barred || a.self.Selective && !l.chosen || remote.Selective && !l.invited) {
			a.clear(p, l, Limited)
		}
	}
	a.reschedule(p, l)
}

// clear forgets every address of a link, and all that was due.
func (a *Agent) clear(p *Path, l *link, reason Reason) {
	a.unregister(p)
	*l = link{
		set: l.set, chosen: l.chosen, invited: l.invited, barred: l.barred, challenges: l.challenges,
		lastSent: -answerGap, answerAt: host.Never, punch: schedule{at: host.Never},
	}
	*p = Path{slot: p.slot, reason: reason}
}

// plan picks the addresses worth trying.
func (a *Agent) plan(now time.Duration, p *Path, l *link, remote *addresses) Reason {
	self := &a.self
	unpunchable := Unpunchable(self.NAT, remote.NAT)
	switch remote.NAT {
	case Remapping:
		l.remapRisk = knownRisk
	case Unknown:
		l.remapRisk = unknownRisk
	}
	reason, n, start6 := NoRoute, 0, now
	try := func(addr netip.AddrPort, at time.Duration) {
		l.extras().candidates[n] = candidate{addr: addr, schedule: schedule{at: at}}
		reason, n = Punching, n+1
	}
	has4 := self.public().IsValid() || self.LAN[0].IsValid() || !self.observed.IsValid()

	seen := remote.observed
	outside := scopeOf(seen) == scopeGlobal
	switch {
	case !outside && self.observed.IsValid() && scopeOf(self.observed) != scopeOf(seen):
		// It is on the server's own network, and we are not.
	case seen.Addr().Is4() && !has4, seen.Addr().Is6() && !self.has6():
	case seen.Addr().Is4() && unpunchable:
		reason = HardNAT
	default:
		l.observed, p.addr, l.punch.at = seen, seen, now
		if l.remapRisk == knownRisk && self.NAT == Remapping {
			l.punch.at = urgent // we must open our router before the remote's holdOff ends
		}
		a.index.put(seen, p.slot)
		reason, start6 = Punching, now+ipv4Lead
	}
	if public := remote.public(); public.IsValid() && public == self.public() {
		for _, lan := range remote.LAN {
			if lan.IsValid() {
				try(lan, now)
			}
		}
	}
	if remote.Public4.IsValid() && has4 {
		if !unpunchable {
			try(remote.Public4, now)
			start6 = now + ipv4Lead
		} else if reason == NoRoute {
			reason = HardNAT
		}
	}
	if remote.Public6.IsValid() && self.has6() {
		try(remote.Public6, start6)
	}
	return reason
}

// Overdue says that the remote's next packet is late. The link goes on
// streaming while a few probes ask for an echo, and fails if none comes.
func (a *Agent) Overdue(now time.Duration, p *Path) {
	if p.reason != Direct {
		return
	}
	l := &a.links[p.slot]
	p.reason, l.acked = Overdue, false
	l.punch = schedule{at: now, opened: true}
	a.reschedule(p, l)
}

// reschedule works out what the link needs next.
func (a *Agent) reschedule(p *Path, l *link) {
	at, fresh := l.punch.at, !l.punch.opened
	if l.answerAt <= at {
		at, fresh = l.answerAt, false
	}
	if l.extra != nil {
		for i := range l.extra.candidates {
			if c := &l.extra.candidates[i]; c.at < at {
				at, fresh = c.at, !c.opened
			}
		}
	}
	a.due[p.slot], l.newFlow = at, fresh
	a.earliest = min(a.earliest, at)
	p.steady = p.reason == Direct && l.acked && at == host.Never
}

func (a *Agent) route(now time.Duration, p *Path) (r Route, ok bool) {
	if p.reason == NotLinked {
		return r, false
	}
	l := &a.links[p.slot]
	defer a.reschedule(p, l)
	if l.extra != nil {
		if r, ok = a.probe(now, p, l); ok {
			return r, true
		}
	}
	r = Route{Addr: p.addr, Named: !l.acked}
	switch {
	case now >= l.answerAt:
	case now >= l.punch.at && (l.punch.opened || a.allowFlow(now)):
		r.TTL = a.advance(now, l, &l.punch, l.remapRisk)
		if l.punch.tries > initialTries {
			a.fail(now, p, l)
		}
		// A first packet needs no proof, unless we know that it will come from
		// an address that the remote has not been told.
		if r.Bare = p.reason != Overdue; p.reason != Punching || l.punch.tries > 1 || a.self.NAT == Hard {
			r.Proof.Challenge = a.challenge()
		}
	case !p.Streaming():
		return r, false
	}
	// Echoes are limited, because one on every state packet would add 40% to the bytes.
	if r.TTL == 0 && (l.echo == 0 || now >= l.echoAt) {
		if l.echo != 0 {
			l.echoes.Spend(now, echoEvery)
			l.echoAt = max(now+echoGap, l.echoes.ReadyAt((echoBurst-1)*echoEvery))
		}
		r.Proof.Echo, l.echo, l.answerAt, l.lastSent = l.echo, 0, host.Never, now
	}
	r.Named = r.Named || !r.Proof.IsZero()
	return r, true
}

// fail stops streaming. A path that had moved from the observed address goes back to
// trying every candidate.
func (a *Agent) fail(now time.Duration, p *Path, l *link) {
	if l.set.selective() {
		l.invited = false // it asks again if it still wants us
		a.Restart(now, p)
	} else if p.reason == Overdue && (p.addr != l.observed || l.extra != nil) {
		a.Restart(now, p)
	}
	if p.reason == Overdue || p.reason == Punching {
		p.reason = Failed
	}
}

// advance counts an attempt, sets the time of the next, and returns its TTL.
func (a *Agent) advance(now time.Duration, l *link, s *schedule, c remapRisk) uint8 {
	gap := min(firstRetry<<min(s.tries, 16), lastRetry)
	hold := holdOff
	if c == knownRisk && a.self.NAT != Remapping {
		hold = longHoldOff
	}
	if !s.opened && (c == knownRisk || c == unknownRisk && gap == lastRetry) {
		s.opened, s.at = true, now+hold
		return a.ttl
	}
	s.tries = min(s.tries+1, 100)
	// Both ends must stop sending, because our own packets also keep a bad mapping alive.
	if s.tries > initialTries && (c == knownRisk || a.self.NAT == Remapping) {
		gap = quietFor * time.Duration(s.tries-initialTries)
	}
	if gap > quietFor {
		// NAT mappings expire sooner than this, so both ends must retry at the same moment.
		phase := time.Duration(a.self.observed.Port()^l.observed.Port()) * 16 * time.Millisecond
		gap = quietFor + lastRetry - (now+a.roomOffset+quietFor+phase)%lastRetry
	}
	s.opened, s.at = gap < quietFor/2, now+gap
	return 0
}

func (a *Agent) challenge() uint64 { return max(a.rand.Uint64(), 1) }

// probe serves the first candidate that is due.
func (a *Agent) probe(now time.Duration, p *Path, l *link) (Route, bool) {
	for i := range l.extra.candidates {
		c := &l.extra.candidates[i]
		if now < c.at || !c.opened && !a.allowFlow(now) {
			continue
		}
		r := Route{Addr: c.addr, Named: true, Bare: true, Proof: Proof{Echo: c.echo}}
		switch {
		case c.verified || i == sourceIndex:
			c.at = host.Never // these are sent a packet only in answer to one of theirs
		case c.echo == 0 && now < a.limiter.readyAt(l, c.addr, challengeBurst):
			c.at = a.limiter.readyAt(l, c.addr, challengeBurst)
			continue
		default:
			risk := noRisk
			if rank(c.addr) == 1 {
				risk = l.remapRisk
			}
			r.TTL = a.advance(now, l, &c.schedule, risk)
			a.limiter.spend(now, l, c.addr)
			if c.tries > initialTries && p.reason == Punching && !l.observed.IsValid() {
				p.reason = Failed
			}
			if c.tries >= initialTries && p.reason == Direct {
				c.at = host.Never
			}
		}
		if !c.verified {
			if c.challenge == 0 {
				c.challenge = a.challenge()
			}
			r.Proof.Challenge = c.challenge
		}
		c.echo = 0
		return r, true
	}
	return Route{}, false
}

func (a *Agent) received(now time.Duration, p *Path, in Arrival) {
	if p.reason == NotLinked || p.reason == Private || p.reason == Limited {
		return
	}
	l := &a.links[p.slot]
	defer a.reschedule(p, l)
	c := a.checkEcho(p, l, in)
	verified := in.From == l.observed || c != nil && c.verified
	if in.From != p.addr && verified && a.prefers(p, in) {
		a.move(p, l, in.From)
	}
	if in.From != p.addr {
		a.handleOtherSource(now, p, l, c, in)
		return
	}
	if p.reason != Direct {
		a.connect(p, l)
	}
	switch {
	case in.Proof.Challenge != 0:
		l.echo = in.Proof.Challenge
		if l.answer(now); now < l.echoAt {
			l.answerAt = l.echoAt
		}
	case !in.Acked && !l.acked && l.answers < initialTries:
		// Our punch came too early, or we have not sent it yet.
		l.answers++
		l.answer(now)
	case l.lastSent < 0:
		l.answer(now)
	}
	if in.Acked || in.Proof.Echo != 0 {
		l.acked, l.answers = true, 0
	}
}

func (l *link) answer(now time.Duration) {
	if l.answerAt = l.lastSent + answerGap; l.answerAt <= now {
		l.answerAt = urgent
	}
}

// checkEcho verifies the candidate whose challenge came back, and returns the
// candidate that the packet came from, if any.
func (a *Agent) checkEcho(p *Path, l *link, in Arrival) (from *candidate) {
	if l.extra == nil {
		return nil
	}
	for i := range l.extra.candidates {
		c := &l.extra.candidates[i]
		if in.Proof.Echo != 0 && in.Proof.Echo == c.challenge {
			c.verified, c.challenge, c.at = true, 0, host.Never
			a.index.put(c.addr, p.slot)
			a.limiter.refund(c.addr)
		}
		if c.addr == in.From {
			from = c
		}
	}
	return from
}

// A worse address wins only once the present one has stopped working.
func (a *Agent) prefers(p *Path, in Arrival) bool {
	gain := rank(in.From) - rank(p.addr)
	return p.reason != Direct || gain > 0 || gain == 0 && in.Proof.Echo != 0
}

func (a *Agent) move(p *Path, l *link, to netip.AddrPort) {
	if old := p.addr; old != l.observed && !l.lists(old) {
		a.index.release(old, p.slot)
	}
	p.addr, l.acked, l.lastSent = to, false, -answerGap
	a.index.put(to, p.slot)
}

func (l *link) lists(addr netip.AddrPort) bool {
	for i := 0; l.extra != nil && i < len(l.extra.candidates); i++ {
		if l.extra.candidates[i].addr == addr {
			return true
		}
	}
	return false
}

// connect marks the link direct, and stops probing all but better addresses.
func (a *Agent) connect(p *Path, l *link) {
	p.reason, l.punch.at, l.answers = Direct, host.Never, 0
	for i := 0; l.extra != nil && i < sourceIndex; i++ {
		if c := &l.extra.candidates[i]; c.echo == 0 && rank(c.addr) <= rank(p.addr) {
			c.at = host.Never
		}
	}
}

// handleOtherSource answers a packet from an address that the link does not use. The
// source may be forged, so it never gets more bytes than it sent.
func (a *Agent) handleOtherSource(now time.Duration, p *Path, l *link, c *candidate, in Arrival) {
	if scopeOf(in.From) == scopeInvalid {
		return
	}
	x := l.extras()
	source := &x.candidates[sourceIndex]
	if c == nil {
		if source.addr != p.addr && source.addr != l.observed {
			a.index.release(source.addr, p.slot)
		}
		c, x.credit = source, 0
		*c = candidate{addr: in.From, schedule: schedule{at: host.Never}}
	}
	if in.Proof.IsZero() {
		x.credit++
	} else {
		x.credit += 2
	}
	if x.credit < 2 {
		return
	}
	x.credit = 0
	if c.verified && in.Proof.Challenge == 0 || now < a.limiter.readyAt(l, c.addr, 2*challengeBurst) {
		return
	}
	if c == source || c.verified {
		a.limiter.spend(now, l, c.addr)
	}
	c.echo, c.opened, c.at = in.Proof.Challenge, true, urgent
}
