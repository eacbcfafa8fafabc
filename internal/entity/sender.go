package entity

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/throngnet/throng/internal/binread"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/rtt"
	"github.com/throngnet/throng/predict"
)

const (
	// MaxFrame is the most bytes in a frame.
	MaxFrame = 1100
	// MaxKeyframe is the most bytes in a keyframe. What does not fit follows in frames.
	MaxKeyframe = 60_000
	// MaxLimit is the most entities that a viewer can be shown.
	MaxLimit = 8192
	// MaxRate is the most updates a second of one entity.
	MaxRate = 30

	maxSlots      = 2 * MaxLimit      // a slot stays taken until its removal is acknowledged
	minBurst      = 6 * frameOverhead // the least that is worth a frame when the budget is short
	minSlots      = 64
	maxFlights    = 2048
	maxGone       = 128         // gone records in a frame, which keeps its removals to 16 bytes
	maxListed     = 512         // removals named to a viewer who reconnects
	staleAfter    = time.Second // a removed entity that could not be shown within this never is
	window        = 64          // frames that one ack covers
	keyframeAfter = 2 * time.Second
	flushEvery    = 40 * time.Millisecond // a little longer than a tick, so that ticks drive the flushes
	frameOverhead = 64                    // what the layers below add to a frame, for the budget
	maxHeader     = 2 * binary.MaxVarintLen64
	maxGap        = 2 // bytes of a slot's distance from the one before
)

// Limits bounds what one viewer is sent. Zero fields take their defaults.
type Limits struct {
	Radius float64 // metres within which entities are shown; 96
	Count  int     // the most shown at once; 512
	Budget int     // bytes a second, headers included; 48,000
	Rate   float64 // updates a second of a near entity; MaxRate
	// FullRateRadius is how far Rate holds; 64. Beyond it the rate falls with
	// the square of the distance, to no less than once a second.
	FullRateRadius float64
}

func (l Limits) filled() Limits {
	return Limits{
		Radius:         cmp.Or(l.Radius, 96),
		Count:          min(cmp.Or(l.Count, 512), MaxLimit),
		Budget:         cmp.Or(l.Budget, 48_000),
		Rate:           min(cmp.Or(l.Rate, MaxRate), MaxRate),
		FullRateRadius: cmp.Or(l.FullRateRadius, 64),
	}
}

// Output is what one Flush gives. Use one for all viewers: its memory is reused,
// and its contents are valid until the next Flush.
type Output struct {
	// Keyframe, unless empty, must reach Receiver.Keyframe reliably and in order.
	Keyframe []byte
	// Removed and Kept, unless empty, go to the Receiver's methods of those names
	// just before the keyframe.
	Removed, Kept []byte
	// Frames go to Receiver.Frame unreliably, each in a datagram of its own.
	Frames [][]byte
	// Removals has an entry for each frame. Unless empty, it goes to
	// Receiver.Removals just before its frame, in the same datagram.
	Removals [][]byte
	arena    []byte
}

// Sender keeps one viewer up to date over one connection. A viewer who resumes
// gets a new one, which starts with a keyframe.
type Sender struct {
	world   *World
	scratch *Scratch
	limits  Limits
	radius  float64 // the lesser of the limit and the viewer's own

	slots []slot
	free  []uint16
	known map[game.ID]uint16

	rankedAt   time.Duration
	rankedFrom predict.Vec3
	ranked     Version // the world's, at the last ranking
	arrived    uint64
	resumed    bool // the viewer may be showing entities from an earlier connection

	fairQueue       fairQueue
	eventOrder      eventOrder
	hidden, delayed int
	lag             time.Duration

	seq      uint64 // the last frame's
	key      uint64 // the last keyframe's seq; zero where one is due
	keyAcked bool   // it is acknowledged
	flights  flightLog
	waiting  bool          // something sent is not acknowledged
	heardAt  time.Duration // of the last ack, or when the wait began
	sentAt   time.Duration
	rtt      rtt.Estimator // includes the viewer's delay in acknowledging
	pathRTT  time.Duration // the connection's own estimate
	budget   ratelimit.Bucket
	settled  Version // the world's version when nothing was left to do
	idle     bool
}

// NewSender returns a sender whose first Flush gives a keyframe.
func NewSender(w *World, limits Limits, scratch *Scratch) *Sender {
	limits = limits.filled()
	s := &Sender{
		world: w, scratch: scratch, limits: limits, radius: limits.Radius, known: map[game.ID]uint16{}, ranked: w.version,
		flights: make(flightLog, window), eventOrder: eventOrder{fresh: true, pending: host.Never},
	}
	// This counts as a sample, because one ack says little: the viewer delays some and not others.
	s.rtt.Add(200 * time.Millisecond)
	return s
}

// Resume says that the viewer may be showing entities from an earlier connection.
func (s *Sender) Resume() { s.resumed = true }

// From says that nothing was near the viewer up to a version of the world. It is shown
// what has been since, even the entities that have gone again.
func (s *Sender) From(v Version) { s.ranked = v }

// Empty reports whether the viewer knows no entity, and nothing is under way. It then needs
// no Flush for as long as its region is deserted.
func (s *Sender) Empty() bool { return len(s.known) == 0 && s.keyAcked && !s.eventOrder.fresh }

// SetRoundTrip passes on what the connection knows of its path.
func (s *Sender) SetRoundTrip(d time.Duration) { s.pathRTT = d }

// Pressure is what a sender's limits were doing to its viewer at the last Flush.
type Pressure struct {
	Hidden  int           // entities in range that Limits.Count leaves out
	Delayed int           // entities with changes that Limits.Budget holds back
	Lag     time.Duration // the longest that any of those changes has waited
}

// Pressure returns what the limits are hiding and slowing.
func (s *Sender) Pressure() Pressure { return Pressure{s.hidden, s.delayed, s.lag} }

// SetViewRadius narrows the view to what the viewer asks for. Zero is no limit.
func (s *Sender) SetViewRadius(metres float64) {
	s.radius = min(s.limits.Radius, cmp.Or(metres, s.limits.Radius))
}

// Affected reports whether a change to the world may need a Flush for a viewer
// at pos. It is false for one with nothing around it.
func (s *Sender) Affected(pos predict.Vec3) bool { return len(s.known) > 0 || s.arrivalNear(pos) }

// Flush fills out with what is due to a viewer at pos. Call it after each tick
// of the game, and at the time that it returns.
func (s *Sender) Flush(now time.Duration, pos predict.Vec3, out *Output) time.Duration {
	switch s.flush(now, pos, out); {
	case len(s.known) == 0:
		return now + rankEvery
	case s.idle:
		return now + 2*flushEvery
	}
	return now + flushEvery
}

func (s *Sender) flush(now time.Duration, pos predict.Vec3, out *Output) {
	out.Keyframe, out.Frames, out.arena = out.Keyframe[:0], out.Frames[:0], out.arena[:0]
	out.Removed, out.Kept, out.Removals = out.Removed[:0], out.Kept[:0], out.Removals[:0]
	s.eventOrder.expire(now)
	if s.key == 0 || s.keyAcked && s.waiting && s.sentAt-s.heardAt >= max(keyframeAfter, 2*s.pathRTT+ackEvery) {
		s.keyframe(now, pos, out)
		return
	}
	if !s.keyAcked {
		s.keepRemoved(now)
		// The keyframe is sent reliably, but its ack is not. An empty frame prompts another.
		if now-s.sentAt >= s.resendTimeout() {
			s.seq++
			s.sentAt = now
			out.arena = s.appendHeader(out.arena)
			out.Frames, out.Removals = append(out.Frames, out.arena), append(out.Removals, nil)
		}
		return
	}
	if s.rankingDue(now, pos) {
		s.rank(now, pos)
	}
	if o := &s.eventOrder; o.fresh {
		o.fresh, o.prefaced, o.eventAt = false, false, now
	}
	if s.idle {
		s.eventOrder.caughtUp(now)
	}
	if !s.idle || s.settled != s.world.version {
		s.pack(now, s.choose(now), out)
	}
}

// resendTimeout is how long a record goes unacknowledged before it is sent again.
func (s *Sender) resendTimeout() time.Duration {
	return max(s.rtt.Smoothed(), s.pathRTT)*5/4 + ackEvery
}

// credit is how many bytes the budget allows now. The burst is an eighth of a second's
// worth, and at least one frame.
func (s *Sender) credit(now time.Duration) int {
	burst := max(s.limits.Budget/8, MaxFrame+frameOverhead)
	return burst - int(math.Ceil(s.budget.Debt(now).Seconds()*float64(s.limits.Budget)))
}

func (s *Sender) appendHeader(b []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, s.seq), uint64(s.world.millis))
}

// pack cuts the chosen records into frames.
func (s *Sender) pack(now time.Duration, due []update, out *Output) {
	for len(due) > 0 {
		start := len(out.arena)
		b, n := s.appendFrame(out.arena, now, due)
		end := len(b)
		b = s.appendRemovals(b, due[:n])
		out.arena, due = b, due[n:]
		out.Frames, out.Removals = append(out.Frames, b[start:end:end]), append(out.Removals, b[end:len(b):len(b)])
		s.budget.Spend(now, ratelimit.Cost(len(b)-start+frameOverhead, s.limits.Budget))
		if s.sentAt = now; !s.waiting {
			s.waiting, s.heardAt = true, now
		}
	}
}

// appendFrame appends a frame, and returns how many of the records it holds.
func (s *Sender) appendFrame(b []byte, now time.Duration, due []update) (frame []byte, records int) {
	s.seq++
	f := s.flights.add(now, s.seq, 2*s.resendTimeout())
	start, next, gone := len(b), uint16(0), 0
	b = s.appendHeader(b)
	for _, n := range due {
		if len(b)-start+maxGap+n.end-n.start > MaxFrame || gone == maxGone {
			break
		}
		b = binary.AppendUvarint(b, uint64(n.slot-next))
		b = append(b, s.scratch.records[n.start:n.end]...)
		if next = n.slot + 1; n.mark.version == goneVersion {
			gone++
		}
		s.slots[n.slot].noteSent(now, n.mark)
		f.records = append(f.records, sentRecord{n.slot, n.mark})
	}
	return b, len(f.records)
}

// Ack takes what Receiver.AppendAck wrote.
func (s *Sender) Ack(now time.Duration, ack []byte) error {
	in := binread.New(ack)
	key := in.Uvarint(s.seq)
	newest := key + in.Uvarint(s.seq-key)
	missing := in.Uvarint(math.MaxUint64)
	if in.Failed() || key != s.key {
		return in.Check(ErrMalformed)
	}
	if !s.keyAcked {
		s.keyAcked, s.waiting = true, false
	}
	// Oldest first, so that marks only move forward.
	for back := min(newest-key, window); back > 0; back-- {
		seq := newest - back + 1
		f := s.flights.at(seq)
		if f.seq != seq || missing>>(back-1)&1 != 0 {
			continue
		}
		for _, c := range f.records {
			s.acknowledge(seq, c)
		}
		s.eventOrder.acknowledge(seq)
		if f.seq, s.waiting = 0, false; seq == newest {
			s.rtt.Add(min(now-f.at, time.Second))
		}
	}
	return nil
}

func (s *Sender) acknowledge(seq uint64, c sentRecord) {
	switch sl := &s.slots[c.slot]; {
	case sl.id == 0 || seq < sl.since:
	case c.mark.version == goneVersion:
		s.release(c.slot)
	default:
		sl.acked.advance(c.mark)
	}
}
