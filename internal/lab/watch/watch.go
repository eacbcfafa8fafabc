// Package watch is the live page of "throng swarm --watch".
package watch

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/internal/lab/localweb"
)

// Endless is the duration of a run that lasts until it is interrupted.
const Endless = 10_000 * time.Hour

const (
	maxViewers   = 16
	writeTimeout = 30 * time.Second
	// lastFrameTimeout is how long Close waits for a tab to take the last frame.
	lastFrameTimeout = 2 * time.Second
)

//go:embed page/*.html page/*.css page/*.js
var files embed.FS

// Page is a [live.Screen] that browsers on this machine connect to.
type Page struct {
	web     *localweb.Server
	life    context.Context // of the connections
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	viewers []*viewer
	closed  bool
}

// viewer is one browser tab. It is sent the newest frame whenever it is ready
// for one, so a slow tab holds nothing up.
type viewer struct {
	chosen int // the number of the player that it follows, or -1
	frame  []byte
	fresh  chan struct{} // closed with the page
}

// Listen serves the page on a loopback address.
func Listen(addr string) (*Page, error) {
	static, err := fs.Sub(files, "page")
	if err != nil {
		return nil, err
	}
	p, mux := new(Page), http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	mux.HandleFunc("GET /frames", p.stream)
	p.life, p.cancel = context.WithCancel(context.Background())
	if p.web, err = localweb.Listen(addr, mux); err != nil {
		p.cancel()
		return nil, err
	}
	return p, nil
}

// URL is where to point a browser.
func (p *Page) URL() string { return p.web.URL() }

// Close disconnects every browser, once it has been sent the last frame. Show must
// not be called afterwards.
func (p *Page) Close() error {
	p.mu.Lock()
	if !p.closed {
		for _, v := range p.viewers {
			close(v.fresh)
		}
	}
	p.closed = true
	p.mu.Unlock()
	defer time.AfterFunc(lastFrameTimeout, p.cancel).Stop()
	p.running.Wait()
	p.cancel()
	return p.web.Close()
}

// Focus implements [live.Screen].
func (p *Page) Focus(numbers []int) ([]int, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, v := range p.viewers {
		if v.chosen >= 0 && !slices.Contains(numbers, v.chosen) {
			numbers = append(numbers, v.chosen)
		}
	}
	return numbers, len(p.viewers) > 0
}

// Show implements [live.Screen].
func (p *Page) Show(f *live.Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, v := range p.viewers {
		v.frame = appendFrame(v.frame[:0], f, v.chosen)
		select {
		case v.fresh <- struct{}{}:
		default:
		}
	}
}

func (p *Page) admit() *viewer {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.viewers) == maxViewers || p.closed {
		return nil
	}
	v := &viewer{chosen: -1, fresh: make(chan struct{}, 1)}
	p.viewers = append(p.viewers, v)
	p.running.Add(1)
	return v
}

func (p *Page) dismiss(v *viewer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.viewers = slices.DeleteFunc(p.viewers, func(u *viewer) bool { return u == v })
	p.running.Done()
}

func (p *Page) stream(w http.ResponseWriter, r *http.Request) {
	v := p.admit()
	if v == nil {
		http.Error(w, "too many tabs are watching", http.StatusServiceUnavailable)
		return
	}
	defer p.dismiss(v)
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(p.life)
	defer cancel()
	p.running.Go(func() {
		defer cancel()
		p.readChoices(ctx, conn, v)
	})
	var frame []byte
	for err == nil {
		select {
		case <-ctx.Done():
			return
		case _, open := <-v.fresh:
			if !open {
				_ = conn.Close(websocket.StatusNormalClosure, "") // the tab may be gone already
				return
			}
		}
		p.mu.Lock()
		frame = append(frame[:0], v.frame...)
		p.mu.Unlock()
		timed, stop := context.WithTimeout(ctx, writeTimeout)
		err = conn.Write(timed, websocket.MessageBinary, frame)
		stop()
	}
}

// readChoices takes the number of the player that the tab follows, in decimal.
func (p *Page) readChoices(ctx context.Context, conn *websocket.Conn, v *viewer) {
	conn.SetReadLimit(16)
	for {
		_, text, err := conn.Read(ctx)
		if err != nil {
			return
		}
		number, err := strconv.Atoi(string(text))
		if err != nil {
			return
		}
		p.mu.Lock()
		v.chosen = number
		p.mu.Unlock()
	}
}
