package peer_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// cueCounts sums the counts of a player's cues by their size.
func cueCounts(p *simtest.Player) map[int]int {
	counts := map[int]int{}
	for _, e := range p.Got(peer.EventCue) {
		counts[len(e.Data)] += e.Count
	}
	return counts
}

func TestCuesArePromptNearbyAndMergedFartherOff(t *testing.T) {
	var blind peer.ID
	w := simtest.New(t, simtest.Config{Seed: 1, Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		CanSee: func(viewer, _ *rendezvous.Player) bool { return viewer.ID() != blind },
	}}})
	// The crowd keeps the far listeners in slow tiers.
	all := talkers(w, make([]peer.Config, 8)...)
	a, at := all[0], func(y float64) predict.Vec3 { return predict.Vec3{Y: y} }
	near := []*simtest.Player{all[1], w.Join(peer.Config{}, at(30)), w.Join(peer.Config{Private: true}, at(20)), w.Join(peer.Config{Spectator: true}, at(20))}
	far := []*simtest.Player{w.Join(peer.Config{}, at(90)), w.Join(peer.Config{Private: true}, at(-90))}
	for _, y := range []float64{101, 102, 103, 104, 105, 106, 107, 108, 109, 111, 112, 113} {
		w.Join(peer.Config{}, at(y))
		w.Join(peer.Config{}, at(-y))
	}
	deaf := []*simtest.Player{a, all[2], all[3], w.Join(peer.Config{}, at(110)), w.Join(peer.Config{Private: true}, at(110))}
	blind = all[2].ID()
	all[3].Block(a.ID())
	for _, p := range far {
		succeed(t, p.SetWeight(a.ID(), 0.001))
	}
	w.Run(4 * time.Second)

	for i := range 5 {
		succeed(t, a.Cue(100, fmt.Append(nil, "shot", i)))
		succeed(t, a.Cue(100, []byte("step")))
		w.Run(2*simtest.Latency + 65*time.Millisecond)
		for n, p := range near {
			p.Log = p.Events(p.Log)
			if got := texts(p, peer.EventCue); len(got) != 2*(i+1) || got[2*i] != fmt.Sprint("shot", i) {
				t.Fatalf("after shot %d, near listener %d has %q", i, n, got)
			}
		}
	}
	w.Run(1500 * time.Millisecond)
	for n, p := range far {
		if counts, events := cueCounts(p), len(p.Got(peer.EventCue)); counts[5] != 5 || counts[4] != 5 || events > 6 {
			t.Errorf("far listener %d counted %v in %d events", n, counts, events)
		}
	}
	for n, p := range deaf {
		wantTexts(t, fmt.Sprint("deaf listener ", n), texts(p, peer.EventCue))
	}
}

func TestCuesNeedNoServerOnDirectLinks(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, peer.Config{}, peer.Config{})
	w.ServerHost.Crash()
	succeed(t, players[0].Cue(10, []byte("step")))
	w.Run(200 * time.Millisecond)
	wantTexts(t, "the listener", texts(players[1], peer.EventCue), "step")
}

func TestCuesAndUnreliableMessagesRefuseWithACause(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, peer.Config{}, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	sent := 0
	for ; a.Cue(10, make([]byte, peer.MaxAction)) == nil; sent++ {
	}
	for a.SendUnreliable(players[2].ID(), make([]byte, peer.MaxUnreliable)) == nil {
	}
	for i, c := range []struct{ got, want error }{
		{a.Cue(10, nil), peer.ErrQueueFull},
		{b.Cue(10, make([]byte, peer.MaxAction+1)), peer.ErrTooLarge},
		{b.Cue(0, nil), peer.ErrInvalidArgument},
		{a.SendUnreliable(0, nil), peer.ErrQueueFull},
		{b.SendUnreliable(0, make([]byte, peer.MaxUnreliable+1)), peer.ErrTooLarge},
		{b.SendUnreliable(b.ID(), nil), peer.ErrNoSuchPlayer},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d gave %v, want %v", i, c.got, c.want)
		}
	}
	if w.Run(2 * time.Second); cueCounts(b)[peer.MaxAction] != sent {
		t.Errorf("%v of %d accepted cues were counted", cueCounts(b), sent)
	}
}

func TestTheRoomCapsAndRefusesBroadcasts(t *testing.T) {
	var hooked []string
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{MaxActionRadius: 3}, Hooks: rendezvous.Hooks{
		CheckAction: func(p *rendezvous.Player, radius float64, data []byte) bool {
			if string(data) == "cheat" {
				p.Kick("no")
			}
			return radius == 3 && string(data) != "spam"
		},
		Action: func(_ *rendezvous.Player, _ rendezvous.RoomTime, data []byte) { hooked = append(hooked, string(data)) },
	}}})
	players := talkers(w, make([]peer.Config, 3)...)
	for _, text := range []string{"spam", "bang", "cheat"} {
		succeed(t, players[0].ActAround(1000, []byte(text)))
	}
	w.Run(300 * time.Millisecond)
	wantTexts(t, "the hook", hooked, "bang")
	wantTexts(t, "the player at 2 m", texts(players[1], peer.EventAction), "bang")
	wantTexts(t, "the player at 4 m", texts(players[2], peer.EventAction))
}

func TestUnreliableMessagesTakeEveryPath(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Unreliable: func(from *rendezvous.Player, _ rendezvous.RoomTime, data []byte) {
			succeed(t, from.SendUnreliable(data))
		},
	}}})
	players := talkers(w, peer.Config{}, peer.Config{}, peer.Config{Private: true})
	a := players[0]
	for _, c := range []struct {
		to, from peer.ID
		receiver *simtest.Player
	}{{players[1].ID(), a.ID(), players[1]}, {players[2].ID(), a.ID(), players[2]}, {0, 0, a}} {
		// First comes a second of voice, and then the largest message.
		var want [][]byte
		for n := range uint32(50) {
			want = append(want, serial(n, 40))
		}
		want = append(want, serial(50, peer.MaxUnreliable))
		for _, data := range want {
			succeed(t, a.SendUnreliable(c.to, data))
			w.Run(20 * time.Millisecond)
		}
		w.Run(250 * time.Millisecond)
		got := c.receiver.Got(peer.EventUnreliable)
		if len(got) != len(want) {
			t.Fatalf("%d of %d messages to %v came", len(got), len(want), c.to)
		}
		for n, e := range got {
			if e.ID != c.from || !bytes.Equal(e.Data, want[n]) {
				t.Errorf("message %d to %v came from %v with %d bytes", n, c.to, e.ID, len(e.Data))
			}
		}
	}
}

func TestARidersCuesReachViewersWhoMuteIt(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, make([]peer.Config, 3)...)
	driver, rider, viewer := players[0], players[1], players[2]
	rider.Manual = true
	w.Every(simtest.Frame, func() {
		_, err := rider.SetStateOn(driver.ID(), predict.State{})
		succeed(t, err)
	})
	w.Run(10 * time.Second)
	succeed(t, rider.Cue(30, []byte("shot")))
	w.Run(200 * time.Millisecond)
	wantTexts(t, "the viewer", texts(viewer, peer.EventCue), "shot")
}
