package rendezvous_test

import (
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// The shooter decides what it hit on its own screen, and the server checks that it could
// have. Only the server writes health.
func Example_refereedHits() {
	const bodyRadius = 0.4 // metres
	type claim struct {
		Victim rendezvous.ID
		Yaw    float64
	}
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}

	var cfg rendezvous.Config
	cfg.Room.MinReportRate = 16 // The server then keeps a history of each player.
	cfg.Room.Fields = map[string]rendezvous.FieldRule{"hp": {ServerOnly: true}}
	cfg.Hooks.Joined = func(p *rendezvous.Player) { check(p.SetField("hp", []byte{100})) }
	cfg.Hooks.Action = func(shooter *rendezvous.Player, at rendezvous.RoomTime, data []byte) {
		var shot claim
		if _, err := binary.Decode(data, binary.BigEndian, &shot); err != nil {
			return // A player can send anything.
		}
		victim := shooter.Room().Player(shot.Victim)
		if victim == nil || victim == shooter {
			return
		}
		from, known := shooter.StateAt(at)
		seen, recent := victim.SeenBy(shooter, at)
		ray, toVictim := cfg.Space.Facing(shot.Yaw, 0), seen.Pos.Sub(from.Pos)
		miss := toVictim.Sub(ray.Scale(max(0, toVictim.Dot(ray)))).Len()
		// A game would also check walls, range and the rate of fire. The comparison is
		// written so that a yaw which is not a number fails it.
		hit := known && recent && miss <= bodyRadius+seen.Tolerance
		if hp, ok := victim.Field("hp"); ok && hit {
			check(victim.SetField("hp", []byte{hp[0] - min(hp[0], 25)}))
		}
		fmt.Println("the server accepts it:", hit)
	}

	// A game would call rendezvous.Listen and peer.Join.
	sim, err := peertest.NewSim(1, peertest.Conditions{Latency: 40 * time.Millisecond})
	check(err)
	server, err := sim.Listen(cfg)
	check(err)
	defer server.Close()
	players, err := sim.JoinAll([]peer.Config{{URL: server.URL("")}, {URL: server.URL("")}})
	check(err)
	shooter, runner := players[0], players[1]
	defer shooter.Close()
	defer runner.Close()
	sim.Every(time.Second/60, func() {
		check(shooter.SetState(predict.State{}))
		check(runner.SetState(predict.State{Pos: predict.Vec3{X: 30, Y: 5 * sim.Elapsed().Seconds()}, Vel: predict.Vec3{Y: 5}}))
	})
	sim.Run(3 * time.Second)

	for _, degreesWide := range []float64{0, 5} {
		drawn, _ := shooter.Player(runner.ID())
		yaw := math.Atan2(drawn.Pos.Y, drawn.Pos.X) + degreesWide*math.Pi/180
		data, err := binary.Append(nil, binary.BigEndian, claim{Victim: drawn.ID, Yaw: yaw})
		check(err)
		fmt.Printf("the shooter claims a hit, aiming %v° wide\n", degreesWide)
		check(shooter.Act(0, data)) // ID zero is the server.
		sim.Run(time.Second)
		hp, _ := shooter.Field(runner.ID(), "hp")
		fmt.Println("the runner's health:", hp[0])
	}
	// Output:
	// the shooter claims a hit, aiming 0° wide
	// the server accepts it: true
	// the runner's health: 75
	// the shooter claims a hit, aiming 5° wide
	// the server accepts it: false
	// the runner's health: 75
}
