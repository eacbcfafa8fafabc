package sched

import "time"

// AdmitLast is Admit for a socket's last words: they keep to the window, but
// need not wait for the pace.
func (l *Limiter) AdmitLast(now time.Duration, size int) bool {
	l.packetsPaid, l.bytesPaid, l.held = min(l.packetsPaid, now), min(l.bytesPaid, now), 0
	return l.Admit(now, size)
}
