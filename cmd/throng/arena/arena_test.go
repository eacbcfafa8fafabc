package arena

import (
	"encoding/json"
	"math"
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
}

type player struct {
	*client
	in    input
	brain *brain
	ends  map[string]int // what it saw end, by kind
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
	server, err := sim.Listen(Host(rendezvous.Config{}, rules))
	ok(t, err)
	t.Cleanup(func() { server.Close() })
	return &match{sim, t, server}
}

func (m *match) join(name string, b *brain) *player {
	cfg := peer.Config{URL: m.server.URL(Room)}
	if b != nil {
		cfg.Profile = []byte(botProfile)
	}
	joined, err := m.Join(configure(cfg))
	ok(m.t, err)
	m.t.Cleanup(func() { joined.Close() })
	c, err := newClient(joined, name)
	ok(m.t, err)
	p := &player{client: c, brain: b, ends: map[string]int{}}
	m.Every(botFrame, func() {
		s, err := p.frame(p.in)
		ok(m.t, err)
		if p.brain != nil {
			p.in = p.brain.decide(s)
		}
		for _, e := range s.Effects {
			if e.Type == "end" {
				p.ends[e.Kind]++
			}
		}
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
	if i := slices.IndexFunc(p.scene.Bodies, func(b body) bool { return b.ID == other.peer.ID() }); i >= 0 {
		return p.scene.Bodies[i]
	}
	return body{}
}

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
	m.until("a death", func() bool { return bob.sees(bob).Health == 0 && bob.sees(ada).Score == fragScore })
	ada.in.Fire = false
	m.until("a respawn", func() bool { return ada.sees(bob).Health == fullHealth && ada.sees(bob).Shield })
	if m.Run(time.Second); distance(bob.me.Pos, ada.me.Pos) < 20 || ada.ends["player"] != 1 || len(ada.entities) == 0 {
		t.Fatalf("Bob is at %v, Ada saw %v end, and there are %d gems", bob.me.Pos, ada.ends, len(ada.entities))
	}
}

func TestRefereeRefusesFalseClaims(t *testing.T) {
	m, ada, bob := duel(t)
	honest := func() hit {
		return hit{Time: ada.peer.Now(), Target: bob.peer.ID(), From: pointOf(ada.me.Pos), At: pointOf(bob.me.Pos)}
	}
	damage := func(times int, message []byte) int64 {
		before := bob.sees(bob).Health
		for range times {
			ok(t, ada.peer.SendToServer(0, message))
		}
		m.Run(1500 * time.Millisecond)
		return before - bob.sees(bob).Health
	}
	for i, lie := range []func(*hit){
		func(h *hit) { h.From.X += 500 },
		func(h *hit) { h.At.Y += 500 },
		func(h *hit) { h.Time = h.Time.Add(-time.Minute) },
		func(h *hit) { h.Target = 7 },
	} {
		h := honest()
		if lie(&h); damage(1, encode(nil, h)) != 0 {
			t.Errorf("lie %d was believed", i)
		}
	}
	if got := damage(1, []byte{1, 2, 3}); got != 0 {
		t.Errorf("garbage did %d damage", got)
	}
	one := int64(weapons[blaster].damage * playerShare / 100)
	if got := damage(1, encode(encode(nil, honest()), honest())); got != one {
		t.Errorf("one pellet claimed twice did %d damage, want %d", got, one)
	}
	if got := damage(50, encode(nil, honest())); got > 8*one || got == 0 {
		t.Errorf("50 shots at once did %d damage, want about a second's worth", got)
	}
}

func TestWallsStopDashesAndSight(t *testing.T) {
	c := client{}
	c.me.Pos = vec{X: 17, Y: 8}
	for frame := range 100 {
		c.move(input{X: 1, Dash: true}, peer.RoomTime(time.Hour).Add(time.Duration(frame)*100*time.Millisecond), 0.1)
	}
	if want := 19 - 0.7 - playerRadius; math.Abs(c.me.Pos.X-want) > 0.01 || canSee(c.me.Pos, vec{X: 22, Y: 8}) || !canSee(c.me.Pos, vec{X: 14, Y: 8}) {
		t.Fatalf("stopped at %v, want x = %v and no sight beyond", c.me.Pos, want)
	}
	for _, p := range slices.Concat(spawns, portals, depots) {
		if gap, _ := clearance(p); gap < 1.5 {
			t.Errorf("%v is %.1f m from a wall", p, gap)
		}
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
		own := b.sees(b).Score
		if t.Log(b.sees(b).Name, own); own == 0 || own != bots[0].sees(b).Score || b.scene.Wave != 0 || len(b.entities) != 0 {
			t.Errorf("in the pause, %s has %d points and sees wave %d with %d entities", b.sees(b).Name, own, b.scene.Wave, len(b.entities))
		}
	}
	if m.Run(pauseTime); bots[0].scene.Wave != 1 || bots[0].sees(bots[0]).Score > 300 {
		t.Error("no new round began")
	}
}

func FuzzMessages(f *testing.F) {
	f.Add(encode(nil, shot{Weapon: scatter, Yaw: 1000}))
	f.Add(encode(nil, news{Kind: boss, Whom: 1 << 63}))
	f.Fuzz(func(t *testing.T, b []byte) {
		var c client
		c.hear(peer.Event{Data: b})
		c.hear(peer.Event{ID: 1, Data: b})
		if _, err := json.Marshal(c.scene); err != nil {
			t.Fatalf("the page could not be sent the result: %v", err)
		}
		if name := cleanName(string(b)); !utf8.ValidString(name) || name == "" || utf8.RuneCountInString(name) > 16 {
			t.Fatalf("the name is %q", name)
		}
	})
}
