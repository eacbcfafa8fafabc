package rendezvous

import (
	"testing"
	"time"
	"unsafe"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/secure"
)

func TestTheWheelServesEachOnceAtItsEarliestTime(t *testing.T) {
	var w wheel
	sessions, served := make([]session, 1000), map[*session]time.Duration{}
	for i := range sessions {
		s := &sessions[i]
		s.player = new(Player)
		w.set(s, 3*time.Second)
		w.set(s, time.Duration(1+i%3)*100*time.Millisecond)
		w.set(s, time.Second)
	}
	for now := time.Duration(0); now != host.Never; now = w.next() {
		w.run(now, func(s *session) {
			if _, twice := served[s]; twice {
				t.Fatal("one was served twice")
			}
			served[s] = now
		})
	}
	for i := range sessions {
		if at := served[&sessions[i]]; at != time.Duration(1+i%3)*100*time.Millisecond {
			t.Fatalf("%d was served at %v", i, at)
		}
	}
}

func TestRoundsGiveWayToABacklog(t *testing.T) {
	var w wheel
	sessions := make([]session, 200)
	for i := range sessions {
		sessions[i].player, sessions[i].secure = new(Player), new(secure.Session)
		w.setRound(&sessions[i], time.Second)
	}
	step := func(now time.Duration, arrivals int) (n int) {
		w.arrivals = arrivals
		w.run(now, func(*session) { n++ })
		return n
	}
	calm, pressed := step(time.Second, 0), step(2*time.Second, backlog)
	if lag := w.lag(); lag != time.Second {
		t.Errorf("they lag by %v", lag)
	}
	if starved := step(time.Minute, backlog); pressed == 0 || pressed >= starved || starved >= calm {
		t.Errorf("%d rounds when calm, %d when pressed, and %d when starved", calm, pressed, starved)
	}
}

func TestWhatThereAreMillionsOfIsSmall(t *testing.T) {
	var s slots
	if size := unsafe.Sizeof(pool.Entry(0)) + unsafe.Sizeof(s.wants[0]) + unsafe.Sizeof(s.sent[0]) + unsafe.Sizeof(s.samples[0]) + unsafe.Sizeof(fieldsVersion(0)); size > 24 {
		t.Errorf("a known-set entry takes %d bytes", size)
	}
	if size := unsafe.Sizeof(pulse{}); size > 64 {
		t.Errorf("a pulse takes %d bytes, which is more than a cache line", size)
	}
}
