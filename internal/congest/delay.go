package congest

import (
	"math"
	"time"
)

const (
	// window is how many pings in a row must be late. Jitter delays some
	// packets; a queue delays them all.
	window = 4
	// minThreshold is the standing delay that counts as a queue on a steady path.
	minThreshold = 30 * time.Millisecond
	// baseLife bounds the age of the least delay, as clocks drift: 6 ms at 100 ppm.
	baseLife = 30 * time.Second
)

type ping struct {
	at    time.Duration
	sent  uint64 // bytes up to then
	delay time.Duration
}

// delayMeter tells a queue from jitter.
type delayMeter struct {
	marks [64]ping // in flight: eight seconds' worth
	next  int

	recent [window]ping // answered, oldest first
	count  int
	jitter time.Duration

	least   [2]time.Duration // in this period of baseLife, and the last
	leastAt time.Duration
}

func (m *delayMeter) mark(now time.Duration, sent uint64) {
	m.marks[m.next%len(m.marks)] = ping{at: now, sent: sent}
	m.next++
}

// add reports whether the ping is one of ours, and the newest answered.
func (m *delayMeter) add(sentAt, delay time.Duration) bool {
	for i := m.next - 1; i >= max(0, m.next-len(m.marks)); i-- {
		p := m.marks[i%len(m.marks)]
		if m.count > 0 && p.at <= m.recent[window-1].at {
			break
		}
		if (p.at - sentAt).Abs() <= time.Millisecond {
			p.delay = delay
			m.push(p)
			return true
		}
	}
	return false
}

func (m *delayMeter) push(p ping) {
	if m.count++; m.count == 1 {
		for i := range m.recent {
			m.recent[i] = p
		}
		m.least, m.leastAt = [2]time.Duration{p.delay, p.delay}, p.at
	}
	copy(m.recent[:], m.recent[1:])
	m.recent[window-1] = p

	if p.at-m.leastAt > baseLife {
		m.least, m.leastAt = [2]time.Duration{p.delay, m.least[0]}, p.at
	}
	m.least[0] = min(m.least[0], p.delay)

	// A queue fills and drains over many pings, so only a change of direction between one ping
	// and the next counts as jitter.
	var reversal time.Duration
	a, b := m.recent[window-2].delay-m.recent[window-3].delay, p.delay-m.recent[window-2].delay
	if (a < 0) != (b < 0) {
		reversal = min(a.Abs(), b.Abs(), 2*m.threshold())
	}
	m.jitter += (reversal - m.jitter) / time.Duration(min(m.count, 32))
}

func (m *delayMeter) base() time.Duration      { return min(m.least[0], m.least[1]) }
func (m *delayMeter) threshold() time.Duration { return minThreshold + 4*m.jitter }
func (m *delayMeter) latest() time.Duration    { return m.recent[window-1].delay - m.base() }
func (m *delayMeter) oldest() time.Duration    { return m.recent[0].at }
func (m *delayMeter) suspect() bool            { return m.latest() > m.threshold() }

func (m *delayMeter) queue() time.Duration {
	// A queue that is deep and still growing counts without a full window of late pings.
	if q := m.recent[window-2].delay - m.base(); q > 8*m.threshold() && m.latest() > q {
		return q
	}
	least := m.recent[0].delay
	for _, p := range m.recent[1:] {
		least = min(least, p.delay)
	}
	return max(least-m.base(), 0)
}

// rebase makes the present delay the path's base delay.
func (m *delayMeter) rebase() {
	base := m.base() + m.queue()
	m.least = [2]time.Duration{base, base}
}

// deliveryRate is the bytes sent between two pings over the time between their arrivals.
func (m *delayMeter) deliveryRate() float64 {
	first, last := m.recent[0], m.recent[window-1]
	for i := 1; i < window-1 && first.delay-m.base() < m.threshold()/2; i++ {
		first = m.recent[i] // the bottleneck may have been idle until then
	}
	span := last.at + last.delay - first.at - first.delay
	if span <= 0 {
		return math.MaxInt32
	}
	return float64(last.sent-first.sent) / span.Seconds()
}
