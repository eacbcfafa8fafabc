package entity

import "time"

// sentRecord is what an ack of its frame proves: that a slot has reached a mark.
type sentRecord struct {
	slot uint16
	mark mark
}

// flight is a frame that awaits its ack.
type flight struct {
	seq     uint64 // zero once acknowledged
	at      time.Duration
	records []sentRecord
}

// flightLog is a ring of the latest frames, by their numbers.
type flightLog []flight

func (l flightLog) at(seq uint64) *flight { return &l[seq%uint64(len(l))] }

// add starts the record of a frame. The ring grows rather than overwrite one that is
// younger than keep, because its ack would then be of no use.
func (l *flightLog) add(now time.Duration, seq uint64, keep time.Duration) *flight {
	if old, f := *l, l.at(seq); f.seq != 0 && now-f.at < keep && len(old) < maxFlights {
		*l = make(flightLog, 2*len(old))
		for _, f := range old {
			if f.seq != 0 {
				*l.at(f.seq) = f
			}
		}
	}
	f := l.at(seq)
	f.seq, f.at, f.records = seq, now, f.records[:0]
	return f
}
