package cluster

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

// handleBatch applies the records of one batch from a node. It skips kinds that it
// does not know, so that releases can differ during an upgrade. Each record is decoded
// whole before it has any effect.
func (n *Node) handleBatch(l *link, batch []byte) {
	var from *share
	for r := wire.NewReader(batch); r.More() && !l.alien; {
		t, body := r.Record()
		in, kind := inbound{body: body, err: r.Err()}, mesh.Kind(t)
		if kind < mesh.KindPlayer {
			n.handleRecord(l, kind, &in)
			from = nil
		} else if replica := n.byKey[l.reading]; from == nil && replica != nil {
			if i := slices.IndexFunc(replica.shares, func(s *share) bool { return s.link == l && s.ownKey == l.reading }); i >= 0 {
				from = replica.shares[i]
			}
		}
		switch {
		case from == nil:
		case kind < mesh.KindDescribe:
			from.handleChange(kind, &in)
		default:
			from.handleCommand(kind, &in)
		}
		if in.err != nil {
			n.malformed++
			n.Log.Debug("bad record from a node", "node", l.id.String(), "kind", kind, "error", in.err)
		}
	}
}

// inbound is one record, and what went wrong with it.
type inbound struct {
	body []byte
	err  error
}

func (in *inbound) read(r mesh.Record) bool {
	if !mesh.Read(in.body, r) {
		in.err = wire.ErrMalformed
	}
	return in.err == nil
}

// handleRecord takes a record that is about no one room.
func (n *Node) handleRecord(l *link, kind mesh.Kind, in *inbound) {
	switch kind {
	case mesh.KindWeb:
		if m := new(mesh.Web); in.read(m) {
			l.web = m.URL
		}
	case mesh.KindSettings:
		if m := new(mesh.Settings); in.read(m) {
			n.compareSettings(l, m)
		}
	case mesh.KindWall:
		if m := new(mesh.Wall); in.read(m) {
			l.wall, l.hasWall = time.Unix(0, int64(m.Unix)).Sub(n.Wall()), true
		}
	case mesh.KindHello:
		if m := new(mesh.Hello); in.read(m) {
			if _, ok := mesh.Versions().Common(m.Versions); !ok {
				l.alien = true
				n.Log.Error("ignoring a node whose release is too far from this one", "node", l.id.String(),
					"its_versions", m.Versions.String(), "our_versions", mesh.Versions().String())
			}
		}
	case mesh.KindStatus:
		if m := new(mesh.Status); in.read(m) {
			n.handleStatus(l, m)
		}
	case mesh.KindBan:
		if m := new(mesh.Ban); in.read(m) {
			n.Host.ApplyBan(m)
		}
	case mesh.KindExpel:
		if m := new(mesh.Expel); in.read(m) {
			n.Host.ApplyExpel(m)
		}
	case mesh.KindOpen:
		if m := new(mesh.Open); in.read(m) {
			name := n.handleClose(l, m.Name)
			if l.rooms[name] = append(l.rooms[name], *m); n.byName[name] != nil {
				n.byName[name].share(l, m)
			}
		}
	case mesh.KindClose:
		if m := new(mesh.Close); in.read(m) {
			n.handleClose(l, m.Name)
		}
	case mesh.KindRoom:
		if m := new(mesh.Room); in.read(m) {
			l.reading = m.Key
		}
	}
}

// handleClose forgets that a node has a room open, and returns the room's normal name.
func (n *Node) handleClose(l *link, spelling string) string {
	name := keys.NormalRoom(spelling)
	l.rooms[name] = slices.DeleteFunc(l.rooms[name], func(open mesh.Open) bool { return open.Name == spelling })
	if len(l.rooms[name]) == 0 {
		delete(l.rooms, name)
	}
	if r := n.byName[name]; r != nil {
		r.unshare(l, spelling)
	}
	return name
}

// own returns the player with an ID if its home is s, and otherwise nil.
func (s *share) own(id game.ID) *room.Player {
	if p := s.replica.room.Player(id); p != nil && s.replica.Member(p).home == s {
		return p
	}
	return nil
}

// handleChange applies something that has happened in the room on another node.
func (s *share) handleChange(kind mesh.Kind, in *inbound) {
	r := s.replica
	leads := s == r.leader && r.following
	switch kind {
	case mesh.KindState:
		if m := new(mesh.State); in.read(m) {
			if p := s.own(m.ID); p != nil {
				p.ApplyState(&m.Sample, m.Reach)
			} else if p := r.room.Player(m.ID); p == nil || r.Member(p).orphaned != 0 {
				s.send(&mesh.Describe{ID: m.ID}) // It was passed over for a connection that has since gone.
			}
		}
	case mesh.KindPlayer:
		if m := new(mesh.Player); in.read(m) && m.ID != 0 && !m.ID.IsEntity() {
			s.handlePlayer(m)
		}
	case mesh.KindFields:
		if m := new(mesh.Fields); in.read(m) {
			if p := s.own(m.ID); p != nil || m.ID == 0 && leads {
				in.err = r.room.ApplyFields(p, m.Changes)
			}
		}
	case mesh.KindLeave:
		if m := new(mesh.Leave); in.read(m) {
			s.handleLeave(m)
		}
	case mesh.KindMark:
		if m := new(mesh.Mark); in.read(m) {
			s.handleMark(m.Step)
		}
	case mesh.KindEntities:
		if m := new(mesh.Entities); in.read(m) && leads {
			in.err = r.room.Entities().Open().Apply(m.Changes)
			r.room.Entities().Notify()
		}
	case mesh.KindAround:
		if m := new(mesh.Around); in.read(m) {
			r.room.Spread(&room.Action{From: m.From, Pos: m.Pos, Radius: m.Radius, Action: m.Action})
		}
	case mesh.KindCue:
		if m := new(mesh.Cue); in.read(m) && m.From != 0 {
			r.room.Spread(&room.Action{Cue: true, From: m.From, Pos: m.Pos, Radius: m.Radius, Action: m.Action})
		}
	case mesh.KindPost:
		if m := new(mesh.Post); in.read(m) && m.Channel < reliable.Channels && r.room.Player(m.From) != nil {
			r.game.Forwarded(r.room.Player(m.From), game.Channel(m.Channel), m.Data)
		}
	}
}

func (s *share) handlePlayer(d *mesh.Player) {
	r, p := s.replica, s.replica.room.Player(d.ID)
	first := p == nil
	if first {
		p = r.room.Add(d.ID)
	}
	m, wasLocal := r.Member(p), p.Local()
	if !first && !m.yields(s, d) {
		return
	}
	if wasLocal {
		m.surrender(d)
	}
	if m.home, m.joined, m.orphaned = s, d.Joined, 0; d.Orphaned != 0 {
		m.orphaned = max(r.node.Pace.Now-d.Orphaned, 1)
	}
	p.Apply(&room.Description{
		Login: room.Login{
			Key: d.Key, Run: d.Run, Serial: d.Serial, Returning: d.Returning, Profile: slices.Clone(d.Profile), Spelling: s.spelling,
			Incarnation: d.Incarnation, Token: d.Token, Private: d.Private, LinkVersion: d.LinkVersion,
		},
		Candidates: d.Candidates, Team: d.Team, Size: d.Size, Spectator: d.Spectator, Absent: d.Absent, Always: d.Always,
	}, first)
	if wasLocal {
		r.game.Departed(p)
	}
}

func (s *share) handleLeave(leave *mesh.Leave) {
	switch p := s.own(leave.ID); {
	case p == nil:
	case leave.Moved:
		s.replica.Member(p).orphan()
	case leave.Why == wire.LeftRoom:
		s.replica.room.Evict(p)
	default:
		s.replica.room.Remove(p, leave.Why)
	}
}

// handleCommand does what another node asks of a player. If the player has moved on
// meanwhile, the methods that it calls pass the command along.
func (s *share) handleCommand(kind mesh.Kind, in *inbound) {
	r, head := s.replica, wire.NewReader(in.body)
	id := head.ID()
	p := r.room.Player(id)
	if m := new(mesh.Write); kind == mesh.KindWrite && id == 0 && in.read(m) {
		in.err = r.SetField(m.Name, writtenValue(m))
	}
	if p == nil {
		if m := new(mesh.Message); kind == mesh.KindMessage && in.read(m) {
			r.game.Undelivered(id, game.Channel(m.Channel), m.Data)
		}
		return
	}
	switch member := r.Member(p); kind {
	case mesh.KindDescribe:
		if p.Local() {
			member.introduce(s)
		}
	case mesh.KindDemand:
		if m := new(mesh.Demand); in.read(m) && m.Tier < room.HeartbeatTier {
			p.Demand(m.Tier)
		}
	case mesh.KindTarget:
		if m := new(mesh.Target); in.read(m) && p.Local() {
			if by := r.room.Player(m.By); by != nil && !by.Local() {
				by.Target(p)
			}
		}
	case mesh.KindRelay:
		if m := new(mesh.Relay); in.read(m) && p.Local() {
			p.Relay(m.From, m.Records)
		}
	case mesh.KindMessage:
		if m := new(mesh.Message); in.read(m) {
			r.game.Deliver(p, game.Channel(m.Channel), m.Data)
		}
	case mesh.KindWrite:
		if m := new(mesh.Write); in.read(m) {
			in.err = member.SetField(m.Name, writtenValue(m))
		}
	case mesh.KindTeam:
		if m := new(mesh.Team); in.read(m) {
			member.SetTeam(m.Team)
		}
	case mesh.KindAlways:
		if m := new(mesh.Always); in.read(m) {
			member.SetAlwaysVisible(m.On)
		}
	case mesh.KindTeleport:
		if m := new(mesh.Teleport); in.read(m) {
			member.Teleport(m.To)
		}
	case mesh.KindKick:
		if m := new(mesh.Kick); in.read(m) {
			r.game.Kick(p, m.Reason)
		}
	}
}

func writtenValue(w *mesh.Write) []byte {
	if w.Delete {
		return nil
	}
	return append([]byte{}, w.Value...)
}
