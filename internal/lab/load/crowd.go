// Package load loads a server with light clients, tens of thousands to a core.
//
// To the server they are peers: each has its own identity and encrypted
// connection, moves, reports, and acknowledges its feed. They open no direct
// links, and tell the server that every link it offers works. All share one
// socket.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/timerwheel"
)

// Defaults and limits of a Config.
const (
	DefaultArea     = 100
	DefaultJoinRate = 1200
	MaxPlayers      = 1_000_000
)

// Config describes a crowd.
type Config struct {
	// URL is the room. The clients are spread over all of its hosts.
	URL     keys.URL
	Players int
	// Rooms spreads the players evenly over so many rooms, named as the URL's with -1, -2
	// and so on after it. Zero and one are the URL's room itself.
	Rooms    int
	Workload Workload
	// Area is the square metres for each player. Zero is DefaultArea.
	Area float64
	// HotShare is the share of the players, from 0 to 1, who are in hot spots.
	HotShare float64
	// OneSpot makes a single hot spot, in the middle, for a sixth of such a world.
	OneSpot bool
	// JoinRate is the most joins a second. Zero is DefaultJoinRate. A server that
	// is slow to finish them gets fewer.
	JoinRate float64
	// Seed chooses the paths. Identities are new each time.
	Seed        uint64
	GameVersion string
	// Signer, unless nil, makes each client a token.
	Signer *keys.Signer
}

// Arena is the square that the players outside the hot spots roam, in each room.
func (cfg *Config) Arena() bots.Arena {
	return bots.ArenaFor(cfg.Players/cfg.rooms(), cmp.Or(cfg.Area, DefaultArea))
}

func (cfg *Config) rooms() int { return max(cfg.Rooms, 1) }

// roomOf returns the name of a client's room.
func (cfg *Config) roomOf(client int) string {
	if cfg.rooms() == 1 {
		return cfg.URL.Room
	}
	return fmt.Sprintf("%s-%d", cfg.URL.Room, client%cfg.Rooms+1)
}

// Check names the first setting that is out of range.
func (cfg *Config) Check() error {
	switch {
	case cfg.Players < 1 || cfg.Players > MaxPlayers:
		return fmt.Errorf("%d players, and there must be 1 to %d", cfg.Players, MaxPlayers)
	case cfg.Rooms < 0 || cfg.Rooms > cfg.Players:
		return fmt.Errorf("%d rooms, and there must be 1 to %d, one for each player", cfg.Rooms, cfg.Players)
	case len(cfg.roomOf(cfg.rooms()-1)) > keys.MaxRoom:
		return fmt.Errorf("the room name %q is over %d bytes", cfg.roomOf(cfg.rooms()-1), keys.MaxRoom)
	case cfg.Workload != "" && cfg.Workload != Walk && cfg.Workload != Game:
		return fmt.Errorf("no workload is called %q: there are %s and %s", cfg.Workload, Walk, Game)
	case !(cfg.Area >= 0 && cfg.Area*float64(cfg.Players) <= 1e14):
		return fmt.Errorf("an area of %v m² for each player is negative, or does not fit in the world", cfg.Area)
	case !(cfg.HotShare >= 0 && cfg.HotShare <= 1):
		return fmt.Errorf("%v%% in hot spots, and it must be 0 to 100", 100*cfg.HotShare)
	case cfg.JoinRate != 0 && !(cfg.JoinRate >= 0.001 && cfg.JoinRate <= math.MaxInt32):
		return fmt.Errorf("a join rate of %v, and it must be a positive number", cfg.JoinRate)
	case len(cfg.URL.Hosts) == 0:
		return errors.New("the URL names no server")
	}
	return nil
}

// Status is what has happened since the start.
type Status struct {
	Joined    int // clients that have ever been in the room
	Connected int // those that are in it now
	Refused   int // clients that were turned away or thrown out, and gave up
	Dropped   int // clients that have ever lost a connection
	Moved     int // connections that a draining node asked to move
	// Refusal is the first refusal, or a failure of the crowd's own.
	Refusal error
	// LastJoin is how long after the start the newest first join was.
	LastJoin time.Duration

	// What the servers sent, with IP and UDP headers, and what was in it.
	Bytes, Datagrams, Adds, Updates, Malformed uint64
	// Reports were sent, and Late of them more than a quarter of a second late.
	Reports, Late uint64
	// Sampled clients should have shown Wanted players, and did show Found of
	// them. Sampling starts when all have joined. Players who are not the
	// crowd's count only in MaxShown.
	Wanted, Found uint64
	MaxShown      int
	// Alone says that each client has a room to itself.
	Alone bool
}

const (
	tick      = 4 * time.Millisecond
	maxWait   = 511 // ticks
	joinBurst = 4 * tick
	// These bound the handshakes under way, and the joins that are not complete,
	// and so pace them to the server.
	maxDialling = 192
	maxJoining  = 1024
)

// Crowd is the running clients. Its methods are safe from any goroutine.
type Crowd struct {
	cfg  Config
	host host.Host

	mu      sync.Mutex
	status  Status
	leaving bool

	start    time.Duration
	clients  []client
	started  int
	expected int // how many are to join
	joins    ratelimit.Bucket
	dialling int
	joining  int
	waiting  []*client // for their turn to connect again
	nodes    []node
	routes   map[secure.Route]*client
	byID     map[game.ID]int32
	wheel    timerwheel.Wheel[*client]
	pool     reliable.Pool
	sampler  recallSampler
	scratch  []byte
	batch    []*client // scratch
	unsorted host.Outbox
}

// node is a server's address.
type node struct {
	addr    netip.AddrPort
	listed  bool          // in the cluster's latest list of nodes
	avoided time.Duration // until then, for being silent or draining
}

// Start sets a crowd joining on h, which it takes over. ctx bounds the look-up
// of the URL's hosts.
func Start(ctx context.Context, h host.Host, cfg Config) (*Crowd, error) {
	if err := cfg.Check(); err != nil {
		return nil, err
	}
	cfg.JoinRate = cmp.Or(cfg.JoinRate, DefaultJoinRate)
	c := &Crowd{
		cfg: cfg, host: h, expected: cfg.Players, clients: make([]client, cfg.Players),
		routes: make(map[secure.Route]*client, cfg.Players), byID: make(map[game.ID]int32, cfg.Players),
	}
	for _, name := range cfg.URL.Hosts {
		addrs, err := h.Resolve(ctx, name)
		if err != nil {
			return nil, err
		}
		c.learn(addrs[0])
	}
	for i := range c.clients {
		cl := &c.clients[i]
		cl.index, cl.node, cl.walker = int32(i), int32(i%len(c.nodes)), newWalker(&cfg, i)
		// An odd stride gives the samples their fair share of clients in hot spots.
		if i%(cfg.Players/sampleSize|1) == 0 {
			cl.ids = []game.ID{}
			c.sampler.clients = append(c.sampler.clients, cl)
		}
	}
	c.start, c.status.Alone = h.Now(), cfg.rooms() == cfg.Players
	c.wheel.Advance(timerwheel.Tick(c.start/tick) - 1)
	c.joins.Spend(c.start, joinBurst) // the first joins are paced too
	h.Start((*stepper)(c))
	return c, nil
}

// Status returns the counts so far.
func (c *Crowd) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

// Nodes counts the connected clients by their server's address.
func (c *Crowd) Nodes() map[netip.AddrPort]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := map[netip.AddrPort]int{}
	for i := range c.clients {
		if cl := &c.clients[i]; cl.connected {
			counts[c.nodes[cl.node].addr]++
		}
	}
	return counts
}

// stopJoining starts the sampling of recall without the clients that are not in yet.
func (c *Crowd) stopJoining() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expected = 0
}

// Leave has each client say goodbye in place of its next report, so all have
// gone within a second. Close the host after that.
func (c *Crowd) Leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leaving = true
}

func (c *Crowd) learn(addr netip.AddrPort) {
	if len(c.nodes) < 256 && !slices.ContainsFunc(c.nodes, func(n node) bool { return n.addr == addr }) {
		c.nodes = append(c.nodes, node{addr: addr})
	}
}

// relist takes the cluster's list of nodes. One that is back is no longer avoided.
func (c *Crowd) relist(addrs []netip.AddrPort) {
	for _, addr := range addrs {
		c.learn(addr)
	}
	for i := range c.nodes {
		n := &c.nodes[i]
		was := n.listed
		if n.listed = slices.Contains(addrs, n.addr); n.listed && !was {
			n.avoided = 0
		}
	}
}

// stepper is a Crowd as a host.Node, so that those methods stay out of its API.
type stepper Crowd

func (s *stepper) Sent(time.Duration) {}

func (s *stepper) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	c := (*Crowd)(s)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsorted.Reset()
	c.receiveAll(now, in, &c.unsorted)
	c.serveDue(now, &c.unsorted)
	c.admit(now, &c.unsorted)
	c.checkRecall(now)
	// Datagrams of one size to one address are the cheapest for the system to send.
	slices.SortStableFunc(c.unsorted.Datagrams, func(a, b host.Datagram) int {
		if a.Addr != b.Addr {
			return a.Addr.Compare(b.Addr)
		}
		return len(b.Data) - len(a.Data)
	})
	for _, d := range c.unsorted.Datagrams {
		out.Send(d.Endpoint, d.Data)
	}
	return time.Duration(c.wheel.Now()+1) * tick
}

func (c *Crowd) receiveAll(now time.Duration, in []host.Datagram, out *host.Outbox) {
	c.batch = c.batch[:0]
	for i := range in {
		route, _ := secure.RouteOf(in[i].Data)
		c.batch = append(c.batch, c.routes[route])
	}
	for i := range in {
		prefetchAhead(c.batch[i:])
		route, ok := secure.RouteOf(in[i].Data)
		if !ok {
			continue // a real peer trying its link
		}
		c.status.Datagrams++
		c.status.Bytes += uint64(host.WireSize(in[i].Addr, len(in[i].Data)))
		if cl := c.routes[route]; cl != nil { // An earlier datagram may have changed the routes.
			c.receive(cl, now, &in[i])
			c.serve(cl, now, out)
		}
	}
}

// prefetchAhead asks for the memory of the clients after the first, each a pointer further than
// the one behind it. The server shares the machine, and needs the time that this saves.
func prefetchAhead(clients []*client) {
	for ahead, cl := range clients[:min(len(clients), 4)] {
		switch {
		case ahead == 0 || cl == nil || cl == clients[ahead-1]:
		case ahead == 3:
			prefetch.Value(cl)
		case cl.session == nil:
		case ahead == 2:
			prefetch.Value(cl.session)
			prefetch.Slice(cl.slots)
			prefetch.Slice(cl.asks[:min(cap(cl.asks), 32)])
			cl.control.Prefetch(0)
		default:
			cl.session.PrefetchOpen()
			cl.session.PrefetchSeal()
			cl.control.Prefetch(1)
		}
	}
}

// serveDue catches up a little at a time, which keeps both ends' socket buffers
// from overflowing.
func (c *Crowd) serveDue(now time.Duration, out *host.Outbox) {
	for sent := len(out.Datagrams); c.wheel.Now() < timerwheel.Tick(now/tick) && len(out.Datagrams) < sent+512; {
		c.wheel.Advance(c.wheel.Now() + 1)
		timers := c.wheel.Take(c.wheel.Expired())
		c.batch = c.batch[:0]
		for _, timer := range timers {
			c.batch = append(c.batch, timer.Value)
		}
		for i, timer := range timers {
			prefetchAhead(c.batch[i:])
			if cl := timer.Value; cl.tick == timer.Due {
				cl.tick = 0
				c.serve(cl, now, out)
			}
		}
	}
}

// wake has cl served at the last tick before due, if not sooner.
func (c *Crowd) wake(cl *client, due time.Duration) {
	at := min(max(timerwheel.Tick(due/tick), c.wheel.Now()+1), c.wheel.Now()+maxWait)
	if cl.tick == 0 || at < cl.tick {
		cl.tick = at
		c.wheel.Add(cl, at)
	}
}

// admit starts as many dials as the pace allows.
func (c *Crowd) admit(now time.Duration, out *host.Outbox) {
	for !c.leaving && c.dialling < maxDialling && c.joining < maxJoining && c.joins.Ready(now, joinBurst) {
		var cl *client
		switch {
		case len(c.waiting) > 0:
			cl, c.waiting = c.waiting[0], c.waiting[1:]
		case c.started < c.expected:
			cl = &c.clients[c.started]
			c.started++
			c.joins.Spend(now, time.Duration(float64(time.Second)/c.cfg.JoinRate))
		default:
			return
		}
		if err := c.dial(cl, now); err != nil {
			c.giveUp(cl, err)
		}
		c.serve(cl, now, out)
	}
}
