package arena

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/rendezvous"
)

var plainNet = peertest.Conditions{Latency: 30 * time.Millisecond}

// do changes the game as if from a hook.
func (m *match) do(f func(g *referee)) { m.server.Do(Room, func(*rendezvous.Room) { f(m.game) }) }

func TestNamesAreUniqueAndNeverBlank(t *testing.T) {
	taken := names{}
	for _, c := range [][2]string{
		{"Ada", "Ada"}, {" ADA\u200b", "ADA 2"}, {"Ａda", "Ada 3"}, {"Ada \t2", "Ada 2 2"},
		{"", "Player"}, {"\u3164\u2800 \u0301", "Player 2"},
		{strings.Repeat("é", 20), strings.Repeat("é", 16)}, {strings.Repeat("e\u0301", 17), strings.Repeat("é", 14) + " 2"},
	} {
		if got := taken.take(c[0]); got != c[1] {
			t.Errorf("%q became %q, want %q", c[0], got, c[1])
		}
	}
	if taken.release("Ada"); taken.take("ada") != "ada" {
		t.Error("a name stayed taken")
	}
}

func TestAPlayerWhoComesBackCarriesOn(t *testing.T) {
	for _, saysGoodbye := range []bool{true, false} {
		m := newMatch(t, Rules{}, plainNet)
		cfg := m.config("Ada", false)
		var err error
		cfg.Identity, err = peer.NewIdentity()
		ok(t, err)
		before := m.joinAs(cfg, nil)
		before.in.X = 1
		m.Run(time.Second)
		before.in.X = 0
		m.do(func(g *referee) { g.fighters[0].score, g.fighters[0].health = 120, 40 })
		if m.Run(4 * time.Second); saysGoodbye {
			before.peer.Close()
			m.Run(2 * time.Second)
		}
		after := m.joinAs(cfg, nil)
		m.Run(time.Second)
		me := after.sees(after)
		if after.scoreOf(after) != 120 || me.Health != 40 || me.Name != "Ada" || distance(me.pos(), before.me.Pos) > 0.5 || after.scene.Seconds > roundTime.Seconds()-5 {
			t.Errorf("goodbye %v: back as %+v, with %d points and %.0f s left", saysGoodbye, me, after.scoreOf(after), after.scene.Seconds)
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		scores   [2]int
		ada, bob verdict
	}{
		{[2]int{50, 0}, verdict{"You win!", "50 points"}, verdict{"Ada wins", "50 points"}},
		{[2]int{50, 50}, verdict{"A tie", "Ada, Bob: 50 points each"}, verdict{"A tie", "Ada, Bob: 50 points each"}},
		{[2]int{0, 0}, verdict{"No winner", "Nobody scored"}, verdict{"No winner", "Nobody scored"}},
	} {
		m := newMatch(t, Rules{}, plainNet)
		ada, bob := m.join("Ada", nil), m.join("Bob", nil)
		m.do(func(g *referee) {
			g.fighters[0].score, g.fighters[1].score, g.ends = c.scores[0], c.scores[1], g.room.Now()
		})
		m.Run(time.Second)
		got := ada.display().Verdict
		ada.peer.Close()
		m.Run(3 * time.Second)
		if left := bob.display(); got == nil || *got != c.ada || left.Verdict == nil || *left.Verdict != c.bob || len(left.Board) != 1 {
			t.Errorf("%v: Ada read %v, and once she had left Bob read %v", c.scores, got, left.Verdict)
		}
	}
}

func TestPlayersLearnThatTheHostIsGone(t *testing.T) {
	m := newMatch(t, Rules{Monsters: true}, plainNet)
	ada := m.join("Ada", nil)
	m.until("monsters", func() bool { return len(ada.scene.Bodies) > 1 })
	ok(t, m.Outage(ada.peer, 10*time.Second))
	for _, want := range []hostStatus{hostSilent, hostGone, hostHere} {
		m.until("the status "+string(want), func() bool { return ada.scene.Host == want })
		if want != hostHere && len(ada.scene.Bodies) > 1 {
			t.Error("frozen monsters are shown")
		}
	}
	ok(t, m.server.Shutdown(t.Context()))
	if m.Run(time.Minute); ada.scene.Host != hostStopped {
		t.Errorf("the host is %q", ada.scene.Host)
	}
}

func TestPlayersRejoinARestartedHost(t *testing.T) {
	for _, c := range []struct {
		orderly bool
		pause   time.Duration
	}{{true, 0}, {true, time.Minute}, {false, 0}, {false, time.Minute}} {
		m := newMatch(t, Rules{Monsters: true}, plainNet)
		cfg := rendezvous.Config{KeyFile: filepath.Join(t.TempDir(), "key"), Listen: m.server.Addr().String()}
		ok(t, m.server.Close())
		m.host(cfg)
		ada := m.join("Ada", nil)
		m.Run(5 * time.Second)
		if c.orderly {
			ok(t, m.server.Shutdown(t.Context()))
			m.until("the farewell", func() bool { return ada.scene.Host == hostStopped })
		}
		ok(t, m.server.Close())
		m.Run(c.pause)
		m.host(cfg)
		m.until("a new round", func() bool {
			return ada.scene.Host == hostHere && ada.scene.Seconds > roundTime.Seconds()-2 && ada.sees(ada).Health == fullHealth
		})
	}
}

// crowd has so many bots join at once.
func (m *match) crowd(n int) (bots []*player) {
	var cfgs []peer.Config
	for i := range n {
		cfgs = append(cfgs, m.config(botName(i), true))
	}
	peers, err := m.JoinAll(cfgs)
	ok(m.t, err)
	for i, p := range peers {
		bots = append(bots, m.play(p, newBrain(uint64(i))))
		bots[i].bot = true
	}
	return bots
}

func TestTheMapGrowsAtOnceAndShrinksBetweenRounds(t *testing.T) {
	m := newMatch(t, Rules{}, plainNet)
	bots := m.crowd(playersPerBlock + 1)
	last := bots[playersPerBlock]
	m.until("a larger map", func() bool { return last.level == levels[1] && last.placed })
	for _, b := range bots[:playersPerBlock] {
		b.peer.Close()
	}
	last.brain, last.in = nil, input{}
	m.do(func(g *referee) {
		f := fighterOf(g.room.Player(last.peer.ID()))
		f.pos = vec{Y: 40}
		f.place()
	})
	if m.Run(2 * time.Second); last.level != levels[1] || last.me.Pos.Y != 40 {
		t.Fatalf("in the same round the last is at %v", last.me.Pos)
	}
	m.do(func(g *referee) { g.wave, g.ends = 0, 0 })
	if m.Run(time.Second); last.level != levels[0] || !levels[0].isClear(last.me.Pos) {
		t.Errorf("in the next round it is at %v", last.me.Pos)
	}
}

func TestLongAFullHouse(t *testing.T) {
	testswitch.Long(t)
	m := newMatch(t, Rules{Seed: 1, Monsters: true, Places: FullHouse}, plainNet)
	bots := m.crowd(FullHouse - 1)
	ada := m.join("Ada", newBrain(0))
	m.Run(8 * time.Second)
	var scorers, outer int
	var names []string
	for _, b := range bots {
		if ada.scoreOf(b) > 0 {
			scorers++
		}
		if math.Abs(b.me.Pos.X) > ada.level.HalfWidth/2 {
			outer++
		}
		names = append(names, ada.name(b.peer.ID()))
	}
	slices.Sort(names)
	d := ada.display()
	if distinct := len(slices.Compact(names)); len(d.Crowd) != len(bots) || distinct != len(bots) || d.Net.UpKbps > 128 {
		t.Errorf("Ada sees %d others, with %d names, and her traffic is %+v", len(d.Crowd), distinct, d.Net)
	}
	// The round is young, so these show only that the fight is on, all over the map.
	if scorers < len(bots)/20 || outer < len(bots)/10 {
		t.Errorf("%d have scored, and %d are in the outer half", scorers, outer)
	}
	if _, err := m.Join(m.config("One too many", false)); !mayPass(err) {
		t.Errorf("one more got %v", err)
	}
}
