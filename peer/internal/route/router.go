package route

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/attention"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/feed"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/tiers"
)

// Config is where a router finds its inputs, and whom it tells of its choices.
type Config struct {
	Table    *players.Table
	Events   *events.Queue
	View     *view.Players
	Ranking  *attention.Ranking
	Download *attention.Download
	Links    *links.Links
	Feed     *feed.Set
	Speed    *audit.Speed
	Position *audit.Position
	Riders   *riding.Riders
	Server   Server
}

// Server is what a router needs of the uplink.
type Server interface {
	Connected() bool
	Expedite()
}

// Router applies [Choose]. The parts that own its inputs only touch a player in
// the table when one changes, and Update does the rest.
type Router struct {
	cfg       Config
	direct    []bool
	farFeed   tiers.Tier
	connected bool
}

// New returns a router that has everyone fed.
func New(cfg Config) *Router {
	r := &Router{cfg: cfg, farFeed: tiers.Distant}
	players.Attach(cfg.Table, &r.direct, false)
	return r
}

// Direct reports whether a player in view comes by its link.
func (r *Router) Direct(i players.Index) bool { return r.direct[i] }

// SetFarFeed takes the tier at which the room has far players fed.
func (r *Router) SetFarFeed(t tiers.Tier) {
	if t != r.farFeed {
		r.farFeed = t
		r.touchAll()
	}
}

func (r *Router) touchAll() {
	for i := range r.cfg.Table.All {
		r.cfg.Table.Touch(i)
	}
}

// Update works out the paths of the players whose inputs have changed.
func (r *Router) Update() {
	if connected := r.cfg.Server.Connected(); connected != r.connected {
		r.connected = connected
		r.touchAll()
	}
	r.cfg.Table.DrainTouched(r.update)
}

func (r *Router) update(i players.Index) {
	c := &r.cfg
	id, player, link := c.Table.ID(i), c.View.At(i), c.Links.At(i)
	in := Inputs{
		Shown: player.Shown(), Tier: c.Ranking.Tier(i), FarFeed: r.farFeed,
		LinkWorks: link.Working(), CanFeed: r.connected && c.Feed.Has(i),
		Referred: link.Referred(), Distrusted: c.Speed.Distrusted(i), Audited: c.Position.WantsFed(id),
	}
	if c.Ranking.Throttled(i) {
		in.Slowdown = c.Download.Slowdown()
	}
	in.Important = c.Ranking.Subjects()[i].Important
	parent, looking := c.Riders.Parent(i)
	in.Riding, in.Looking = parent != 0, looking
	choice := Choose(in)
	c.Links.SetMuted(i, choice.Muted)
	if !in.Shown {
		return
	}
	if choice.Direct != r.direct[i] && player.Updates() > 1 {
		c.Events.Emit(events.Path, id)
	}
	r.direct[i] = choice.Direct
	if c.Feed.SetWant(i, choice.Want, !choice.Direct, in.Audited) {
		c.Server.Expedite()
	}
}

// Rank ranks the players if that is due, and passes the new tiers on to the feed
// and the links. It reports whether it did.
func (r *Router) Rank() bool {
	c := &r.cfg
	if c.Ranking.FollowAim(); !c.Ranking.Due() {
		return false
	}
	ranked := c.Ranking.Rank(r.farFeed < tiers.Distant)
	r.Update()
	c.Feed.Watch(ranked, func(i players.Index) bool { return c.Ranking.Tier(i) <= tiers.Close })
	c.Links.Reranked(ranked)
	for _, i := range ranked {
		if view.Sharp(c.Ranking.Tier(i)) {
			c.View.Expedite(i, c.Ranking.Subjects()[i].Distance)
		}
	}
	return true
}

// NextWithin is the longest that a player's next state should take to come.
func (r *Router) NextWithin(i players.Index) time.Duration {
	if r.direct[i] {
		return r.cfg.Links.At(i).Pace().Period()
	}
	tier := r.cfg.Ranking.Tier(i)
	if want := r.cfg.Feed.Want(i); want != wire.Direct {
		tier = max(tier, want.Tier())
	}
	gap := tier.Period()
	if tier > tiers.Near {
		// The feed gives a predictable player as little as a quarter of a slow tier's rate.
		gap = min(4*gap, tiers.Distant.Period())
	}
	return gap + wire.Heartbeat // The server may have to wait for a report.
}

// Find implements [audit.Candidates].
func (r *Router) Find(id game.ID) (players.Index, bool) { return r.cfg.View.Find(id) }

// Pick implements [audit.Candidates].
func (r *Router) Pick(turn uint64) (game.ID, uint64) {
	subjects := r.cfg.Ranking.Subjects()
	for n := len(subjects); n > 0 && r.cfg.Server.Connected(); n-- {
		turn++
		if i := turn % uint64(len(subjects)); subjects[i].Present && subjects[i].Tier <= tiers.Close && r.direct[i] {
			return r.cfg.Table.ID(players.Index(i)), turn
		}
	}
	return 0, turn
}
