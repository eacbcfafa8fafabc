package pacing

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/timerwheel"
)

// Grain is how finely connections are scheduled. What falls in one grain for one
// player shares a datagram.
const Grain = 4 * time.Millisecond

const (
	// A step serves this many tasks at most, so that its datagrams leave while they
	// are in the cache, and arrivals are not kept waiting.
	maxServed = 256
	maxRounds = 48
	// A step with backlog arrivals suggests that more wait in the socket. Rounds then
	// give way, though less once they are as late as maxLag. If they did not, lost
	// reports would bring retries, and those more losses.
	backlog = 192
	maxLag  = 20 * time.Second
	// horizon bounds a wait, in grains. A task that asks for longer is served early.
	horizon = 2047
)

// Task is one connection's work.
type Task interface {
	// Serve does all that is due. Round says that the turn was set by [Timer.SetRound].
	Serve(round bool)
	// PrefetchTurn says that the task's turn is so many turns away, first 2 and then 1.
	PrefetchTurn(turns int)
}

// Scheduler serves each task when it is due. A busy room's routine rounds wait behind
// all else, so that an overload makes pools stale at the rim and harms nothing more.
type Scheduler struct{ prompt, rounds timerwheel.Wheel[turn] }

// turn repeats the timer's task, so that it can be prefetched without reading the timer.
type turn struct {
	timer *Timer
	task  Task
}

// Timer is one task's place in a scheduler. It must not be copied once it is set.
type Timer struct {
	scheduler     *Scheduler
	task          Task
	due, roundDue timerwheel.Tick // 0 for none
}

// NewTimer returns a timer that is not set.
func (s *Scheduler) NewTimer(task Task) Timer { return Timer{scheduler: s, task: task} }

func (s *Scheduler) tickFor(when time.Duration) timerwheel.Tick {
	now := s.prompt.Now()
	return min(max(timerwheel.Tick((when+Grain-1)/Grain), now+1), now+horizon)
}

// Set has the task served at a time, unless it already will be by then.
func (t *Timer) Set(when time.Duration) {
	if due := t.scheduler.tickFor(when); when != host.Never && (t.due == 0 || due < t.due) {
		t.due = due
		t.scheduler.prompt.Add(turn{t, t.task}, due)
	}
}

// SetRound has the task's round run at a time, or as soon after it as the load allows.
func (t *Timer) SetRound(when time.Duration) {
	s := t.scheduler
	if due := s.tickFor(when); t.roundDue == 0 || when > time.Duration(s.rounds.Now())*Grain && due != t.roundDue {
		t.roundDue = due
		s.rounds.Add(turn{t, t.task}, due)
	}
}

// Imminent reports whether the task will be served within the next grain.
func (t *Timer) Imminent() bool { return t.due != 0 && t.due <= t.scheduler.prompt.Now()+1 }

// Lag is how late the routine rounds of the timer's scheduler are running.
func (t *Timer) Lag() time.Duration { return t.scheduler.Lag() }

// Stop cancels the task's turns.
func (t *Timer) Stop() { t.due, t.roundDue = 0, 0 }

// Advance brings the scheduler up to the present, and reports how many turns have come.
func (s *Scheduler) Advance(now time.Duration) int {
	s.prompt.Advance(timerwheel.Tick(now / Grain))
	s.rounds.Advance(timerwheel.Tick(now / Grain))
	return s.prompt.Expired() + s.rounds.Expired()
}

// Run serves the turns that have come, or a step's worth of them. Arrivals is how many
// datagrams came for its tasks in this step.
func (s *Scheduler) Run(arrivals int) {
	serve(s.prompt.Take(maxServed), false)
	share := maxRounds
	if arrivals >= backlog {
		if share = 1; s.Lag() > maxLag {
			share = maxRounds / 8
		}
	}
	serve(s.rounds.Take(share), true)
}

func serve(turns []timerwheel.Timer[turn], rounds bool) {
	for i := -2; i < len(turns); i++ {
		for j := min(i+2, len(turns)-1); j > max(i, -1); j-- {
			turns[j].Value.task.PrefetchTurn(j - i)
		}
		if i < 0 {
			continue
		}
		timer := turns[i].Value.timer
		due := &timer.due
		if rounds {
			due = &timer.roundDue
		}
		if *due == turns[i].Due {
			*due = 0
			timer.task.Serve(rounds)
		}
	}
}

// Lag is how late the routine rounds are running.
func (s *Scheduler) Lag() time.Duration { return time.Duration(s.rounds.Lag()) * Grain }

// Trim frees the memory that is kept for use again.
func (s *Scheduler) Trim() {
	s.prompt.Trim()
	s.rounds.Trim()
}

// Next returns when Run next has work.
func (s *Scheduler) Next() time.Duration {
	next := host.Never
	if t, ok := s.prompt.Next(); ok {
		next = time.Duration(t) * Grain
	}
	if t, ok := s.rounds.Next(); ok {
		next = min(next, time.Duration(t)*Grain)
	}
	return next
}
