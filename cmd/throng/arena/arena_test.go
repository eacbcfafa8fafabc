package arena

import (
	"encoding/json"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/rendezvous"
)

// match is the whole game on a simulated network, in virtual time.
type match struct {
	*peertest.Sim
	t      *testing.T
	server *rendezvous.Server
	game   *referee
}

type player struct {
	*client
	in      input
	brain   *brain
	ends    map[string]int  // what it saw end, by kind
	tracers map[peer.ID]int // by shooter
	struck  int             // its own pellets that hit something on its screen
}

func ok(t *testing.T, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func newMatch(t *testing.T, rules Rules, net peertest.Conditions) *match {
	sim, err := peertest.NewSim(1, net)
	ok(t, err)
	m := &match{Sim: sim, t: t, game: newReferee(rules)}
	m.host(rendezvous.Config{})
	return m
}

func (m *match) host(cfg rendezvous.Config) {
	server, err := m.Listen(m.game.configure(cfg))
	ok(m.t, err)
	m.t.Cleanup(func() { server.Close() })
	ok(m.t, server.Open(Room, time.Hour, nil))
	m.server = server
}

func (m *match) config(name string, bot bool) peer.Config {
	return configure(peer.Config{URL: m.server.URL(Room)}, profile{Name: name, Bot: bot})
}

func (m *match) join(name string, b *brain) *player { return m.joinAs(m.config(name, b != nil), b) }

func (m *match) joinAs(cfg peer.Config, b *brain) *player {
	joined, err := m.Join(cfg)
	ok(m.t, err)
	return m.play(joined, b)
}

// play runs a peer's game until the peer stops.
func (m *match) play(joined *peer.Peer, b *brain) *player {
	m.t.Cleanup(func() { joined.Close() })
	p := &player{client: &client{peer: joined}, brain: b, ends: map[string]int{}, tracers: map[peer.ID]int{}}
	m.Every(botFrame, func() {
		if joined.Err() != nil {
			return
		}
		s, err := p.frame(p.in)
		ok(m.t, err)
		if p.brain != nil {
			p.in = p.brain.decide(s, p.level)
		}
		for _, e := range s.Effects {
			if e.Type == "end" {
				p.ends[e.Kind]++
			} else if p.tracers[e.By]++; e.Struck && e.By == joined.ID() {
				p.struck++
			}
		}
		s.Effects = s.Effects[:0]
	})
	return p
}

func (m *match) until(what string, done func() bool) {
	m.t.Helper()
	if !m.RunUntil(done, 10*time.Second) {
		m.t.Fatal("never happened: " + what)
	}
}

func (p *player) sees(other *player) body {
	p.display()
	if i := slices.IndexFunc(p.scene.Bodies, func(b body) bool { return b.ID == other.peer.ID() }); i >= 0 {
		return p.scene.Bodies[i]
	}
	return body{}
}

func (p *player) scoreOf(other *player) int64 { return p.number(other.peer.ID(), fieldScore) }

// duel leaves Ada 10 m west of Bob, aiming at him, with their shields down.
func duel(t *testing.T) (m *match, ada, bob *player) {
	m = newMatch(t, Rules{}, peertest.Conditions{Latency: 50 * time.Millisecond})
	ada, bob = m.join("Ada", nil), m.join("Bob\x00\u202e the Builder of Walls", nil)
	ada.in.X = 1
	m.until("closing in", func() bool { return bob.placed && bob.me.Pos.X-ada.me.Pos.X < 11 })
	ada.in.X = 0
	m.Run(time.Second)
	return m, ada, bob
}

func TestShotsKillScoreAndRespawn(t *testing.T) {
	m, ada, bob := duel(t)
	if got := ada.sees(bob); got.Name != "Bob the Builder" || got.Health != fullHealth {
		t.Fatalf("Ada sees %+v", got)
	}
	ada.in.Fire = true
	m.until("a death", func() bool { return bob.sees(bob).Health == 0 && bob.scoreOf(ada) == fragScore })
	ada.in.Fire = false
	if fired, seen := ada.tracers[ada.peer.ID()], bob.tracers[ada.peer.ID()]; seen < fired-1 || seen > fired {
		t.Errorf("Bob saw %d of Ada's %d shots", seen, fired)
	}
	m.until("a respawn", func() bool { return ada.sees(bob).Health == fullHealth && ada.sees(bob).Shield })
	if m.Run(time.Second); distance(bob.me.Pos, ada.me.Pos) < 20 || ada.ends["player"] != 1 || len(ada.entities) == 0 {
		t.Fatalf("Bob is at %v, Ada saw %v end, and there are %d gems", bob.me.Pos, ada.ends, len(ada.entities))
	}
}

func TestFarShotsAreAllDrawn(t *testing.T) {
	m := newMatch(t, Rules{}, plainNet)
	ada, bob := m.join("Ada", nil), m.join("Bob", nil)
	m.Run(2 * time.Second)
	ada.in.Fire = true
	m.Run(3 * time.Second)
	ada.in.Fire = false
	m.Run(3 * time.Second)
	fired, seen, apart := ada.tracers[ada.peer.ID()], bob.tracers[ada.peer.ID()], distance(ada.me.Pos, bob.me.Pos)
	if seen != fired || fired < 15 || apart < shotRadius/2 {
		t.Errorf("from %.0f m, Bob saw %d of Ada's %d shots", apart, seen, fired)
	}
}

func TestRefereeRefusesFalseClaims(t *testing.T) {
	m, ada, bob := duel(t)
	aim := func() claim { return claim{Time: ada.peer.Now(), From: pointOf(ada.me.Pos)} }
	onBob := hit{Target: bob.peer.ID()}
	honest := func() []byte { return encode(encode(nil, aim()), onBob) }
	damage := func(times int, message []byte) int64 {
		before := bob.sees(bob).Health
		for range times {
			ok(t, ada.peer.SendToServer(0, message))
		}
		m.Run(1500 * time.Millisecond)
		return before - bob.sees(bob).Health
	}
	for i, lie := range []func(*claim, *hit){
		func(c *claim, _ *hit) { c.From.X += 500 },
		func(c *claim, _ *hit) { c.Yaw = 110 }, // It passes half a metre from Bob, who is at rest.
		func(c *claim, _ *hit) { c.Yaw = 3141 },
		func(c *claim, _ *hit) { c.Time = c.Time.Add(-time.Minute) },
		func(_ *claim, h *hit) { h.Target = 7 },
		func(_ *claim, h *hit) { h.Pellet = 1 },
	} {
		c, h := aim(), onBob
		if lie(&c, &h); damage(1, encode(encode(nil, c), h)) != 0 {
			t.Errorf("lie %d was believed", i)
		}
	}
	if got := damage(1, []byte{1, 2, 3}); got != 0 {
		t.Errorf("garbage did %d damage", got)
	}
	one := int64(weapons[blaster].damage * playerShare / 100)
	if got := damage(1, encode(honest(), onBob)); got != one {
		t.Errorf("one pellet claimed twice did %d damage, want %d", got, one)
	}
	if got := damage(50, honest()); got > 8*one || got == 0 {
		t.Errorf("50 shots at once did %d damage, want about a second's worth", got)
	}
}

func TestHonestHitsOnADodgerCount(t *testing.T) {
	m, ada, bob := duel(t)
	ok(t, m.SetConditions(ada.peer, peertest.Conditions{Latency: 30 * time.Millisecond, Loss: 0.03}))
	frames := 0
	m.Every(botFrame, func() {
		frames++
		bob.in.Y = float64(frames/7%2*2 - 1)
		ada.in.Aim = yawOf(new(ada.sees(bob)).pos().Sub(ada.me.Pos))
	})
	m.Run(time.Second)
	const hits = 12
	ada.in.Fire = true
	m.until("the last hit", func() bool { return ada.struck == hits })
	ada.in.Fire = false
	m.Run(time.Second)
	if got, one := fullHealth-bob.sees(bob).Health, int64(weapons[blaster].damage*playerShare/100); got != hits*one {
		t.Errorf("%d of %d hits counted", got/one, hits)
	}
}

func playBots(t *testing.T, d time.Duration) (*match, []*player) {
	m := newMatch(t, Rules{Seed: 1, Monsters: true}, peertest.Conditions{Latency: 40 * time.Millisecond, Loss: 0.05})
	var bots []*player
	for n := range 5 {
		bots = append(bots, m.join(botNames[n], newBrain(uint64(n))))
	}
	m.Run(d)
	t.Log(bots[0].ends)
	return m, bots
}

func TestBotsFightMonstersAndFetchLoot(t *testing.T) {
	m, bots := playBots(t, 20*time.Second)
	if ends := bots[0].ends; ends["crawler"] < 5 || ends["gem"] < 3 {
		t.Errorf("too little happened: %v", ends)
	}
	m.join("Ada", nil)
	m.until("a fresh round for the first person", func() bool { return bots[0].scene.Seconds > roundTime.Seconds()-1 })
	m.Run(2 * time.Second)
	m.join("Bob", nil)
	if m.Run(time.Second); bots[0].scene.Seconds > roundTime.Seconds()-3 {
		t.Error("the second person restarted the round too")
	}
}

func TestLongWholeRound(t *testing.T) {
	testswitch.Long(t)
	m, bots := playBots(t, roundTime+pauseTime/2)
	for _, k := range kinds {
		if bots[0].ends[k.name] == 0 {
			t.Errorf("no %s came and went", k.name)
		}
	}
	for _, b := range bots {
		own := b.scoreOf(b)
		if t.Log(b.sees(b).Name, own); own == 0 || own != bots[0].scoreOf(b) || b.scene.Wave != 0 || len(b.entities) != 0 {
			t.Errorf("in the pause, %s has %d points and sees wave %d with %d entities", b.sees(b).Name, own, b.scene.Wave, len(b.entities))
		}
	}
	if m.Run(pauseTime); bots[0].scene.Wave != 1 || bots[0].scoreOf(bots[0]) > 300 {
		t.Error("no new round began")
	}
}

func FuzzMessages(f *testing.F) {
	f.Add(encode(nil, shot{Weapon: scatter, Yaw: 1000}))
	f.Add(encode(nil, news{Kind: boss, Whom: 1 << 63}))
	f.Fuzz(func(t *testing.T, b []byte) {
		c := client{level: levels[0], scene: scene{Bodies: []body{{ID: 1}}}}
		c.hear(peer.Event{Kind: peer.EventAction, Data: b})
		c.hear(peer.Event{Kind: peer.EventCue, ID: 1, Data: b, Count: 255})
		c.showBursts(0)
		if _, err := json.Marshal(c.scene); err != nil {
			t.Fatalf("the page could not be sent the result: %v", err)
		}
		if name := cleanName(string(b)); !utf8.ValidString(name) || name == "" || utf8.RuneCountInString(name) > 16 {
			t.Fatalf("the name is %q", name)
		}
	})
}
