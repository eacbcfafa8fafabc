package entity

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	tick  = time.Second / 30
	epoch = game.RoomTime(1_800_000_000 * time.Second)
)

// screen is a sink that holds the receiver to its promises.
type screen struct {
	t                              testing.TB
	ids                            map[Slot]game.ID
	samples                        map[game.ID]Sample
	moves                          map[game.ID]int
	appeared, gone, snaps, changed int
	check                          func(game.ID, Sample)
}

func newScreen(t testing.TB) *screen {
	return &screen{t: t, ids: map[Slot]game.ID{}, samples: map[game.ID]Sample{}, moves: map[game.ID]int{}}
}

func (s *screen) Appeared(slot Slot, id game.ID, _ Kind, sample Sample) {
	if _, twice := s.samples[id]; twice || s.ids[slot] != 0 {
		s.t.Fatalf("%v appeared in slot %d, but one of them is in use", id, slot)
	}
	s.ids[slot] = id
	s.appeared++
	s.show(id, sample)
}

func (s *screen) Moved(slot Slot, sample Sample) {
	id := s.ids[slot]
	if s.moves[id]++; sample.Snap {
		s.snaps++
	}
	s.show(id, sample)
}

func (s *screen) show(id game.ID, sample Sample) {
	if id == 0 {
		s.t.Fatal("an empty slot moved")
	}
	if s.check != nil {
		s.check(id, sample)
	}
	s.samples[id] = sample
}

func (s *screen) FieldChanged(Slot, string) { s.changed++ }

func (s *screen) Gone(slot Slot, id game.ID, _ bool) {
	if s.ids[slot] != id {
		s.t.Fatalf("%v left slot %d, which holds %v", id, slot, s.ids[slot])
	}
	delete(s.ids, slot)
	delete(s.samples, id)
	s.gone++
}

type packet struct {
	at      time.Duration
	deliver func()
}

// rig joins a sender to a receiver by a bad network.
type rig struct {
	*screen
	rng      *rand.Rand
	now      time.Duration
	world    *World
	sender   *Sender
	receiver Receiver
	pos      predict.Vec3
	out      Output

	loss, duplicate float64
	latency, jitter time.Duration
	wire            []packet

	frames, bytes, keyframes, acks int
}

func newRig(t testing.TB, seed uint64, limits Limits) *rig {
	w := NewWorld(Config{})
	return &rig{
		screen: newScreen(t), rng: rand.New(rand.NewPCG(seed, 1)), now: time.Hour,
		world: w, sender: NewSender(w, limits, new(Scratch)), latency: 50 * time.Millisecond,
	}
}

func (r *rig) time() game.RoomTime { return epoch.Add(r.now) }

func (r *rig) must(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

func (r *rig) spawn(x, y float64) game.ID {
	id, err := r.world.Spawn(r.time(), Spec{Kind: 1, State: at(x, y), Fields: map[string][]byte{"hp": {100, 0}}})
	r.must(err)
	return id
}

func at(x, y float64) predict.State { return predict.State{Pos: predict.Vec3{X: x, Y: y}} }

// send is unreliable. A packet of an earlier connection is never delivered.
func (r *rig) send(deliver func() error) {
	for sender, copies := r.sender, 1; copies > 0; copies-- {
		if r.rng.Float64() < r.duplicate {
			copies++
		}
		if r.rng.Float64() >= r.loss {
			r.wire = append(r.wire, packet{r.now + r.latency + time.Duration(r.rng.Float64()*float64(r.jitter)), func() {
				if sender == r.sender {
					r.must(deliver())
				}
			}})
		}
	}
}

func (r *rig) reconnect() {
	r.sender, r.wire = NewSender(r.world, r.sender.limits, new(Scratch)), nil
	r.receiver.Reconnect()
}

// run calls game, which may be nil, before each flush.
func (r *rig) run(d time.Duration, game func()) {
	for range d / tick {
		if r.now += tick; game != nil {
			game()
		}
		r.sender.Flush(r.now, r.pos, &r.out)
		if key := bytes.Clone(r.out.Keyframe); len(key) > 0 {
			r.keyframes++
			r.wire = append(r.wire, packet{r.now + r.latency + r.jitter, func() { r.must(r.receiver.Keyframe(key, r)) }})
		}
		for _, f := range r.out.Frames {
			f = bytes.Clone(f)
			r.frames, r.bytes = r.frames+1, r.bytes+len(f)
			r.send(func() error { return r.receiver.Frame(f, r) })
		}
		slices.SortStableFunc(r.wire, func(a, b packet) int { return int(a.at - b.at) })
		for ; len(r.wire) > 0 && r.wire[0].at <= r.now; r.wire = r.wire[1:] {
			r.wire[0].deliver()
		}
		if r.receiver.AckAt() <= r.now {
			ack := r.receiver.AppendAck(r.now, nil)
			r.acks++
			r.send(func() error { return r.sender.Ack(r.now, ack) })
		}
	}
}

// differs says how the viewer's copy of e is wrong, if it is.
func (r *rig) differs(e *Entity) error {
	slot, ok := r.receiver.Find(e.id)
	switch got := r.samples[e.id]; {
	case !ok:
		return fmt.Errorf("%v at %v is missing", e.id, e.state.Pos)
	case got.State != e.pose.state() || got.At != e.Stamp() || got.State.Pos.Sub(e.state.Pos).Len() > 0.014:
		return fmt.Errorf("%v is %+v, want %+v at %v", e.id, got, e.state, e.Stamp())
	case !r.receiver.Fields(slot).Equal(e.Fields()):
		return fmt.Errorf("%v has the wrong fields", e.id)
	}
	return nil
}

// converged checks that the viewer has all within its radius and none beyond the rim.
func (r *rig) converged() {
	r.t.Helper()
	radius := r.sender.limits.Radius
	for e := range r.world.All() {
		_, shown := r.samples[e.id]
		d := e.state.Pos.Sub(r.pos).Len()
		if shown && !e.always && d > radius*hysteresis {
			r.t.Fatalf("%v is shown at %.0f m", e.id, d)
		}
		if shown || e.always || d <= radius {
			r.must(r.differs(e))
		}
	}
	for id := range r.samples {
		if r.world.Get(id) == nil {
			r.t.Fatalf("%v was removed, and is still shown", id)
		}
	}
}

// chaos makes every kind of change to w.
func chaos(t testing.TB, w *World, rng *rand.Rand, now game.RoomTime) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	spread := func(by float64) predict.Vec3 {
		return predict.Vec3{X: (rng.Float64()*2 - 1) * by, Y: (rng.Float64()*2 - 1) * by, Z: float64(rng.IntN(8)/7) * by / 8}
	}
	if w.Len() < 60 {
		_, err := w.Spawn(now, Spec{Kind: Kind(rng.IntN(300)), State: predict.State{Pos: spread(120)}, AlwaysVisible: rng.IntN(10) == 0})
		must(err)
	}
	for e := range w.All() {
		s, name := e.State(), string(rune('a'+rng.IntN(24)))
		switch n := rng.IntN(200); {
		case n < 1:
			w.Remove(e.id)
		case n < 3:
			s.Pos = spread([]float64{120, 900}[rng.IntN(2)])
			must(w.Teleport(now, e.id, s))
		case n < 4:
			must(w.SetAlwaysVisible(e.id, rng.IntN(3) == 0))
		case n < 12:
			must(w.SetField(e.id, name, make([]byte, rng.IntN(36))))
		case n < 20:
			must(w.DeleteField(e.id, name))
		case n < 24:
			s.Flags, s.Pitch = uint8(rng.IntN(2)), float64(rng.IntN(2))
			s.Extra, _ = predict.NewExtra(make([]byte, rng.IntN(predict.MaxExtra+1)))
			must(w.Move(now, e.id, s))
		case n < 34:
			s.Vel, s.Yaw = spread(9*float64(rng.IntN(2))), rng.Float64()*20
			must(w.Move(now, e.id, s))
		case n < 60:
			s.Vel = s.Vel.Add(spread(0.6))
			must(w.Move(now, e.id, s))
		case n < 110:
			s.Pos = s.Pos.Add(spread([]float64{0.1, 0.5, 2}[e.id%3]))
			must(w.Move(now, e.id, s))
		}
	}
}
