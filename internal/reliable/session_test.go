package reliable

import (
	"slices"
	"testing"
	"time"
)

func TestRestartedFarEndReturnsOnlyWhatWasSent(t *testing.T) {
	l := newLink(t, 1)
	var got, returned []uint32
	l.got = func(_ int, m Message) { got = append(got, l.number(m)) }
	l.returned = func(_ int, m Message) {
		if returned = append(returned, l.number(m)); !m.Sent {
			t.Error("it is not marked as sent")
		}
	}
	l.send(0, 0, numbered(0, 4))
	l.settle()
	l.ends[1].Init(&l.pool, 3000)
	l.send(0, 0, numbered(1, 4))
	l.step()
	l.ends[0].SetPaused(true)
	l.send(0, 0, numbered(2, 4))
	l.run(time.Second)
	l.ends[0].SetPaused(false)
	if l.settle(); !slices.Equal(got, []uint32{0, 2}) || !slices.Equal(returned, []uint32{1}) {
		t.Errorf("delivered %v and returned %v", got, returned)
	}
}

// Whichever end aborts or forgets, and whenever, a message is delivered at most
// once and in order, and is returned unless it is delivered.
func TestEveryMessageIsAccountedForAcrossResets(t *testing.T) {
	for seed := range uint64(150) {
		l := newLink(t, seed)
		l.loss, l.dup, l.jitter = 0.2, 0.2, 200*ms
		type fate struct{ delivered, returned, unsent bool }
		var fates []fate
		var last [2][2]uint32
		l.got = func(end int, m Message) {
			n := l.number(m)
			if n < last[end][m.Channel] || fates[n].unsent {
				t.Fatalf("seed %d: message %d came twice, late or after it was called unsent", seed, n)
			}
			last[end][m.Channel], fates[n].delivered = n+1, true
		}
		l.returned = func(_ int, m Message) {
			f := &fates[l.number(m)]
			if f.returned || f.delivered && !m.Sent {
				t.Fatalf("seed %d: a message was returned wrongly: %+v", seed, f)
			}
			f.returned, f.unsent = true, !m.Sent
		}
		send := func(end int) {
			l.send(end, Channel(l.rng.IntN(2)), numbered(uint32(len(fates)), 4+l.rng.IntN(2)*l.rng.IntN(2500)))
			fates = append(fates, fate{})
		}
		for range 40 {
			end := l.rng.IntN(2)
			switch remote := &l.ends[1-end]; l.rng.IntN(8) {
			case 0:
				l.ends[end].Abort()
			case 1:
				// Init's rule: the far end is no longer sending unanswered.
				if remote.paired && !slices.ContainsFunc(l.air, func(p packet) bool { return p.frame[0]&(flagEpochs|flagMet) == flagEpochs }) {
					l.ends[end].Abort()
					for m, ok := l.ends[end].Returned(); ok; m, ok = l.ends[end].Returned() {
						l.returned(end, m)
					}
					l.ends[end].Init(&l.pool, 5000+Epoch(l.now/ms))
				}
			default:
				send(end)
			}
			l.run(time.Duration(1+l.rng.IntN(150)) * ms)
		}
		l.settle()
		for range 2 { // the first round may be what finds out about a reset
			send(0)
			send(1)
			l.settle()
		}
		for n, f := range fates {
			if !f.delivered && (!f.returned || n >= len(fates)-2) {
				t.Fatalf("seed %d: message %d of %d is lost: %+v", seed, n, len(fates), f)
			}
		}
	}
}
