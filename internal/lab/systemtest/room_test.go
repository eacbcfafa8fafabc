package systemtest

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

const (
	ms    = time.Millisecond
	frame = time.Second / 16
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// room is a simulated world in which, whatever a test does, the nonces and the
// order of events are checked as well as the budgets.
type room struct {
	*simtest.World
	tb    testing.TB
	seed  uint64
	rng   *rand.Rand
	dir   string
	arena bots.Arena
	key   *keys.Server

	serverAddr netip.AddrPort
	serverDown bool
	players    []*player // those whose process runs
	audit      *audit
}

func newRoom(tb testing.TB, seed uint64, config rendezvous.Config) *room {
	r := &room{tb: tb, seed: seed, rng: rand.New(rand.NewPCG(seed, 1)), dir: tb.TempDir(), arena: bots.ArenaFor(16, 100)}
	config.KeyFile = filepath.Join(r.dir, "key")
	r.key = must(keys.LoadOrCreateServer(config.KeyFile, rand.NewChaCha8([32]byte{byte(seed)})))
	r.World = simtest.New(tb, simtest.Config{Seed: seed, Link: simnet.Link{Latency: 20 * ms}, Server: config})
	r.serverAddr = r.ServerHost.Addr()
	r.audit = newAudit(r)
	return r
}

func (r *room) logf(format string, args ...any) {
	r.tb.Helper()
	r.tb.Logf("%8.3fs %s", r.Now().Seconds(), fmt.Sprintf(format, args...))
}

func (r *room) fatalf(format string, args ...any) {
	r.tb.Helper()
	r.tb.Fatalf("seed %d at %.3fs: %s", r.seed, r.Now().Seconds(), fmt.Sprintf(format, args...))
}

func (r *room) must(err error) {
	r.tb.Helper()
	if err != nil {
		r.fatalf("%v", err)
	}
}

// startServer starts another server, whose wall clock is wrong by offset.
func (r *room) startServer(offset time.Duration) {
	r.ServerClockError, r.serverDown = offset, false
	r.audit.clocks = append(r.audit.clocks, offset)
	r.StartServer()
}

func (r *room) crashServer() {
	r.ServerHost.Crash()
	r.serverDown = true
}

// onServer calls f with the server's view of p, if it has one.
func (r *room) onServer(p *player, f func(*rendezvous.Player)) {
	if r.serverDown {
		return
	}
	r.Server.Do(rendezvous.DefaultRoom, func(room *rendezvous.Room) {
		if sp := room.Player(p.ID()); sp != nil {
			f(sp)
		}
	})
}

// player is one run of a game's process. Its loop keeps no log, so that it can run for days.
type player struct {
	*simtest.Player
	room   *room
	number int
	config peer.Config

	deaf    bool // the game has stopped reading events
	onEvent func(peer.Event)
	objects
}

func (p *player) String() string { return fmt.Sprintf("player %d (%v)", p.number, p.ID()) }

// join adds a player on a public address, who walks as a bot does.
func (r *room) join(config peer.Config) *player { return r.joinOn(nil, config) }

func (r *room) joinOn(h *simnet.Host, config peer.Config) *player {
	number, start := len(r.Players), r.Now()
	p := &player{Player: r.Start(h, config, predict.Vec3{}), room: r, number: number, config: config, objects: newObjects()}
	bot := bots.New(r.seed, number, r.arena)
	p.Manual, p.Move = true, func(t time.Duration) predict.State { return bot.At(t-start, r.arena) }
	p.Host.Every(frame, p.frame)
	r.audit.watch(p)
	r.players = append(r.players, p)
	return p
}

// crowd adds n players, and returns once all in the room see each other directly.
func (r *room) crowd(n int) []*player {
	r.tb.Helper()
	for range n {
		r.join(peer.Config{})
	}
	r.Within(20*time.Second, "a full mesh", func() bool {
		return !slices.ContainsFunc(r.players, func(p *player) bool { return p.Stats().Direct < len(r.players)-1 })
	})
	return slices.Clone(r.players[len(r.players)-n:])
}

// identityFile is made from the seed, since the host's randomness would be used
// only by the first run that asks for it.
func (r *room) identityFile(name int) string {
	path := filepath.Join(r.dir, fmt.Sprint("identity", name))
	must(keys.LoadOrCreateIdentity(path, rand.NewChaCha8([32]byte{1, byte(name), byte(name >> 8), byte(r.seed), byte(r.seed >> 8)})))
	return path
}

func (p *player) frame() {
	p.State = p.Move(p.Host.TrueNow())
	if err := p.SetState(p.State); err != nil && p.Err() == nil {
		p.room.fatalf("%v: %v", p, err)
	}
	if !p.deaf {
		p.readEvents()
	}
}

func (p *player) readEvents() {
	p.Log = p.Events(p.Log[:0])
	for _, e := range p.Log {
		if err := p.follow(e); err != nil {
			p.room.fatalf("%v: %v", p, err)
		}
		if p.onEvent != nil {
			p.onEvent(e)
		}
	}
}

// collect keeps p's events of one kind from now on.
func (p *player) collect(kind peer.EventKind) *[]peer.Event {
	events, next := new([]peer.Event), p.onEvent
	p.onEvent = func(e peer.Event) {
		if e.Kind == kind {
			*events = append(*events, e)
		}
		if next != nil {
			next(e)
		}
	}
	return events
}

func (p *player) standAt(pos predict.Vec3) {
	p.State = predict.State{Pos: pos}
	p.Move = func(time.Duration) predict.State { return predict.State{Pos: pos} }
}

// sees reports whether p has a fresh state of other, by the path given.
func (p *player) sees(other *player, path peer.Path) bool {
	shown, ok := p.Peer.Player(other.ID())
	return ok && shown.Path == path && shown.Age < 500*ms
}

func (p *player) end() {
	p.room.players = slices.DeleteFunc(p.room.players, func(other *player) bool { return other == p })
}

func (p *player) crash() {
	p.readEvents()
	p.Host.Crash()
	p.end()
}

func (p *player) leave() {
	p.readEvents()
	p.room.must(p.Close())
	p.readEvents()
	p.end()
}
