package cluster

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/tiers"
)

const (
	// A shared room stays open this long without players of this node's, for a
	// joiner to arrive, and for others to copy what only this node has.
	roomLinger = 5 * time.Second
	// catchUpPatience is how long a room's first joiner here is put off while the
	// room is copied from other nodes.
	catchUpPatience = 2 * time.Second
	// The players of a node that has gone, called orphans, stay on screens this long
	// while they find another.
	orphanLife = 20 * time.Second
)

// Game is what a replica asks of whoever runs its room.
type Game interface {
	// Disconnect ends the connection, if any, of a player who has a newer one on another
	// node. Unless why is nil, the peer is told. Departed follows once the player is remote.
	Disconnect(p *room.Player, why *wire.Closed)
	Departed(*room.Player)
	// Deliver and Kick do what the game on another node has asked.
	Deliver(to *room.Player, ch game.Channel, data []byte)
	Kick(p *room.Player, reason string)
	// Undelivered takes a message from another node for a player who has just left.
	Undelivered(to game.ID, ch game.Channel, data []byte)
	// Forwarded takes a player's message that its node has passed to the leader.
	Forwarded(from *room.Player, ch game.Channel, data []byte)
	// TookOver says that this node has become the room's leader.
	TookOver()
}

// Replica keeps one room in step with the other nodes that have it open. It implements
// [room.Observer].
type Replica struct {
	node    *Node
	name    string
	room    *room.Room
	game    Game
	key     mesh.RoomKey
	opened  game.RoomTime
	shares  []*share
	members room.Table[Member]

	keepUntil, catchUpBy time.Duration
	dirty                []*Member // local players with changes to send
	orphans              []*Member
	expireAt             time.Duration

	leader    *share // nil while this node runs the game
	following bool   // the leader's copy of the game has begun to come
	whole     bool   // this node has had the game's state
	resyncing bool   // entities that the copy does not mention will go
}

// share is a room as another node has it.
type share struct {
	replica *Replica
	link    *link
	key     mesh.RoomKey
	opened  game.RoomTime
	whole   bool // its players have all been described

	// A node of the first release may spell the room's name in another way. It is
	// then told of the room under that spelling too, with a key of its own.
	spelling string
	ownKey   mesh.RoomKey // by which that node names this share

	follows  bool // it takes the game from this node, and has these versions
	fields   fields.Version
	entities entity.Version
}

// Open starts to replicate a new room, whose observer is r.
func (n *Node) Open(r *Replica, name string, state *room.Room, g Game) {
	now := n.Pace.Now
	n.lastKey++
	*r = Replica{
		node: n, name: name, room: state, game: g, key: n.lastKey, opened: n.Pace.RoomTime(),
		keepUntil: now + roomLinger, catchUpBy: now + catchUpPatience,
	}
	n.replicas, n.byName[name], n.byKey[r.key] = append(n.replicas, r), r, r
	for _, l := range n.links {
		for _, open := range l.rooms[name] {
			r.opened = max(r.opened, open.At+1)
		}
	}
	n.Announce(r.opening())
	for _, l := range n.links {
		for _, open := range l.rooms[name] {
			r.share(l, &open)
		}
	}
	r.whole = r.leader == nil
	if n.lostAt != 0 && now-n.lostAt < orphanLife || slices.ContainsFunc(n.links, n.silent) {
		n.blindUntil = now + wire.PlayerTimeout
	}
}

// CaughtUp reports whether this node knows enough of a room to admit a player to
// it. If not, it starts to find out.
func (n *Node) CaughtUp(name string) bool {
	if !n.ready {
		return false
	}
	if n.byName[name] == nil {
		if !slices.ContainsFunc(n.links, func(l *link) bool { return len(l.rooms[name]) > 0 }) {
			return true
		}
		n.Host.OpenRoom(name)
	}
	r := n.byName[name]
	r.keepUntil = n.Pace.Now + roomLinger
	return n.Pace.Now >= r.catchUpBy || r.whole && !slices.ContainsFunc(r.shares, func(s *share) bool { return !s.whole && !n.silent(s.link) })
}

func (r *Replica) opening() *mesh.Open { return &mesh.Open{Name: r.name, Key: r.key, At: r.opened} }

// Close tells the other nodes that the room has closed here.
func (r *Replica) Close() {
	n := r.node
	r.FlushGame()
	n.Announce(&mesh.Close{Name: r.name})
	for _, s := range r.shares {
		s.closeAlias()
	}
	n.replicas = slices.DeleteFunc(n.replicas, func(other *Replica) bool { return other == r })
	delete(n.byName, r.name)
	delete(n.byKey, r.key)
}

// Shared reports whether another node has the room open.
func (r *Replica) Shared() bool { return len(r.shares) > 0 }

// Idle reports whether a room with no local players can close. Ticks says that the game
// has a tick, and so memory of its own, which no other node could take over.
func (r *Replica) Idle(ticks bool) bool {
	if r.room.Len() == 0 {
		return len(r.shares) == 0 || r.node.Pace.Now >= r.keepUntil
	}
	return (!ticks || !r.Leads()) && r.node.Pace.Now >= r.keepUntil
}

// share starts telling a node of this node's players in the room.
func (r *Replica) share(l *link, open *mesh.Open) {
	n, s := r.node, &share{replica: r, link: l, key: open.Key, opened: open.At, spelling: open.Name, ownKey: r.key}
	if s.spelling != r.name {
		n.lastKey++
		s.ownKey, n.byKey[n.lastKey] = n.lastKey, r
		l.send(&mesh.Open{Name: s.spelling, Key: s.ownKey, At: r.opened})
	}
	r.shares = append(r.shares, s)
	for p := range r.room.Players() {
		// The players of a node that has crashed may be about to turn up there.
		if m := r.Member(p); m.home == nil || n.silent(m.home.link) {
			m.introduce(s)
		}
	}
	s.send(&mesh.Mark{Step: mesh.PlayersWhole})
	r.elect()
}

func (s *share) closeAlias() {
	if s.spelling != s.replica.name {
		delete(s.replica.node.byKey, s.ownKey)
		s.link.send(&mesh.Close{Name: s.spelling})
	}
}

func (r *Replica) unshare(l *link, spelling string) {
	i := slices.IndexFunc(r.shares, func(s *share) bool { return s.link == l && s.spelling == spelling })
	if i < 0 {
		return
	}
	s := r.shares[i]
	r.shares = slices.Delete(r.shares, i, i+1)
	s.closeAlias()
	for p := range r.room.Players() {
		if m := r.Member(p); m.home == s {
			m.orphan()
		}
	}
	r.elect()
}

// expireOrphans gives orphans the time-out and the grace that their own node would have.
func (r *Replica) expireOrphans() {
	now := r.node.Pace.Now
	if len(r.orphans) == 0 || now < r.expireAt {
		return
	}
	r.expireAt = now + time.Second
	r.orphans = slices.DeleteFunc(r.orphans, func(m *Member) bool {
		switch {
		case m.orphaned == 0 || m.player.Gone():
			return true
		case now-m.orphaned >= orphanLife+r.node.Grace:
			r.room.Remove(m.player, wire.TimedOut)
		case now-m.orphaned >= orphanLife:
			m.player.SetAbsent(true)
		}
		return false
	})
}

// send sends a record about the room with the next tick.
func (s *share) send(r mesh.Record) {
	s.enter()
	s.link.send(r)
}

// enter says that the records that follow are about this room.
func (s *share) enter() {
	if l := s.link; l.writing != s.key {
		l.writing, l.batch = s.key, mesh.Append(l.batch, &mesh.Room{Key: s.key})
	}
}

// sendAll encodes a record once, for every node that has the room.
func (r *Replica) sendAll(record mesh.Record, urgent bool) {
	if len(r.shares) == 0 {
		return
	}
	r.node.record = mesh.Append(r.node.record[:0], record)
	for _, s := range r.shares {
		s.link.spill()
		s.enter()
		s.link.batch, s.link.urgent = append(s.link.batch, r.node.record...), s.link.urgent || urgent
	}
}

// Trim follows [room.Room.Trim].
func (r *Replica) Trim() { r.members.Trim() }

// Changed has a local player's description and fields sent with the next tick.
func (r *Replica) Changed(p *room.Player) {
	m := r.Member(p)
	m.changed = true
	m.list()
}

// Moved has a local player's new state sent.
func (r *Replica) Moved(p *room.Player) {
	if r.node.mesh == nil {
		return
	}
	m := r.Member(p)
	if s, _ := p.Sample(); m.teleports != s.Teleports || m.reach == (interest.Reach{}) {
		m.teleports, m.watchUntil = s.Teleports, r.node.Pace.Now+reachDelay
	}
	m.moved = true
	m.list()
}

// Demanded passes on that a viewer here wants a remote player fast.
func (r *Replica) Demanded(p *room.Player, t tiers.Tier) bool {
	return r.Member(p).sendHome(&mesh.Demand{ID: p.ID(), Tier: t})
}

// Targeted asks a remote target's node for a spare link.
func (r *Replica) Targeted(target, by *room.Player) {
	r.Member(target).sendHome(&mesh.Target{ID: target.ID(), By: by.ID()})
}

// Relayed sends records to a remote player's node.
func (r *Replica) Relayed(to *room.Player, from game.ID, records []byte) {
	r.Member(to).sendHome(&mesh.Relay{ID: to.ID(), From: from, Records: records})
}

// Broadcast sends an action or a cue to every node that has the room.
func (r *Replica) Broadcast(a *room.Action) {
	around := mesh.Around{From: a.From, Pos: a.Pos, Radius: min(a.Radius, 4*predict.MaxCoordinate), Action: a.Action}
	if a.Cue {
		r.sendAll((*mesh.Cue)(&around), true)
	} else {
		r.sendAll(&around, true)
	}
}
