package peertest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func ExampleRun() {
	cfg := peertest.DefaultConfig()
	cfg.Players, cfg.Warmup, cfg.Duration = 20, 5*time.Second, 5*time.Second
	cfg.Sim = &peertest.Conditions{Latency: 40 * time.Millisecond, Loss: 0.02}

	report, err := peertest.Run(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("each peer shows", report.Visible.Min)
	fmt.Println("within the budget:", report.Upload.MaxKbps <= 128)
	// Output:
	// each peer shows 19
	// within the budget: true
}

func ExampleSim() {
	sim, err := peertest.NewSim(1, peertest.Conditions{Latency: 40 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	server, err := sim.Listen(rendezvous.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	var peers [2]*peer.Peer
	for i := range peers {
		if peers[i], err = sim.Join(peer.Config{URL: server.URL("")}); err != nil {
			log.Fatal(err)
		}
		defer peers[i].Close()
		sim.Every(time.Second/60, func() {
			if err := peers[i].SetState(predict.State{Pos: predict.Vec3{X: 10 * float64(i)}}); err != nil {
				log.Fatal(err)
			}
		})
	}
	sim.Run(5 * time.Second)

	for _, other := range peers[0].Players(nil) {
		fmt.Println(other.Pos.X, other.Path)
	}
	// Output: 10 direct
}
