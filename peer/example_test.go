package peer_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// Two players meet on a server in the same process.
func Example() {
	ctx := context.Background()
	server, err := rendezvous.Listen(ctx, rendezvous.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	join := func(at predict.Vec3) *peer.Peer {
		p, err := peer.Join(ctx, peer.Config{URL: server.URL(""), Listen: "127.0.0.1:0"})
		if err != nil {
			log.Fatal(err)
		}
		if err := p.SetState(predict.State{Pos: at}); err != nil {
			log.Fatal(err)
		}
		return p
	}
	ada, bob := join(predict.Vec3{}), join(predict.Vec3{X: 3, Y: 4})
	defer ada.Close()
	defer bob.Close()

	var players []peer.Player
	for len(players) == 0 { // a game does this once a frame
		time.Sleep(time.Second / 60)
		players = ada.Players(players[:0])
	}
	fmt.Println(players[0].ID == bob.ID(), players[0].Pos)
	// Output: true {3 4 0}
}

// A refusal has a reason for the game, and words for the player.
func ExampleRefusedError() {
	ctx := context.Background()
	server, err := rendezvous.Listen(ctx, rendezvous.Config{Listen: "127.0.0.1:0", GameVersion: "1.1"})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	_, err = peer.Join(ctx, peer.Config{URL: server.URL(""), Listen: "127.0.0.1:0", GameVersion: "1.0"})
	var refused *peer.RefusedError
	if errors.As(err, &refused) && refused.Reason == peer.RefusedGameVersion {
		fmt.Println("Please update:", refused.Text)
	}
	// Output: Please update: the server runs game version "1.1", and this is "1.0"
}
