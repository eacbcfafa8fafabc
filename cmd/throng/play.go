package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os/exec"
	"runtime"
	"sync"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/cmd/throng/arena"
	"github.com/throngnet/throng/internal/lab/localweb"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

type playOptions struct {
	url, name, listen, advertise, page string
	bots                               int
	monsters, open                     bool
}

func newPlayCommand() *cobra.Command {
	var o playOptions
	cmd := &cobra.Command{
		Use:   "play [URL]",
		Short: "Play a small arena shooter in the browser",
		Long: `Play a top-down shooter. A real peer runs in this process, and a page on
localhost draws it. Each tab of that page is one player.

With no URL it starts a server and bots, and prints how a friend joins.
With the URL that another "throng play" printed, it joins that game.`,
		Example: `  throng play
  throng play --bots 20 --name Ada
  throng play 'throng://192.168.1.20:40123/arena?key=...'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if o.url = args[0]; o.url == "" {
					return usagef("the URL is empty; leave it out to host a game")
				}
				for _, name := range []string{"monsters", "advertise"} {
					if cmd.Flags().Changed(name) {
						return usagef("--%s is for whoever hosts the game, and cannot go with a URL", name)
					}
				}
				if !cmd.Flags().Changed("bots") {
					o.bots = 0
				}
			}
			return o.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.name, "name", "", "the name that the title screen offers")
	f.IntVar(&o.bots, "bots", 6, "how many bots to run; with a URL, none unless given")
	f.BoolVar(&o.monsters, "monsters", true, "send waves of monsters")
	f.StringVar(&o.listen, "listen", ":0", "the server's UDP `HOST:PORT`; peers bind the same HOST")
	f.StringVar(&o.advertise, "advertise", "", "the `HOST:PORT` at which friends reach the server (default: its LAN address)")
	f.StringVar(&o.page, "page", "127.0.0.1:0", "the page's `HOST:PORT`, on loopback")
	f.BoolVar(&o.open, "open", true, "open the page in a browser, if run from a terminal")
	return cmd
}

func (o *playOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	if o.bots < 0 || o.bots >= arena.MaxPlayers {
		return usagef("--bots is %d, and must be from 0 to %d", o.bots, arena.MaxPlayers-1)
	}
	host, _, err := net.SplitHostPort(o.listen)
	if err != nil {
		return usagef("--listen: %w", err)
	}
	if _, _, err := net.SplitHostPort(o.page); err != nil {
		return usagef("--page: %w", err)
	}
	cfg := peer.Config{URL: o.url, Listen: net.JoinHostPort(host, "0")}
	if o.url == "" {
		rules := arena.Rules{Seed: rand.Uint64(), Monsters: o.monsters}
		server, err := rendezvous.Listen(ctx, arena.Host(rendezvous.Config{Listen: o.listen, Advertise: o.advertise}, rules))
		if err != nil {
			return err
		}
		defer server.Close()
		cfg.URL = server.URL(arena.Room)
	} else if err := arena.Check(ctx, cfg); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	page := &arena.Page{Peer: cfg, Name: o.name, Invite: fmt.Sprintf("throng play %q", cfg.URL)}
	web, err := localweb.Listen(o.page, page.Handler(ctx))
	if err != nil {
		return fmt.Errorf("--page: %w", err)
	}
	fmt.Fprintf(stdout, "Play at %s\nA friend joins with: %s\n", web.URL(), page.Invite)

	var bots sync.WaitGroup
	failures := log.New(stderr, "", 0)
	for n := range o.bots {
		bots.Go(func() {
			if err := arena.Bot(ctx, cfg, n); err != nil && ctx.Err() == nil {
				failures.Print(err)
			}
		})
	}
	if o.open {
		openBrowser(stdout, web.URL())
	}
	<-ctx.Done()
	err = web.Close()
	page.Wait()
	bots.Wait()
	return err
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
