package reliable

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

// link joins two Conns by a seeded, faulty path in virtual time.
type link struct {
	testing.TB
	rng           *rand.Rand
	pool          Pool
	ends          [2]Conn
	now           time.Duration
	loss, dup     float64
	delay, jitter time.Duration
	perTick       int // bytes that an end may send each tick; 0 for any number
	credit        [2]int
	stalled       [2]bool
	air           []packet
	frames        [2]int
	got           func(end int, m Message)
	returned      func(end int, m Message)
}

type packet struct {
	at    time.Duration
	to    int
	frame []byte
}

const tick = 5 * ms

func newLink(t testing.TB, seed uint64) *link {
	l := &link{TB: t, rng: rand.New(rand.NewPCG(seed, 1)), delay: 25 * ms, now: time.Second}
	l.ends[0].Init(&l.pool, 1000)
	l.ends[1].Init(&l.pool, 2000)
	l.got = func(int, Message) {}
	l.returned = func(_ int, m Message) { t.Fatalf("a message of %d bytes was returned", len(m.Data)) }
	return l
}

func (l *link) step() {
	l.now += tick
	l.air = slices.DeleteFunc(l.air, func(p packet) bool {
		if p.at <= l.now {
			if err := l.ends[p.to].Receive(l.now, p.frame); err != nil {
				l.Fatal(err)
			}
		}
		return p.at <= l.now
	})
	for end := range l.ends {
		c := &l.ends[end]
		for !l.stalled[end] {
			m, ok := c.Next()
			if !ok {
				break
			}
			l.got(end, m)
		}
		for m, ok := c.Returned(); ok; m, ok = c.Returned() {
			l.returned(end, m)
		}
		l.transmit(end)
	}
}

func (l *link) transmit(end int) {
	c := &l.ends[end]
	l.credit[end] = min(l.credit[end]+l.perTick, 2*MaxFrame)
	for c.Due() <= l.now {
		room, want := MaxFrame, c.Want(l.now)
		if l.perTick > 0 {
			room = l.credit[end]
		}
		if want == 0 && c.Due() <= l.now {
			l.Fatal("a frame stays due with nothing to send")
		}
		if want == 0 || want > room {
			return
		}
		frame := c.AppendFrame(nil, l.now, room)
		if len(frame) < want || len(frame) > min(room, MaxFrame) {
			l.Fatalf("a frame of %d bytes, having wanted %d of %d", len(frame), want, room)
		}
		l.credit[end] -= len(frame)
		l.frames[end]++
		for again := true; again; again = l.rng.Float64() < l.dup {
			if l.rng.Float64() >= l.loss {
				l.air = append(l.air, packet{l.now + l.delay + time.Duration(l.rng.Int64N(int64(l.jitter)+1)), 1 - end, frame})
			}
		}
	}
}

func (l *link) run(d time.Duration) {
	for end := l.now + d; l.now < end; {
		l.step()
	}
}

// until returns how long done took to come true.
func (l *link) until(done func() bool) time.Duration {
	l.Helper()
	start := l.now
	for !done() {
		if l.step(); l.now-start > 20*time.Minute {
			l.Fatal("it never settles")
		}
	}
	return l.now - start
}

func (l *link) settle() {
	l.Helper()
	l.until(func() bool { return l.ends[0].Idle() && l.ends[1].Idle() && len(l.air) == 0 })
}

func (l *link) send(end int, ch Channel, data []byte) {
	l.Helper()
	if err := l.ends[end].Send(ch, data); err != nil {
		l.Fatal(err)
	}
}

// numbered makes a message of at least four bytes whose every byte follows from n.
func numbered(n uint32, size int) []byte {
	b := binary.BigEndian.AppendUint32(make([]byte, 0, size), n)
	for x := n; len(b) < size; {
		x = x*1664525 + 1013904223
		b = append(b, byte(x>>24))
	}
	return b
}

func (l *link) number(m Message) uint32 {
	n := binary.BigEndian.Uint32(m.Data)
	if !bytes.Equal(m.Data, numbered(n, len(m.Data))) {
		l.Fatalf("message %d of %d bytes is corrupt", n, len(m.Data))
	}
	return n
}

func (l *link) randomSize() int {
	switch x := l.rng.IntN(1000); {
	case x < 2:
		return MaxMessage - l.rng.IntN(2)*l.rng.IntN(MaxMessage/2)
	case x < 20:
		return MaxWhole - 2 + l.rng.IntN(5) + l.rng.IntN(2)*l.rng.IntN(8000)
	}
	return 4 + l.rng.IntN(60)
}
