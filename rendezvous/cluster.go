package rendezvous

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/cluster"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/wire"
)

// ClusterConfig makes a server one node of a cluster, whose players share one
// world whichever node they are on. All nodes need the same [Config.KeyFile],
// room settings and hooks. The zero value is a server on its own.
type ClusterConfig struct {
	// Listen is the HOST:PORT, both TCP and UDP, for the other nodes. Their
	// traffic is encrypted.
	Listen string
	// Advertise is the HOST:PORT at which they reach this node, where that is not
	// the address it listens on. For a wildcard it defaults to a private address.
	Advertise string
	// Join is the HOST:PORT of any other nodes. It may include this one, so every
	// node can have the same list, and a DNS name may stand for many. Those that
	// do not answer are tried again for as long as the server runs.
	Join []string
	// TookOver runs, as a hook, when this node starts to run a room's game in place
	// of another. The room's entities and fields are as that node left them.
	TookOver func(*Room)
}

func (k *ClusterConfig) settle(cfg *Config) error {
	switch {
	case k.Listen == "" && (len(k.Join) > 0 || k.Advertise != ""):
		return invalidf("Cluster", "to join a cluster, a server needs a cluster address to listen on")
	case k.Listen != "" && cfg.KeyFile == "":
		return invalidf("Cluster", "a cluster needs a key file, the same on every node")
	}
	for _, addr := range k.Join {
		if err := keys.CheckHostPort(addr); err != nil {
			return invalidf("Cluster.Join", "%w", err)
		}
	}
	return nil
}

const (
	// clusterTick is how often a node sends what others are waiting for. States
	// that nobody wants fast go every slowFlush, as a large batch costs a connection.
	clusterTick = 20 * time.Millisecond
	slowFlush   = 250 * time.Millisecond
	statusEvery = 500 * time.Millisecond
	batchSize   = 1 << 20
)

// clusterNode is this server's place in a cluster. Without one, mesh is nil.
type clusterNode struct {
	id        cluster.NodeID
	mesh      *cluster.Mesh
	addr      string           // for other nodes
	addrs     []netip.AddrPort // for players
	elsewhere int              // connections on other nodes
	nodes     []*remoteNode    // those linked, oldest link first

	born    RoomTime
	ready   bool // it has the cluster's clock, and takes players
	settled bool // it has heard from a node that is

	// A room that opens just after a node was lost may lack that node's players.
	lostAt, blindUntil time.Duration

	rooms   map[cluster.RoomKey]*Room
	lastKey cluster.RoomKey

	// servers is where players can go, and edition counts its changes.
	servers []netip.AddrPort
	edition uint32

	flushedAt, flushAt, statusAt time.Duration
	record, fields               []byte // scratch
	applying                     bool   // changes to players are coming from their own node
}

// remoteNode is another node, for as long as one link to it lasts.
type remoteNode struct {
	id     cluster.NodeID
	alien  bool // it shares no version with this one, and is not listened to
	status cluster.Status
	heard  time.Duration // when status came
	clock  clockReadings
	rooms  map[string][]cluster.Open // by normal name; the first release opens a room for each spelling

	batch            []byte
	full             [][]byte
	urgent           bool
	sentAt           time.Duration
	writing, reading cluster.RoomKey
}

func (s *Server) startCluster(ctx context.Context, env host.Env) error {
	c, k, cfg := &s.core, &s.core.cluster, &s.core.cfg.Cluster
	if cfg.Listen == "" {
		k.ready = true
		return nil
	}
	var id [8]byte
	if _, err := io.ReadFull(env.Host.Rand(), id[:]); err != nil {
		return fmt.Errorf("drawing random bytes: %w", err)
	}
	k.id, k.born = cluster.NodeID(binary.BigEndian.Uint64(id[:])), c.roomTime()
	k.rooms, k.addrs = map[cluster.RoomKey]*Room{}, []netip.AddrPort{s.addr}
	if c.cfg.Advertise != "" {
		addrs, err := env.Host.Resolve(ctx, c.cfg.Advertise)
		if err != nil {
			return fmt.Errorf("looking up the address to advertise: %w", err)
		}
		k.addrs = addrs[:min(len(addrs), wire.MaxNodes)]
	}
	transport, err := s.openTransport(ctx, env)
	if err != nil {
		return err
	}
	k.mesh, k.addr = cluster.NewMesh(k.id, transport), transport.Addr()
	s.closers = append(s.closers, transport.Close)
	c.log.Info("cluster listening", "node", k.id.String(), "addr", k.addr)
	return nil
}

func (s *Server) openTransport(ctx context.Context, env host.Env) (cluster.Transport, error) {
	c, cfg := &s.core, &s.core.cfg.Cluster
	if open := cluster.From(ctx); open != nil {
		return open(c.cluster.id), nil
	}
	return cluster.OpenGossip(ctx, cluster.GossipConfig{
		ID: c.cluster.id, Secret: c.key.ClusterSecret(), Listen: cfg.Listen, Advertise: cfg.Advertise,
		Join: slices.Clone(cfg.Join), Logger: c.log, Wake: env.Host.Wake,
	})
}

// ClusterAddr returns what other nodes put in [ClusterConfig.Join] to join this
// one. It is empty for a server on its own.
func (s *Server) ClusterAddr() string { return s.core.cluster.addr }

// hearCluster takes in what other nodes have said.
func (c *core) hearCluster() {
	k := &c.cluster
	if k.mesh == nil {
		return
	}
	for _, e := range k.mesh.Step(c.now) {
		switch e.Kind {
		case cluster.Up:
			c.linked(e.Node)
		case cluster.Down:
			c.unlinked(k.node(e.Node))
		case cluster.Data:
			c.takeBatch(k.node(e.Node), e.Data)
		}
	}
}

func (k *clusterNode) node(id cluster.NodeID) *remoteNode {
	return k.nodes[slices.IndexFunc(k.nodes, func(n *remoteNode) bool { return n.id == id })]
}

func (c *core) linked(id cluster.NodeID) {
	n := &remoteNode{id: id, heard: c.now, rooms: map[string][]cluster.Open{}}
	c.cluster.nodes = append(c.cluster.nodes, n)
	c.log.Info("node linked", "node", id.String(), "nodes", len(c.cluster.nodes)+1)
	n.tell(&cluster.Hello{Versions: cluster.Versions()})
	c.restateBans(n)
	for _, r := range c.roomList {
		n.tell(r.opening())
	}
	// After the rooms, so that whoever has a node's status knows those too.
	c.tellStatus(n)
}

func (c *core) takeHello(n *remoteNode, h *cluster.Hello) {
	if _, ok := cluster.Versions().Common(h.Versions); !ok {
		n.alien = true
		c.log.Error("ignoring a node whose release is too far from this one", "node", n.id.String(),
			"its_versions", h.Versions.String(), "our_versions", cluster.Versions().String())
	}
}

func (c *core) unlinked(n *remoteNode) {
	k := &c.cluster
	k.nodes = slices.DeleteFunc(k.nodes, func(m *remoteNode) bool { return m == n })
	if n.status.Draining {
		c.log.Info("node left", "node", n.id.String(), "nodes", len(k.nodes)+1)
	} else {
		k.lostAt = c.now
		c.log.Warn("node lost", "node", n.id.String(), "players", n.status.Players, "nodes", len(k.nodes)+1)
	}
	for _, r := range c.roomList {
		for _, open := range n.rooms[r.name] {
			r.unshare(n, open.Name)
		}
	}
	c.listServers()
}

// hurryCluster has a tick's changes sent without waiting, so that their rhythm
// on other nodes is as even as here.
func (c *core) hurryCluster() {
	k := &c.cluster
	k.flushAt = min(k.flushAt, k.flushedAt+clusterTick/4)
}

// flushCluster sends what is due, and returns when it next wants to run.
func (c *core) flushCluster() time.Duration {
	k := &c.cluster
	if k.mesh == nil {
		return host.Never
	}
	if c.now < k.flushAt {
		return k.flushAt
	}
	c.followClock(min(c.now-k.flushedAt, clusterTick))
	k.flushedAt, k.flushAt = c.now, c.now+clusterTick
	for _, r := range c.roomList {
		r.flushPlayers()
		r.flushGame()
		r.tendOrphans()
	}
	if c.now >= k.statusAt {
		k.statusAt = c.now + statusEvery
		for _, n := range k.nodes {
			c.tellStatus(n)
		}
		c.listServers()
	}
	for _, n := range k.nodes {
		for _, batch := range n.full {
			k.mesh.Send(c.now, n.id, batch)
		}
		n.full = nil
		if len(n.batch) > 0 && (n.urgent || c.now-n.sentAt >= slowFlush) {
			k.mesh.Send(c.now, n.id, n.batch)
			n.batch, n.urgent, n.sentAt = n.batch[:0], false, c.now
		}
	}
	return k.flushAt
}

func (c *core) tellStatus(n *remoteNode) {
	k := &c.cluster
	status := cluster.Status{
		Ready: k.ready, Draining: c.drain.begun, Settled: c.populated(), Players: c.sessions.Len(),
		Born: k.born, Time: c.roomTime(), Sent: c.now + 1, Addrs: k.addrs,
	}
	if status.Echo = n.status.Sent; status.Echo != 0 {
		status.Hold = c.now - n.heard
	}
	n.tell(&status)
}

func (c *core) takeStatus(n *remoteNode, s *cluster.Status) {
	k := &c.cluster
	n.status, n.heard = *s, c.now
	k.settled = k.settled || s.Settled
	if s.Echo != 0 {
		trip := c.now + 1 - s.Echo - s.Hold
		n.clock.add(clockReading{offset: time.Duration(s.Time) + trip/2 - c.now, trip: trip})
	}
	if s.Ready && !k.ready {
		// Whatever its wall clock says, a newcomer is the youngest.
		k.born = max(k.born, s.Born+1)
	}
	if !s.Ready || !k.ready {
		k.statusAt = c.now // readings are wanted quickly
	}
	c.listServers()
}

// listServers works out the addresses that players are told of, and counts the other nodes' players.
func (c *core) listServers() {
	k := &c.cluster
	var servers []netip.AddrPort
	k.elsewhere = 0
	for _, n := range k.nodes {
		k.elsewhere += n.status.Players
		if n.takesPlayers() {
			servers = append(servers, n.status.Addrs...)
		}
	}
	if !c.drain.begun {
		servers = append(servers, k.addrs...)
	}
	slices.SortFunc(servers, netip.AddrPort.Compare)
	if servers = slices.Compact(servers); !slices.Equal(servers, k.servers) {
		k.servers = servers
		k.edition++
	}
}

func (n *remoteNode) takesPlayers() bool { return n.status.Ready && !n.status.Draining }

// populated reports whether players who lost their server have had time to come back.
func (c *core) populated() bool {
	// Peers knock every few seconds, so after a lull this long all who can have come.
	const lull = 4 * time.Second
	returned := c.now-c.started > wire.PlayerTimeout || c.cluster.mesh == nil && c.now-max(c.started, c.returnedAt) > lull
	return (returned || c.cluster.settled) && c.now >= c.cluster.blindUntil
}

// silent suspects a node sooner than its players do, and long before the membership does.
func (c *core) silent(n *remoteNode) bool { return !n.alien && c.now-n.heard > 4*statusEvery }

// tellNodes sends a record that is about no room to every node.
func (c *core) tellNodes(r cluster.Record) {
	for _, n := range c.cluster.nodes {
		n.tell(r)
	}
}

func (n *remoteNode) tell(r cluster.Record) {
	n.spill()
	n.batch, n.urgent = cluster.Append(n.batch, r), true
}

func (n *remoteNode) spill() {
	if len(n.batch) >= batchSize {
		n.full, n.batch = append(n.full, n.batch), nil
	}
}

// senior reports whether a node that began at a comes before one that began at b.
func senior(a RoomTime, aNode cluster.NodeID, b RoomTime, bNode cluster.NodeID) bool {
	return cmp.Or(cmp.Compare(a, b), cmp.Compare(aNode, bNode)) < 0
}
