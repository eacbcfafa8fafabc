package rendezvous

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/netip"
	"slices"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

// ClusterConfig makes a server one node of a cluster, whose players share one
// world whichever node they are on. All nodes need the same [Config.KeyFile], and they
// warn if their game versions, room settings, hooks or clocks differ. The zero value is a
// server on its own.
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

func (k *ClusterConfig) complete(cfg *Config) error {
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

// ClusterAddr returns what other nodes put in [ClusterConfig.Join] to join this
// one. It is empty for a server on its own.
func (s *Server) ClusterAddr() string { return s.clusterAddr }

// joinCluster opens the transport to the other nodes.
func (s *Server) joinCluster(ctx context.Context) (err error) {
	cfg := &s.shard.cfg
	var random [8]byte
	if _, err := io.ReadFull(s.host.Rand(), random[:]); err != nil {
		return fmt.Errorf("drawing random bytes: %w", err)
	}
	id, addrs := mesh.NodeID(binary.BigEndian.Uint64(random[:])), []netip.AddrPort{s.addr}
	if cfg.Advertise != "" {
		if addrs, err = s.host.Resolve(ctx, cfg.Advertise); err != nil {
			return fmt.Errorf("looking up the address to advertise: %w", err)
		}
	}
	var transport mesh.Transport
	if open := mesh.From(ctx); open != nil {
		transport = open(id)
	} else if transport, err = mesh.OpenGossip(ctx, mesh.GossipConfig{
		ID: id, Secret: s.shard.key.ClusterSecret(), StreamKey: s.shard.key.ClusterStreamKey(),
		Listen: cfg.Cluster.Listen, Advertise: cfg.Cluster.Advertise,
		Join: slices.Clone(cfg.Cluster.Join), Logger: cfg.Logger, Wake: s.host.Wake,
	}); err != nil {
		return err
	}
	s.shard.cluster.Join(id, transport, addrs[:min(len(addrs), wire.MaxNodes)])
	s.closers, s.clusterAddr = append(s.closers, transport.Close), transport.Addr()
	cfg.Logger.Info("cluster listening", "node", id.String(), "addr", s.clusterAddr)
	return nil
}
