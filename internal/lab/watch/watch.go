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
)

//go:embed page
var files embed.FS

// Page is a [live.Screen] that browsers on this machine connect to.
type Page struct {
	web     *localweb.Server
	closing context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	viewers []*viewer
}

// viewer is one browser tab. It is sent the newest frame whenever it is ready
// for one, so a slow tab holds nothing up.
type viewer struct {
	seat  int // or -1
	frame []byte
	fresh chan struct{}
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
	p.closing, p.cancel = context.WithCancel(context.Background())
	if p.web, err = localweb.Listen(addr, mux); err != nil {
		p.cancel()
		return nil, err
	}
	return p, nil
}

// URL is where to point a browser.
func (p *Page) URL() string { return p.web.URL() }

// Close disconnects every browser.
func (p *Page) Close() error {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	err := p.web.Close()
	p.running.Wait()
	return err
}

// Focus implements [live.Screen].
func (p *Page) Focus(seats []int) ([]int, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, v := range p.viewers {
		if v.seat >= 0 && !slices.Contains(seats, v.seat) {
			seats = append(seats, v.seat)
		}
	}
	return seats, len(p.viewers) > 0
}

// Show implements [live.Screen].
func (p *Page) Show(f *live.Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, v := range p.viewers {
		v.frame = appendFrame(v.frame[:0], f, v.seat)
		select {
		case v.fresh <- struct{}{}:
		default:
		}
	}
}

func (p *Page) admit() *viewer {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.viewers) == maxViewers || p.closing.Err() != nil {
		return nil
	}
	v := &viewer{seat: -1, fresh: make(chan struct{}, 1)}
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
	ctx, cancel := context.WithCancel(p.closing)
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
		case <-v.fresh:
		}
		p.mu.Lock()
		frame = append(frame[:0], v.frame...)
		p.mu.Unlock()
		timed, stop := context.WithTimeout(ctx, writeTimeout)
		err = conn.Write(timed, websocket.MessageBinary, frame)
		stop()
	}
}

// readChoices takes the seat that the tab looks through, as a decimal number.
func (p *Page) readChoices(ctx context.Context, conn *websocket.Conn, v *viewer) {
	conn.SetReadLimit(16)
	for {
		_, text, err := conn.Read(ctx)
		if err != nil {
			return
		}
		seat, err := strconv.Atoi(string(text))
		if err != nil {
			return
		}
		p.mu.Lock()
		v.seat = seat
		p.mu.Unlock()
	}
}
