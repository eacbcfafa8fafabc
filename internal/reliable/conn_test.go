package reliable

import (
	"errors"
	"testing"
	"time"
	"unsafe"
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

func TestSendNamesItsErrors(t *testing.T) {
	l := newLink(t, 1)
	c := &l.ends[0]
	if err := c.Send(0, make([]byte, MaxMessage+1)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("an oversized message gave %v", err)
	}
	if err := c.Send(Channels, nil); !errors.Is(err, ErrChannel) {
		t.Errorf("a wrong channel gave %v", err)
	}
	sent, got := 0, 0
	for c.Send(0, nil) == nil {
		sent++
	}
	if err := c.Send(0, nil); !errors.Is(err, ErrQueueFull) || sent != DefaultQueueLimit/overhead {
		t.Errorf("after %d empty messages: %v", sent, err)
	}
	l.got = func(int, Message) { got++ }
	if l.settle(); got != sent || c.Queued() != 0 {
		t.Errorf("%d of %d arrived", got, sent)
	}
}

func TestLargeMessagesDoNotHoldUpOtherChannels(t *testing.T) {
	l := newLink(t, 1)
	l.perTick = 40 // 8,000 bytes a second
	for ch := range Channel(3) {
		l.send(0, ch, numbered(0, MaxMessage))
	}
	var small, large int
	l.got = func(_ int, m Message) {
		if l.number(m); m.Channel == 7 {
			small++
		} else {
			large++
		}
	}
	for large < 3 {
		l.run(110 * ms)
		before := small
		l.send(0, 7, numbered(0, 20))
		if took := l.until(func() bool { return small > before }); took > l.delay+150*ms {
			t.Fatalf("a small message took %v, more than one shard's time", took)
		}
	}
}

func TestSmallMessagesDoNotStarveALargeOne(t *testing.T) {
	l := newLink(t, 1)
	l.perTick = 40
	l.send(0, 0, numbered(0, 8<<10))
	done := false
	l.got = func(_ int, m Message) { done = done || m.Channel == 0 }
	took := l.until(func() bool {
		_ = l.ends[0].Send(1, numbered(0, 100))
		return done
	})
	if took > 3*time.Second {
		t.Errorf("8 KiB took %v on half of 8,000 bytes a second", took)
	}
}

func TestStalledReceiverIsBoundedAndLosesNothing(t *testing.T) {
	l := newLink(t, 1)
	l.stalled[1] = true
	var sent, got uint32
	for range 2000 {
		for l.ends[0].Send(0, numbered(sent, 3000)) == nil {
			sent++
		}
		l.step()
	}
	frames := l.frames[0]
	l.run(time.Minute)
	if in := l.ends[1].in; in.ready.cost+in.earlyCost > readyLimit+window || l.frames[0]-frames > 31 {
		t.Errorf("the receiver holds %d bytes, and was sent %d frames in a minute", in.ready.cost+in.earlyCost, l.frames[0]-frames)
	}
	if d := l.ends[0].Unanswered(l.now); d > maxBackoff+time.Second {
		t.Errorf("a full receiver seems silent for %v", d)
	}
	l.stalled[1], l.got = false, func(_ int, m Message) {
		if l.number(m) != got {
			t.Fatalf("message %d is missing", got)
		}
		got++
	}
	if took := l.until(func() bool { return got == sent }); took > time.Second {
		t.Errorf("it took %v to get going again", took)
	}
}

func TestLazyAcknowledgementWaitsForARide(t *testing.T) {
	l := newLink(t, 1)
	from := &l.ends[0]
	_ = from.SendLazy(0, nil)
	if l.run(time.Second); l.frames != [2]int{1, 0} {
		t.Fatalf("frames sent within a second: %v", l.frames)
	}
	if l.settle(); l.frames != [2]int{1, 1} || (from.RTT()-2*l.delay).Abs() > 2*tick {
		t.Fatalf("frames %v, round trip %v", l.frames, from.RTT())
	}

	l.loss = 1
	_ = from.SendLazy(0, nil)
	l.step()
	l.loss = 0
	l.send(0, 0, nil)
	if took := l.until(func() bool { return from.Confirmed(0) == 3 }); took > 6*l.delay {
		t.Errorf("an urgent message behind a lost lazy one took %v", took)
	}
}

func TestHoldLetsWhatHasBegunFinish(t *testing.T) {
	l := newLink(t, 1)
	l.perTick, l.loss = 200, 0.2
	c := &l.ends[0]
	l.send(0, 0, numbered(0, 20_000))
	l.send(0, 0, numbered(1, 10))
	l.run(50 * ms)
	c.SetPaused(true)
	l.until(c.Settled)
	if l.run(time.Second); c.Confirmed(0) != 1 || c.Queued() != 10 {
		t.Fatalf("%d confirmed and %d bytes queued while held", c.Confirmed(0), c.Queued())
	}
	c.SetPaused(false)
	if l.settle(); c.Confirmed(0) != 2 {
		t.Fatal("the held message never went")
	}
}

func TestFrameNumbersWrap(t *testing.T) {
	l := newLink(t, 1)
	l.loss, l.dup, l.delay = 0.05, 0.05, 0
	var sent, got uint32
	l.got = func(_ int, m Message) {
		if l.number(m) != got {
			t.Fatalf("message %d is missing", got)
		}
		got++
	}
	for l.frames[0] < 1<<16+1000 {
		if l.ends[0].Send(0, numbered(sent, 4)) == nil {
			sent++
		}
		l.step()
	}
	if l.settle(); got != sent {
		t.Errorf("%d of %d arrived", got, sent)
	}
}

func TestIdleConnIsSmallAndSteadyUseAllocatesNothing(t *testing.T) {
	if size := unsafe.Sizeof(Conn{}); size > 200 {
		t.Errorf("a Conn takes %d bytes", size)
	}
	l := newLink(t, 1)
	exchange := exchanger(l)
	if n := testing.AllocsPerRun(100, exchange); n != 0 || !l.ends[0].Idle() || !l.ends[1].Idle() {
		t.Errorf("%v allocations a message, or memory held afterwards", n)
	}
}

// exchanger returns a function that takes one message through both ends.
func exchanger(l *link) func() {
	from, to := &l.ends[0], &l.ends[1]
	data, buf := make([]byte, 1000), make([]byte, 0, MaxFrame)
	return func() {
		_ = from.SendLazy(0, data)
		_ = to.Receive(0, from.AppendFrame(buf, 0, MaxFrame))
		to.Next()
		_ = from.Receive(0, to.AppendFrame(buf, 0, MaxFrame))
	}
}

func BenchmarkSendFrameAck(b *testing.B) {
	l := newLink(b, 1)
	exchange := exchanger(l)
	b.ReportAllocs()
	for b.Loop() {
		exchange()
	}
	if !l.ends[0].Idle() || l.ends[0].Confirmed(0) == 0 {
		b.Fatal("the messages were not confirmed")
	}
}

func TestAFarEndThatIsHeardIsProbedOften(t *testing.T) {
	probes := func(heard bool) int {
		l := newLink(t, 1)
		l.loss = 1
		if err := l.ends[0].Send(0, numbered(0, 100)); err != nil {
			t.Fatal(err)
		}
		l.run(10 * time.Second)
		before := l.frames[0]
		for range 100 {
			if l.run(100 * ms); heard {
				l.ends[0].Heard(l.now)
			}
		}
		return l.frames[0] - before
	}
	if silent, heard := probes(false), probes(true); silent > 5 || heard < 2*silent {
		t.Errorf("in 10 s, %d probes to a silent end and %d to one that is heard", silent, heard)
	}
}
