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
