package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/cmd/throng/arena"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/localweb"
	"github.com/throngnet/throng/internal/udp"
	"github.com/throngnet/throng/peer"
)

type playOptions struct {
	url, name, listen, advertise, page, keyFile string
	bots                                        int
	monsters, open, ownKey                      bool
}

func newPlayCommand() *cobra.Command {
	var o playOptions
	cmd := &cobra.Command{
		Use:   "play [URL]",
		Short: "Play a small arena shooter in the browser",
		Long: `Play a top-down shooter. A real peer runs in this process, and a page on
localhost draws it. Each tab of that page is one player.

With no URL it starts a server and bots, and prints how a friend joins.
With the URL that another "throng play" printed, it joins that game.
That URL stays the same, so friends rejoin a restarted host by themselves.`,
		Example: `  throng play
  throng play --bots 200 --name Ada
  throng play 'throng://192.168.1.20:40123/arena?key=...'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if o.url = args[0]; o.url == "" {
					return usagef("the URL is empty; leave it out to host a game")
				}
				for _, name := range []string{"monsters", "advertise", "key-file"} {
					if cmd.Flags().Changed(name) {
						return usagef("--%s is for whoever hosts the game, and cannot go with a URL", name)
					}
				}
				if !cmd.Flags().Changed("bots") {
					o.bots = 0
				}
			}
			o.ownKey = !cmd.Flags().Changed("key-file")
			return o.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.name, "name", "", "the name that the title screen offers")
	f.IntVar(&o.bots, "bots", 6, "how many bots to run; with a URL, none unless given")
	f.BoolVar(&o.monsters, "monsters", true, "send waves of monsters")
	f.StringVar(&o.listen, "listen", ":0", "the server's UDP `HOST:PORT`; peers bind the same HOST")
	f.StringVar(&o.advertise, "advertise", "", "the `HOST:PORT` at which friends reach the server (default: its LAN address)")
	f.StringVar(&o.keyFile, "key-file", "", "`FILE` that keeps the host's key, or empty for a new key (default: throng/play.key among your settings)")
	f.StringVar(&o.page, "page", "127.0.0.1:0", "the page's `HOST:PORT`, on loopback")
	f.BoolVar(&o.open, "open", true, "open the page in a browser, if run from a terminal")
	return cmd
}

func (o *playOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	if o.bots < 0 || o.bots >= arena.FullHouse {
		return usagef("--bots is %d, and must be from 0 to %d", o.bots, arena.FullHouse-1)
	}
	iface, _, err := net.SplitHostPort(o.listen)
	if err != nil {
		return usagef("--listen: %w", err)
	}
	if _, _, err := net.SplitHostPort(o.page); err != nil {
		return usagef("--page: %w", err)
	}
	cfg, port := peer.Config{URL: o.url, Listen: net.JoinHostPort(iface, "0")}, 0
	if o.url == "" {
		if port, err = o.loadKey(stderr); err != nil {
			return err
		}
		server, err := o.host(ctx, port)
		if err != nil {
			return err
		}
		defer stopHosting(server)
		cfg.URL = server.URL(arena.Room)
	} else if err := arena.Check(ctx, cfg); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	page := &arena.Page{Peer: cfg, Name: o.name, Invite: fmt.Sprintf("throng play %q", cfg.URL)}
	web, err := listenPreferring(o.page, port, func(addr string) (*localweb.Server, error) { return localweb.Listen(addr, page.Handler(ctx)) })
	if err != nil {
		return fmt.Errorf("--page: %w", err)
	}
	fmt.Fprintf(stdout, "Play at %s\nA friend joins with: %s\n", web.URL(), page.Invite)
	if o.open {
		openBrowser(stdout, web.URL())
	}
	runBots(ctx, cfg, o.bots, stderr)
	err = web.Close()
	page.Wait()
	return err
}

// runBots returns when ctx has ended and every bot has left. Their sockets share a
// few goroutines, as a swarm's do, since hundreds that each woke for every datagram
// would take the whole machine.
func runBots(ctx context.Context, cfg peer.Config, count int, stderr io.Writer) {
	const joinEvery = 10 * time.Millisecond
	pool := udp.NewPool(udp.PoolOptions{Workers: min(runtime.GOMAXPROCS(0), 1+count/32), Rate: 48})
	defer pool.Close()
	var bots sync.WaitGroup
	failures := log.New(stderr, "", 0)
	for n := 0; n < count && ctx.Err() == nil; n++ {
		bots.Go(func() {
			socket, err := pool.Listen(cfg.Listen)
			if err == nil {
				err = arena.Bot(host.With(ctx, host.Env{Host: socket}), cfg, n)
			}
			if err != nil && ctx.Err() == nil {
				failures.Print(err)
			}
		})
		time.Sleep(joinEvery)
	}
	<-ctx.Done()
	bots.Wait()
}

// openBrowser ignores failure, since the address has been printed anyway.
func openBrowser(stdout io.Writer, url string) {
	if !isTerminal(stdout) {
		return
	}
	cmd := exec.Command("xdg-open", url)
	switch runtime.GOOS {
	case "darwin":
		cmd = exec.Command("open", url)
	case "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", url)
	}
	go func() { _ = cmd.Run() }()
}
