package tiers

import (
	"cmp"
	"time"

	"github.com/throngnet/throng/predict"
)

const (
	// minGap keeps every link to 16 Hz.
	minGap = time.Second / 16
	// tick is the usual time between two rounds of calls to Next.
	tick = time.Second / 64
)

// Slot numbers a link. Slots should be dense, from 0.
type Slot int32

// Grant is permission to send one state packet on a link.
type Grant struct {
	Slot Slot
	// Pace promises the next packet within this tier's period.
	Pace Tier
	// Refer tells the viewer to take us from the feed.
	Refer bool
	// Horizon is the expected time to the next packet, for Source.Outgoing.
	Horizon time.Duration
}

// Scheduler chooses the link that gets a sender's next state packet. It serves
// the floor and other promises first, then the two fast tiers, then the rest by
// its policy. Calls for a slot that is not added do nothing.
type Scheduler struct {
	policy Policy
	own    *predict.Source
	rate   float64

	links []link
	wake  []byte // when each link is next looked at
	count int

	fast   []Slot // links whose ask is for a fast tier
	load   load
	stale  bool // load needs computing again
	round  round
	due    queue // promises that run out before the next round
	locked queue // our own asks of new targets
	prompt queue // our other asks, and referrals
	fresh  queue // links that have had no packet
	ranked []candidate
	busy   bool // the last round had packets for only some of them
	woken  []Slot

	bar float32 // the score of the last one that got a packet
}

type link struct {
	last     time.Duration // when the last packet went
	deadline time.Duration // when the next was promised
	beat     time.Duration // when the next is due in a fast tier
	asked    time.Duration
	distance float32
	watch    float32 // the cosine of our bearing in the viewer's view, when it last asked
	mended   float32 // the error, in metres, that the last packet put right

	ask, guess Tier // the viewer's word, and ours
	guessed    Tier // our guess when the viewer last asked
	want, told Tier // our own ask of the viewer, and the last one sent

	used, begun     bool
	muted, fed      bool // the viewer takes us from the feed; we take it
	listed, served  bool // it is in Scheduler.fast; and gets its rate
	refer, referred bool // as decided, and as last sent
	favoured        bool // the game has raised our ask above what distance gives
	lost            bool
	granted         bool  // nextFast has moved beat on for the packet being sent
	queued          uint8 // a bit for each queue that holds it

	sent predict.Baseline // what the viewer predicts from

}

// SchedulerConfig is what a [Scheduler] starts with.
type SchedulerConfig struct {
	Policy Policy
	// Source is the movement of the player whose states are sent. It is required.
	Source *predict.Source
	// Rate is the state packets a second, until [Scheduler.SetRate] changes it.
	// Zero means [DefaultPackets].
	Rate float64
}

// NewScheduler returns a scheduler with no links.
func NewScheduler(cfg SchedulerConfig) *Scheduler {
	return &Scheduler{
		policy: cfg.Policy, own: cfg.Source, rate: cmp.Or(cfg.Rate, DefaultPackets), stale: true, round: -1,
		due: queue{bit: 1, gap: minGap}, prompt: queue{bit: 2, gap: minGap}, fresh: queue{bit: 4}, locked: queue{bit: 8, gap: minGap / 2},
	}
}

// SetRate sets the state packets a second that are left after control and
// messages. It decides who is referred to the feed, so it should be smooth.
func (s *Scheduler) SetRate(packets float64) {
	s.stale = s.stale || packets != s.rate
	s.rate = packets
}

func (s *Scheduler) link(slot Slot) *link {
	if slot < 0 || int(slot) >= len(s.links) || !s.links[slot].used {
		return nil
	}
	return &s.links[slot]
}

// Add starts a link. Its first packet goes out as soon as there is room.
func (s *Scheduler) Add(now time.Duration, slot Slot) {
	s.Remove(slot)
	for int(slot) >= len(s.links) {
		s.links, s.wake = append(s.links, link{}), append(s.wake, 0)
	}
	const slowest = Distant
	s.links[slot] = link{
		used: true, last: now - slowest.Period(), asked: now - slowest.Period(), distance: 100,
		ask: slowest, guess: slowest, guessed: slowest, want: slowest, told: slowest,
	}
	s.count++
	s.stale = true
	s.fresh.push(s, slot)
}

// Remove ends a link.
func (s *Scheduler) Remove(slot Slot) {
	l := s.link(slot)
	if l == nil {
		return
	}
	if l.listed {
		s.unlist(slot)
	}
	*l, s.wake[slot] = link{}, 0
	s.count--
	s.stale = true
}

// Asked takes the ask and the muted bit of a packet from the viewer.
func (s *Scheduler) Asked(now time.Duration, slot Slot, a Ask) {
	l := s.link(slot)
	if l == nil {
		return
	}
	ask, muted := min(a.Tier, Distant), a.Muted
	was, changed := l.tier(now), muted != l.muted
	l.ask, l.asked, l.guessed, l.muted = ask, now, l.guess, muted
	if l.begun && (ask < was || changed) {
		s.wakeSoon(slot)
	}
	if ask == Target && was != Target {
		l.beat = min(l.beat, l.last+minGap)
	}
	if glimpse(was, ask) && !muted && s.policy != Uniform {
		s.prompt.push(s, slot)
	}
	if ask <= Close && !l.listed && s.policy != Uniform {
		l.listed = true
		s.fast = append(s.fast, slot)
		changed = true
	}
	s.stale = s.stale || l.listed && (changed || ask != was)
}

// Ranked takes a ranking's result for the player at the other end of a link,
// and whether we take that player from the feed. If our ask has risen to a fast
// tier, a packet goes out at once, and more follow to renew it.
func (s *Scheduler) Ranked(slot Slot, sub *Subject, fed bool) {
	l := s.link(slot)
	if l == nil {
		return
	}
	resumed := l.fed && !fed
	l.distance, l.guess, l.want, l.fed = sub.Distance, sub.DistanceTier, sub.Tier, fed
	l.favoured = sub.Weight > 1 || sub.Interacted || sub.Target
	if s.policy == Uniform || fed {
		return
	}
	raised := l.want <= Close && (l.want < l.told || resumed)
	// One packet to take a fast ask back saves the several sent until it expires.
	dropped := l.told <= Close && l.want > Close
	if raised && sub.Target {
		s.locked.push(s, slot)
	}
	if l.served {
		return // the next packet is a moment away
	}
	if raised || dropped || glimpse(l.told, l.want) {
		s.prompt.push(s, slot)
	}
}

// SetFacing takes the cosine of the angle between where the viewer looked, in the
// packet just given to Asked, and where we are. It is optional.
func (s *Scheduler) SetFacing(slot Slot, cosine float32) {
	if l := s.link(slot); l != nil {
		l.watch = cosine
	}
}

// Expedite asks for a packet on a link soon, whatever its tier: to carry a changed
// muted bit, for example.
func (s *Scheduler) Expedite(slot Slot) {
	if s.link(slot) != nil {
		s.prompt.push(s, slot)
	}
}

// Lost says that the newest packet on a link did not arrive.
func (s *Scheduler) Lost(slot Slot) {
	if l := s.link(slot); l != nil && l.begun && s.policy == Adaptive {
		l.lost = true
		s.wakeSoon(slot)
	}
}

// Teleported says that every viewer's picture is now wrong.
func (s *Scheduler) Teleported() {
	for slot := range s.links {
		if l := &s.links[slot]; l.begun {
			l.lost, l.mended = true, unknown
			s.wakeSoon(Slot(slot))
		}
	}
}

// Next returns the link to send on, if any needs a packet. Call it only when
// the limiter has room. A grant that is not followed by Sent comes up again in
// a later round.
func (s *Scheduler) Next(now time.Duration) (Grant, bool) {
	if r := roundAt(now); r > s.round {
		since := s.round
		s.round = r
		s.admit(now)
		s.plan(now, since)
	} else if s.stale {
		s.admit(now)
	}
	slot, ok := s.choose(now)
	if !ok {
		return Grant{}, false
	}
	s.wakeSoon(slot)
	return s.Grant(now, slot), true
}

// choose is the grant order.
func (s *Scheduler) choose(now time.Duration) (Slot, bool) {
	if slot, ok := s.locked.pop(s, now); ok {
		return slot, true
	}
	// When the floor does not fit, promises are always due, and would keep new
	// viewers from ever hearing that they are referred.
	if s.load.starved {
		if slot, ok := s.fresh.pop(s, now); ok {
			return slot, true
		}
	}
	if slot, ok := s.due.pop(s, now); ok {
		return slot, true
	}
	if slot, ok := s.nextFast(now); ok {
		return slot, true
	}
	if slot, ok := s.prompt.pop(s, now); ok {
		return slot, true
	}
	if slot, ok := s.fresh.pop(s, now); ok {
		return slot, true
	}
	return s.nextRanked(now)
}

// Grant returns the terms for a packet that goes out on a link for a reason of
// the caller's, such as a message.
func (s *Scheduler) Grant(now time.Duration, slot Slot) Grant {
	g := Grant{Slot: slot, Pace: Distant, Horizon: Distant.Period()}
	l := s.link(slot)
	if l == nil {
		return g
	}
	g.Refer = l.refer || s.load.starved
	t := l.tier(now)
	switch {
	case l.muted || g.Refer:
		g.Horizon = t.Period() // the feed's next update will replace this one
	case s.policy == Uniform:
		g.Horizon = s.evenGap()
		g.Pace = tierWithin(0.5 / g.Horizon.Seconds())
	case l.served:
		// The ask may expire or be taken back before the next packet.
		g.Pace, g.Horizon = Near+1, t.Period()
	default:
		g.Pace, g.Horizon = min(max(t, Near)+3, Distant), t.Period()
	}
	return g
}

// Sent records the packet that went out under a grant.
func (s *Scheduler) Sent(now time.Duration, g Grant, state *predict.State, hint predict.Hint) {
	l := s.link(g.Slot)
	if l == nil {
		return
	}
	if !l.granted {
		l.beat = now + minGap
	}
	if l.granted = false; l.tier(now) != Target {
		l.beat += max(s.load.closeGap, 2*minGap) - minGap
	}
	l.last, l.deadline = now, now+g.Pace.Period()
	if !l.begun {
		// Links that start together must not all reach the floor together.
		l.deadline -= g.Pace.Period() / 32 * time.Duration(g.Slot*7%24)
	}
	sample := predict.NewBaseline(now, state, hint)
	if s.policy == Adaptive {
		l.mended = unknown
		if l.begun && !l.lost {
			l.mended = s.own.Model().PredictionError(&l.sent, &sample)
		}
	}
	l.told, l.referred = l.want, g.Refer
	l.begun, l.lost, l.queued = true, false, 0
	l.sent = sample
	s.wakeBy(g.Slot, g.Horizon/2, min(l.promiseDue(), l.renewalDue()))
}
