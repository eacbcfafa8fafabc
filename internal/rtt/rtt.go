// Package rtt is the round-trip estimator that every part of Throng uses.
package rtt

import "time"

// Estimator smooths round-trip samples with the gains of RFC 6298. The zero value
// has no estimate, and reports zero.
type Estimator struct {
	smoothed, deviation time.Duration
	measured            bool
}

// Assume replaces the estimate with a guess, which the next sample replaces whole.
func (e *Estimator) Assume(rtt, deviation time.Duration) {
	*e = Estimator{smoothed: rtt, deviation: deviation}
}

// Add takes a sample. The caller subtracts any ack delay that it does not want
// counted, and bounds samples that the far end could have inflated.
func (e *Estimator) Add(sample time.Duration) {
	if !e.measured {
		// The RFC starts the deviation at half of the sample. That would make the
		// first timeout three round trips, which is too long for a game to wait.
		*e = Estimator{smoothed: sample, deviation: sample / 8, measured: true}
		return
	}
	e.deviation += ((e.smoothed - sample).Abs() - e.deviation) / 4
	e.smoothed += (sample - e.smoothed) / 8
}

// Smoothed is the RFC's SRTT.
func (e *Estimator) Smoothed() time.Duration { return e.smoothed }

// Deviation is the RFC's RTTVAR: the mean distance of a sample from the estimate.
func (e *Estimator) Deviation() time.Duration { return e.deviation }

// Timeout is the RFC's RTO, without its floor of one second or any ack delay.
func (e *Estimator) Timeout() time.Duration { return e.smoothed + 4*e.deviation }
