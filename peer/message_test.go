package peer_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// talkers joins players in a row, two metres apart, and lets their links settle.
func talkers(w *simtest.World, cfgs ...peer.Config) []*simtest.Player {
	var all []*simtest.Player
	for i, cfg := range cfgs {
		all = append(all, w.Join(cfg, predict.Vec3{X: 2 * float64(i)}))
	}
	w.Meet(all...)
	w.Run(2 * time.Second)
	return all
}

// asServer runs f with the server's view of a player.
func asServer(t *testing.T, w *simtest.World, p *simtest.Player, f func(*rendezvous.Player)) {
	t.Helper()
	found := false
	w.Server.Do("", func(r *rendezvous.Room) {
		if q := r.Player(p.ID()); q != nil {
			found = true
			f(q)
		}
	})
	if !found {
		t.Fatal("the server does not hold the player")
	}
}

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// texts returns the data of a player's events of one kind.
func texts(p *simtest.Player, kind peer.EventKind) (all []string) {
	for _, e := range p.Got(kind) {
		all = append(all, string(e.Data))
	}
	return all
}

func wantTexts(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: %q, want %q", what, got, want)
	}
}

// serial makes a message of at least four bytes whose every byte follows from n.
func serial(n uint32, size int) []byte {
	b := binary.BigEndian.AppendUint32(nil, n)
	for len(b) < size {
		n = n*1664525 + 1013904223
		b = append(b, byte(n>>24))
	}
	return b
}

// ledger checks that streams of serial messages arrive once and in order.
type ledger struct {
	t           *testing.T
	sent, got   map[stream]uint32
	total, left int
}

type stream struct {
	from, to peer.ID
	channel  uint8
}

func (l *ledger) send(s stream, size int, send func([]byte) error) {
	switch err := send(serial(l.sent[s], size)); {
	case err == nil:
		l.sent[s]++
		l.total++
		l.left++
	case !errors.Is(err, peer.ErrQueueFull) && !errors.Is(err, rendezvous.ErrQueueFull):
		l.t.Fatal(err)
	}
}

func (l *ledger) receive(s stream, data []byte) {
	if !bytes.Equal(data, serial(l.got[s], len(data))) {
		l.t.Fatalf("%+v: got %.8x in place of message %d", s, data, l.got[s])
	}
	l.got[s]++
	l.left--
}

func TestMessagesAndFieldsSurviveLossWhilePathsSwitch(t *testing.T) {
	book := &ledger{t: t, sent: map[stream]uint32{}, got: map[stream]uint32{}}
	w := simtest.New(t, simtest.Config{Seed: 1, Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Message: func(p *rendezvous.Player, ch rendezvous.Channel, data []byte) {
			book.receive(stream{p.ID(), 0, uint8(ch)}, data)
		},
		Unconfirmed: func(*rendezvous.Player, rendezvous.Channel, []byte) { t.Error("the server gave up on a message") },
	}}})
	players := talkers(w, peer.Config{}, peer.Config{}, peer.Config{}, peer.Config{Private: true})
	w.SetLink(simnet.Link{Latency: simtest.Latency, Jitter: 20 * time.Millisecond, Loss: 0.2, Duplicate: 0.05, Reorder: 0.05})
	rng, switches := rand.New(rand.NewPCG(1, 1)), 0
	step := func() {
		w.Run(50 * time.Millisecond)
		for _, p := range players {
			for _, e := range p.Log {
				switch e.Kind {
				case peer.EventMessage:
					book.receive(stream{e.ID, p.ID(), uint8(e.Channel)}, e.Data)
				case peer.EventUnconfirmed, peer.EventLeft, peer.EventMisbehaved:
					t.Fatalf("an event of kind %v %s", e.Kind, e.Name)
				case peer.EventPath:
					switches++
				}
			}
			p.Log = p.Log[:0]
		}
	}

	heal := func() {}
	for round := 0; book.total < 100_000; round++ {
		if round%60 == 0 { // every 3 s, another player loses its direct links
			heal()
			cut := round / 60 % 3
			heal = w.Partition([]*simnet.Host{players[cut].Host}, []*simnet.Host{players[(cut+1)%3].Host, players[(cut+2)%3].Host})
		}
		for i, p := range players {
			name := fmt.Sprint("f", rng.IntN(30))
			value := serial(rng.Uint32(), rng.IntN(40))
			if rng.IntN(4) == 0 {
				value = nil
			}
			if rng.IntN(2) == 0 {
				succeed(t, p.SetField(name, value))
			} else {
				asServer(t, w, p, func(q *rendezvous.Player) { succeed(t, q.SetField(name, value), q.Room().SetField(name, value)) })
			}
			for n := 0; n < 20 && p.Stats().Queued < 10_000; n++ {
				ch, size := uint8(rng.IntN(peer.Channels)), 4+rng.IntN(12)
				if rng.IntN(2000) == 0 {
					size = rng.IntN(10_000)
				}
				switch to := players[(i+rng.IntN(4))%4]; {
				case to != p:
					book.send(stream{p.ID(), to.ID(), ch}, size, func(b []byte) error { return p.Send(to.ID(), peer.Channel(ch), b) })
				case n%2 == 0:
					book.send(stream{p.ID(), 0, ch}, size, func(b []byte) error { return p.SendToServer(peer.Channel(ch), b) })
				default:
					asServer(t, w, p, func(q *rendezvous.Player) {
						book.send(stream{0, p.ID(), ch}, size, func(b []byte) error { return q.Send(rendezvous.Channel(ch), b) })
					})
				}
			}
		}
		step()
	}
	for end := w.Now() + 20*time.Second; w.Now() < end; {
		step()
	}
	t.Logf("%d messages in %v, across %d changes of path", book.total, w.Now().Round(time.Second), switches)
	if book.left != 0 || switches < 20 {
		t.Errorf("%d messages never arrived, across %d changes of path", book.left, switches)
	}
	for _, owner := range players {
		asServer(t, w, owner, func(q *rendezvous.Player) {
			for i := range 30 {
				name := fmt.Sprint("f", i)
				for _, viewer := range players {
					for id, get := range map[peer.ID]func(string) ([]byte, bool){owner.ID(): q.Field, 0: q.Room().Field} {
						want, there := get(name)
						if got, ok := viewer.Field(id, name); ok != there || !bytes.Equal(got, want) {
							t.Errorf("%v has %s of %v as %x, and the server as %x", viewer.ID(), name, id, got, want)
						}
					}
				}
			}
		})
	}
}

func TestSendRefusesWithACause(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	large := make([]byte, peer.MaxMessage+1)
	for a.Send(b.ID(), 0, large[1:]) == nil {
	}
	check := func(what string, got, want error) {
		if !errors.Is(got, want) {
			t.Errorf("%s: %v, want %v", what, got, want)
		}
	}
	check("a full queue", a.Send(b.ID(), 0, large[1:]), peer.ErrQueueFull)
	check("too large", a.Send(b.ID(), 0, large), peer.ErrTooLarge)
	check("too large for the server", a.SendToServer(0, large), peer.ErrTooLarge)
	check("no such channel", a.Send(b.ID(), peer.Channels, nil), peer.ErrInvalidArgument)
	check("a stranger", a.Send(12345, 0, nil), peer.ErrNoSuchPlayer)
	check("itself", a.Send(a.ID(), 0, nil), peer.ErrNoSuchPlayer)

	var held *rendezvous.Player
	asServer(t, w, b, func(q *rendezvous.Player) {
		for held = q; q.Send(0, large[1:]) == nil; {
		}
		check("the server's full queue", q.Send(0, large[1:]), rendezvous.ErrQueueFull)
		check("too large from the server", q.Send(0, large), rendezvous.ErrTooLarge)
		check("no such channel at the server", q.Send(rendezvous.Channels, nil), rendezvous.ErrInvalidArgument)
	})
	b.Close()
	w.Within(2*time.Second, "giving the messages back", func() bool { return len(a.Got(peer.EventUnconfirmed)) == 3 })
	check("a player who has left", a.Send(b.ID(), 0, nil), peer.ErrNoSuchPlayer)
	check("after Close", b.SendToServer(0, nil), peer.ErrClosed)
	w.Server.Do("", func(*rendezvous.Room) {
		check("the server, to a player who has left", held.Send(0, nil), rendezvous.ErrNoSuchPlayer)
	})
}

func TestBulkKeepsToItsShareAndHoldsNothingUp(t *testing.T) {
	for _, private := range []bool{false, true} {
		w := simtest.New(t, simtest.Config{})
		players := talkers(w, peer.Config{}, peer.Config{Private: private})
		a, b := players[0], players[1]
		a.State.Vel.Y, b.State.Vel.Y = 1, 1
		start := w.Now()
		succeed(t, a.Send(b.ID(), 0, serial(1, peer.MaxMessage)))
		if hz := w.Rate(b, a, 3*time.Second); hz < 14 {
			t.Errorf("private %v: states came at %.1f Hz beside a large message", private, hz)
		}
		for range 10 {
			succeed(t, a.Send(b.ID(), 1, []byte("small")))
			w.Within(250*time.Millisecond, "a small message", func() bool { return len(b.Got(peer.EventMessage)) == 1 })
			b.Log = nil
			w.Run(130 * time.Millisecond)
		}
		w.Within(10*time.Second, "the large one", func() bool { return len(b.Got(peer.EventMessage)) == 1 })
		if rate := peer.MaxMessage / (w.Now() - start).Seconds(); rate > 8000 || rate < 6500 {
			t.Errorf("private %v: it went at %.0f bytes a second, with a share of 8,000", private, rate)
		}
		if !bytes.Equal(b.Got(peer.EventMessage)[0].Data, serial(1, peer.MaxMessage)) {
			t.Error("it is corrupt")
		}
	}
}

func TestGameThatStopsReadingLosesNoMessage(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	b.Manual = true
	sent := uint32(0)
	for range 45 {
		for a.Send(b.ID(), 0, serial(sent, 1000)) == nil {
			sent++
		}
		w.Run(time.Second)
	}
	b.Manual = false
	w.Within(time.Minute, "catching up", func() bool { return a.Stats().Queued == 0 })
	got := b.Got(peer.EventMessage)
	if len(got) != int(sent) || sent > 320 {
		t.Fatalf("%d of %d arrived", len(got), sent)
	}
	for n, e := range got {
		if !bytes.Equal(e.Data, serial(uint32(n), 1000)) {
			t.Fatalf("message %d is wrong", n)
		}
	}
}

func TestServerCrashReportsMessagesUnconfirmed(t *testing.T) {
	var heard []string
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Message: func(_ *rendezvous.Player, _ rendezvous.Channel, data []byte) { heard = append(heard, string(data)) },
	}}})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	succeed(t, a.SendToServer(0, []byte("before")), a.SetField("name", []byte("Ada")))
	w.Run(time.Second)
	w.ServerHost.Crash()
	succeed(t, a.SendToServer(0, []byte("during")))
	w.Run(5 * time.Second)
	succeed(t, a.SendToServer(0, []byte("waiting")), a.Send(b.ID(), 0, []byte("direct")))
	w.Run(time.Second)
	wantTexts(t, "without a server", texts(b, peer.EventMessage), "direct")
	w.StartServer()
	w.Run(25 * time.Second)
	wantTexts(t, "the servers heard", heard, "before", "waiting")
	wantTexts(t, "unconfirmed", texts(a, peer.EventUnconfirmed), "during")
	if name, _ := b.Field(a.ID(), "name"); string(name) != "Ada" || len(b.Got(peer.EventLeft)) > 0 || len(b.Got(peer.EventField)) != 1 {
		t.Errorf("after the restart the name is %q, with the events %+v", name, b.Log)
	}
}

func TestMessagesFindAPlayerWhoRestartedOrRested(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	cfg := peer.Config{IdentityFile: filepath.Join(t.TempDir(), "id")}
	players := talkers(w, peer.Config{}, cfg)
	a, b := players[0], players[1]
	succeed(t, a.Send(b.ID(), 0, []byte("first")))
	w.Run(time.Second)
	b.Crash()
	b = w.Join(cfg, predict.Vec3{X: 2})
	var want []string
	for _, rest := range []time.Duration{time.Second, 70 * time.Second, 140 * time.Second} {
		w.Run(rest)
		want = append(want, rest.String())
		succeed(t, a.Send(b.ID(), 0, []byte(rest.String())))
	}
	w.Run(time.Second)
	wantTexts(t, "the new process got", texts(b, peer.EventMessage), want...)
	wantTexts(t, "unconfirmed", texts(a, peer.EventUnconfirmed))
}

func TestMessagesReachBeyondTheViewWithoutARoster(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{RosterLimit: 1}}})
	a, b := w.Join(peer.Config{ViewRadius: 10}, predict.Vec3{}), w.Join(peer.Config{ViewRadius: 10}, predict.Vec3{X: 5000})
	w.Run(time.Second)
	succeed(t, a.Send(b.ID(), 3, []byte("whisper")), a.Send(777, 0, []byte("nobody")))
	w.Run(time.Second)
	wantTexts(t, "delivered", texts(b, peer.EventMessage), "whisper")
	wantTexts(t, "unconfirmed", texts(a, peer.EventUnconfirmed), "nobody")
	if err := a.Send(777, 0, nil); !errors.Is(err, peer.ErrNoSuchPlayer) || a.Sees(b) || len(a.Roster(nil)) > 0 {
		t.Errorf("sending again gave %v, with the roster %v", err, a.Roster(nil))
	}
}

func TestStreamsOfSmallMessagesDoNotStarveALargeOne(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, peer.Config{}, peer.Config{}, peer.Config{Private: true}, peer.Config{})
	a, b := players[0], players[3]
	a.Host.Every(simtest.Frame, func() {
		for _, other := range players[1:3] {
			_ = a.Send(other.ID(), 0, make([]byte, 150))
		}
	})
	w.Run(2 * time.Second)
	succeed(t, a.Send(b.ID(), 0, make([]byte, 8<<10)))
	w.Within(10*time.Second, "the large one", func() bool { return len(b.Got(peer.EventMessage)) == 1 })
}

func TestSleeperDoesNotRepeatAMessageThatWasForgotten(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	succeed(t, a.Send(b.ID(), 0, []byte("once")))
	w.Run(simtest.Latency)
	a.Host.Sleep(3*time.Minute, true) // before the acknowledgement comes
	w.Run(3*time.Minute + 20*time.Second)
	succeed(t, a.Send(b.ID(), 0, []byte("awake")))
	w.Run(time.Second)
	wantTexts(t, "delivered", texts(b, peer.EventMessage), "once", "awake")
	wantTexts(t, "unconfirmed", texts(a, peer.EventUnconfirmed), "once")
}

func TestNewProcessDoesNotRepeatWhatTheCrashedOneGot(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	cfg := peer.Config{IdentityFile: filepath.Join(t.TempDir(), "id")}
	players := talkers(w, peer.Config{}, cfg)
	a, old := players[0], players[1]
	w.Drop(func(p simnet.Packet) bool { return p.Sender == old.Host }) // its acknowledgement
	succeed(t, a.Send(old.ID(), 0, []byte("once")))
	w.Run(200 * time.Millisecond)
	old.Crash()
	b := w.Join(cfg, predict.Vec3{X: 2})
	w.Run(5 * time.Second)
	succeed(t, a.Send(b.ID(), 0, []byte("next")))
	w.Run(time.Second)
	wantTexts(t, "delivered", append(texts(old, peer.EventMessage), texts(b, peer.EventMessage)...), "once", "next")
	wantTexts(t, "unconfirmed", texts(a, peer.EventUnconfirmed), "once")
}
