package rendezvous_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

// simCluster is a cluster in virtual time. The world's own server stays empty.
type simCluster struct {
	*simtest.World
	t      *testing.T
	hub    *mesh.Hub
	cfg    rendezvous.Config
	nodes  []*simNode
	opened int
	panics bool // hooks are meant to
}

type simNode struct {
	*rendezvous.Server
	host *simnet.Host
	port *mesh.Port
}

func newSimCluster(t *testing.T, nodes int, cfg rendezvous.Config) *simCluster {
	cfg.KeyFile, cfg.Cluster.Listen = filepath.Join(t.TempDir(), "key"), "hub"
	k := &simCluster{World: simtest.New(t, simtest.Config{Seed: 1}), t: t, cfg: cfg}
	k.hub = &mesh.Hub{Latency: time.Millisecond, Clock: k.Now}
	for range nodes {
		k.nodes = append(k.nodes, k.start(simnet.HostConfig{}))
	}
	return k
}

func (k *simCluster) start(hc simnet.HostConfig) *simNode {
	k.t.Helper()
	n := k.listen(hc)
	k.Within(6*time.Second, "a node getting ready", func() bool { return n.Stats().Ready })
	return n
}

// listen is start without waiting.
func (k *simCluster) listen(hc simnet.HostConfig) *simNode {
	k.t.Helper()
	n := &simNode{host: k.NewHost(hc)}
	ctx := mesh.With(host.With(k.Web.On(context.Background(), n.host), host.Env{Host: n.host}), k.hub.Open)
	if k.cfg.Web.Advertise != "" {
		k.cfg.Web.Advertise = fmt.Sprint("ws://node", k.opened)
	}
	var err error
	if n.Server, err = rendezvous.Listen(ctx, k.cfg); err != nil {
		k.t.Fatal(err)
	}
	n.port = k.hub.Port(k.opened)
	k.opened++
	k.t.Cleanup(func() {
		if n.Close(); n.Stats().Panics > 0 && !k.panics {
			k.t.Error("a node's hooks panicked")
		}
	})
	return n
}

// restart puts a new node at the address of node i, which has stopped.
func (k *simCluster) restart(i int) {
	k.nodes[i] = k.start(simnet.HostConfig{Addrs: k.nodes[i].host.Addrs()})
}

func (k *simCluster) crash(i int) {
	k.nodes[i].host.Crash()
	k.nodes[i].port.SetSide(-1 - i)
}

func (k *simCluster) drain(i int) {
	k.t.Helper()
	if err := k.nodes[i].Shutdown(context.Background()); err != nil {
		k.t.Fatal(err)
	}
}

// join adds a player at x, with the URL of node i alone.
func (k *simCluster) join(i int, x float64, cfg peer.Config) *simtest.Player {
	k.t.Helper()
	cfg.URL = k.nodes[i].URL("")
	return k.Join(cfg, predict.Vec3{X: x})
}

// spread adds players who take turns at the nodes, every fourth of them private,
// and waits until they have met and linked.
func (k *simCluster) spread(n int) (players []*simtest.Player) {
	k.t.Helper()
	for i := range n {
		p := k.join(i%len(k.nodes), float64(3*i), peer.Config{Private: i%4 == 3})
		p.State.Vel.Y = 1
		players = append(players, p)
	}
	k.Meet(players...)
	k.Run(3 * time.Second)
	return players
}

// do runs f in the default room of node i.
func (k *simCluster) do(i int, f func(*rendezvous.Room)) {
	k.t.Helper()
	if !k.nodes[i].Do("", f) {
		k.t.Fatalf("node %d has no room open", i)
	}
}

// impersonate links to the only node as another, and has it take one batch.
func (k *simCluster) impersonate(batch []byte) {
	other, links := mesh.NewMesh(1, k.hub.Open(1)), 0
	k.opened++
	for range 30 {
		for _, e := range other.Step(k.Now()) {
			if e.Kind == mesh.Up {
				links++
				other.Send(k.Now(), e.Node, batch)
			}
		}
		k.Run(20 * time.Millisecond)
	}
	if links != 1 || !other.Flushed() {
		k.t.Fatalf("linked %d times, acknowledged %v", links, other.Flushed())
	}
}

func (k *simCluster) connections() (n int) {
	for _, node := range k.nodes {
		n += node.Stats().Players
	}
	return n
}

func (k *simCluster) nobodyVanished(players []*simtest.Player) {
	k.t.Helper()
	for i, p := range players {
		if gone := slices.Concat(p.Got(peer.EventExited), p.Got(peer.EventLeft), p.Got(peer.EventClosed)); len(gone) > 0 {
			k.t.Errorf("player %d: %+v", i, gone[0])
		}
	}
}
