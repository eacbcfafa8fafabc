package rendezvous

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/cluster"
	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// A shared room stays open this long without players of this node's, for a
	// joiner to arrive, and for others to copy what only this node has.
	roomLinger = 5 * time.Second
	// catchUpPatience is how long a room's first joiner here is put off while the
	// room is copied from other nodes.
	catchUpPatience = 2 * time.Second
)

type roomCluster struct {
	key      cluster.RoomKey
	opened   RoomTime
	shares   []*share
	locals   int
	keepTill time.Duration
	patience time.Duration

	dirty   []*Player
	orphans []*Player
	tendAt  time.Duration

	runner    *share // nil while this node runs the game
	following bool   // the runner's copy of the game has begun to come
	whole     bool   // this node has had the game's state
	resyncing bool   // entities that the copy does not mention will go
}

// share is a room as another node has it.
type share struct {
	node   *remoteNode
	key    cluster.RoomKey
	opened RoomTime
	whole  bool // its players have all been described

	// A node of the first release may spell the room's name in another way. It is
	// then told of the room under that spelling too, with a key of its own.
	spelling string
	ownKey   cluster.RoomKey // by which that node names this share

	follows  bool // it takes the game from this node, and has these versions
	fields   fields.Version
	entities entity.Version
}

func (r *Room) opening() *cluster.Open {
	return &cluster.Open{Name: r.name, Key: r.cluster.key, At: r.cluster.opened}
}

func (c *core) clusterOpened(r *Room) {
	k, rc := &c.cluster, &r.cluster
	if k.mesh == nil {
		return
	}
	k.lastKey++
	rc.key, rc.opened, k.rooms[k.lastKey] = k.lastKey, c.roomTime(), r
	rc.keepTill, rc.patience = c.now+roomLinger, c.now+catchUpPatience
	for _, n := range k.nodes {
		for _, open := range n.rooms[r.name] {
			rc.opened = max(rc.opened, open.At+1)
		}
	}
	c.tellNodes(r.opening())
	for _, n := range k.nodes {
		for _, open := range n.rooms[r.name] {
			r.share(n, &open)
		}
	}
	rc.whole = rc.runner == nil
	if k.lostAt != 0 && c.now-k.lostAt < orphanLife || slices.ContainsFunc(k.nodes, c.silent) {
		k.blindUntil = c.now + wire.PlayerTimeout
	}
}

func (c *core) clusterClosed(r *Room) {
	if c.cluster.mesh == nil {
		return
	}
	r.flushGame()
	c.tellNodes(&cluster.Close{Name: r.name})
	delete(c.cluster.rooms, r.cluster.key)
	for _, s := range r.cluster.shares {
		r.closeAlias(s)
	}
	for p := range r.Players() {
		p.gone = true
	}
}

// idle reports whether the room can close on this node.
func (r *Room) idle() bool {
	c, rc := r.core, &r.cluster
	switch {
	case rc.locals > 0:
		return false
	case c.drain.emptied || r.Len() == 0 && len(rc.shares) == 0:
		return true
	case r.Len() > 0 && r.runsGame() && c.cfg.Hooks.Tick != nil:
		return false // the game has memory of its own, which no other node could take over
	}
	return c.now >= rc.keepTill
}

// caughtUp reports whether this node knows enough of a room to admit a player to
// it. If not, it starts to find out.
func (c *core) caughtUp(name string) bool {
	k, r := &c.cluster, c.rooms[name]
	if !k.ready {
		return false
	}
	if r == nil {
		if !slices.ContainsFunc(k.nodes, func(n *remoteNode) bool { return len(n.rooms[name]) > 0 }) {
			return true
		}
		r = c.openRoom(name)
	}
	rc := &r.cluster
	rc.keepTill = c.now + roomLinger
	return c.now >= rc.patience || k.mesh == nil || rc.whole && !slices.ContainsFunc(rc.shares, func(s *share) bool { return !s.whole && !c.silent(s.node) })
}

func (c *core) takeOpen(n *remoteNode, open *cluster.Open) {
	c.takeClose(n, open.Name)
	name := keys.NormalRoom(open.Name)
	n.rooms[name] = append(n.rooms[name], *open)
	if r := c.rooms[name]; r != nil {
		r.share(n, open)
	}
}

func (c *core) takeClose(n *remoteNode, spelling string) {
	name := keys.NormalRoom(spelling)
	n.rooms[name] = slices.DeleteFunc(n.rooms[name], func(open cluster.Open) bool { return open.Name == spelling })
	if len(n.rooms[name]) == 0 {
		delete(n.rooms, name)
	}
	if r := c.rooms[name]; r != nil {
		r.unshare(n, spelling)
	}
}

// share starts telling a node of this node's players in the room.
func (r *Room) share(n *remoteNode, open *cluster.Open) {
	s := &share{node: n, key: open.Key, opened: open.At, spelling: open.Name, ownKey: r.cluster.key}
	if s.spelling != r.name {
		r.openAlias(s)
	}
	r.cluster.shares = append(r.cluster.shares, s)
	for p := range r.Players() {
		// Those of a node that has crashed may be about to turn up there.
		if home := p.cluster.home; home == nil || r.core.silent(home.node) {
			s.introduce(p)
		}
	}
	s.tell(&cluster.Mark{Step: cluster.PlayersWhole})
	r.chooseRunner()
}

func (r *Room) openAlias(s *share) {
	k := &r.core.cluster
	k.lastKey++
	s.ownKey, k.rooms[k.lastKey] = k.lastKey, r
	s.node.tell(&cluster.Open{Name: s.spelling, Key: s.ownKey, At: r.cluster.opened})
}

func (r *Room) closeAlias(s *share) {
	if s.spelling != r.name {
		delete(r.core.cluster.rooms, s.ownKey)
		s.node.tell(&cluster.Close{Name: s.spelling})
	}
}

func (r *Room) unshare(n *remoteNode, spelling string) {
	rc := &r.cluster
	i := slices.IndexFunc(rc.shares, func(s *share) bool { return s.node == n && s.spelling == spelling })
	if i < 0 {
		return
	}
	s := rc.shares[i]
	rc.shares = slices.Delete(rc.shares, i, i+1)
	r.closeAlias(s)
	for p := range r.Players() {
		if p.cluster.home == s {
			p.orphan()
		}
	}
	r.chooseRunner()
}

func (r *Room) shareOf(n *remoteNode, ownKey cluster.RoomKey) *share {
	for _, s := range r.cluster.shares {
		if s.node == n && s.ownKey == ownKey {
			return s
		}
	}
	return nil
}

// tell sends a record about the room with the next tick.
func (s *share) tell(r cluster.Record) {
	s.enter()
	s.node.tell(r)
}

func (s *share) enter() {
	if n := s.node; n.writing != s.key {
		n.writing, n.batch = s.key, cluster.Append(n.batch, &cluster.Room{Key: s.key})
	}
}

// tellShares encodes a record once, for every node that has the room.
func (r *Room) tellShares(record cluster.Record, urgent bool) {
	if len(r.cluster.shares) == 0 {
		return
	}
	k := &r.core.cluster
	k.record = cluster.Append(k.record[:0], record)
	for _, s := range r.cluster.shares {
		n := s.node
		n.spill()
		s.enter()
		n.batch, n.urgent = append(n.batch, k.record...), n.urgent || urgent
	}
}
