package rendezvous_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

var badLink = simnet.Link{Jitter: 20 * time.Millisecond, Loss: 0.2}

// lastWords are a short, an empty and a full-sized message.
var lastWords = [][]byte{[]byte("goodbye"), {}, bytes.Repeat([]byte{7}, rendezvous.MaxMessage)}

func sendLastWords(t *testing.T, p *rendezvous.Player) {
	t.Helper()
	for _, data := range lastWords {
		noError(t, p.Send(2, data))
	}
}

func expectLastWords(t *testing.T, p *simtest.Player) {
	t.Helper()
	if got := p.Got(peer.EventMessage); !slices.EqualFunc(got, lastWords, func(e peer.Event, data []byte) bool { return bytes.Equal(e.Data, data) }) {
		t.Errorf("%d messages came, and they are not the %d that were sent", len(got), len(lastWords))
	}
}

func expectLastWordsThenClosed(t *testing.T, w *simtest.World, p *simtest.Player, reason peer.Refusal) {
	t.Helper()
	w.Within(20*time.Second, "EventClosed", func() bool { return len(p.Got(peer.EventClosed)) > 0 })
	expectLastWords(t, p)
	if last := p.Log[len(p.Log)-1]; last.Kind != peer.EventClosed || !refusedFor(p.Err(), reason) {
		t.Errorf("the last event is %v and the error %v, want %v", last.Kind, p.Err(), reason)
	}
}

func failOnUnconfirmed(t *testing.T) func(*rendezvous.Player, rendezvous.Channel, []byte) {
	return func(_ *rendezvous.Player, _ rendezvous.Channel, data []byte) {
		t.Errorf("a message of %d bytes is unconfirmed", len(data))
	}
}

func TestMessagesArriveBeforeAKickOrBan(t *testing.T) {
	for seed := range uint64(12) {
		ban, fromLeft := seed%2 == 1, seed%4 >= 2
		t.Run(fmt.Sprintf("seed %d, ban %v, from Left %v", seed, ban, fromLeft), func(t *testing.T) {
			hooks := rendezvous.Hooks{Unconfirmed: failOnUnconfirmed(t)}
			if fromLeft {
				hooks.Left = func(p *rendezvous.Player, _ rendezvous.LeaveReason) { sendLastWords(t, p) }
			}
			w := simtest.New(t, simtest.Config{Seed: seed, Link: badLink, Server: rendezvous.Config{Hooks: hooks}})
			p, reason := w.Join(peer.Config{}, predict.Vec3{}), peer.RefusedKicked
			w.Run(time.Duration(seed) * 100 * time.Millisecond)
			w.Server.Do("", func(r *rendezvous.Room) {
				q := r.Player(p.ID())
				if !fromLeft {
					sendLastWords(t, q)
				}
				if ban {
					q.Ban("out")
					reason = peer.RefusedBanned
				} else {
					q.Kick("out")
				}
				if r.Len() != 0 || q.Send(0, nil) == nil {
					t.Error("the player did not leave at once")
				}
			})
			expectLastWordsThenClosed(t, w, p, reason)
		})
	}
}

func TestMessagesArriveBeforeAKickFromJoined(t *testing.T) {
	for seed := range uint64(4) {
		w := simtest.New(t, simtest.Config{Seed: seed, Link: badLink, Server: rendezvous.Config{Hooks: rendezvous.Hooks{
			Unconfirmed: failOnUnconfirmed(t),
			Joined: func(p *rendezvous.Player) {
				sendLastWords(t, p)
				p.Kick("out")
			},
		}}})
		expectLastWordsThenClosed(t, w, w.Join(peer.Config{}, predict.Vec3{}), peer.RefusedKicked)
	}
}

func TestMessagesArriveBeforeAKickOrBanFromAnotherNode(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{Hooks: rendezvous.Hooks{Unconfirmed: failOnUnconfirmed(t)}})
	k.hub.Loss, k.hub.Jitter = 0.1, 5*time.Millisecond
	k.join(0, 0, peer.Config{})
	for reason, remove := range []func(*rendezvous.Player, string){
		peer.RefusedKicked: (*rendezvous.Player).Kick, peer.RefusedBanned: (*rendezvous.Player).Ban,
	} {
		if remove == nil {
			continue
		}
		p := k.join(1, 0, peer.Config{})
		k.Run(time.Second)
		k.do(0, func(r *rendezvous.Room) {
			sendLastWords(t, r.Player(p.ID()))
			remove(r.Player(p.ID()), "out")
		})
		expectLastWordsThenClosed(t, k.World, p, peer.Refusal(reason))
	}
}

func TestLastWordsThatCannotArriveComeBack(t *testing.T) {
	for name, hinder := range map[string]func(*simtest.World, *simtest.Player){
		"cut off":         func(w *simtest.World, p *simtest.Player) { w.Partition([]*simnet.Host{p.Host}, nil) },
		"reads no events": func(_ *simtest.World, p *simtest.Player) { p.Manual = true },
	} {
		var returned []string
		w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
			Unconfirmed: func(_ *rendezvous.Player, _ rendezvous.Channel, data []byte) {
				returned = append(returned, string(data))
			},
		}}})
		p := w.Join(peer.Config{}, predict.Vec3{})
		hinder(w, p)
		w.Server.Do("", func(r *rendezvous.Room) { sendLastWords(t, r.Player(p.ID())) })
		w.Run(3 * time.Second)
		w.Server.Do("", func(r *rendezvous.Room) {
			noError(t, r.Player(p.ID()).Send(2, []byte("the very last")))
			r.Player(p.ID()).Kick("out")
		})
		w.Within(16*time.Second, name, func() bool { return slices.Contains(returned, "the very last") })
	}
}

func TestAKickedPlayersOwnMessageIsNotConfirmed(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Message: func(*rendezvous.Player, rendezvous.Channel, []byte) { t.Error("a kicked player was heard") },
	}}})
	p := w.Join(peer.Config{}, predict.Vec3{})
	w.Server.Do("", func(r *rendezvous.Room) {
		sendLastWords(t, r.Player(p.ID()))
		r.Player(p.ID()).Kick("out")
	})
	noError(t, p.SendToServer(0, []byte("wait")))
	expectLastWordsThenClosed(t, w, p, peer.RefusedKicked)
	if got := p.Got(peer.EventUnconfirmed); len(got) != 1 {
		t.Errorf("%d messages came back, want 1", len(got))
	}
}

func TestAKickIsAKickEvenIfTheWordIsLost(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	p := w.Join(peer.Config{}, predict.Vec3{})
	heal := w.Partition([]*simnet.Host{p.Host}, nil)
	w.Server.Do("", func(r *rendezvous.Room) { r.Player(p.ID()).Kick("out") })
	w.Run(time.Second)
	heal()
	w.Within(5*time.Second, "RefusedKicked", func() bool { return refusedFor(p.Err(), peer.RefusedKicked) })
}

func TestShutdownDeliversWhatLeftSends(t *testing.T) {
	w := simtest.New(t, simtest.Config{Link: badLink, Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Unconfirmed: failOnUnconfirmed(t),
		Left:        func(p *rendezvous.Player, _ rendezvous.LeaveReason) { sendLastWords(t, p) },
	}}})
	p := w.Join(peer.Config{}, predict.Vec3{})
	noError(t, w.Server.Shutdown(t.Context()))
	w.Run(time.Second)
	expectLastWords(t, p)
}

func TestCloseGivesMessagesOneTry(t *testing.T) {
	returned := 0
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Unconfirmed: func(*rendezvous.Player, rendezvous.Channel, []byte) { returned++ },
	}}})
	p := w.Join(peer.Config{}, predict.Vec3{})
	w.Run(2 * time.Second)
	w.Server.Do("", func(r *rendezvous.Room) { noError(t, r.Player(p.ID()).Send(0, []byte("goodbye"))) })
	noError(t, w.Server.Close())
	w.Run(time.Second)
	if got := len(p.Got(peer.EventMessage)); got != 1 || returned != 1 {
		t.Errorf("%d messages arrived and %d came back, want 1 and 1", got, returned)
	}
}
