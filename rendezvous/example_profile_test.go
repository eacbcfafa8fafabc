package rendezvous_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/rendezvous"
)

// A player's profile is loaded before it joins and saved when it leaves, and no hook
// waits for the database.
func Example_savedProfile() {
	type profile struct{ gold int }
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}

	// One goroutine does the database's work in order, so that a player who comes
	// straight back loads what was saved when it left. Here the database is a map.
	database := map[rendezvous.PublicKey]profile{}
	work := make(chan func(), 100_000) // a place for every player, so that Left does not block
	var worker sync.WaitGroup
	worker.Go(func() {
		for job := range work {
			if job == nil {
				return
			}
			job()
		}
	})

	var cfg rendezvous.Config
	cfg.Admission.Authorize = func(ctx context.Context, r rendezvous.Request) (any, error) {
		loaded := make(chan profile, 1)
		work <- func() { loaded <- database[r.PublicKey] }
		select {
		case saved := <-loaded:
			return &saved, nil // This becomes the player's Data.
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	cfg.Hooks.Joined = func(p *rendezvous.Player) { fmt.Println("joined with", p.Data.(*profile).gold, "gold") }
	cfg.Hooks.Message = func(from *rendezvous.Player, _ rendezvous.Channel, _ []byte) { from.Data.(*profile).gold += 10 }
	cfg.Hooks.Left = func(p *rendezvous.Player, _ rendezvous.LeaveReason) {
		key, latest := p.PublicKey(), *p.Data.(*profile) // The job may not touch p.
		work <- func() { database[key] = latest }
	}

	// A game would call rendezvous.Listen and peer.Join.
	sim, err := peertest.NewSim(1, peertest.Conditions{})
	check(err)
	server, err := sim.Listen(cfg)
	check(err)
	dir, err := os.MkdirTemp("", "profile")
	check(err)
	defer os.RemoveAll(dir)
	for range 2 {
		p, err := sim.Join(peer.Config{URL: server.URL(""), IdentityFile: filepath.Join(dir, "identity")})
		check(err)
		check(p.SendToServer(0, []byte("open the chest")))
		sim.Run(time.Second)
		check(p.Close())
		sim.Run(time.Second)
	}

	// Left has run for everyone once the server has stopped. Then the saves finish.
	check(server.Shutdown(context.Background()))
	work <- nil
	worker.Wait()
	for _, saved := range database {
		fmt.Println("saved with", saved.gold, "gold")
	}
	// Output:
	// joined with 0 gold
	// joined with 10 gold
	// saved with 20 gold
}
