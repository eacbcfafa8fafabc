//go:build cgo

package main

import (
	"runtime"
	"strings"
	"testing"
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
