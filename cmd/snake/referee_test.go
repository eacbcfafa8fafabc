package main

import (
	"encoding/json"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

type testGame struct {
	t       *testing.T
	referee referee
	server  *rendezvous.Server
}

// newTestGame lets snakes stand still for as long as a busy machine makes them.
func newTestGame(t *testing.T, wall float64) *testGame {
	g := &testGame{t: t, referee: referee{wall: wall, rest: 5 * time.Minute}}
	var err error
	if g.server, err = rendezvous.Listen(t.Context(), g.referee.config()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { g.server.Close() })
	return g
}

// place moves a living snake, and gives it a score.
func (g *testGame) place(name string, pos predict.Vec3, heading, score float64) {
	g.server.Do("", func(*rendezvous.Room) {
		i := slices.IndexFunc(g.referee.snakes, func(s *snake) bool { return s.name == name })
		if i < 0 {
			g.t.Errorf("%s is not alive", name)
			return
		}
		s := g.referee.snakes[i]
		s.score = score
		if err := s.player.Teleport(predict.State{Pos: pos, Yaw: heading}); err != nil {
			g.t.Error(err)
		}
	})
}

// straight is a snake that has come to a place in a straight line, and has just moved by step.
func straight(x, y, heading, step float64) *snake {
	head := predict.State{Pos: predict.Vec3{X: x, Y: y}, Yaw: heading}
	var field []byte
	for back := 40.0; back > 0; back-- {
		field = append(field, encodePoint(0, head.Pos.Sub(towards(heading).Scale(back)))...)
	}
	return &snake{head: head, from: head.Pos.Sub(towards(heading).Scale(step)), body: traceSpine(head, field, sizeOf(0).length)}
}

func TestWhoRunsIntoWhom(t *testing.T) {
	const down = math.Pi / 2
	eastbound := straight(0, 0, 0, 0.4) // It is 6 m long, whatever its field claims.
	for name, c := range map[string]struct {
		other       *snake
		dies, kills bool
	}{
		"into its side":                {straight(-3, -1, down, 0.4), true, false},
		"just short of its side":       {straight(-3, -1.3, down, 0.4), false, false},
		"into its neck":                {straight(-0.2, -1, down, 0.4), true, false},
		"head on":                      {straight(1, 0, math.Pi, 0.4), true, true},
		"alongside":                    {straight(0, 1.2, 0, 0.4), false, false},
		"through it between reports":   {straight(-3, 2, down, 4), true, false},
		"over it by a teleport":        {straight(-3, 10, down, 30), false, false},
		"across what it has not grown": {straight(-8, 0, down, 1), false, false},
	} {
		if dies, kills := c.other.runsInto(eastbound), eastbound.runsInto(c.other); dies != c.dies || kills != c.kills {
			t.Errorf("%s: dies %v, kills %v", name, dies, kills)
		}
	}
}

func TestABodyEndsAtAGapAndSurvivesAnyField(t *testing.T) {
	field := slices.Concat([]byte{1, 2, 3}, encodePoint(0, predict.Vec3{X: -50}), encodePoint(0, predict.Vec3{X: -2}), encodePoint(0, predict.Vec3{X: 1}))
	if got := traceSpine(predict.State{}, field, 100); !slices.Equal(got, spine{{}, {X: -2}}) {
		t.Errorf("got %v", got)
	}
	for n := range field {
		if got := traceSpine(predict.State{}, field[:n], 100).distance(predict.Vec3{Y: 1000}); !(got > 900) {
			t.Errorf("cut to %d bytes, it is %v away", n, got)
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"<script>": "<script>", " Ada\n": "Ada", "\u202e\x00 ": "Nameless", "a\xffb": "a\ufffdb", strings.Repeat("é", 99): strings.Repeat("é", maxName),
	} {
		if got := cleanName(name); got != want {
			t.Errorf("%q became %q", name, got)
		}
	}
}

func TestTheInvitationHasLinksThatWork(t *testing.T) {
	own := []net.Addr{&net.IPNet{IP: net.IPv4(127, 0, 0, 1)}, &net.IPNet{IP: net.IPv4(192, 168, 1, 7)}, &net.IPNet{IP: net.ParseIP("fe80::1")}}
	for want, ip := range map[string]net.IP{
		"Play at http://localhost:80/\nFriends on your network join at http://192.168.1.7:80/\n": net.IPv6unspecified,
		"Play at http://[::1]:80/\n": net.IPv6loopback,
	} {
		if got := invitation(&net.TCPAddr{IP: ip, Port: 80}, own); got != want {
			t.Errorf("got %q", got)
		}
	}
}

func TestANewSnakeIsNotJudgedWhereTheLastOneDied(t *testing.T) {
	sim, err := peertest.NewSim(1, peertest.Conditions{Latency: 100 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	game := &referee{wall: arenaRadius, rest: maxRest}
	server, err := sim.Listen(game.config())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	p, err := sim.Join(peer.Config{URL: server.URL(""), Space: space})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.SetState(predict.State{Pos: predict.Vec3{X: arenaRadius + 1}}); err != nil {
		t.Fatal(err)
	}
	sim.Run(time.Second)
	if err := p.SendToServer(0, []byte("Ada")); err != nil {
		t.Fatal(err)
	}
	sim.Run(time.Second)
	if len(game.snakes) != 1 || game.snakes[0].body == nil {
		t.Fatalf("the snakes are %v", game.snakes)
	}
	if sim.Run(maxRest); len(game.snakes) != 0 {
		t.Error("it outlived its rest")
	}
}

func TestABotEatsGrowsAndDiesAtTheWall(t *testing.T) {
	g := newTestGame(t, arenaRadius)
	watcher, err := peer.Join(t.Context(), peer.Config{URL: g.server.URL(""), Listen: "127.0.0.1:0", Space: space, Spectator: true})
	if err != nil {
		t.Fatal(err)
	}
	defer watcher.Close()
	stopped := make(chan error, 1)
	go func() { stopped <- runBot(t.Context(), g.server.URL(""), "Boa") }()
	t.Cleanup(func() { <-stopped })
	await := func(what string, cond func() bool) {
		for deadline := time.Now().Add(time.Minute); !cond(); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("never: %s", what)
			}
		}
	}
	await("a snake that has grown", func() bool {
		return slices.ContainsFunc(watcher.Players(nil), func(p peer.Player) bool {
			grown, _ := decodeSize(watcher.Field(p.ID, fieldSize))
			body, _ := watcher.Field(p.ID, fieldBody)
			return grown.length > sizeOf(0).length && grown.view > sizeOf(0).view && len(body) > 3*pointSize
		})
	})
	g.place("Boa", predict.Vec3{X: arenaRadius + 5}, 0, 9)
	await("its death", func() bool {
		return slices.ContainsFunc(watcher.Events(nil), func(e peer.Event) bool {
			var d death
			return e.Kind == peer.EventMessage && json.Unmarshal(e.Data, &d) == nil && d.Name == "Boa" && d.Cause == "wall"
		})
	})
}
