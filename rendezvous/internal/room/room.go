// Package room holds the state of one room: its players, wherever they are
// connected, their fields and movement, its entities, and a log of changes.
//
// It sends nothing itself. It tells each connected player's [Client] when that
// player has something to learn, and tells an [Observer] what the other nodes of
// a cluster must know. Positions and lengths are in metres, in the standard space.
package room

import (
	"iter"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/grid"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/tiers"
)

const (
	// Small is the population up to which every change can be sent to everyone at once.
	Small = pacing.Small
	// HeartbeatTier is the tier of one report a second.
	HeartbeatTier tiers.Tier = 4
)

// Config is a room's settings, with the defaults filled in.
type Config struct {
	RosterLimit                int
	MinReportRate, FarFeedRate float64 // Hz
	Forward                    bool
	SpeedLimit, MaxSize        float64
	Fields                     fields.Rules
	ReadOnly                   []string // the fields that only the server writes
	Paces                      []Pace   // by fields.Pace
	WakeChunks                 int
	Entities                   entity.Limits
	MaxActionRadius            float64 // zero for no limit
	// These are the game's decisions. Any may be nil.
	CheckAction func(p *Player, radius float64, data []byte) bool
	CanSee      interest.Filter
	CheckMove   func(*Player, Move) bool
}

// Owner is whoever runs the room.
type Owner interface {
	// Wake says that the room has become empty, or has begun to need ticks. It may be
	// called from the room's lane.
	Wake()
	// Added says that a player has come, on any node.
	Added(*Player)
	// Misbehaved says that a player broke a limit. It must not change the room.
	Misbehaved(p *Player, limit string)
}

// Observer follows the changes that other nodes of a cluster must hear of.
type Observer interface {
	// Shared reports whether any other node has the room open.
	Shared() bool
	// Changed follows a change to a local player's description or fields, and
	// Moved a new state.
	Changed(*Player)
	Moved(*Player)
	// Demanded asks a remote player's node for faster reports, and reports whether
	// that node is known.
	Demanded(*Player, tiers.Tier) bool
	// Targeted says that a local player targets another, who may be remote.
	Targeted(target, by *Player)
	// Relayed carries records to a remote player, and Broadcast an action to all nodes.
	Relayed(to *Player, from game.ID, records []byte)
	Broadcast(*Action)
}

// Room is one world. It is not safe for concurrent use, except by a [Worker].
type Room struct {
	cfg      Config
	pace     *pacing.Pacer
	owner    Owner
	observer Observer

	// A player who has left stays in players until its handle is used again.
	world      interest.World
	players    []*Player // by handle
	summaries  []Summary // by handle
	byID       map[game.ID]*Player
	locals     int
	connected  int               // of those
	always     []interest.Handle // the players who are visible at any distance
	spectators []*Player         // those connected here; the grid does not hold them
	dropped    []gracePeriod     // in the order in which they end
	teamFields bool              // some rule shows a field to teams alone
	confined   bool

	log       ChangeLog
	teleports Teleports
	roster    roster
	fields    fields.Set
	entities  Entities

	openedAt   time.Duration
	reportTier tiers.Tier       // the slowest at which a player may report
	expedites  ratelimit.Bucket // searches for the neighbours of a changed player
	leads      leads

	scratch struct {
		hits, near, nearby []grid.Hit
		record, fields     []byte
		asked              [1]grid.Hit
		sight              [1]interest.Sight
		action             Action
		changed            []string
		reports            []wire.Report // waiting for View.Judge
	}
}

type gracePeriod struct {
	player *Player
	until  time.Duration
}

// New returns an empty room.
func New(cfg Config, pace *pacing.Pacer, owner Owner, observer Observer) *Room {
	r := &Room{cfg: cfg, pace: pace, owner: owner, observer: observer, byID: map[game.ID]*Player{}, openedAt: pace.Now}
	r.reportTier, r.entities.room = min(tierFor(cfg.MinReportRate), HeartbeatTier), r
	for _, rule := range cfg.Fields {
		r.roster.hasFields = r.roster.hasFields || rule.Listed
		r.teamFields = r.teamFields || rule.Audience == fields.Team
	}
	return r
}

// tierFor returns the slowest tier that is at least so many Hz.
func tierFor(hz float64) tiers.Tier {
	t := tiers.Distant
	for t > tiers.Target && t.Hz() < hz {
		t--
	}
	return t
}

// Len returns the number of players, with spectators and those within their grace.
func (r *Room) Len() int { return len(r.byID) }

// Pace returns how far the room eases off just now.
func (r *Room) Pace() pacing.Pace { return r.pace.For(r.connected) }

// Confine says whether all the room's connections are in one lane, and the game lets what
// they send be applied there.
func (r *Room) Confine(confined bool) { r.confined = confined }

// Independent reports whether its lane may change the room while other lanes run.
func (r *Room) Independent() bool { return r.confined && !r.observer.Shared() }

// ReportTier returns the slowest tier at which any player reports.
func (r *Room) ReportTier() tiers.Tier { return r.reportTier }

// Locals returns how many of the players belong to this node.
func (r *Room) Locals() int { return r.locals }

// Player returns the player with an ID, or nil.
func (r *Room) Player(id game.ID) *Player { return r.byID[id] }

// At returns the player who has a handle, or who last had it.
func (r *Room) At(h interest.Handle) *Player { return r.players[h] }

// Players yields every player. The loop may remove them.
func (r *Room) Players() iter.Seq[*Player] {
	return func(yield func(*Player) bool) {
		for _, p := range r.players {
			if !p.gone && !yield(p) {
				return
			}
		}
	}
}

// World returns the index that works out who sees whom.
func (r *Room) World() *interest.World { return &r.world }

// Log returns the record of which players have changed.
func (r *Room) Log() *ChangeLog { return &r.log }

// Entities returns what the server owns in the room.
func (r *Room) Entities() *Entities { return &r.entities }

// Fields returns the room's own fields, for reading.
func (r *Room) Fields() *fields.Set { return &r.fields }

// Add puts a player in the room. Nobody sees it until it has a state.
func (r *Room) Add(id game.ID) *Player {
	p := &Player{id: id, room: r, handle: r.world.Add(uint64(id))}
	if int(p.handle) == len(r.players) {
		r.players, r.summaries = append(r.players, p), append(r.summaries, Summary{})
		r.log.fit(p.handle)
	}
	r.players[p.handle], r.summaries[p.handle], r.byID[id] = p, Summary{}, p
	r.log.latest[p.handle], p.movement.limit = Latest{}, r.cfg.SpeedLimit
	r.world.SetLinkable(p.handle, false)
	p.fields.UseRules(r.cfg.Fields)
	p.fields.TrackAppends()
	r.summarise(p)
	r.owner.Added(p)
	return p
}

// Remove takes a player out of the room, and so off every screen.
func (r *Room) Remove(p *Player, why wire.Departure) {
	p.SetAlwaysVisible(false)
	p.gone, p.departure, p.targetedBy = true, why, nil
	if p.local {
		r.locals--
	}
	r.world.Remove(p.handle)
	r.entities.unfile(p)
	delete(r.byID, p.id)
	r.rosterChanged(p)
	if r.Len() == 0 {
		r.owner.Wake()
	}
}

// Evict removes a player who was kicked. One who had already dropped is in nobody's
// known set, but peers may still draw it from their direct links, so all are told.
func (r *Room) Evict(p *Player) {
	if r.Remove(p, wire.LeftRoom); p.desc.Absent {
		for q := range r.Players() {
			if q.view != nil {
				q.view.Feed.Gone(p.id)
			}
		}
	}
}

// Expired returns a local player whose grace has run out, or nil if there is no more.
func (r *Room) Expired() *Player {
	for len(r.dropped) > 0 && r.dropped[0].until <= r.pace.Now {
		d := r.dropped[0]
		r.dropped[0], r.dropped = gracePeriod{}, r.dropped[1:]
		if p := d.player; p.local && !p.gone && p.view == nil && p.graceEnd == d.until {
			return p
		}
	}
	return nil
}

// Close marks the players who are left, all of other nodes, as gone.
func (r *Room) Close() {
	for p := range r.Players() {
		p.gone = true
	}
}

// Trim lets go of the players who have left, and whom no viewer knows any more.
func (r *Room) Trim() {
	nobody := &Player{room: r, gone: true}
	for h, p := range r.players {
		if p.gone && !r.world.InUse(interest.Handle(h)) {
			r.players[h], r.summaries[h] = nobody, Summary{}
		}
	}
}

// ClockStepped follows a jump of the room clock. Without it, every report after a
// step back would seem older than the last.
func (r *Room) ClockStepped() {
	for p := range r.Players() {
		p.sample.Stamp = min(p.sample.Stamp, r.pace.Stamp())
	}
}

// Phase returns when in each period a player's round comes in a busy room. Rounds
// tour the room in the grid's order at an even rate, so each finds the cache warm
// from the one before, and a player who has walked on keeps nearly the same time.
func (r *Room) Phase(p *Player, period time.Duration) time.Duration {
	place, ok := r.world.Order(p.handle)
	if !ok {
		return time.Duration(uint64(p.id) % uint64(period))
	}
	return (r.openedAt + period*time.Duration(place)/time.Duration(r.world.Len()+r.pace.Ballast)) % period
}

// NextTurn returns the next of the room's own instants, which are a period apart.
func (r *Room) NextTurn(period time.Duration) time.Duration {
	now := r.pace.Now
	return now + period - (now-r.openedAt.Truncate(pacing.Grain))%period
}

// Table keeps a value for each player of one room, for packages that have state of
// their own about players. The zero value is empty.
type Table[T any] struct{ rows []*row[T] }

type row[T any] struct {
	player *Player
	value  T
}

// Of returns a player's value, which starts as zero. It is kept until the player has
// left and another has its handle.
func (t *Table[T]) Of(p *Player) *T {
	for int(p.handle) >= len(t.rows) {
		t.rows = append(t.rows, nil)
	}
	r := t.rows[p.handle]
	if r == nil || r.player != p {
		if r = (&row[T]{player: p}); p.room.players[p.handle] == p {
			t.rows[p.handle] = r
		}
	}
	return &r.value
}

// Trim follows [Room.Trim].
func (t *Table[T]) Trim() {
	for h, r := range t.rows {
		if r != nil && r.player.room.players[h] != r.player {
			t.rows[h] = nil
		}
	}
}
