package reliable

import (
	"testing"
	"time"
)

func TestOnceAndInOrderOnAFaultyPath(t *testing.T) {
	l := newLink(t, 1)
	l.loss, l.dup, l.jitter = 0.2, 0.1, 40*ms
	var sent, got [2][Channels]uint32
	l.got = func(end int, m Message) {
		if n := l.number(m); n != got[end][m.Channel] {
			t.Fatalf("channel %d gave message %d, want %d", m.Channel, n, got[end][m.Channel])
		}
		got[end][m.Channel]++
	}
	// Channel 0 takes enough for its sequence numbers to wrap.
	for total := 0; total < 200_000; l.step() {
		if l.rng.IntN(400) == 0 {
			l.delay = time.Duration(5+l.rng.IntN(300)) * ms
			l.stalled[l.rng.IntN(2)] = l.rng.IntN(4) == 0
		}
		for range 8 {
			end, ch := l.rng.IntN(2), Channel(max(l.rng.IntN(32)-24, 0))
			if size := l.randomSize(); size <= l.ends[end].Room() {
				if err := l.ends[end].send(ch, numbered(sent[1-end][ch], size), l.rng.IntN(4) == 0); err != nil {
					t.Fatal(err)
				}
				sent[1-end][ch]++
				total++
			}
		}
	}
	l.stalled = [2]bool{}
	l.settle()
	if got != sent || sent[0][0] < 1<<16 || l.pool.Stats.Rebuilt == 0 {
		t.Fatalf("got %v of %v, with %+v", got, sent, l.pool.Stats)
	}
	for ch := range Channel(Channels) {
		if n := l.ends[0].Confirmed(ch); n != sent[1][ch] {
			t.Errorf("channel %d has %d confirmed of %d", ch, n, sent[1][ch])
		}
	}
}

func BenchmarkSendFrameAck(b *testing.B) {
	l := newLink(b, 1)
	from, to := &l.ends[0], &l.ends[1]
	data, buf := make([]byte, 1000), make([]byte, 0, MaxFrame)
	b.ReportAllocs()
	for b.Loop() {
		_ = from.SendLazy(0, data)
		_ = to.Receive(0, from.AppendFrame(buf, 0, MaxFrame))
		to.Next()
		_ = from.Receive(0, to.AppendFrame(buf, 0, MaxFrame))
	}
	if !from.Idle() || from.Confirmed(0) == 0 {
		b.Fatal("the messages were not confirmed")
	}
}
