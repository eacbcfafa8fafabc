package rendezvous_test

import (
	"fmt"
	"log"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// Two wolves walk east for 5 m. Only the one near a player is awake to do it.
func ExampleRoom_Awake() {
	const wolf = 1
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	hooks := rendezvous.Hooks{
		Opened: func(r *rendezvous.Room) {
			for _, y := range []float64{10, 5000} {
				_, err := r.Spawn(rendezvous.EntitySpec{Kind: wolf, State: predict.State{Pos: predict.Vec3{Y: y}}})
				check(err)
			}
		},
		Tick: func(r *rendezvous.Room, elapsed time.Duration) {
			for e := range r.Awake() {
				s := e.State()
				s.Vel.X = 4
				if s.Pos.X += s.Vel.X * elapsed.Seconds(); s.Pos.X >= 5 {
					s.Pos.X, s.Vel.X = 5, 0
				}
				check(e.Move(s))
			}
		},
	}

	// A game would call rendezvous.Listen and peer.Join.
	sim, err := peertest.NewSim(1, peertest.Conditions{})
	check(err)
	server, err := sim.Listen(rendezvous.Config{Hooks: hooks})
	check(err)
	defer server.Close()
	p, err := sim.Join(peer.Config{URL: server.URL("")})
	check(err)
	defer p.Close()
	check(p.SetState(predict.State{}))
	sim.Run(3 * time.Second)

	for _, e := range p.Entities(nil) {
		fmt.Printf("the player sees a wolf at %.0f, %.0f\n", e.Pos.X, e.Pos.Y)
	}
	server.Do("", func(r *rendezvous.Room) {
		for e := range r.Entities() {
			fmt.Println("the server has one at", e.State().Pos)
		}
	})
	// Output:
	// the player sees a wolf at 5, 10
	// the server has one at {5 10 0}
	// the server has one at {0 5000 0}
}
