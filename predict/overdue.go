package predict

import (
	"time"
)

const (
	// leastWait bridges a burst of loss, or a move from a failed link to the feed.
	leastWait = 1750 * time.Millisecond
	// maxTransit is the most network delay that is allowed for. A state that is older
	// on arrival is overdue sooner.
	maxTransit = 4 * time.Second
	// longestGap is the period of the slowest tier.
	longestGap = 8 * time.Second
	// brakeTime is how long an overdue track takes to come to rest.
	brakeTime = 400 * time.Millisecond
)

// expect sets when the segment is overdue, given the time within which the next
// update should come.
func (s *segment) expect(gap time.Duration) {
	// A long gap varies more than a short one, and stopping too early in it causes a
	// larger error, so the margin grows with the gap.
	wait := max(leastWait, gap*3/2-900*time.Millisecond)
	s.overdue = min(s.start, s.at+maxTransit) + wait
}

// likelyGap guesses the next gap between updates from the last.
func likelyGap(last time.Duration) time.Duration { return min(2*last, longestGap) }

// clock returns the time to predict for, and how fast that time runs. It slows
// to a halt once the next update is overdue, which brings any predictor to rest.
func (s *segment) clock(at time.Duration) (time.Duration, float32) {
	if at <= s.overdue {
		return at, 1
	}
	late := min(at-s.overdue, brakeTime)
	braked := float64(late) / float64(brakeTime)
	return s.overdue + time.Duration(float64(late)*(1-braked/2)), float32(1 - braked)
}
