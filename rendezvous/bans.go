package rendezvous

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/cluster"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// A peer that missed its last packet connects again by itself. It is refused
	// with the same words for this long.
	expelLife   = 10 * time.Minute
	maxExpelled = 1 << 16
)

type bans struct {
	// byID keeps lifted bans too, so that a node that missed the lifting cannot bring one back.
	byID     map[ID]cluster.Ban
	expelled map[join]*secure.Refusal
	expiry   []expiringJoin // oldest first
}

// join is one Join of one identity.
type join struct {
	id  ID
	run wire.Run
}

type expiringJoin struct {
	join
	until time.Duration
}

func (c *core) initBans() {
	b := &c.admission.bans
	b.byID, b.expelled = map[ID]cluster.Ban{}, map[join]*secure.Refusal{}
	for id, reason := range c.cfg.Admission.Banned {
		b.byID[id] = cluster.Ban{ID: id, At: c.roomTime(), Banned: true, Reason: reason}
	}
}

// Ban removes a player from every room, and refuses it from then on with the
// reason. In a cluster it holds on every node. Bans are not stored: a cluster
// keeps them while any node runs, and [AdmissionConfig.Banned] brings them back.
// Its last messages arrive as after [Player.Kick]. A hook uses [Player.Ban].
func (s *Server) Ban(id ID, reason string) {
	s.setBan(cluster.Ban{ID: id, Banned: true, Reason: reason})
}

// Ban is [Server.Ban] for a hook.
func (p *Player) Ban(reason string) {
	p.room.core.setBan(cluster.Ban{ID: p.id, Banned: true, Reason: reason})
}

// Unban lifts a ban.
func (s *Server) Unban(id ID) { s.setBan(cluster.Ban{ID: id}) }

func (s *Server) setBan(ban cluster.Ban) {
	defer s.unlock()
	s.lock().setBan(ban)
}

func (c *core) setBan(ban cluster.Ban) {
	ban.At = max(c.roomTime(), c.admission.bans.byID[ban.ID].At+1)
	c.takeBan(&ban)
	c.tellNodes(&ban)
}

func (c *core) takeBan(ban *cluster.Ban) {
	b := &c.admission.bans
	if old := b.byID[ban.ID]; ban.At < old.At || ban.At == old.At && (old.Banned || !ban.Banned) {
		return
	}
	b.byID[ban.ID] = *ban
	c.log.Info("ban changed", "id", ban.ID, "banned", ban.Banned, "reason", ban.Reason)
	for _, r := range c.roomList {
		switch p := r.byID[ban.ID]; {
		case p == nil || !ban.Banned:
		case p.local:
			c.remove(p, LeftKicked, wire.Closed{Reason: secure.CodeBanned, Text: banText(ban)})
		case p.cluster.home == nil:
			r.throwOut(p)
		}
	}
}

func banText(ban *cluster.Ban) string { return cmp.Or(ban.Reason, "this identity is banned") }

func (c *core) restateBans(n *remoteNode) {
	for _, id := range slices.Sorted(maps.Keys(c.admission.bans.byID)) {
		ban := c.admission.bans.byID[id]
		n.tell(&ban)
	}
}

// barred returns the refusal of a player who is banned, or whose peer is
// connecting again by itself after it was kicked or replaced.
func (c *core) barred(id ID, h *wire.Hello) *secure.Refusal {
	b := &c.admission.bans
	if ban := b.byID[id]; ban.Banned {
		return &secure.Refusal{Code: secure.CodeBanned, Text: banText(&ban)}
	}
	if !h.Again {
		return nil
	}
	// A laptop that wakes must not evict the desktop that joined while it slept.
	if p := c.find(h.Room, id); p != nil && p.Connected() && p.run != h.Run {
		return &secure.Refusal{Code: replaced.Reason, Text: replaced.Text}
	}
	c.forgetExpelled()
	return b.expelled[join{id, h.Run}]
}

// expel keeps a player's present Join off every node.
func (c *core) expel(p *Player, word wire.Closed) {
	e := cluster.Expel{ID: p.id, Run: p.run, Code: word.Reason, Text: word.Text}
	c.takeExpel(&e)
	c.tellNodes(&e)
}

func (c *core) takeExpel(e *cluster.Expel) {
	b, who := &c.admission.bans, join{e.ID, e.Run}
	if b.expelled[who] == nil {
		b.expelled[who] = &secure.Refusal{Code: e.Code, Text: e.Text[:min(len(e.Text), wire.MaxText)]}
		b.expiry = append(b.expiry, expiringJoin{who, c.now + expelLife})
		c.forgetExpelled()
	}
}

func (c *core) forgetExpelled() {
	b := &c.admission.bans
	for len(b.expiry) > maxExpelled || len(b.expiry) > 0 && b.expiry[0].until <= c.now {
		delete(b.expelled, b.expiry[0].join)
		b.expiry = b.expiry[1:]
	}
}

// throwOut forgets a player who was kicked. If it had already dropped, it is in
// nobody's known set, but peers may still be drawing it from their direct links.
func (r *Room) throwOut(p *Player) {
	r.forget(p, wire.LeftRoom)
	if !p.absent {
		return
	}
	for q := range r.Players() {
		if s := q.session; s != nil && len(s.talk.gone) < maxGone {
			s.talk.gone = append(s.talk.gone, p.id)
		}
	}
}
