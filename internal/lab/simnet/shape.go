package simnet

import (
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// Shape is a site's access line.
type Shape struct {
	// Up and Down are bytes a second, headers included. Zero is no limit.
	Up, Down int
	// Buffer is the longest wait before packets are dropped. Zero means 2 s,
	// which is a typical modem's.
	Buffer time.Duration
	// BurstLoss is the share of the time that the line is dead in both
	// directions, in outages that last Burst on average (zero means 100 ms).
	BurstLoss float64
	Burst     time.Duration
}

// line is a Shape at work: two drop-tail queues and a Gilbert loss model.
type line struct {
	Shape
	up, down time.Duration // when each queue is next empty
	dead     bool
	flipAt   time.Duration
	rand     *rand.Rand
}

// Shape changes the site's line.
func (s *Site) Shape(shape Shape) {
	if shape.Buffer == 0 {
		shape.Buffer = 2 * time.Second
	}
	if shape.Burst == 0 {
		shape.Burst = 100 * time.Millisecond
	}
	if s.line == nil {
		s.line = &line{rand: rand.New(rand.NewPCG(s.net.seed, uint64(s.index)))}
	}
	s.line.Shape, s.line.dead, s.line.flipAt = shape, true, s.time()
}

// Queued is how long a packet would now wait in each direction.
func (s *Site) Queued() (up, down time.Duration) {
	if s.line == nil {
		return 0, 0
	}
	now := s.time()
	return max(s.line.up-now, 0), max(s.line.down-now, 0)
}

func (l *line) outbound(p *Packet) bool { return l == nil || l.carry(p, &l.up, l.Up) }
func (l *line) inbound(p *Packet) bool  { return l == nil || l.carry(p, &l.down, l.Down) }

func (l *line) carry(p *Packet, free *time.Duration, rate int) bool {
	if l.out(p.At) {
		return false
	}
	if rate == 0 {
		return true
	}
	if *free-p.At > l.Buffer {
		return false
	}
	*free = max(*free, p.At) + time.Duration(host.WireSize(p.To, len(p.Data)))*time.Second/time.Duration(rate)
	p.At = *free
	return true
}

func (l *line) out(now time.Duration) bool {
	if l.BurstLoss <= 0 || l.BurstLoss >= 1 {
		return l.BurstLoss >= 1
	}
	for l.flipAt <= now {
		mean := float64(l.Burst)
		if l.dead = !l.dead; !l.dead {
			mean *= (1 - l.BurstLoss) / l.BurstLoss
		}
		l.flipAt += time.Duration(l.rand.ExpFloat64()*mean) + 1
	}
	return l.dead
}
