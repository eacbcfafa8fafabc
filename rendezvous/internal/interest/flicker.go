package interest

import (
	"slices"
	"time"
)

// Nobody enters a view twice, or leaves it twice, within calm. One who left
// lately may come back if it had been in for long, and is then kept until it may
// leave again. Simply keeping it out would cost a dense crowd 6% of its recall.
const calm = 5500 * time.Millisecond

// tick is a coarse time that wraps. A wrap only makes an old entry seem young.
type tick uint8

const (
	tickLength = 250 * time.Millisecond
	calmTicks  = tick(calm / tickLength)
)

func tickAt(now time.Duration) tick { return tick(now / tickLength) }

// exit remembers one who left a view at its rim.
type exit struct {
	handle        Handle
	entered, left tick
}

// markExits forgets old exits, and applies the others.
func (r *round) markExits() {
	s, now, over := r.set, r.tick, 0
	for over < len(s.exits) && (r.jumped || r.now-s.at >= calm || now-s.exits[over].left >= calmTicks) {
		over++
	}
	s.exits = slices.Delete(s.exits, 0, over)
	for _, e := range s.exits {
		if m := r.markOf(e.handle); m.state()&Shown != 0 {
			r.pin(e.handle, pinShown)
		} else if now-e.entered < calmTicks {
			r.setMark(e.handle, m|isBarred)
		}
	}
}

func (r *round) noteExit(e Entry) {
	if !r.jumped && len(r.set.exits) < MaxSlots && r.sightOf(e.Handle(), false) != Blind {
		r.set.exits = append(r.set.exits, exit{e.Handle(), e.entered(), r.tick})
	}
}

// rimDepth is how far into a pool, in metres, its rim extends.
const rimDepth = 60

// innerSpan is where the rim ends. One who has come as near as that, by a
// respawn perhaps, is shown whatever it did before.
func (r *round) innerSpan() span {
	d := metres(r.reach.Link) - rimDepth
	if r.reach.Link == r.enter {
		d = max(d, r.Radius/2)
	}
	if d <= 0 {
		return 0
	}
	return spanUpTo(d)
}
