package peer_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// webWorld has a server that takes WebSockets, and a player who keeps moving.
func webWorld(t *testing.T, hooks rendezvous.Hooks) (*simtest.World, *simtest.Player) {
	w := simtest.New(t, simtest.Config{Seed: 1, Server: rendezvous.Config{Hooks: hooks, Web: rendezvous.WebConfig{Advertise: "ws://server/"}}})
	other := w.Join(peer.Config{}, predict.Vec3{X: 5})
	other.Move = func(now time.Duration) predict.State { return circling(now / 8) }
	return w, other
}

func blockUDP(w *simtest.World, h *simnet.Host) (unblock func()) {
	return w.Partition([]*simnet.Host{h}, nil)
}

func TestAPeerWithNoUDPJoinsByWebSocket(t *testing.T) {
	w, other := webWorld(t, rendezvous.Hooks{})
	h := w.NewHost(simnet.HostConfig{})
	blockUDP(w, h)
	start := w.Now()
	p := w.JoinOn(h, peer.Config{}, predict.Vec3{})
	if took := w.Now() - start; took > 4*time.Second || p.Stats().Transport != peer.TransportWebSocket || other.Stats().Transport != peer.TransportUDP {
		t.Errorf("joined by %v in %v", p.Stats().Transport, took)
	}
	p.State.Vel.Y = 1
	w.Run(3 * time.Second)
	if in, out := w.Rate(p, other, 30*time.Second), w.Rate(other, p, 30*time.Second); in < 14 || out < 14 {
		t.Errorf("it sees at %.1f Hz, and is seen at %.1f", in, out)
	}
	if events := p.Got(peer.EventDisconnected); len(events) > 0 || w.Server.Stats().Joins != 2 {
		t.Errorf("trying UDP again disturbed it: %v, %d joins", events, w.Server.Stats().Joins)
	}
	p.Close()
	w.Within(time.Second, "the goodbye", func() bool { return !other.Sees(p) })
}

func TestAPeerFallsBackAndReturnsWithNoMessageLost(t *testing.T) {
	var atServer []uint32
	w, other := webWorld(t, rendezvous.Hooks{Message: func(p *rendezvous.Player, _ rendezvous.Channel, data []byte) {
		atServer = append(atServer, binary.BigEndian.Uint32(data))
		if err := p.Send(0, data); err != nil {
			t.Error(err)
		}
	}})
	p := w.Join(peer.Config{}, predict.Vec3{})
	w.Meet(p, other)
	var sent []uint32
	talking := true
	p.Host.Every(100*time.Millisecond, func() {
		if data := binary.BigEndian.AppendUint32(nil, uint32(len(sent))); talking {
			sent = append(sent, uint32(len(sent)))
			if err := errors.Join(p.SendToServer(0, data), p.Send(other.ID(), 0, data)); err != nil {
				t.Error(err)
			}
		}
	})
	for range 3 {
		w.Run(15 * time.Second)
		unblock := blockUDP(w, p.Host)
		w.Within(6*time.Second, "falling back", func() bool {
			shown, _ := p.Player(other.ID())
			return p.Stats().Transport == peer.TransportWebSocket && p.Stats().Connected && shown.Age < 200*time.Millisecond
		})
		w.Run(47 * time.Second)
		unblock()
		w.Within(time.Minute, "returning", func() bool {
			return p.Stats().Transport == peer.TransportUDP && p.SeesDirect(other) && other.SeesDirect(p)
		})
	}
	talking = false
	w.Run(3 * time.Second)
	numbers := func(p *simtest.Player) (got []uint32) {
		for _, e := range p.Got(peer.EventMessage) {
			got = append(got, binary.BigEndian.Uint32(e.Data))
		}
		return got
	}
	if !slices.Equal(atServer, sent) || !slices.Equal(numbers(p), sent) || !slices.Equal(numbers(other), sent) {
		t.Errorf("of %d, the server got %d, %d came back and the other player got %d", len(sent), len(atServer), len(numbers(p)), len(numbers(other)))
	}
	if len(other.Got(peer.EventLeft)) > 0 {
		t.Error("it was seen to leave")
	}
}

func TestAStalledStreamQueuesNoStatesAndSendsNothingTwice(t *testing.T) {
	w, other := webWorld(t, rendezvous.Hooks{})
	p := w.Join(peer.Config{Transport: peer.TransportWebSocket}, predict.Vec3{})
	bystander := w.Join(peer.Config{Transport: peer.TransportWebSocket}, predict.Vec3{})
	for _, stall := range []time.Duration{2 * time.Second, 5 * time.Second} {
		w.Run(5 * time.Second)
		before, _ := p.Player(other.ID())
		w.Web.Stalled[p.Host] = true
		if hz := w.Rate(bystander, other, stall); hz < 14 {
			t.Errorf("another player was slowed to %.1f Hz", hz)
		}
		w.Web.Stalled[p.Host] = false
		w.Within(time.Second, "a fresh view", func() bool {
			shown, _ := p.Player(other.ID())
			return shown.Age < 200*time.Millisecond
		})
		if after, _ := p.Player(other.ID()); after.Updates-before.Updates > 8 {
			t.Errorf("%d states came out of a stall of %v", after.Updates-before.Updates, stall)
		}
	}

	bystander.Close()
	other.Close()
	w.Run(2 * time.Second)
	cost := func(stalled bool) int {
		before := w.Web.Bytes
		w.Server.Do("", func(r *rendezvous.Room) { _ = r.Player(p.ID()).Send(0, make([]byte, 40_000)) })
		w.Run(200 * time.Millisecond)
		w.Web.Stalled[p.Host] = stalled
		w.Run(2 * time.Second)
		w.Web.Stalled[p.Host] = false
		w.Run(2 * time.Second)
		return w.Web.Bytes - before
	}
	if plain, stalled := cost(false), cost(true); len(p.Got(peer.EventMessage)) != 2 || stalled > plain+500 {
		t.Errorf("a message took %d bytes, and %d across a stall", plain, stalled)
	}
}

func TestAWebSocketPeerOutlivesItsServer(t *testing.T) {
	w, other := webWorld(t, rendezvous.Hooks{})
	p := w.Join(peer.Config{Transport: peer.TransportWebSocket}, predict.Vec3{})
	w.Meet(p, other)
	w.StartServer()
	w.Run(8 * time.Second)
	if shown, _ := p.Player(other.ID()); len(p.Got(peer.EventReconnected)) != 1 || shown.Age > time.Second {
		t.Errorf("%+v", p.Log)
	}
}

func TestTransportsThatCannotWorkSayWhy(t *testing.T) {
	w, _ := webWorld(t, rendezvous.Hooks{})
	plain, _, _ := strings.Cut(w.Server.URL(""), "&web=")
	for want, cfg := range map[string]peer.Config{
		"--web-listen":                        {URL: plain, Transport: peer.TransportWebSocket},
		"ws://elsewhere/: connection refused": {URL: plain + "&web=ws://elsewhere/"},
		"that UDP can pass":                   {Transport: peer.TransportUDP},
	} {
		h := w.NewHost(simnet.HostConfig{})
		blockUDP(w, h)
		if _, err := w.TryJoin(h, cfg, predict.Vec3{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnIdentityCanBeGivenAsBytes(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1})
	identity, err := peer.NewIdentity()
	key, keyErr := peer.PublicKeyOf(identity)
	if err := errors.Join(err, keyErr); err != nil {
		t.Fatal(err)
	}
	w.Join(peer.Config{Identity: identity}, predict.Vec3{}).Crash()
	if p := w.Join(peer.Config{Identity: identity}, predict.Vec3{}); p.ID() != key.ID() || !p.Resumed() {
		t.Errorf("joined as %v, not as %v", p.ID(), key.ID())
	}
	for _, cfg := range []peer.Config{{Identity: bytes.ToUpper(identity)}, {Identity: identity, IdentityFile: "file"}} {
		if _, err := w.TryJoin(nil, cfg, predict.Vec3{}); !errors.Is(err, peer.ErrInvalidArgument) {
			t.Errorf("got %v", err)
		}
	}
}
