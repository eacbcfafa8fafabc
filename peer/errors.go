package peer

import "errors"

// Errors that a game can tell apart with [errors.Is]. A bad state wraps
// predict.ErrInvalidState.
var (
	// ErrInvalidArgument is a setting or an argument that cannot be used.
	ErrInvalidArgument = errors.New("invalid argument")
	// ErrUnreachable means that no server answered.
	ErrUnreachable = errors.New("server unreachable")
	// ErrClosed is returned once the peer has been closed, or turned away for good.
	ErrClosed = errors.New("peer is closed")
	// ErrTooLarge is a message, action or field over its limit.
	ErrTooLarge = errors.New("too large")
	// ErrQueueFull means that too much is waiting to be sent. Try again later.
	ErrQueueFull = errors.New("send queue is full")
	// ErrNoSuchPlayer means that the player has gone, or was never known here.
	ErrNoSuchPlayer = errors.New("no such player")
	// ErrReadOnly is a field that only the server may write.
	ErrReadOnly = errors.New("field is written by the server alone")
)

// Refusal says why a server turned a player away.
type Refusal uint8

// The reasons for a [RefusedError]. Later servers may add more.
const (
	RefusedWrongKey    Refusal = iota + 1 // the URL's key is not this server's
	RefusedProtocol                       // no protocol version in common
	RefusedGameVersion                    // another [Config.GameVersion]
	RefusedServerFull                     // no room for another player, or another room
	RefusedRoomFull                       // the room is at its limit
	RefusedToken                          // the token is missing, expired, altered or for another room
	RefusedBanned                         // this identity is banned
	RefusedTooMany                        // too many players at this address
	RefusedByGame                         // the server's own game code said no
	RefusedKicked                         // removed from the room after joining
	RefusedReplaced                       // the same identity joined from elsewhere
)

// RefusedError is a server's refusal, from [Join] or from [Peer.Err].
type RefusedError struct {
	Reason Refusal
	// Text is fit to show to the player.
	Text string
}

func (e *RefusedError) Error() string { return "server refused: " + e.Text }
