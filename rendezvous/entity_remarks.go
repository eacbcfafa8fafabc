package rendezvous

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// remarkRetry is how soon remarks that wait for an entity are tried again.
	remarkRetry = 20 * time.Millisecond
	// maxMarks bounds the messages whose confirmation is followed. Later ones
	// wait behind those anyway.
	maxMarks = 256
)

// remarks is the server's own actions and messages to one viewer, in a room with
// entities. With the viewer's entity.Sender, it keeps them after the entries and
// before the exits of the entities that they may be about.
type remarks struct {
	records   []byte // of actions
	actions   []waitingAction
	sentAt    time.Duration
	heldUntil time.Duration

	sent  [Channels]uint32 // messages, as reliable.Conn.Confirmed counts them
	marks []messageMark    // oldest first
}

type waitingAction struct {
	size int
	made time.Duration
}

// messageMark is a message that is confirmed once its channel reaches count.
type messageMark struct {
	channel reliable.Channel
	count   uint32
	made    time.Duration
}

// addAction queues an action's record, and reports whether there was room.
func (r *remarks) addAction(now time.Duration, record []byte) bool {
	if len(r.records)+len(record) > maxOutbox {
		return false
	}
	r.records, r.actions = append(r.records, record...), append(r.actions, waitingAction{len(record), now})
	return true
}

// addMessage notes a message that m has just taken.
func (r *remarks) addMessage(now time.Duration, m *reliable.Conn, ch reliable.Channel) {
	if int32(m.Confirmed(ch)-r.sent[ch]) > 0 { // some were sent before this connection
		r.sent[ch] = m.Confirmed(ch)
	}
	r.sent[ch]++
	if n := len(r.marks); n > 0 && r.marks[n-1].channel == ch && r.marks[n-1].made == now {
		r.marks[n-1].count = r.sent[ch]
	} else if n < maxMarks {
		r.marks = append(r.marks, messageMark{ch, r.sent[ch], now})
	}
}

// oldest returns when the oldest action that has not left, or message that is
// not confirmed, was made.
func (r *remarks) oldest(m *reliable.Conn) time.Duration {
	if m.Idle() { // this also follows a conversation that has started afresh
		r.sent, r.marks = [Channels]uint32{}, r.marks[:0]
		for ch := range r.sent {
			r.sent[ch] = m.Confirmed(reliable.Channel(ch))
		}
	}
	r.marks = slices.DeleteFunc(r.marks, func(k messageMark) bool { return int32(m.Confirmed(k.channel)-k.count) >= 0 })
	made := host.Never
	if len(r.marks) > 0 {
		made = r.marks[0].made
	}
	if len(r.actions) > 0 {
		made = min(made, r.actions[0].made)
	}
	return made
}

// due returns when a remark should next leave, given when a message should.
// r may be nil.
func (r *remarks) due(messages time.Duration) time.Duration {
	switch {
	case r == nil:
		return messages
	case len(r.actions) > 0:
		messages = min(messages, r.sentAt+gatherTime)
	}
	return max(messages, r.heldUntil)
}

// appendTo appends up to room bytes: the entity frame that remarks must follow,
// and then the actions. It reports whether m's messages may come next. sender is
// nil until the viewer has a place, and m until it can take messages.
func (r *remarks) appendTo(b []byte, now time.Duration, room int, sender *entity.Sender, m *reliable.Conn) (_ []byte, messages bool) {
	end, made := len(b)+room, host.Never
	var first int // the room that the first remark needs
	if len(r.actions) > 0 {
		first, made = r.actions[0].size, r.actions[0].made
	} else if m != nil && m.Queued() > 0 && m.Due() <= now {
		first = m.Want(now) + wire.RecordOverhead
	} else {
		return b, m == nil || m.Queued() == 0 || sender == nil || sender.NeedsNoPreface()
	}
	if first > room {
		return b, false
	}
	if sender != nil {
		var start int
		var ok bool
		b, start = wire.Begin(b, wire.TypeEntities)
		b, ok = sender.AppendPreface(b, now, made, room-first-wire.RecordOverhead)
		if b = wire.EndUnlessEmpty(b, start); !ok {
			r.heldUntil = now + remarkRetry
			return b, false
		}
	}
	n, size := 0, 0
	for ; n < len(r.actions) && len(b)+size+r.actions[n].size <= end; n++ {
		size += r.actions[n].size
	}
	if n > 0 {
		b, r.sentAt = append(b, r.records[:size]...), now
		r.records, r.actions = slices.Delete(r.records, 0, size), slices.Delete(r.actions, 0, n)
	}
	return b, true
}

// remark returns the viewer's remarks, to which one is about to be added.
func (e *sessionEntities) remark() *remarks {
	if e.remarks == nil {
		e.remarks = new(remarks)
	}
	if e.sender != nil {
		e.sender.NoteEvent()
	}
	return e.remarks
}
