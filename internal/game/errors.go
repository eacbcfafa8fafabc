package game

import "errors"

// The errors that peer and rendezvous both return. They are one value each, so that
// code shared by a game's two sides can test for either.
var (
	ErrInvalidArgument = errors.New("invalid argument")
	ErrTooLarge        = errors.New("too large")
	ErrQueueFull       = errors.New("send queue is full")
	ErrNoSuchPlayer    = errors.New("no such player")
)
