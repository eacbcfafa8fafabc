package arena

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/throngnet/throng/peer"
)

//go:embed page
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

// toTab is a message to the browser. One field is set.
type toTab struct {
	Welcome *welcome `json:",omitempty"`
	Scene   *scene   `json:",omitempty"`
	Error   string   `json:",omitempty"`
}

type welcome struct {
	Name, Invite          string
	HalfWidth, HalfHeight float64
	Walls                 []wall
	Portals, Depots       []vec
}

func (p *Page) serveTab(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	p.tabs.Add(1)
	defer p.tabs.Done()
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = ws.CloseNow() }()
	ws.SetReadLimit(1024)
	if err := p.play(ctx, ws); err != nil {
		_ = send(ctx, ws, toTab{Error: err.Error()}) // the tab may be what failed
	}
}

func send(ctx context.Context, ws *websocket.Conn, message toTab) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return wsjson.Write(ctx, ws, message)
}

// play waits for a name, joins, and runs the game at 60 frames a second.
func (p *Page) play(ctx context.Context, ws *websocket.Conn) error {
	if err := send(ctx, ws, toTab{Welcome: &welcome{p.Name, p.Invite, halfWidth, halfHeight, walls, portals, depots}}); err != nil {
		return err
	}
	var name string
	if err := wsjson.Read(ctx, ws, &name); err != nil {
		return err
	}
	c, err := join(ctx, p.Peer, name)
	if err != nil {
		return err
	}
	defer c.peer.Close()

	inputs, failed, done := make(chan input), make(chan error, 1), make(chan struct{})
	defer close(done)
	go func() {
		for {
			var in input
			if err := wsjson.Read(ctx, ws, &in); err != nil {
				failed <- err
				return
			}
			select {
			case inputs <- in:
			case <-done:
				return
			}
		}
	}()

	ticker := time.NewTicker(time.Second / 60)
	defer ticker.Stop()
	var held, next input
	for {
		select {
		case err := <-failed:
			return err
		case held = <-inputs:
			// A tap between two frames still counts.
			next = input{held.X, held.Y, held.Aim, held.Fire || next.Fire, held.Dash || next.Dash}
		case <-ticker.C:
			s, err := c.frame(next)
			if err != nil {
				return err
			}
			if err := send(ctx, ws, toTab{Scene: s}); err != nil {
				return err
			}
			next = held
		}
	}
}
