package rendezvous

import (
	"cmp"
	"iter"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/timerwheel"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/cluster"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

// Room is one world. It may be used only inside a hook or [Server.Do].
type Room struct {
	// Data is the game's own, for as long as the room is open. It is never sent, even to
	// another node of a cluster.
	Data any

	shard      *shard
	name       string
	cfg        RoomConfig
	state      *room.Room
	replica    cluster.Replica
	players    room.Table[Player]
	departures departures
	sight      *sight // nil without CanSee
	lane       *lane  // of its first players

	ticked, nextTick time.Duration
	scheduled        bool
	visitAt          timerwheel.Tick // see roomTimers
	heldUntil        time.Duration   // by Server.Open
	awaited          ID              // the player who was admitted last
	awaitedUntil     time.Duration   // zero once it has come
	closed           bool
	near             []*entity.Entity // scratch
}

const (
	defaultMaxSize = 50 // metres
	// arrivalPatience is how long the handshake keeps a welcome that nobody has followed up.
	arrivalPatience = 10 * time.Second
)

// stateConfig converts the room's settings and the hooks that decide to the standard space.
func (r *Room) stateConfig() room.Config {
	c, e, space, hooks := &r.cfg, &r.cfg.Entities, r.shard.cfg.Space, &r.shard.cfg.Hooks
	cfg := room.Config{
		RosterLimit: c.RosterLimit, MinReportRate: c.MinReportRate, FarFeedRate: c.FarFeedRate, Forward: c.Forward,
		SpeedLimit: space.ToMetres(c.SpeedLimit), MaxSize: cmp.Or(space.ToMetres(c.MaxSize), defaultMaxSize),
		WakeChunks: e.WakeChunks, MaxActionRadius: space.ToMetres(c.MaxActionRadius),
		Entities: entity.Limits{
			Radius: space.ToMetres(e.Radius), Count: e.MaxShown, Budget: e.FeedLimit,
			Rate: e.Rate, FullRateRadius: space.ToMetres(e.FullRateRadius),
		},
	}
	cfg.Fields, cfg.ReadOnly, cfg.Paces = rulesOf(c.Fields)
	for i := range cfg.Paces {
		cfg.Paces[i].Radius = space.ToMetres(cfg.Paces[i].Radius)
	}
	if hooks.CanSee != nil {
		r.sight = &sight{canSee: hooks.CanSee, guard: r.shard.lanes.guard}
		cfg.CanSee = r.sight.filter
	}
	if hooks.CheckAction != nil {
		cfg.CheckAction = func(p *room.Player, radius float64, data []byte) bool {
			return hooks.CheckAction(r.handle(p), radius/space.ToMetres(1), data)
		}
	}
	if hooks.CheckMove != nil {
		cfg.CheckMove = func(p *room.Player, m room.Move) bool {
			m.State = space.FromState(m.State)
			return hooks.CheckMove(r.handle(p), Move(m))
		}
	}
	return cfg
}

// handle returns the one Player that stands for a player of the room's state.
func (r *Room) handle(state *room.Player) *Player {
	p := r.players.Of(state)
	if p.state == nil {
		p.room, p.state, p.member = r, state, r.replica.Member(state)
	}
	return p
}

// expire ends grace periods.
func (r *Room) expire() {
	for p := r.state.Expired(); p != nil; p = r.state.Expired() {
		r.handle(p).remove(LeftTimedOut, wire.Closed{})
	}
}

// idle reports whether the room can close.
func (r *Room) idle() bool {
	s := r.shard
	return r.state.Locals() == 0 && (s.drain.emptied || s.pace.Now >= max(r.heldUntil, r.awaitedUntil) && r.replica.Idle(s.cfg.Hooks.Tick != nil))
}

// ticks reports whether the room has any use for ticks.
func (r *Room) ticks() bool { return r.shard.cfg.Hooks.Tick != nil || r.entities() != nil }

// tick runs the game, if that is due.
func (r *Room) tick() {
	now, hook, entities := r.shard.pace.Now, r.shard.cfg.Hooks.Tick, r.state.Entities()
	if now < r.nextTick || !r.ticks() {
		return
	}
	period, elapsed := time.Duration(float64(time.Second)/r.cfg.TickRate), now-r.ticked
	// After a stall the game gets one long tick rather than a burst.
	r.ticked, r.nextTick = now, max(r.nextTick+period, now+period/2)
	if !r.RunsGame() {
		period += cluster.TickSlack
	} else if hook != nil {
		hook(r, elapsed)
	}
	if w := entities.World(); w != nil {
		w.Tick(r.Now(), period)
		entities.Notify()
	}
	r.replica.Ticked()
}

// Name returns the room's name in its normal form: see [Server.URL].
func (r *Room) Name() string { return r.name }

// Now returns the room time.
func (r *Room) Now() RoomTime { return r.shard.pace.RoomTime() }

// Len returns the number of players, with spectators and those within their grace.
func (r *Room) Len() int { return r.state.Len() }

// Player returns a player, or nil if the room has none with that ID.
func (r *Room) Player(id ID) *Player {
	if p := r.state.Player(id); p != nil {
		return r.handle(p)
	}
	return nil
}

// Players yields every player. The loop may kick them.
func (r *Room) Players() iter.Seq[*Player] {
	return func(yield func(*Player) bool) {
		for p := range r.state.Players() {
			if !yield(r.handle(p)) {
				return
			}
		}
	}
}

// PlayersNear appends to dst the players whose [Player.State] is within radius of pos, in
// no particular order, and returns it. It leaves out spectators and those within their grace.
func (r *Room) PlayersNear(dst []*Player, pos predict.Vec3, radius float64) []*Player {
	space := r.shard.cfg.Space
	if at := (predict.State{Pos: space.ToVec(pos)}); at.Validate() == nil && radius >= 0 {
		for p := range r.state.Near(at.Pos, space.ToMetres(radius)) {
			dst = append(dst, r.handle(p))
		}
	}
	return dst
}

// RunsGame reports whether this node runs the room's [Hooks.Tick] and can change
// its entities. A server on its own always does. In a cluster it is the node that
// has had the room open the longest; the others keep copies of the room's entities
// and fields, and the next in line takes over from its copy if that node goes.
func (r *Room) RunsGame() bool { return r.replica.Leads() }

// Field returns one of the room's fields, as [Player.Field] does.
func (r *Room) Field(name string) ([]byte, bool) { return r.state.Fields().Get(name) }

// SetField writes one of the room's fields, which every player sees, as
// [Player.SetField] does.
func (r *Room) SetField(name string, value []byte) error {
	return fieldError(r.replica.SetField(name, value))
}
