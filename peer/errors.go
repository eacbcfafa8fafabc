package peer

import (
	"errors"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/peer/internal/messaging"
	"github.com/throngnet/throng/peer/internal/uplink"
)

// Errors that a game can tell apart with [errors.Is]. A bad state wraps
// predict.ErrInvalidState. Those that package rendezvous also has are the same values.
var (
	// ErrInvalidArgument is a setting or an argument that cannot be used.
	ErrInvalidArgument = game.ErrInvalidArgument
	// ErrUnreachable means that no server answered.
	ErrUnreachable = uplink.ErrUnreachable
	// ErrClosed is returned once the peer has been closed, or turned away for good.
	ErrClosed = errors.New("peer is closed")
	// ErrTooLarge is a message, action or field over its limit.
	ErrTooLarge = game.ErrTooLarge
	// ErrQueueFull means that too much is waiting to be sent. Try again later.
	ErrQueueFull = game.ErrQueueFull
	// ErrNoSuchPlayer means that the player has gone, or was never known here.
	ErrNoSuchPlayer = game.ErrNoSuchPlayer
	// ErrReadOnly is a field that only the server may write.
	ErrReadOnly = messaging.ErrReadOnly
)
