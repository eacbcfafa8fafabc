package room

import (
	"cmp"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/grid"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
)

const (
	// MinRoundGap is the least time between two rounds of one viewer, however often
	// it teleports.
	MinRoundGap = 100 * time.Millisecond
	// jump is a move, in metres, after which a viewer's pool is made afresh.
	jump = 50
	// spareLinks is how many may have a link to a player just because they target it.
	spareLinks = 16
	// Those nearest to a newcomer hear of it at once, and the rest at their next round.
	expediteRadius = 40 // metres
	maxExpedited   = 32
	// targetLife outlasts the gap between two rounds of a remote player who targets.
	targetLife = 2 * interest.MaxInterval
)

// Client is how the room reaches a connected player.
type Client struct {
	Feed  Feed
	Inbox Inbox
	// Prompt has a packet sent at once, because the player should report faster.
	Prompt func()
}

// Feed is told when a viewer has something to learn. Its methods only schedule work.
type Feed interface {
	// ExpediteRound brings forward the next working out of the viewer's pool.
	ExpediteRound(delay time.Duration)
	// Moved says that the viewpoint has changed, and whether it has jumped.
	Moved(jumped bool)
	// FlushNow has changes sent at once, and FlushSoon at a bounded rate.
	FlushNow()
	FlushSoon()
	// FlushGathered is for news that can wait a moment to share a packet with more.
	FlushGathered()
	// Refresh says that a change to the viewer has outdated what it knows of others.
	Refresh(Stale)
	// Gone names a player who has left, and whom the known set does not hold.
	Gone(game.ID)

	// EntitiesChanged says that some entity of the room has changed.
	EntitiesChanged()
	// EntitiesNear says that some may be near the viewer, and that none was up to a version.
	EntitiesNear(since entity.Version)
	// FreeOfEntities reports whether the viewer needs to hear nothing of entities, for as
	// long as none is near.
	FreeOfEntities() bool
}

// Stale is a set of things that a viewer must be sent again.
type Stale uint8

// What can go stale.
const (
	Offers     Stale = 1 << iota // link offers, since the viewer's addresses have changed
	TeamFields                   // others' fields, since its team has
)

// View is the room's side of one connection: where its player looks from, and whom
// it attends to. What the player sends comes in through its methods.
type View struct {
	Client
	player    *Player
	settings  wire.View
	camera    predict.Vec3
	hasCamera bool
	watching  [wire.MaxWatch]*Player

	// A report that overtakes the first settings waits in early, since they may say
	// that the player is not to be seen.
	configured bool
	early      *wire.Report
	// A player who has outlived its server stays unseen until it has sent its fields
	// again, or those who still draw it would see them vanish for a moment. Its
	// report waits in held, until restoreBy at the latest.
	restoreBy time.Duration
	held      *wire.Report
}

// Open connects a player to this node. The client must be ready for calls. A new
// incarnation has new keys, so all its viewers are told of it afresh.
func (v *View) Open(p *Player, c Client, l Login, newIncarnation bool, candidates punch.CandidateSet) {
	r := p.room
	if !p.local {
		r.locals++
	}
	r.connected++
	*v = View{Client: c, player: p}
	p.local, p.view, p.movement.unsent = true, v, p.movement.pending
	if l.Returning {
		v.restoreBy = r.pace.Now + 2*wire.Heartbeat
	}
	if p.setLogin(l, newIncarnation); newIncarnation {
		p.SetCandidates(candidates)
		p.describedAt = r.revise(p)
	}
	p.SetAbsent(false)
	r.entities.bringNear(p)
	r.rosterChanged(p)
}

// Close ends the connection, and leaves its player in the room.
func (v *View) Close() {
	v.Watch([wire.MaxWatch]*Player{})
	v.player.room.listSpectator(v.player, false)
	v.player.view = nil
	v.player.room.connected--
}

// RoomSettings returns what the peer must know of the room before it plays.
func (v *View) RoomSettings(resumed bool) wire.Settings {
	p, cfg := v.player, &v.player.room.cfg
	return wire.Settings{
		Resumed: resumed, Moves: p.movement.moves, Teleports: p.sample.Teleports,
		FarFeed: tierFor(cfg.FarFeedRate), SpeedLimit: cfg.SpeedLimit, ReadOnly: cfg.ReadOnly, Forward: cfg.Forward,
	}
}

// Settings returns what the viewer last asked for. The caller must not change it.
func (v *View) Settings() *wire.View { return &v.settings }

// Configure takes the viewer's settings.
func (v *View) Configure(s *wire.View) {
	p, r, old := v.player, v.player.room, &v.settings
	rescaled := max(old.Radius, s.Radius) > 1.2*min(old.Radius, s.Radius)
	if rescaled || !slices.Equal(s.Targets, old.Targets) || s.Horizon != old.Horizon || s.Spectator != old.Spectator {
		v.Feed.ExpediteRound(0)
	}
	if rescaled {
		r.expediteNeighbours(p) // Its reach changes, and so do their links.
	}
	targets := append(old.Targets[:0], s.Targets...)
	v.settings, v.settings.Targets = *s, targets
	if p.setSize(min(s.Size, r.cfg.MaxSize)) {
		r.observer.Changed(p)
		r.expediteNeighbours(p)
	}
	p.setHidden(s.Spectator, false)
	v.configured = true
	v.release(&v.early)
}

// Viewpoint returns where the viewer looks from.
func (v *View) Viewpoint() predict.Vec3 {
	if v.hasCamera {
		return v.camera
	}
	return v.player.sample.Pos.Vec()
}

// MoveCamera sets a viewpoint apart from the player's body.
func (v *View) MoveCamera(to predict.Vec3) {
	v.Feed.Moved(to.Sub(v.camera).Len() > jump)
	v.camera, v.hasCamera = to, true
	v.player.room.entities.bringNear(v.player)
}

// DropCamera puts the viewpoint back on the player's body.
func (v *View) DropCamera() { v.hasCamera = false }

// Watch takes the players that the viewer has in its fast tiers.
func (v *View) Watch(watched [wire.MaxWatch]*Player) {
	for _, q := range v.watching {
		if q != nil && !slices.Contains(watched[:], q) {
			q.watchers = slices.DeleteFunc(q.watchers, func(p *Player) bool { return p == v.player })
		}
	}
	for _, q := range watched {
		if q != nil && !slices.Contains(v.watching[:], q) {
			q.watchers = append(q.watchers, v.player)
		}
	}
	v.watching = watched
}

// Interest returns the input of the viewer's next round, given whom it knows now.
func (v *View) Interest(w *Worker, known *interest.Set) interest.Viewer {
	p, r := v.player, v.player.room
	in := interest.Viewer{
		Self: p.handle, Pos: v.Viewpoint(), Radius: v.settings.Radius, Horizon: v.settings.Horizon,
		Filter: r.cfg.CanSee, Always: r.always, Delay: r.Pace().RoundDelay(),
	}
	if p.placed && !v.hasCamera {
		in.Pos = r.world.Position(p.handle)
	}
	in.Targets, in.Watchers = w.targets[:0], w.watchers[:0]
	for _, id := range v.settings.Targets {
		// A target must already be shown, or an ID would be enough to find a player anywhere.
		if q := r.byID[id]; q != nil && stateIn(known, q)&interest.Shown != 0 {
			in.Targets = append(in.Targets, q.handle)
			w.targeted = append(w.targeted, targeting{q, p})
		}
	}
	p.targetedBy = slices.DeleteFunc(p.targetedBy, func(q *Player) bool { return !targets(q, p) })
	for _, q := range p.targetedBy {
		in.Watchers = append(in.Watchers, q.handle)
	}
	w.targets, w.watchers = in.Targets, in.Watchers
	return in
}

func stateIn(known *interest.Set, p *Player) interest.State {
	if slot, ok := known.Find(p.handle); ok {
		return known.Entries()[slot].State()
	}
	return 0
}

// remoteTarget is a player of this node whom a remote player targets.
type remoteTarget struct {
	id    game.ID
	until time.Duration
}

// Target notes that a remote player targets a local one.
func (p *Player) Target(local *Player) {
	now := p.room.pace.Now
	p.remoteTargets = slices.DeleteFunc(p.remoteTargets, func(t remoteTarget) bool { return t.id == local.id || t.until <= now })
	p.remoteTargets = append(p.remoteTargets, remoteTarget{local.id, now + targetLife})
	giveSpareLink(local, p)
}

func giveSpareLink(target, viewer *Player) {
	if len(target.targetedBy) < spareLinks && !slices.Contains(target.targetedBy, viewer) {
		if target.targetedBy = append(target.targetedBy, viewer); target.view != nil {
			target.view.Feed.ExpediteRound(0)
		}
	}
}

func targets(p, q *Player) bool {
	if p.local {
		return p.view != nil && slices.Contains(p.view.settings.Targets, q.id)
	}
	return !p.gone && slices.ContainsFunc(p.remoteTargets, func(t remoteTarget) bool { return t.id == q.id && t.until > p.room.pace.Now })
}

// expediteNeighbours brings forward the rounds of those who will care most that p
// has changed. They run after p's own, which sets its reach.
func (r *Room) expediteNeighbours(p *Player) {
	now := r.pace.Now
	if !p.placed || now < p.expeditedUntil {
		return
	}
	p.expeditedUntil = now + MinRoundGap
	expedite := func(q *Player) {
		if q.view != nil && q != p {
			q.view.Feed.ExpediteRound(2 * pacing.Grain)
		}
	}
	for _, q := range p.targetedBy {
		expedite(q)
	}
	if r.Len() <= Small {
		for q := range r.Players() {
			expedite(q)
		}
		return
	}
	// A rush of joins must not run the whole room's rounds ten times a second.
	if r.expedites.Ready(now, time.Second) {
		r.expedites.Spend(now, time.Second/20)
		r.scratch.hits = r.world.Near(r.scratch.hits[:0], p.sample.Pos.Vec(), expediteRadius)
		for _, hit := range nearest(r.scratch.hits, maxExpedited) {
			expedite(r.players[hit.Handle])
		}
	}
}

// nearest sorts hits, and returns at most n of them.
func nearest(hits []grid.Hit, n int) []grid.Hit {
	slices.SortFunc(hits, func(a, b grid.Hit) int { return cmp.Compare(a.Dist2, b.Dist2) })
	return hits[:min(len(hits), n)]
}
