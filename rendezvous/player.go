package rendezvous

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

// Player is a member of a room. It may be used only inside a hook or
// [Server.Do]. It stays the same value when the player resumes; once the player
// has left, the methods that change it do nothing.
type Player struct {
	// What an ADD needs comes first, to share cache lines.
	id          ID
	token       keys.PlayerToken
	sample      wire.Sample // the newest, if placed
	card        punch.CandidateSet
	team        Team
	linkVersion uint8
	private     bool
	placed      bool // it has reported a state
	spectator   bool
	absent      bool // it has dropped, and is within its grace
	gone        bool
	local       bool // it is, or last was, connected to this node
	hadFields   bool // ever; it spares an ADD a look at them
	departure   wire.Departure
	handle      pool.Handle

	// revision counts the changes that viewers must be told of. The other two
	// are its value at the last change that needs a whole ADD, or a new offer.
	revision, describedAt, movedAt revision

	room      *Room
	session   *session // nil while it is absent, or on another node
	demand    demand
	targeted  []*Player // by these, who get spare links
	graceEnd  time.Duration
	hurriedAt time.Duration // its neighbours are not hurried again before this
	size      float64       // metres

	key         PublicKey // zero if only a node of the first release has seen it
	incarnation wire.Incarnation
	run         wire.Run
	serial      uint32
	returning   bool
	leaving     bool // it is gone, but its Left hook can still send to it
	profile     []byte

	movement movement
	talk     playerTalk
	cluster  playerCluster
	conduct  conduct
}

type revision uint32

// addPlayer puts a player in the table, unseen until it is placed.
func (r *Room) addPlayer(id ID) *Player {
	p := &Player{id: id, room: r, handle: r.world.Add(uint64(id))}
	for int(p.handle) >= len(r.players) {
		r.players, r.pulses = append(r.players, p), append(r.pulses, pulse{})
	}
	r.players[p.handle], r.pulses[p.handle], r.byID[id] = p, pulse{}, p
	r.world.SetLinkable(p.handle, false)
	p.initTalk()
	return p
}

// forget takes a player out of the table, and so off every screen.
func (r *Room) forget(p *Player, why wire.Departure) {
	p.SetAlwaysVisible(false)
	p.gone, p.departure, p.targeted = true, why, nil
	r.world.Remove(p.handle)
	delete(r.byID, p.id)
	r.rosterChanged(p)
	if r.Len() == 0 {
		r.core.roomsAt = r.core.now
	}
}

// touch has viewers look at the player again, each at its next flush.
func (p *Player) touch() {
	if p.gone {
		return
	}
	p.room.revised(p)
	p.room.core.clusterChanged(p)
}

// redescribe has every viewer sent a whole ADD again.
func (p *Player) redescribe() {
	p.touch()
	p.describedAt = p.revision
}

// setCard takes the player's addresses, and has its links offered again if they changed.
func (p *Player) setCard(card punch.CandidateSet) {
	if card == p.card {
		return
	}
	p.card = card
	p.room.world.SetLinkable(p.handle, !card.Private())
	p.touch()
	p.movedAt = p.revision
	if s := p.session; s != nil {
		s.feed.reoffer = true
		p.room.core.hurryRound(s, 0)
	}
	p.room.hurryNeighbours(p)
}

// setHidden takes a player off screens, or puts it back.
func (p *Player) setHidden(spectator, absent bool) {
	if p.spectator == spectator && p.absent == absent {
		return
	}
	p.spectator, p.absent, p.departure = spectator, absent, wire.OutOfView
	if absent {
		p.departure = wire.TimedOut
	}
	p.room.world.SetHidden(p.handle, spectator || absent)
	p.touch()
	p.room.rosterChanged(p)
	p.room.hurryNeighbours(p)
}

// ID returns the player's ID.
func (p *Player) ID() ID { return p.id }

// Room returns the player's room.
func (p *Player) Room() *Room { return p.room }

// Profile returns what the player sent when it last connected. Do not change it.
func (p *Player) Profile() []byte { return p.profile }

// Connected is false within a player's grace, and after it has left.
func (p *Player) Connected() bool { return !p.absent && !p.gone }

// Returning reports whether the player's peer connected again by itself, in the
// middle of its game: after a restart of the server, [Hooks.Joined] runs for such
// players too. It is the peer's own claim, so grant nothing of value on it.
func (p *Player) Returning() bool { return p.returning }

// Spectator reports whether the player sees without being seen.
func (p *Player) Spectator() bool { return p.spectator }

// Team returns the player's team.
func (p *Player) Team() Team { return p.team }

// SetTeam puts the player in a team, whose fields it then sees.
func (p *Player) SetTeam(t Team) {
	if p.gone || p.team == t || p.forwardTeam(t) {
		return
	}
	p.team = t
	p.redescribe()
	p.room.rosterChanged(p)
	p.room.hurryNeighbours(p)
	if s := p.session; s != nil {
		s.feed.retell = true
		p.room.core.hurryRound(s, 0)
	}
}

// SetAlwaysVisible shows the player to everyone, at any distance, as far as
// [Hooks.CanSee] allows. With that hook it makes a party, whose members see each
// other anywhere. A viewer has room for 50 such players beyond its pool.
func (p *Player) SetAlwaysVisible(always bool) {
	r := p.room
	i := slices.Index(r.always, p.handle)
	switch {
	case p.gone || always == (i >= 0):
		return
	case always:
		r.always = append(r.always, p.handle)
	default:
		r.always = slices.Delete(r.always, i, i+1)
	}
	p.touch()
}

// Kick removes the player from the room at once. Its peer gets the messages sent
// so far, and then the reason; those that it has not confirmed within 15 seconds
// go to [Hooks.Unconfirmed]. It may join again.
func (p *Player) Kick(reason string) {
	if !p.gone && !p.forwardKick(reason) {
		p.room.core.remove(p, LeftKicked, wire.Closed{Reason: secure.CodeDenied, Text: reason})
	}
}
