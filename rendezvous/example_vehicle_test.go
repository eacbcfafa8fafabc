package rendezvous_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// A truck is its driver's own state. A passenger rides on the driver, so everyone draws
// the two together, and the server lets the driver go faster than a walker.
func Example_vehicle() {
	const walkingLimit, drivingLimit = 7, 30 // metres a second
	seat := predict.State{Pos: predict.Vec3{X: -2, Z: 1}}
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}

	var cfg rendezvous.Config
	cfg.Room.SpeedLimit = walkingLimit
	cfg.Hooks.Message = func(from *rendezvous.Player, _ rendezvous.Channel, data []byte) {
		if string(data) == "drive" { // A game would check that there is a truck to take.
			check(errors.Join(from.SetSpeedLimit(drivingLimit), from.SetImportant(true)))
		}
	}

	// A game would call rendezvous.Listen and peer.Join.
	sim, err := peertest.NewSim(1, peertest.Conditions{Latency: 40 * time.Millisecond})
	check(err)
	server, err := sim.Listen(cfg)
	check(err)
	defer server.Close()
	join := peer.Config{URL: server.URL("")}
	players, err := sim.JoinAll([]peer.Config{join, join, join})
	check(err)
	driver, passenger, bystander := players[0], players[1], players[2]
	defer passenger.Close()
	defer bystander.Close()

	const frame = time.Second / 60
	var truck predict.State
	me, riding, speed := seat, false, 0.0
	sim.Every(frame, func() {
		truck.Yaw += speed / 50 * frame.Seconds() // It follows a circle with a radius of 50 m.
		truck.Vel = predict.Vec3{X: math.Cos(truck.Yaw), Y: math.Sin(truck.Yaw)}.Scale(speed)
		truck.Pos = truck.Pos.Add(truck.Vel.Scale(frame.Seconds()))
		if driver.Err() == nil {
			check(driver.SetState(truck))
		}
		check(bystander.SetState(predict.State{Pos: predict.Vec3{Y: 50}}))

		if !riding {
			check(passenger.SetState(me))
		} else if me, err = passenger.SetStateOn(driver.ID(), seat); err != nil {
			fmt.Println("the passenger is on foot again")
			riding, me.Vel = false, predict.Vec3{}
		}
	})
	sim.Run(2 * time.Second) // The driver must be in the passenger's view.

	riding = true
	check(driver.SendToServer(0, []byte("drive")))
	sim.Run(time.Second)
	speed = 20
	sim.Run(5 * time.Second)
	drawnTruck, _ := bystander.Player(driver.ID())
	drawnRider, _ := bystander.Player(passenger.ID())
	fmt.Printf("the bystander sees a truck at %.0f m/s\n", drawnTruck.Vel.Len())
	fmt.Println("the passenger rides on it:", drawnRider.Parent == driver.ID())
	fmt.Printf("the seat is %.2f m from the driver, and is drawn %.2f m away\n", seat.Pos.Len(), drawnRider.Pos.Sub(drawnTruck.Pos).Len())

	check(driver.Close())
	sim.Run(2 * time.Second)
	// Output:
	// the bystander sees a truck at 20 m/s
	// the passenger rides on it: true
	// the seat is 2.24 m from the driver, and is drawn 2.24 m away
	// the passenger is on foot again
}
