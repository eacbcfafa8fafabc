package systemtest

import (
	"flag"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

// A mischief sets a rogue to work in a room where all is well.
type mischief struct {
	name  string
	start func(g *rogue)
	// The limits by which players' games and the server's must hear of it.
	byPeers, byServer string
}

func greedy(g *rogue) { g.ask, g.period = tiers.Target, frame }

var mischiefs = []mischief{
	{name: "asks everyone for tier 0", byPeers: "asks", start: greedy},
	{name: "asks the feed for tier 0", byServer: "feed asks", start: func(g *rogue) { g.want = wire.Fed(tiers.Target) }},
	{name: "asks both for tier 0", byPeers: "asks", byServer: "feed asks", start: func(g *rogue) {
		greedy(g)
		g.want = wire.Fed(tiers.Target)
	}},
	{name: "floods states", byPeers: "packet rate", start: func(g *rogue) {
		greedy(g)
		g.period = 4 * ms
	}},
	{name: "floods actions", byPeers: "action rate", start: func(g *rogue) {
		greedy(g)
		shot := func(b []byte) []byte { return (&wire.Action{Stamp: g.stamp(), Data: make([]byte, 20)}).Append(b) }
		g.records = func(_ *rogueLink, b []byte) []byte {
			for range 16 {
				b = shot(b)
			}
			return b
		}
		g.host.Every(10*ms, func() {
			if g.session != nil {
				b := wire.AppendAround(nil, 1e6, &wire.Action{Stamp: g.stamp(), Data: make([]byte, wire.MaxAction)})
				g.host.Send(g.room.serverAddr, g.sealUp(slices.Repeat(b, 10)))
			}
		})
	}},
	{name: "floods messages and challenges", byPeers: "message rate", start: func(g *rogue) {
		greedy(g)
		g.period = 10 * ms
		g.records = func(l *rogueLink, b []byte) []byte {
			// Each is the start of a new conversation, which wants an answer at once.
			var conn reliable.Conn
			conn.Init(&g.pool, reliable.Epoch(l.sealed))
			defer conn.Close()
			_ = conn.Send(0, []byte("spam")) // its queue is empty
			b = wire.AppendRecord(b, wire.TypeMessages, conn.AppendFrame(nil, g.host.Now(), 200))
			return wire.AppendRecord(b, wire.TypeProof, punch.Proof{Challenge: uint64(l.sealed)}.Append(nil))
		}
	}},
	{name: "lies about its place", byPeers: "place", start: func(g *rogue) {
		greedy(g)
		// To each player it stands right in front, and has just teleported there.
		g.forge = func(l *rogueLink, p *wire.LinkPacket) {
			s := &l.player.State
			p.Sample.Pos, p.Sample.Teleports = wire.PointOf(s.Pos.Add(predict.Space{}.Facing(s.Yaw, 0))), wire.Teleports(p.Seq&15)
		}
	}},
	{name: "claims other players' addresses", byServer: "address changes", start: func(g *rogue) {
		greedy(g)
		g.room.Every(100*ms, func() {
			other := g.room.players[g.room.rng.IntN(len(g.room.players))].Host.Addr()
			g.claim(punch.Candidates{Direct: true, NAT: punch.Open, Public4: other, Public6: g.room.NewAddr6()})
			g.spoof(other)
		})
	}},
	{name: "floods fields", byPeers: "asks", start: func(g *rogue) {
		greedy(g)
		var set fields.Set
		g.host.Every(20*ms, func() {
			_ = set.Put("a", fmt.Appendf(nil, "%500d", g.host.Now())) // it is within the limits
			if g.session != nil {
				g.tell(wire.AppendRecord(nil, wire.TypeWrite, set.AppendNamed(nil, "a")))
			}
		})
	}},
	{name: "blinks in and out of sight", start: func(g *rogue) {
		greedy(g)
		var view wire.View
		g.host.Every(150*ms, func() {
			if view.Spectator = !view.Spectator; g.session != nil {
				g.tell(view.Append(nil))
			}
		})
	}},
	{name: "never acknowledges", byServer: "acknowledgements", start: func(g *rogue) {
		greedy(g)
		g.host.After(time.Second, func() { g.noAcks = true })
		g.room.After(1500*ms, func() {
			g.room.Server.Do(rendezvous.DefaultRoom, func(r *rendezvous.Room) { _ = r.SetField("round", []byte{1}) }) // a valid field
		})
	}},
	{name: "lies in its acknowledgements", byPeers: "asks", start: func(g *rogue) {
		greedy(g)
		// Loss, and a delay that keeps growing, are what congestion looks like.
		g.forge = func(_ *rogueLink, p *wire.LinkPacket) {
			p.Ack, p.AckBits, p.AckDelay = p.Ack-wire.Seq(g.host.Now()/time.Second%7), 0, 0
		}
	}},
	{name: "joins again and again", byServer: "join rate", start: func(g *rogue) {
		greedy(g)
		g.host.Every(150*ms, g.dial)
	}},
	{name: "joins under a thousand names", byPeers: "asks", start: func(g *rogue) {
		greedy(g)
		for i := range 1000 {
			g.room.After(time.Second+time.Duration(i)*4*ms, func() {
				addr := netip.AddrPortFrom(g.host.Addr().Addr(), uint16(1000+i))
				twin := g.room.rogueOn(g.room.NewHost(simnet.HostConfig{Addrs: []netip.AddrPort{addr}}))
				greedy(twin)
				twin.host.After(2*time.Second, func() {
					if twin.session == nil {
						twin.host.Crash()
					}
				})
			})
		}
	}},
}

// rates counts the states that honest players get from honest players.
type rates struct {
	honest  map[game.ID]bool
	on      bool
	drawn   float64 // bytes a second from each of them to the rogue
	updates [8]float64
	seconds [8]float64 // that a player has spent in each tier of a viewer
}

func (*rates) Shown(time.Duration, game.ID, tiers.Tier) {}
func (*rates) Hidden(time.Duration, game.ID)            {}

func (m *rates) Sampled(_ time.Duration, id game.ID, tier tiers.Tier, _ game.RoomTime) {
	if m.on && m.honest[id] {
		m.updates[tier]++
	}
}

func (m *rates) total() (sum float64) {
	for _, n := range m.updates {
		sum += n
	}
	return sum
}

func (m *rates) hz(tier tiers.Tier) float64 { return m.updates[tier] / m.seconds[tier] }

// measureRates plays the same game every time, with or without a rogue.
func measureRates(t *testing.T, players int, d time.Duration, m *mischief) *rates {
	// Identities are free, so only a limit or a token keeps one person to one player.
	type accusation struct {
		id       game.ID
		limit    string
		byServer bool
	}
	noticed := map[accusation]bool{}
	r := newRoom(t, 1, rendezvous.Config{Admission: rendezvous.AdmissionConfig{MaxPerAddress: 1}, Hooks: rendezvous.Hooks{
		Misbehaved: func(p *rendezvous.Player, limit string) { noticed[accusation{p.ID(), limit, true}] = true },
	}})
	got := &rates{honest: map[game.ID]bool{}}
	r.arena, r.Observer = bots.ArenaFor(players, 100), got
	r.audit.stop() // finding the keys of a crowd takes longer than the game
	for _, p := range r.crowd(players) {
		got.honest[p.ID()] = true
		p.onEvent = func(e peer.Event) {
			if e.Kind == peer.EventMisbehaved {
				noticed[accusation{e.ID, e.Name, false}] = true
			}
		}
	}
	var g *rogue
	if m != nil {
		g = r.rogue()
		m.start(g)
	}
	r.Run(2 * time.Second)
	got.on = true
	r.Tap(func(p simnet.Packet) {
		if g != nil && p.To == g.host.Addr() && p.From != r.serverAddr {
			got.drawn += float64(host.WireSize(p.To, len(p.Data))) / d.Seconds() / float64(players)
		}
	})
	var shown []peer.Player
	const step = 125 * ms
	for range d / step {
		r.Run(step)
		for _, p := range r.players {
			shown = p.Players(shown[:0])
			for _, other := range shown {
				if got.honest[other.ID] {
					got.seconds[other.Tier] += step.Seconds()
				}
			}
		}
	}
	got.on = false
	for a := range noticed {
		if got.honest[a.id] {
			t.Errorf("an honest player was accused: %+v", a)
		}
	}
	if m == nil {
		return got
	}
	for _, a := range []accusation{{g.id(), m.byPeers, false}, {g.id(), m.byServer, true}} {
		if a.limit != "" && !noticed[a] {
			t.Errorf("no game heard %+v, only %+v", a, noticed)
		}
	}
	if g.sent == 0 {
		t.Error("the rogue never got in")
	}
	return got
}

var crowdSize = flag.Int("players", 64, "honest players in TestLongAMemberWhoMisbehavesCostsLittle")

func TestLongAMemberWhoMisbehavesCostsLittle(t *testing.T) {
	testswitch.Long(t)
	players, d := *crowdSize, 16*time.Second
	calm := measureRates(t, players, d, nil)
	t.Logf("without a rogue, %.1f updates a second for each player", calm.total()/float64(players)/d.Seconds())
	for _, m := range mischiefs {
		t.Run(m.name, func(t *testing.T) {
			got := measureRates(t, players, d, &m)
			share := got.total() / calm.total()
			t.Logf("updates %.1f%%; tier 0 %.2f Hz (%.2f without); tier 1 %.2f Hz (%.2f); it draws %.0f B/s",
				100*share, got.hz(0), calm.hz(0), got.hz(1), calm.hz(1), got.drawn)
			if share < 0.93 {
				t.Errorf("honest players lost %.1f%% of their updates", 100*(1-share))
			}
			// The rogue shifts who is in which tier and when, and with it the measured rate.
			const noise = 0.02
			for _, tier := range []tiers.Tier{tiers.Target, tiers.Close} {
				if !(got.hz(tier) >= (1-noise)*min(calm.hz(tier), tier.Hz())) {
					t.Errorf("tier %d fell from %.2f to %.2f Hz", tier, calm.hz(tier), got.hz(tier))
				}
			}
		})
	}
}

// TestNoStreamGoesToAnUnprovedAddress has the rogue name a bystander's address in
// every way that it can, while it asks for all that there is.
func TestNoStreamGoesToAnUnprovedAddress(t *testing.T) {
	const players, d = 3, time.Minute
	claim := func(g *rogue, v4, v6 netip.AddrPort) {
		port := uint16(1000 + g.host.Now()/time.Second) // it lasts until a probe is due
		g.claim(punch.Candidates{Direct: true, NAT: punch.Open, Public4: netip.AddrPortFrom(v4.Addr(), port), Public6: netip.AddrPortFrom(v6.Addr(), port)})
	}
	for name, trick := range map[string]func(g *rogue, v4, v6 netip.AddrPort){
		"as a candidate":     claim,
		"as a forged source": func(g *rogue, v4, _ netip.AddrPort) { g.spoof(v4) },
		"with each new join": func(g *rogue, v4, v6 netip.AddrPort) {
			if claim(g, v4, v6); g.dialer == nil && g.host.Now()%(2*time.Second) < 125*ms {
				g.dial()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoom(t, 1, rendezvous.Config{})
			for range players {
				r.joinOn(r.NewHost(simnet.HostConfig{Addrs: []netip.AddrPort{r.NewAddr4(), r.NewAddr6()}}), peer.Config{})
			}
			r.crowd(0)
			v4, v6 := r.NewAddr4(), r.NewAddr6()
			packets := map[*simnet.Host]int{}
			r.Tap(func(p simnet.Packet) {
				if to := p.To.Addr(); (to == v4.Addr() || to == v6.Addr()) && p.Sender != nil {
					packets[p.Sender] += host.WireSize(p.To, len(p.Data))
				}
			})
			g := r.rogue()
			greedy(g)
			// Its true address is silent, so that the other looks like the way to it.
			g.mute, g.period = true, time.Second
			r.Every(125*ms, func() { trick(g, v4, v6) })
			r.Run(d)

			if len(packets) == 0 {
				t.Fatal("nobody probed the address, so the trick was not taken in")
			}
			t.Logf("the server sent %d bytes", packets[r.ServerHost])
			most := 0
			for _, bytes := range packets {
				most = max(most, bytes)
			}
			// A stream at tier 0 is 992 bytes a second.
			t.Logf("the most from one sender is %.1f bytes a second", float64(most)/d.Seconds())
			if float64(most) > 50*d.Seconds() {
				t.Errorf("one sender sent the bystander %d bytes in %v", most, d)
			}
		})
	}
}

func TestBlockingSilencesAPlayer(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{})
	p := r.crowd(2)[0]
	accused, actions := p.collect(peer.EventMisbehaved), p.collect(peer.EventAction)
	g := r.rogue()
	mischiefs[slices.IndexFunc(mischiefs, func(m mischief) bool { return m.name == "floods actions" })].start(g)
	r.Within(5*time.Second, "the game to hear of the flood", func() bool { return len(*accused) > 0 && len(*actions) > 0 })

	p.Block((*accused)[0].ID)
	r.Run(time.Second)
	*actions = nil
	r.Tap(func(packet simnet.Packet) {
		if packet.Sender == p.Host && packet.To == g.host.Addr() {
			r.fatalf("a packet went to the blocked player")
		}
	})
	r.Run(5 * time.Second)
	g.dial() // a new incarnation is still the same player
	r.Run(5 * time.Second)
	if len(*actions) > 0 {
		t.Errorf("%d actions came from the blocked player", len(*actions))
	}
}

func TestAFalsePlaceIsNoticedAndTeleportsAreNot(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{})
	players := r.crowd(2)
	accused, jumper := players[0].collect(peer.EventMisbehaved), players[1]
	r.Every(350*ms, func() {
		r.Server.Do(rendezvous.DefaultRoom, func(room *rendezvous.Room) {
			for p := range room.Players() {
				if p.ID() == jumper.ID() {
					_ = p.Teleport(predict.State{Pos: predict.Vec3{X: 200 * r.rng.Float64()}}) // a valid state
				}
			}
		})
	})
	g := r.rogue()
	g.period = 100 * ms
	r.Run(time.Minute)
	if len(*accused) > 0 {
		t.Fatalf("an honest player was accused: %+v", (*accused)[0])
	}
	g.forge = func(_ *rogueLink, p *wire.LinkPacket) { p.Sample.Pos = wire.PointOf(g.pos.Add(predict.Vec3{Y: 8})) }
	r.Within(20*time.Second, "the game to hear of the lie", func() bool { return len(*accused) > 0 })
	if e := (*accused)[0]; e.ID != g.id() || e.Name != "place" {
		t.Errorf("got %+v", e)
	}
}
