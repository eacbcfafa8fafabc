//go:build linux

package main

import (
	"context"
	"errors"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

// Throng chooses its rates itself, from where the players stand. So its
// endpoints are a whole room of real peers, which also play with each other, and
// its hub is the last to join. What the hub says to the server is counted too.
var throngLibrary = library{"throng", "Throng", true, openRoom, newThrongHub}

type throngPlayer struct {
	*peer.Peer
	*walker
}

func joinRoom(ctx context.Context, url, listen string, w *walker) (throngPlayer, error) {
	p, err := peer.Join(ctx, peer.Config{URL: url, Listen: listen})
	if err != nil {
		return throngPlayer{}, err
	}
	return throngPlayer{p, w}, p.SetState(w.at(0))
}

func (p throngPlayer) frame(n int) error { return p.SetState(p.at(n)) }

// awaitLinks returns once p has that many working links.
func (p throngPlayer) awaitLinks(ctx context.Context, links int) error {
	var shown []peer.Player
	for {
		working := 0
		shown = p.Players(shown[:0])
		for _, other := range shown {
			if link, ok := p.Link(other.ID); ok && (link.Reason == peer.ReasonDirect || link.Reason == peer.ReasonBusy) {
				working++
			}
		}
		if working == links {
			return nil
		}
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

type throngHub struct {
	throngPlayer
	url   string
	links int
}

func newThrongHub(links int, url []byte) (side, error) {
	return &throngHub{url: string(url), links: links}, nil
}

func (h *throngHub) connect(ctx context.Context) (err error) {
	if h.throngPlayer, err = joinRoom(ctx, h.url, hubAddr.String(), newWalker(h.links, h.links)); err != nil {
		return err
	}
	return h.awaitLinks(ctx, h.links)
}

func (h *throngHub) updates() (n uint64) {
	for _, other := range h.Players(nil) {
		n += uint64(other.Updates)
	}
	return n
}

type throngRoom struct {
	players []throngPlayer
	hub     peer.ID
}

func openRoom(ctx context.Context, links int) (side, []byte, error) {
	server, err := rendezvous.Listen(ctx, rendezvous.Config{Listen: serverAddr.String()})
	if err != nil {
		return nil, nil, err
	}
	room := &throngRoom{}
	for link := range links {
		p, err := joinRoom(ctx, server.URL(""), endpointAddr(link).String(), newWalker(link, links))
		if err != nil {
			return nil, nil, err
		}
		room.players = append(room.players, p)
	}
	for _, p := range room.players {
		if err := p.awaitLinks(ctx, links-1); err != nil {
			return nil, nil, err
		}
	}
	return room, []byte(server.URL("")), nil
}

func (r *throngRoom) connect(ctx context.Context) error {
	for _, p := range r.players {
		if err := p.awaitLinks(ctx, len(r.players)); err != nil {
			return err
		}
	}
	strangers := map[peer.ID]bool{}
	for _, other := range r.players[0].Players(nil) {
		strangers[other.ID] = true
	}
	for _, p := range r.players {
		delete(strangers, p.ID())
	}
	if len(strangers) != 1 {
		return errors.New("the room holds no hub, or more than one")
	}
	for r.hub = range strangers {
	}
	return nil
}

func (r *throngRoom) frame(n int) error {
	for _, p := range r.players {
		if err := p.frame(n); err != nil {
			return err
		}
	}
	return nil
}

func (r *throngRoom) updates() (n uint64) {
	for _, p := range r.players {
		if hub, ok := p.Player(r.hub); ok {
			n += uint64(hub.Updates)
		}
	}
	return n
}
