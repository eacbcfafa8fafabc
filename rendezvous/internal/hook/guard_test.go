package hook

import (
	"log/slog"
	"testing"
)

func TestOnlyAHooksOwnGoroutineIsInside(t *testing.T) {
	g := NewGuard(slog.New(slog.DiscardHandler))
	if g.Lock() || g.Inside() {
		t.Fatal("inside before any hook has run")
	}
	other := make(chan bool)
	g.Enter()
	go func() { other <- g.Inside() }()
	if <-other || !g.Lock() {
		t.Fatal("the hook was not told from another goroutine")
	}
	if g.Unlock(); !g.Inside() {
		t.Fatal("a nested Unlock gave up the lock")
	}
	if g.Unlock(); g.Inside() {
		t.Fatal("inside after the last Unlock")
	}
}

// The first hook of a step pays for finding out which goroutine it is on.
func BenchmarkHook(b *testing.B) {
	g := NewGuard(slog.New(slog.DiscardHandler))
	hook := func() { defer g.Enter().Recover("Tick") }
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			g.Lock()
			hook()
			g.Unlock()
		}
	})
	b.Run("later", func(b *testing.B) {
		g.Lock()
		defer g.Unlock()
		for b.Loop() {
			hook()
		}
	})
}
