package reach

import (
	"cmp"
	"log/slog"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

const ms = time.Millisecond

// sim is a real server and real peers on a simulated network.
type sim struct {
	*simnet.Network
	t        *testing.T
	arena    bots.Arena
	keyFile  string
	stunPort int
	server   *rendezvous.Server
	machine  *simnet.Host // the server's
	players  []*player
}

// newSim makes a room with space for so many players.
func newSim(t *testing.T, players int, link simnet.Link) *sim {
	if link.Latency == 0 {
		link.Latency = 30 * ms
	}
	s := &sim{
		Network: simnet.New(simnet.Config{Seed: 1, Link: link, Workers: 2}),
		t:       t, arena: bots.ArenaFor(players, 100), keyFile: filepath.Join(t.TempDir(), "key"),
	}
	s.serve(s.NewAddr4())
	return s
}

func (s *sim) serve(addr netip.AddrPort) {
	s.machine = s.NewHost(simnet.HostConfig{Addrs: []netip.AddrPort{addr}, Coalesce: 3 * ms})
	server, err := rendezvous.Listen(host.With(s.t.Context(), host.Env{Host: s.machine, Detached: true}),
		rendezvous.Config{KeyFile: s.keyFile, STUNPort: s.stunPort, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		s.t.Fatal(err)
	}
	s.server = server
}

type player struct {
	*peer.Peer
	host   *simnet.Host
	events map[peer.EventKind]int
}

var asPeer = simnet.HostConfig{Coalesce: time.Second / 64}

func (s *sim) join(h *simnet.Host, cfg peer.Config) *player {
	cfg.URL = cmp.Or(cfg.URL, s.server.URL(""))
	joined, err := peer.Join(host.With(s.t.Context(), host.Env{Host: h, Detached: true}), cfg)
	if err != nil {
		s.t.Fatal(err)
	}
	p := &player{Peer: joined, host: h, events: map[peer.EventKind]int{}}
	bot := bots.New(1, len(s.players), s.arena)
	var events []peer.Event
	h.Every(time.Second/32, func() {
		if err := p.SetState(bot.At(h.TrueNow(), s.arena)); err != nil {
			s.t.Error(err)
		}
		events = p.Events(events[:0])
		for _, e := range events {
			p.events[e.Kind]++
		}
	})
	s.players = append(s.players, p)
	return p
}

func (s *sim) behind(nat simnet.NAT) *player {
	return s.join(s.NewHostBehind(nat, asPeer), peer.Config{})
}

// fill adds players behind ordinary routers until there are n.
func (s *sim) fill(n int) {
	for len(s.players) < n {
		s.behind(simnet.PortRestricted)
	}
}

func (p *player) updates(of *player) uint32 {
	seen, _ := p.Player(of.ID())
	return seen.Updates
}

func (p *player) reason(of *player) peer.PathReason {
	link, ok := p.Link(of.ID())
	if !ok {
		return peer.ReasonNotLinked
	}
	return link.Reason
}

// watch runs for d, and returns the least rate at which the viewers got the
// subject, and the longest that one went without.
func (s *sim) watch(d time.Duration, subject *player, viewers ...*player) (hz float64, gap time.Duration) {
	counts, last, got := make([]uint32, len(viewers)), make([]time.Duration, len(viewers)), make([]uint32, len(viewers))
	for i, v := range viewers {
		counts[i], last[i] = v.updates(subject), s.Now()
	}
	for end := s.Now() + d; s.Now() < end; {
		s.Run(50 * ms)
		for i, v := range viewers {
			gap = max(gap, s.Now()-last[i])
			if n := v.updates(subject); n > counts[i] {
				got[i], counts[i], last[i] = got[i]+n-counts[i], n, s.Now()
			} else {
				counts[i] = n
			}
		}
	}
	hz = 1000
	for _, n := range got {
		hz = min(hz, float64(n)/d.Seconds())
	}
	return hz, gap
}

// expect checks that two players get each other at the top rate, and for what reason.
func (s *sim) expect(when string, a, b *player, reason peer.PathReason) {
	s.t.Helper()
	ab, ba := a.reason(b), b.reason(a)
	fromA, fromB := b.updates(a), a.updates(b)
	s.Run(2 * time.Second)
	fromA, fromB = b.updates(a)-fromA, a.updates(b)-fromB
	if ab != reason || ba != reason || fromA < 28 || fromB < 28 {
		s.t.Errorf("%s: %q and %q, want %q; %d and %d updates in 2 s", when, ab, ba, reason, fromA, fromB)
	}
}
