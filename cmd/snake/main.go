// Command snake is a browser game, and an example of one. It uses only Throng's public
// packages and the JavaScript package. Run it in a clone, and open the link it prints:
//
//	go run ./cmd/snake
//
// Each player moves its own snake, and the server decides who eats and who dies. Read
// rules.go first, then referee.go, and then bot.go or page/main.js for a player.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/throngnet/throng/rendezvous"
)

// maxBots leaves the arena room for people.
const maxBots = maxPlayers / 2

func main() {
	log.SetFlags(0)
	listen := flag.String("listen", ":8080", "the `HOST:PORT` of the page; 127.0.0.1:8080 keeps it to this machine")
	bots := flag.Int("bots", 16, "how many native bots play")
	built := flag.String("package", "", "a `FOLDER` with the built JavaScript package (default: build it from the clone)")
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("snake: unexpected argument %q", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, *listen, *bots, *built); err != nil {
		log.Fatal("snake: ", err)
	}
}

func run(ctx context.Context, listen string, bots int, built string) error {
	if bots < 0 || bots > maxBots {
		return fmt.Errorf("--bots is %d, and must be from 0 to %d", bots, maxBots)
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	game := &referee{wall: arenaRadius, rest: maxRest}
	server, err := rendezvous.Listen(ctx, game.config())
	if err != nil {
		return err
	}
	defer server.Close()
	site, err := newSite(ctx, server, built)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var playing sync.WaitGroup
	defer playing.Wait()
	defer stop()
	for i := range bots {
		playing.Go(func() {
			if err := runBot(ctx, server.URL(""), botName(i)); ctx.Err() == nil {
				log.Printf("the bot %s has stopped: %v", botName(i), err)
			}
		})
	}

	own, _ := net.InterfaceAddrs() // Without them there is still the link for this machine.
	fmt.Print(invitation(listener.Addr().(*net.TCPAddr), own))
	web := &http.Server{Handler: site, ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute}
	context.AfterFunc(ctx, func() { web.Close() })
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// invitation gives the links to a listener, on a machine with some addresses of its own.
func invitation(listening *net.TCPAddr, own []net.Addr) string {
	if !listening.IP.IsUnspecified() {
		return fmt.Sprintf("Play at http://%v/\n", listening)
	}
	text := fmt.Sprintf("Play at http://localhost:%d/\n", listening.Port)
	for _, addr := range own {
		if network, ok := addr.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			text += fmt.Sprintf("Friends on your network join at http://%v:%d/\n", network.IP, listening.Port)
		}
	}
	return text
}
