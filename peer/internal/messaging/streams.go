package messaging

import (
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/clock"
)

const (
	// A silent player is given up on after giveUp. A stream that has rested for
	// renewAfter starts afresh, well before the far end may forget it. The gap
	// between giveUp and forgetAfter is what keeps a message from arriving twice.
	giveUp      = 30 * time.Second
	renewAfter  = time.Minute
	forgetAfter = 2 * time.Minute

	// maxStreams is more than the players that a peer can show.
	maxStreams = 2048
	// maxQueued bounds the unconfirmed bytes to all players together.
	maxQueued = 4 << 20
	// maxRestarts is more times than an honest player starts afresh in a second.
	maxRestarts = 4
)

// Streams is the reliable messages with the server and with other players.
type Streams struct {
	c        *courier
	server   stream
	byPlayer map[game.ID]*stream
	all      []*stream // the same, oldest first
	active   []*stream // those that are not idle, in the order of their turns

	dataAt   time.Duration // when any last sent data
	bulk     bool          // a link took a frame then, and the share has room for another
	forgetAt time.Duration
	tickedAt game.RoomTime

	// The others leave the share alone while this one waits for room for a large frame.
	yieldTo    *stream
	yieldUntil time.Duration
}

// stream is the messages with one other party. Its frames take either path.
type stream struct {
	reliable.Conn
	with            game.ID // zero for the server
	active          bool
	used            time.Duration // when a frame last passed either way
	heardAt, sentAt time.Duration
	waitingSince    time.Duration // when it became active, or last sent data

	vetted      bool // a frame has come
	restarts    ratelimit.Window
	ignoreUntil time.Duration // after too many restarts
	loneAcks    ratelimit.Bucket

	sentDirect, heardDirect bool
	seeded                  bool // the Conn has the estimates of the path in use
	pathSince               time.Duration
	avoidLinkUntil          time.Duration
}

func (s *stream) owesAck() bool { return s.AckDue() != host.Never }

// Message is one that has arrived, or that has come back unconfirmed. Its data is
// valid until the next.
type Message struct {
	With     game.ID
	Returned bool
	reliable.Message
}

func newStreams(c *courier) *Streams {
	t := &Streams{c: c, byPlayer: map[game.ID]*stream{}}
	t.server.Init(c.Pool, 1)
	return t
}

// Queue takes a message for a player or, for zero, for the server.
func (t *Streams) Queue(to game.ID, ch game.Channel, data []byte) error {
	s := &t.server
	if to != 0 {
		if n := t.Queued(); n > maxQueued {
			return fmt.Errorf("%w: %d bytes are unconfirmed in all", game.ErrQueueFull, n)
		}
		if s = t.open(to); s == nil {
			return fmt.Errorf("%w: messages have passed with %d players in the last two minutes", game.ErrQueueFull, len(t.all))
		}
		if s.Idle() && t.c.Clock.Now()-s.used > renewAfter {
			s.Abort()
		}
		s.RaiseEpoch(t.epochAt(t.c.Clock.Now()))
	}
	switch {
	case ch >= reliable.Channels:
		return fmt.Errorf("%w: channel: %d is not from 0 to %d", game.ErrInvalidArgument, ch, reliable.Channels-1)
	case len(data) > reliable.MaxMessage:
		return fmt.Errorf("%w: a message of %d bytes, and the most is %d", game.ErrTooLarge, len(data), reliable.MaxMessage)
	case s.Send(reliable.Channel(ch), data) != nil:
		return fmt.Errorf("%w: %d bytes are unconfirmed", game.ErrQueueFull, s.Queued())
	}
	if t.activate(s); t.c.affords(0) {
		t.c.Wake()
	}
	if to != 0 {
		t.c.Ranking.Interact(to, true)
	}
	return nil
}

// Queued is the bytes that are not yet confirmed.
func (t *Streams) Queued() (n int) {
	for _, s := range t.active {
		n += s.Queued()
	}
	return n
}

// Drain passes f all that is waiting for the game.
func (t *Streams) Drain(f func(Message)) {
	for _, s := range t.active {
		t.drain(s, f)
	}
}

// DrainPlayer is Drain for one player.
func (t *Streams) DrainPlayer(id game.ID, f func(Message)) {
	if s := t.byPlayer[id]; s != nil {
		t.drain(s, f)
	}
}

func (t *Streams) drain(s *stream, f func(Message)) {
	for m, ok := s.Next(); ok; m, ok = s.Next() {
		if f(Message{With: s.with, Message: m}); s.with != 0 {
			t.c.Ranking.Interact(s.with, false)
		}
	}
	for m, ok := s.Returned(); ok; m, ok = s.Returned() {
		f(Message{With: s.with, Returned: true, Message: m})
	}
}

// Present notes that a player is in the room, perhaps as a new process.
func (t *Streams) Present(id game.ID) {
	if s := t.byPlayer[id]; s != nil {
		s.ProbeEpoch()
		t.activate(s)
	}
}

// Left gives back the unconfirmed messages to a player.
func (t *Streams) Left(id game.ID) {
	if s := t.byPlayer[id]; s != nil {
		s.Abort()
	}
}

// Block is Left, and also drops what has come from the player.
func (t *Streams) Block(id game.ID) {
	t.Left(id)
	for s, more := t.byPlayer[id], true; s != nil && more; {
		_, more = s.Next()
	}
}

// HeardLately reports whether a frame has come from a player within the server's time-out.
func (t *Streams) HeardLately(id game.ID) bool {
	s := t.byPlayer[id]
	return s != nil && t.c.Clock.Now()-s.heardAt < wire.PlayerTimeout
}

// Abort gives back all that is unconfirmed.
func (t *Streams) Abort() {
	for _, s := range t.active {
		s.Abort()
	}
}

// ClockSteppedBack gives up the openings that were dated by the old time.
func (t *Streams) ClockSteppedBack() {
	for _, s := range t.all {
		s.Withdraw()
	}
}

// ReadyToMove holds back new messages to a server that is draining, and reports
// whether those under way are confirmed.
func (t *Streams) ReadyToMove() bool {
	t.server.SetPaused(true)
	return t.server.Settled() && !t.server.owesAck()
}

func (t *Streams) resume(sameServer bool) {
	if t.server.seeded = false; sameServer {
		t.server.Retry()
	} else {
		t.server.Restart()
	}
	t.server.SetPaused(false)
	t.server.SetLossless(t.c.Uplink.OnStream())
}

// epochAt dates a stream by room time, so that a later one always has a higher epoch.
func (t *Streams) epochAt(local time.Duration) reliable.Epoch {
	return reliable.Epoch(wire.StampOf(t.c.Clock.Room(local)))
}

// open returns the stream with a player, or nil if there is no room for it.
func (t *Streams) open(id game.ID) *stream {
	s := t.byPlayer[id]
	if s != nil {
		return s
	}
	// Strangers, however many, leave half of the room to the players whom we know.
	if _, known := t.c.Table.Find(id); len(t.all) < maxStreams/2 || known && len(t.all) < maxStreams {
		s = &stream{with: id, used: t.c.Clock.Now(), heardDirect: true}
		s.Init(t.c.Pool, t.epochAt(s.used))
		s.RefuseUpTo(t.epochAt(t.c.Uplink.Began()))
		t.byPlayer[id], t.all = s, append(t.all, s)
	}
	return s
}

func (t *Streams) activate(s *stream) {
	if !s.active {
		s.active, s.waitingSince, t.active = true, t.c.Clock.Now(), append(t.active, s)
	}
}

func (t *Streams) receive(from game.ID, frame []byte, direct bool) error {
	s, now := &t.server, t.c.Clock.Now()
	if from != 0 {
		s = t.open(from)
	} else if !t.c.Uplink.Open() {
		return nil
	}
	if s == nil || now < s.ignoreUntil {
		t.c.Socket.Drops.Limited++
		return nil
	}
	s.used, s.heardAt, s.heardDirect = now, now, direct
	t.activate(s)
	// An opening from the future was dated before the room's clock stepped back, so
	// it may be older than this process. The one that follows our refusal is not.
	if e := reliable.Opening(frame); from != 0 && !s.vetted && e > t.epochAt(now+clock.StepBack) {
		s.RefuseUpTo(e)
	}
	s.vetted = true
	epoch := s.Epoch()
	err := s.Receive(now, frame)
	if from != 0 && s.Epoch() != epoch && s.restarts.Count(now) > maxRestarts {
		s.ignoreUntil = now + audit.DistrustFor
		t.c.Reporter.Report(from, "message rate")
	}
	return err
}
