package rendezvous

import (
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/cluster"
	"github.com/throngnet/throng/rendezvous/internal/messaging"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/rendezvous/internal/session"
)

// Player is a member of a room. It may be used only inside a hook or
// [Server.Do]. It stays the same value when the player resumes; once the player
// has left, the methods that change it do nothing.
type Player struct {
	// Data is the game's own. It starts as what [AdmissionConfig.Authorize] returned, and
	// lasts through drops and resumes. It is never sent, even to another node of a cluster,
	// and is set to nil after [Hooks.Left] has run for [LeftMoved].
	Data any

	room    *Room
	state   *room.Player
	member  *cluster.Member
	session *session.Session // nil while it is absent, or on another node
	lane    *lane            // of all its sessions, since its mailbox has buffers from there
	leaving bool             // it is gone, but its Left hook can still send to it
	mailbox messaging.Mailbox
}

// ID returns the player's ID.
func (p *Player) ID() ID { return p.state.ID() }

// Room returns the player's room.
func (p *Player) Room() *Room { return p.room }

// PublicKey returns the key that the player has proved to hold. Keep accounts by
// this rather than by ID, which has only 63 bits. It is zero for a player who is
// known only through a cluster's node of the first release.
func (p *Player) PublicKey() PublicKey { return p.state.Description().Key }

// Profile returns what the player sent when it last connected. Do not change it.
func (p *Player) Profile() []byte { return p.state.Description().Profile }

// Connected is false within a player's grace, and after it has left.
func (p *Player) Connected() bool { return !p.state.Description().Absent && !p.state.Gone() }

// Returning reports whether the player's peer connected again by itself, in the
// middle of its game: after a restart of the server, [Hooks.Joined] runs for such
// players too. It is the peer's own claim, so grant nothing of value on it.
func (p *Player) Returning() bool { return p.state.Description().Returning }

// Connection is the quality of the path between a player and the server.
type Connection struct {
	// RTT is the smoothed round trip.
	RTT time.Duration
	// Loss is the share of the player's last hundred or so packets that did not arrive.
	Loss float64
}

// Connection returns the latest measurements of the player's path. Calling it also
// starts a new measurement of the round trip, at most twice a second. It is false unless
// the player is connected to this node. RTT is only an estimate until one round trip
// after the player has connected. A cheat can make both figures look worse than they
// are.
func (p *Player) Connection() (Connection, bool) {
	if p.session == nil {
		return Connection{}, false
	}
	if !p.room.shard.lanes.serving { // This is CanSee, which changes nothing.
		p.session.Probe()
	}
	return Connection{RTT: p.session.RTT(), Loss: p.session.Loss()}, true
}

// Spectator reports whether the player sees without being seen.
func (p *Player) Spectator() bool { return p.state.Description().Spectator }

// Team returns the player's team.
func (p *Player) Team() Team { return p.state.Description().Team }

// SetTeam puts the player in a team, whose fields it then sees.
func (p *Player) SetTeam(t Team) { p.member.SetTeam(t) }

// SetAlwaysVisible shows the player to everyone, at any distance, as far as
// [Hooks.CanSee] allows. With that hook it makes a party, whose members see each
// other anywhere. A viewer has room for 50 such players beyond its pool.
func (p *Player) SetAlwaysVisible(always bool) { p.member.SetAlwaysVisible(always) }

// SetImportant makes everyone who shows the player get its states more often, as suits a
// vehicle or a flag carrier: about as often as if it were twice as near, up to 4 Hz. The
// extra states come by the feed. The setting is stored with the player's fields, so the
// error is [ErrTooLarge] if they are full.
func (p *Player) SetImportant(important bool) error {
	var mark []byte
	if important {
		mark = []byte{1}
	}
	if p.state.Gone() {
		return nil
	}
	return fieldError(p.member.SetField(fields.Important, mark))
}

// State returns the newest state that the player has reported. It is false until
// the first. Players report about once a second, unless
// [RoomConfig.MinReportRate] asks for more. Where moves are checked, a
// spectator's states move only its camera, and do not show here.
func (p *Player) State() (predict.State, bool) {
	sample, placed := p.state.Sample()
	return p.room.shard.cfg.Space.FromState(sample.State()), placed
}

// StateAt returns where the player was at a moment, for refereeing a hit. Past
// the newest report it is carried forward by at most 250 ms. In a room with a
// [RoomConfig.MinReportRate] it reaches 1.5 s back from that report; in any
// other it is false for a moment before it.
func (p *Player) StateAt(at RoomTime) (predict.State, bool) {
	s, ok := p.state.StateAt(at)
	return p.room.shard.cfg.Space.FromState(s), ok
}

// Teleport moves the player, whose game is told by an event. Until it obeys,
// its reports are ignored.
func (p *Player) Teleport(s predict.State) error {
	standard, err := game.Standard(p.room.shard.cfg.Space, &s)
	if err == nil && !p.state.Gone() {
		p.member.Teleport(wire.SampleOf(&standard))
	}
	return err
}

// Parent returns the player or entity that this player rides on, or zero.
func (p *Player) Parent() ID { return room.ParentOf(p.state) }

// SetSpeedLimit gives the player, such as a driver, its own limit in place of
// [RoomConfig.SpeedLimit]. Zero goes back to the room's, and infinity is no limit.
// Riders need none, because they are checked against their seats. The setting is stored
// with the player's fields, and takes 10 of their bytes.
func (p *Player) SetSpeedLimit(limit float64) error {
	var value []byte
	if !(limit >= 0) {
		return invalidf("speed limit", "%v is not zero or more", limit)
	} else if limit > 0 {
		value = wire.AppendSpeedLimit(nil, p.room.shard.cfg.Space.ToMetres(limit))
	}
	if p.state.Gone() {
		return nil
	}
	return fieldError(p.member.SetField(fields.SpeedLimit, value))
}

// Field returns one of the player's fields. Do not change the value, which is
// valid until the field is next written.
func (p *Player) Field(name string) ([]byte, bool) { return p.state.Fields().Get(name) }

// SetField writes a copy of value to one of the player's fields, or deletes it
// for nil. Writing what is there already costs nothing. A player has up to 256
// fields, with names of up to 64 bytes, and 4 KiB of names and values in all.
func (p *Player) SetField(name string, value []byte) error {
	if p.state.Gone() {
		return fmt.Errorf("%w: %v has left", ErrNoSuchPlayer, p.ID())
	}
	if err := fields.CheckUnreserved(name); err != nil {
		return fieldError(err)
	}
	return fieldError(p.member.SetField(name, value))
}

// Kick removes the player from the room at once. Its peer gets the messages sent
// so far, and then the reason; those that it has not confirmed within 15 seconds
// go to [Hooks.Unconfirmed]. It may join again.
func (p *Player) Kick(reason string) {
	p.room.shard.lanes.whenTogether(p.room.lane, func() { p.kick(reason) })
}

func (p *Player) kick(reason string) {
	switch {
	case p.state.Gone():
	case p.state.Local():
		p.remove(LeftKicked, wire.Closed{Reason: secure.CodeDenied, Text: reason})
	default:
		p.member.Kick(reason)
	}
}

// Ban is [Server.Ban] for this player.
func (p *Player) Ban(reason string) {
	s := p.room.shard
	s.lanes.whenTogether(p.room.lane, func() { s.setBan(p.ID(), true, reason) })
}
