package udp

import (
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pollEvery is how often addresses are listed where the system reports no changes.
	pollEvery = 2 * time.Second
	// listingGap is the least time between two listings, as changes come in bursts.
	listingGap = 100 * time.Millisecond
)

// changes tells when the machine's addresses may have changed.
type changes interface {
	// await returns true at the next change, and false once closed.
	await() bool
	close()
}

// poller suspects a change at regular times.
type poller chan struct{}

func newPoller() poller { return make(poller) }

func (p poller) await() bool { return pause(pollEvery, p) }
func (p poller) close()      { close(p) }

// pause waits, and returns false if stop was closed first.
func pause(d time.Duration, stop <-chan struct{}) bool {
	select {
	case <-stop:
		return false
	case <-time.After(d):
		return true
	}
}

// addressBook knows where a socket can be reached. Listing interfaces is slow, so a
// goroutine of its own keeps it up to date, and the protocol only reads the result.
type addressBook struct {
	bound atomic.Pointer[netip.AddrPort]
	addrs atomic.Pointer[[]netip.AddrPort]

	mu     sync.Mutex // held during a refresh
	lister addressLister

	changes  changes // nil unless watching
	stop     chan struct{}
	watching sync.WaitGroup
}

// watch calls changed after each change of a wildcard socket's addresses. Call it
// before the first refresh, so that no change falls between the two.
func (b *addressBook) watch(changed func()) {
	b.changes, b.stop = b.lister.machine.watch(), make(chan struct{})
	b.watching.Go(func() {
		for b.changes.await() {
			began := Now()
			if b.refresh() {
				changed()
			}
			// Where interfaces come and go all day, listing takes a fifth of a core at most.
			if !pause(max(listingGap, 4*(Now()-began)), b.stop) {
				return
			}
		}
	})
}

// bind takes the address of a socket that has been opened again.
func (b *addressBook) bind(local netip.AddrPort) {
	b.bound.Store(&local)
	b.refresh()
}

// refresh lists the addresses, and reports whether they have changed.
func (b *addressBook) refresh() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	local := b.bound.Load()
	addrs := []netip.AddrPort{*local}
	if local.Addr().IsUnspecified() {
		addrs = addrs[:0]
		for _, ip := range b.lister.list() {
			if hasFamily(*local, ip) {
				addrs = append(addrs, netip.AddrPortFrom(ip, local.Port()))
			}
		}
	}
	old := b.addrs.Swap(&addrs)
	return old == nil || !slices.Equal(*old, addrs)
}

func (b *addressBook) close() {
	if b.changes != nil {
		close(b.stop)
		b.changes.close()
		b.watching.Wait()
	}
}
