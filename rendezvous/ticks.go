package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/timerwheel"
)

// tickGrain is how finely rooms are scheduled. Thousands of rooms then wake the server a
// thousand times a second at most.
const tickGrain = time.Millisecond

// roomTimers says which rooms are due, at no cost for those that are not.
type roomTimers struct {
	wheel timerwheel.Wheel[*Room]
	due   []*Room // scratch
}

// set has a room visited at a time, unless it will be by then.
func (t *roomTimers) set(r *Room, when time.Duration) {
	if at := timerwheel.Tick((when + tickGrain - 1) / tickGrain); !r.scheduled || at < r.visitAt {
		r.scheduled, r.visitAt = true, at
		t.wheel.Add(r, at)
	}
}

// wake has a room visited in this step or the next.
func (t *roomTimers) wake(r *Room) { t.set(r, time.Duration(t.wheel.Now())*tickGrain) }

// take returns the rooms that are due. They are valid until the next call.
func (t *roomTimers) take(now time.Duration) []*Room {
	clear(t.due)
	t.due = t.due[:0]
	t.wheel.Advance(timerwheel.Tick(now / tickGrain))
	for _, timer := range t.wheel.Take(t.wheel.Expired()) {
		if r := timer.Value; r.scheduled && r.visitAt == timer.Due && !r.closed {
			r.scheduled, t.due = false, append(t.due, r)
		}
	}
	return t.due
}

func (t *roomTimers) next() time.Duration {
	if at, ok := t.wheel.Next(); ok {
		return time.Duration(at) * tickGrain
	}
	return host.Never
}

// visitRooms ends grace periods, runs the game's ticks and closes what is idle. Each room
// is visited at least once a second.
func (s *shard) visitRooms() {
	due := s.roomTimers.take(s.pace.Now)
	for _, r := range due {
		if r.expire(); s.cfg.ConcurrentHooks && r.state.Independent() {
			r.lane.ticks = append(r.lane.ticks, r)
		} else {
			r.tick()
		}
	}
	s.lanes.tick()
	for _, r := range due {
		switch {
		case r.idle():
			s.closeRoom(r)
		case r.ticks():
			s.roomTimers.set(r, min(r.nextTick, s.pace.Now+time.Second))
		default:
			s.roomTimers.set(r, s.pace.Now+time.Second)
		}
	}
}
