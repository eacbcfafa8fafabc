package rendezvous_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/rendezvous"
)

// The game opens a room for each lobby code. A mistyped code opens nothing, and a lobby
// that nobody comes to closes by itself.
func Example_lobby() {
	type lobby struct{ mode string }
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	hooks := rendezvous.Hooks{
		Admit: func(r rendezvous.Request) error {
			if r.NewRoom {
				return errors.New("there is no lobby with that code")
			}
			return nil
		},
		Joined: func(p *rendezvous.Player) {
			check(p.Room().Send(0, fmt.Appendf(nil, "%s has joined", p.Profile())))
		},
	}

	// A game would call rendezvous.Listen and peer.Join.
	sim, err := peertest.NewSim(1, peertest.Conditions{})
	check(err)
	server, err := sim.Listen(rendezvous.Config{Hooks: hooks, Room: rendezvous.RoomConfig{MaxPlayers: 4}})
	check(err)
	defer server.Close()

	// Any goroutine can do this, such as the handler of an HTTP request.
	check(server.Open("K7QF", time.Minute, func(r *rendezvous.Room) { r.Data = &lobby{mode: "duel"} }))
	check(server.Open("W2XM", time.Minute, func(r *rendezvous.Room) { r.Data = &lobby{mode: "race"} }))
	list := func() {
		for _, code := range server.Rooms() {
			server.Do(code, func(r *rendezvous.Room) { fmt.Printf("%s: %s, %d of 4\n", code, r.Data.(*lobby).mode, r.Len()) })
		}
	}
	list()

	_, err = sim.Join(peer.Config{URL: server.URL("K7QE")})
	fmt.Println(err)
	p, err := sim.Join(peer.Config{URL: server.URL("K7QF"), Profile: []byte("Ada")})
	check(err)
	defer p.Close()
	sim.Run(2 * time.Minute)
	for _, e := range p.Events(nil) {
		if e.Kind == peer.EventMessage {
			fmt.Printf("%s\n", e.Data)
		}
	}
	list()
	// Output:
	// K7QF: duel, 0 of 4
	// W2XM: race, 0 of 4
	// server refused: there is no lobby with that code
	// Ada has joined
	// K7QF: duel, 1 of 4
}
