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
	expelled map[run]*secure.Refusal
	expiry   []expiringRun // oldest first
}

// run is one Join of one identity.
type run struct {
	id          ID
	incarnation wire.Incarnation
}

type expiringRun struct {
	run
	until time.Duration
}

func (c *core) initBans() {
	b := &c.admission.bans
	b.byID, b.expelled = map[ID]cluster.Ban{}, map[run]*secure.Refusal{}
	for id, reason := range c.cfg.Admission.Banned {
		b.byID[id] = cluster.Ban{ID: id, At: c.roomTime(), Banned: true, Reason: reason}
	}
}

// Ban removes a player from every room, and refuses it from then on with the
// reason. In a cluster it holds on every node. Bans are not stored: a cluster
// keeps them while any node runs, and [AdmissionConfig.Banned] brings them back.
func (s *Server) Ban(id ID, reason string) {
	s.setBan(cluster.Ban{ID: id, Banned: true, Reason: reason})
}

// Unban lifts a ban.
func (s *Server) Unban(id ID) { s.setBan(cluster.Ban{ID: id}) }

func (s *Server) setBan(ban cluster.Ban) {
	c := s.lock()
	defer s.unlock()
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
		if p := r.byID[ban.ID]; p != nil && p.local && ban.Banned {
			c.remove(p, LeftKicked, wire.Closed{Reason: secure.CodeBanned, Text: banText(ban)})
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

// barred returns the refusal of a player who is banned or was expelled.
func (c *core) barred(id ID, incarnation wire.Incarnation) *secure.Refusal {
	b := &c.admission.bans
	if ban := b.byID[id]; ban.Banned {
		return &secure.Refusal{Code: secure.CodeBanned, Text: banText(&ban)}
	}
	c.forgetExpelled()
	return b.expelled[run{id, incarnation}]
}

// expel keeps a player's present incarnation off every node.
func (c *core) expel(p *Player, word wire.Closed) {
	e := cluster.Expel{ID: p.id, Incarnation: p.incarnation, Code: word.Reason, Text: word.Text}
	c.takeExpel(&e)
	c.tellNodes(&e)
}

func (c *core) takeExpel(e *cluster.Expel) {
	b, who := &c.admission.bans, run{e.ID, e.Incarnation}
	if b.expelled[who] == nil {
		b.expelled[who] = &secure.Refusal{Code: e.Code, Text: e.Text[:min(len(e.Text), wire.MaxText)]}
		b.expiry = append(b.expiry, expiringRun{who, c.now + expelLife})
		c.forgetExpelled()
	}
}

func (c *core) forgetExpelled() {
	b := &c.admission.bans
	for len(b.expiry) > maxExpelled || len(b.expiry) > 0 && b.expiry[0].until <= c.now {
		delete(b.expelled, b.expiry[0].run)
		b.expiry = b.expiry[1:]
	}
}
