package rendezvous

import (
	"net/netip"
	"time"

	"github.com/throngnet/throng/predict"
)

// Hooks is a game's own code in the server. Any may be nil. They run one at a time and
// hold up the whole server, so they must not block: see [AdmissionConfig.Authorize] for
// a check that has to wait. They may call every method of [Server] except Close and
// Shutdown. In a cluster, a player's hooks run on the node that it is connected to.
// [Config.ConcurrentHooks] lets different rooms run theirs at the same time.
//
// A panic ends only that call of the hook. It is counted in [Stats.Panics], and logged
// with its stack, by [slog.Default] if [Config.Logger] is nil. What the hook had already
// done is not undone, except that Configure's changes are discarded. A hook that allows
// or refuses something counts as having refused. Panics in the other functions that the
// server is given are handled in the same way.
type Hooks struct {
	// Configure may change a room's settings before it opens. It must not change
	// the map that it is given, but may replace it.
	Configure func(room string, cfg *RoomConfig)
	// Opened runs before a room's first player joins, and Closed after its last
	// has left.
	Opened, Closed func(*Room)
	// Tick runs at [RoomConfig.TickRate], with the time since the last.
	Tick func(r *Room, elapsed time.Duration)

	// Admit refuses a player by returning an error, whose text the player gets.
	// A player whom it admits may still never arrive.
	Admit func(Request) error
	// Joined runs for a new player, and Resumed for one who connects again while
	// the room still holds it.
	Joined, Resumed func(*Player)
	// Dropped runs when a player falls silent, and its grace begins.
	Dropped func(*Player)
	// Left runs when the room gives up a player for good. If it is still
	// connected, as at a kick or a shutdown, [Player.Send] works until Left returns.
	Left func(*Player, LeaveReason)
	// Misbehaved runs, at most once a second for a player, when it breaks a limit:
	// "packet rate", "join rate", "address changes", "feed asks" or
	// "acknowledgements". The excess is dropped in any case. It is evidence, not
	// proof: a dead downlink also stops acknowledgements, and a budget of more than
	// twice the default can ask more of the feed than FeedLimit allows.
	Misbehaved func(p *Player, limit string)

	// Message gets a reliable message. The data is valid until it returns.
	Message func(from *Player, ch Channel, data []byte)
	// Unconfirmed gets back a message that may or may not have reached a player.
	// For the last messages to a player it can run after Left, and after Closed.
	Unconfirmed func(to *Player, ch Channel, data []byte)
	// Action sees each action that a player sends to the server, or to all around it.
	Action func(from *Player, at RoomTime, data []byte)
	// Unreliable gets an unreliable message, and the time at which it was sent. The
	// data is valid until it returns.
	Unreliable func(from *Player, at RoomTime, data []byte)

	// CanSee hides a player from a viewer by returning false, and the two then
	// have no direct link. It is asked of every nearby pair every second or two,
	// so it must be fast, and it must change nothing.
	CanSee func(viewer, subject *Player) bool
	// CheckAction refuses a player's ActAround by returning false. It then reaches
	// neither other players nor Action. The radius is already within
	// [RoomConfig.MaxActionRadius].
	CheckAction func(from *Player, radius float64, data []byte) bool
	// CheckMove refuses a reported state by returning false, and the player is
	// put back. Without it, moves that are TooFast are refused. It binds only
	// what the server believes and feeds: on direct links, viewers apply
	// [RoomConfig.SpeedLimit] alone. It is not asked of spectators.
	CheckMove func(*Player, Move) bool
}

// Request is a player who asks to join.
type Request struct {
	ID      ID
	Room    string // as [Room.Name] gives it
	Addr    netip.AddrPort
	Profile []byte
	// Resuming says that the room still holds this player.
	Resuming bool
	// NewRoom says that the room is open on no node, so that this player would open it.
	// Refuse that to keep players to the rooms that [Server.Open] has opened.
	NewRoom bool
	// Returning is as for [Player.Returning].
	Returning bool
	// PublicKey is the whole key that the player has proved to hold. ID is only
	// 63 bits of its hash.
	PublicKey PublicKey
}

// Move is a state that a player has reported.
type Move struct {
	State predict.State
	At    RoomTime
	// Teleport says that the player called Teleport, and TooFast that the move
	// breaks [RoomConfig.SpeedLimit].
	Teleport, TooFast bool
}

// LeaveReason says why a player left.
type LeaveReason uint8

// The reasons for leaving.
const (
	LeftQuit     LeaveReason = iota + 1 // it said goodbye
	LeftTimedOut                        // it fell silent, and its grace ran out
	LeftKicked                          // it was kicked or banned
	LeftShutdown                        // this server is closing
	LeftMoved                           // it is now on another node of the cluster
)

func (r LeaveReason) String() string {
	names := [...]string{"unknown", "quit", "timed out", "kicked", "shutdown", "moved"}
	if int(r) >= len(names) {
		r = 0
	}
	return names[r]
}
