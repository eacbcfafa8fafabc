package uplink

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/tiers"
)

func testDialer(t *testing.T, servers ...string) *dialer {
	h, c := simnet.New(simnet.Config{Seed: 1}).NewHost(simnet.HostConfig{}), new(clock.Clock)
	c.Advance(0)
	identity, err := keys.NewIdentity(h.Rand())
	if err != nil {
		t.Fatal(err)
	}
	cfg := DialConfig{URL: keys.URL{Key: identity.Public()}, Identity: identity, Host: h, Rand: rand.New(rand.NewPCG(1, 1))}
	for _, s := range servers {
		cfg.Servers = append(cfg.Servers, netip.MustParseAddrPort(s))
	}
	return new(newDialer(cfg, c, socket.New(c, tiers.Budget{}.OrDefault())))
}

func TestARoundTriesIPv4FirstAndTheLostServerLast(t *testing.T) {
	d := testDialer(t, "192.0.2.1:1", "[2001:db8::1]:1", "192.0.2.2:1")
	if err := d.startRound(true, dial{server: host.UDP(d.servers[0])}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, k := range d.dials {
		got = append(got, fmt.Sprint(k.server.Addr, " after ", k.start-d.clock.Now()))
	}
	if want := []string{"192.0.2.2:1 after 0s", "[2001:db8::1]:1 after 250ms", "192.0.2.1:1 after 500ms"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAPlayerWhoHasJoinedWaitsOutARefusal(t *testing.T) {
	for _, c := range []struct {
		code          secure.Code
		joined, final bool
	}{{secure.CodeServerFull, false, true}, {secure.CodeServerFull, true, false}, {secure.FirstTransient + 50, true, false}, {secure.CodeBanned, true, true}} {
		d := testDialer(t)
		d.startAt, d.dials = 0, []dial{{refusal: &secure.Refusal{Code: c.code}}}
		if refusal := d.endRound(c.joined); (refusal != nil) != c.final || (d.startAt == 0) != c.final {
			t.Errorf("%+v: got %v, and the next round at %v", c, refusal, d.startAt)
		}
	}
}

func TestARefusalIsFinalOnlyIfNoOtherNodeMayTakeThePlayer(t *testing.T) {
	const silent, none = 0, 0
	for _, c := range []struct {
		answers []secure.Code
		joined  bool
		want    secure.Code
		rounds  int
	}{
		{[]secure.Code{secure.CodeGameVersion}, true, secure.CodeGameVersion, 1},
		{[]secure.Code{secure.CodeDraining, secure.CodeTokenMissing}, true, secure.CodeTokenMissing, 1},
		{[]secure.Code{secure.CodeGameVersion, silent}, true, secure.CodeGameVersion, 1 + maxDoubts},
		{[]secure.Code{secure.CodeGameVersion, secure.CodeServerFull}, true, none, 10},
		{[]secure.Code{secure.CodeDraining, silent}, true, none, 10},
		{[]secure.Code{secure.CodeServerFull, secure.CodeBanned, silent}, true, secure.CodeBanned, 1},
		{[]secure.Code{secure.CodeGameVersion, silent}, false, secure.CodeGameVersion, 1},
		{[]secure.Code{secure.CodeGameVersion, secure.CodeServerFull}, false, secure.CodeServerFull, 1},
	} {
		d, got, rounds := testDialer(t), secure.Code(none), 0
		for ; got == none && rounds < 10; rounds++ {
			for _, code := range c.answers {
				if d.dials = append(d.dials, dial{handshake: new(secure.Dialer)}); code != silent {
					d.dials[len(d.dials)-1].refusal = &secure.Refusal{Code: code}
				}
			}
			if refusal := d.endRound(c.joined); refusal != nil {
				got = refusal.Code
			}
		}
		if got != c.want || rounds != c.rounds {
			t.Errorf("%+v: got %v after %d rounds", c, got, rounds)
		}
	}
}

func TestReportsSpeedUpOnlyWhileTheServerAsks(t *testing.T) {
	var r reports
	r.demand(time.Hour, tiers.Target)
	sent := 0
	for now := time.Hour; now < time.Hour+wire.DemandLife+5*time.Second; now += clock.Tick {
		if now >= r.due {
			r.sent(now)
			sent++
		}
	}
	if want := 16*int(wire.DemandLife.Seconds()) + 5; sent < want-1 || sent > want+2 {
		t.Errorf("%d reports, want about %d", sent, want)
	}
}
