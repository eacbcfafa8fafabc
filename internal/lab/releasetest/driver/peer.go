package driver

import (
	"context"
	"errors"
	"log"
	"sync"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// Peer is a game with one player, who moves by its velocity.
type Peer struct {
	peer *peer.Peer

	mu     sync.Mutex
	state  predict.State
	events []peer.Event
}

// JoinArgs is the part of peer.Config that tests vary.
type JoinArgs struct {
	URL, IdentityFile, Token string
	Private                  bool
}

// Joined is the player's ID, or why the server refused it.
type Joined struct {
	ID      peer.ID
	Refusal peer.Refusal
}

// View is all that a game can see, and every event so far.
type View struct {
	Connected bool
	Refused   peer.RefusedError
	Team      peer.Team
	Players   map[peer.ID]peer.Player
	Entities  map[peer.ID]peer.Entity
	Fields    map[peer.ID]map[string]string
	Roster    []peer.Member
	Events    []peer.Event
}

// LoadID makes or opens an identity file.
func (*Peer) LoadID(path string, id *peer.ID) (err error) {
	*id, err = peer.LoadID(path)
	return err
}

// Join joins a room, and starts the game's frames.
func (p *Peer) Join(a JoinArgs, joined *Joined) (err error) {
	p.peer, err = peer.Join(context.Background(), peer.Config{
		URL: a.URL, IdentityFile: a.IdentityFile, Token: a.Token, Private: a.Private, Listen: "127.0.0.1:0",
	})
	if refused, ok := errors.AsType[*peer.RefusedError](err); ok {
		joined.Refusal = refused.Reason
		return nil
	}
	if err != nil {
		return err
	}
	joined.ID = p.peer.ID()
	go p.play()
	return nil
}

// play runs frames for as long as the process lives.
func (p *Peer) play() {
	last := time.Now()
	for now := range time.Tick(time.Second / 30) {
		p.frame(now.Sub(last))
		last = now
	}
}

func (p *Peer) frame(elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.peer.Events(nil) {
		p.events = append(p.events, e)
		if e.Kind == peer.EventTeleported {
			p.state = e.State
		}
	}
	p.state.Pos = p.state.Pos.Add(p.state.Vel.Scale(elapsed.Seconds()))
	if err := p.peer.SetState(p.state); err != nil && p.peer.Err() == nil {
		log.Fatal(err)
	}
}

// SetState gives the state from which the next frame goes on.
func (p *Peer) SetState(a Args, _ *None) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = a.State
	return nil
}

// Teleport jumps to a state.
func (p *Peer) Teleport(a Args, _ *None) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = a.State
	return p.peer.Teleport(a.State)
}

// Act sends an action to one player.
func (p *Peer) Act(a Args, _ *None) error { return p.peer.Act(a.ID, a.Data) }

// ActAround sends an action to everyone.
func (p *Peer) ActAround(a Args, _ *None) error { return p.peer.ActAround(earshot, a.Data) }

// Send sends a message to a player or the server.
func (p *Peer) Send(a Args, _ *None) error {
	if a.ID == 0 {
		return p.peer.SendToServer(a.Channel, a.Data)
	}
	return p.peer.Send(a.ID, a.Channel, a.Data)
}

// SetField writes one of the player's fields.
func (p *Peer) SetField(a Args, _ *None) error { return p.peer.SetField(a.Name, a.Data) }

// Close leaves the room.
func (p *Peer) Close(Args, *None) error { return p.peer.Close() }

// View reports what the game sees.
func (p *Peer) View(_ None, v *View) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	*v = View{
		Connected: p.peer.Stats().Connected,
		Team:      p.peer.Team(),
		Players:   map[peer.ID]peer.Player{},
		Entities:  map[peer.ID]peer.Entity{},
		Fields:    map[peer.ID]map[string]string{0: p.fields(0), p.peer.ID(): p.fields(p.peer.ID())},
		Roster:    p.peer.Roster(nil),
		Events:    p.events,
	}
	if refused, ok := errors.AsType[*peer.RefusedError](p.peer.Err()); ok {
		v.Refused = *refused
	}
	for _, other := range p.peer.Players(nil) {
		v.Players[other.ID], v.Fields[other.ID] = other, p.fields(other.ID)
	}
	for _, e := range p.peer.Entities(nil) {
		v.Entities[e.ID], v.Fields[e.ID] = e, p.fields(e.ID)
	}
	return nil
}

func (p *Peer) fields(id peer.ID) map[string]string {
	values := map[string]string{}
	for _, f := range p.peer.Fields(nil, id) {
		values[f.Name] = string(f.Value)
	}
	return values
}
