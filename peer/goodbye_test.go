package peer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func TestShortMessagesRideOnTheGoodbye(t *testing.T) {
	for seed := range uint64(8) {
		var heard []string
		w := simtest.New(t, simtest.Config{Seed: seed, Server: rendezvous.Config{Hooks: rendezvous.Hooks{
			Message: func(_ *rendezvous.Player, _ rendezvous.Channel, data []byte) { heard = append(heard, string(data)) },
			Left:    func(_ *rendezvous.Player, why rendezvous.LeaveReason) { heard = append(heard, why.String()) },
		}}})
		a, b := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 1})
		w.Meet(a, b)
		w.Run(time.Second + time.Duration(seed)*37*time.Millisecond)
		succeed(t, a.SendToServer(0, []byte("save")))
		succeed(t, a.Send(b.ID(), 0, []byte("gg")))
		succeed(t, a.Close())
		w.Run(time.Second)
		if got := b.Got(peer.EventMessage); !slices.Equal(heard, []string{"save", "quit"}) || len(got) != 1 {
			t.Errorf("seed %d: the server heard %q, and the other player %v", seed, heard, got)
		}
	}
}
