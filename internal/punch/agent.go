package punch

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/ratelimit"
)

// DefaultFlowRate is how many new destinations a second an agent opens. A full
// pool takes three seconds, and half of the packets stay free for open links.
const DefaultFlowRate = 160

// burst is the depth of the agent's two pacing buckets.
const burst = 50 * time.Millisecond

// Slot is the caller's small, dense number for a link.
type Slot int32

// Path is the part of a link's state that every packet needs. The zero value is
// closed. It may be copied as long as only one copy stays in use.
type Path struct {
	addr   netip.AddrPort // verified, or invalid
	slot   Slot
	reason Reason
	steady bool // direct, acknowledged, and no probe owed
}

// Reason is Direct, or why not.
func (p *Path) Reason() Reason { return p.reason }

// Streaming reports whether the link can use the scheduler's turns. Other links
// send only what [Agent.Due] names.
func (p *Path) Streaming() bool { return p.reason == Direct || p.reason == Overdue }

// Addr is where a streaming link's packets go.
func (p *Path) Addr() netip.AddrPort { return p.addr }

// Route says how to send one link packet.
type Route struct {
	Addr  netip.AddrPort
	Proof Proof // a record to add, unless zero
	TTL   uint8
	Named bool
	// Bare packets may never arrive, or may reach the wrong host. So they carry only the state
	// and Proof, and their loss says nothing about congestion.
	Bare bool
}

// Arrival describes an authenticated, fresh link packet.
type Arrival struct {
	From  netip.AddrPort
	Proof Proof
	Acked bool // it acknowledges one of our recent packets
}

// Agent finds and keeps the paths of one player's links.
//
//	Open → Punching ⇄ Direct ⇄ Overdue
//	           ↓        ↑         ↓
//	           └───→ Failed ←─────┘
type Agent struct {
	rand *rand.Rand
	self addresses
	ttl  uint8

	links    []link
	due      []time.Duration // by slot; kept out of links, so that scanning is cheap
	earliest time.Duration   // no entry of due is less

	flows, probes     ratelimit.Bucket // new destinations, and links named by Due
	flowGap, probeGap time.Duration
	limiter           challengeLimiter
	index             addrIndex
	roomOffset        time.Duration
}

// NewAgent returns an agent that opens at most flowRate new destinations a
// second, or DefaultFlowRate for zero. r must be unpredictable outside tests.
// Until SetSelf its player counts as private.
func NewAgent(r *rand.Rand, flowRate int) *Agent {
	if flowRate <= 0 {
		flowRate = DefaultFlowRate
	}
	return &Agent{
		rand: r, earliest: host.Never, flowGap: time.Second / time.Duration(flowRate),
		limiter: challengeLimiter{rand: r}, index: addrIndex{by6: map[netip.AddrPort]Slot{}},
	}
}

// SetSelf takes the player's own addresses. If it returns true they changed in a
// way that matters, and the caller must call Restart for every open path.
func (a *Agent) SetSelf(s Self) bool {
	old := a.self
	a.self, a.ttl = addresses{s.Candidates, s.Observed}, s.OpenTTL
	if s.Observed.IsValid() {
		a.self = a.self.sanitised()
	}
	return a.self != old
}

// Open starts a link to a player, given its candidate set as [CandidateSet.AppendFor]
// encodes it. On an open path it applies a changed set. An unchanged one, as after a
// reconnection, only makes a failed link retry at once.
func (a *Agent) Open(now time.Duration, p *Path, slot Slot, set []byte) error {
	remote, _, err := ParseCandidateSet(set)
	if err != nil {
		return err
	}
	for int(slot) >= len(a.links) {
		a.links, a.due = append(a.links, link{}), append(a.due, host.Never)
	}
	if p.reason == NotLinked {
		*p, a.links[slot] = Path{slot: slot, reason: Punching}, link{}
	} else if l := &a.links[p.slot]; l.set == remote && (p.reason != Failed || l.remapRisk == knownRisk || a.self.NAT == Remapping) {
		return nil
	}
	a.unregister(p)
	a.links[p.slot].set = remote
	a.Restart(now, p)
	return nil
}

// Close ends a link. Its slot may be used again.
func (a *Agent) Close(p *Path) {
	if p.reason != NotLinked {
		a.unregister(p)
		a.links[p.slot], a.due[p.slot] = link{}, host.Never
		*p = Path{}
	}
}

// Choose says whether our player, if it is selective, wants an open link. A link that it
// does not want sends nothing, and has the reason Limited.
func (a *Agent) Choose(now time.Duration, p *Path, chosen bool) {
	if p.reason != NotLinked && a.links[p.slot].chosen != chosen {
		a.links[p.slot].chosen = chosen
		a.Restart(now, p)
	}
}

// Bar stops an open link from sending, with the reason Limited, or lets it try again.
func (a *Agent) Bar(now time.Duration, p *Path, barred bool) {
	if p.reason != NotLinked && a.links[p.slot].barred != barred {
		a.links[p.slot].barred = barred
		a.Restart(now, p)
	}
}

// Invited says whether a selective remote wants the link. The server relays that.
func (a *Agent) Invited(now time.Duration, p *Path, invited bool) {
	if p.reason == NotLinked {
		return
	}
	if l := &a.links[p.slot]; l.set.selective() && (l.invited != invited || p.reason == Failed) {
		l.invited = invited
		a.Restart(now, p)
	}
}

// Lookup finds the link that an unnamed packet from addr belongs to.
func (a *Agent) Lookup(addr netip.AddrPort) (Slot, bool) { return a.index.get(addr) }

func (a *Agent) unregister(p *Path) {
	l := &a.links[p.slot]
	a.index.release(p.addr, p.slot)
	a.index.release(l.observed, p.slot)
	if l.extra != nil {
		for i := range l.extra.candidates {
			a.index.release(l.extra.candidates[i].addr, p.slot)
		}
	}
}

// SetRoomOffset takes the room time minus the local time. It lets the two ends of a failed
// link retry at the same moment.
func (a *Agent) SetRoomOffset(offset time.Duration) { a.roomOffset = offset }

// SetProbeRate limits how many links a second Due names. Without a limit, a sender that is
// late on every link would spend its whole budget on echoes, and so stay late.
func (a *Agent) SetProbeRate(perSecond float64) {
	a.probeGap = time.Duration(float64(time.Second) / perSecond)
}

// Deadline is when Due may next name a link.
func (a *Agent) Deadline() time.Duration { return max(a.earliest, a.probes.ReadyAt(burst)) }

// Due names the link that most needs a packet outside the scheduler's turn.
// Follow it with Route, or it names the same link again.
func (a *Agent) Due(now time.Duration) (Slot, bool) {
	if now < a.Deadline() {
		return 0, false
	}
	best, bestAt, next, nextFlow := Slot(-1), host.Never, host.Never, a.flows.ReadyAt(burst)
	for slot, at := range a.due {
		if at >= bestAt {
			continue
		}
		if at <= now && now < nextFlow && a.links[slot].newFlow {
			next = min(next, nextFlow)
		} else {
			best, bestAt = Slot(slot), at
		}
	}
	a.earliest = min(bestAt, next)
	if bestAt > now {
		return 0, false
	}
	a.probes.Spend(now, a.probeGap)
	return best, true
}

// allowFlow charges a new destination to the limit.
func (a *Agent) allowFlow(now time.Duration) bool {
	if !a.flows.Ready(now, burst) {
		return false
	}
	a.flows.Spend(now, a.flowGap)
	return true
}

// Route says how to send a packet on the link now, and counts it as sent. It
// returns false if none may go.
func (a *Agent) Route(now time.Duration, p *Path) (Route, bool) {
	if p.steady {
		return Route{Addr: p.addr}, true
	}
	return a.route(now, p)
}

// Received takes a packet of the link. Afterwards the path's reason is Direct
// if the packet came by a verified address.
func (a *Agent) Received(now time.Duration, p *Path, in Arrival) {
	if !p.steady || in.From != p.addr || !in.Proof.IsZero() {
		a.received(now, p, in)
	}
}
