package forward

import (
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	// longestSilence is how long after a player's last first-hand state others may still
	// move it: the floor's period, and time for the feed to stand in for a lost packet.
	longestSilence = 10 * time.Second
	// maxTransit is the oldest that a packet may be for its forwarded states to count.
	maxTransit = time.Second
	// headroom is how many times the top speed seen so far is believable.
	headroom = 1.5
	// topSpeedSpan is the time constant, in seconds, with which a top speed is forgotten.
	topSpeedSpan = 60
)

// Receiver checks forwarded states, and lets those that pass refine the view. Nothing
// else in a peer learns of them, so they are never evidence against their subject.
type Receiver struct {
	cfg     *Config
	enabled bool

	subjects   []subject
	byHandle   map[wire.Handle][]players.Index // may list indexes that have been reused
	allowances []ratelimit.Bucket              // by forwarder
	trust      trust
	influence  influence
	// crowdSpeed is about the ninth decile of the speeds of those who move. It stands in
	// for the top speed of a player who has seldom been heard from.
	crowdSpeed float64

	states []wire.Forwarded // scratch
}

// subject is what a player has said of itself, and what others have said since.
type subject struct {
	firstHand fix
	teleports wire.Teleports
	topSpeed  float64
	// hint is the last that it sent on the move. Forwarded states have no room for one.
	hint predict.Hint
	// accepted is the claim that is drawn, and disputed a later one that did not fit it.
	accepted, disputed claim
}

// fix is where a player was at some time. A zero stamp means that there is none.
type fix struct {
	stamp wire.Stamp
	pos   predict.Vec3
}

// claim is a forwarded state.
type claim struct {
	fix
	from  game.ID
	state predict.Baseline
	slack float64 // metres that rounding may explain
}

// reachableFrom reports whether a player could have come to c from an earlier fix.
func (c *claim) reachableFrom(earlier *fix, speed float64) bool {
	return c.pos.Sub(earlier.pos).Len() <= speed*c.stamp.Sub(earlier.stamp).Abs().Seconds()+c.slack
}

func (r *Receiver) init(cfg *Config) {
	r.cfg, r.byHandle, r.trust = cfg, map[wire.Handle][]players.Index{}, trust{}
	players.Attach(cfg.Table, &r.subjects, subject{})
	players.Attach(cfg.Table, &r.allowances, ratelimit.Bucket{})
	players.Attach(cfg.Table, &r.influence.allowances, ratelimit.Bucket{})
}

func (r *Receiver) believableSpeed(s *subject) float64 {
	return headroom * max(s.topSpeed, r.crowdSpeed)
}

// check takes a first-hand state, and judges by it those who have forwarded that player.
func (r *Receiver) check(i players.Index, sample *wire.Sample, state *predict.State) {
	s, speed := &r.subjects[i], state.Vel.Len()
	if s.firstHand.stamp == 0 {
		r.list(i)
	}
	gap := sample.Stamp.Sub(s.firstHand.stamp).Abs().Seconds()
	s.topSpeed = max(s.topSpeed*topSpeedSpan/(topSpeedSpan+gap), speed)
	if gap >= 1 && speed > 0 { // A player has one vote a second, however fast it sends.
		r.noteCrowdSpeed(speed)
	}
	if sample.Teleports == s.teleports {
		r.judge(&s.accepted, sample.Stamp, state.Pos, r.believableSpeed(s))
		r.judge(&s.disputed, sample.Stamp, state.Pos, r.believableSpeed(s))
	}
	*s = subject{firstHand: fix{sample.Stamp, state.Pos}, teleports: sample.Teleports, topSpeed: s.topSpeed, hint: s.hint}
	if speed > 0 {
		s.hint = sample.Hint
	}
}

// noteCrowdSpeed steps up nine times as far as down, and so settles at the ninth decile.
func (r *Receiver) noteCrowdSpeed(speed float64) {
	const step = 0.005
	switch {
	case r.crowdSpeed == 0:
		r.crowdSpeed = min(speed, 1)
	case speed > r.crowdSpeed:
		r.crowdSpeed *= 1 + 9*step
	default:
		r.crowdSpeed *= 1 - step
	}
}

// list files a player under its handle, and drops those who have gone from there.
func (r *Receiver) list(i players.Index) {
	handle := wire.HandleOf(r.cfg.Table.ID(i))
	r.byHandle[handle] = append(slices.DeleteFunc(r.byHandle[handle], func(other players.Index) bool {
		return other == i || !r.holds(other, handle)
	}), i)
}

func (r *Receiver) holds(i players.Index, handle wire.Handle) bool {
	return r.cfg.View.At(i).Shown() && wire.HandleOf(r.cfg.Table.ID(i)) == handle
}

// judge compares where a claim led with where the player truly was. After a second, an
// honest claim may be as wrong as a lie, so it says nothing.
func (r *Receiver) judge(c *claim, stamp wire.Stamp, truth predict.Vec3, speed float64) {
	age := stamp.Sub(c.stamp).Abs()
	if c.stamp == 0 || age > time.Second {
		return
	}
	claimed := r.cfg.Model.Extrapolate(c.state, r.cfg.Clock.Local(stamp.Time()))
	miss := claimed.Position().Sub(truth).Len()
	r.trust.record(r.cfg.Clock.Now(), c.from, miss <= c.slack+speed*age.Seconds())
}

// Receive takes the body of a Forwarded record, from a packet that carried the state own.
// It returns how many of its bytes were within the forwarder's allowance.
func (r *Receiver) Receive(from players.Index, own *wire.Sample, body []byte) (allowed int) {
	now, stamp, forwarder := r.cfg.Clock.Now(), r.cfg.Clock.Stamp(), r.cfg.View.At(from)
	// Offsets mean something only if the forwarder's own state was whole, and was believed.
	if !r.enabled || !forwarder.Shown() || forwarder.Stamp() != own.Stamp || stamp.Sub(own.Stamp).Abs() > maxTransit {
		return 0
	}
	id, origin, allowance := r.cfg.Table.ID(from), own.Pos.Vec(), &r.allowances[from]
	slack := 0.5 + 2*coarsestStep(origin.Sub(r.cfg.Viewpoint()).Len())
	reader, trusted := wire.NewReader(body), r.trust.believes(now, id)
	r.states = reader.Forwarded(r.states[:0])
	for k := range r.states {
		// Jitter may bunch an honest forwarder's packets, so it gets one state more.
		if !allowance.Allow(now, stateCost, wire.MaxForwarded+1) {
			break
		}
		if allowed += wire.ForwardedSize; trusted {
			s := &r.states[k]
			// A stamp from the future would shut out the honest states that follow.
			at := min(own.Stamp, stamp) - wire.Stamp(s.Age.Milliseconds())
			r.consider(from, s, claim{fix: fix{at, origin.Add(s.Offset)}, from: id, slack: slack})
		}
	}
	return allowed
}

// consider draws a claim, if it passes every guard.
func (r *Receiver) consider(from players.Index, f *wire.Forwarded, c claim) {
	i, ok := r.identify(f.Handle, &c)
	if !ok || i == from {
		return
	}
	s, viewing := &r.subjects[i], view.Viewing{From: r.cfg.Viewpoint(), Tier: r.cfg.Tier(i), NextWithin: tiers.Distant.Period()}
	speed, state := r.believableSpeed(s), predict.State{Pos: c.pos, Vel: f.Vel, Yaw: f.Yaw}
	switch {
	case viewing.Tier <= tiers.Close, r.cfg.Riding(i):
		return
	case c.stamp <= max(s.firstHand.stamp, s.accepted.stamp), r.cfg.Clock.Now()-r.cfg.View.At(i).HeardAt() > longestSilence:
		return
	case f.Vel.Len() > speed, !mayForward(f.Offset.Len(), c.pos.Sub(viewing.From).Len(), 1.5), state.Validate() != nil:
		return
	}
	c.state = predict.NewBaseline(r.cfg.Clock.Local(c.stamp.Time()), &state, s.hint)
	// The last first-hand state may be 8 s old, and allow almost anything. So a claim
	// must also fit the one before it, unless a second forwarder disputes that one too.
	seconded := s.disputed.stamp != 0 && s.disputed.from != c.from && c.reachableFrom(&s.disputed.fix, speed)
	if s.accepted.stamp != 0 && !c.reachableFrom(&s.accepted.fix, speed) && !seconded {
		s.disputed = c
		return
	}
	if r.influence.allow(r.cfg.Clock.Now(), from, r.shift(i, &c, viewing.From)) {
		s.accepted, s.disputed = c, claim{}
		r.cfg.View.Refine(i, &state, s.hint, c.stamp, viewing)
	}
}

// shift is the angle, in radians, by which a claim would soon have moved its subject.
func (r *Receiver) shift(i players.Index, c *claim, eye predict.Vec3) float64 {
	soon := r.cfg.Clock.Now() + lookahead
	claimed, held := r.cfg.Model.Extrapolate(c.state, soon), r.cfg.View.At(i).Track().Position(r.cfg.Model, soon)
	return math.Atan2(claimed.Position().Sub(held).Len(), c.pos.Sub(eye).Len())
}

// identify finds the player in view who has a handle, and could have got from its last
// first-hand state to a claim. Of several, one must be by far the nearest.
func (r *Receiver) identify(handle wire.Handle, c *claim) (players.Index, bool) {
	found, nearest, second := players.None, math.Inf(1), math.Inf(1)
	for _, i := range r.byHandle[handle] {
		s := &r.subjects[i]
		if !r.holds(i, handle) || s.firstHand.stamp == 0 || !c.reachableFrom(&s.firstHand, r.believableSpeed(s)) {
			continue
		}
		if d := r.cfg.View.At(i).Track().Position(r.cfg.Model, r.cfg.Clock.Now()).Sub(c.pos).Len(); d < nearest {
			found, nearest, second = i, d, nearest
		} else {
			second = min(second, d)
		}
	}
	return found, 2*nearest < second
}
