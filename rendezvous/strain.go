package rendezvous

import "time"

// A very busy server keeps some of its core free by giving rarer rounds to viewers
// whose pools change slowly, who lose least by that.
var reliefs = [...]time.Duration{0, 700 * time.Millisecond, 1700 * time.Millisecond}

const (
	// These are shares of the time that is spent in the protocol. System calls take
	// about a fifth more. A step of relief saves a seventh, so it does not swing.
	strained = 0.70
	relaxed  = 0.55
	// strainWindow holds a whole tour of rounds.
	strainWindow = 5 * time.Second
)

// strain is how far the server has had to ease off.
type strain struct {
	level    int
	at, busy time.Duration // at the start of the window
}

// follow takes the time that has been spent in the protocol so far.
func (s *strain) follow(now, busy time.Duration) {
	if now-s.at < strainWindow {
		return
	}
	switch share := float64(busy-s.busy) / float64(now-s.at); {
	case share > strained:
		s.level = min(s.level+1, len(reliefs)-1)
	case share < relaxed:
		s.level = max(s.level-1, 0)
	}
	s.at, s.busy = now, busy
}

func (s *strain) relief() time.Duration { return reliefs[s.level] }
