// Package attention decides how often a peer wants each player that it shows. It
// gives the ranker what the game has said matters, and a download limit.
package attention

import (
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	rankEvery = 250 * time.Millisecond
	// interactionLife is how long an action or a message raises a player's rank.
	interactionLife = 3 * time.Second
	// maxInteractions keeps a crowd that talks to us from choosing our tiers.
	maxInteractions = 4
	// MaxWeights bounds the weights that a game can set and forget.
	MaxWeights = 4096
)

// Config is what a ranking needs.
type Config struct {
	Clock    *clock.Clock
	Table    *players.Table
	View     *view.Players
	Avatar   *avatar.Avatar
	Model    *predict.Model
	Download *Download
	Riders   *riding.Riders
	Observer host.Observer // may be nil

	Policy  tiers.Policy
	Packets int
}

// Ranking holds each player's tier.
type Ranking struct {
	cfg      Config
	ranker   tiers.Ranker
	subjects []tiers.Subject
	tiers    []tiers.Tier // the floor until a player is first ranked

	due        time.Duration
	round      int           // counts the rankings in which slow tiers have turns
	roundDue   time.Duration // a ranking before this is an extra one, for a change of aim
	extra      bool
	refreshed  []players.Index
	looksAhead bool // the camera is within 60° of where the body faces

	crosshair crosshair
	scratch   predict.State
	aimRange  float64
	// importance says that the server keeps players from calling themselves important, as
	// one of the first release does not.
	importance bool

	targets []game.ID
	weights map[game.ID]float32
	recent  [maxInteractions]interaction
}

type interaction struct {
	id    game.ID
	until time.Duration
}

// New returns a ranking of nobody.
func New(cfg Config) *Ranking {
	k := &Ranking{cfg: cfg, ranker: tiers.Ranker{Policy: cfg.Policy, Packets: cfg.Packets}, weights: map[game.ID]float32{}}
	players.Attach(cfg.Table, &k.subjects, tiers.Subject{})
	players.Attach(cfg.Table, &k.tiers, tiers.Distant)
	players.Attach(cfg.Table, &k.crosshair.places, place{})
	return k
}

// Tier is how often a player is wanted.
func (k *Ranking) Tier(i players.Index) tiers.Tier { return k.tiers[i] }

// Subjects is the ranker's last results, by index. The caller must not change them.
func (k *Ranking) Subjects() []tiers.Subject { return k.subjects }

// Throttled reports whether a player is held to the floor to keep the download limit.
func (k *Ranking) Throttled(i players.Index) bool { return k.subjects[i].Throttled }

// Expedite has the next tick rank.
func (k *Ranking) Expedite() { k.due = 0 }

// Enter adds a player who has come into view.
func (k *Ranking) Enter(i players.Index) {
	id := k.cfg.Table.ID(i)
	k.subjects[i] = tiers.Subject{Present: true, Weight: k.weights[id], Target: slices.Contains(k.targets, id)}
	if k.observe(i); k.cfg.View.Len() <= 16 {
		k.Expedite() // With so few, every newcomer is in a fast tier.
	}
}

// Exit removes a player who has gone out of view.
func (k *Ranking) Exit(i players.Index) {
	k.subjects[i], k.tiers[i] = tiers.Subject{}, tiers.Distant
	k.crosshair.forget(i)
	if o := k.cfg.Observer; o != nil {
		o.Hidden(k.cfg.Clock.Now()-clock.Epoch, k.cfg.Table.ID(i))
	}
}

func (k *Ranking) observe(i players.Index) {
	if o := k.cfg.Observer; o != nil {
		o.Shown(k.cfg.Clock.Now()-clock.Epoch, k.cfg.Table.ID(i), k.tiers[i])
	}
}

// SetTargets replaces the players whom the game attends to most.
func (k *Ranking) SetTargets(ids []game.ID) {
	k.markTargets(false)
	k.targets = append(k.targets[:0], ids...)
	k.markTargets(true)
}

func (k *Ranking) markTargets(target bool) {
	for _, id := range k.targets {
		if i, ok := k.cfg.View.Find(id); ok {
			k.subjects[i].Target = target
		}
	}
}

// SetWeight makes a player rank as if it were so many times nearer. It fails if
// MaxWeights others have a weight.
func (k *Ranking) SetWeight(id game.ID, weight float32) bool {
	switch _, known := k.weights[id]; {
	case weight == 1:
		delete(k.weights, id)
	case !known && len(k.weights) == MaxWeights:
		return false
	default:
		k.weights[id] = weight
	}
	if i, ok := k.cfg.View.Find(id); ok {
		k.subjects[i].Weight = weight
	}
	return true
}

// SetAimRange says how many metres away the line of sight ends. Zero is no end.
func (k *Ranking) SetAimRange(metres float64) { k.aimRange = metres }

// HeedImportance says whether the server alone can mark a player as important.
func (k *Ranking) HeedImportance(heed bool) { k.importance = heed }

// FieldsChanged looks for that mark among a player's fields, which may be nil.
func (k *Ranking) FieldsChanged(i players.Index, set *fields.Set) {
	important := false
	if set != nil && k.importance {
		_, important = set.Get(fields.Important)
	}
	if s := &k.subjects[i]; s.Present && s.Important != important {
		s.Important = important
		k.cfg.Table.Touch(i)
	}
}

// Teleported takes a player's new place, which cannot wait for its turn to be located.
func (k *Ranking) Teleported(i players.Index, to predict.Vec3) {
	k.subjects[i].Pos = to
	k.crosshair.place(k.cfg.Clock.Now(), i, &predict.State{Pos: to})
}

// Interact raises a player's rank for a while. What we send displaces an older
// interaction, and what we only receive takes a place that is free.
func (k *Ranking) Interact(id game.ID, sent bool) {
	now, recent := k.cfg.Clock.Now(), k.recent[:]
	if !sent {
		recent = recent[:maxInteractions/2]
	}
	oldest := &recent[0]
	for i := range recent {
		if recent[i].id == id {
			recent[i].until = now + interactionLife
			return
		}
		if recent[i].until < oldest.until {
			oldest = &recent[i]
		}
	}
	if sent || oldest.until < now {
		*oldest = interaction{id, now + interactionLife}
	}
}

// Facing is the cosine of the angle between where another player's body faces and
// where we are. It is zero unless our own camera looks where our body faces, since
// otherwise theirs will not either.
func (k *Ranking) Facing(other *wire.Sample) float32 {
	to := k.cfg.Avatar.State().Pos.Sub(other.Pos.Vec())
	if !k.looksAhead || to.X == 0 && to.Y == 0 {
		return 0
	}
	yaw, _ := other.Aim.Angles()
	sin, cos := math.Sincos(yaw)
	return float32((to.X*cos + to.Y*sin) / to.Len())
}

// FollowAim samples the crosshair if that is due. A change of whom it is on has the
// players ranked at once.
func (k *Ranking) FollowAim() {
	now := k.cfg.Clock.Now()
	if now < k.crosshair.due {
		return
	}
	if k.crosshair.sample(now, k.view(), k.subjects, k) {
		k.Expedite()
	}
	k.crosshair.due = now + k.crosshair.wait() - clock.Tick/2
}

func (k *Ranking) drawn(i players.Index) *predict.State {
	k.cfg.Riders.Draw(i, k.cfg.Clock.Now(), &k.scratch)
	return &k.scratch
}

func (k *Ranking) doubt(i players.Index) float64 {
	if parent, _ := k.cfg.Riders.Parent(i); parent != 0 {
		var shown bool
		if i, shown = k.cfg.View.Find(parent); !shown {
			return 0 // No ask makes an entity, or our own player, any fresher.
		}
	}
	now, player := k.cfg.Clock.Now(), k.cfg.View.At(i)
	return player.Uncertainty(now) + player.Track().Position(k.cfg.Model, now).Sub(k.drawn(i).Pos).Len()
}

func (k *Ranking) view() tiers.View {
	view := k.cfg.Avatar.View()
	view.Range = k.aimRange
	return view
}

// Due reports whether it is time to call Rank.
func (k *Ranking) Due() bool { return k.cfg.Clock.Now() >= k.due }

// stagger spreads work on slow tiers over several rankings, since a second's movement
// matters little far away. It holds a bit mask for each tier: with 3, a player has a
// turn in one ranking of four. Eight neighbouring indexes share their turn, because
// the cost of ranking is the memory that it touches.
type stagger [tiers.Count]uint8

var (
	relocate = &stagger{4: 1, 5: 3, 6: 3, 7: 3}
	refresh  = &stagger{3: 1, 4: 3, 5: 7, 6: 7, 7: 7}
)

func (k *Ranking) hasTurn(i int, s *stagger) bool {
	tier := min(k.subjects[i].Tier, k.subjects[i].DistanceTier)
	if k.extra {
		return tier <= tiers.Near
	}
	return uint8(i/8+k.round)&s[tier] == 0
}

// Rank sorts the players into tiers. It returns those whose results the scheduler
// should be given now, which always include the fast tiers. farFed says that the
// room has far players fed.
func (k *Ranking) Rank(farFed bool) []players.Index {
	now, own := k.cfg.Clock.Now(), k.cfg.Avatar.State()
	k.due = now + rankEvery
	if k.extra = now < k.roundDue; !k.extra {
		k.round, k.roundDue = k.round+1, max(k.roundDue+rankEvery, now)
	}
	stepped := k.cfg.Download.steer(&k.ranker.Throttle, k.cfg.View.Len(), farFed)
	k.locate(now)
	k.cfg.Riders.Locate(k.subjects)
	camera := k.view()
	k.ranker.Rank(camera, k.subjects)
	k.cfg.Riders.Promote(k.subjects)
	k.looksAhead = camera.Dir.Dot(predict.Space{}.Facing(own.Yaw, own.Pitch)) > camera.Dir.Len()/2

	k.refreshed = k.refreshed[:0]
	for n := range k.subjects {
		s, i, urgent := &k.subjects[n], players.Index(n), false
		if !s.Present {
			continue
		}
		if s.Changed || stepped {
			k.tiers[i], urgent = s.Tier, k.tiers[i] <= tiers.Near
			k.observe(i)
			k.cfg.Table.Touch(i)
		}
		if urgent || k.hasTurn(n, refresh) {
			k.refreshed = append(k.refreshed, i)
		}
	}
	return k.refreshed
}

// locate gives the ranker the players' positions and recent interactions.
func (k *Ranking) locate(now time.Duration) {
	for i := range k.subjects {
		if s := &k.subjects[i]; s.Present && (s.NearAim || s.Interacted || k.hasTurn(i, relocate)) {
			player := k.cfg.View.At(players.Index(i))
			s.Pos, s.Uncertainty, s.Interacted = player.Track().Position(k.cfg.Model, now), float32(player.Uncertainty(now)), false
			k.crosshair.place(now, players.Index(i), k.drawn(players.Index(i)))
		}
	}
	for _, recent := range k.recent {
		if i, ok := k.cfg.View.Find(recent.id); ok && now < recent.until {
			k.subjects[i].Interacted = true
		}
	}
}
