package interest

import (
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/grid"
)

// The range of the wait that a round suggests.
const (
	MinInterval = time.Second
	MaxInterval = 2 * time.Second
)

const (
	// radiusSlack is how far past the view radius one who is shown may go.
	radiusSlack = 1.1
	// maxEarly is the most that are shown before they are among the nearest
	// Size, so that they are there when they become so between rounds.
	maxEarly = 46
	// turnover is the share of a pool that may change between rounds.
	turnover = 0.07
)

// Viewer is whom a round is for.
type Viewer struct {
	Self Handle
	// Pos is the camera. For a player it should be what Move was given, since
	// links are mutual only if both ends measure the same distance.
	Pos predict.Vec3
	// Radius is how far it sees, in metres. Zero is without limit.
	Radius float64
	// Horizon is how many it is shown in all, where that is more than the pool,
	// up to MaxHorizon.
	Horizon int
	// Delay is added to the wait between rounds.
	Delay time.Duration
	// Teleported says that it has jumped since its last round.
	Teleported bool
	// Filter, unless nil, hides subjects from the viewer, pinned ones too. A link needs
	// sight both ways.
	Filter Filter

	// The pins hold at any distance, and may overlap. Those shown count toward
	// MaxShown or the horizon, but never displace the nearest Size.
	Always   []Handle // shown
	Targets  []Handle // shown and linked
	Watchers []Handle // linked, because they target the viewer
}

// round is the state of one call of Round, and the memory that the next reuses.
type round struct {
	*World
	Viewer
	set  *Set
	now  time.Duration
	tick tick

	number note
	notes  []note // by handle
	unseen unseen
	hits   []grid.Hit
	spare  []grid.Hit // scratch for a pile
	sights []Sight    // of the hits
	one    struct {
		hit   [1]grid.Hit
		sight [1]Sight
	}
	selfHit   bool
	distances distanceFilter
	// The core is nearly all of a pool, and needs no ranking. Those inside it need a
	// decision, as do the candidates around it.
	inCore             int
	inside, candidates []candidate
	ranking            ranking
	verdicts           verdicts

	reach       Reach
	admit, keep int  // the ranks below which one enters, and stays
	enter, stay span // likewise for the view radius
	inner       span // nearer than this is not the rim, and no bar holds
	linkable    bool
	jumped      bool // the view itself has changed, so nobody is leaving at its rim
	piled       bool
	entered     int
	// Of the most who may be shown, so many are, or are pinned and will be.
	most, promised int

	changes []Change
}

// Round brings a viewer's set up to date, and finds its reach. It returns what
// to tell it, which is valid until the next Round or Sweep, and how long its
// next round can wait. Whoever stops being shown comes first, so that the
// viewer never shows too many, then newcomers, and last the changes of links.
// Newcomers to a view that is new come nearest first, and to any other, those in
// its core before those at its rim.
func (k *Worker) Round(w *World, now time.Duration, s *Set, v Viewer) (changes []Change, wait time.Duration) {
	r := &k.round
	if !(v.Radius > 0) {
		v.Radius = math.Inf(1)
	}
	r.World, r.Viewer, r.set, r.now, r.tick = w, v, s, now, tickAt(now)
	r.promised = 0
	r.jumped = v.Teleported || s.search == 0 || v.Radius > s.radius*radiusSlack || s.radius > v.Radius*radiusSlack

	r.markKnown()
	r.measure()
	r.decide()
	k.refs = r.apply(k.refs)
	if r.reach != w.Reach(v.Self) {
		k.reaches = append(k.reaches, newReach{w, v.Self, r.reach})
	}

	if elapsed := (now - s.at).Seconds(); !r.jumped && elapsed > 0 {
		s.inflow += (float64(r.entered)/elapsed - s.inflow) * min(elapsed/3, 0.75)
	}
	s.at, s.radius, s.departures = now, v.Radius, w.departures
	if r.jumped && v.Delay == 0 { // those who came with it have yet to find their reach
		return r.changes, MinInterval
	}
	return r.changes, r.interval()
}

func (w *World) size() int {
	if w.PoolSize <= 0 {
		return Size
	}
	return min(w.PoolSize, Size)
}

func (r *round) interval() time.Duration {
	if r.piled {
		return MaxInterval + r.Delay
	}
	seconds := max(MinInterval.Seconds(), min(turnover*float64(r.size())/r.set.inflow, MaxInterval.Seconds()))
	return time.Duration(seconds*float64(time.Second)) + r.Delay
}

// measure ranks the viewer's neighbours and finds the round's limits.
func (r *round) measure() {
	size, horizon := r.size(), min(r.Horizon, MaxHorizon)
	hold := (size*MaxShown + Size - 1) / Size
	self := &r.subjects[r.Self]
	r.keep, r.linkable = max(hold, horizon), self.traits&isLinkable != 0 && r.Present(r.Self)
	if r.piled = r.gatherPile(); !r.piled {
		r.gather(r.keep, r.Radius*radiusSlack)
	}
	early := min(int(r.set.inflow*r.interval().Seconds()*0.7), maxEarly*size/Size)
	if r.jumped { // nothing is known of the crowd's pace, or of how many in it have crashed
		early = maxEarly * size / Size
	}
	r.enter, r.stay = spanUpTo(r.Radius), spanUpTo(r.Radius*radiusSlack)
	if r.piled { // Its hits are within the view radius already, and do not drift through the ranks.
		early, r.enter, r.stay = 0, endless, endless
	}
	r.admit = max(size+early, horizon)
	r.most = max(r.keep, size+len(r.Always)+len(r.Targets))

	core := min(size, r.most-r.promised)
	if r.jumped || r.piled || self.traits&isSized != 0 {
		core = 0
	}
	r.sift(core, r.enter)
	r.promised += r.inCore - len(r.inside)
	if r.jumped {
		r.ranking.sort()
	}
	ranks := [...]int{size, r.admit, hold, r.keep}
	slices.Sort(ranks[:])
	done, last := 0, endless
	for _, n := range ranks {
		last, done = r.ranking.cut(done, n-r.inCore), n-r.inCore
		if n == size {
			r.reach.Link = min(last, r.enter)
		}
		if n == hold {
			r.reach.Hold = min(last, r.stay)
		}
	}
	if last != endless {
		r.set.search = 1.025*metres(last) + 0.1
	}
	r.inner = r.innerSpan()
}
