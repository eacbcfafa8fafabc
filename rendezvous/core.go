package rendezvous

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/flat"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

// core is the protocol. It takes datagrams and the time, and gives datagrams
// and its next deadline.
type core struct {
	now     time.Duration // the local clock, which all times here are on
	offset  time.Duration // room time less local time
	started time.Duration
	// steppedAt is the time of the last step, and resumedAt the end of the last stall.
	steppedAt, resumedAt time.Duration
	returnedAt           time.Duration // when a player last came back from another server
	out                  *host.Outbox  // during a step
	closed               bool

	sessions   flat.Map[uint64, *session] // by secure.ConnID
	strain     strain
	wheel      wheel
	rooms      map[string]*Room
	roomList   []*Room // in the order of opening
	roomsAt    time.Duration
	parting    []parting
	farewells  farewells
	complaints []complaint

	gate     *secure.Gate[ticket]
	pairer   *keys.Pairer
	stun     punch.STUNServer
	reliable reliable.Pool
	scratch  scratch
	stats    Stats

	admission admission
	cluster   clusterNode
	drain     drain
	talk      talk
	entities  entityScratch

	cfg  Config
	key  *keys.Server
	host host.Host
	rand *rand.Rand
	log  *slog.Logger
}

// parting is a connection's last packet, waiting for the next step.
type parting struct {
	to     netip.AddrPort
	packet []byte
}

func (c *core) init(cfg *Config, env host.Env, key *keys.Server) (err error) {
	var seed [32]byte
	if _, err := io.ReadFull(env.Host.Rand(), seed[:]); err != nil {
		return fmt.Errorf("drawing random bytes: %w", err)
	}
	c.cfg, c.key, c.host, c.log = *cfg, key, env.Host, cfg.Logger
	c.now = env.Host.Now()
	c.steppedAt, c.resumedAt = c.now, c.now-wire.PlayerTimeout
	// Anchored to Unix time, the clock goes on from where an earlier run left it.
	c.started, c.offset = c.now, time.Duration(max(env.Host.Wall().UnixNano(), int64(time.Hour)))-c.now
	c.rand, c.pairer = rand.New(rand.NewChaCha8(seed)), key.NewPairer()
	c.rooms = map[string]*Room{}
	c.wheel.at = tickOf(c.now)
	c.drain.done = make(chan struct{})
	c.initAdmission()
	c.initTalk(env)
	c.farewells = farewells{
		rate: cfg.FeedLimit, unconfirmed: cfg.Hooks.Unconfirmed,
		send: func(to netip.AddrPort, packet []byte) { c.parting = append(c.parting, parting{to, packet}) },
	}
	c.gate, err = secure.NewGate(secure.GateConfig[ticket]{
		Key: key, Versions: wire.Versions(), Rand: env.Host.Rand(), Admit: c.admit,
		InUse: func(id secure.ConnID) bool { return c.session(id) != nil || c.farewells.has(id) },
	})
	return err
}

func (c *core) roomTime() RoomTime { return RoomTime(c.now + c.offset) }

func (c *core) stamp() wire.Stamp { return wire.StampOf(c.roomTime()) }

func (c *core) step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	c.now, c.out = max(c.now, now), out
	// A server with players steps every second, so a longer gap was a stall of its own.
	if c.now-c.steppedAt > wire.LongSilence && c.sessions.Len() > 0 {
		c.resumedAt = c.now
	}
	c.steppedAt = c.now
	next, queued := host.Never, len(out.Datagrams)
	if !c.closed {
		c.receiveAll(in)
		c.hearCluster()
		next = c.stepDrain()
		c.tendRooms()
		c.wheel.run(c.now, c.serve)
		c.complain()
		next = min(next, c.farewells.step(c.now), c.flushCluster(), c.roomsAt, c.wheel.next())
	}
	for _, p := range c.parting {
		out.Send(host.UDP(p.to), p.packet)
	}
	c.parting = nil
	for _, d := range out.Datagrams[queued:] {
		c.stats.Sent.add(d.Addr, d.Data)
	}
	return next
}

func (c *core) receive(d *host.Datagram) {
	c.stats.Received.add(d.Addr, d.Data)
	switch {
	case len(d.Data) > host.MaxDatagram:
		c.stats.Dropped.Oversized++
	case secure.Is(d.Data):
		c.receiveSecure(d)
	case len(d.Data) > 0 && wire.IsSTUN(d.Data[0]):
		if answer := c.stun.Answer(c.out.Buffer(), d.Data, d.Addr); answer != nil {
			c.out.Send(d.Endpoint, answer)
			return
		}
		fallthrough
	default:
		c.stats.Dropped.Malformed++
	}
}

// tendRooms runs the rooms' ticks, and ends the grace of players and rooms.
func (c *core) tendRooms() {
	if c.now < c.roomsAt {
		return
	}
	c.roomsAt = c.now + time.Second
	c.gate.Expire(c.now)
	c.strain.follow(c.now, c.stats.Busy)
	for _, r := range c.roomList {
		c.roomsAt = min(c.roomsAt, r.tend())
	}
	c.roomList = slices.DeleteFunc(c.roomList, func(r *Room) bool { return r.idle() && c.closeRoom(r) })
}

// close ends every connection, with a word that has its peer look for a server again.
func (c *core) close() {
	c.closed = true
	c.drain.finish()
	for _, r := range c.roomList {
		for p := range r.Players() {
			if p.local {
				c.remove(p, LeftShutdown, wire.Closed{})
			}
		}
		c.farewells.abandon(c.now)
		c.closeRoom(r)
	}
	c.farewells.abandon(c.now) // of rooms that had closed
	c.roomList = nil
}
