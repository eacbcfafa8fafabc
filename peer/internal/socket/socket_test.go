package socket

import (
	"net/netip"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/tiers"
)

func TestAGreedySenderGetsTheBudgetAndTheMetersSaySo(t *testing.T) {
	var c clock.Clock
	var out host.Outbox
	s, to := New(&c, tiers.Budget{Packets: 100, Bytes: 5000}), host.UDP(netip.MustParseAddrPort("192.0.2.1:1"))
	for now := time.Duration(0); now < 10*time.Second; now += clock.Tick {
		c.Advance(now)
		s.Begin(now, &out)
		for s.UpdateRates(); s.Admit(to, 72); {
			s.Send(to, make([]byte, 72), 0)
		}
		s.Flushed(now)
	}
	up := s.Up()
	if up.Bytes != 100*uint64(len(out.Datagrams)) || up.Bytes > 50_000 || up.ByteRate < 4700 || up.ByteRate > 5200 {
		t.Errorf("%d datagrams, metered as %+v", len(out.Datagrams), up)
	}
	if rate := s.StateRate(); rate > 6 {
		t.Errorf("other traffic fills the budget, but leaves room for %.0f states a second", rate)
	}
}

func TestTheBudgetIsKeptByTheTimeAtWhichTheStepBegan(t *testing.T) {
	var c clock.Clock
	s, to := New(&c, tiers.Budget{Packets: 100, Bytes: 50_000}), host.UDP(netip.MustParseAddrPort("192.0.2.1:1"))
	s.Begin(0, new(host.Outbox))
	for range 100 {
		s.AdmitUnpaced(to, 72)
	}
	s.Flushed(0)
	c.Advance(time.Second + time.Millisecond) // The game called just before the step got the lock.
	if s.Begin(time.Second-time.Millisecond, new(host.Outbox)); s.AdmitUnpaced(to, 72) {
		t.Error("a 101st datagram was admitted within the host's second")
	}
	if s.Begin(time.Second+time.Millisecond, new(host.Outbox)); !s.AdmitUnpaced(to, 72) {
		t.Error("the next second has no room")
	}
}
