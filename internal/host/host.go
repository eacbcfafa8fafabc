// Package host is the seam between a protocol core and the world.
//
// A core is a [Node]: it has no socket, clock or goroutine of its own. A [Host]
// supplies those, over real UDP or on a simulated network. Instants called
// "now" are readings of the host's monotonic clock, which never goes back and
// may stand still while the machine sleeps.
package host

import (
	"context"
	"io"
	"math"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/tiers"
)

// MaxDatagram is the largest UDP payload sent or accepted. It passes VPNs and
// IPv6's minimum MTU unfragmented.
const MaxDatagram = 1200

// Never is the deadline of something that is not due.
const Never = time.Duration(math.MaxInt64)

// Datagram is one payload with its far end.
type Datagram struct {
	Endpoint
	Data []byte        // inbound: cut to MaxDatagram+1 bytes, which reveals one that is too long
	At   time.Duration // inbound: when it arrived
	TTL  uint8         // outbound: the hop limit, or 0 for the system's
	// Lane is which of a server's cores made it. A host keeps the order only within a lane.
	Lane uint8
}

// WireSize is what a payload of n bytes to or from addr weighs with its IP and
// UDP headers.
func WireSize(addr netip.AddrPort, n int) int {
	if addr.Addr().Is6() {
		return n + 48
	}
	return n + 28
}

// Node is a protocol core. A host never overlaps its calls to one node.
type Node interface {
	// Step takes what has arrived, queues what is due, and returns when it next
	// wants to run. It may overwrite the bytes in "in" and keeps none of them.
	Step(now time.Duration, in []Datagram, out *Outbox) time.Duration
	// Sent says that everything the last Step queued had left, or failed to, by
	// now. It follows each Step that queued anything.
	Sent(now time.Duration)
}

// Host runs one node. Its methods are safe from any goroutine, and Now, Wall,
// Rand, Addrs, SocketStats and Wake also from inside Step.
type Host interface {
	// Now reads the monotonic clock.
	Now() time.Duration
	// Wall reads the wall clock, which may be wrong and may jump.
	Wall() time.Time
	// Rand is cryptographically strong on a real host and seeded on a simulated one.
	Rand() io.Reader
	// Addrs lists the unicast addresses at which the socket can be reached
	// today. It does not block, and the caller must not change the result.
	Addrs() []netip.AddrPort
	// SocketStats says what has gone wrong with the socket so far. It does not block.
	SocketStats() SocketStats
	// Resolve looks up HOST:PORT.
	Resolve(ctx context.Context, hostport string) ([]netip.AddrPort, error)
	// Start begins stepping n. It is called once.
	Start(n Node)
	// Wake asks for a Step as soon as may be. It does not block or allocate.
	Wake()
	// Await returns once done is closed, or with ctx's error. A simulated host
	// runs its network meanwhile.
	Await(ctx context.Context, done <-chan struct{}) error
	// Close steps the node once more, so that it can say goodbye, and frees the
	// socket and every goroutine.
	Close() error
}

// SocketStats counts a socket's troubles. None is fatal: a cable may be plugged in again.
type SocketStats struct {
	// SendErrors counts the datagrams that the system refused to send.
	SendErrors uint64
	// LastSendError is why it refused the latest, or nil.
	LastSendError error
	// KernelDrops counts the arrivals that the system threw away, mostly for want of
	// buffer. Only Linux tells.
	KernelDrops uint64
	// Reopened counts the times that the system closed the socket, and a new one was opened.
	Reopened uint64
}

// Env lets the harness run peer.Join or rendezvous.Listen on a host of its choosing.
type Env struct {
	Host Host
	// Detached makes Join and Shutdown return without waiting for the network.
	Detached bool
	// Observer, if set, is told of what a peer shows as it changes.
	Observer Observer
	// Lanes is how many cores a server takes itself to have. Zero is two, on any machine.
	Lanes int
	// NoParity leaves the repair of large messages to retransmission, for comparison.
	NoParity bool
}

// Observer lets a harness follow a peer's view between two calls of Players.
// It is called with the peer locked, and must not call back into it.
type Observer interface {
	// Shown says that a player entered the view. It is called again when the player
	// is first ranked, which is when it gets a tier, and whenever that may have changed.
	Shown(now time.Duration, id game.ID, tier tiers.Tier)
	// Hidden says that a player left the view.
	Hidden(now time.Duration, id game.ID)
	// Sampled says that a state of a shown player arrived, and was the newest.
	Sampled(now time.Duration, id game.ID, tier tiers.Tier, at game.RoomTime)
}

type envKey struct{}

// With returns a context that carries env to peer.Join or rendezvous.Listen.
func With(ctx context.Context, env Env) context.Context {
	return context.WithValue(ctx, envKey{}, env)
}

// From returns the environment in ctx. Its Host is nil where there is none.
func From(ctx context.Context) Env {
	env, _ := ctx.Value(envKey{}).(Env)
	return env
}
