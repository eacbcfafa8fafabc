package rendezvous

import (
	"cmp"
	"iter"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// Room is one world. It may be used only inside a hook or [Server.Do].
type Room struct {
	core *core
	name string
	cfg  RoomConfig

	// One table of players, whether they are on this node or another. A player
	// who has left stays in it until its handle is used again.
	world   pool.World
	players []*Player // by handle
	pulses  []pulse   // likewise
	byID    map[ID]*Player
	always  []pool.Handle
	maySee  func(viewer, subject pool.Handle) bool

	dropped  []droppedPlayer // in the order in which their grace ends
	hurries  bucket
	ticked   time.Duration
	nextTick time.Duration

	reportTier tiers.Tier // the slowest at which a player may report
	farFeed    tiers.Tier
	speedLimit float64 // metres a second
	maxSize    float64 // metres

	feed     roomFeed
	talk     roomTalk
	entities roomEntities
	cluster  roomCluster
}

type droppedPlayer struct {
	player *Player
	until  time.Duration
}

const defaultMaxSize = 50 // metres

// heartbeatTier is the tier of one report a second.
const heartbeatTier tiers.Tier = 4

// tierFor returns the slowest tier that is at least so many Hz.
func tierFor(hz float64) tiers.Tier {
	t := tiers.Distant
	for t > tiers.Target && t.Hz() < hz {
		t--
	}
	return t
}

// openRoom returns a room, which it opens if need be.
func (c *core) openRoom(name string) *Room {
	if r := c.rooms[name]; r != nil {
		return r
	}
	r := &Room{core: c, name: name, cfg: c.roomConfig(name), byID: map[ID]*Player{}, ticked: c.now, nextTick: c.now}
	r.reportTier = min(tierFor(r.cfg.MinReportRate), heartbeatTier)
	r.farFeed = tierFor(r.cfg.FarFeedRate)
	r.speedLimit = c.cfg.Space.ToMetres(r.cfg.SpeedLimit)
	r.maxSize = cmp.Or(c.cfg.Space.ToMetres(r.cfg.MaxSize), defaultMaxSize)
	if canSee := c.cfg.Hooks.CanSee; canSee != nil {
		r.maySee = func(viewer, subject pool.Handle) bool { return canSee(r.players[viewer], r.players[subject]) }
	}
	r.initTalk()
	c.rooms[name], c.roomList, c.roomsAt = r, append(c.roomList, r), c.now
	c.clusterOpened(r)
	c.log.Info("room opened", "room", name)
	if hook := c.cfg.Hooks.Opened; hook != nil {
		hook(r)
	}
	return r
}

// roomConfig is the settings with which a room would open.
func (c *core) roomConfig(name string) RoomConfig {
	cfg := c.cfg.Room
	if hook := c.cfg.Hooks.Configure; hook != nil {
		hook(name, &cfg)
		if err := cfg.settle(); err != nil {
			c.log.Error("ignoring the settings that Hooks.Configure gave", "room", name, "error", err)
			return c.cfg.Room
		}
	}
	return cfg
}

// closeRoom forgets a room, and reports that it did. The caller mends roomList.
func (c *core) closeRoom(r *Room) bool {
	if hook := c.cfg.Hooks.Closed; hook != nil {
		hook(r)
	}
	delete(c.rooms, r.name)
	c.clusterClosed(r)
	c.log.Info("room closed", "room", r.name)
	return true
}

// tend does what is due in the room, and returns when more is.
func (r *Room) tend() time.Duration {
	c := r.core
	for len(r.dropped) > 0 && r.dropped[0].until <= c.now {
		d := r.dropped[0]
		r.dropped[0], r.dropped = droppedPlayer{}, r.dropped[1:]
		if p := d.player; p.local && !p.gone && p.session == nil && p.graceEnd == d.until {
			c.remove(p, LeftTimedOut, wire.Closed{})
		}
	}
	if !r.ticks() {
		return host.Never
	}
	if c.now >= r.nextTick {
		period := time.Duration(float64(time.Second) / r.cfg.TickRate)
		elapsed := c.now - r.ticked
		// After a stall the game gets one long tick rather than a burst.
		r.ticked, r.nextTick = c.now, max(r.nextTick+period, c.now+period/2)
		r.tick(elapsed)
		if r.runsGame() && len(r.cluster.shares) > 0 {
			c.hurryCluster()
		}
	}
	return r.nextTick
}

// Name returns the room's name in its normal form: see [Server.URL].
func (r *Room) Name() string { return r.name }

// Now returns the room time.
func (r *Room) Now() RoomTime { return r.core.roomTime() }

// Len returns the number of players, with spectators and those within their grace.
func (r *Room) Len() int { return len(r.byID) }

// Player returns a player, or nil if the room has none with that ID.
func (r *Room) Player(id ID) *Player { return r.byID[id] }

// Players yields every player. The loop may kick them.
func (r *Room) Players() iter.Seq[*Player] {
	return func(yield func(*Player) bool) {
		for _, p := range r.players {
			if !p.gone && !yield(p) {
				return
			}
		}
	}
}
