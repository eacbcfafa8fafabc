package messaging

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// entityRetry is how soon events that wait for an entity are tried again.
	entityRetry = 20 * time.Millisecond
	// maxMarks bounds the messages whose confirmation is followed. Later ones
	// wait behind those anyway.
	maxMarks = 256
)

// ordered is the server's own events (actions and messages) for one viewer, in a room
// with entities. With the viewer's entity.Sender, it keeps them after the entries and
// before the exits of the entities that they may be about.
type ordered struct {
	records   []byte // of actions
	actions   []waitingAction
	sentAt    time.Duration
	heldUntil time.Duration

	sent  [reliable.Channels]uint32 // messages, as reliable.Conn.Confirmed counts them
	marks []messageMark             // oldest first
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
func (o *ordered) addAction(now time.Duration, record []byte) bool {
	if len(o.records)+len(record) > maxOutbox {
		return false
	}
	o.records, o.actions = append(o.records, record...), append(o.actions, waitingAction{len(record), now})
	return true
}

// addMessage notes a message that m has just taken.
func (o *ordered) addMessage(now time.Duration, m *reliable.Conn, ch reliable.Channel) {
	if int32(m.Confirmed(ch)-o.sent[ch]) > 0 { // some were sent before this connection
		o.sent[ch] = m.Confirmed(ch)
	}
	o.sent[ch]++
	if n := len(o.marks); n > 0 && o.marks[n-1].channel == ch && o.marks[n-1].made == now {
		o.marks[n-1].count = o.sent[ch]
	} else if n < maxMarks {
		o.marks = append(o.marks, messageMark{ch, o.sent[ch], now})
	}
}

// oldest returns when the oldest action that has not left, or message that is
// not confirmed, was made.
func (o *ordered) oldest(m *reliable.Conn) time.Duration {
	if m.Idle() { // this also follows a stream that has started afresh
		o.sent, o.marks = [reliable.Channels]uint32{}, o.marks[:0]
		for ch := range o.sent {
			o.sent[ch] = m.Confirmed(reliable.Channel(ch))
		}
	}
	o.marks = slices.DeleteFunc(o.marks, func(k messageMark) bool { return int32(m.Confirmed(k.channel)-k.count) >= 0 })
	made := host.Never
	if len(o.marks) > 0 {
		made = o.marks[0].made
	}
	if len(o.actions) > 0 {
		made = min(made, o.actions[0].made)
	}
	return made
}

// due returns when an event should next leave, given when a message should.
func (o *ordered) due(messages time.Duration) time.Duration {
	if len(o.actions) > 0 {
		messages = min(messages, o.sentAt+gatherTime)
	}
	return max(messages, o.heldUntil)
}

// appendTo appends up to space bytes: the entity frame that events must follow,
// and then the actions. It reports whether m's messages may come next. sender is
// nil until the viewer has been near an entity, and m until it can take messages.
func (o *ordered) appendTo(b []byte, now time.Duration, space int, sender *entity.Sender, m *reliable.Conn) (_ []byte, messages bool) {
	end, made := len(b)+space, host.Never
	var first int // the space that the first event needs
	if len(o.actions) > 0 {
		first, made = o.actions[0].size, o.actions[0].made
	} else if m != nil && m.Queued() > 0 && m.Due() <= now {
		first = m.Want(now) + wire.RecordOverhead
	} else {
		return b, m == nil || m.Queued() == 0 || sender == nil || sender.NeedsNoPreface()
	}
	if first > space {
		return b, false
	}
	if sender != nil {
		var start int
		var ok bool
		b, start = wire.Begin(b, wire.TypeEntities)
		b, ok = sender.AppendPreface(b, now, made, space-first-wire.RecordOverhead)
		if b = wire.EndUnlessEmpty(b, start); !ok {
			o.heldUntil = now + entityRetry
			return b, false
		}
	}
	n, size := 0, 0
	for ; n < len(o.actions) && len(b)+size+o.actions[n].size <= end; n++ {
		size += o.actions[n].size
	}
	if n > 0 {
		b, o.sentAt = append(b, o.records[:size]...), now
		o.records, o.actions = slices.Delete(o.records, 0, size), slices.Delete(o.actions, 0, n)
	}
	return b, true
}
