// Package simtest is the fixture for tests of whole rooms: a real server and
// real peers on a seeded simulated network. Every peer's budget is checked at
// its socket when the test ends, and a failure prints the seed.
package simtest

import (
	"cmp"
	"context"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/meter"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/stream"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// Frame is how often each player's game sets its state and reads its events.
const Frame = time.Second / 32

// Latency is the network's, one way, unless the Config sets another.
const Latency = 30 * time.Millisecond

// Config describes a world. The zero value works.
type Config struct {
	Seed   uint64
	Link   simnet.Link
	Server rendezvous.Config
	// ServerHost is where the server runs.
	ServerHost simnet.HostConfig
	// NoParity leaves the repair of large messages to retransmission, for comparison.
	NoParity bool
	// Panics allows hooks to panic. The server survives that, so the test would not notice.
	Panics bool
}

// World is a network with one server on it.
type World struct {
	*simnet.Network
	Server      *rendezvous.Server
	ServerHost  *simnet.Host
	ServerMeter *meter.Host
	// Web carries the WebSockets of a server whose settings advertise any.
	Web *Web
	// Players is everyone who was ever added, in order.
	Players []*Player
	// Observer, if set, follows the view of each player added from now on.
	Observer host.Observer
	// ServerClockError is how wrong the wall clock of the next server started is.
	ServerClockError time.Duration

	t   testing.TB
	cfg Config
}

// New starts a server, and stops everything when the test ends.
func New(t testing.TB, cfg Config) *World {
	t.Helper()
	cfg.Link.Latency = cmp.Or(cfg.Link.Latency, Latency)
	w := &World{Network: simnet.New(simnet.Config{Seed: cfg.Seed, Link: cfg.Link}), t: t, cfg: cfg}
	w.Web = &Web{Stalled: map[*simnet.Host]bool{}, network: w.Network, latency: cfg.Link.Latency, servers: map[string]*stream.Mux{}}
	if cfg.Server.KeyFile == "" {
		// A file lets the server restart. Its key is seeded like everything else.
		w.cfg.Server.KeyFile = filepath.Join(t.TempDir(), "server.key")
		if _, err := keys.LoadOrCreateServer(w.cfg.Server.KeyFile, w.NewHost(simnet.HostConfig{}).Rand()); err != nil {
			t.Fatal(err)
		}
	}
	w.StartServer()
	t.Cleanup(w.finish)
	return w
}

// StartServer starts a server with the address and key of the last, which must
// have been stopped by Server.Close or ServerHost.Crash.
func (w *World) StartServer() {
	w.t.Helper()
	if w.Server != nil {
		w.Server.Close()
	}
	w.ServerHost = w.NewHost(w.cfg.ServerHost)
	w.ServerHost.StepWall(w.ServerClockError)
	w.cfg.ServerHost.Addrs = w.ServerHost.Addrs()
	w.ServerMeter = meter.Wrap(w.ServerHost)
	var err error
	if w.Server, err = rendezvous.Listen(host.With(w.Web.On(context.Background(), w.ServerHost), host.Env{Host: w.ServerMeter, NoParity: w.cfg.NoParity}), w.cfg.Server); err != nil {
		w.t.Fatalf("starting the server: %v", err)
	}
}

func (w *World) finish() {
	for i, p := range w.Players {
		p.Close()
		if peak := p.Meter.Peak(); peak.Packets > p.budget.Packets || peak.Bytes > p.budget.Bytes {
			w.t.Errorf("player %d sent %+v in one second, over its budget of %+v", i, peak, p.budget)
		}
	}
	w.Server.Close()
	if n := w.Server.Stats().Panics; n > 0 && !w.cfg.Panics {
		w.t.Errorf("the server's hooks panicked %d times", n)
	}
	if w.t.Failed() {
		w.t.Logf("seed %d, at %v", w.cfg.Seed, w.Now())
	}
}

// Player is a peer with a small game loop around it.
type Player struct {
	*peer.Peer
	Host  *simnet.Host
	Meter *meter.Host
	// State is set as the peer's in every frame, and moves along its velocity.
	State predict.State
	// Move, if set, gives State in every frame from the network's time.
	Move func(now time.Duration) predict.State
	// Log is every event so far.
	Log []peer.Event
	// Manual stops the game loop: the test calls SetState and Events itself.
	Manual bool

	budget meter.Count
	moved  time.Duration
}

// Join adds a player who stands at pos, and returns once the server has it.
// An empty cfg.URL means the server's default room.
func (w *World) Join(cfg peer.Config, pos predict.Vec3) *Player {
	w.t.Helper()
	return w.JoinOn(w.NewHost(simnet.HostConfig{}), cfg, pos)
}

// JoinOn is Join on a host of the test's own, such as one behind a NAT.
func (w *World) JoinOn(h *simnet.Host, cfg peer.Config, pos predict.Vec3) *Player {
	w.t.Helper()
	p, err := w.TryJoin(h, cfg, pos)
	if err != nil {
		w.t.Fatalf("joining: %v", err)
	}
	return p
}

// TryJoin is JoinOn for a join that may fail. A nil host means a new one.
func (w *World) TryJoin(h *simnet.Host, cfg peer.Config, pos predict.Vec3) (*Player, error) {
	return w.add(h, cfg, pos, false)
}

// Start is JoinOn without waiting, so it may be called from [simnet.Network.After].
// A nil host means a new one.
func (w *World) Start(h *simnet.Host, cfg peer.Config, pos predict.Vec3) *Player {
	w.t.Helper()
	p, err := w.add(h, cfg, pos, true)
	if err != nil {
		w.t.Fatalf("joining: %v", err)
	}
	return p
}

func (w *World) add(h *simnet.Host, cfg peer.Config, pos predict.Vec3, detached bool) (*Player, error) {
	if h == nil {
		h = w.NewHost(simnet.HostConfig{})
	}
	cfg.URL = cmp.Or(cfg.URL, w.Server.URL(""))
	budget := cfg.Budget.OrDefault()
	p := &Player{Host: h, Meter: meter.Wrap(h), budget: meter.Count{Packets: int64(budget.Packets), Bytes: int64(budget.Bytes)}}
	var err error
	if p.Peer, err = peer.Join(host.With(w.Web.On(context.Background(), h), host.Env{Host: p.Meter, NoParity: w.cfg.NoParity, Detached: detached, Observer: w.Observer}), cfg); err != nil {
		return nil, err
	}
	p.State.Pos, p.moved = pos, w.Now()
	w.Players = append(w.Players, p)
	frame := func() {
		if err := p.frame(); err != nil && p.Err() == nil {
			w.t.Errorf("SetState: %v", err)
		}
	}
	h.After(0, frame)
	h.Every(Frame, frame)
	return p, nil
}

// Crowd adds n players who roam an arena, and returns once the server has them all.
func (w *World) Crowd(n int, arena bots.Arena, cfg peer.Config) []*Player {
	w.t.Helper()
	first := len(w.Players)
	for i := range n {
		bot := bots.New(w.cfg.Seed, first+i, arena)
		p := w.Start(w.NewHost(simnet.HostConfig{Coalesce: time.Second / 64}), cfg, bot.At(w.Now(), arena).Pos)
		p.Move = func(now time.Duration) predict.State { return bot.At(now, arena) }
	}
	crowd := slices.Clone(w.Players[first:])
	for _, p := range crowd {
		w.Within(time.Minute, "joining", func() bool { return p.Stats().Connected || p.Err() != nil })
		if err := p.Err(); err != nil {
			w.t.Fatalf("joining: %v", err)
		}
	}
	return crowd
}

// Within runs until cond holds and returns how long that took. It ends the test
// if the limit comes first.
func (w *World) Within(limit time.Duration, what string, cond func() bool) time.Duration {
	w.t.Helper()
	start := w.Now()
	if !w.RunUntil(cond, limit) {
		w.t.Fatalf("%s: not within %v", what, limit)
	}
	return w.Now() - start
}

// Meet runs until each of the players shows all the others.
func (w *World) Meet(players ...*Player) {
	w.t.Helper()
	for _, a := range players {
		for _, b := range players {
			w.Within(20*time.Second, "meeting", func() bool { return a == b || a.Sees(b) })
		}
	}
}

// Rate runs for d and returns how many newer states of subject the viewer got
// in a second.
func (w *World) Rate(viewer, subject *Player, d time.Duration) float64 {
	w.t.Helper()
	before, shownBefore := viewer.Player(subject.ID())
	w.Run(d)
	after, shownAfter := viewer.Player(subject.ID())
	if !shownBefore || !shownAfter {
		w.t.Fatalf("measuring a rate: shown at the start %v, at the end %v", shownBefore, shownAfter)
	}
	return float64(after.Updates-before.Updates) / d.Seconds()
}

func (p *Player) frame() error {
	now := p.Host.TrueNow()
	elapsed := now - p.moved
	if p.moved = now; p.Manual {
		return nil
	}
	seen := len(p.Log)
	p.Log = p.Events(p.Log)
	if p.Move != nil {
		p.State = p.Move(now)
	} else {
		p.State.Pos = p.State.Pos.Add(p.State.Vel.Scale(elapsed.Seconds()))
	}
	for _, e := range p.Log[seen:] {
		if e.Kind == peer.EventTeleported {
			p.State, p.Move = e.State, nil
		}
	}
	return p.SetState(p.State)
}

// TeleportTo jumps to pos and stands there.
func (p *Player) TeleportTo(pos predict.Vec3) error {
	p.State, p.Move = predict.State{Pos: pos}, nil
	return p.Teleport(p.State)
}

// Crash ends the player without a word.
func (p *Player) Crash() { p.Host.Crash() }

// Addr is the address of the player's socket.
func (p *Player) Addr() netip.AddrPort { return p.Host.Addr() }

// Sees reports whether p shows other.
func (p *Player) Sees(other *Player) bool {
	_, ok := p.Player(other.ID())
	return ok
}

// SeesDirect reports whether p shows other by the direct path.
func (p *Player) SeesDirect(other *Player) bool {
	shown, ok := p.Player(other.ID())
	return ok && shown.Path == peer.PathDirect
}

// Got returns the logged events of one kind.
func (p *Player) Got(kind peer.EventKind) []peer.Event {
	return slices.DeleteFunc(slices.Clone(p.Log), func(e peer.Event) bool { return e.Kind != kind })
}
