package main

// #include "throng.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

type status = C.throng_status

// These two are results, not failures: they leave the last error as it is.
var (
	errNone    = errors.New("none")
	errJoining = errors.New("still joining")
)

var (
	errHandle   = errors.New("no such peer")
	errBuffer   = errors.New("buffer is too small")
	errInternal = errors.New("bug in libthrong")
)

var statuses = []struct {
	err    error
	status status
}{
	{errNone, C.THRONG_NONE},
	{errJoining, C.THRONG_JOINING},
	{errHandle, C.THRONG_ERR_HANDLE},
	{errBuffer, C.THRONG_ERR_BUFFER},
	{errInternal, C.THRONG_ERR_INTERNAL},
	{predict.ErrInvalidState, C.THRONG_ERR_STATE},
	{peer.ErrTooLarge, C.THRONG_ERR_TOO_LARGE},
	{peer.ErrInvalidArgument, C.THRONG_ERR_ARGUMENT},
	{peer.ErrUnreachable, C.THRONG_ERR_UNREACHABLE},
	{context.DeadlineExceeded, C.THRONG_ERR_UNREACHABLE},
	{peer.ErrClosed, C.THRONG_ERR_CLOSED},
	{peer.ErrQueueFull, C.THRONG_ERR_QUEUE_FULL},
	{peer.ErrNoSuchPlayer, C.THRONG_ERR_NO_PLAYER},
	{peer.ErrReadOnly, C.THRONG_ERR_READ_ONLY},
}

func statusOf(err error) status {
	if err == nil {
		return C.THRONG_OK
	}
	// A call on a peer that was turned away wraps both ErrClosed and the refusal.
	if refused, ok := errors.AsType[*peer.RefusedError](err); ok && !errors.Is(err, peer.ErrClosed) {
		return C.THRONG_ERR_REFUSED - status(refused.Reason)
	}
	for _, s := range statuses {
		if errors.Is(err, s.err) {
			return s.status
		}
	}
	return C.THRONG_ERR_SYSTEM
}

// call runs the body of an exported function.
func call(body func() error) status {
	err := catch(body)
	s := statusOf(err)
	if s < 0 {
		keepError(err.Error())
	}
	return s
}

// catch turns a panic, which would end the game's process, into an error.
func catch(body func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: %v\n%s", errInternal, r, debug.Stack())
		}
	}()
	return body()
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", peer.ErrInvalidArgument, fmt.Sprintf(format, args...))
}
