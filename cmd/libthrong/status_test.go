//go:build cgo

package main

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/throngnet/throng/peer"
)

func TestAPanicBecomesAnErrorOfItsOwnThread(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s := call(func() error { panic("out of cheese") })

	done := make(chan status)
	go func() { done <- throng_check(0) }()
	if other := <-done; other != statusOf(errHandle) {
		t.Errorf("a bad handle gave %d", other)
	}
	if text := lastError(); s != statusOf(errInternal) || !strings.Contains(text, "out of cheese") {
		t.Errorf("status %d: %s", s, text)
	}
}

func TestACallAfterARefusalSaysClosed(t *testing.T) {
	kicked := &peer.RefusedError{Reason: peer.RefusedKicked}
	closed := statusOf(peer.ErrClosed)
	if later := statusOf(fmt.Errorf("%w: %w", peer.ErrClosed, kicked)); later != closed || statusOf(kicked) == closed {
		t.Errorf("the refusal gives %d and a later call %d, where closed is %d", statusOf(kicked), later, closed)
	}
}
