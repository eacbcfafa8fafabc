package meter

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
)

func TestWindowAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w Window
		var all []batch
		var now time.Duration
		for _, n := range rapid.SliceOf(rapid.Int64Range(0, 12)).Draw(t, "gaps") {
			now += time.Duration(n) * 100 * time.Millisecond
			all = append(all, batch{now, Count{1, 100 - n}})
			w.Add(now, now, Count{1, 100 - n})
		}
		var want Count
		for i, first := range all {
			var sum Count
			for _, b := range all[i:] {
				if b.latest < first.latest+time.Second {
					sum = sum.Add(b.Count)
				}
			}
			want = want.Max(sum)
		}
		if w.Peak != want {
			t.Fatalf("got %v, want %v", w.Peak, want)
		}
	})
}

func TestASlowSendCountsLate(t *testing.T) {
	var w Window
	w.Add(0, 50*time.Millisecond, Count{Packets: 200})
	w.Add(time.Second, time.Second, Count{Packets: 200})
	if w.Peak.Packets != 400 {
		t.Errorf("peak %d, want 400", w.Peak.Packets)
	}
}

// echoer sends itself 34 bytes ten times a second.
type echoer struct {
	host *simnet.Host
	next time.Duration
}

func (e *echoer) Step(now time.Duration, _ []host.Datagram, out *host.Outbox) time.Duration {
	if now >= e.next {
		out.Send(host.UDP(e.host.Addr()), make([]byte, 34))
		e.next = now + 100*time.Millisecond
	}
	return e.next
}

func (*echoer) Sent(time.Duration) {}

func TestCountsHeadersAndLateness(t *testing.T) {
	n := simnet.New(simnet.Config{})
	h := n.NewHost(simnet.HostConfig{})
	m := Wrap(h)
	m.Start(&echoer{host: h})
	n.Run(2 * time.Second)
	if want := (Totals{Up: Count{20, 20 * 62}, Down: Count{20, 20 * 62}, FromServer: 20 * 62}); m.Totals() != want || m.Peak() != (Count{10, 620}) {
		t.Errorf("totals %+v, peak %+v", m.Totals(), m.Peak())
	}
	h.Stall(time.Second)
	if n.Run(2 * time.Second); m.Totals().Overdue != time.Second-Slack {
		t.Errorf("overdue by %v after a stall of 1s", m.Totals().Overdue)
	}
}
