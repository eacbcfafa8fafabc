package arena

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/throngnet/throng/peer"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var page embed.FS

// Page serves the game to browsers on this machine. A browser cannot send UDP,
// so each tab is given a peer in this process, and only draws and sends keys.
type Page struct {
	Peer   peer.Config
	Name   string // offered on the title screen
	Invite string // the command by which a friend joins

	tabs sync.WaitGroup
}

// Handler returns the page's routes, whose games last until ctx ends. The caller
// must keep other hosts and origins away from them.
func (p *Page) Handler(ctx context.Context) http.Handler {
	files, err := fs.Sub(page, "page")
	must(err)
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /play", func(w http.ResponseWriter, r *http.Request) { p.serveTab(ctx, w, r) })
	return mux
}

// Wait returns once every tab's player has left.
func (p *Page) Wait() { p.tabs.Wait() }

func (p *Page) serveTab(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	p.tabs.Add(1)
	defer p.tabs.Done()
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = ws.CloseNow() }()
	ws.SetReadLimit(1024)
	t := &tab{ws: ws}
	// The tab keeps its player's identity, so that after a reload it is the same player.
	if err := p.play(ctx, t, r.FormValue("identity")); err != nil && ctx.Err() == nil {
		_ = t.send(ctx, toTab{Error: err.Error(), Retry: mayPass(err)}) // the tab may be what failed
	}
}

// play waits for a name, joins, and runs the game.
func (p *Page) play(ctx context.Context, t *tab, identity string) error {
	cfg := p.Peer
	if cfg.Identity == nil && cfg.IdentityFile == "" {
		if identity == "" {
			fresh, err := peer.NewIdentity()
			if err != nil {
				return err
			}
			identity = string(fresh)
		}
		cfg.Identity = []byte(identity)
	}
	if err := t.send(ctx, toTab{Welcome: &welcome{p.Name, p.Invite, identity, levels[0]}}); err != nil {
		return err
	}
	var name string
	if err := wsjson.Read(ctx, t.ws, &name); err != nil {
		return err
	}
	c, err := join(ctx, cfg, profile{Name: name})
	if err != nil {
		return err
	}
	defer c.peer.Close()
	return t.run(ctx, c)
}

// mayPass reports whether joining may work if it is tried again in a moment.
func mayPass(err error) bool {
	if refused, ok := errors.AsType[*peer.RefusedError](err); ok {
		return slices.Contains([]peer.Refusal{peer.RefusedServerFull, peer.RefusedRoomFull, peer.RefusedAddressRate, peer.RefusedIdentityRate}, refused.Reason)
	}
	return errors.Is(err, peer.ErrUnreachable)
}
