package rendezvous_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// logBook keeps a server's warnings and errors.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBook) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBook) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// panickingHooks sets every hook by reflection, so that one added later is tested too.
// Each panics while on returns true for its name, and otherwise allows what it is asked.
func panickingHooks(on func(name string) bool) (hooks rendezvous.Hooks, names []string) {
	for field, value := range reflect.ValueOf(&hooks).Elem().Fields() {
		if field.Type.Kind() != reflect.Func {
			continue
		}
		names = append(names, field.Name)
		value.Set(reflect.MakeFunc(field.Type, func([]reflect.Value) (results []reflect.Value) {
			if on(field.Name) {
				panic("a fault in " + field.Name)
			}
			for out := range field.Type.Outs() {
				if results = append(results, reflect.Zero(out)); out.Kind() == reflect.Bool {
					results[0] = reflect.ValueOf(true)
				}
			}
			return results
		}))
	}
	return hooks, names
}

func TestAPanicInAnyHookEndsOnlyThatCall(t *testing.T) {
	var log logBook
	panicked := map[string]bool{}
	hooks, names := panickingHooks(func(name string) bool {
		defer func() { panicked[name] = true }()
		return !panicked[name]
	})
	w := simtest.New(t, simtest.Config{Panics: true, Server: rendezvous.Config{Hooks: hooks, Logger: log.logger(), Grace: 5 * time.Second}})
	cfg, id := newIdentity(t)
	expectRefusal(t, w, nil, cfg, peer.RefusedOther, "could not check")
	a, b := w.Join(cfg, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 1})
	w.Meet(a, b)
	for range 2 {
		noError(t, a.SendToServer(0, nil), a.SendUnreliable(0, nil), a.ActAround(5, nil))
		w.Run(time.Second)
	}
	for err := error(nil); err == nil; { // until it breaks the limit on joins
		_, err = w.TryJoin(nil, cfg, predict.Vec3{})
	}
	w.Run(time.Second)
	for _, p := range w.Players[2:] {
		p.Crash()
	}
	inRoom(t, w, func(r *rendezvous.Room) {
		noError(t, r.Player(id).Send(0, nil))
		panic("a fault in Do")
	})
	noError(t, w.Server.Open("other", 0, func(*rendezvous.Room) { panic("a fault in Open") }))
	w.Run(20 * time.Second)

	w.Meet(b, w.Join(peer.Config{}, predict.Vec3{}))
	names = append(names, "Do", "Open")
	for _, name := range names {
		if !strings.Contains(log.String(), fmt.Sprintf(`hook=%s panic="a fault in %[1]s"`, name)) {
			t.Errorf("no panic of %s was logged", name)
		}
	}
	if got := w.Server.Stats().Panics; got != uint64(len(names)) || strings.Count(log.String(), "guard_test.go") < len(names) {
		t.Errorf("counted %d panics of %d, in %v, and logged:\n%s", got, len(names), slices.Sorted(maps.Keys(panicked)), &log)
	}
}

func TestAHookThatPanicsHasRefusedAndDoesNotFloodTheLog(t *testing.T) {
	var log logBook
	hooks, _ := panickingHooks(func(name string) bool { return name == "CanSee" })
	hooks.Configure = func(_ string, cfg *rendezvous.RoomConfig) {
		cfg.MaxPlayers = 1
		panic("half done")
	}
	w := simtest.New(t, simtest.Config{Panics: true, Server: rendezvous.Config{Hooks: hooks, Logger: log.logger()}})
	a, b := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 1})
	w.Run(time.Minute)
	if lines, panics := strings.Count(log.String(), "\n"), w.Server.Stats().Panics; a.Sees(b) || panics < 50 || lines > 20 {
		t.Errorf("seen: %v; %d panics in %d lines", a.Sees(b), panics, lines)
	}
}

func TestAPanicInTookOverEndsOnlyThatCall(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{
		Logger: slog.New(slog.DiscardHandler), Cluster: rendezvous.ClusterConfig{TookOver: func(*rendezvous.Room) { panic("fault") }},
	})
	k.panics = true
	players := k.spread(2)
	k.drain(0)
	k.Run(time.Second)
	if k.nobodyVanished(players); k.nodes[1].Stats().Panics != 1 {
		t.Errorf("%d panics", k.nodes[1].Stats().Panics)
	}
}

func TestHooksCanCallTheServer(t *testing.T) {
	var w *simtest.World
	var log logBook
	var told []string
	w = simtest.New(t, simtest.Config{Server: rendezvous.Config{Logger: log.logger(), Hooks: rendezvous.Hooks{
		Message: func(from *rendezvous.Player, _ rendezvous.Channel, _ []byte) {
			s := w.Server
			noError(t, s.Open("match", time.Minute, func(*rendezvous.Room) {
				s.Do("match", func(r *rendezvous.Room) { told = append(told, r.Name()) })
			}))
			told = append(told, fmt.Sprint(s.Rooms(), s.Stats().Players))
			for _, err := range []error{s.Close(), s.Shutdown(context.Background())} {
				if !errors.Is(err, rendezvous.ErrInvalidArgument) || !strings.Contains(err.Error(), "from a hook") {
					t.Errorf("stopping gave %v", err)
				}
			}
			s.Ban(from.ID(), "go away")
			s.Unban(from.ID())
		},
	}}})
	cfg, _ := newIdentity(t)
	p := w.Join(cfg, predict.Vec3{})
	noError(t, p.SendToServer(0, nil))
	w.Within(time.Second, "the ban", func() bool { return refusedFor(p.Err(), peer.RefusedBanned) })
	w.Join(cfg, predict.Vec3{})
	if !slices.Equal(told, []string{"match", "[match world] 1"}) || strings.Count(log.String(), "from a hook") != 2 {
		t.Errorf("the hook was told %q, and the log has:\n%s", told, &log)
	}
}

// A hook of one server is an outsider to another, and must wait for that one's hooks.
func TestOnlyTheHookItselfGetsPastTheLock(t *testing.T) {
	a, b := simtest.New(t, simtest.Config{}).Server, simtest.New(t, simtest.Config{}).Server
	noError(t, a.Open("", time.Hour, nil), b.Open("", time.Hour, nil))
	var callers sync.WaitGroup
	count := 0
	add := func(*rendezvous.Room) {
		before := count
		time.Sleep(10 * time.Microsecond)
		count = before + 1
	}
	for range 100 {
		callers.Go(func() { b.Do("", func(*rendezvous.Room) { b.Do("", add) }) })
		callers.Go(func() { a.Do("", func(*rendezvous.Room) { b.Do("", add) }) })
	}
	if callers.Wait(); count != 200 {
		t.Errorf("%d of 200 additions were made", count)
	}
}

func TestShutdownKeepsItsDeadlineWhileAHookBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logBook
		release := make(chan struct{})
		w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Logger: log.logger(), Hooks: rendezvous.Hooks{
			Left: func(*rendezvous.Player, rendezvous.LeaveReason) { <-release },
		}}})
		w.Join(peer.Config{}, predict.Vec3{})
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		began := time.Now()
		if err := w.Server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) > 6*time.Second {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		if text := log.String(); !strings.Contains(text, "holding up the server") || !strings.Contains(text, "guard_test.go") {
			t.Errorf("the log does not show the hook:\n%s", text)
		}
		close(release)
		synctest.Wait()
	})
}
