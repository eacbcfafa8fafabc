package rendezvous

import (
	"context"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// ClusterConfig joins this server to others.
type ClusterConfig struct{}

func (k *ClusterConfig) settle(*Config) error { return nil }

type (
	clusterNode    struct{}
	roomCluster    struct{}
	playerCluster  struct{}
	sessionCluster struct{}
)

func (s *Server) startCluster(context.Context, host.Env) error { return nil }
func (c *core) stepCluster() time.Duration                     { return host.Never }
func (c *core) clusterOpened(*Room)                            {}
func (c *core) clusterClosed(*Room)                            {}
func (c *core) clusterJoined(*Player)                          {}
func (c *core) clusterChanged(*Player)                         {} // any touch; ignore players that are not local
func (c *core) clusterSampled(*Player)                         {}
func (c *core) clusterLeft(*Player, LeaveReason)               {}
func (c *core) clusterDemand(*Player, tiers.Tier)              {} // a viewer here wants a remote player fast
func (c *core) clusterTargeted(target, by *Player)             {} // at each round of "by"

// appendClusterControl appends Nodes and Drain records to a control batch, at each flush.
func (c *core) appendClusterControl(b []byte, _ *session) []byte { return b }

// These pass a hook's call to the player's own node, and report whether they did.
func (p *Player) forwardTeam(Team) bool             { return false }
func (p *Player) forwardKick(string) bool           { return false }
func (p *Player) forwardTeleport(*wire.Sample) bool { return false }

// runsGame reports whether this node runs the room's Tick and entities.
func (r *Room) runsGame() bool { return true }

// populated reports whether players who were here before a restart have had time to come back.
func (c *core) populated() bool { return c.now-c.started > wire.PlayerTimeout }

// remoteTargets reports whether a player on another node still targets q.
func (p *Player) remoteTargets(*Player) bool { return false }
