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

// Slot is the caller's number for a link to one viewer. Slots index a table, so
// they must not be negative, and should be dense from 0.
type Slot int32

// Grant is permission to send one state packet on a link.
type Grant struct {
	Slot Slot
	// Pace promises the next packet within this tier's period. Send it along, so that
	// the viewer can tell a slow link from a dead one.
	Pace Tier
	// Refer says that the sender's budget cannot cover this viewer's [Ask]. Tell the
	// viewer, which should then get the sender's states from a relay, such as Throng's
	// server feed, and set [Ask.Muted]. With no relay, it gets one packet in 8 s until
	// there is room.
	Refer bool
	// Horizon is the expected time to the next packet. Give it to
	// [predict.Source.Outgoing].
	Horizon time.Duration
	// Spare says that no packet was due on any link, so the policy was free to choose
	// this one.
	Spare bool
}

// Scheduler chooses the link that gets a sender's next state packet. It serves the
// floor and other promised packets first, then the two fast tiers, then the rest
// by its policy.
//
// Add a link for each viewer. Then, about 64 times a second and for as long as the
// limiter has room, call [Scheduler.Next], send the packet, and call
// [Scheduler.Sent]. Report what arrives with [Scheduler.Asked], and each ranking
// with [Scheduler.Ranked]. Calls for a slot that is not added do nothing.
type Scheduler struct {
	policy Policy
	source *predict.Source
	rate   float64

	links []link
	wake  []byte // by slot, the round in which the link is next planned
	count int
	muted int // of those links

	fast      []Slot // links whose ask is for a fast tier, or raised
	admission admission
	stale     bool // admit must run again
	round     round
	due       queue // promises that run out before the next round
	targets   queue // our own asks of targets
	answers   queue // viewers who are waiting for a referral, or for a fresh state
	expedited queue // our other asks
	unstarted queue // links that have had no packet
	ranked    []candidate
	busy      bool // the last round could not send to all of its candidates
	woken     []Slot

	forwarded bool    // see SetForwarded
	cutoff    float32 // the score of the last candidate that got a packet
}

// link is what the scheduler knows of one player, as a viewer of ours and as a
// subject of our own ranking.
type link struct {
	last      time.Duration // when our last packet was sent
	deadline  time.Duration // by when the next was promised
	fastDue   time.Duration // when the next is due, if it is served in a fast tier
	asked     time.Duration // when the viewer's last ask arrived
	distance  float32
	facing    float32 // see SetFacing
	corrected float32 // the error, in metres, that our last packet corrected

	ask             Tier // what the viewer last asked for
	estimate        Tier // what we expect it to ask, from the distance
	estimateAtAsk   Tier // the estimate when that ask arrived
	ownAsk, sentAsk Tier // what we ask of that player, and what we last sent

	used, started   bool  // the slot is added; a packet has been sent
	muted, fed      bool  // the viewer gets us from the feed; we get it from the feed
	listed, served  bool  // it is in Scheduler.fast; it was admitted at its fast rate
	refer, referred bool  // Grant.Refer as decided, and as last sent
	boosted         bool  // the game has raised our ask above what distance gives
	lost            bool  // our last packet did not arrive
	granted         bool  // nextFast has advanced fastDue for the packet being sent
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
		policy: cfg.Policy, source: cfg.Source, rate: cmp.Or(cfg.Rate, DefaultPackets), stale: true, round: -1,
		due: queue{bit: 1}, expedited: queue{bit: 2}, unstarted: queue{bit: 4}, targets: queue{bit: 8}, answers: queue{bit: 16},
	}
}

// SetRate sets how many state packets a second are left after the caller's other
// traffic. It decides which viewers get [Grant.Refer], so it should be a smoothed
// figure.
func (s *Scheduler) SetRate(packets float64) {
	s.stale = s.stale || packets != s.rate
	s.rate = packets
}

// SetForwarded says that viewers in tiers slower than [Near] also get the sender's states
// from other players. [Adaptive] then keeps more of its packets for the nearer ones.
func (s *Scheduler) SetForwarded(forwarded bool) { s.forwarded = forwarded }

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
		ask: slowest, estimate: slowest, estimateAtAsk: slowest, ownAsk: slowest, sentAsk: slowest,
	}
	s.count++
	s.stale = true
	s.unstarted.push(s, slot)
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
	if l.muted {
		s.muted--
	}
	*l, s.wake[slot] = link{}, 0
	s.count--
	s.stale = true
}

// Asked takes the [Ask] in a packet from the viewer. An ask for a faster tier than the
// viewer's distance warrants expires unless it is repeated within two periods of that
// tier, or half a second if that is longer.
func (s *Scheduler) Asked(now time.Duration, slot Slot, a Ask) {
	l := s.link(slot)
	if l == nil {
		return
	}
	ask, muted := min(a.Tier, Distant), a.Muted
	was, changed := l.tier(now), muted != l.muted
	if changed && muted {
		s.muted++
	} else if changed {
		s.muted--
	}
	l.ask, l.asked, l.estimateAtAsk, l.muted = ask, now, l.estimate, muted
	if l.started && (ask < was || changed) {
		s.wakeSoon(slot)
	}
	if ask == Target && was != Target {
		l.fastDue = min(l.fastDue, l.last+minGap)
	}
	// This is how a viewer says that it may be aiming at a player whose state is too stale to tell.
	if ask == Near && was > Near && !muted && s.policy != Uniform {
		s.answers.push(s, slot)
	}
	if l.demanding(ask) && !l.listed && s.policy != Uniform {
		l.listed = true
		s.fast = append(s.fast, slot)
		changed = true
	}
	s.stale = s.stale || l.listed && (changed || ask != was)
}

// Ranked takes the sender's own ranking of the player at the other end of a link. Each
// packet to that player also carries the sender's [Ask] of it, so when the ask rises to
// a fast tier a packet is scheduled at once, and more follow to renew it. Set fed if the
// sender gets that player's states from a relay, so that its ask need not be delivered.
func (s *Scheduler) Ranked(slot Slot, sub *Subject, fed bool) {
	l := s.link(slot)
	if l == nil {
		return
	}
	resumed := l.fed && !fed
	l.distance, l.estimate, l.ownAsk, l.fed = sub.Distance, sub.DistanceTier, sub.Tier, fed
	l.boosted = sub.Weight > 1 || sub.Interacted || sub.Target || sub.Aim != AimNone
	// One packet to withdraw a fast ask saves the several sent until it expires. If we
	// were referred it does not expire, and would have others referred after us.
	dropped := l.sentAsk <= Close && l.ownAsk > Close
	if s.policy == Uniform || fed && !dropped {
		return
	}
	raised := l.ownAsk <= Close && (l.ownAsk < l.sentAsk || resumed)
	if raised && (sub.Target || sub.Aim != AimNone) || sub.Aim == AimStale && l.ownAsk < l.sentAsk {
		s.targets.push(s, slot)
	}
	if l.served {
		return // the next packet is a moment away
	}
	// Where states are forwarded, our next packet on a slow link is longer in coming.
	neared := l.ownAsk == Near && (l.sentAsk >= Near+3 || s.forwarded && l.sentAsk > Near)
	if raised || dropped || neared {
		s.expedited.push(s, slot)
	}
}

// SetFacing takes the cosine of the angle between where the viewer looked, in its latest
// packet, and the direction from it to the sender. It is optional: [Adaptive] uses it to
// favour the viewers who have the sender on screen.
func (s *Scheduler) SetFacing(slot Slot, cosine float32) {
	if l := s.link(slot); l != nil {
		l.facing = cosine
	}
}

// Expedite schedules a packet on a link soon, whatever its tier, for example to carry a
// change of [Ask.Muted].
func (s *Scheduler) Expedite(slot Slot) {
	if s.link(slot) != nil {
		s.expedited.push(s, slot)
	}
}

// Lost says that the newest packet on a link did not arrive. [Adaptive] sends
// another soon if the viewer would notice the loss.
func (s *Scheduler) Lost(slot Slot) {
	if l := s.link(slot); l != nil && l.started && s.policy == Adaptive {
		l.lost = true
		s.wakeSoon(slot)
	}
}

// Teleported says that the sender has jumped, so that every viewer's prediction is
// wrong.
func (s *Scheduler) Teleported() {
	for slot := range s.links {
		if l := &s.links[slot]; l.started {
			l.lost, l.corrected = true, unknownError
			s.wakeSoon(Slot(slot))
		}
	}
}

// Next returns the link to send on, if any needs a packet. Call it only when
// the limiter has room. A grant that is not followed by Sent comes up again in
// a later round.
func (s *Scheduler) Next(now time.Duration) (Grant, bool) { return s.next(now, false) }

// NextUrgent is [Scheduler.Next] for a caller that is saving its budget for something
// else. It grants only what cannot wait: packets promised by [Grant.Pace], those with
// [Grant.Refer], tier 0 and the sender's own asks for it, tier 1 at 4 Hz, and its other
// asks once a second.
func (s *Scheduler) NextUrgent(now time.Duration) (Grant, bool) { return s.next(now, true) }

func (s *Scheduler) next(now time.Duration, urgent bool) (Grant, bool) {
	if r := roundAt(now); r > s.round {
		since := s.round
		s.round = r
		s.admit(now)
		s.plan(now, since)
	} else if s.stale {
		s.admit(now)
	}
	slot, ok := s.choose(now, urgent)
	spare := !ok
	if spare && !urgent {
		slot, ok = s.nextRanked(now)
	}
	if !ok {
		return Grant{}, false
	}
	s.wakeSoon(slot)
	g := s.Grant(now, slot)
	g.Spare = spare
	return g, true
}

// choose is the order of the packets that are owed.
func (s *Scheduler) choose(now time.Duration, urgent bool) (Slot, bool) {
	if slot, ok := s.targets.pop(s, now, minGap/2); ok {
		return slot, true
	}
	// When the rate cannot cover the floor, some promised packet is always due, and
	// new viewers would never get the packet that refers them to the feed.
	if s.admission.starved {
		if slot, ok := s.unstarted.pop(s, now, 0); ok {
			return slot, true
		}
	}
	// Promised packets fall due together, and forwarded states make them large enough to
	// hold up a fast stream. They were queued with two rounds to spare.
	if s.forwarded && !s.admission.starved {
		if slot, ok := s.nextFast(now, urgent); ok {
			return slot, true
		}
	}
	if slot, ok := s.due.pop(s, now, minGap); ok {
		return slot, true
	}
	if slot, ok := s.nextFast(now, urgent); ok {
		return slot, true
	}
	if slot, ok := s.answers.pop(s, now, minGap); ok {
		return slot, true
	}
	gap := minGap
	if urgent {
		gap = time.Second
	}
	if slot, ok := s.expedited.pop(s, now, gap); ok {
		return slot, true
	}
	return s.unstarted.pop(s, now, 0)
}

// Grant returns the terms for a packet that the caller sends out of turn, for
// example to carry a message. Follow it with [Scheduler.Sent].
func (s *Scheduler) Grant(now time.Duration, slot Slot) Grant {
	g := Grant{Slot: slot, Pace: Distant, Horizon: Distant.Period()}
	l := s.link(slot)
	if l == nil {
		return g
	}
	g.Refer = l.refer || s.admission.starved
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

// Sent records the state and hint that went out under a grant.
func (s *Scheduler) Sent(now time.Duration, g Grant, state *predict.State, hint predict.Hint) {
	l := s.link(g.Slot)
	if l == nil {
		return
	}
	if !l.granted {
		l.fastDue = now + minGap
	}
	if l.granted = false; l.tier(now) != Target {
		l.fastDue += max(s.admission.closeGap, 2*minGap) - minGap
	}
	l.last, l.deadline = now, now+g.Pace.Period()
	if !l.started {
		// Links that start together must not all reach the floor together.
		l.deadline -= g.Pace.Period() / 32 * time.Duration(g.Slot*7%24)
	}
	sample := predict.NewBaseline(now, state, hint)
	if s.policy == Adaptive {
		l.corrected = unknownError
		if l.started && !l.lost {
			l.corrected = s.source.Model().PredictionError(&l.sent, &sample)
		}
	}
	l.sentAsk, l.referred = l.ownAsk, g.Refer
	l.started, l.lost, l.queued = true, false, 0
	l.sent = sample
	s.wakeBy(g.Slot, g.Horizon/2, min(l.promiseDue(), l.renewalDue()))
}
