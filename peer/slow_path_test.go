package peer_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func TestPlayersJoinAndPlayOnASlowPath(t *testing.T) {
	const ms = time.Millisecond
	for seed, link := range []simnet.Link{{Latency: 850 * ms}, {Latency: 1500 * ms}, {Latency: 1450 * ms, Jitter: 50 * ms, Loss: 0.03}} {
		t.Run(fmt.Sprint(link), func(t *testing.T) {
			w := simtest.New(t, simtest.Config{Seed: uint64(seed), Link: link, Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: 8}}})
			a, b, fed := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{Y: 5}), w.Join(peer.Config{Private: true}, predict.Vec3{Y: -5})
			w.Meet(a, b, fed)
			for _, p := range w.Players {
				p.State.Vel.X = 3
			}
			w.Run(30 * time.Second)
			succeed(t, a.SetField("name", []byte("Ada")), a.Send(b.ID(), 0, []byte("hello")), a.Send(fed.ID(), 0, []byte("hello")), a.ActAround(50, []byte("wave")))
			w.Run(30 * time.Second)
			for _, viewer := range []*simtest.Player{b, fed} {
				seen := drawnBy(t, viewer, a)
				if rate := w.Rate(viewer, a, 2*time.Second); rate < 10 || seen.Pos.Sub(a.State.Pos).Len() > 8 {
					t.Errorf("by %v at %v Hz it is drawn at %v, not %v", seen.Path, rate, seen.Pos, a.State.Pos)
				}
				if name, _ := viewer.Field(a.ID(), "name"); string(name) != "Ada" {
					t.Errorf("the field is %q", name)
				}
				wantTexts(t, "messages", texts(viewer, peer.EventMessage), "hello")
				wantTexts(t, "actions", texts(viewer, peer.EventAction), "wave")
			}
			if !b.SeesDirect(a) {
				t.Error("there is no direct link")
			}
			for _, p := range w.Players {
				for _, kind := range []peer.EventKind{peer.EventDisconnected, peer.EventExited, peer.EventLeft, peer.EventTeleported, peer.EventMisbehaved, peer.EventUnconfirmed} {
					if e := p.Got(kind); len(e) > 0 {
						t.Errorf("%d events like %+v", len(e), e[0])
					}
				}
			}

			fed.Host.SetAddrs(w.NewAddr4())
			w.Run(25 * time.Second)
			if !fed.Stats().Connected || len(a.Got(peer.EventLeft)) > 0 {
				t.Errorf("after a change of address it is connected: %v; others saw %v", fed.Stats().Connected, a.Got(peer.EventLeft))
			}

			w.ServerHost.Crash()
			w.Run(5 * time.Second)
			w.StartServer()
			w.Within(25*time.Second, "reconnecting", func() bool { return a.Stats().Connected && fed.Stats().Connected })
			w.Meet(a, b, fed)
		})
	}
}

func TestCancelledJoinBlamesNothingElse(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	_, key, _ := strings.Cut(w.Server.URL(""), "?")
	w.ServerHost.Crash()
	join := func(ctx context.Context, url string) error {
		_, err := peer.Join(host.With(ctx, host.Env{Host: w.NewHost(simnet.HostConfig{})}), peer.Config{URL: url})
		return err
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.After(time.Second, cancel)
	for _, url := range []string{w.Server.URL(""), "throng://unknown.invalid:7000/room?" + key} {
		if err := join(ctx, url); !errors.Is(err, context.Canceled) || errors.Is(err, peer.ErrUnreachable) || strings.Contains(err.Error(), "address") {
			t.Errorf("cancelled: %v", err)
		}
	}
	late, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	if err := join(late, w.Server.URL("")); !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, peer.ErrUnreachable) {
		t.Errorf("out of time: %v", err)
	}
}
