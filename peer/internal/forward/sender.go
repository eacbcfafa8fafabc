package forward

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	// slowestNeighbour is the slowest tier whose players are forwarded.
	slowestNeighbour = tiers.Near + 2
	// lookahead is how far ahead errors are judged, so that a turn counts before it shows.
	lookahead = 400 * time.Millisecond
	// leastAngle, in radians, is about a pixel. A smaller error is not worth a state.
	leastAngle = 0.0005
	// anchorEvery is the least time between the states that stand for viewers' pictures.
	anchorEvery = 500 * time.Millisecond
	// earned is the bytes of forwarded states that each spare packet pays for. Spare packets
	// go out only when the floor and the fast tiers are served, so a popular player
	// forwards little or nothing.
	earned = 240
	// maxCredit is the most bytes that can be saved up, a tenth of a second's budget.
	maxCredit = 1600
)

// Sender chooses the neighbours' states that go in each packet.
//
// It cannot know what a viewer has had from other forwarders. So it ranks neighbours by
// how wrong a picture of about a second ago has become, and sends the first few. A cutoff
// would do worse: it starves the same steady players at every forwarder.
type Sender struct {
	cfg     *Config
	enabled bool

	neighbours []*neighbour // nil for a player who is not one
	fresh      []players.Index
	allowances []ratelimit.Bucket // by viewer

	credit int // bytes

	candidates []candidate // scratch
	states     []wire.Forwarded
	record     []byte
}

// neighbour is a player whose states we get often enough to pass on.
type neighbour struct {
	stamp     wire.Stamp
	teleports wire.Teleports
	pos, vel  predict.Vec3
	yaw       float64

	// drift is the metres a second by which older pictures of it are going wrong.
	drift float64
	// anchors are two earlier states, the newer first, that stand for what viewers hold.
	anchors [2]anchor
}

type anchor struct {
	at    time.Duration
	state predict.Baseline
}

type candidate struct {
	state wire.Forwarded
	value float64
}

func (f *Sender) init(cfg *Config) {
	f.cfg = cfg
	players.Attach(cfg.Table, &f.neighbours, nil)
	players.Attach(cfg.Table, &f.allowances, ratelimit.Bucket{})
}

// offer takes a first-hand state. Forwarded ones are never passed on again.
func (f *Sender) offer(i players.Index, s *wire.Sample, state *predict.State) {
	if f.cfg.Tier(i) > slowestNeighbour || f.cfg.Riding(i) {
		f.neighbours[i] = nil
		return
	}
	at := f.cfg.Clock.Local(s.Stamp.Time())
	n, newest := f.neighbours[i], anchor{at, predict.NewBaseline(at, state, s.Hint)}
	if n == nil || n.teleports != s.Teleports {
		n = &neighbour{teleports: s.Teleports, anchors: [2]anchor{newest, newest}}
		f.neighbours[i] = n
	}
	n.stamp, n.pos, n.vel, n.yaw, n.drift = s.Stamp, state.Pos, state.Vel, state.Yaw, 0
	ahead := f.cfg.Model.Extrapolate(newest.state, at+lookahead)
	for k := range n.anchors {
		old := &n.anchors[k]
		n.drift += float64(f.cfg.Model.PredictionError(&old.state, &ahead)) / (max(at-old.at, 0) + lookahead).Seconds() / 2
	}
	if (at - n.anchors[0].at).Abs() >= anchorEvery {
		n.anchors = [2]anchor{newest, n.anchors[0]}
	}
	if !slices.Contains(f.fresh, i) {
		f.fresh = append(f.fresh, i)
	}
}

// Room is the most bytes that Record returns.
func (f *Sender) Room() int {
	if !f.enabled {
		return 0
	}
	return wire.MaxForwardedRecord
}

// Record returns what to add to the packet that carries our own state under a grant.
// It may be empty, and is valid until the next call.
func (f *Sender) Record(g tiers.Grant, own wire.Sample) []byte {
	viewer := players.Index(g.Slot)
	if g.Spare {
		f.credit = min(f.credit+earned, maxCredit)
	}
	if g.Horizon <= tiers.Close.Period() || f.credit <= 0 || !f.cfg.View.At(viewer).Shown() {
		return nil
	}
	now, allowance := f.cfg.Clock.Now(), &f.allowances[viewer]
	var eye predict.State
	f.cfg.View.At(viewer).Track().Draw(f.cfg.Model, now, &eye)
	f.gather(viewer, eye.Pos, &own)
	slices.SortStableFunc(f.candidates, func(a, b candidate) int { return cmp.Compare(b.value, a.value) })
	f.states = f.states[:0]
	for _, c := range f.candidates[:min(f.quota(&eye, &own), len(f.candidates))] {
		if !allowance.Allow(now, stateCost, wire.MaxForwarded) {
			break
		}
		f.states = append(f.states, c.state)
	}
	if len(f.states) == 0 {
		return nil
	}
	f.record = wire.AppendForwarded(f.record[:0], f.states)
	f.credit -= len(f.record)
	return f.record
}

// quota is how many states a viewer should get. It follows the credit, which so settles
// where spending matches earning, and is less for a viewer who faces away from us.
func (f *Sender) quota(eye *predict.State, own *wire.Sample) int {
	toUs := own.Pos.Vec().Sub(eye.Pos)
	facing := toUs.Dot(predict.Space{}.Facing(eye.Yaw, 0)) / max(toUs.Len(), 1)
	return int(math.Ceil((1 + facing/2) * 1.5 * wire.MaxForwarded * float64(f.credit) / maxCredit))
}

// gather lists the fresh neighbours who are worth sending to a viewer.
func (f *Sender) gather(viewer players.Index, eye predict.Vec3, own *wire.Sample) {
	f.fresh = slices.DeleteFunc(f.fresh, func(i players.Index) bool {
		return f.neighbours[i] == nil || own.Stamp.Sub(f.neighbours[i].stamp) >= wire.MaxForwardedAge || !f.cfg.View.At(i).Shown()
	})
	origin := own.Pos.Vec()
	distance := origin.Sub(eye).Len()
	f.candidates = f.candidates[:0]
	for _, i := range f.fresh {
		n := f.neighbours[i]
		age := own.Stamp.Sub(n.stamp)

		if i == viewer || age < 0 || n.drift < leastAngle*distance {
			continue
		}
		s := wire.Forwarded{Handle: wire.HandleOf(f.cfg.Table.ID(i)), Age: age, Offset: n.pos.Sub(origin), Vel: n.vel, Yaw: n.yaw}
		if s.Step() <= coarsestStep(distance) && mayForward(s.Offset.Len(), n.pos.Sub(eye).Len(), 1) {
			// Other forwarders see the same drift, and have had longer to send an old state.
			// So freshness counts for more.
			f.candidates = append(f.candidates, candidate{s, math.Cbrt(n.drift) * (wire.MaxForwardedAge - age).Seconds()})
		}
	}
}

// coarsestStep is the step, in metres, that a neighbour may need of a record for a viewer
// at some distance. A farther neighbour would blur all the others.
func coarsestStep(distance float64) float64 {
	return min(max(distance/128, 1.0/3), wire.MaxForwardedStep)
}
