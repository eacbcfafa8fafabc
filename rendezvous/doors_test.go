package rendezvous_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func TestWalkingThroughDoorsIsNeverRefused(t *testing.T) {
	for _, walk := range []struct {
		rooms   int
		every   time.Duration
		goodbye bool
	}{{1000, 3 * time.Second, true}, {2, 3 * time.Second, true}, {2, time.Second, true}, {2, time.Second, false}, {1, 2 * time.Second, true}} {
		t.Run(fmt.Sprintf("%+v", walk), func(t *testing.T) {
			w := simtest.New(t, simtest.Config{})
			cfg, _ := newIdentity(t)
			for i := range 40 {
				next := w.Now() + walk.every
				cfg.URL = w.Server.URL(fmt.Sprint("room ", i%walk.rooms))
				p := w.Join(cfg, predict.Vec3{})
				w.Run(next - w.Now())
				if walk.goodbye {
					noError(t, p.Close())
				}
				p.Crash()
			}
		})
	}
}

func TestDoorsDoNotLetAPlayerChurnARoom(t *testing.T) {
	const span = 30 * time.Second
	for _, churn := range []struct {
		rooms   int
		goodbye bool
		most    int // joins of one room
	}{{1, false, 5 + 6}, {1, true, 5 + 15}, {2, true, 5 + 15}} {
		w := simtest.New(t, simtest.Config{})
		cfg, _ := newIdentity(t)
		joins := 0
		for i := 0; w.Now() < span; i++ {
			cfg.URL = w.Server.URL(fmt.Sprint(i % churn.rooms))
			p, err := w.TryJoin(nil, cfg, predict.Vec3{})
			if err != nil {
				if !refusedFor(err, peer.RefusedIdentityRate) {
					t.Fatalf("%+v: %v", churn, err)
				}
				continue
			}
			if joins++; churn.goodbye {
				noError(t, p.Close())
			}
			p.Crash()
		}
		if joins > churn.most*churn.rooms {
			t.Errorf("%+v: %d joins in %v", churn, joins, span)
		}
	}
}

func TestADrainingServerSaysSo(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	p := w.Join(peer.Config{}, predict.Vec3{})
	p.Crash() // so that its message keeps the server draining
	w.Server.Do("", func(r *rendezvous.Room) { noError(t, r.Player(p.ID()).Send(0, nil)) })
	late := w.Start(nil, peer.Config{}, predict.Vec3{})
	noError(t, w.Server.Shutdown(t.Context()))
	if !refusedFor(late.Err(), peer.RefusedServerFull) || !strings.Contains(late.Err().Error(), "shutting down") {
		t.Errorf("got %v", late.Err())
	}
}
