package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/host"
)

// grain is how finely sessions are scheduled. What falls in one grain for one
// player shares a datagram.
const grain = 4 * time.Millisecond

// tick counts grains.
type tick int64

func tickOf(t time.Duration) tick { return tick(t / grain) }

// A step serves this many sessions at most, so that its datagrams leave while
// they are in the cache, and arrivals are not kept waiting.
const (
	maxServed = 256
	maxRounds = 16
	// So many arrivals in a step mean that more are waiting. Rounds then give way,
	// though less once they are as late as maxLag. If they did not, lost reports
	// would bring retries, and those more losses.
	backlog = 192
	maxLag  = 20 * time.Second
)

// wheel wakes each session when it is due, at no cost for those that are not.
// A busy server's routine rounds wait behind all else, so that an overload makes
// pools stale at the rim and harms nothing more.
type wheel struct {
	at             tick // the last that has come
	prompt, rounds lane
	arrivals       int // in this step
	// ballast counts as connections, so that a test can have a small server pace
	// itself as a large one does.
	ballast int
}

// turn is a session's place in a lane. It is void if the session has since been
// given another.
type turn struct {
	session *session
	due     tick
}

type lane struct {
	spokes  [2048][]turn // longer than any wait
	spare   [][]turn
	waiting int    // on the spokes
	ready   []turn // due, oldest first, from head on
	head    int
}

func (w *wheel) tickFor(when time.Duration) tick {
	return min(max(tickOf(when+grain-1), w.at+1), w.at+tick(len(w.prompt.spokes))-1)
}

// set has s served at a time, unless it already will be by then.
func (w *wheel) set(s *session, when time.Duration) {
	if when == host.Never {
		return
	}
	if due := w.tickFor(when); s.due == 0 || due < s.due {
		s.due = due
		w.prompt.add(turn{s, due})
	}
}

// setRound has s flushed at a time, or as soon after it as the server can.
func (w *wheel) setRound(s *session, when time.Duration) {
	if due := w.tickFor(when); s.roundDue == 0 || when > time.Duration(w.at)*grain && due != s.roundDue {
		s.roundDue = due
		w.rounds.add(turn{s, due})
	}
}

func (l *lane) add(t turn) {
	spoke := &l.spokes[t.due%tick(len(l.spokes))]
	if n := len(l.spare); *spoke == nil && n > 0 {
		*spoke, l.spare = l.spare[n-1], l.spare[:n-1]
	}
	*spoke = append(*spoke, t)
	l.waiting++
}

// advance readies the turns after one tick, up to another.
func (l *lane) advance(from, to tick) {
	if l.head > len(l.ready)/2 {
		n := copy(l.ready, l.ready[l.head:])
		clear(l.ready[n:])
		l.ready, l.head = l.ready[:n], 0
	}
	for t := from + 1; t <= to && l.waiting > 0; t++ {
		if spoke := &l.spokes[t%tick(len(l.spokes))]; *spoke != nil {
			l.ready, l.waiting = append(l.ready, *spoke...), l.waiting-len(*spoke)
			clear(*spoke)
			l.spare, *spoke = append(l.spare, (*spoke)[:0]), nil
		}
	}
}

// take removes up to n of the turns that are due.
func (l *lane) take(n int) []turn {
	turns := l.ready[l.head:min(l.head+n, len(l.ready))]
	l.head += len(turns)
	return turns
}

// run serves what is due, or a step's worth of it.
func (w *wheel) run(now time.Duration, serve func(*session)) {
	if end := tickOf(now); end > w.at {
		w.prompt.advance(w.at, end)
		w.rounds.advance(w.at, end)
		w.at = end
	}
	for _, t := range w.prompt.take(maxServed) {
		if s := t.session; s.due == t.due && s.player != nil {
			s.due = 0
			serve(s)
		}
	}
	share := maxRounds
	if w.arrivals >= backlog {
		if share = 1; w.lag() > maxLag {
			share = maxRounds / 4
		}
	}
	turns := w.rounds.take(share)
	w.arrivals = 0
	for i, t := range turns {
		fetchRounds(turns[i:], i == 0)
		if s := t.session; s.roundDue == t.due && s.player != nil {
			s.roundDue, s.feed.flushAt = 0, now
			serve(s)
		}
	}
}

// lag is how late the routine rounds are running.
func (w *wheel) lag() time.Duration {
	if l := &w.rounds; l.head < len(l.ready) {
		return time.Duration(w.at-l.ready[l.head].due) * grain
	}
	return 0
}

func (w *wheel) next() time.Duration {
	if w.prompt.head < len(w.prompt.ready) || w.rounds.head < len(w.rounds.ready) {
		return time.Duration(w.at) * grain
	}
	for t := w.at + 1; w.prompt.waiting+w.rounds.waiting > 0; t++ {
		if i := t % tick(len(w.prompt.spokes)); w.prompt.spokes[i] != nil || w.rounds.spokes[i] != nil {
			return time.Duration(t) * grain
		}
	}
	return host.Never
}
