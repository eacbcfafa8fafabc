package cluster

import (
	"cmp"
	"hash/crc64"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/admission"
	"github.com/throngnet/throng/rendezvous/internal/feed"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

// reachDelay is the time within which a player's round follows its jump, and changes
// the reach of its links.
const reachDelay = 2 * room.MinRoundGap

var descriptionSum = crc64.MakeTable(crc64.ECMA)

// Member is the cluster's record of one player. Its commands act here if the player is
// local, and otherwise go to its home.
type Member struct {
	replica  *Replica
	player   *room.Player
	home     *share        // nil if it is this node's, or an orphan
	joined   game.RoomTime // when its connection began: the newest wins
	orphaned time.Duration // since when it has had no home, or 0

	// For a local player, these say what flush has to do, and what it last sent.
	listed, changed, moved, fresh bool
	watchUntil                    time.Duration // its reach is checked at each tick until then
	described                     uint64        // a checksum
	fields                        fields.Version
	teleports                     wire.Teleports
	reach                         interest.Reach
}

// Member returns the record of a player.
func (r *Replica) Member(p *room.Player) *Member {
	m := r.members.Of(p)
	m.replica, m.player = r, p
	return m
}

// Joined makes this node the player's home. Returning says that its peer was connected
// before, here or elsewhere.
func (m *Member) Joined(returning bool) {
	n := m.replica.node
	if returning {
		n.returnedAt = n.Pace.Now
	}
	_, placed := m.player.Sample()
	*m = Member{
		replica: m.replica, player: m.player, joined: max(n.Pace.RoomTime(), m.joined+1), listed: m.listed,
		changed: true, fresh: true, moved: placed, watchUntil: n.Pace.Now + feed.PlaceWait + reachDelay,
	}
	m.list()
}

// Left follows a local player's removal. The others are not told of one who is moving,
// since it will be looking for another node.
func (m *Member) Left(moving bool) {
	if m.replica.keepUntil = m.replica.node.Pace.Now + roomLinger; !moving {
		m.flushChanges() // The description may be what takes the player from another node.
		m.replica.sendAll(&mesh.Leave{ID: m.player.ID(), Why: m.player.Departure()}, true)
	}
}

// HasHome reports whether the player is on another node that can be reached.
func (m *Member) HasHome() bool { return m.home != nil }

// Expel keeps the player's present Join off every node.
func (m *Member) Expel(why wire.Closed) {
	e := &mesh.Expel{ID: m.player.ID(), Run: m.player.Description().Run, Code: why.Reason, Text: why.Text}
	m.replica.node.Host.ApplyExpel(e)
	m.replica.node.Announce(e)
}

// Kick removes a remote player.
func (m *Member) Kick(reason string) {
	if !m.sendHome(&mesh.Kick{ID: m.player.ID(), Reason: reason}) {
		m.Expel(wire.Closed{Reason: secure.CodeDenied, Text: reason})
		m.replica.room.Evict(m.player)
	}
}

// SetTeam puts the player in a team.
func (m *Member) SetTeam(t game.Team) {
	if p := m.player; !p.Gone() && p.Description().Team != t {
		if m.sendHome(&mesh.Team{ID: p.ID(), Team: t}); p.Local() {
			p.SetTeam(t)
		}
	}
}

// SetAlwaysVisible shows the player at any distance, here at once.
func (m *Member) SetAlwaysVisible(always bool) {
	if m.player.SetAlwaysVisible(always) {
		m.sendHome(&mesh.Always{ID: m.player.ID(), On: always})
	}
}

// Teleport orders the player to a place.
func (m *Member) Teleport(to wire.Sample) {
	if m.sendHome(&mesh.Teleport{ID: m.player.ID(), To: to}); m.player.Local() {
		m.player.Teleport(to)
	}
}

// SetField writes one of the player's fields, here at once.
func (m *Member) SetField(name string, value []byte) error {
	changed, err := m.replica.room.SetField(m.player, name, value)
	if changed {
		m.sendHome(&mesh.Write{ID: m.player.ID(), Name: name, Value: value, Delete: value == nil})
	}
	return err
}

// Send gives a message to the player's home, and reports whether that is another node.
func (m *Member) Send(ch game.Channel, data []byte) bool {
	if m.home != nil {
		m.replica.FlushGame() // That node must have the entities that the message may be about.
		m.home.send(&mesh.Message{ID: m.player.ID(), Channel: uint8(ch), Data: data})
	}
	return m.home != nil
}

// sendHome sends a record to a remote player's node, and reports whether that is known.
func (m *Member) sendHome(r mesh.Record) bool {
	if m.home != nil {
		m.home.send(r)
	}
	return m.home != nil
}

func (m *Member) list() {
	if r := m.replica; !m.listed && len(r.shares) > 0 {
		m.listed, r.dirty = true, append(r.dirty, m)
	}
}

func (m *Member) description() mesh.Player {
	d := m.player.Description()
	return mesh.Player{
		ID: m.player.ID(), Incarnation: d.Incarnation, Run: d.Run, Serial: d.Serial, Joined: m.joined, Token: d.Token, Key: d.Key,
		LinkVersion: d.LinkVersion, Team: d.Team, Size: d.Size, Candidates: d.Candidates, Profile: d.Profile,
		Private: d.Private, Spectator: d.Spectator, Absent: d.Absent, Always: d.Always, Returning: d.Returning,
	}
}

// introduce tells one node all about a player of this node's, or one whose own
// node cannot speak for it.
func (m *Member) introduce(s *share) {
	n, p, d := m.replica.node, m.player, m.description()
	if !p.Local() {
		d.Orphaned = max(n.Pace.Now-cmp.Or(m.orphaned, n.Pace.Now), 1)
		defer s.send(&mesh.Leave{ID: d.ID, Moved: true})
	}
	s.send(&d)
	n.fields = p.Fields().AppendAll(n.fields[:0], fields.Owner)
	s.send(&mesh.Fields{ID: d.ID, Changes: n.fields})
	if sample, placed := p.Sample(); placed {
		s.send(&mesh.State{ID: d.ID, Reach: p.Room().World().Reach(p.Handle()), Sample: sample})
	}
	m.described = 0 // That node may now be ahead of the others.
}

// flush sends what has changed about a local player, and reports whether it can come
// off the list.
func (m *Member) flush() bool {
	r, p := m.replica, m.player
	if p.Gone() || !p.Local() {
		m.listed = false
		return true
	}
	m.flushChanges()
	m.listed = r.node.Pace.Now < m.watchUntil
	sample, placed := p.Sample()
	if reach := r.room.World().Reach(p.Handle()); placed && (m.moved || reach != m.reach) {
		urgent := m.listed || r.room.Len() <= interest.Size || p.ReportTier() < room.HeartbeatTier
		r.sendAll(&mesh.State{ID: p.ID(), Reach: reach, Sample: sample}, urgent)
		m.reach = reach
	}
	m.moved = false
	return !m.listed
}

// flushChanges sends the changes to a local player's description and fields.
func (m *Member) flushChanges() {
	r, n, set := m.replica, m.replica.node, m.player.Fields()
	if !m.player.Local() || !m.changed || len(r.shares) == 0 {
		return
	}
	d := m.description()
	n.record = mesh.Append(n.record[:0], &d)
	if sum := crc64.Checksum(n.record, descriptionSum); sum != m.described {
		m.described = sum
		r.sendAll(&d, true)
	}
	if m.fresh {
		n.fields = set.AppendAll(n.fields[:0], fields.Owner)
	} else {
		n.fields = set.AppendSince(n.fields[:0], m.fields, fields.Owner)
	}
	if m.changed, m.fresh, m.fields = false, false, set.Version(); len(n.fields) > 0 {
		r.sendAll(&mesh.Fields{ID: d.ID, Changes: n.fields}, true)
	}
}

// yields reports whether a description from s is of a connection at least as new as the known one.
func (m *Member) yields(s *share, d *mesh.Player) bool {
	holder, known := m.replica.node.id, m.player.Description()
	if m.home != nil {
		holder = m.home.link.id
	}
	switch {
	case d.Orphaned != 0:
		return false
	case m.home == s:
		return true
	case rivals(known.Key, d.Key) && m.orphaned == 0:
		// Two keys got in before either node knew of the other, so the first stays.
		return senior(d.Joined, s.link.id, m.joined, holder)
	case d.Incarnation == known.Incarnation && d.Serial != known.Serial:
		return d.Serial > known.Serial
	case m.orphaned != 0:
		return !d.Absent || d.Joined >= m.joined
	}
	return senior(m.joined, holder, d.Joined, s.link.id)
}

// rivals reports whether two keys with one ID are known to differ.
func rivals(a, b keys.Public) bool { return a != b && a != keys.Public{} && b != keys.Public{} }

// surrender gives up a player who has a newer connection on another node.
func (m *Member) surrender(newer *mesh.Player) {
	r, known, why := m.replica, m.player.Description(), admission.Replaced
	if rivals(known.Key, newer.Key) {
		why = admission.IDTaken
	}
	if newer.Incarnation == known.Incarnation {
		r.game.Disconnect(m.player, nil) // A peer that has only changed nodes no longer listens here.
	} else {
		r.game.Disconnect(m.player, &why)
	}
	if newer.Run != known.Run {
		m.Expel(why)
	}
	m.player.Disown()
	r.keepUntil = r.node.Pace.Now + roomLinger
	r.sendAll(&mesh.Leave{ID: newer.ID, Moved: true}, true)
}

// orphan keeps a player whose node is unknown, until a node claims it.
func (m *Member) orphan() {
	m.home, m.orphaned = nil, cmp.Or(m.orphaned, m.replica.node.Pace.Now, 1)
	m.replica.orphans = append(m.replica.orphans, m)
}
