package pacing

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
)

type task struct {
	timer Timer
	serve func()
}

func (t *task) Serve(bool) { t.serve() }

func (*task) PrefetchTurn(int) {}

func newTask(s *Scheduler, serve func()) *Timer {
	t := &task{serve: serve}
	t.timer = s.NewTimer(t)
	return &t.timer
}

func TestEachTaskIsServedOnceAtItsEarliestTime(t *testing.T) {
	var s Scheduler
	var now time.Duration
	served := make([][]time.Duration, 1000)
	for i := range served {
		timer := newTask(&s, func() { served[i] = append(served[i], now) })
		timer.Set(3 * time.Second)
		timer.Set(time.Duration(1+i%3) * 100 * time.Millisecond)
		timer.Set(time.Second)
	}
	stopped := newTask(&s, func() { t.Error("a stopped task was served") })
	stopped.Set(time.Second)
	stopped.SetRound(time.Second)
	stopped.Stop()
	for ; now != host.Never; now = s.Next() {
		s.Advance(now)
		s.Run(0)
	}
	for i, at := range served {
		if len(at) != 1 || at[0] != time.Duration(1+i%3)*100*time.Millisecond {
			t.Fatalf("%d was served at %v", i, at)
		}
	}
}

func TestRoundsGiveWayToABacklog(t *testing.T) {
	var s Scheduler
	n := 0
	for range 200 {
		newTask(&s, func() { n++ }).SetRound(time.Second)
	}
	step := func(now time.Duration, arrivals int) int {
		n = 0
		s.Advance(now)
		s.Run(arrivals)
		return n
	}
	calm, pressed := step(time.Second, 0), step(2*time.Second, backlog)
	if lag := s.Lag(); lag != time.Second {
		t.Errorf("they lag by %v", lag)
	}
	if starved := step(time.Minute, backlog); pressed == 0 || pressed >= starved || starved >= calm {
		t.Errorf("%d rounds when calm, %d when pressed, and %d when starved", calm, pressed, starved)
	}
}
