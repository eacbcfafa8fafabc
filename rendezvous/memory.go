package rendezvous

import (
	"runtime/debug"
	"time"
)

const (
	// leastTide is the fewest players whose memory is worth a collection.
	leastTide = 1000
	// ebbCalm is how long the leaving must have stopped. By then the viewers who are left
	// have acknowledged it.
	ebbCalm = 10 * time.Second
)

// tide notices when a server has lost half of its players. A server that allocates as
// little as this one would otherwise keep their memory for ever.
type tide struct {
	high, last int
	fellAt     time.Duration
}

// ebbed takes the number of players, and reports whether to give back memory now.
func (t *tide) ebbed(now time.Duration, players int) bool {
	if players > t.last || t.last-players > t.high/100 {
		if players < t.last {
			t.fellAt = now
		}
		t.last = players
	}
	if t.high = max(t.high, players); t.high < leastTide || players > t.high/2 || now-t.fellAt < ebbCalm {
		return false
	}
	t.high = players
	return true
}

// giveBackMemory drops what the server has kept for use again, and has the runtime return
// it to the system.
func (s *shard) giveBackMemory() {
	for _, l := range s.lanes.all {
		l.Trim()
	}
	for _, r := range s.roomList {
		r.state.Trim()
		r.players.Trim()
		r.replica.Trim()
		if r.sight != nil {
			r.sight.trim()
		}
	}
	s.front.Trim()
	if !s.borrowed {
		go debug.FreeOSMemory()
	}
}
