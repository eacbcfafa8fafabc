package systemtest

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/simnet"
	"github.com/throngnet/throng/internal/testswitch"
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
	runSeeds(t, 443, 1)
	runSeeds(t, 594, 1)
	runSeeds(t, 628, 1)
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
	written map[*player]string
	target  map[*player]peer.ID
	servers int

	// The first so many players are plain ones, and they and the server never end.
	spared int
	calm   bool // no new messages or writes
}

func newChaos(tb testing.TB, seed uint64, seats, spared int) *chaos {
	c := &chaos{seats: seats, spared: spared, seatOf: map[*player]int{}, written: map[*player]string{}, target: map[*player]peer.ID{}}
	config := rendezvous.Config{Grace: 5 * time.Second, Hooks: rendezvous.Hooks{
		Misbehaved: func(p *rendezvous.Player, limit string) { c.fatalf("the server accused %v of %q", p.ID(), limit) },
		Message: func(p *rendezvous.Player, ch peer.Channel, data []byte) {
			c.ledger.arrived(p.ID(), 0, ch, data)
		},
		Unconfirmed: func(p *rendezvous.Player, ch peer.Channel, data []byte) {
			c.ledger.cameBack(0, p.ID(), ch, data)
		},
	}}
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
	config := peer.Config{IdentityFile: c.identityFile(seat), Private: c.rng.IntN(8) == 0, Policy: pick(c, tiers.Adaptive, tiers.Adaptive, tiers.Ladder)}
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
		value := fmt.Sprint(p.number, " at ", p.Host.TrueNow())
		if err := p.SetField("note", []byte(value)); err == nil {
			c.written[p] = value
		} else if !errors.Is(err, peer.ErrQueueFull) {
			c.fatalf("%v: %v", p, err)
		}
	default:
		if len(shown) > 0 {
			r.to = pick(c, shown...)
			c.ledger.post(r, c.messageSize(), func(b []byte) error { return p.Send(r.to, r.channel, b) })
		}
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
	p, d := pick(c, c.players...), c.span(time.Second, 8*time.Second, 30*time.Second)
	mortal := p.number >= c.spared
	switch kind := c.rng.IntN(16); {
	case kind < 2:
		c.enter()
	case kind < 5 && mortal:
		c.endPlayer(p, pick(c, leaves, crashes, crashesAndReturns))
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
		c.notef("%v stalls for %v", p, d/10)
		p.Host.Stall(d / 10)
		return d / 10
	case kind == 10:
		h, step := pick(c, p.Host, c.ServerHost), pick(c, -d, d, -48*time.Hour, 48*time.Hour)
		c.notef("the wall clock of %s steps by %v", c.describe([]*simnet.Host{h}), step)
		h.StepWall(step)
	case kind == 11 && !c.serverDown && c.spared == 0:
		c.restartServer(d / 2)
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
	}
	return 0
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

func (c *chaos) restartServer(downtime time.Duration) {
	clean, offset := pick(c, true, false), pick(c, 0, 0, -300*ms, 300*ms, -20*time.Second, 20*time.Second, -time.Hour, time.Hour)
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

// settle stops the faults, the talk and the walking, and waits until every view is right.
func (c *chaos) settle() {
	c.notef("all is calm")
	c.calm = true
	c.SetLink(simnet.Link{Latency: 20 * ms})
	for _, p := range c.players {
		walk := p.Move
		p.standAt(walk(c.Now()).Pos)
		defer func() { p.Move = walk }()
	}
	// The slowest thing is giving up on a message to someone who has gone.
	const patience = 90
	var wrong error
	for waited, right := 0, 0; right < 5; waited++ {
		c.Run(time.Second)
		c.reap()
		if right++; c.wrong() != nil {
			wrong, right = c.wrong(), 0
		}
		if waited > patience && right == 0 {
			c.fatalf("after %d calm seconds: %v", patience, wrong)
		}
	}
	c.checkMemory()
	if size := sizeOf(c.Server); size > 4<<20 {
		c.fatalf("the server holds %d bytes", size)
	}
}

func (c *chaos) wrong() error {
	known := 0
	c.Server.Do(rendezvous.DefaultRoom, func(r *rendezvous.Room) { known = r.Len() })
	if known != len(c.players) {
		return fmt.Errorf("the server has %d players, and there are %d", known, len(c.players))
	}
	for _, p := range c.players {
		if err := c.wrongView(p); err != nil {
			return fmt.Errorf("%v: %w", p, err)
		}
	}
	return c.ledger.oldest()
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
		note, _ := p.Field(q.ID(), "note")
		switch want, wrote := c.written[q]; {
		case !p.inView[q.ID()]:
			return fmt.Errorf("shows %v without an event", q)
		case drawn.Pos.Sub(q.State.Pos).Len() > 0.05 || drawn.Age > 9*time.Second:
			return fmt.Errorf("draws %v at %v, %v old by %v, but it is at %v", q, drawn.Pos, drawn.Age, drawn.Path, q.State.Pos)
		case wrote && string(note) != want:
			return fmt.Errorf("has the field of %v as %q, not %q", q, note, want)
		}
	}
	if all := p.Players(nil); len(all) != shown || len(p.inView) != shown {
		return fmt.Errorf("has a ghost: it shows %d players, its events say %d, and %d of them exist", len(all), len(p.inView), shown)
	}
	if roster := p.Roster(nil); len(roster) != len(c.players) {
		return fmt.Errorf("has %d on its roster, and there are %d", len(roster), len(c.players))
	}
	return nil
}
