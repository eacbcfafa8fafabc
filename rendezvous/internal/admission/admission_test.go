package admission

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
)

type rooms struct {
	occupancy Occupancy
	behind    bool
	verdict   error
}

func (r *rooms) Occupancy(string, game.ID) Occupancy { return r.occupancy }

func (r *rooms) CaughtUp(string) bool { return !r.behind }

func (r *rooms) TakenElsewhere(string, bool) bool { return false }

func (r *rooms) Approve(Request) error { return r.verdict }

var home = netip.MustParseAddrPort("192.0.2.1:1")

func newPolicy(t *testing.T, r *rooms) *Policy {
	key, err := keys.NewServer(rand.NewChaCha8([32]byte{}))
	if err != nil {
		t.Fatal(err)
	}
	return New(Config{
		MaxPlayers: 10, MaxRooms: 1, MaxPerAddress: 100, Key: key, Pace: &pacing.Pacer{Now: time.Hour},
		Wall: func() time.Time { return time.Unix(1e9, 0) }, Log: slog.New(slog.DiscardHandler),
	}, r)
}

func TestEachRefusalNamesItsCause(t *testing.T) {
	key := keys.Public{1}
	for want, arrange := range map[secure.Code]func(*Policy, *rooms){
		secure.CodeDraining:     func(_ *Policy, r *rooms) { r.occupancy.Draining = true },
		secure.CodeTooManyRooms: func(_ *Policy, r *rooms) { r.occupancy.Rooms = 1 },
		secure.CodeRoomFull:     func(_ *Policy, r *rooms) { r.occupancy = Occupancy{Open: true, Players: 2, MaxPlayers: 2} },
		secure.CodeDenied:       func(_ *Policy, r *rooms) { r.verdict = errors.New("no") },
		secure.CodeServerFull:   func(p *Policy, _ *rooms) { p.cfg.Pace.Local = 10 },
		secure.CodeGameVersion:  func(p *Policy, _ *rooms) { p.cfg.GameVersion = "2" },
		secure.CodeAddressLimit: func(p *Policy, _ *rooms) { p.CountConnection(home, 100) },
		secure.CodeBanned:       func(p *Policy, _ *rooms) { p.Bans.Merge(p.Bans.Decide(1, key.ID(), true, "")) },
	} {
		r := new(rooms)
		p := newPolicy(t, r)
		hello := secure.Hello{Identity: key, Endpoint: host.UDP(home), Payload: (&wire.Hello{Room: "a"}).Append(nil)}
		if _, _, refusal := p.Admit(0, hello); refusal != nil {
			t.Fatal(refusal)
		}
		arrange(p, r)
		if _, _, refusal := p.Admit(0, hello); refusal == nil || refusal.Code != want || p.Refused[want] != 1 {
			t.Errorf("got %v, want %v", refusal, want)
		}
	}
}

func TestAnIdentityGetsABurstOfJoinsAndThenOneInEachPeriod(t *testing.T) {
	p, ticket := newPolicy(t, new(rooms)), &Ticket{Hello: wire.Hello{Room: "a"}}
	for _, want := range []int{joinBurst, 1} {
		got := 0
		for ; got < 20 && p.Confirm(ticket, home) == nil; got++ {
		}
		if p.cfg.Pace.Now += returnPeriod; got != want {
			t.Errorf("%d joins, want %d", got, want)
		}
	}
}

func TestAnOldBanCannotUndoItsLifting(t *testing.T) {
	b := &newPolicy(t, new(rooms)).Bans
	ban := b.Decide(100, 7, true, "cheat")
	b.Merge(ban)
	b.Merge(b.Decide(50, 7, false, "")) // This node's clock is behind.
	b.Merge(ban)
	if _, banned := b.Banned(7); banned {
		t.Error("the ban came back")
	}
}

func TestAHomesWholeIPv6PrefixIsOneAddress(t *testing.T) {
	p, ticket := newPolicy(t, new(rooms)), &Ticket{Hello: wire.Hello{Room: "a"}}
	p.CountConnection(netip.MustParseAddrPort("[2001:db8:0:100::1]:1"), p.cfg.MaxPerAddress)
	for from, full := range map[string]bool{"[2001:db8:0:1ff::2]:1": true, "[2001:db8:0:200::1]:1": false, "[2001:db8:0:ff::1]:1": false} {
		if refusal := p.Confirm(ticket, netip.MustParseAddrPort(from)); (refusal != nil) != full {
			t.Errorf("%s: got %v", from, refusal)
		}
	}
}
