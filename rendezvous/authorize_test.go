package rendezvous_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func authorizing(f func(context.Context, rendezvous.Request) (any, error)) simtest.Config {
	return simtest.Config{Server: rendezvous.Config{Admission: rendezvous.AdmissionConfig{Authorize: f}}}
}

func dataOf(t *testing.T, s *rendezvous.Server, id peer.ID) (data any) {
	t.Helper()
	s.Do("", func(r *rendezvous.Room) { data = r.Player(id).Data })
	return data
}

func TestASlowCheckHoldsUpOnlyItsOwnPlayer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		database := make(chan string)
		w := simtest.New(t, authorizing(func(_ context.Context, r rendezvous.Request) (any, error) {
			if string(r.Profile) != "slow" {
				return nil, nil
			}
			asked.Add(1)
			return <-database, nil
		}))
		slow := w.Start(nil, peer.Config{Profile: []byte("slow")}, predict.Vec3{})
		w.Run(time.Second)
		began := w.Now()
		w.Join(peer.Config{}, predict.Vec3{})
		if took := w.Now() - began; took > 8*simtest.Latency {
			t.Errorf("another player took %v to join", took)
		}

		// By then the peer has begun new rounds of dials, and retries once a second.
		w.Run(11 * time.Second)
		database <- "a saved game"
		synctest.Wait()
		w.Within(5*simtest.Latency, "joining", func() bool { return slow.Stats().Connected })
		if data := dataOf(t, w.Server, slow.ID()); data != "a saved game" || asked.Load() != 1 {
			t.Errorf("the player has %v, after %d checks", data, asked.Load())
		}
	})
}

func TestAuthorizeRefuses(t *testing.T) {
	cfg := authorizing(func(_ context.Context, r rendezvous.Request) (any, error) {
		switch string(r.Profile) {
		case "late":
			return nil, fmt.Errorf("querying 10.1.2.3: %w", context.DeadlineExceeded)
		case "panic":
			panic("fault")
		case "nil":
			return nil, (*peer.RefusedError)(nil)
		}
		return nil, errors.New("no such account")
	})
	cfg.Panics, cfg.Server.Logger = true, slog.New(slog.DiscardHandler)
	cfg.Server.Hooks.Admit = func(rendezvous.Request) error { t.Error("Admit was asked"); return nil }
	w := simtest.New(t, cfg)
	expectRefusal(t, w, nil, peer.Config{}, peer.RefusedByGame, "no such account")
	for _, profile := range []string{"late", "panic", "nil"} {
		expectRefusal(t, w, nil, peer.Config{Profile: []byte(profile)}, peer.RefusedOther, "try again")
	}
	if s := w.Server.Stats(); s.Refused["denied"] != 1 || s.Refused["undecided"] != 3 || s.Panics != 2 || s.Rooms != 0 {
		t.Errorf("%+v", s)
	}
}

func TestADatabaseThatIsDownThrowsNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		w := simtest.New(t, authorizing(func(ctx context.Context, _ rendezvous.Request) (any, error) {
			if down.Load() {
				<-ctx.Done()
				return nil, errors.New("the query was cancelled")
			}
			return nil, nil
		}))
		p := w.Join(peer.Config{}, predict.Vec3{})
		down.Store(true)
		w.StartServer()
		if _, err := w.TryJoin(nil, peer.Config{}, predict.Vec3{}); !refusedFor(err, peer.RefusedOther) {
			t.Errorf("a newcomer got %v", err)
		}
		w.Run(time.Minute)
		down.Store(false)
		w.Within(40*time.Second, "coming back", func() bool { return w.Server.Stats().Players == 1 })
		noError(t, p.Err())
	})
}

func TestDataLastsThroughAResumeButNotAMove(t *testing.T) {
	var loads atomic.Int32
	k := newSimCluster(t, 2, authorizing(func(context.Context, rendezvous.Request) (any, error) { return int(loads.Add(1)), nil }).Server)
	k.spread(2)
	cfg, id := newIdentity(t)
	for i, step := range []struct{ node, want int }{{0, 3}, {0, 3}, {1, 5}, {0, 6}} {
		k.join(step.node, 0, cfg)
		k.Run(time.Second)
		if got, other := dataOf(t, k.nodes[step.node].Server, id), dataOf(t, k.nodes[1-step.node].Server, id); got != step.want || other != nil {
			t.Errorf("join %d: its node has %v, want %d; the other has %v", i, got, step.want, other)
		}
	}
}

func TestAuthorizeCanOpenTheRoom(t *testing.T) {
	var w *simtest.World
	cfg := authorizing(func(_ context.Context, r rendezvous.Request) (any, error) {
		return nil, w.Server.Open(r.Room, time.Second, nil)
	})
	cfg.Server.Hooks.Admit, cfg.Link = refuseNewRooms, simnet.Link{Latency: time.Second}
	w = simtest.New(t, cfg)
	w.Join(peer.Config{}, predict.Vec3{})
}
