package load

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/rendezvous"
)

func start(t *testing.T, w *simtest.World, cfg Config) *Crowd {
	t.Helper()
	var err error
	if cfg.URL, err = keys.ParseURL(w.Server.URL("")); err != nil {
		t.Fatal(err)
	}
	c, err := Start(t.Context(), w.NewHost(simnet.HostConfig{}), cfg)
	if err != nil {
		t.Fatal(err)
	}
	w.Within(time.Minute, "joining", func() bool { s := c.Status(); return s.Joined+s.Refused == cfg.Players })
	return c
}

func TestACrowdIsServedAndCounted(t *testing.T) {
	const players, span = 900, 5 * time.Second
	w := simtest.New(t, simtest.Config{})
	c := start(t, w, Config{Players: players})
	w.Run(span)
	from, sent := c.Status(), w.Server.Stats().Sent.Bytes
	w.Run(span)
	to := c.Status()
	r := Measure(players, from, to, span)
	if r.Connected != players || r.Dropped != 0 || r.Recall < 0.95 || r.Recall == 1 || r.MaxShown > 560 || !r.KeptUp || to.Malformed != 0 {
		t.Errorf("%+v, with %d malformed", r, to.Malformed)
	}
	if want := float64(w.Server.Stats().Sent.Bytes-sent) * 8 / 1000 / players / span.Seconds(); math.Abs(r.Server.Kbps/want-1) > 0.03 {
		t.Errorf("it counted %.2f kbit/s, and the server sent %.2f", r.Server.Kbps, want)
	}
	if reports := to.Reports - from.Reports; reports != players*5 {
		t.Errorf("%d reports", reports)
	}
	c.Leave()
	w.Within(1100*time.Millisecond, "leaving", func() bool { return w.Server.Stats().Players == 0 })
}

func TestAGameInSeveralRooms(t *testing.T) {
	const players, rooms = 30, 4
	w := simtest.New(t, simtest.Config{})
	c := start(t, w, Config{Players: players, Rooms: rooms, Workload: Game})
	w.Run(time.Second)
	from, statuses := c.Status(), map[rendezvous.ID]byte{}
	inspect := func(changes byte) {
		for i, want := range [rooms]int{8, 8, 7, 7} {
			w.Server.Do(fmt.Sprintf("world-%d", i+1), func(r *rendezvous.Room) {
				for p := range r.Players() {
					name, _ := p.Field("name")
					status, _ := p.Field("status")
					if s, _ := p.State(); r.Len() != want || len(name) != 12 || len(status) != 1 || s.Flags == 0 {
						t.Fatalf("one of %d has the name %q, the status %v and the flags %d", r.Len(), name, status, s.Flags)
					}
					if changes > 0 && status[0] != statuses[p.ID()]+changes {
						t.Errorf("a status went from %d to %d", statuses[p.ID()], status[0])
					}
					statuses[p.ID()] = status[0]
				}
			})
		}
	}
	inspect(0)
	w.Run(statusEvery)
	inspect(1)
	if r := Measure(players, from, c.Status(), statusEvery); len(statuses) != players || r.Recall != 1 || r.MaxShown != 7 || c.Status().Malformed > 0 {
		t.Errorf("%d found: %+v", len(statuses), r)
	}
}

func TestAGamesClientsStandStillForAFifthOfTheTime(t *testing.T) {
	cfg, still, all := Config{Players: 100, Workload: Game}, 0.0, 0.0
	for i := range cfg.Players {
		w := newWalker(&cfg, i)
		for at := time.Duration(0); at < 3*time.Minute; at += 330 * time.Millisecond {
			if all++; w.at(at).Vel.Len() < 0.01 {
				still++
			}
		}
	}
	if share := still / all; math.Abs(share-0.2) > 0.01 {
		t.Errorf("they stand still for %.3f of it", share)
	}
}

func TestRecallFallsWhenPlayersAreWithheld(t *testing.T) {
	hooks := rendezvous.Hooks{CanSee: func(a, b *rendezvous.Player) bool { return (a.ID()^b.ID())&1 == 0 }}
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: hooks}})
	c := start(t, w, Config{Players: 60})
	w.Run(2 * time.Second)
	from := c.Status()
	w.Run(4 * time.Second)
	if r := Measure(60, from, c.Status(), 4*time.Second); r.Recall < 0.4 || r.Recall > 0.6 {
		t.Errorf("recall is %v with half hidden", r.Recall)
	}
}

func TestClientsComeBackAfterACrash(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	c := start(t, w, Config{Players: 20})
	w.ServerHost.Crash()
	w.Within(5*time.Second, "noticing", func() bool { return c.Status().Connected == 0 })
	w.StartServer()
	w.Within(5*time.Second, "rejoining", func() bool { return c.Status().Connected == 20 })
	if s := c.Status(); s.Dropped != 20 || s.Joined != 20 || c.Nodes()[w.Server.Addr()] != 20 {
		t.Errorf("%+v", s)
	}
}

func TestARefusalIsReported(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{GameVersion: "2"}})
	cfg := Config{Players: 3, GameVersion: "1"}
	err := joinError(&cfg, start(t, w, cfg).Status())
	if refusal, ok := errors.AsType[*secure.Refusal](err); !ok || refusal.Code != secure.CodeGameVersion {
		t.Errorf("got %v", err)
	}
}

func TestHotSpotsStayGaussian(t *testing.T) {
	cfg := Config{Players: 2000, HotShare: 0.5}
	var sum2, within, speed, n float64
	for i := range cfg.Players {
		w := newWalker(&cfg, i)
		if w.centre.Len() == 0 {
			continue
		}
		s := w.at(2 * time.Minute)
		d := s.Pos.Sub(w.centre).Len() / HotSpotSigma
		if sum2, speed, n = sum2+d*d, speed+s.Vel.Len(), n+1; d < 1 {
			within++
		}
	}
	sigma := math.Sqrt(sum2 / n / 2)
	if n != 1000 || math.Abs(sigma-1) > 0.05 || math.Abs(within/n-(1-math.Exp(-0.5))) > 0.04 || math.Abs(speed/n-5) > 0.25 {
		t.Errorf("%v hot players: %.2f of σ, %.2f within one σ, at %.2f m/s", n, sigma, within/n, speed/n)
	}
}
