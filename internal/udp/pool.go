package udp

import (
	"slices"
	"sync"
	"time"
)

// PoolOptions configures a Pool.
type PoolOptions struct {
	Workers int // zero means 2
	Rate    int // rounds a second; zero means 64
}

// Pool drives many hosts from a few goroutines. In each round a worker reads,
// steps and writes each of its hosts once, so nothing ever wakes for a datagram.
type Pool struct {
	period  time.Duration
	workers []*worker
	stop    chan struct{}
	running sync.WaitGroup
	once    sync.Once

	mu     sync.Mutex
	opened int
	stats  PoolStats
}

// PoolStats says how well a pool has kept time, summed over its workers.
type PoolStats struct {
	Rounds  int           // rounds run
	Skipped int           // rounds left out, because those before took too long
	MaxLate time.Duration // the longest that a round began after its time
	Busy    time.Duration // time spent in rounds
}

type worker struct {
	mu    sync.Mutex
	hosts []*Host
}

// NewPool starts the workers.
func NewPool(opts PoolOptions) *Pool {
	if opts.Workers <= 0 {
		opts.Workers = 2
	}
	if opts.Rate <= 0 {
		opts.Rate = 64
	}
	p := &Pool{period: time.Second / time.Duration(opts.Rate), stop: make(chan struct{})}
	for range opts.Workers {
		w := new(worker)
		p.workers = append(p.workers, w)
		p.running.Go(func() { p.run(w) })
	}
	return p
}

// Listen is like the function Listen, for a host that the pool drives.
func (p *Pool) Listen(addr string) (*Host, error) {
	h, err := listen(addr, ForPeer, true)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	w := p.workers[p.opened%len(p.workers)]
	p.opened++
	p.mu.Unlock()

	w.mu.Lock()
	defer w.mu.Unlock()
	w.hosts = append(w.hosts, h)
	return h, nil
}

// SetHook makes a pool call f in every round, on the host's worker, just before
// it steps the host. f may call any method of the host.
func (h *Host) SetHook(f func(now time.Duration)) { h.hook.Store(&f) }

// TakeStats returns the figures since it was last called.
func (p *Pool) TakeStats() PoolStats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.stats
	p.stats = PoolStats{}
	return stats
}

// Close stops the workers, and closes the hosts that are still open.
func (p *Pool) Close() {
	p.once.Do(func() {
		close(p.stop)
		p.running.Wait()
		for _, w := range p.workers {
			for _, h := range w.open(nil) {
				h.Close()
			}
		}
	})
}

func (w *worker) open(dst []*Host) []*Host {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hosts = slices.DeleteFunc(w.hosts, func(h *Host) bool { return h.closing.Load() })
	return append(dst, w.hosts...)
}

func (p *Pool) run(w *worker) {
	const maxTurns = 8 // so that one flooded socket cannot hold up the rest
	b := newBuffers(ForPeer.Batch)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var hosts []*Host
	for due := Now(); ; {
		select {
		case <-p.stop:
			return
		case <-timer.C:
		}
		began := Now()
		hosts = w.open(hosts[:0])
		for _, h := range hosts {
			if hook := h.hook.Load(); hook != nil && *hook != nil {
				(*hook)(Now())
			}
			for i := 0; i < maxTurns && h.turn(b) == len(b.in); i++ {
			}
		}
		ended := Now()
		skipped := max(int((ended-due)/p.period)-1, 0)

		p.mu.Lock()
		p.stats.Rounds++
		p.stats.Skipped += skipped
		p.stats.MaxLate = max(p.stats.MaxLate, began-due)
		p.stats.Busy += ended - began
		p.mu.Unlock()

		due += p.period * time.Duration(skipped+1)
		timer.Reset(due - ended)
	}
}
