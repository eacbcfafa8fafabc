package simtest

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/stream"
)

// Web stands in for WebSockets. They have the world's latency, and lose nothing.
type Web struct {
	// Stalled is the peers whose connections pass nothing either way, for now.
	Stalled map[*simnet.Host]bool
	// Bytes counts what has been sent either way.
	Bytes int

	network *simnet.Network
	latency time.Duration
	servers map[string]*stream.Mux
	port    uint16
	dials   []func()
}

// On returns a context in which a peer or a server on a host uses these WebSockets.
func (w *Web) On(ctx context.Context, h *simnet.Host) context.Context {
	return stream.With(ctx, webHost{w, h})
}

type webHost struct {
	*Web
	host *simnet.Host
}

func (w webHost) Listening(url string, m *stream.Mux) {
	if url == "" {
		return
	}
	if len(w.servers) == 0 {
		w.network.Every(4*time.Millisecond, func() {
			for ; len(w.dials) > 0; w.dials = w.dials[1:] {
				w.dials[0]()
			}
		})
	}
	w.servers[url] = m
}

func (w webHost) Dial(url string, near *stream.Stream) {
	// A dial is made inside a step, where the network cannot be touched.
	w.dials = append(w.dials, func() { w.connect(url, near) })
}

func (w webHost) connect(url string, near *stream.Stream) {
	server, ok := w.servers[url]
	if !ok {
		near.End(errors.New("connection refused"))
		return
	}
	w.port++
	far := server.Open(netip.AddrPortFrom(w.host.Addr().Addr(), w.port), false)
	w.network.After(4*w.latency, func() { w.carry(near, far) }) // TCP and HTTP take a round trip each.
	w.carry(far, near)
}

// carry passes on what one end sends, until that ends.
func (w webHost) carry(out, in *stream.Stream) {
	if !w.Stalled[w.host] {
		var batch [][]byte
		for data := out.Next(); data != nil; data = out.Next() {
			batch, w.Bytes = append(batch, data), w.Bytes+len(data)
		}
		ended := out.Err() != nil
		if len(batch) > 0 || ended {
			w.network.After(w.latency, func() {
				for _, data := range batch {
					in.Deliver(data)
				}
				if ended {
					in.End(io.EOF)
				}
			})
		}
		if ended {
			return
		}
	}
	w.network.After(4*time.Millisecond, func() { w.carry(out, in) })
}
