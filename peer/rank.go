package peer

import (
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	rankEvery = 250 * time.Millisecond
	// interactionLife is how long an action or a message raises a player's rank.
	interactionLife = 3 * time.Second
	// maxInteractions keeps a crowd that talks to us from choosing our tiers.
	maxInteractions = 4
	// farTier is the first of the tiers that a room may have fed.
	farTier tiers.Tier = 5
)

// ranking is the viewer's side: whom it wants, and how often.
type ranking struct {
	ranker   tiers.Ranker
	due      time.Duration
	turn     int // counts rankings
	download download

	view       wire.View
	viewDirty  bool // the server has not been told
	camera     Camera
	hasCamera  bool
	looksAhead bool // the camera is within 60° of the body's facing
	weights    map[ID]float32
	recent     [maxInteractions]interaction

	watched []wire.Slot // the fast tiers, for the server
}

type interaction struct {
	id    ID
	until time.Duration
}

func (k *ranking) hurry() { k.due = 0 }

func (c *core) initRanking() {
	cfg := &c.cfg
	c.ranking = ranking{
		ranker:  tiers.Ranker{Policy: cfg.Policy, Packets: cfg.Budget.Packets},
		weights: map[ID]float32{},
		view: wire.View{
			Spectator: cfg.Spectator, Horizon: cfg.Horizon, ByRate: cfg.Policy != tiers.Adaptive,
			Radius: cfg.Space.ToMetres(cfg.ViewRadius), Size: cfg.Space.ToMetres(cfg.Size),
		},
	}
}

// entered readies a player who has come into view for ranking.
func (c *core) entered(i index) {
	id := c.remotes[i].id
	c.subjects[i] = tiers.Subject{Present: true, Weight: c.ranking.weights[id], Target: slices.Contains(c.ranking.view.Targets, id)}
	if c.shown <= 16 {
		c.ranking.hurry() // with so few, every newcomer is in a fast tier
	}
}

// interact raises a player's rank for a while. Ours displace others; what we
// only receive takes a place that is free.
func (c *core) interact(id ID, ours bool) {
	recent := c.ranking.recent[:]
	if !ours {
		recent = recent[:maxInteractions/2]
	}
	oldest := &recent[0]
	for i := range recent {
		if recent[i].id == id {
			recent[i].until = c.now + interactionLife
			return
		}
		if recent[i].until < oldest.until {
			oldest = &recent[i]
		}
	}
	if ours || oldest.until < c.now {
		*oldest = interaction{id, c.now + interactionLife}
	}
}

// rank sorts the players into tiers, and passes on what has changed.
func (c *core) rank() {
	k := &c.ranking
	if c.now < k.due {
		return
	}
	k.due = c.now + rankEvery
	k.turn++
	c.scheduler.SetRate(c.stateRate())
	stepped := c.limitDownload()
	for i := range c.subjects {
		if sub := &c.subjects[i]; sub.Present && (sub.NearAim || sub.Interacted || k.attends(i, sub, placeTurns)) {
			track := &c.remotes[i].track
			sub.Pos, sub.Uncertainty, sub.Interacted = track.Position(c.model, c.now), float32(track.Uncertainty(c.now)), false
		}
	}
	for _, recent := range k.recent {
		if i, ok := c.inView(recent.id); ok && c.now < recent.until {
			c.subjects[i].Interacted = true
		}
	}
	view := c.lookout()
	k.ranker.Rank(view, c.subjects)
	facing := predict.Space{}.Facing(c.self.state.Yaw, c.self.state.Pitch)
	k.looksAhead = view.Dir.Dot(facing) > view.Dir.Len()/2

	var reranked []index
	k.watched = k.watched[:0]
	for i := range c.subjects {
		sub := &c.subjects[i]
		if !sub.Present {
			continue
		}
		urgent := (sub.Changed || stepped) && c.retier(index(i))
		if urgent || k.attends(i, sub, tellTurns) {
			reranked = append(reranked, index(i))
		}
	}
	c.updatePaths()
	for _, i := range reranked {
		c.ranked(i)
	}
	c.limitDirect()
}

// turns holds, by tier, a mask of the rankings that a player sits out. Most are
// far, where a second's movement matters little, and what ranking costs is
// cache misses.
type turns [tiers.Count]uint8

var (
	placeTurns = &turns{4: 1, 5: 3, 6: 3, 7: 3}       // for its position
	tellTurns  = &turns{3: 1, 4: 3, 5: 7, 6: 7, 7: 7} // for telling the scheduler
)

func (k *ranking) attends(i int, sub *tiers.Subject, t *turns) bool {
	return uint8(i/8+k.turn)&t[min(sub.Tier, sub.DistanceTier)] == 0
}

// retier follows a change of tier, and reports whether the scheduler must hear now.
func (c *core) retier(i index) (urgent bool) {
	r := &c.remotes[i]
	was := r.tier
	if r.tier = c.subjects[i].Tier; r.tier != was && c.observer != nil {
		c.observer.Shown(c.now-epoch, r.id, r.tier)
	}
	c.touch(i)
	return was <= tiers.Near
}

func (c *core) ranked(i index) {
	k, sub, r := &c.ranking, &c.subjects[i], &c.remotes[i]
	if sub.Tier <= tiers.Close && r.slot != noSlot && len(k.watched) < wire.MaxWatch {
		k.watched = append(k.watched, r.slot)
	}
	c.scheduler.Ranked(tiers.Slot(i), sub, r.muted)
}

// took follows each state that a shown player's track takes.
func (c *core) took(i index, st *predict.State) {
	k := &c.ranking
	if c.remotes[i].path != PathDirect {
		k.download.bytes += fedSize
		return
	}
	// Asking less of the others would not slow a sender who floods us.
	if gap := c.remotes[i].rate.gap; gap > 0 && gap < 1.0/20 {
		k.download.bytes += int(baseSize * 16 * gap)
	} else {
		k.download.bytes += baseSize
	}
	// If our own camera looks where our body faces, so will theirs.
	var cosine float64
	if to := c.self.state.Pos.Sub(st.Pos); k.looksAhead && (to.X != 0 || to.Y != 0) {
		sin, cos := math.Sincos(st.Yaw)
		cosine = (to.X*cos + to.Y*sin) / to.Len()
	}
	c.scheduler.SetFacing(tiers.Slot(i), float32(cosine))
}

func (c *core) lookout() tiers.View {
	if k := &c.ranking; k.hasCamera {
		return tiers.View{Pos: k.camera.Pos, Dir: k.camera.Dir, FOV: k.camera.FOV}
	}
	s := &c.self.state
	return tiers.View{Pos: s.Pos, Dir: predict.Space{}.Facing(s.Yaw, s.Pitch)}
}

// stateRate is the state packets a second that the budget leaves room for.
func (c *core) stateRate() float64 {
	packets, bytes := c.limiter.Budget().Packets, c.limiter.Budget().Bytes
	other, states := &c.meter.other, &c.meter.states
	size := float64(wire.LinkSize + 28)
	if states.PacketRate >= 1 {
		size = states.ByteRate / states.PacketRate
	}
	return max(1, min(float64(packets)-other.PacketRate, (float64(bytes)-other.ByteRate)/size))
}

// touch notes that something has changed which a player's path depends on.
func (c *core) touch(i index) {
	if !slices.Contains(c.touched, i) {
		c.touched = append(c.touched, i)
	}
}

// updatePaths derives the paths of the players who were touched.
func (c *core) updatePaths() {
	if room := (roomInputs{c.uplink.connected, c.settings.FarFeed}); room != c.roomInputs {
		c.roomInputs = room
		for i := range c.remotes {
			c.touch(index(i))
		}
	}
	for _, i := range c.touched {
		if c.remotes[i].id != 0 {
			c.choosePath(i)
		}
	}
	c.touched = c.touched[:0]
}

type roomInputs struct {
	connected bool
	farFeed   tiers.Tier
}

// choosePath decides by which path a player should come, and at what rate.
func (c *core) choosePath(i index) {
	r, l := &c.remotes[i], &c.links[i]
	tier := r.tier
	farFed := tier >= farTier && c.settings.FarFeed < tiers.Distant
	if farFed {
		tier = min(tier, c.settings.FarFeed)
		if c.subjects[i].Throttled {
			tier = min(tier+c.ranking.download.step, tiers.Distant)
		}
	}
	// With no slot there is no feed to fall back on.
	canFeed := r.slot != noSlot && c.uplink.connected
	muted := !r.shown || canFeed && (farFed || l.referred || c.distrusted(r.id))
	if muted != r.muted {
		r.muted = muted
		// A sender that refers us says so again and again until it hears back.
		if !muted || l.referred {
			c.scheduler.Expedite(tiers.Slot(i))
		}
	}
	path, want := PathFeed, wire.Fed(tier)
	if l.working() && !muted {
		if path, want = PathDirect, wire.Direct; c.alibi.wants(r.id) {
			want = wire.DefaultWant
		}
	}
	if !r.shown {
		return
	}
	if path != r.path && r.updates > 1 {
		c.emit(EventPath, r.id, "")
	}
	r.path = path
	c.setWant(i, want)
}
