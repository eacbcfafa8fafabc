package peer_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// worstDelay repeats an act at uneven times, and returns the longest that the
// viewer's game, reading every millisecond, waited for its event.
func worstDelay(t *testing.T, w *simtest.World, viewer *simtest.Player, kind peer.EventKind, times int, act func(i int) error) (worst time.Duration) {
	t.Helper()
	for i := range times {
		w.Run(time.Duration(40+i*37%90) * time.Millisecond)
		viewer.Log = viewer.Log[:0]
		start := w.Now()
		succeed(t, act(i))
		for len(viewer.Got(kind)) == 0 {
			w.Run(time.Millisecond)
			if viewer.Log = viewer.Events(viewer.Log); w.Now()-start > 3*time.Second {
				t.Fatalf("event %d of kind %v never came", i, kind)
			}
		}
		worst = max(worst, w.Now()-start)
	}
	return worst
}

// measureTalkDelay has a player and its target talk inside a crowd.
func measureTalkDelay(t *testing.T, crowd, times int) {
	w := simtest.New(t, simtest.Config{Seed: 1})
	arena := bots.ArenaFor(crowd, 100)
	w.Crowd(crowd, arena, peer.Config{})
	a := w.Join(peer.Config{}, arena.Centre)
	a.State.Vel.X = 0.5
	for _, private := range []bool{false, true} {
		b := w.Join(peer.Config{Private: private}, arena.Centre.Add(predict.Vec3{Y: 20}))
		w.Meet(a, b)
		a.Target(b.ID())
		w.Run(3 * time.Second)
		path := simtest.Latency
		if private {
			path *= 2
		}
		for _, bulk := range []bool{false, true} {
			for _, c := range []struct {
				what string
				kind peer.EventKind
				path time.Duration
				act  func(i int) error
			}{
				{"action", peer.EventAction, path, func(int) error { return a.Act(b.ID(), []byte("shot")) }},
				{"broadcast", peer.EventAction, 2 * simtest.Latency, func(int) error { return a.ActAround(60, []byte("bang")) }},
				{"field", peer.EventField, 2 * simtest.Latency, func(i int) error { return a.SetField("hp", fmt.Append(nil, w.Now())) }},
			} {
				beyond := worstDelay(t, w, b, c.kind, times, func(i int) error {
					if bulk && a.Stats().Queued == 0 {
						succeed(t, a.Send(b.ID(), 0, make([]byte, 8<<10)))
					}
					return c.act(i)
				}) - c.path
				t.Logf("%-9s private %-5v beside bulk %-5v at worst %v beyond the path's delay", c.what, private, bulk, beyond)
				if beyond > 100*time.Millisecond {
					t.Error("that is too late")
				}
			}
		}
	}
}

func TestTargetHearsWithinThePathsDelayAnd100ms(t *testing.T) { measureTalkDelay(t, 6, 15) }

func TestLongTalkDelayInACrowd(t *testing.T) {
	longTalk(t)
	measureTalkDelay(t, 100, 30)
}

func TestBroadcastIsSentOnceAndReachesItsRadius(t *testing.T) {
	var blind peer.ID
	var hooked []string
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		CanSee: func(viewer, _ *rendezvous.Player) bool { return viewer.ID() != blind },
		Action: func(_ *rendezvous.Player, _ rendezvous.RoomTime, data []byte) { hooked = append(hooked, string(data)) },
	}}})
	players := talkers(w, make([]peer.Config, 8)...)
	a := players[0]
	blind = players[1].ID()
	spectator := w.Join(peer.Config{Spectator: true}, predict.Vec3{Y: 3})
	w.Run(2 * time.Second)
	at := a.Now()
	succeed(t, a.ActAround(9, []byte("bang")))
	w.Run(200 * time.Millisecond)
	w.Server.Do("", func(r *rendezvous.Room) { succeed(t, r.ActAround(predict.Vec3{X: 14}, 3, []byte("boom"))) })
	w.Run(200 * time.Millisecond)
	for i, want := range [][]string{nil, nil, {"bang"}, {"bang"}, {"bang"}, nil, {"boom"}, {"boom"}} {
		wantTexts(t, fmt.Sprint("player ", i), texts(players[i], peer.EventAction), want...)
	}
	wantTexts(t, "the spectator", texts(spectator, peer.EventAction), "bang")
	wantTexts(t, "the hook", hooked, "bang")
	if e := players[2].Got(peer.EventAction)[0]; e.ID != a.ID() || e.Time.Sub(at).Abs() > time.Millisecond {
		t.Errorf("it came from %v, stamped %v off", e.ID, e.Time.Sub(at))
	}
}

func TestActRefusesWithACause(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	sent := 0
	for ; a.Act(b.ID(), make([]byte, peer.MaxAction)) == nil; sent++ {
	}
	for i, c := range []struct{ got, want error }{
		{a.Act(b.ID(), nil), peer.ErrQueueFull},
		{b.Act(a.ID(), make([]byte, peer.MaxAction+1)), peer.ErrTooLarge},
		{b.Act(b.ID(), nil), peer.ErrNoSuchPlayer},
		{b.ActAround(math.NaN(), nil), peer.ErrInvalidArgument},
		{b.ActAround(math.Inf(1), nil), nil},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d gave %v, want %v", i, c.got, c.want)
		}
	}
	if w.Run(time.Second); len(b.Got(peer.EventAction)) != sent || len(a.Got(peer.EventAction)) != 1 {
		t.Errorf("%d of %d accepted actions came, and %d broadcasts", len(b.Got(peer.EventAction)), sent, len(a.Got(peer.EventAction)))
	}
}

func TestTalkRaisesAFarPlayersRank(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1})
	arena := bots.ArenaFor(40, 100)
	crowd := w.Crowd(40, arena, peer.Config{})
	a := crowd[0]
	w.Run(3 * time.Second)
	shown := a.Players(nil)
	far := slices.MaxFunc(shown, func(p, q peer.Player) int { return int(p.Tier) - int(q.Tier) })
	b := crowd[slices.IndexFunc(crowd, func(p *simtest.Player) bool { return p.ID() == far.ID })]
	succeed(t, b.Act(a.ID(), nil))
	w.Within(time.Second, "promotion", func() bool {
		now, _ := a.Player(far.ID)
		return now.Tier < far.Tier
	})
}

func longTalk(t *testing.T) {
	testswitch.Long(t)
}
