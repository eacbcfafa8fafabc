package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// drainRate is how many players a second are asked to move. It is below the
	// rate at which one node shakes hands.
	drainRate = 1000
	drainTick = 50 * time.Millisecond
	// settlePatience is how long a player's messages have to be confirmed.
	settlePatience = 5 * time.Second
	// drainQuiet lets the other nodes learn where the last player went.
	drainQuiet = 500 * time.Millisecond
	// moveLimit is how long messages are held for a player who does not move.
	moveLimit = 15 * time.Second

	// A node that has this much more than its share of the players passes joiners on.
	shedShare = 1.1
	shedSlack = 64
)

// drain is a server on its way out.
//
//	begun → its players have moved → emptied → the last batches are acknowledged → done
type drain struct {
	begun, emptied bool
	began, busyAt  time.Duration
	nextAt         time.Duration
	waiting        []*session
	done           chan struct{}
}

// sessionCluster is what a session has been told of the other nodes.
type sessionCluster struct {
	edition uint32
	moveAt  time.Duration // since when it should move, or 0
	told    bool
}

// Shutdown drains the server and closes it. New players are refused, and those
// who are here move to the other nodes of the cluster, with their messages. With
// no other node it only waits for the messages under way. If ctx ends first, the
// server closes at once, and those who are left fail over as after [Server.Close].
func (s *Server) Shutdown(ctx context.Context) error {
	c := s.lock()
	c.beginDrain()
	done := c.drain.done
	s.unlock()
	if s.detached {
		return nil
	}
	err := c.host.Await(ctx, done)
	if err != nil {
		err = fmt.Errorf("draining, with %d players left: %w", s.Stats().Players, err)
	}
	return errors.Join(err, s.Close())
}

func (c *core) beginDrain() {
	d := &c.drain
	if d.begun {
		return
	}
	d.begun, d.began, d.busyAt, c.cluster.statusAt = true, c.now, c.now, c.now
	c.log.Info("draining", "players", c.sessions.Len())
	c.listServers()
	for _, r := range c.roomList {
		for p := range r.Players() {
			if p.session != nil {
				d.waiting = append(d.waiting, p.session)
			}
		}
	}
}

// stepDrain returns when it next wants to run.
func (c *core) stepDrain() time.Duration {
	d, k := &c.drain, &c.cluster
	if !d.begun {
		return host.Never
	}
	if c.now < d.nextAt {
		return d.nextAt
	}
	d.nextAt = c.now + drainTick
	switch {
	case d.emptied:
		if c.farewells.empty() && (k.mesh == nil || len(c.rooms) == 0 && k.flushed()) {
			d.finish()
		}
	case slices.ContainsFunc(k.nodes, (*remoteNode).takesPlayers):
		n := min(len(d.waiting), int(drainRate*drainTick/time.Second))
		for _, s := range d.waiting[:n] {
			c.askToMove(s)
		}
		if d.waiting = d.waiting[n:]; c.sessions.Len() > 0 {
			d.busyAt = c.now
		} else if c.now-d.busyAt >= drainQuiet {
			c.empty()
		}
	case c.now-d.began >= settlePatience || c.messagesConfirmed():
		c.empty()
	}
	return d.nextAt
}

func (d *drain) finish() {
	select {
	case <-d.done:
	default:
		close(d.done)
	}
}

func (k *clusterNode) flushed() bool {
	return k.mesh.Flushed() && !slices.ContainsFunc(k.nodes, func(n *remoteNode) bool { return n.urgent })
}

func (c *core) messagesConfirmed() bool {
	for s := range c.sessions.Values() {
		if !s.player.talk.messages.Flushed() {
			return false
		}
	}
	return true
}

// empty lets go of the players who are left, so that the rooms close.
func (c *core) empty() {
	c.drain.emptied, c.roomsAt = true, c.now
	for _, r := range c.roomList {
		for p := range r.Players() {
			if p.local {
				c.remove(p, LeftShutdown, wire.Closed{})
			}
		}
	}
}

func (c *core) askToMove(s *session) {
	if s.player != nil && s.cluster.moveAt == 0 {
		s.cluster.moveAt = max(c.now, 1)
		c.hurryFlush(s)
	}
}

// overloaded reports whether this node has clearly more than its share of the players.
func (c *core) overloaded() bool {
	players, nodes := c.sessions.Len(), 1
	for _, n := range c.cluster.nodes {
		if n.takesPlayers() {
			players, nodes = players+n.status.Players, nodes+1
		}
	}
	return nodes > 1 && float64(c.sessions.Len()) > shedShare*float64(players)/float64(nodes)+shedSlack
}

// appendClusterControl tells a peer where the other nodes are, and when to go there.
func (c *core) appendClusterControl(b []byte, s *session) []byte {
	k, sc := &c.cluster, &s.cluster
	if sc.edition != k.edition {
		b, sc.edition = wire.AppendAddrs(b, wire.TypeNodes, k.servers...), k.edition
	}
	switch {
	case sc.moveAt == 0:
	case !sc.told && (c.settleTalk(s) || c.now-sc.moveAt >= settlePatience):
		b, sc.told = wire.AppendRecord(b, wire.TypeDrain, nil), true
	case c.now-sc.moveAt >= moveLimit:
		sc.moveAt = 0
		s.player.talk.messages.SetPaused(false)
	}
	return b
}
