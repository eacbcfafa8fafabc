package driver

import (
	"context"
	"errors"
	"log"
	"slices"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// The fields that have a rule, and the kind of every entity.
const (
	ServerField = "health"
	TeamField   = "plan"
	OwnerField  = "hand"

	EntityKind rendezvous.EntityKind = 7
)

// Server is a game's server with one room.
type Server struct {
	server *rendezvous.Server
	room   string
	// heard is touched only by hooks, which run one at a time.
	heard []peer.Event
}

// ListenArgs is the part of rendezvous.Config that tests vary.
type ListenArgs struct {
	Listen, KeyFile, Room string
	RequireToken          bool
	ClusterListen         string
	ClusterJoin           []string
}

// Addresses says how to reach a server.
type Addresses struct{ URL, Listen, Cluster, SigningKey string }

// Room is what a server knows of its room.
type Room struct {
	Ready, RunsGame bool
	Nodes           int
	States          map[peer.ID]predict.State
	// Heard is the messages and actions that the hooks got, as a peer would see them.
	Heard []peer.Event
}

// SignArgs describes a token.
type SignArgs struct {
	SigningKey, Room string
	ID               peer.ID
}

// Sign makes a token as a game's backend does, with no server.
func (*Server) Sign(a SignArgs, token *string) error {
	signer, err := rendezvous.ParseTokenSigner(a.SigningKey)
	if err != nil {
		return err
	}
	*token, err = signer.Sign(a.ID, a.Room, time.Now().Add(time.Hour))
	return err
}

// Listen starts the server.
func (s *Server) Listen(a ListenArgs, at *Addresses) (err error) {
	s.room = a.Room
	s.server, err = rendezvous.Listen(context.Background(), rendezvous.Config{
		Listen:    a.Listen,
		KeyFile:   a.KeyFile,
		Admission: rendezvous.AdmissionConfig{RequireToken: a.RequireToken},
		Cluster:   rendezvous.ClusterConfig{Listen: a.ClusterListen, Join: a.ClusterJoin},
		Hooks:     rendezvous.Hooks{Tick: moveEntities, Message: s.message, Action: s.action},
		Room: rendezvous.RoomConfig{Fields: map[string]rendezvous.FieldRule{
			ServerField: {ServerOnly: true},
			TeamField:   {Audience: rendezvous.AudienceTeam},
			OwnerField:  {Audience: rendezvous.AudienceOwner},
		}},
	})
	if err != nil {
		return err
	}
	*at = Addresses{s.server.URL(a.Room), s.server.Addr().String(), s.server.ClusterAddr(), s.server.TokenSigner().Export()}
	return nil
}

func moveEntities(r *rendezvous.Room, elapsed time.Duration) {
	for e := range r.Awake() {
		s := e.State()
		s.Pos = s.Pos.Add(s.Vel.Scale(elapsed.Seconds()))
		if err := e.Move(s); err != nil {
			log.Fatal(err)
		}
	}
}

func (s *Server) message(from *rendezvous.Player, ch rendezvous.Channel, data []byte) {
	if r := from.Room(); !r.RunsGame() {
		if err := r.Forward(from, ch, data); err != nil {
			log.Fatal(err)
		}
		return
	}
	s.heard = append(s.heard, peer.Event{Kind: peer.EventMessage, ID: from.ID(), Channel: ch, Data: slices.Clone(data)})
}

func (s *Server) action(from *rendezvous.Player, _ rendezvous.RoomTime, data []byte) {
	s.heard = append(s.heard, peer.Event{Kind: peer.EventAction, ID: from.ID(), Data: slices.Clone(data)})
}

func (s *Server) inRoom(f func(*rendezvous.Room) error) error {
	err := errors.New("the room is not open")
	s.server.Do(s.room, func(r *rendezvous.Room) { err = f(r) })
	return err
}

func (s *Server) withPlayer(id peer.ID, f func(*rendezvous.Player) error) error {
	return s.inRoom(func(r *rendezvous.Room) error {
		p := r.Player(id)
		if p == nil {
			return rendezvous.ErrNoSuchPlayer
		}
		return f(p)
	})
}

func (s *Server) withEntity(id peer.ID, f func(rendezvous.Entity) error) error {
	return s.inRoom(func(r *rendezvous.Room) error {
		e, _ := r.Entity(id) // the zero Entity gives ErrNoSuchEntity
		return f(e)
	})
}

// Room reports the room, which is empty until it opens.
func (s *Server) Room(_ None, room *Room) error {
	stats := s.server.Stats()
	*room = Room{Ready: stats.Ready, Nodes: stats.Cluster.Nodes, States: map[peer.ID]predict.State{}}
	s.server.Do(s.room, func(r *rendezvous.Room) {
		room.RunsGame, room.Heard = r.RunsGame(), s.heard
		for p := range r.Players() {
			if state, ok := p.State(); ok {
				room.States[p.ID()] = state
			}
		}
	})
	return nil
}

// Field reads a player's field, and gives an empty value for none.
func (s *Server) Field(a Args, value *string) error {
	return s.withPlayer(a.ID, func(p *rendezvous.Player) error {
		b, _ := p.Field(a.Name)
		*value = string(b)
		return nil
	})
}

// SetField writes a field of the room, an entity or a player.
func (s *Server) SetField(a Args, _ *None) error {
	switch {
	case a.ID == 0:
		return s.inRoom(func(r *rendezvous.Room) error { return r.SetField(a.Name, a.Data) })
	case a.ID.IsEntity():
		return s.withEntity(a.ID, func(e rendezvous.Entity) error { return e.SetField(a.Name, a.Data) })
	}
	return s.withPlayer(a.ID, func(p *rendezvous.Player) error { return p.SetField(a.Name, a.Data) })
}

// Send sends a message to a player.
func (s *Server) Send(a Args, _ *None) error {
	return s.withPlayer(a.ID, func(p *rendezvous.Player) error { return p.Send(a.Channel, a.Data) })
}

// ActAround sends an action to everyone.
func (s *Server) ActAround(a Args, _ *None) error {
	return s.inRoom(func(r *rendezvous.Room) error { return r.ActAround(predict.Vec3{}, earshot, a.Data) })
}

// SetTeam puts a player in a team.
func (s *Server) SetTeam(a Args, _ *None) error {
	return s.withPlayer(a.ID, func(p *rendezvous.Player) error { p.SetTeam(a.Team); return nil })
}

// Teleport moves a player.
func (s *Server) Teleport(a Args, _ *None) error {
	return s.withPlayer(a.ID, func(p *rendezvous.Player) error { return p.Teleport(a.State) })
}

// Kick sends a player a last message, and removes it with Name as the reason.
func (s *Server) Kick(a Args, _ *None) error {
	return s.withPlayer(a.ID, func(p *rendezvous.Player) error {
		defer p.Kick(a.Name)
		return p.Send(0, []byte("goodbye"))
	})
}

// Spawn adds an entity with one field.
func (s *Server) Spawn(a Args, id *peer.ID) error {
	return s.inRoom(func(r *rendezvous.Room) error {
		e, err := r.Spawn(rendezvous.EntitySpec{Kind: EntityKind, State: a.State, Fields: map[string][]byte{a.Name: a.Data}})
		*id = e.ID()
		return err
	})
}

// Move gives an entity the state from which the next tick goes on.
func (s *Server) Move(a Args, _ *None) error {
	return s.withEntity(a.ID, func(e rendezvous.Entity) error { return e.Move(a.State) })
}

// Kill sets an entity's last field, announces Data as an action and removes the
// entity, all in one tick.
func (s *Server) Kill(a Args, _ *None) error {
	return s.inRoom(func(r *rendezvous.Room) error {
		e, _ := r.Entity(a.ID)
		defer e.Remove()
		return errors.Join(e.SetField(a.Name, a.Data), r.ActAround(e.State().Pos, earshot, a.Data))
	})
}

// Close stops the server.
func (s *Server) Close(Args, *None) error { return s.server.Close() }
