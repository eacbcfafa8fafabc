package forward

import (
	"maps"
	"time"

	"github.com/throngnet/throng/internal/game"
)

const (
	// A wrong claim is a strike, and a right one takes a little of one back. An honest
	// forwarder is wrong now and then, because players dodge and clocks differ.
	maxStrikes = 2.5
	pardon     = 0.2
	// strikeLife is how long strikes are remembered, and so how long a liar is ignored.
	strikeLife = 2 * time.Minute
)

// trust holds the forwarders who have lately proved wrong. It goes by ID, so that a
// liar cannot clear its name by stepping out of view.
type trust map[game.ID]strikes

type strikes struct {
	count float32
	until time.Duration
}

func (t trust) believes(now time.Duration, id game.ID) bool {
	s := t[id]
	return s.count < maxStrikes || now >= s.until
}

// record takes the verdict on one claim.
func (t trust) record(now time.Duration, id game.ID, right bool) {
	s, known := t[id]
	if now >= s.until {
		s = strikes{}
	}
	switch {
	case s.count >= maxStrikes:
	case !right:
		if !known {
			maps.DeleteFunc(t, func(_ game.ID, old strikes) bool { return now >= old.until })
		}
		t[id] = strikes{s.count + 1, now + strikeLife}
	case s.count > pardon:
		t[id] = strikes{s.count - pardon, s.until}
	default:
		delete(t, id)
	}
}
