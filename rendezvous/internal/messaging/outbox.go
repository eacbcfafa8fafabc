package messaging

import (
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
)

const (
	// maxOutbox bounds what waits for one player, unless its feed limit carries
	// more in an eighth of a second. More would only arrive stale.
	maxOutbox = 8 << 10
	// gatherTime is the least between two packets to one player that carry only
	// broadcasts, which a fight makes many of.
	gatherTime = 50 * time.Millisecond
	// intakeBurst is how much of their allowance other players may use at once.
	intakeBurst = time.Second / 4
)

// Config is what an outbox works with.
type Config struct {
	Pace   *pacing.Pacer
	Timer  *pacing.Timer
	Budget *pacing.Budget
	// Control is the connection's control stream, whose first batch names the mailbox's stream.
	Control *reliable.Conn
	Mailbox *Mailbox
	// Entities is the room's, and Feed the viewer's share of them.
	Entities interface{ World() *entity.World }
	Feed     interface {
		EntitySender() *entity.Sender
		NoteEvent()
	}
	// Viewer is needed only if the peer is Compact, and so reads gathered broadcasts.
	Viewer  Viewer
	Compact bool
	// Limit is the feed limit in bytes a second. Dropped counts the records over a limit.
	Limit   int
	Dropped *uint64
}

// Outbox merges the unreliable records and the messages for one connection into its
// packets. It implements room.Inbox.
type Outbox struct {
	cfg     Config
	records []byte
	at      time.Duration // when they should leave
	sentAt  time.Duration
	intake  ratelimit.Bucket // of what other players put in
	opened  bool             // the peer has the first control batch, and so can take messages
	ordered *ordered         // nil until the server sends an event in a room with entities

	actions, cues broadcasts
	cueIntake     ratelimit.Bucket
}

// NewOutbox returns an empty outbox.
func NewOutbox(cfg Config) Outbox { return Outbox{cfg: cfg} }

// FromPlayer queues another player's record. Players together may fill half of the feed.
func (o *Outbox) FromPlayer(record []byte, urgent bool) {
	if now := o.cfg.Pace.Now; !o.intake.Ready(now, intakeBurst) {
		*o.cfg.Dropped++
	} else if o.queue(record, urgent) {
		o.intake.Spend(now, ratelimit.Cost(len(record), o.cfg.Limit/2))
	}
}

// FromServer queues one of the server's actions.
func (o *Outbox) FromServer(record []byte) {
	switch now := o.cfg.Pace.Now; {
	case o.cfg.Entities.World() == nil:
		o.queue(record, false)
	case o.order().addAction(now, record):
		o.cfg.Timer.Set(now)
	default:
		*o.cfg.Dropped++
	}
}

// Unreliable queues the record of one of the server's unreliable messages.
func (o *Outbox) Unreliable(record []byte) { o.queue(record, true) }

// MessageQueued follows each message that is put in the mailbox.
func (o *Outbox) MessageQueued(ch reliable.Channel) {
	if o.cfg.Entities.World() != nil {
		o.order().addMessage(o.cfg.Pace.Now, &o.cfg.Mailbox.Conn, ch)
	}
	o.cfg.Timer.Set(o.cfg.Pace.Now)
}

func (o *Outbox) queue(record []byte, urgent bool) bool {
	if len(o.records)+len(record) > max(maxOutbox, o.cfg.Limit/8) {
		*o.cfg.Dropped++
		return false
	}
	if at := o.leaveAt(urgent); len(o.records) == 0 || at < o.at {
		o.at = at
	}
	o.records = append(o.records, record...)
	o.cfg.Timer.Set(max(o.at, o.cfg.Budget.ReadyAt()))
	return true
}

func (o *Outbox) leaveAt(urgent bool) time.Duration {
	if urgent {
		return o.cfg.Pace.Now
	}
	return max(o.cfg.Pace.Now, o.sentAt+gatherTime)
}

// order returns the queue to which one of the server's events is about to be added.
func (o *Outbox) order() *ordered {
	if o.ordered == nil {
		o.ordered = new(ordered)
	}
	o.cfg.Feed.NoteEvent()
	return o.ordered
}

// Pending returns the time of the server's oldest action that has not left, or message
// that is not confirmed.
func (o *Outbox) Pending() time.Duration {
	if o.ordered == nil {
		return host.Never
	}
	return o.ordered.oldest(&o.cfg.Mailbox.Conn)
}

// messages returns the mailbox's stream, or nil while the peer cannot take messages.
func (o *Outbox) messages() *reliable.Conn {
	if control := o.cfg.Control; !o.opened {
		if control.Confirmed(0) == 0 {
			return nil
		}
		o.opened = true
		o.cfg.Mailbox.Seed(control.RTT(), control.Loss())
	}
	return &o.cfg.Mailbox.Conn
}

// Due returns when Append next has something to write.
func (o *Outbox) Due() time.Duration {
	due := host.Never
	if m := o.messages(); m != nil {
		due = m.Due()
	}
	if o.ordered != nil {
		due = o.ordered.due(due)
	}
	if len(o.records) > 0 {
		due = min(due, o.at)
	}
	for _, q := range [...]*broadcasts{&o.actions, &o.cues} {
		if len(q.waiting) > 0 {
			due = min(due, q.due)
		}
	}
	return due
}

// Append appends at most space bytes of records to a packet.
func (o *Outbox) Append(b []byte, space int) []byte {
	now, end, n := o.cfg.Pace.Now, len(b)+space, 0
	b = o.actions.appendTo(b, wire.TypeActions, now, space, o.cfg.Viewer)
	for r := wire.NewReader(o.records); r.More(); {
		_, body := r.Record()
		size := 2 + len(body)
		if len(body) >= 0x80 { // Its length takes a second byte.
			size++
		}
		if len(b)+n+size > end {
			break
		}
		n += size
	}
	b, o.records = append(b, o.records[:n]...), o.records[:copy(o.records, o.records[n:])]
	if b = o.cues.appendTo(b, wire.TypeCues, now, end-len(b), o.cfg.Viewer); len(b) > end-space {
		o.sentAt = now
	}
	m, free := o.messages(), true
	if o.ordered != nil {
		b, free = o.ordered.appendTo(b, now, end-len(b), o.cfg.Feed.EntitySender(), m)
	}
	if m == nil || m.Idle() {
		return b
	}
	left := end - len(b) - wire.RecordOverhead
	if !free {
		left = min(left, m.AckSize(now))
	}
	if left <= 0 {
		return b
	}
	b, start := wire.Begin(b, wire.TypeMessages)
	return wire.EndUnlessEmpty(m.AppendFrame(b, now, left), start)
}
