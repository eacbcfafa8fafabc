package simnet

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// arrival is a datagram on its way to a site.
type arrival struct {
	at       time.Duration
	from, to netip.AddrPort
	offset   int32 // into inbox.bytes
	size     int32
	source   int32 // the sending site, which breaks ties wherever windows happen to end
	ttl      uint8
	inside   bool // already past the gateway
}

func (a *arrival) before(b *arrival) bool { return a.at < b.at || a.at == b.at && a.source < b.source }

// inbox is one site's datagrams in flight, in memory that is used again.
type inbox struct {
	queue  []arrival
	head   int // queue[:head] is delivered
	sorted int // queue[head:sorted] is in order
	bytes  []byte
}

func (b *inbox) push(a arrival, data []byte) {
	a.offset, a.size = int32(len(b.bytes)), int32(len(data))
	b.bytes = append(b.bytes, data...)
	b.queue = append(b.queue, a)
}

func (b *inbox) next() time.Duration {
	if b.head == len(b.queue) {
		return host.Never
	}
	if b.sorted < len(b.queue) {
		b.sort()
	}
	return b.queue[b.head].at
}

func (b *inbox) sort() {
	const few = 64
	q := b.queue
	if len(q)-b.sorted > few {
		slices.SortStableFunc(q[b.head:], func(x, y arrival) int {
			return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.source, y.source))
		})
	} else {
		for i := b.sorted; i < len(q); i++ {
			a, j := q[i], i
			for j > b.head && a.before(&q[j-1]) {
				j--
			}
			copy(q[j+1:i+1], q[j:i])
			q[j] = a
		}
	}
	b.sorted = len(q)
}

// pop takes the arrival that next has timed. The bytes are valid until compact.
func (b *inbox) pop() (arrival, []byte) {
	a := b.queue[b.head]
	b.head++
	return a, b.bytes[a.offset : a.offset+a.size]
}

// compact reclaims what has been delivered, once that is the greater part.
func (b *inbox) compact(spare *[]byte) {
	if 2*b.head < len(b.queue) {
		return
	}
	b.queue = b.queue[:copy(b.queue, b.queue[b.head:])]
	b.head, b.sorted = 0, b.sorted-b.head
	kept := (*spare)[:0]
	for i := range b.queue {
		a := &b.queue[i]
		data := b.bytes[a.offset : a.offset+a.size]
		a.offset = int32(len(kept))
		kept = append(kept, data...)
	}
	b.bytes, *spare = append(b.bytes[:0], kept...), kept
}
