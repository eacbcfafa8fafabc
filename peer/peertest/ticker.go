package peertest

import "time"

// ticker counts periods on the network's clock, and skips those it has missed.
type ticker struct {
	rate   int
	n      int64
	done   int64
	missed int64
}

func (b *ticker) next() time.Duration {
	rate := int64(b.rate)
	return time.Duration(b.n/rate)*time.Second + time.Duration(b.n%rate)*time.Second/time.Duration(rate)
}

func (b *ticker) due(now time.Duration) bool {
	if now < b.next() {
		return false
	}
	// A late tick still runs, unless the next two are due as well.
	for b.n++; now-b.next() >= time.Second/time.Duration(b.rate); b.n++ {
		b.missed++
	}
	b.done++
	return true
}
