package pool

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/grid"
	"github.com/throngnet/throng/predict"
)

// The range of the wait that a round suggests.
const (
	MinInterval = time.Second
	MaxInterval = 2 * time.Second
)

const (
	// barTime is how long one who left at the rim stays out.
	barTime = 5 * time.Second
	// radiusSlack is how far past the view radius one who is shown may go.
	radiusSlack = 1.1
	// maxEarly is the most that are shown before they are among the nearest
	// Size, so that they are there when they become so between rounds.
	maxEarly = 30
	// turnover is how many may enter a pool between rounds.
	turnover = 60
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
	// Teleported says that it has jumped since its last round.
	Teleported bool
	// MaySee, unless nil, hides subjects from viewers, pinned ones too. It is
	// also asked the other way round before a link. It must not use the World.
	MaySee func(viewer, subject Handle) bool

	// The pins hold at any distance, and may overlap. Those shown count toward
	// MaxShown or the horizon, but never displace the nearest Size.
	Always   []Handle // shown
	Targets  []Handle // shown and linked
	Watchers []Handle // linked, because they target the viewer
}

// mark is a round's note on a subject. It is zero between rounds.
type mark uint16

const (
	slotMask  mark = 2*MaxSlots - 1 // its slot plus one
	isBarred  mark = 2 * MaxSlots
	pinShown       = isBarred << 1
	pinLinked      = isBarred << 2
)

// round is the state of one call of Round, and the memory that the next reuses.
type round struct {
	*World
	Viewer
	set *Set
	now time.Duration

	hits       []grid.Hit
	candidates []candidate
	lo, hi     span
	ranking    ranking

	reach       Reach
	admit, keep int  // the ranks below which one enters, and stays
	enter, stay span // likewise for the view radius
	inner       span // nearer than this is not the rim, and no bar holds
	linkable    bool
	jumped      bool // the view itself has changed, so nobody is leaving at its rim
	entered     int

	changes []Change
}

// Round brings a viewer's set up to date, and sets its reach. It returns what
// to tell it, which is valid until the next Round or Sweep, and how long its
// next round can wait. Whoever stops being shown comes first, so that the
// viewer never shows too many, and then the rest, nearest first.
func (w *World) Round(now time.Duration, s *Set, v Viewer) (changes []Change, wait time.Duration) {
	r := &w.round
	if !(v.Radius > 0) {
		v.Radius = math.Inf(1)
	}
	r.World, r.Viewer, r.set, r.now = w, v, s, now
	r.changes, r.entered = r.changes[:0], 0
	r.jumped = v.Teleported || s.search == 0 || v.Radius > s.radius*radiusSlack || s.radius > v.Radius*radiusSlack

	r.markKnown()
	r.measure()
	r.decideNear()
	r.decideRest()
	slices.SortFunc(r.changes, func(a, b Change) int { return cmp.Compare(a.urgency(), b.urgency()) })

	if elapsed := (now - s.at).Seconds(); !r.jumped && elapsed > 0 {
		s.inflow += (float64(r.entered)/elapsed - s.inflow) * min(elapsed/2, 0.5)
	}
	s.at, s.radius, s.departures = now, v.Radius, w.departures
	if r.jumped {
		return r.changes, MinInterval
	}
	return r.changes, s.interval()
}

func (c Change) urgency() uint64 {
	if c.Was&^c.Is&Shown != 0 {
		return uint64(c.Slot)
	}
	return 1<<63 | uint64(math.Float32bits(c.Distance))<<16 | uint64(c.Slot)
}

func (s *Set) interval() time.Duration {
	seconds := min(turnover/s.inflow, MaxInterval.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), MinInterval)
}

// markKnown notes on each subject what the set and the pins say of it.
func (r *round) markKnown() {
	s, subjects := r.set, r.subjects
	for slot, e := range s.entries {
		if e.State() != 0 {
			subjects[e.Handle()].mark = mark(slot + 1)
		}
	}
	now, over := uint32(r.now.Milliseconds()), 0
	for over < len(s.barred) && (r.jumped || now-s.barred[over].since >= uint32(barTime.Milliseconds())) {
		over++
	}
	s.barred = slices.Delete(s.barred, 0, over)
	for _, b := range s.barred {
		subjects[b.handle].mark |= isBarred
	}
	r.pin(r.Always, pinShown)
	r.pin(r.Targets, pinShown|pinLinked)
	r.pin(r.Watchers, pinLinked)
}

func (r *round) pin(handles []Handle, m mark) {
	for _, h := range handles {
		if r.visible(h) {
			r.subjects[h].mark |= m
		}
	}
}

func (r *round) visible(h Handle) bool {
	return h != r.Self && r.Present(h) && (r.MaySee == nil || r.MaySee(r.Self, h))
}

// measure ranks the viewer's neighbours and finds the round's limits.
func (r *round) measure() {
	pins := len(r.Always) + len(r.Targets)
	horizon := min(r.Horizon, MaxHorizon) - pins
	hold := max(MaxShown-pins, Size)
	early := min(int(r.set.inflow*r.set.interval().Seconds()/2), maxEarly)
	admit := min(Size+early, hold)
	r.admit, r.keep = max(admit, horizon), max(hold, horizon)
	r.enter, r.stay = spanUpTo(r.Radius), spanUpTo(r.Radius*radiusSlack)

	r.gather(r.keep, r.Radius*radiusSlack)
	ranks := [...]int{Size, r.admit, hold, r.keep}
	slices.Sort(ranks[:])
	done, last := 0, endless
	for _, n := range ranks {
		last, done = r.ranking.cut(done, n), n
		if n == Size {
			r.reach.Link = min(last, r.enter)
		}
		if n == hold {
			r.reach.Hold = min(last, r.stay)
		}
	}
	if last != endless {
		r.set.search = 1.04*metres(last) + 0.1
	}
	r.inner = r.reach.Link
	if r.inner != endless {
		r.inner = math.Float32bits(math.Float32frombits(r.inner) / 4)
	}
	self := &r.subjects[r.Self]
	self.reach = r.reach
	r.linkable = self.traits&isLinkable != 0 && r.Present(r.Self)
}

// decideNear settles those ranked near enough to be shown.
func (r *round) decideNear() {
	subjects, entries, reach := r.subjects, r.set.entries, r.reach
	order := r.ranking.order[:min(r.keep, len(r.ranking.order))]
	plain := r.MaySee == nil && r.linkable && subjects[r.Self].traits&isSized == 0
	if !r.linkable {
		plain, reach = true, Reach{}
	}
	for rank, c := range order {
		sub, d := &subjects[c.handle()], c.span()
		// Nearly all are known already, and stay as they are.
		if slot := uint(sub.mark) - 1; plain && slot < uint(len(entries)) && sub.traits&^tieMask == isLinkable && d <= r.stay {
			limit, state := min(reach.Link, sub.reach.Link), entries[slot].State()
			if held := min(reach.Hold, sub.reach.Hold); state&Linked != 0 {
				limit = held
			}
			want := Shown
			if d <= limit {
				want = Shown | Linked
			}
			if want == state {
				sub.mark = 0
				continue
			}
		}
		r.decide(c.handle(), d, rank)
	}
}

// decideRest settles whoever is still marked, being known or pinned but not
// near, and leaves no mark behind.
func (r *round) decideRest() {
	subjects := r.subjects
	for _, e := range r.set.entries {
		if subjects[e.Handle()].mark&slotMask != 0 {
			r.decideFar(e.Handle())
		}
	}
	for _, pins := range [...][]Handle{r.Always, r.Targets, r.Watchers} {
		for _, h := range pins {
			if subjects[h].mark&(pinShown|pinLinked) != 0 {
				r.decideFar(h)
			}
		}
	}
	for _, b := range r.set.barred {
		subjects[b.handle].mark = 0
	}
}

func (r *round) decideFar(h Handle) {
	d := endless
	if r.subjects[h].mark&(pinShown|pinLinked) != 0 {
		d = r.spanTo(h, r.bodies[h].size)
	}
	r.decide(h, d, r.keep)
}

// spanTo measures between the camera and h, less the size of one of the two.
func (r *round) spanTo(h Handle, size float32) span {
	dist2 := toBounds(grid.Dist2(r.Pos, r.bodies[h].pos), size)
	return toSpan(dist2, r.subjects[r.Self].traits, r.subjects[h].traits)
}

// decide settles one subject, and clears its mark.
func (r *round) decide(h Handle, d span, rank int) {
	s, m := r.set, r.subjects[h].mark
	r.subjects[h].mark = 0
	c := Change{Handle: h, Slot: Slot(m&slotMask) - 1}
	if m&slotMask != 0 {
		c.Was = s.entries[c.Slot].State()
	}
	inView := rank < r.keep && d <= r.stay
	if c.Was&Shown == 0 {
		inView = rank < r.admit && d <= r.enter && (m&isBarred == 0 || d < r.inner)
	}
	if inView || m&pinShown != 0 {
		c.Is = Shown
	}
	if (m&pinLinked != 0 || inView && r.mutual(h, d, c.Was)) && r.mayLink(h) {
		c.Is |= Linked
	}
	if c.Is == c.Was {
		return
	}
	if c.Was == 0 {
		var ok bool
		if c.Slot, ok = s.take(); !ok {
			return // until the viewer acknowledges some deletions
		}
		r.bodies[h].refs++
	}
	s.entries[c.Slot] = newEntry(h, c.Is)
	if c.Is&^c.Was&Shown != 0 {
		r.entered++
	} else if c.Was&^c.Is&Shown != 0 && !r.jumped && len(s.barred) < MaxSlots && r.visible(h) {
		s.barred = append(s.barred, bar{h, uint32(r.now.Milliseconds())})
	}
	if c.Is != 0 {
		c.Rank, c.Distance = uint16(rank), float32(metres(d))
	}
	r.changes = append(r.changes, c)
}

// mutual reports whether the viewer and h are each within the other's reach.
func (r *round) mutual(h Handle, d span, was State) bool {
	sub, back := &r.subjects[h], d
	if (sub.traits|r.subjects[r.Self].traits)&isSized != 0 {
		back = r.spanTo(h, r.bodies[r.Self].size)
	}
	if was&Linked != 0 {
		return d <= r.reach.Hold && back <= sub.reach.Hold
	}
	return d <= r.reach.Link && back <= sub.reach.Link
}

func (r *round) mayLink(h Handle) bool {
	return r.linkable && r.subjects[h].traits&isLinkable != 0 && (r.MaySee == nil || r.MaySee(h, r.Self))
}
