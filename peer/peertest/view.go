package peertest

import (
	"sync"
	"time"

	"github.com/throngnet/throng/internal/flat"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/tiers"
)

const flickerSpan = 5 * time.Second

// view follows what one peer shows between two calls of Players. It is the
// peer's host.Observer, and is called on whichever goroutine steps the peer.
type view struct {
	mu       sync.Mutex
	counts   viewCounts
	target   targetWatch
	offset   time.Duration // the host's clock less the swarm's
	tiers    [tiers.Count]occupancy
	known    flat.Map[peer.ID, sighting]
	sweptAt  time.Duration
	unranked int
}

type viewCounts struct {
	tierCounts
	entered, flickers int
	targetSamples     int64
	targetTime        time.Duration
	acquired          time.Duration // how long the target took, once it is in
}

type occupancy struct {
	players int
	since   time.Duration
}

type sighting struct {
	entered, left time.Duration
	tier          tiers.Tier
	// Until it is ranked, a player is in no tier. The state that brought it into view
	// would otherwise pass for a very high rate in the slowest.
	shown, ranked bool
}

type targetWatch struct {
	id              peer.ID
	chosen, counted time.Duration
	waiting         bool
	arrived         time.Duration // when its last state arrived
	stamp           peer.RoomTime
}

func (v *view) move(now time.Duration, tier tiers.Tier, players int) {
	o := &v.tiers[tier]
	now = max(now, o.since)
	v.counts.occupied[tier] += float64(o.players) * (now - o.since).Seconds()
	o.players, o.since = o.players+players, now
}

func (v *view) Shown(now time.Duration, id peer.ID, tier tiers.Tier) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now -= v.offset
	s, known := v.known.Get(id)
	if !known {
		s.entered, s.left = now-flickerSpan, now-flickerSpan
	}
	if s.ranked {
		v.move(now, s.tier, -1)
	} else if s.shown {
		v.unranked--
	}
	if s.shown {
		v.move(now, tier, 1)
	} else {
		v.unranked++
		v.counts.entered++
		if now-s.entered < flickerSpan {
			v.counts.flickers++
		}
		s.entered = now
	}
	s.tier, s.shown, s.ranked = tier, true, s.shown
	v.known.Put(id, s)
}

func (v *view) Hidden(now time.Duration, id peer.ID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now -= v.offset
	s, _ := v.known.Get(id)
	if !s.shown {
		return
	}
	if s.ranked {
		v.move(now, s.tier, -1)
	} else {
		v.unranked--
	}
	if now-s.left < flickerSpan {
		v.counts.flickers++
	}
	s.left, s.shown, s.ranked = now, false, false
	v.known.Put(id, s)
	if now-v.sweptAt > 2*flickerSpan {
		v.sweptAt = now
		v.known.DeleteFunc(func(s sighting) bool { return !s.shown && now-s.left > flickerSpan })
	}
}

func (v *view) Sampled(now time.Duration, id peer.ID, tier tiers.Tier, at peer.RoomTime) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.isRanked(id) {
		v.counts.samples[tier]++
	}
	t := &v.target
	if id != t.id {
		return
	}
	v.counts.targetSamples++
	// The target counts as acquired at the first state that the next one follows
	// within about a sixteenth of a second.
	if t.waiting && t.stamp != 0 && at.Sub(t.stamp) <= tiers.Target.Period()*3/2 {
		t.waiting, v.counts.acquired = false, max(t.arrived-t.chosen, 1)
	}
	t.arrived, t.stamp = now-v.offset, at
}

// isRanked is asked for every state, so it looks the player up only if it must.
func (v *view) isRanked(id peer.ID) bool {
	if v.unranked == 0 {
		return true
	}
	s, _ := v.known.Get(id)
	return s.ranked
}

// aim starts timing a new target. It says how long the last had been awaited,
// if it never came.
func (v *view) aim(now time.Duration, id peer.ID) (waited time.Duration, unfinished bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	old := v.target
	v.target = targetWatch{id: id, chosen: now, counted: now, waiting: id != 0}
	return now - old.chosen, old.waiting
}

// take returns the counts since it was last called.
func (v *view) take(now time.Duration) viewCounts {
	v.mu.Lock()
	defer v.mu.Unlock()
	for tier := range tiers.Tier(tiers.Count) {
		v.move(now, tier, 0)
	}
	if v.target.id != 0 {
		v.counts.targetTime, v.target.counted = now-v.target.counted, now
	}
	counts := v.counts
	v.counts = viewCounts{}
	return counts
}
