// Package cluster makes several servers share one world.
//
// A [Node] keeps the links to the other nodes and a common room clock. For each open
// room a [Replica] follows the room's changes as its room.Observer and sends them on, and
// applies what other nodes send through the room's own methods. Each player has a home,
// the node that it is connected to, and a [Member] routes the game's commands there. One
// node, the leader, runs each room's game. Package mesh carries the records.
//
// A server on its own has a node too, which never has a link.
package cluster

import (
	"cmp"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
)

const (
	// tick is how often a node sends what others are waiting for. To a node of the first
	// release a large batch costs a connection, so states that nobody wants fast go every slowFlush.
	tick        = 20 * time.Millisecond
	slowFlush   = 250 * time.Millisecond
	statusEvery = 500 * time.Millisecond
	batchSize   = 1 << 20
)

// Host is what a node asks of its server.
type Host interface {
	// OpenRoom opens a room that other nodes have, which calls [Node.Open].
	OpenRoom(name string)
	// Bans returns every decision about a ban. ApplyBan and ApplyExpel take those of any node.
	Bans() []mesh.Ban
	ApplyBan(*mesh.Ban)
	ApplyExpel(*mesh.Expel)
}

// Config is what a node works with.
type Config struct {
	Pace *pacing.Pacer
	Log  *slog.Logger
	Host Host
	// Grace is how long a player who has dropped keeps its place.
	Grace time.Duration
	// Settings and Wall are compared with those of other nodes.
	Settings mesh.Settings
	Wall     func() time.Time
}

// Stats is a node's view of its cluster.
type Stats struct {
	mesh.MeshStats
	Nodes, Differing int
	Malformed        uint64
}

// Node is this server's place in a cluster. It is not safe for concurrent use.
type Node struct {
	Config
	id    mesh.NodeID
	mesh  *mesh.Mesh       // nil for a server on its own
	addrs []netip.AddrPort // for players
	web   string
	links []*link // oldest first

	born     game.RoomTime
	ready    bool // it has the cluster's clock, and takes players
	draining bool
	settled  bool // it has heard from a node that is settled
	// These are when it started, and when a player last came back from another server.
	started, returnedAt time.Duration
	// A room that opens just after a node was lost may lack that node's players.
	lostAt, blindUntil time.Duration

	replicas []*Replica // in the order of opening
	byName   map[string]*Replica
	byKey    map[mesh.RoomKey]*Replica
	lastKey  mesh.RoomKey

	// servers is where players can go, and edition counts its changes.
	servers    []netip.AddrPort
	webServers []string
	edition    uint32

	flushedAt, flushAt, statusAt time.Duration
	malformed                    uint64
	record, fields               []byte // scratch
}

// link is another node, for as long as one link to it lasts.
type link struct {
	id     mesh.NodeID
	alien  bool // it shares no version with this node, and is not listened to
	status mesh.Status
	web    string
	heard  time.Duration // when status came
	clock  clockReadings
	agreement
	rooms map[string][]mesh.Open // by normal name; the first release opens a room for each spelling

	batch            []byte
	full             [][]byte
	urgent           bool
	sentAt           time.Duration
	writing, reading mesh.RoomKey // the rooms that the next records are about
}

// New returns a node that is on its own.
func New(cfg Config) *Node {
	return &Node{Config: cfg, ready: true, started: cfg.Pace.Now, byName: map[string]*Replica{}, byKey: map[mesh.RoomKey]*Replica{}}
}

// Join puts a new node in a cluster. Players can reach it at addrs.
func (n *Node) Join(id mesh.NodeID, t mesh.Transport, addrs []netip.AddrPort) {
	n.id, n.mesh, n.addrs, n.born, n.ready = id, mesh.NewMesh(id, t), addrs, n.Pace.RoomTime(), false
}

// Ready reports whether the node takes players.
func (n *Node) Ready() bool { return n.ready && !n.draining }

// Servers returns where players can connect, and a number that changes when that does.
func (n *Node) Servers() ([]netip.AddrPort, []string, uint32) {
	return n.servers, n.webServers, n.edition
}

// AdvertiseWeb gives the URL of this node's WebSockets, before it joins.
func (n *Node) AdvertiseWeb(url string) { n.web = url }

// Drain tells the other nodes that this one is on its way out.
func (n *Node) Drain() {
	n.draining, n.statusAt = true, n.Pace.Now
	n.listServers()
}

// RemoteRooms yields the rooms that other nodes have open, some more than once.
func (n *Node) RemoteRooms(yield func(name string) bool) {
	for _, l := range n.links {
		for name := range l.rooms {
			if !yield(name) {
				return
			}
		}
	}
}

// OthersTakePlayers reports whether this node's players have anywhere to go.
func (n *Node) OthersTakePlayers() bool { return slices.ContainsFunc(n.links, (*link).takesPlayers) }

// Flushed reports whether every room is closed, and the other nodes have confirmed that.
func (n *Node) Flushed() bool {
	return n.mesh == nil || len(n.replicas) == 0 && n.mesh.Flushed() && !slices.ContainsFunc(n.links, func(l *link) bool { return l.urgent })
}

// Overloaded reports whether this node has clearly more than its share of the players.
func (n *Node) Overloaded() bool {
	const share, slack = 1.1, 64
	players, nodes := n.Pace.Local, 1
	for _, l := range n.links {
		if l.takesPlayers() {
			players, nodes = players+l.status.Players, nodes+1
		}
	}
	return nodes > 1 && float64(n.Pace.Local) > share*float64(players)/float64(nodes)+slack
}

// Settled reports whether players who lost their server have had time to come back.
func (n *Node) Settled() bool {
	// Peers try again every few seconds, so after a lull this long all who can have come.
	const lull = 4 * time.Second
	now := n.Pace.Now
	returned := now-n.started > wire.PlayerTimeout || n.mesh == nil && now-max(n.started, n.returnedAt) > lull
	return (returned || n.settled) && now >= n.blindUntil
}

// Stats returns the node's statistics.
func (n *Node) Stats() Stats {
	stats := Stats{Nodes: 1, Malformed: n.malformed}
	for _, l := range n.links {
		if !l.alien {
			stats.Nodes++
		}
		if l.settingsDiffer || l.clockDiffers {
			stats.Differing++
		}
	}
	if n.mesh != nil {
		stats.MeshStats = n.mesh.Stats()
	}
	return stats
}

// Receive takes in what other nodes have said.
func (n *Node) Receive() {
	if n.mesh == nil {
		return
	}
	for _, e := range n.mesh.Step(n.Pace.Now) {
		switch i := slices.IndexFunc(n.links, func(l *link) bool { return l.id == e.Node }); e.Kind {
		case mesh.Up:
			n.linked(e.Node)
		case mesh.Down:
			n.unlinked(i)
		case mesh.Data:
			n.handleBatch(n.links[i], e.Data)
		}
	}
}

func (n *Node) linked(id mesh.NodeID) {
	l := &link{id: id, heard: n.Pace.Now, rooms: map[string][]mesh.Open{}}
	n.links = append(n.links, l)
	n.Log.Info("node linked", "node", id.String(), "nodes", len(n.links)+1)
	l.send(&mesh.Hello{Versions: mesh.Versions()})
	l.send(&n.Settings)
	if n.web != "" {
		l.send(&mesh.Web{URL: n.web})
	}
	for _, ban := range n.Host.Bans() {
		l.send(&ban)
	}
	for _, r := range n.replicas {
		l.send(r.opening())
	}
	// The status goes after the rooms, so that whoever has a node's status knows those too.
	n.sendStatus(l)
}

func (n *Node) unlinked(i int) {
	l := n.links[i]
	n.links = slices.Delete(n.links, i, i+1)
	if l.status.Draining {
		n.Log.Info("node left", "node", l.id.String(), "nodes", len(n.links)+1)
	} else {
		n.lostAt = n.Pace.Now
		n.Log.Warn("node lost", "node", l.id.String(), "players", l.status.Players, "nodes", len(n.links)+1)
	}
	for _, r := range n.replicas {
		for _, open := range l.rooms[r.name] {
			r.unshare(l, open.Name)
		}
	}
	n.listServers()
}

// Flush sends what is due, and returns when it next wants to run.
func (n *Node) Flush() time.Duration {
	now := n.Pace.Now
	if n.mesh == nil {
		return host.Never
	}
	if now < n.flushAt {
		return n.flushAt
	}
	n.followClock(min(now-n.flushedAt, tick))
	n.flushedAt, n.flushAt = now, now+tick
	for _, r := range n.replicas {
		r.dirty = slices.DeleteFunc(r.dirty, (*Member).flush)
		r.FlushGame()
		r.expireOrphans()
	}
	if now >= n.statusAt {
		n.statusAt = now + statusEvery
		for _, l := range n.links {
			n.sendStatus(l)
		}
		n.listServers()
	}
	for _, l := range n.links {
		for _, batch := range l.full {
			n.mesh.Send(now, l.id, batch)
		}
		if l.full = nil; len(l.batch) > 0 && (l.urgent || now-l.sentAt >= slowFlush || n.mesh.Streams(l.id)) {
			n.mesh.Send(now, l.id, l.batch)
			l.batch, l.urgent, l.sentAt = l.batch[:0], false, now
		}
	}
	return n.flushAt
}

func (n *Node) sendStatus(l *link) {
	status := mesh.Status{
		Ready: n.ready, Draining: n.draining, Settled: n.Settled(), Players: n.Pace.Local,
		Born: n.born, Time: n.Pace.RoomTime(), Sent: n.Pace.Now + 1, Addrs: n.addrs,
	}
	if status.Echo = l.status.Sent; status.Echo != 0 {
		status.Hold = n.Pace.Now - l.heard
	}
	l.send(&mesh.Wall{Unix: time.Duration(n.Wall().UnixNano())})
	l.send(&status)
}

func (n *Node) handleStatus(l *link, s *mesh.Status) {
	now := n.Pace.Now
	l.status, l.heard, n.settled = *s, now, n.settled || s.Settled
	if s.Echo != 0 {
		trip := now + 1 - s.Echo - s.Hold
		l.clock.add(clockReading{offset: time.Duration(s.Time) + trip/2 - now, trip: trip})
		n.compareClocks(l, trip)
	}
	if s.Ready && !n.ready {
		// Whatever its wall clock says, a newcomer is the youngest.
		n.born = max(n.born, s.Born+1)
	}
	if !s.Ready || !n.ready {
		n.statusAt = now // Clock readings are wanted quickly.
	}
	n.listServers()
}

// listServers works out the addresses that players are told of, and counts the other nodes' players.
func (n *Node) listServers() {
	var servers []netip.AddrPort
	var web []string
	n.Pace.Remote = 0
	for _, l := range n.links {
		if n.Pace.Remote += l.status.Players; l.takesPlayers() {
			servers, web = append(servers, l.status.Addrs...), append(web, l.web)
		}
	}
	if !n.draining {
		servers, web = append(servers, n.addrs...), append(web, n.web)
	}
	slices.SortFunc(servers, netip.AddrPort.Compare)
	slices.Sort(web)
	web = slices.DeleteFunc(slices.Compact(web), func(url string) bool { return url == "" })
	if servers = slices.Compact(servers); !slices.Equal(servers, n.servers) || !slices.Equal(web, n.webServers) {
		n.servers, n.webServers = servers, web
		n.edition++
	}
}

// silent suspects a node sooner than its players do, and long before the membership does.
func (n *Node) silent(l *link) bool { return !l.alien && n.Pace.Now-l.heard > 4*statusEvery }

// Announce sends a record that is about no room, such as a ban, to every node.
func (n *Node) Announce(r mesh.Record) {
	for _, l := range n.links {
		l.send(r)
	}
}

func (l *link) takesPlayers() bool { return l.status.Ready && !l.status.Draining }

func (l *link) send(r mesh.Record) {
	l.spill()
	l.batch, l.urgent = mesh.Append(l.batch, r), true
}

func (l *link) spill() {
	if len(l.batch) >= batchSize {
		l.full, l.batch = append(l.full, l.batch), nil
	}
}

// senior reports whether a node that began at a comes before one that began at b.
func senior(a game.RoomTime, aNode mesh.NodeID, b game.RoomTime, bNode mesh.NodeID) bool {
	return cmp.Or(cmp.Compare(a, b), cmp.Compare(aNode, bNode)) < 0
}
