package udp

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

// PoolOptions configures a Pool.
type PoolOptions struct {
	Workers int // zero means 2
	Rate    int // rounds a second; zero means 64
}

// Pool drives many hosts from a few goroutines. In each round it reads, steps
// and writes each host once, so nothing ever wakes for a datagram. Workers take
// a round's hosts in batches, so one that is held up delays only its batch.
type Pool struct {
	period  time.Duration
	stop    chan struct{}
	running sync.WaitGroup
	once    sync.Once

	mu    sync.Mutex
	hosts []*Host
	taken int           // hosts[:taken] have been handed out in this round
	due   time.Duration // the next round
	stats PoolStats
}

// PoolStats says how well a pool has kept time.
type PoolStats struct {
	Rounds  int           // rounds run
	Skipped int           // rounds left out, because those before took too long
	MaxLate time.Duration // the longest that a round began after its time
	Busy    time.Duration // time spent in rounds, summed over the workers
}

// poolBatch is about a millisecond's work.
const poolBatch = 16

// NewPool starts the workers.
func NewPool(opts PoolOptions) *Pool {
	if opts.Workers <= 0 {
		opts.Workers = 2
	}
	if opts.Rate <= 0 {
		opts.Rate = 64
	}
	p := &Pool{period: time.Second / time.Duration(opts.Rate), stop: make(chan struct{}), due: Now()}
	for range opts.Workers {
		p.running.Go(p.run)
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
	defer p.mu.Unlock()
	p.hosts = append(p.hosts, h)
	return h, nil
}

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
		for _, h := range p.hosts {
			h.Close()
		}
	})
}

// take appends the next batch to dst, or says how long it is until the next round.
func (p *Pool) take(dst []*Host, busy time.Duration) (_ []*Host, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Busy += busy
	if p.taken == len(p.hosts) {
		late := Now() - p.due
		if late < 0 {
			return dst, -late
		}
		skipped := int(late / p.period)
		p.due += p.period * time.Duration(skipped+1)
		p.stats.Rounds++
		p.stats.Skipped += skipped
		p.stats.MaxLate = max(p.stats.MaxLate, late)
		p.hosts, p.taken = slices.DeleteFunc(p.hosts, func(h *Host) bool { return h.closing.Load() }), 0
	}
	first := p.taken
	p.taken = min(first+poolBatch, len(p.hosts))
	return append(dst, p.hosts[first:p.taken]...), 0
}

func (p *Pool) run() {
	const maxTurns = 8 // so that one flooded socket cannot hold up the rest
	b := newBuffers(ForPeer.Batch)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var batch []*Host
	var busy, wait time.Duration
	for {
		if batch, wait = p.take(batch[:0], busy); wait > 0 {
			timer.Reset(wait)
			select {
			case <-p.stop:
			case <-timer.C:
			}
		}
		select {
		case <-p.stop:
			return
		default:
		}
		began := Now()
		for _, h := range batch {
			for i := 0; i < maxTurns && h.turn(b) == len(b.in); i++ {
			}
		}
		busy = Now() - began
		// With a worker on every core, other goroutines would wait 10 ms for their turn.
		runtime.Gosched()
	}
}
