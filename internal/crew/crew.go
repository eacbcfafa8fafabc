// Package crew runs the parts of one job on several cores at once, thousands of times a
// second and without allocating.
package crew

import "sync"

// Crew is a goroutine for each part of a job but the first, which the caller does itself.
// The zero value is ready, and has no goroutine until it needs one. It is not safe for
// concurrent use.
type Crew struct {
	// Hired, unless nil, is called by each of its goroutines as that starts.
	Hired func()

	hands         []chan func(part int)
	busy, running sync.WaitGroup
}

// Run calls job for each part from 0 to n-1, all at once, and returns when all have.
func (c *Crew) Run(n int, job func(part int)) {
	for len(c.hands) < n-1 {
		c.hire()
	}
	c.busy.Add(n - 1)
	defer c.busy.Wait()
	for _, hand := range c.hands[:n-1] {
		hand <- job
	}
	job(0)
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
			c.busy.Done()
		}
	})
}

// Close ends the goroutines.
func (c *Crew) Close() {
	for _, hand := range c.hands {
		close(hand)
	}
	c.hands = nil
	c.running.Wait()
}
