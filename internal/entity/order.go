package entity

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
)

const (
	// maxEscortWait is how long actions and messages wait for entities to be shown.
	maxEscortWait = 1500 * time.Millisecond
	// maxExitWait is how long an exit waits for actions and messages to arrive.
	maxExitWait = 3 * time.Second
	// straggle is how much later than its ack was due a datagram may still arrive.
	straggle = 250 * time.Millisecond
)

// order keeps the server's remarks, which are its actions and messages, between
// the entry and the exit of the entities that they may be about. A remark shares
// its datagram with the entries that the viewer may lack, and an exit waits until
// the remarks before it have arrived or are lost.
type order struct {
	fresh      bool          // a remark has been made since the last flush
	remarkedAt time.Duration // the first flush after the newest remark
	introduced bool          // the viewer has all that came before that
	waiting    bool          // remarks are being held back
	waitingAt  time.Duration

	pending time.Duration // when the oldest remark that the owner answers for was made
	actions []actionFlight
}

// actionFlight is a frame that shared its datagram with actions.
type actionFlight struct {
	seq          uint64
	made, lostAt time.Duration
}

// oldest returns when the oldest remark that may yet arrive was made.
func (o *order) oldest() time.Duration {
	if len(o.actions) == 0 {
		return o.pending
	}
	return min(o.pending, o.actions[0].made)
}

// caughtUp says that no entry is waiting to be sent. Remarks that had given up
// waiting for a backlog of them will wait again.
func (o *order) caughtUp(now time.Duration) {
	o.waiting = o.waiting && now-o.waitingAt < 2*maxEscortWait
}

func (o *order) expire(now time.Duration) {
	o.actions = slices.DeleteFunc(o.actions, func(a actionFlight) bool { return now >= a.lostAt })
}

func (o *order) acknowledge(seq uint64) {
	o.actions = slices.DeleteFunc(o.actions, func(a actionFlight) bool { return a.seq == seq })
}

// NoteEvent says that the server has an action or a message for the viewer.
func (s *Sender) NoteEvent() { s.order.fresh = true }

// SetPending says when the oldest action that has not left, or message that is
// not confirmed, was made. It is host.Never where there is none.
func (s *Sender) SetPending(made time.Duration) { s.order.pending = made }

// NeedsNoPreface reports whether remarks are known to need no AppendPreface.
func (s *Sender) NeedsNoPreface() bool { return s.order.introduced && !s.order.fresh }

// AppendPreface appends the frame, if any is needed, that must come before remarks in
// their datagram. It takes at most room bytes. actions is when the oldest action
// among them was made, or host.Never. If ok is false, the remarks must wait.
func (s *Sender) AppendPreface(dst []byte, now, actions time.Duration, room int) (frame []byte, ok bool) {
	o := &s.order
	due, whole := s.introductions(now, min(room, MaxFrame)-maxHeader)
	if whole {
		o.waiting = false
	} else if !o.waiting {
		o.waiting, o.waitingAt = true, now
	}
	if o.waiting && now-o.waitingAt < maxEscortWait {
		return dst, false
	}
	acted := actions != host.Never && len(s.known) > 0
	if !s.keyed || room < maxHeader || len(due) == 0 && !acted {
		return dst, true
	}
	if dst, _ = s.appendFrame(dst, now, due); acted {
		o.actions = append(o.actions, actionFlight{s.seq, actions, now + s.patience() + straggle})
	}
	return dst, true
}

// introductions encodes the entries and last fields that the viewer may lack.
// It returns none unless all of them fit.
func (s *Sender) introductions(now time.Duration, room int) (due []news, whole bool) {
	o, sc := &s.order, &s.world.scratch
	if !s.keyed || o.fresh {
		return nil, false
	}
	if o.introduced {
		return nil, true
	}
	sc.due, sc.records = sc.due[:0], sc.records[:0]
	for i := range s.slots {
		sl := &s.slots[i]
		entering := sl.acked.version == 0 && sl.admittedAt <= o.remarkedAt
		if sl.id == 0 || sl.closing || !entering && (!sl.owesLastWord() || sl.leftAt > o.remarkedAt) {
			continue
		}
		if e := s.subject(now, sl); e != nil {
			s.encode(now, news{slot: uint16(i)}, e, true)
		}
		if len(sc.records)+maxGap*len(sc.due) > room {
			return nil, false
		}
	}
	o.introduced = len(sc.due) == 0
	return sc.due, true
}

// mayClose reports whether the viewer can be told that a leaving entity is gone.
func (s *Sender) mayClose(now time.Duration, sl *slot) bool {
	return !sl.owesLastWord() && (s.order.oldest() > sl.leftAt || now-sl.leftAt >= maxExitWait)
}

// appendRemovals appends which of a frame's gone records are removals, if any is.
func (s *Sender) appendRemovals(b []byte, records []news) []byte {
	var bits [maxGone / 8]byte
	gone, size := 0, 0
	for _, n := range records {
		if n.mark.version != goneVersion {
			continue
		}
		if s.world.Get(s.slots[n.slot].id) == nil {
			bits[gone/8] |= 1 << (gone % 8)
			size = gone/8 + 1
		}
		gone++
	}
	if size == 0 {
		return b
	}
	return append(binary.AppendUvarint(b, s.seq), bits[:size]...)
}
