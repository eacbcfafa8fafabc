package peer

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// tick is how often a peer sends. It is four times the fastest tier, and no
// finer than the timers of Windows.
const tick = time.Second / 64

// core is the protocol. It takes datagrams and the time, and gives datagrams
// and its next deadline; of its host it uses only the dice and the addresses.
type core struct {
	now      time.Duration // the local clock, which all times here are on
	nextTick time.Duration
	woken    bool // the game has something that should not wait for the tick
	err      error
	out      *host.Outbox // during a step

	id        ID
	clock     roomClock
	self      self
	limiter   *tiers.Limiter
	scheduler *tiers.Scheduler
	model     *predict.Model
	meter     meter
	nonce     wire.Nonce
	stateSize int // the room that the next state packet is likely to need

	table
	paths   paths
	ranking ranking
	reports reports
	uplink  uplink
	greed   greed
	alibi   alibi

	settings   wire.Settings
	population int
	events     eventQueue
	talk       talk
	entities   entities
	reliable   reliable.Pool

	cfg      Config
	origin   origin
	host     host.Host
	observer host.Observer
	rand     *rand.Rand
	settled  chan struct{} // closed when Join has its answer
	joined   bool
}

// origin is what Join found out before the core began.
type origin struct {
	url      keys.URL
	identity *keys.Identity
	servers  []netip.AddrPort
	stun     []netip.AddrPort
}

func (c *core) init(cfg *Config, env host.Env, o origin) (err error) {
	var seed [32]byte
	if _, err := io.ReadFull(env.Host.Rand(), seed[:]); err != nil {
		return fmt.Errorf("drawing random bytes: %w", err)
	}
	if c.model, err = predict.NewModel(cfg.Predictor, cfg.Constrain, cfg.Space); err != nil {
		return invalidf("Predictor", err)
	}
	c.cfg, c.origin, c.host, c.observer = *cfg, o, env.Host, env.Observer
	c.id, c.now = o.identity.ID(), env.Host.Now()+epoch
	c.rand = rand.New(rand.NewChaCha8(seed))
	c.settled = make(chan struct{})
	c.settings.FarFeed = tiers.Distant
	c.self.init(cfg, c.model)
	c.limiter = tiers.NewLimiter(cfg.Budget)
	c.scheduler = tiers.NewScheduler(tiers.SchedulerConfig{Policy: cfg.Policy, Source: c.self.source, Rate: float64(cfg.Budget.Packets)})
	c.reliable.NoParity = env.NoParity
	c.byID = map[ID]index{}
	c.initRanking()
	c.initPaths()
	c.initUplink()
	c.uplink.lookup.inline = env.Detached
	c.initTalk()
	return nil
}

// advance moves the core's time on. The game's goroutines and the host's read
// the clock before they take the lock, so readings can come out of order.
func (c *core) advance(now time.Duration) {
	if now > c.now {
		c.clock.slew(now - c.now)
		c.now = now
	}
}

func (c *core) step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	c.advance(now)
	c.out = out
	for i := range in {
		if c.err == nil {
			c.receive(&in[i])
			c.updatePaths()
		}
	}
	if c.err != nil {
		c.sendBye()
		return host.Never
	}
	// A host that steps on a 64 Hz timer of its own may come a little early.
	if onTime := c.now >= c.nextTick-tick/4; onTime || c.woken || c.now >= c.bulkAt() {
		if onTime {
			c.nextTick = max(c.nextTick+tick, c.now+tick/2)
		}
		c.woken, c.talk.bulk = false, c.talk.bulk && c.now < c.bulkAt()
		c.send()
		c.updatePaths()
	}
	return min(c.nextTick, c.bulkAt())
}

// wake has the next sends made now rather than at the tick.
func (c *core) wake() {
	c.woken = true
	c.host.Wake()
}

func (c *core) receive(d *host.Datagram) {
	c.meter.down.add(host.WireSize(d.Addr, len(d.Data)))
	at := min(d.At+epoch, c.now)
	switch {
	case len(d.Data) == 0:
		c.meter.drops.Malformed++
	case len(d.Data) > host.MaxDatagram:
		c.meter.drops.Oversized++
	case wire.IsLink(d.Data[0]):
		c.receiveLink(at, d.Addr, d.Data)
	case wire.IsSTUN(d.Data[0]):
		c.receiveSTUN(at, d.Addr, d.Data)
	case secure.Is(d.Data):
		c.receiveFromServer(at, d.Addr, d.Data)
	default:
		c.meter.drops.Malformed++
	}
}

// send spends the budget, on what matters most first.
func (c *core) send() {
	c.meter.roll(c.now)
	c.self.follow(c.now)
	if c.tendConnection(); c.err != nil {
		return
	}
	c.tendPaths()
	c.expireRemotes()
	c.rank()
	c.checkAlibi()
	c.updatePaths()
	c.sendToServer()
	if !c.clock.set || c.err != nil {
		return
	}
	c.sendProbes()
	c.sendTalk()
	c.sendStates()
}

// transmit queues a datagram that the limiter has admitted.
func (c *core) transmit(to netip.AddrPort, data []byte, ttl uint8) {
	c.meter.up.add(host.WireSize(to, len(data)))
	c.out.SendTTL(host.UDP(to), data, ttl)
}

// admit asks the limiter for room for a payload of n bytes.
func (c *core) admit(to netip.AddrPort, n int) bool {
	return c.limiter.Allow(c.now, host.WireSize(to, n))
}

// stamp is the present in room time, as packets carry it.
func (c *core) stamp() wire.Stamp { return wire.StampOf(c.clock.room(c.now)) }

// stop ends the peer for good.
func (c *core) stop(err error) {
	if c.err != nil {
		return
	}
	c.err = err
	c.uplink.lookup.stop()
	c.uplink.connected = false
	for i := range c.remotes {
		if c.remotes[i].id != 0 {
			c.remove(index(i), EventExited)
		}
	}
	c.clearEntities()
	c.talk.roster, c.population = roster{}, 0
	if c.joined && !errors.Is(err, ErrClosed) {
		c.stopTalk()
		c.emit(EventClosed, 0, "")
	}
	c.answerJoin()
}

// answerJoin lets Join return.
func (c *core) answerJoin() {
	select {
	case <-c.settled:
	default:
		close(c.settled)
	}
}

// usable is the error for a method that is called after the end.
func (c *core) usable() error {
	if c.err == nil || errors.Is(c.err, ErrClosed) {
		return c.err
	}
	return fmt.Errorf("%w: %w", ErrClosed, c.err)
}
