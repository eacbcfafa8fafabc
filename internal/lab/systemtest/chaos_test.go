package systemtest

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the one seed for TestChaos, or with -seeds the first")
	seeds     = flag.Uint64("seeds", 0, "how many seeds TestChaos runs")
	hours     = flag.Float64("hours", 0, "virtual hours for TestLongSoak")
)

func TestChaos(t *testing.T) {
	count := uint64(12)
	if *firstSeed != 0 {
		count = 1
	}
	runSeeds(t, max(*firstSeed, 1), cmp.Or(*seeds, count))
}

// In these a message is unconfirmed, across a crash or a sleep, when the server's
// clock goes back.
func TestChaosWithAClockThatStepsBack(t *testing.T) {
	for _, seed := range []uint64{443, 594, 628} {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			c := newChaos(t, seed, 10, 0)
			for _, offset := range []time.Duration{time.Hour, -20 * time.Second, -time.Hour} {
				c.Run(3 * time.Second)
				c.reap()
				pick(c, c.players...).Host.Sleep(c.span(8*time.Second), pick(c, true, false))
				c.Run(c.span(2 * time.Second))
				c.restartServer(c.span(2*time.Second), offset)
				c.endPlayer(pick(c, c.players...), crashesAndReturns)
				c.Run(10 * time.Second)
			}
			c.settle()
		})
	}
}

func TestLongChaos(t *testing.T) {
	testswitch.Long(t)
	runSeeds(t, 13, 100)
}

func runSeeds(t *testing.T, first, count uint64) {
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			c := newChaos(t, seed, 10, 0)
			c.shake(time.Minute, 2500*ms)
			c.settle()
		})
	}
}

// TestLongSoak keeps two players and the server running throughout, so that every
// counter of theirs wraps: the slowest, the number of a control batch, in 18 hours.
// Others come and go.
func TestLongSoak(t *testing.T) {
	if *hours == 0 {
		testswitch.Long(t)
	}
	c := newChaos(t, 1, 4, 2)
	length := time.Duration(cmp.Or(*hours, 2) * float64(time.Hour))
	var early int
	for start := c.Now(); c.Now()-start < length; {
		c.shake(29*time.Minute, 5*time.Minute)
		c.settle()
		size := sizeOf(c.Server) + sizeOf(c.players[0].Peer) + sizeOf(c.players[1].Peer)
		if c.Now() < length/4 || early == 0 {
			early = max(early, size)
		} else if size > early+early/2 {
			c.fatalf("the server and two peers hold %d bytes, up from %d", size, early)
		}
	}
	if want := 16 * length.Seconds(); float64(c.audit.opened) < want {
		t.Errorf("only %d link packets passed", c.audit.opened)
	}
	t.Logf("%v: %d link packets, %d messages delivered and %d returned, %d joins",
		c.Now().Round(time.Minute), c.audit.opened, c.ledger.delivered, c.ledger.returned, len(c.Players))
}

// chaos is a room in which things go wrong at random, while players move, send
// messages and write fields.
type chaos struct {
	*room
	ledger  *ledger
	seats   int // the most players at once; each seat is one identity
	seatOf  map[*player]int
	written map[*player]map[string]string // the fields that each game last set
	horde   *horde
	muffled map[peer.ID]bool // those whose downlink has been cut
	target  map[*player]peer.ID
	servers int

	// The first so many players are plain ones, and they and the server never end.
	spared int
	calm   bool // no new messages or writes
}

func newChaos(tb testing.TB, seed uint64, seats, spared int) *chaos {
	c := &chaos{seats: seats, spared: spared, seatOf: map[*player]int{}, written: map[*player]map[string]string{}, muffled: map[peer.ID]bool{},
		target: map[*player]peer.ID{}}
	config := rendezvous.Config{Grace: 5 * time.Second, Hooks: rendezvous.Hooks{
		Misbehaved: func(p *rendezvous.Player, limit string) {
			// The server cannot tell a dead downlink from a refusal to acknowledge.
			if limit != "acknowledgements" || !c.muffled[p.ID()] {
				c.fatalf("the server accused %v of %q", p.ID(), limit)
			}
		},
		Message: func(p *rendezvous.Player, ch peer.Channel, data []byte) {
			c.ledger.arrived(p.ID(), 0, ch, data)
		},
		Unconfirmed: func(p *rendezvous.Player, ch peer.Channel, data []byte) {
			c.ledger.cameBack(0, p.ID(), ch, data)
		},
	}}
	if spared == 0 {
		c.horde = newHorde(seed, &config)
	}
	c.room = newRoom(tb, seed, config)
	c.ledger = newLedger(c.room)
	for range max(seats*2/3, 2) {
		c.enter()
	}
	c.Every(time.Second, c.serverTalks)
	return c
}

func pick[T any](c *chaos, choices ...T) T { return choices[c.rng.IntN(len(choices))] }

// span is a random time up to one of the limits.
func (c *chaos) span(limits ...time.Duration) time.Duration {
	return ms + time.Duration(c.rng.Int64N(int64(pick(c, limits...)))).Round(ms)
}

func (c *chaos) notef(format string, args ...any) {
	if c.spared == 0 { // a soak's log would run to days
		c.logf(format, args...)
	}
}

// enter fills a free seat, if there is one.
func (c *chaos) enter() {
	for _, seat := range c.rng.Perm(c.seats) {
		if !slices.ContainsFunc(c.players, func(p *player) bool { return c.seatOf[p] == seat }) {
			c.sit(seat)
			return
		}
	}
}

func (c *chaos) sit(seat int) {
	machine := simnet.HostConfig{
		TimerGrain: pick(c, 0, 0, 15625*time.Microsecond),
		Drift:      float64(c.rng.IntN(201) - 100),
		WallOffset: pick(c, 0, -3*time.Hour, 400*24*time.Hour),
	}
	config := peer.Config{IdentityFile: c.identityFile(seat), Private: c.rng.IntN(4) == 0, Policy: pick(c, tiers.Adaptive, tiers.Adaptive, tiers.Ladder)}
	// In a room this small, only a small budget is ever short.
	config.Budget = pick(c, tiers.Budget{}, tiers.Budget{Packets: 64, Bytes: 4000})
	config.ViewRadius = pick(c, 0.0, 0, 0, 20)
	var h *simnet.Host
	nat := pick(c, "none", "none", "cone", "cone", "symmetric")
	if len(c.Players) < c.spared {
		config, nat = peer.Config{IdentityFile: config.IdentityFile}, "none"
	}
	switch nat {
	case "none":
		h = c.NewHost(machine)
	case "cone":
		h = c.NewHostBehind(simnet.PortRestricted, machine)
	default:
		h = c.NewHostBehind(simnet.Symmetric, machine)
	}
	p := c.joinOn(h, config)
	c.seatOf[p] = seat
	c.notef("%v joins: NAT %s, private %v, budget %v, %v, sees %v m", p, nat, config.Private, config.Budget, config.Policy, config.ViewRadius)
	p.onEvent = func(e peer.Event) {
		switch e.Kind {
		case peer.EventMessage:
			c.ledger.arrived(e.ID, p.ID(), e.Channel, e.Data)
		case peer.EventUnconfirmed:
			c.ledger.cameBack(p.ID(), e.ID, e.Channel, e.Data)
		case peer.EventMisbehaved:
			c.fatalf("%v accuses the honest %v of %q", p, e.ID, e.Name)
		case peer.EventClosed:
			c.fatalf("%v was turned away: %v", p, p.Err())
		}
	}
	h.Every(700*ms, func() { c.talk(p) })
	c.written[p] = map[string]string{}
	if p.number >= c.spared && c.rng.IntN(3) == 0 {
		c.notef("%v writes a field in every frame", p)
		padding := strings.Repeat(".", pick(c, 0, 0, 200))
		h.Every(frame, func() { c.write(p, "frame", fmt.Sprint(h.TrueNow(), padding)) })
	}
}

func (c *chaos) messageSize() int {
	if c.rng.IntN(40) == 0 {
		return c.rng.IntN(4000)
	}
	return c.rng.IntN(60)
}

func (c *chaos) talk(p *player) {
	if c.calm || p.Err() != nil {
		return
	}
	r := route{process: p.number, from: p.ID(), channel: peer.Channel(c.rng.IntN(2))}
	switch shown := slices.Sorted(maps.Keys(p.inView)); c.rng.IntN(6) {
	case 0:
		c.ledger.post(r, c.messageSize(), func(b []byte) error { return p.SendToServer(r.channel, b) })
	case 1:
		c.write(p, "note", fmt.Sprint(p.number, " at ", p.Host.TrueNow()))
	default:
		if len(shown) > 0 {
			r.to = pick(c, shown...)
			c.ledger.post(r, c.messageSize(), func(b []byte) error { return p.Send(r.to, r.channel, b) })
		}
	}
}

func (c *chaos) write(p *player, name, value string) {
	if c.calm || p.Err() != nil {
		return
	}
	if err := p.SetField(name, []byte(value)); err == nil {
		c.written[p][name] = value
	} else if !errors.Is(err, peer.ErrQueueFull) {
		c.fatalf("%v: %v", p, err)
	}
}

func (c *chaos) serverTalks() {
	if !c.calm && len(c.players) > 0 {
		c.onServer(pick(c, c.players...), func(p *rendezvous.Player) {
			c.ledger.post(route{process: -1 - c.servers, to: p.ID()}, c.messageSize(), func(b []byte) error {
				if p.Send(0, b) != nil {
					return peer.ErrQueueFull
				}
				return nil
			})
		})
	}
}

// shake runs for d with a fault about every gap, and then until all have passed.
func (c *chaos) shake(d, gap time.Duration) {
	c.calm = false
	c.horde.rest(false)
	end, over := c.Now()+d, time.Duration(0)
	for c.Now() < end {
		c.Run(min(c.span(2*gap), end-c.Now()))
		over = max(over, c.Now()+c.fault())
		c.checkMemory()
	}
	c.Run(max(over-c.Now(), 0) + ms)
}

// fault starts one, and returns how long it lasts.
func (c *chaos) fault() time.Duration {
	c.reap()
	if len(c.players) < 2 {
		c.enter()
		return 0
	}
	p, d := pick(c, c.players...), c.span(time.Second, 8*time.Second, 30*time.Second, 2*time.Minute)
	mortal := p.number >= c.spared
	switch kind := c.rng.IntN(20); {
	case kind < 2:
		c.enter()
	case kind < 5 && mortal:
		c.endPlayer(p, pick(c, leaves, crashes, crashesAndReturns))
		// Until it has been silent this long, a player who is gone may only be stalled.
		return wire.PlayerTimeout
	case kind == 5:
		others := pick(c, nil, []*simnet.Host{c.ServerHost}, []*simnet.Host{pick(c, c.players...).Host})
		if !mortal {
			d = min(d, 2*time.Second) // its connection is to last
		}
		c.notef("%v is cut off for %v from %s", p, d, c.describe(others))
		c.After(d, c.Partition([]*simnet.Host{p.Host}, others))
		return d
	case kind == 6 || kind == 7:
		c.notef("%v changes address", p)
		if router := p.Host.Router(); router != nil {
			pick(c, router.Rebind, router.Remap, router.Flush)()
		} else {
			p.Host.SetAddrs(c.NewAddr4())
		}
	case kind == 8 && mortal:
		stops := pick(c, true, false)
		c.notef("%v sleeps for %v, clock stopped: %v", p, d, stops)
		p.Host.Sleep(d, stops)
		return d
	case kind == 9:
		if !mortal {
			d = min(d, 2*time.Second)
		}
		c.notef("%v stalls for %v", p, d)
		p.Host.Stall(d)
		return d
	case kind == 10:
		h, step := pick(c, p.Host, c.ServerHost), pick(c, -d, d, -48*time.Hour, 48*time.Hour)
		c.notef("the wall clock of %s steps by %v", c.describe([]*simnet.Host{h}), step)
		h.StepWall(step)
	case kind == 11 && !c.serverDown && c.spared == 0:
		c.restartServer(d/2, pick(c, 0, 0, -300*ms, 300*ms, -20*time.Second, 20*time.Second, -time.Hour, time.Hour))
		return d / 2
	case kind == 12:
		link := simnet.Link{Latency: 10*ms + c.span(30*ms, 120*ms), Jitter: c.span(ms, 40*ms), Loss: pick(c, 0, 0.02, 0.15), Duplicate: pick(c, 0, 0.05), Reorder: pick(c, 0, 0.05)}
		c.notef("the network becomes %+v", link)
		c.SetLink(link)
	case kind == 13:
		c.teleport(p)
	case kind == 14:
		c.target[p] = pick(c, c.players...).ID()
		p.Target(c.target[p])
	case (kind == 15 || kind == 16) && mortal:
		c.cutOneWay(p, d)
		return d
	case kind == 17 && !c.serverDown && c.spared == 0:
		c.notef("the server stalls for %v", d)
		c.ServerHost.Stall(d)
		return d
	case kind == 18 && mortal && !p.deaf:
		c.notef("%v reads no events for %v", p, d)
		p.deaf = true
		c.After(d, func() { p.deaf = false })
		return d
	}
	return 0
}

// cutOneWay loses what a player sends or what it is sent, with the server or with everyone.
func (c *chaos) cutOneWay(p *player, d time.Duration) {
	down, serverOnly := pick(c, true, false), pick(c, true, false)
	c.notef("%v is cut off one way for %v (its downlink: %v, only from the server: %v)", p, d, down, serverOnly)
	c.muffled[p.ID()] = c.muffled[p.ID()] || down
	c.After(d, c.Drop(func(k simnet.Packet) bool {
		if !down {
			return k.Sender == p.Host && (!serverOnly || k.To == c.serverAddr)
		}
		public := p.Host.Addr().Addr()
		if router := p.Host.Router(); router != nil {
			public = router.Public()
		}
		return k.To.Addr() == public && (!serverOnly || k.From == c.serverAddr)
	}))
}

// reap ends the games whose Join found no server.
func (c *chaos) reap() {
	for _, p := range slices.Clone(c.players) {
		if errors.Is(p.Err(), peer.ErrUnreachable) {
			c.endPlayer(p, crashes)
		}
	}
}

func (c *chaos) describe(hosts []*simnet.Host) string {
	if len(hosts) == 0 {
		return "everyone"
	}
	if s := c.audit.senders[hosts[0]]; s != nil {
		return s.player.String()
	}
	return "the server"
}

type ending int

const (
	leaves ending = iota
	crashes
	crashesAndReturns
)

func (c *chaos) endPlayer(p *player, how ending) {
	seat := c.seatOf[p]
	if how == leaves {
		c.notef("%v leaves", p)
		p.leave()
	} else {
		c.notef("%v crashes", p)
		p.crash()
	}
	c.ledger.forget(p.number)
	delete(c.seatOf, p)
	delete(c.target, p)
	delete(c.written, p)
	if how == crashesAndReturns {
		c.sit(seat)
	}
}

func (c *chaos) restartServer(downtime, offset time.Duration) {
	clean := pick(c, true, false)
	c.notef("the server stops (cleanly: %v) for %v, and its next clock is off by %v", clean, downtime, offset)
	if clean {
		c.must(c.Server.Close())
	}
	c.crashServer()
	c.ledger.forget(-1 - c.servers)
	c.servers++
	c.After(downtime, func() { c.startServer(offset) })
}

func (c *chaos) teleport(p *player) {
	by := predict.Vec3{X: pick(c, 20.0, -20, 700, -700), Y: float64(c.rng.IntN(40) - 20)}
	c.notef("%v teleports by %v", p, by)
	walk := p.Move
	p.Move = func(t time.Duration) predict.State {
		s := walk(t)
		s.Pos = s.Pos.Add(by)
		return s
	}
	p.State = p.Move(c.Now())
	c.must(p.Teleport(p.State))
}

// checkMemory holds a small room to a small part of what a full one may take.
func (c *chaos) checkMemory() {
	if p := c.players; len(p) > 0 {
		if p := pick(c, p...); sizeOf(p.Peer) > 1<<20 {
			c.fatalf("%v holds %d bytes", p, sizeOf(p.Peer))
		}
	}
}

// convergence is how long after the last fault a view may still be wrong.
const convergence = 10 * time.Second

// settle stops the faults, the talk and the walking. Every view must soon be right, and stay so.
func (c *chaos) settle() {
	c.notef("all is calm")
	c.calm = true
	c.horde.rest(true)
	c.SetLink(simnet.Link{Latency: 20 * ms})
	for _, p := range c.players {
		walk := p.Move
		p.standAt(walk(c.Now()).Pos)
		defer func() { p.Move = walk }()
	}
	c.Run(convergence)
	// The slowest thing is giving up on a message to someone who has gone.
	const patience = 90
	for waited := 0; waited < 5 || c.ledger.oldest() != nil; waited++ {
		c.reap()
		if err := c.wrong(); err != nil {
			c.fatalf("after %v of calm: %v", convergence+time.Duration(waited)*time.Second, err)
		}
		if waited > patience {
			c.fatalf("%v", c.ledger.oldest())
		}
		c.Run(time.Second)
	}
	c.checkMemory()
	c.Server.Do(rendezvous.DefaultRoom, func(r *rendezvous.Room) {
		if r.Len() != len(c.players) {
			c.fatalf("the server holds %d players after their grace, and there are %d", r.Len(), len(c.players))
		}
	})
	if size := sizeOf(c.Server); size > 4<<20 {
		c.fatalf("the server holds %d bytes", size)
	}
}

func (c *chaos) wrong() error {
	known := 0
	c.Server.Do(rendezvous.DefaultRoom, func(r *rendezvous.Room) {
		for p := range r.Players() {
			if p.Connected() {
				known++
			}
		}
	})
	if known != len(c.players) {
		return fmt.Errorf("the server has %d players, and there are %d", known, len(c.players))
	}
	for _, p := range c.players {
		if err := c.wrongView(p); err != nil {
			return fmt.Errorf("%v: %w", p, err)
		}
	}
	return nil
}

func (c *chaos) wrongView(p *player) error {
	if !p.Stats().Connected {
		return errors.New("is not connected")
	}
	p.readEvents()
	shown := 0
	for _, q := range c.players {
		drawn, ok := p.Peer.Player(q.ID())
		distance, radius := q.State.Pos.Sub(p.State.Pos).Len(), cmp.Or(p.config.ViewRadius, math.Inf(1))
		switch {
		case !ok && q != p && distance < 0.99*radius:
			return fmt.Errorf("misses %v", q)
		case !ok:
			continue
		case distance > 2*radius && q.ID() != c.target[p]:
			return fmt.Errorf("still shows %v, %.0f m away", q, distance)
		}
		shown++
		held := p.fieldsOf(q.ID())
		for name, want := range c.written[q] {
			if held[name] != want {
				return fmt.Errorf("has the field %s of %v as %q, not %q", name, q, held[name], want)
			}
		}
		switch {
		case !p.inView[q.ID()]:
			return fmt.Errorf("shows %v without an event", q)
		case drawn.Pos.Sub(q.State.Pos).Len() > 0.05 || drawn.Age > 9*time.Second:
			return fmt.Errorf("draws %v at %v, %v old by %v, but it is at %v", q, drawn.Pos, drawn.Age, drawn.Path, q.State.Pos)

		}
	}
	if all := p.Players(nil); len(all) != shown || len(p.inView) != shown {
		return fmt.Errorf("has a ghost: it shows %d players, its events say %d, and %d of them exist", len(all), len(p.inView), shown)
	}
	var roster, everyone []peer.ID
	for _, m := range p.Roster(nil) {
		roster = append(roster, m.ID)
	}
	for _, q := range c.players {
		everyone = append(everyone, q.ID())
	}
	byEvents := append(slices.Collect(maps.Keys(p.onRoster)), p.ID())
	slices.Sort(everyone)
	if slices.Sort(byEvents); !slices.Equal(roster, everyone) || !slices.Equal(byEvents, everyone) {
		return fmt.Errorf("has the roster %v, and by its events %v, but it is %v", roster, byEvents, everyone)
	}
	return cmp.Or(p.staleFields(), c.horde.wrongView(c.Server, p))
}
