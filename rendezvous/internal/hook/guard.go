// Package hook stands between the server and the game's code that it calls.
//
// A [Guard] is the server's lock, which a hook may take again. It also keeps a panic in
// a hook from ending the process, and reports a hook that does not return.
package hook

import (
	"bytes"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
)

const (
	// stallAfter is about when players begin to give up on a silent server.
	stallAfter = 3 * time.Second
	// A hook may panic a million times a second, so after a burst each logs one in a period.
	logBurst  = 10
	logPeriod = 10 * time.Second
)

// Guard is the lock of one server, and the frame around each call of its hooks:
//
//	defer g.Enter().Recover("Tick")
//	tick(room, elapsed)
type Guard struct {
	log *slog.Logger

	mu sync.Mutex
	// caller is the goroutine that holds mu, from its first hook on, and otherwise zero.
	// Finding out costs microseconds, so a step that runs no hook does not.
	caller atomic.Uint64
	depth  int // how often a hook has taken the lock again
	stall  *time.Timer

	// While apart is set, the adopted goroutines run hooks too, under the caller's lock.
	apart   atomic.Bool
	adopted sync.Map // by goroutine ID

	panics  atomic.Uint64
	logMu   sync.Mutex
	logged  map[string]ratelimit.Bucket // by hook
	started time.Time
}

// NewGuard returns a guard that reports to log.
func NewGuard(log *slog.Logger) *Guard {
	g := &Guard{log: log, logged: map[string]ratelimit.Bucket{}, started: time.Now()}
	g.stall = time.AfterFunc(stallAfter, g.reportStall)
	g.stall.Stop()
	return g
}

// Lock takes the lock. Nested says that the caller is a hook, which had it already.
func (g *Guard) Lock() (nested bool) {
	if g.Inside() {
		if g.apart.Load() {
			panic("a hook called the server while other rooms' hooks were running: with ConcurrentHooks, start such a call with a go statement")
		}
		g.depth++
		return true
	}
	g.mu.Lock()
	return false
}

// Unlock undoes one Lock.
func (g *Guard) Unlock() {
	if g.depth > 0 {
		g.depth--
		return
	}
	if g.caller.Swap(0) != 0 {
		g.stall.Stop()
	}
	g.mu.Unlock()
}

// Inside reports whether the calling goroutine is running one of this guard's hooks.
func (g *Guard) Inside() bool {
	caller := g.caller.Load()
	if caller == 0 {
		return false
	}
	id := goroutineID()
	_, adopted := g.adopted.Load(id)
	return adopted || id == caller
}

// Adopt says that the calling goroutine runs hooks on behalf of whoever holds the lock.
func (g *Guard) Adopt() { g.adopted.Store(goroutineID(), nil) }

// Apart says whether adopted goroutines may be running hooks. No hook can take the lock
// meanwhile, and one that tries panics. It is called by the goroutine that holds the lock.
func (g *Guard) Apart(apart bool) {
	if g.apart.Store(apart); apart {
		g.Enter()
	}
}

// Enter precedes a hook. It is called by the goroutine that holds the lock.
func (g *Guard) Enter() *Guard {
	if g.caller.Load() == 0 {
		g.claim()
	}
	return g
}

func (g *Guard) claim() {
	g.caller.Store(goroutineID())
	g.stall.Reset(stallAfter)
}

// Recover ends a panic, which it counts and logs under the hook's name. It must be
// deferred, and does not need the lock.
func (g *Guard) Recover(name string) {
	if cause := recover(); cause != nil {
		g.reportPanic(name, cause)
	}
}

// Panics returns how many panics there have been.
func (g *Guard) Panics() uint64 { return g.panics.Load() }

func (g *Guard) reportPanic(name string, cause any) {
	total := g.panics.Add(1)
	g.logMu.Lock()
	bucket := g.logged[name]
	allowed := bucket.Allow(time.Since(g.started), logPeriod, logBurst)
	g.logged[name] = bucket
	g.logMu.Unlock()
	if allowed {
		g.log.Error("a hook panicked", "hook", name, "panic", fmt.Sprint(cause), "panics", total, "stack", string(debug.Stack()))
	}
}

func (g *Guard) reportStall() {
	if id := g.caller.Load(); id != 0 {
		stacks := stackOf(id)
		if g.apart.Load() {
			for id := range g.adopted.Range {
				stacks += "\n\n" + stackOf(id.(uint64))
			}
		}
		g.log.Error("a hook is holding up the server; it must not block, nor wait for a goroutine that calls the server",
			"for", stallAfter, "stack", stacks)
	}
}

// traceHeads keeps a step from allocating, since runtime.Stack moves its buffer to the heap.
var traceHeads = sync.Pool{New: func() any { return new([32]byte) }}

// goroutineID reads the number at the head of a stack trace, as in "goroutine 7 [running]".
// A method has no other way to tell a hook, for which it would wait for ever, from any
// other caller.
func goroutineID() (id uint64) {
	buf := traceHeads.Get().(*[32]byte)
	defer traceHeads.Put(buf)
	for _, c := range buf[len("goroutine "):runtime.Stack(buf[:], false)] {
		if c < '0' || c > '9' {
			break
		}
		id = id*10 + uint64(c-'0')
	}
	return id
}

// stackOf returns the stack of another goroutine.
func stackOf(id uint64) string {
	all := make([]byte, 16<<20)
	for stack := range bytes.SplitSeq(all[:runtime.Stack(all, true)], []byte("\n\n")) {
		if bytes.HasPrefix(stack, fmt.Appendf(nil, "goroutine %d ", id)) {
			return string(stack)
		}
	}
	return ""
}
