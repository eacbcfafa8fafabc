package rendezvous

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// ID names a player or an entity. It is the same type as peer.ID.
type ID = game.ID

// RoomTime is an instant on the clock that a room shares, in nanoseconds. It is
// the same type as peer.RoomTime.
type RoomTime = game.RoomTime

// Team groups players, for fields whose audience is the team. Zero is no team.
type Team = game.Team

// DefaultRoom is the room of a join URL for which no other is named.
const DefaultRoom = "world"

// ErrInvalidArgument is wrapped by errors about a setting or an argument.
var ErrInvalidArgument = game.ErrInvalidArgument

// Config sets up a server. Its zero value works.
type Config struct {
	// Listen is the UDP HOST:PORT. Empty means every interface and a free port.
	Listen string
	// Advertise is the HOST:PORT at which players reach the server, where that
	// is not the address it listens on.
	Advertise string
	// STUNPort and the two ports after it answer only STUN, which tells players
	// what kind of NAT they have. Zero picks free ports, and less than zero opens
	// none. Without them players link all the same, but waste some tries.
	STUNPort int
	// KeyFile keeps the server's key, and so its URL, from one run to the next.
	// It is made if missing. Without it the key is new each time.
	KeyFile string
	// GameVersion, unless it is empty, refuses players with any other.
	GameVersion string
	// Space is the game's axes and unit. The zero value is z up, in metres.
	Space predict.Space
	// Grace is how long a player who has dropped keeps its place and its fields.
	// Zero means a minute, and less than zero none.
	Grace time.Duration
	// FeedLimit is the most bytes a second sent to one player, entities aside.
	// Under it, far players slow down first. Zero means 48,000.
	FeedLimit int

	// ConcurrentHooks lets these hooks of different rooms run at the same time, on all
	// the server's cores: Tick, Message, Unconfirmed, Action, Unreliable, CheckAction
	// and CheckMove. The others still run alone.
	//
	// A concurrent hook must touch only its own room, and lock whatever the game shares
	// between rooms. A Kick or Ban in one may take effect only after it returns. It must
	// not call the methods of [Server] that reach into rooms, such as Do, which may
	// panic.
	//
	// CanSee then runs for several viewers at once, even in one room, and may only read
	// its two players. Without ConcurrentHooks, a server with CanSee serves all viewers
	// on one core.
	ConcurrentHooks bool

	// Room is the settings of every room. [Hooks.Configure] can vary them.
	Room      RoomConfig
	Hooks     Hooks
	Admission AdmissionConfig
	Cluster   ClusterConfig
	Web       WebConfig
	// Logger is nil for no logs. Another goroutine calls it, so one that stalls holds up
	// nothing. Lines that it cannot take are counted in [Stats.LogDropped].
	Logger *slog.Logger
}

// RoomConfig sets up a room. Its zero value works.
type RoomConfig struct {
	// MaxPlayers counts spectators, and players within their grace. Zero is no limit.
	MaxPlayers int
	// RosterLimit is the population up to which players are told of everyone in
	// the room, in view or not: at most 4,096. Zero means 64.
	RosterLimit int
	// TickRate is how often [Hooks.Tick] runs, in Hz: at most 30. Zero means 30.
	TickRate float64
	// MinReportRate is how often players must report their states to the server,
	// in Hz, so that it can referee: at most 16. Zero means once a second.
	MinReportRate float64
	// FarFeedRate spends the server's bandwidth on fidelity: at 1 or 2 Hz, tiers
	// 5 to 7 come by the feed at that rate, and peers keep their packets for the
	// nearer ones. Zero leaves them direct.
	FarFeedRate float64
	// Forward has peers pass on their neighbours' states to distant viewers, who then
	// draw them closer to the truth at no cost to the server. Those states are
	// second-hand, so a cheat could alter them: see docs/security.md. It cannot be used
	// with [Hooks.CanSee].
	Forward bool
	// SpeedLimit, in the game's units a second, refuses movement that is faster
	// over time, at the server and on direct links. Zero is no limit.
	SpeedLimit float64
	// MaxSize is the most that a player may claim as its size, in the game's
	// units, since a large one is near to everyone. Zero means 50 m.
	MaxSize float64
	// MaxActionRadius caps the radius of a player's ActAround, in the game's units.
	// Zero is no limit.
	MaxActionRadius float64
	// Fields gives rules to fields by name. Any other is written by its owner
	// and seen by all.
	Fields   map[string]FieldRule
	Entities EntityConfig
}

func invalidf(what, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %w", ErrInvalidArgument, what, fmt.Errorf(format, args...))
}

func within(what string, x, least, most float64) error {
	if !(x >= least && x <= most) {
		return invalidf(what, "%v is not from %v to %v", x, least, most)
	}
	return nil
}

// complete checks the settings, and fills in the defaults.
func (c *Config) complete() error {
	c.Grace = max(cmp.Or(c.Grace, time.Minute), 0)
	c.FeedLimit = cmp.Or(c.FeedLimit, 48_000)
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if err := c.Space.Validate(); err != nil {
		return invalidf("Space", "%w", err)
	}
	if err := keys.CheckHostPort(c.Advertise); c.Advertise != "" && err != nil {
		return invalidf("Advertise", "%w", err)
	}
	return cmp.Or(
		within("the length of GameVersion", float64(len(c.GameVersion)), 0, wire.MaxGameVersion),
		within("STUNPort", float64(max(c.STUNPort, 0)), 0, 65533),
		within("FeedLimit, in bytes a second", float64(c.FeedLimit), 1500, 1e9),
		c.Room.complete(&c.Hooks), c.Admission.complete(), c.Cluster.complete(c), c.Web.complete(),
	)
}

func (c *RoomConfig) complete(hooks *Hooks) error {
	if c.Forward && hooks.CanSee != nil {
		return invalidf("Room.Forward", "it cannot go with Hooks.CanSee, because peers would forward hidden players")
	}
	c.RosterLimit = cmp.Or(c.RosterLimit, 64)
	c.TickRate = cmp.Or(c.TickRate, 30)
	if r := c.FarFeedRate; r != 0 && r != 1 && r != 2 {
		return invalidf("Room.FarFeedRate", "%v Hz is none of 0, 1 and 2", r)
	}
	return cmp.Or(
		within("Room.MaxPlayers", float64(c.MaxPlayers), 0, 1e9),
		within("Room.RosterLimit", float64(c.RosterLimit), 1, wire.MaxRoster),
		within("Room.TickRate", c.TickRate, 0.01, 30),
		within("Room.MinReportRate", c.MinReportRate, 0, 16),
		within("Room.MaxSize", c.MaxSize, 0, 1e9),
		within("Room.SpeedLimit", c.SpeedLimit, 0, 1e9),
		within("Room.MaxActionRadius", c.MaxActionRadius, 0, 1e9),
		checkFieldRules(c.Fields), c.Entities.check(),
	)
}
