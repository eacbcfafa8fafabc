package systemtest

import (
	"bytes"
	"errors"
	"math"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// These are the faults that users of other network engines have reported, each
// tried on two real peers and a server.

func newPair(t *testing.T, config rendezvous.Config) (r *room, a, b *player) {
	r = newRoom(t, 1, config)
	both := r.crowd(2)
	r.Run(time.Second)
	return r, both[0], both[1]
}

func (r *room) awaitDirect(a, b *player, limit time.Duration) {
	r.tb.Helper()
	r.Within(limit, "a direct link", func() bool { return a.sees(b, peer.PathDirect) && b.sees(a, peer.PathDirect) })
}

// forbid fails the test if p gets any of these events.
func (p *player) forbid(kinds ...peer.EventKind) {
	p.onEvent = func(e peer.Event) {
		if slices.Contains(kinds, e.Kind) {
			p.room.fatalf("%v got the event %v for %v", p, e.Kind, e.ID)
		}
	}
}

// watch calls f at 60 Hz for d with where p draws other.
func (p *player) watch(other *player, d time.Duration, f func(drawn predict.State)) {
	p.room.tb.Helper()
	for range d / (time.Second / 60) {
		p.room.Run(time.Second / 60)
		drawn, ok := p.Peer.Player(other.ID())
		if !ok {
			p.room.fatalf("%v has lost sight of %v", p, other)
		}
		f(drawn.State)
	}
}

func TestANewAddressOrAnOutageEndsNothing(t *testing.T) {
	r, a, b := newPair(t, rendezvous.Config{})
	a.forbid(peer.EventLeft, peer.EventExited, peer.EventClosed)
	b.forbid(peer.EventLeft, peer.EventExited, peer.EventClosed)
	for _, addr := range []netip.AddrPort{netip.AddrPortFrom(a.Host.Addr().Addr(), 999), r.NewAddr4()} {
		a.Host.SetAddrs(addr)
		r.Run(600 * ms)
		r.awaitDirect(a, b, 2*time.Second)
	}
	addr := a.Host.Addr()
	a.Host.SetAddrs()
	r.Run(3 * time.Second)
	a.Host.SetAddrs(addr)
	r.awaitDirect(a, b, 3*time.Second)
	r.Run(2 * wire.PlayerTimeout)
}

func TestAFailedPunchHasAnEventAndAReason(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{})
	a, b := r.join(peer.Config{}), r.join(peer.Config{})
	r.Partition([]*simnet.Host{a.Host}, []*simnet.Host{b.Host})
	events := a.collect(peer.EventPath)
	r.Within(20*time.Second, "an event", func() bool { return len(*events) > 0 })
	if link, _ := a.Link(b.ID()); (*events)[0].ID != b.ID() || link.Reason != peer.ReasonFailed || !a.sees(b, peer.PathFeed) {
		t.Errorf("got %+v after %+v", link, (*events)[0])
	}
}

func TestLargeMessagesCrossAPathWithASmallMTU(t *testing.T) {
	r, a, b := newPair(t, rendezvous.Config{})
	// The least that IPv6 allows, less its headers.
	r.Drop(func(p simnet.Packet) bool { return len(p.Data) > 1280-48 })
	got, want := b.collect(peer.EventMessage), bytes.Repeat([]byte("0123456789abcdef"), peer.MaxMessage/16)
	r.must(a.Send(b.ID(), 0, want))
	r.Within(30*time.Second, "the message", func() bool { return len(*got) > 0 })
	if !bytes.Equal((*got)[0].Data, want) {
		t.Error("the message was damaged")
	}
}

func TestRatesHoldAsStampsWrap(t *testing.T) {
	_, a, b := newPair(t, rendezvous.Config{})
	a.forbid(peer.EventPath, peer.EventDisconnected)
	for range 2 * 66 / 4 {
		if hz := a.room.Rate(a.Player, b.Player, 4*time.Second); hz < 15 || hz > 16.5 {
			a.room.fatalf("%.1f Hz", hz)
		}
	}
}

func TestWakingFromSleepSendsNoBurst(t *testing.T) {
	for _, clockStops := range []bool{false, true} {
		for _, d := range []time.Duration{3 * time.Second, 65536 * ms, 10 * time.Minute} {
			r := newRoom(t, 1, rendezvous.Config{})
			a := r.joinOn(r.NewHost(simnet.HostConfig{TimerGrain: 15625 * time.Microsecond}), peer.Config{})
			b := r.crowd(1)[0]
			a.Host.Sleep(d, clockStops)
			r.Run(d)
			before := a.Meter.Totals().Up.Packets
			r.Run(100 * ms)
			if burst := a.Meter.Totals().Up.Packets - before; burst > 10 {
				t.Errorf("after %v asleep, %d packets in 100 ms", d, burst)
			}
			r.Run(time.Second)
			r.awaitDirect(a, b, 5*time.Second)
			r.Run(time.Second)
			if hz, skew := r.Rate(b.Player, a.Player, 2*time.Second), a.Now().Sub(b.Now()); hz < 15 || skew.Abs() > 30*ms {
				t.Errorf("after %v asleep, %.1f Hz and a clock that is off by %v", d, hz, skew)
			}
		}
	}
}

func TestAWrongWallClockKeepsNobodyOut(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{Admission: rendezvous.AdmissionConfig{RequireToken: true}})
	for i, wrong := range []time.Duration{-10 * 365 * 24 * time.Hour, 10 * 365 * 24 * time.Hour} {
		file := r.identityFile(i)
		id := must(keys.LoadOrCreateIdentity(file, nil)).ID()
		token := must(r.key.Signer().Sign(id, rendezvous.DefaultRoom, simnet.Epoch.Add(time.Minute)))
		r.joinOn(r.NewHost(simnet.HostConfig{WallOffset: wrong}), peer.Config{IdentityFile: file, Token: token})
	}
	r.awaitDirect(r.players[0], r.players[1], 2*time.Second)
}

func TestACrashedPlayerGetsBackInAtOnce(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{})
	config := peer.Config{IdentityFile: r.identityFile(0)}
	a := r.join(config)
	b := r.crowd(1)[0]
	a.crash()
	again := r.join(config)
	r.awaitDirect(again, b, time.Second)
	if again.ID() != a.ID() || !again.Resumed() || len(b.Players(nil)) != 1 {
		t.Errorf("%v came back as %v, resumed: %v, and the other sees %v", a, again, again.Resumed(), b.Players(nil))
	}
}

// The audit does the checking. Each new server starts in the past of the last.
func TestARestartedServerRepeatsNoNonce(t *testing.T) {
	r, a, b := newPair(t, rendezvous.Config{})
	for _, offset := range []time.Duration{0, -500 * ms, -3 * time.Second, -time.Minute} {
		r.crashServer()
		r.startServer(offset)
		r.Run(8 * time.Second)
		before := r.audit.opened
		r.awaitDirect(a, b, time.Second)
		if r.Run(time.Second); r.audit.opened < before+30 || !a.Stats().Connected {
			t.Errorf("with the clock off by %v: %d packets audited, %+v", offset, r.audit.opened-before, a.Stats())
		}
	}
}

func TestAPlayerAtRestFarFromTheOriginIsExactAndStill(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{})
	spot := predict.Vec3{X: 9_999_990.123, Y: -9_999_990.456, Z: 5_000_000.789}
	a, direct, fed := r.join(peer.Config{}), r.join(peer.Config{}), r.join(peer.Config{Private: true})
	a.standAt(spot)
	direct.standAt(spot.Add(predict.Vec3{X: 5}))
	fed.standAt(spot.Add(predict.Vec3{Y: 5}))
	r.Run(3 * time.Second)
	for _, viewer := range []*player{direct, fed} {
		first, _ := viewer.Peer.Player(a.ID())
		viewer.watch(a, 10*time.Second, func(drawn predict.State) {
			if drawn.Pos != first.Pos || drawn.Pos.Sub(spot).Len() > 0.01 {
				r.fatalf("by %v, drawn at %v and then at %v", first.Path, first.Pos, drawn.Pos)
			}
		})
	}
}

func TestARespawnNeitherSlidesNorWarpsBack(t *testing.T) {
	r, a, b := newPair(t, rendezvous.Config{})
	r.SetLink(simnet.Link{Latency: 20 * ms, Loss: 0.2, Reorder: 0.3, Duplicate: 0.2})
	from := predict.Vec3{}
	for i := range 40 {
		// 512 m is where the low bits of a position come round again.
		to := from.Add(predict.Vec3{X: [...]float64{30, 512, -5000}[i%3]})
		a.standAt(to)
		r.must(a.Teleport(a.State))
		arrived := false
		b.watch(a, 1500*ms, func(drawn predict.State) {
			there := drawn.Pos.Sub(to).Len() < 0.01
			if i > 0 && !there && (arrived || drawn.Pos.Sub(from).Len() > 0.01) {
				r.fatalf("from %v to %v by way of %v", from, to, drawn.Pos)
			}
			arrived = there
		})
		if from = to; !arrived {
			r.fatalf("teleport %d was never shown", i)
		}
	}
}

func TestAPlayerAtTheEdgeOfViewDoesNotFlicker(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{})
	a, b := r.join(peer.Config{ViewRadius: 100}), r.join(peer.Config{})
	a.standAt(predict.Vec3{})
	b.Move = func(t time.Duration) predict.State {
		return predict.State{Pos: predict.Vec3{X: 100 + 3*math.Sin(t.Seconds())}, Vel: predict.Vec3{X: 3 * math.Cos(t.Seconds())}}
	}
	entered, exited := a.collect(peer.EventEntered), a.collect(peer.EventExited)
	if r.Run(time.Minute); len(*entered) != 1 || len(*exited) != 0 {
		t.Errorf("it entered %d times and exited %d times", len(*entered), len(*exited))
	}
	b.standAt(predict.Vec3{X: 200})
	r.Within(10*time.Second, "it to go out of view", func() bool { return len(*exited) > 0 })
}

func TestAStalledReaderSlowsTheSenderAndLosesNothing(t *testing.T) {
	r, a, b := newPair(t, rendezvous.Config{})
	got := b.collect(peer.EventMessage)
	a.forbid(peer.EventUnconfirmed)
	b.deaf = true
	if err := a.Send(b.ID(), 0, make([]byte, peer.MaxMessage+1)); !errors.Is(err, peer.ErrTooLarge) {
		t.Errorf("an oversized message: %v", err)
	}
	sent := 0
	for stuck := 0; stuck < 40 && sent < 5000; {
		if err := a.Send(b.ID(), 0, bytes.Repeat([]byte{byte(sent)}, 1000)); err == nil {
			sent, stuck = sent+1, 0
		} else if stuck++; errors.Is(err, peer.ErrQueueFull) {
			r.Run(time.Second)
		} else {
			t.Fatal(err)
		}
	}
	if size := sizeOf(b.Peer); sent == 5000 || size > 1<<20 {
		t.Fatalf("%d messages were taken, and the reader holds %d bytes", sent, size)
	}
	b.deaf = false
	r.Within(2*time.Minute, "every message", func() bool { return len(*got) == sent })
	for i, e := range *got {
		if e.Data[0] != byte(i) {
			t.Fatalf("message %d is out of order", i)
		}
	}
}

// The wire has no way to say NaN. FuzzCores covers what it can say.
func TestANaNStopsAtItsSource(t *testing.T) {
	r, a, b := newPair(t, rendezvous.Config{})
	for _, x := range []float64{math.NaN(), math.Inf(1), -1e300} {
		for _, s := range []predict.State{{Pos: predict.Vec3{Z: x}}, {Vel: predict.Vec3{X: x}}, {Yaw: x}} {
			if !errors.Is(a.SetState(s), predict.ErrInvalidState) || !errors.Is(a.Teleport(s), predict.ErrInvalidState) {
				t.Errorf("%+v was taken", s)
			}
			b.watch(a, 100*ms, func(drawn predict.State) {
				if !(drawn.Pos.Sub(a.State.Pos).Len() < 2) {
					r.fatalf("drawn at %v, and truly at %v", drawn.Pos, a.State.Pos)
				}
			})
		}
	}
}

func TestManySmallHopsDoNotPassTheSpeedLimit(t *testing.T) {
	const limit, d = 10, 10 * time.Second
	r, a, _ := newPair(t, rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: limit}})
	g := r.rogue()
	g.period = 10 * ms
	r.Within(2*time.Second, "the rogue's link", func() bool {
		shown, _ := a.Peer.Player(g.id())
		return shown.Path == peer.PathDirect
	})
	start := g.pos
	// Each hop is 30 cm, and each state says that it stands still.
	g.host.Every(10*ms, func() { g.pos.X += 0.3 })
	r.Run(d)
	if shown, ok := a.Peer.Player(g.id()); ok && shown.Pos.Sub(start).Len() > 1.5*limit*d.Seconds() {
		t.Errorf("it is shown %.0f m on, and claims %.0f", shown.Pos.Sub(start).Len(), g.pos.Sub(start).Len())
	}
}

func TestAPrivatePlayersAddressReachesNobody(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{})
	a, b, g := r.join(peer.Config{Private: true}), r.join(peer.Config{}), r.rogue()
	r.Tap(func(p simnet.Packet) {
		if (p.From == a.Host.Addr() || p.To == a.Host.Addr()) && p.From != r.serverAddr && p.To != r.serverAddr {
			r.fatalf("a packet went from %v to %v", p.From, p.To)
		}
	})
	var told []byte
	g.onBatch = func(batch []byte) { told = append(told, batch...) }
	r.Run(10 * time.Second)
	knows := func(p *player) bool { return bytes.Contains(told, p.Host.Addr().Addr().AsSlice()) }
	if knows(a) || !knows(b) || !b.sees(a, peer.PathFeed) {
		t.Errorf("a member was told the private address: %v; the public one: %v", knows(a), knows(b))
	}
}
