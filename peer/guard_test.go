package peer_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func TestBlockSilencesAPlayerButStillDrawsIt(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	a.Block(b.ID())
	b.State.Vel.X = 1
	succeed(t, b.Send(a.ID(), 0, []byte("spam")), b.ActAround(50, []byte("spam")))
	w.Run(35 * time.Second)
	if err := a.Send(b.ID(), 0, nil); !errors.Is(err, peer.ErrNoSuchPlayer) || a.SeesDirect(b) || w.Rate(a, b, time.Second) < 10 {
		t.Errorf("sending gave %v, or the player is not fed", err)
	}
	wantTexts(t, "given back", texts(b, peer.EventUnconfirmed), "spam")
	a.Unblock(b.ID())
	succeed(t, b.Send(a.ID(), 0, []byte("sorry")))
	w.Run(3 * time.Second)
	wantTexts(t, "heard", append(texts(a, peer.EventAction), texts(a, peer.EventMessage)...), "sorry")
	w.Within(time.Minute, "linking again", func() bool { return a.SeesDirect(b) })
}

func TestSpeedLimitHoldsOnBothPaths(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: 6}}})
	players := talkers(w, peer.Config{}, peer.Config{}, peer.Config{Private: true})
	runner := players[0]
	start := w.Now()
	hop := func(now time.Duration) predict.State {
		return predict.State{Pos: predict.Vec3{Y: 15 * (now - start).Seconds()}} // half a metre a frame
	}
	for range 100 {
		runner.Move = hop // whatever the server says
		w.Run(100 * time.Millisecond)
		for _, viewer := range players[1:] {
			if seen, _ := viewer.Player(runner.ID()); seen.Pos.Y > 6.5*(w.Now()-start).Seconds()+4 {
				t.Fatalf("after %v it is drawn %.1f m away", w.Now()-start, seen.Pos.Y)
			}
		}
	}
	told := slices.ContainsFunc(players[1].Got(peer.EventMisbehaved), func(e peer.Event) bool { return e.ID == runner.ID() && e.Name == "speed" })
	if !told || len(runner.Got(peer.EventTeleported)) == 0 {
		t.Errorf("the viewer was told: %v; the runner was put back %d times", told, len(runner.Got(peer.EventTeleported)))
	}
	w.Run(3 * time.Second)
	runner.Move = nil
	w.Within(20*time.Second, "trusting it again", func() bool { return players[1].SeesDirect(runner) })
}

func TestHonestPlayersPassTheSpeedLimitOnABadNetwork(t *testing.T) {
	arena := bots.ArenaFor(10, 100)
	fastest := 0.0
	for i := range 10 {
		bot := bots.New(1, i, arena)
		for at := time.Duration(0); at < 40*time.Second; at += simtest.Frame {
			fastest = max(fastest, bot.At(at, arena).Vel.Len())
		}
	}
	w := simtest.New(t, simtest.Config{
		Seed: 1, Link: simnet.Link{Jitter: 40 * time.Millisecond, Loss: 0.1, Reorder: 0.05},
		Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: fastest}},
	})
	crowd := w.Crowd(10, arena, peer.Config{})
	w.Run(30 * time.Second)
	for _, p := range crowd {
		if e := append(p.Got(peer.EventMisbehaved), p.Got(peer.EventTeleported)...); len(e) > 0 || p.Stats().Direct < 7 {
			t.Errorf("%d direct, after the events %+v", p.Stats().Direct, e)
		}
	}
}

func TestCheckMoveDecidesOnTeleports(t *testing.T) {
	spawn := predict.Vec3{X: 300}
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{
		Room: rendezvous.RoomConfig{SpeedLimit: 6},
		Hooks: rendezvous.Hooks{CheckMove: func(_ *rendezvous.Player, m rendezvous.Move) bool {
			return !m.TooFast || m.Teleport && m.State.Pos == spawn
		}},
	}})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	settlesAt := func(pos predict.Vec3) {
		t.Helper()
		w.Run(time.Second)
		if seen, _ := b.Player(a.ID()); seen.Pos.Sub(pos).Len() > 0.1 || a.State.Pos.Sub(pos).Len() > 0.1 || !b.SeesDirect(a) {
			t.Errorf("it is at %v and seen at %v by %v, want %v", a.State.Pos, seen.Pos, seen.Path, pos)
		}
	}
	succeed(t, a.TeleportTo(spawn))
	settlesAt(spawn)
	succeed(t, a.TeleportTo(predict.Vec3{Y: 900}))
	settlesAt(spawn)
	asServer(t, w, a, func(q *rendezvous.Player) { succeed(t, q.Teleport(predict.State{Pos: predict.Vec3{Z: 70}})) })
	settlesAt(predict.Vec3{Z: 70})
	if e := b.Got(peer.EventMisbehaved); len(e) > 0 {
		t.Errorf("a teleport was reported: %+v", e)
	}
}

func TestShooterAndRefereeAgreeOnWhereATargetWas(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{MinReportRate: 8}}})
	players := talkers(w, peer.Config{}, peer.Config{})
	shooter, target := players[0], players[1]
	target.Move = func(now time.Duration) predict.State {
		sin, cos := math.Sincos(now.Seconds())
		return predict.State{Pos: predict.Vec3{X: 5 * cos, Y: 5 * sin}, Vel: predict.Vec3{X: -5 * sin, Y: 5 * cos}}
	}
	w.Run(3 * time.Second)
	at, truth := shooter.Now(), target.Move(w.Now()).Pos
	drawn, _ := shooter.Player(target.ID())
	w.Run(800 * time.Millisecond)
	if was, ok := shooter.DrawnAt(target.ID(), at); !ok || was.Pos.Sub(drawn.Pos).Len() > 0.02 {
		t.Errorf("it was drawn at %v, and DrawnAt gives %v, %v", drawn.Pos, was.Pos, ok)
	}
	asServer(t, w, target, func(q *rendezvous.Player) {
		if was, ok := q.StateAt(at); !ok || was.Pos.Sub(truth).Len() > 0.1 {
			t.Errorf("it was at %v, and StateAt gives %v, %v", truth, was.Pos, ok)
		}
		if _, ok := q.StateAt(at.Add(-2 * time.Second)); ok {
			t.Error("StateAt answers for a moment that it has forgotten")
		}
	})
}

func TestHooksMayKickAnyone(t *testing.T) {
	kick := func(p *rendezvous.Player, data []byte) {
		p.Kick(string(data))
		_ = p.Send(0, data)
	}
	var log []string
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Opened:  func(*rendezvous.Room) { log = append(log, "opened") },
		Closed:  func(*rendezvous.Room) { log = append(log, "closed") },
		Message: func(p *rendezvous.Player, _ rendezvous.Channel, data []byte) { kick(p, data) },
		Action:  func(p *rendezvous.Player, _ rendezvous.RoomTime, data []byte) { kick(p, data) },
		CheckMove: func(p *rendezvous.Player, m rendezvous.Move) bool {
			if m.Teleport {
				kick(p, []byte("move"))
			}
			return true
		},
	}}})
	players := talkers(w, peer.Config{}, peer.Config{}, peer.Config{})
	succeed(t, players[0].SendToServer(0, []byte("message")), players[0].SendToServer(0, []byte("more")),
		players[1].ActAround(5, []byte("action")), players[1].ActAround(5, []byte("more")), players[2].TeleportTo(predict.Vec3{}))
	w.Run(2 * time.Second)
	for i, want := range []string{"message", "action", "move"} {
		var refusal *peer.RefusedError
		if err := players[i].Err(); !errors.As(err, &refusal) || refusal.Reason != peer.RefusedKicked || refusal.Text != want {
			t.Errorf("kicked for a %s, it has the error %v", want, err)
		}
	}
	wantTexts(t, "the room", log, "opened", "closed")
}
