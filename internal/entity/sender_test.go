package entity

import (
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

func TestViewerConvergesUnderLossReorderingAndOutages(t *testing.T) {
	for seed := range uint64(8) {
		r := newRig(t, seed, Limits{Budget: []int{32_000, 3000}[seed%2]})
		r.duplicate, r.jitter = 0.05, 150*time.Millisecond
		// Whatever is shown must be a state that the entity really had.
		type moment struct {
			id game.ID
			at game.RoomTime
		}
		truth := map[moment]predict.State{}
		r.check = func(id game.ID, s Sample) {
			want, seen := truth[moment{id, s.At}]
			if last := r.world.tombstones.find(id); last != nil && (!seen || s.State == last.pose.state()) {
				want = last.pose.state() // a removed entity stands still until it exits
			}
			if s.State != want {
				t.Fatalf("seed %d: %v is shown as %+v, and was %+v", seed, id, s.State, want)
			}
		}
		play := func() {
			chaos(t, r.world, r.rng, r.time())
			r.pos.X = 60 * math.Sin(r.now.Seconds())
			for e := range r.world.All() {
				truth[moment{e.id, e.Stamp()}] = e.pose.state()
			}
		}
		for round := range 4 {
			r.loss = 1
			r.run(time.Duration(round)*time.Second, play)
			r.loss = 0.2
			if r.run(3*time.Second, play); round == 1 {
				r.reconnect()
			}
			r.run(2*time.Second, play)
			r.run(6*time.Second, nil)
			r.converged()
		}
		if r.keyframes < 3 || r.snaps == 0 || r.gone == 0 || r.changed == 0 {
			t.Fatalf("seed %d tried too little: %d keyframes, %d snaps, %d gone, %d fields", seed, r.keyframes, r.snaps, r.gone, r.changed)
		}
	}
}

func TestUnchangedEntitiesCostNothing(t *testing.T) {
	r := newRig(t, 1, Limits{})
	id := r.spawn(1, 2)
	r.run(time.Second, nil)
	frames, acks := r.frames, r.acks
	r.run(10*time.Second, func() {
		r.must(r.world.Move(r.time(), id, at(1+r.rng.Float64()/200, 2)))
		r.must(r.world.SetField(id, "hp", []byte{100, 0}))
	})
	if r.converged(); r.frames != frames || r.acks != acks || r.keyframes != 1 {
		t.Fatalf("%d frames, %d acks and %d keyframes for nothing", r.frames-frames, r.acks-acks, r.keyframes-1)
	}
}

func TestEventsLeaveWithTheNextFlush(t *testing.T) {
	r := newRig(t, 1, Limits{Radius: 500, Rate: 1})
	r.latency = 0
	r.run(time.Second, nil)
	id := r.spawn(400, 0)
	for _, change := range []func(){
		func() {},
		func() { r.must(r.world.SetField(id, "hp", []byte{1})) },
		func() { r.world.Remove(id) },
	} {
		r.run(tick, change)
		r.converged()
		r.run(2*ackEvery, nil) // a removal waits until what came before it is acknowledged
	}
}

func TestKeyframesDoNotFlicker(t *testing.T) {
	r := newRig(t, 1, Limits{})
	stays, goes := r.spawn(1, 1), r.spawn(2, 2)
	walk := func() { r.must(r.world.Move(r.time(), stays, at(r.rng.Float64()*9, 0))) }
	r.run(time.Second, walk)
	r.loss = 1
	if r.run(1800*time.Millisecond, walk); r.keyframes != 1 {
		t.Fatal("a keyframe came before 2 s had passed")
	}
	if r.run(time.Minute, walk); r.keyframes != 2 {
		t.Fatalf("%d keyframes in an outage, want one that waits for its ack", r.keyframes-1)
	}
	r.loss = 0
	r.reconnect()
	r.world.Remove(goes)
	if len(r.samples) != 2 {
		t.Fatal("entities went before the keyframe came")
	}
	r.run(time.Second, nil)
	if r.converged(); r.appeared != 2 || r.gone != 1 || r.snaps != 0 || r.changed != 0 {
		t.Fatalf("%d appeared, %d went, %d snapped, %d fields changed; want 2, 1, 0, 0", r.appeared, r.gone, r.snaps, r.changed)
	}
	r.reconnect()
	if r.must(r.receiver.Keyframe(NoEntities(), r)); r.receiver.Len() != 0 || r.receiver.AckSize() != 0 {
		t.Fatal("a server with no entities left some, or is owed an ack")
	}
}

func TestCountKeepsTheAlwaysVisibleAndTheNearest(t *testing.T) {
	r := newRig(t, 1, Limits{Count: 4})
	var row []game.ID
	for i := range 10 {
		row = append(row, r.spawn(float64(10+i*5), 0))
	}
	boss := r.spawn(9000, 9000)
	r.must(r.world.SetAlwaysVisible(boss, true))
	r.run(time.Second, nil)
	// The fourth of the row keeps passing the third.
	r.run(5*time.Second, func() { r.must(r.world.Move(r.time(), row[3], at(20+math.Sin(r.now.Seconds()*3), 0))) })
	for _, id := range append(row[:3:3], boss) {
		r.must(r.differs(r.world.Get(id)))
	}
	if r.appeared != 4 {
		t.Fatalf("%d appeared, want 4", r.appeared)
	}
}

func TestTightBudgetSlowsTheFarFirstAndStarvesNone(t *testing.T) {
	const budget, seconds = 6000, 10
	r := newRig(t, 1, Limits{Budget: budget})
	var ids []game.ID
	for i := range 300 {
		ids = append(ids, r.spawn(float64(i)*0.3, 0))
	}
	r.run(time.Second, nil)
	r.frames, r.bytes = 0, 0
	r.run(seconds*time.Second, func() {
		for i, id := range ids {
			r.must(r.world.Move(r.time(), id, at(float64(i)*0.3, 3*math.Sin(r.now.Seconds()))))
		}
	})
	spent := r.bytes + r.frames*frameOverhead
	if spent > budget*seconds+MaxFrame+frameOverhead || spent < budget*seconds*9/10 {
		t.Errorf("spent %d bytes of %d", spent, budget*seconds)
	}
	if near, far := r.moves[ids[0]], r.moves[ids[299]]; near < 3*far || far < seconds/2 {
		t.Errorf("the nearest moved %d times and the farthest %d", near, far)
	}
}

func TestRateFallsWithDistance(t *testing.T) {
	r := newRig(t, 1, Limits{Radius: 1000, FullRateRadius: 10})
	wantHz := map[float64]float64{5: 30, 20: 7.5, 900: 1}
	ids := map[float64]game.ID{5: r.spawn(5, 0), 20: r.spawn(20, 0), 900: r.spawn(900, 0)}
	r.run(20*time.Second, func() {
		for x, id := range ids {
			s := at(x, 0)
			s.Yaw = r.now.Seconds()
			r.must(r.world.Move(r.time(), id, s))
		}
	})
	for x, want := range wantHz {
		if got := float64(r.moves[ids[x]]) / 20; math.Abs(got-want) > want/10 {
			t.Errorf("%.1f Hz at %.0f m, want %.1f", got, x, want)
		}
	}
	if r.acks > 8*20+1 {
		t.Errorf("%d acks in 20 s", r.acks)
	}
}

func TestLargestEntitiesOverflowTheKeyframeIntoFrames(t *testing.T) {
	r := newRig(t, 1, Limits{Radius: 1e8})
	r.loss = 0.2
	s := predict.State{Pos: predict.Vec3{X: -1e7, Y: 1e7, Z: -1e7}, Vel: predict.Vec3{X: 2000, Y: -2000, Z: 2000}, Yaw: 1, Pitch: 1}
	s.Extra, _ = predict.NewExtra(make([]byte, predict.MaxExtra))
	for i := range 100 {
		_, err := r.world.Spawn(epoch*game.RoomTime(i%2), Spec{Kind: math.MaxUint16, State: s, Fields: map[string][]byte{"a": make([]byte, MaxFieldBytes-4)}})
		r.must(err)
	}
	r.run(8*time.Second, nil)
	r.converged()
}

func TestHiddenFieldsStayOnTheServer(t *testing.T) {
	r := newRig(t, 1, Limits{})
	r.world.cfg.Rules = fields.Rules{"hp": {Audience: fields.Owner}}
	id := r.spawn(0, 0)
	r.run(time.Second, nil)
	r.run(time.Second, func() { r.must(r.world.SetField(id, "hp", []byte{byte(r.now)})) })
	if slot, ok := r.receiver.Find(id); !ok || r.receiver.Fields(slot).Len() != 0 || r.frames != 0 {
		t.Fatalf("shown: %v, after %d frames", ok, r.frames)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	r := newRig(t, 1, Limits{})
	for i := range 100 {
		r.spawn(float64(i%10*8), float64(i/10*4))
	}
	r.run(time.Second, nil)
	var ack []byte
	step := func() {
		r.now += tick
		r.world.Sleep()
		r.world.WakeAround(r.pos)
		for e := range r.world.Awake() {
			s := e.State()
			s.Pos.Y += math.Sin(r.now.Seconds()) / 2
			r.must(r.world.Move(r.time(), e.id, s))
			r.must(r.world.SetField(e.id, "hp", []byte{byte(r.now / time.Second), 0}))
		}
		r.sender.Flush(r.now, r.pos, &r.out)
		for _, f := range r.out.Frames {
			r.must(r.receiver.Frame(f, r))
		}
		ack = r.receiver.AppendAck(r.now, ack[:0])
		r.must(r.sender.Ack(r.now, ack))
	}
	// The count is the whole process's, so it is averaged to leave out a stray one of the runtime's.
	if n := testing.AllocsPerRun(4, func() {
		for range 400 {
			step()
		}
	}); n != 0 || len(r.moves) != 100 {
		t.Fatalf("%v allocations in 400 ticks that moved %d entities", n, len(r.moves))
	}
}
