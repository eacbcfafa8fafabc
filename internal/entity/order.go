package entity

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
)

const (
	// maxPrefaceWait is how long actions and messages wait for entities to be shown.
	maxPrefaceWait = 1500 * time.Millisecond
	// maxExitWait is how long a removal waits for actions and messages to arrive.
	maxExitWait = 3 * time.Second
	// reorderSlack is how much later than its ack was due a datagram may still arrive.
	reorderSlack = 250 * time.Millisecond
)

// eventOrder makes the server's actions and messages ("events") reach a viewer after the
// spawn, and before the removal, of any entity that they may refer to. An event's datagram
// starts with a preface: a frame of the spawns that the viewer may lack. A removal waits
// until the events before it have arrived or are lost.
type eventOrder struct {
	fresh     bool          // there has been an event since the last flush
	eventAt   time.Duration // the first flush after the newest event
	prefaced  bool          // the viewer has every spawn from before eventAt
	waiting   bool          // events are being held back, since waitingAt
	waitingAt time.Duration

	pending time.Duration // what SetPending was last given
	actions []actionFlight
}

// actionFlight is a frame that shared its datagram with actions.
type actionFlight struct {
	seq          uint64
	made, lostAt time.Duration
}

// oldest returns the time of the oldest event that may yet arrive.
func (o *eventOrder) oldest() time.Duration {
	if len(o.actions) == 0 {
		return o.pending
	}
	return min(o.pending, o.actions[0].made)
}

// caughtUp says that no spawn is waiting to be sent. If events had given up waiting for a
// backlog of spawns, they will wait again for the next.
func (o *eventOrder) caughtUp(now time.Duration) {
	o.waiting = o.waiting && now-o.waitingAt < 2*maxPrefaceWait
}

func (o *eventOrder) expire(now time.Duration) {
	o.actions = slices.DeleteFunc(o.actions, func(a actionFlight) bool { return now >= a.lostAt })
}

func (o *eventOrder) acknowledge(seq uint64) {
	o.actions = slices.DeleteFunc(o.actions, func(a actionFlight) bool { return a.seq == seq })
}

// NoteEvent says that the server has an action or a message for the viewer.
func (s *Sender) NoteEvent() { s.eventOrder.fresh = true }

// SetPending says when the oldest action that has not left, or message that is
// not confirmed, was made. It is host.Never where there is none.
func (s *Sender) SetPending(made time.Duration) { s.eventOrder.pending = made }

// NeedsNoPreface reports whether events can be sent without calling AppendPreface.
func (s *Sender) NeedsNoPreface() bool { return s.eventOrder.prefaced && !s.eventOrder.fresh }

// AppendPreface appends the frame, if any is needed, that must come before events in their
// datagram. It takes at most room bytes. actions is the time of the oldest action among
// them, or host.Never. If ok is false, the events must wait.
func (s *Sender) AppendPreface(dst []byte, now, actions time.Duration, room int) (frame []byte, ok bool) {
	o := &s.eventOrder
	due, complete := s.prefaceRecords(now, min(room, MaxFrame)-maxHeader)
	if complete {
		o.waiting = false
	} else if !o.waiting {
		o.waiting, o.waitingAt = true, now
	}
	if o.waiting && now-o.waitingAt < maxPrefaceWait {
		return dst, false
	}
	acted := actions != host.Never && len(s.known) > 0
	if !s.keyAcked || room < maxHeader || len(due) == 0 && !acted {
		return dst, true
	}
	if dst, _ = s.appendFrame(dst, now, due); acted {
		o.actions = append(o.actions, actionFlight{s.seq, actions, now + s.resendTimeout() + reorderSlack})
	}
	return dst, true
}

// prefaceRecords encodes the spawns, and the final fields of removed entities, that the
// viewer may lack. It returns none unless all of them fit.
func (s *Sender) prefaceRecords(now time.Duration, room int) (due []update, complete bool) {
	o, sc := &s.eventOrder, s.scratch
	if !s.keyAcked || o.fresh {
		return nil, false
	}
	if o.prefaced {
		return nil, true
	}
	sc.due, sc.records = sc.due[:0], sc.records[:0]
	for i := range s.slots {
		sl := &s.slots[i]
		entering := sl.acked.version == 0 && sl.admittedAt <= o.eventAt
		if sl.id == 0 || sl.closing || !entering && (!sl.needsFinalState() || sl.leftAt > o.eventAt) {
			continue
		}
		if e := s.subject(now, sl); e != nil {
			s.encode(now, update{slot: uint16(i)}, e, true)
		}
		if len(sc.records)+maxGap*len(sc.due) > room {
			return nil, false
		}
	}
	o.prefaced = len(sc.due) == 0
	return sc.due, true
}

// mayClose reports whether the viewer can be told that a leaving entity is gone.
func (s *Sender) mayClose(now time.Duration, sl *slot) bool {
	return !sl.needsFinalState() && (s.eventOrder.oldest() > sl.leftAt || now-sl.leftAt >= maxExitWait)
}

// appendRemovals appends which of a frame's gone records are removals, if any is.
func (s *Sender) appendRemovals(b []byte, records []update) []byte {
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
