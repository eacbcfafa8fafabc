package main

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/throngnet/throng/cmd/throng/arena"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/rendezvous"
)

// A host's port follows from its key, so that one file keeps its whole URL. These
// lie below the ports that systems hand out by themselves.
const firstPlayPort, playPorts = 20_000, 10_000

// loadKey settles which key file to use, and returns the port that goes with it, or
// zero. The game does not depend on a file that the user did not ask for.
func (o *playOptions) loadKey(stderr io.Writer) (port int, err error) {
	if o.ownKey {
		var dir string
		dir, err = os.UserConfigDir()
		o.keyFile = filepath.Join(dir, "throng", "play.key")
	}
	if err == nil && o.keyFile != "" {
		var key *keys.Server
		if key, err = keys.LoadOrCreateServer(o.keyFile, cryptorand.Reader); err == nil {
			public := key.Public()
			return firstPlayPort + int(binary.LittleEndian.Uint16(public[:]))%playPorts, nil
		}
	}
	if err != nil && o.ownKey {
		fmt.Fprintf(stderr, "The key cannot be kept, so friends will need a new URL after a restart: %v\n", err)
		o.keyFile, err = "", nil
	}
	return 0, err
}

func (o *playOptions) host(ctx context.Context, port int) (*rendezvous.Server, error) {
	rules := arena.Rules{Seed: rand.Uint64(), Monsters: o.monsters, Places: arena.FullHouse}
	server, err := listenPreferring(o.listen, port, func(addr string) (*rendezvous.Server, error) {
		return rendezvous.Listen(ctx, arena.Host(rendezvous.Config{Listen: addr, Advertise: o.advertise, KeyFile: o.keyFile}, rules))
	})
	if err != nil {
		return nil, err
	}
	if err := server.Open(arena.Room, math.MaxInt64, nil); err != nil {
		server.Close()
		return nil, err
	}
	return server, nil
}

// stopHosting gives the players a moment to hear that the game has stopped.
func stopHosting(server *rendezvous.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = server.Shutdown(ctx) // One who has not heard by then notices the silence.
}

// listenPreferring tries a certain port first, if addr leaves the choice open.
func listenPreferring[T any](addr string, port int, listen func(addr string) (*T, error)) (*T, error) {
	if name, asked, _ := net.SplitHostPort(addr); asked == "0" && port != 0 {
		if listener, err := listen(net.JoinHostPort(name, strconv.Itoa(port))); err == nil {
			return listener, nil
		}
	}
	return listen(addr)
}
