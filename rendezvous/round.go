package rendezvous

import (
	"cmp"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/grid"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

const (
	// minRound keeps a player who teleports without end from running rounds without end.
	minRound = 100 * time.Millisecond
	// jump is a move, in metres, after which a viewer's pool is made afresh.
	jump = 50
	// spareLinks is how many may have a link to a player just because they target it.
	spareLinks = 16
	// Those nearest to a newcomer hear of it at once, and the rest at their next round.
	hurriedRadius = 40 // metres
	maxHurried    = 32
)

// place takes a player's newest state, from its own report or from its node.
func (p *Player) place(s *wire.Sample) {
	r, c := p.room, p.room.core
	first := !p.placed
	jumped := first || s.Pos.Vec().Sub(p.sample.Pos.Vec()).Len() > jump && s.Teleports != p.sample.Teleports
	pulse := &r.pulses[p.handle]
	pulse.sample++
	pulse.brief = wire.CompactOf(s)
	pulse.drift += surprise(&p.sample, s)
	p.sample, p.placed = *s, true
	ahead := s.Vel.Vec().Scale(c.lead())
	if r.Len() <= pool.Size {
		ahead = predict.Vec3{} // nobody competes for a place, and view radii stay exact
	}
	r.world.Move(p.handle, wire.PointOf(s.Pos.Vec().Add(ahead)).Vec())
	c.clusterSampled(p)
	if n := p.session; n != nil && (jumped || !n.feed.started) && !n.feed.hasCamera {
		n.feed.jumped = true
		c.hurryRound(n, 0)
	}
	if jumped {
		r.hurryNeighbours(p)
	}
}

func (c *core) moveCamera(s *session, to predict.Vec3) {
	f := &s.feed
	if !f.started || to.Sub(f.camera).Len() > jump {
		f.jumped = true
		c.hurryRound(s, 0)
	}
	f.camera, f.hasCamera = to, true
}

// viewpoint is where a viewer looks from.
func (s *session) viewpoint() predict.Vec3 {
	if s.feed.hasCamera {
		return s.feed.camera
	}
	return s.player.sample.Pos.Vec()
}

func (c *core) setView(s *session, v *wire.View) {
	f, p := &s.feed, s.player
	if !slices.Equal(v.Targets, f.view.Targets) || v.Horizon != f.view.Horizon || v.Spectator != f.view.Spectator || rescaled(f.view.Radius, v.Radius) {
		c.hurryRound(s, 0)
	}
	if rescaled(f.view.Radius, v.Radius) {
		p.room.hurryNeighbours(p) // its reach changes, and so their links
	}
	targets := append(f.view.Targets[:0], v.Targets...)
	f.view, f.view.Targets = *v, targets
	if size := min(v.Size, p.room.maxSize); size != p.size {
		p.size = size
		p.room.world.SetSize(p.handle, size)
		c.clusterChanged(p)
		p.room.hurryNeighbours(p)
	}
	p.setHidden(v.Spectator, false)
	early := f.early
	if f.viewed, f.early = true, nil; early != nil {
		c.reported(p, early)
	}
}

// takeReport holds back a report that has overtaken the connection's first View,
// which may say that the player is not to be seen.
func (c *core) takeReport(s *session, r *wire.Report) {
	if s.feed.viewed {
		c.reported(s.player, r)
	} else {
		s.feed.early = new(*r)
	}
}

// rescaled reports whether a view radius has changed by more than a little.
func rescaled(was, is float64) bool { return max(was, is) > 1.2*min(was, is) }

// hurryRound brings a viewer's round forward, unless it has yet to say where it is.
func (c *core) hurryRound(s *session, delay time.Duration) {
	f := &s.feed
	if !f.started && !f.jumped {
		return
	}
	f.roundAt, f.urgent = min(f.roundAt, max(c.now+delay, f.roundedAt+minRound)), true
	c.flushBy(s, f.roundAt)
}

// hurryNeighbours brings forward the rounds of those who will care most that p
// has changed. They run after p's own, which sets its reach.
func (r *Room) hurryNeighbours(p *Player) {
	c := r.core
	if !p.placed || c.now < p.hurriedAt {
		return
	}
	p.hurriedAt = c.now + minRound
	hurry := func(q *Player) {
		if q.session != nil && q != p {
			c.hurryRound(q.session, 2*grain)
		}
	}
	for _, q := range p.targeted {
		hurry(q)
	}
	if r.Len() <= smallRoom {
		for q := range r.Players() {
			hurry(q)
		}
		return
	}
	// A rush of joins must not run the whole room's rounds ten times a second.
	if !r.hurries.ready(c.now) {
		return
	}
	r.hurries.spend(c.now, time.Second, 1, 20)
	hits := r.world.Near(c.scratch.hits[:0], p.sample.Pos.Vec(), hurriedRadius)
	slices.SortFunc(hits, func(a, b grid.Hit) int { return cmp.Compare(a.Dist2, b.Dist2) })
	for _, hit := range hits[:min(len(hits), maxHurried)] {
		hurry(r.players[hit.Handle])
	}
	c.scratch.hits = hits
}

// round works out a viewer's pool.
func (c *core) round(s *session) []pool.Change {
	f, p, r := &s.feed, s.player, s.player.room
	v := pool.Viewer{
		Self: p.handle, Pos: s.viewpoint(), Radius: f.view.Radius, Horizon: f.view.Horizon,
		Teleported: f.jumped, MaySee: r.maySee, Always: r.always, Delay: c.roundDelay(),
	}
	if p.placed && !f.hasCamera {
		v.Pos = r.world.Position(p.handle)
	}
	if len(f.view.Targets) > 0 || len(p.targeted) > 0 {
		v.Targets, v.Watchers = c.pins(s)
	}
	f.release(&r.world)
	changes, wait := r.world.Round(c.now, &f.set, v)
	f.roundAt = c.nextRound(s, wait)
	f.started, f.roundedAt = true, c.now
	f.jumped = f.jumped && len(changes) > 0
	return changes
}

// pins gives those whom a viewer targets, and those who target it. A target
// must already be shown, or an ID would be enough to find a player anywhere.
func (c *core) pins(s *session) (targets, watchers []pool.Handle) {
	f, p, r := &s.feed, s.player, s.player.room
	targets, watchers = c.scratch.pins[0][:0], c.scratch.pins[1][:0]
	for _, id := range f.view.Targets {
		q := r.byID[id]
		if q == nil {
			continue
		}
		if slot, ok := f.set.Find(q.handle); ok && f.set.Entries()[slot].State()&pool.Shown != 0 {
			targets = append(targets, q.handle)
			q.targetedBy(p)
		}
	}
	p.targeted = slices.DeleteFunc(p.targeted, func(q *Player) bool { return !q.targets(p) })
	for _, q := range p.targeted {
		watchers = append(watchers, q.handle)
	}
	c.scratch.pins = [2][]pool.Handle{targets, watchers}
	return targets, watchers
}

// targetedBy gives a viewer one of p's spare links, if there is one.
func (p *Player) targetedBy(viewer *Player) {
	c := p.room.core
	c.clusterTargeted(p, viewer)
	if len(p.targeted) == spareLinks || slices.Contains(p.targeted, viewer) {
		return
	}
	p.targeted = append(p.targeted, viewer)
	if p.session != nil {
		c.hurryRound(p.session, 0)
	}
}

func (p *Player) targets(q *Player) bool {
	if !p.local {
		return !p.gone && p.remoteTargets(q)
	}
	return p.session != nil && slices.Contains(p.session.feed.view.Targets, q.id)
}
