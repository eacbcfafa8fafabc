package reliable

import "time"

// ackState is which of the far end's frames have arrived, and when it must be told.
type ackState struct {
	missing  uint64 // bit i: frame newest-1-i has not arrived
	newestAt time.Duration
	ackDue   time.Duration
	newest   uint16 // the highest frame that has arrived
	received bool   // newest is valid
}

// record notes that a frame has arrived, and sets when to acknowledge it: at once after
// a gap, so that the sender learns of the loss early. slack is added to LazyDelay.
func (a *ackState) record(now time.Duration, h *header, slack time.Duration) {
	if !a.received {
		a.received, a.newest = true, 1<<16-1 // the frame before the first
	}
	ahead := int(int16(h.number - a.newest))
	if ahead > 0 {
		a.missing = a.missing<<ahead | (1<<(ahead-1) - 1)
		a.newest, a.newestAt = h.number, now
		if h.flags&flagFresh != 0 {
			a.missing, ahead = 0, 1
		}
	} else if ahead < 0 && ahead >= -frameWindow {
		a.missing &^= 1 << (-ahead - 1)
	}
	switch {
	case ahead > 1:
		a.ackDue = min(a.ackDue, now)
	case h.flags&flagLazy != 0:
		a.ackDue = min(a.ackDue, now+LazyDelay+slack)
	default:
		a.ackDue = min(a.ackDue, now+ackDelay)
	}
}
