// Package udp runs protocol cores on real sockets.
//
// [Listen] gives a host with a goroutine of its own. A [Pool] drives many hosts
// from a few. On Linux both move datagrams in batches and allocate nothing.
// Elsewhere a portable socket drives a [conn], which is Winsock's on Windows and package
// net's on the rest.
package udp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// Options tunes a socket. The zero value steps on every arrival and leaves the
// system's buffers alone.
type Options struct {
	// Buffer is the size to ask for, in bytes, for each of the socket's buffers.
	Buffer int
	// Batch is the most datagrams that one Step gets. Zero means 64.
	Batch int
	// Coalesce is how long an arrival may wait for others while traffic is steady. Waking the
	// goroutine costs more than handling a datagram, so batches save CPU.
	Coalesce time.Duration
	// Reply makes a wildcard socket on Linux send from the address at which the remote last
	// reached it. A NAT would drop a reply from any other.
	Reply bool
	// GSO is for a socket that many clients share, on Linux. It uses segmentation offload even
	// for small datagrams, and receives with GRO. A Step may then get more than Batch
	// datagrams.
	GSO bool
	// Parallel has the datagrams of a large step sent on every core, on Linux.
	Parallel bool

	replies  *replyTable // shared with sibling sockets; if nil, the socket makes its own
	portable bool        // use the fallback even on Linux
	machine  *machine    // nil is this one
}

// Options for the two kinds of core. A peer ticks every 16 ms, so it never wakes
// for an arrival alone.
var (
	ForPeer   = Options{Buffer: 1 << 20, Batch: 64, Coalesce: 20 * time.Millisecond}
	ForServer = Options{Buffer: 16 << 20, Batch: 512, Coalesce: 3 * time.Millisecond, Reply: true, Parallel: true}
)

// socket is what differs between systems. Only wake and drops may overlap other calls.
type socket interface {
	// read returns what has arrived, without waiting. It is valid until the next read into b.
	read(b *buffers) []host.Datagram
	// write returns how many datagrams the system refused, and the last reason.
	write(b *buffers, out []host.Datagram) (failed int, err error)
	// wait returns at the deadline, after wake or, if asked, on an arrival.
	wait(deadline time.Duration, arrivals bool)
	wake()
	// drops counts the arrivals that the system threw away, where it tells.
	drops() uint64
	close() error
}

// buffers is the memory of one driving goroutine.
type buffers struct {
	in  []host.Datagram
	out host.Outbox
	sys sysBuffers
}

func newBuffers(batch int) *buffers { return &buffers{in: make([]host.Datagram, batch)} }

var epoch = time.Now()

// Now reads the monotonic clock that all hosts of the process share.
func Now() time.Duration { return time.Since(epoch) }

// Host is a [host.Host] on a UDP socket.
type Host struct {
	sock    socket
	opts    Options
	anyPort bool // the caller left the port to the system
	granted int
	pooled  bool

	book           addressBook
	woken          atomic.Bool
	closing        atomic.Bool
	failures       atomic.Uint64
	reopened       atomic.Uint64
	lastErr        atomic.Pointer[error]
	running        sync.WaitGroup
	once           sync.Once
	siblingReplies func() *replyTable

	mu       sync.Mutex // held during a step
	node     host.Node
	deadline time.Duration
}

// Listen opens a socket on HOST:PORT. An empty or unspecified host means every
// address, of both families where the system has them; port 0 picks a free one.
func Listen(addr string, opts Options) (*Host, error) { return listen(addr, opts, false) }

func listen(addr string, opts Options, pooled bool) (*Host, error) {
	if addr == "" {
		addr = ":0"
	}
	if opts.Batch <= 0 {
		opts.Batch = 64
	}
	conn, err := openConn(addr, opts.Buffer)
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(addr) // It has just been used, so it is well formed.
	h := &Host{opts: opts, pooled: pooled, anyPort: port == "" || port == "0", granted: readBuffer(conn, opts.Buffer)}
	h.siblingReplies = sync.OnceValue(newReplyTable)
	h.book.lister.machine = *cmp.Or(opts.machine, &thisMachine)
	local := conn.local()
	h.book.bound.Store(&local)
	if opts.portable {
		h.sock = newPortable(conn, opts.Batch, h.reopen)
	} else if h.sock, err = h.newSocket(conn); err != nil {
		return nil, fmt.Errorf("listen udp %s: %w", addr, err)
	}
	if local.Addr().IsUnspecified() && !pooled {
		h.book.watch(h.Wake)
	}
	h.book.refresh()
	return h, nil
}

// reopen replaces a socket that the system has closed. With the same port, routers keep
// their mappings and nobody need notice. With another, the node sees new addresses and roams.
func (h *Host) reopen() (conn, error) {
	old := h.LocalAddr()
	conn, err := openConn(old.String(), h.opts.Buffer)
	if err != nil && h.anyPort {
		conn, err = openConn(netip.AddrPortFrom(old.Addr(), 0).String(), h.opts.Buffer)
	}
	if err != nil {
		return nil, err
	}
	h.book.bind(conn.local())
	h.reopened.Add(1)
	return conn, nil
}

// Sibling opens another socket on the same address, at a port or, for zero, any.
// Siblings send to a remote from the address at which it reached any of them.
func (h *Host) Sibling(port uint16) (host.Host, error) {
	opts := Options{Buffer: 1 << 20, Coalesce: h.opts.Coalesce, Reply: h.opts.Reply}
	if opts.Reply && h.LocalAddr().Addr().IsUnspecified() {
		opts.replies = h.siblingReplies()
	}
	sibling, err := Listen(netip.AddrPortFrom(h.LocalAddr().Addr(), port).String(), opts)
	if err != nil {
		return nil, err
	}
	return sibling, nil
}

// LocalAddr is the address that the socket is bound to, perhaps a wildcard.
func (h *Host) LocalAddr() netip.AddrPort { return *h.book.bound.Load() }

// Buffer is the receive buffer that the system granted, in bytes.
func (h *Host) Buffer() int { return h.granted }

// SocketStats implements [host.Host].
func (h *Host) SocketStats() host.SocketStats {
	stats := host.SocketStats{KernelDrops: h.sock.drops(), Reopened: h.reopened.Load()}
	if err := h.lastErr.Load(); err != nil {
		stats.SendErrors, stats.LastSendError = h.failures.Load(), *err
	}
	return stats
}

// Now implements [host.Host].
func (h *Host) Now() time.Duration { return Now() }

// Wall implements [host.Host].
func (h *Host) Wall() time.Time { return time.Now().Round(0) }

// Rand implements [host.Host].
func (h *Host) Rand() io.Reader { return rand.Reader }

// Addrs implements [host.Host].
func (h *Host) Addrs() []netip.AddrPort { return *h.book.addrs.Load() }

// Await implements [host.Host].
func (h *Host) Await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Start implements [host.Host].
func (h *Host) Start(n host.Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closing.Load() {
		return
	}
	h.node = n
	if !h.pooled {
		h.running.Go(h.run)
	}
}

// Wake implements [host.Host]. A pooled host is stepped in the next round.
func (h *Host) Wake() {
	if !h.woken.Swap(true) && !h.pooled {
		h.sock.wake()
	}
}

// Close implements [host.Host]. It must not be called from inside Step.
func (h *Host) Close() (err error) {
	h.once.Do(func() {
		h.mu.Lock()
		h.closing.Store(true)
		h.mu.Unlock()
		h.sock.wake()
		h.running.Wait()
		h.book.close()

		h.mu.Lock()
		defer h.mu.Unlock()
		if h.node != nil {
			h.step(newBuffers(0), nil)
		}
		h.node = nil
		err = h.sock.close()
	})
	return err
}

func (h *Host) run() {
	b := newBuffers(h.opts.Batch)
	for !h.closing.Load() {
		began := Now()
		got := h.turn(b)
		if got >= len(b.in) {
			continue
		}
		// A datagram that arrives after an idle spell is handled at once. In steady traffic it
		// waits for others, or for a step that is about to happen anyway.
		until, arrivals := h.deadline, h.deadline-began > h.opts.Coalesce
		if got > 0 && arrivals && h.opts.Coalesce > 0 {
			until, arrivals = began+h.opts.Coalesce, false
			if h.deadline-until < h.opts.Coalesce/2 {
				until = h.deadline
			}
		}
		h.sock.wait(until, arrivals)
	}
}

// turn reads the socket, and steps the node if anything arrived or is due. It returns the
// number of arrivals.
func (h *Host) turn(b *buffers) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.node == nil {
		return 0
	}
	in := h.sock.read(b)
	if h.woken.Swap(false) || len(in) > 0 || Now() >= h.deadline {
		h.step(b, in)
	}
	return len(in)
}

func (h *Host) step(b *buffers, in []host.Datagram) {
	b.out.Reset()
	h.deadline = h.node.Step(Now(), in, &b.out)
	if len(b.out.Datagrams) == 0 {
		return
	}
	if failed, err := h.sock.write(b, b.out.Datagrams); failed > 0 {
		reason := err // a copy, so that only failures allocate
		h.failures.Add(uint64(failed))
		h.lastErr.Store(&reason)
	}
	h.node.Sent(Now())
}
