// Package crew runs the parts of one job on several cores at once, thousands of times a
// second and without allocating.
package crew

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// maxSpin is how long a core stays awake for what is about to come. Waking one takes up to a
// tenth of a millisecond in a virtual machine, and many jobs are not much longer.
const maxSpin = 300 * time.Microsecond

// Crew is a goroutine for each part of a job but the first, which the caller does itself.
// The zero value is ready, and has no goroutine until it needs one. It is not safe for
// concurrent use.
type Crew struct {
	// Hired, unless nil, is called by each of its goroutines as that starts.
	Hired func()

	hands         []chan func(part int)
	unfinished    atomic.Int32
	standingBy    atomic.Bool
	busy, running sync.WaitGroup
}

// StandBy says whether another job will follow the next one at once. If so, the goroutines
// keep their cores for a moment.
func (c *Crew) StandBy(more bool) { c.standingBy.Store(more) }

// Run calls job for each part from 0 to n-1, all at once, and returns when all have.
func (c *Crew) Run(n int, job func(part int)) {
	for len(c.hands) < n-1 {
		c.hire()
	}
	c.busy.Add(n - 1)
	c.unfinished.Store(int32(n - 1))
	defer c.busy.Wait()
	for _, hand := range c.hands[:n-1] {
		hand <- job
	}
	job(0)
	spinWhile(func() bool { return c.unfinished.Load() > 0 })
}

func (c *Crew) hire() {
	jobs, part := make(chan func(int), 1), len(c.hands)+1
	c.hands = append(c.hands, jobs)
	c.running.Go(func() {
		if c.Hired != nil {
			c.Hired()
		}
		for job := range jobs {
			job(part)
			c.unfinished.Add(-1)
			c.busy.Done()
			spinWhile(func() bool { return c.standingBy.Load() && len(jobs) == 0 })
		}
	})
}

func spinWhile(waiting func() bool) {
	for began := time.Now(); waiting() && time.Since(began) < maxSpin; {
		runtime.Gosched() // The other side may need this very core.
	}
}

// Close ends the goroutines.
func (c *Crew) Close() {
	for _, hand := range c.hands {
		close(hand)
	}
	c.hands = nil
	c.running.Wait()
}
