package congest

import "time"

const (
	// A period has at least this long and this many packets.
	lossPeriod  = time.Second
	lossPackets = 100
	// heavyLoss is more than a poor radio link loses by itself.
	heavyLoss = 0.28
	// lossMargin is how far loss must move to mean anything.
	lossMargin = 0.12
)

// lossMeter finds bottlenecks that drop without queueing. It backs off as an
// experiment: loss that does not fall with the rate is not congestion.
type lossMeter struct {
	since         time.Duration
	sent          uint64
	arrived, lost int

	heavy      int     // periods in a row
	background float64 // loss that backing off did not cure

	trial      int // periods until the experiment is judged
	lossBefore float64
	before     float64
}

// add returns the loss and the sending rate of a period that has just ended.
func (m *lossMeter) add(now time.Duration, arrived, lost int, sent uint64) (loss, rate float64, ok bool) {
	if m.arrived+m.lost == 0 {
		m.since, m.sent = now, sent
	}
	m.arrived, m.lost = m.arrived+arrived, m.lost+lost
	total := m.arrived + m.lost
	if now-m.since < lossPeriod || total < lossPackets {
		return 0, 0, false
	}
	loss, rate = float64(m.lost)/float64(total), float64(sent-m.sent)/(now-m.since).Seconds()
	m.arrived, m.lost = 0, 0
	return loss, rate, true
}

func (m *lossMeter) adjust(loss, rate, budget float64) (newBudget float64, changed bool) {
	if m.trial > 0 {
		if loss < m.lossBefore-lossMargin {
			m.trial = 0
		} else if m.trial--; m.trial == 0 {
			m.background = m.lossBefore
			return m.before, true
		}
		return 0, false
	}
	if loss < m.background {
		m.background += (loss - m.background) / 32
	}
	if loss < max(heavyLoss, m.background+lossMargin) {
		m.heavy = 0
		return 0, false
	}
	if m.heavy++; m.heavy < 3 {
		return 0, false
	}
	// Far links acknowledge seconds late, so the cut takes a while to show.
	m.heavy, m.trial, m.lossBefore, m.before = 0, 4, loss, budget
	return min(rate, budget) * (1 - loss), true
}
