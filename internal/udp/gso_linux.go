package udp

import (
	"encoding/binary"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/throngnet/throng/internal/host"
)

// A GSO batch is datagrams of one size to one address, of which the last may be shorter.
// It passes through the kernel once, and is split at the end: four datagrams cost 7.7 µs,
// against 18 one by one. The receiver sees ordinary datagrams.
const (
	minSegmentSize = 1024
	maxSegments    = 48
	maxGSOBytes    = 1 << 16

	// A destination whose route refuses a batch gets single datagrams for refusalLife.
	// At most maxRefusals are remembered; one that is forgotten costs one more refused call.
	refusalLife = 10 * time.Minute
	maxRefusals = 4096
)

// gsoState is whether a socket can send GSO batches.
type gsoState uint8

const (
	gsoUntried gsoState = iota
	gsoWorks
	gsoFails
)

// gsoBatch returns how many of the first datagrams can go as one message, and their total
// size. They must be adjacent in memory, as an Outbox lays them out.
func (s *linuxSocket) gsoBatch(out []host.Datagram) (n, total int) {
	first := &out[0]
	n, total = 1, len(first.Data)
	if total < minSegmentSize && !s.shared || total == 0 || first.TTL != 0 {
		return n, total
	}
	start := uintptr(unsafe.Pointer(&first.Data[0]))
	for ; n < min(len(out), maxSegments) && total == n*len(first.Data); n++ {
		d := &out[n]
		adjacent := len(d.Data) > 0 && uintptr(unsafe.Pointer(&d.Data[0])) == start+uintptr(total)
		if !adjacent || len(d.Data) > len(first.Data) || d.Addr != first.Addr || d.TTL != 0 {
			break
		}
		total += len(d.Data)
	}
	if n == 1 {
		return n, total
	}
	s.gsoMu.Lock()
	defer s.gsoMu.Unlock()
	if s.gso == gsoFails || len(s.unsegmented) > 0 && Now() < s.unsegmented[first.Addr.Addr()] {
		return 1, len(first.Data)
	}
	if s.gso == gsoUntried {
		// A kernel before 4.18 would ignore the request, and send one huge datagram.
		s.gso = gsoWorks
		if _, err := unix.GetsockoptInt(s.fd, unix.IPPROTO_UDP, unix.UDP_SEGMENT); err != nil {
			s.gso = gsoFails
			return 1, len(first.Data)
		}
	}
	return n, total
}

// setSegmentSize extends a message, which address has set up, over its whole batch.
func setSegmentSize(h *mmsghdr, e *envelope, size, total int) {
	e.iov.SetLen(total)
	control, data := appendControl(e.controlBytes()[:h.Controllen], unix.IPPROTO_UDP, unix.UDP_SEGMENT, 2)
	binary.NativeEndian.PutUint16(data, uint16(size))
	h.SetControllen(len(control))
}

// splitSegments appends the datagrams of a message. A size of zero means that it has one.
func splitSegments(in []host.Datagram, d host.Datagram, size int) []host.Datagram {
	for rest := d.Data; ; {
		n := len(rest)
		if size > 0 {
			n = min(n, size)
		}
		kept := min(n, host.MaxDatagram+1)
		d.Data, rest = rest[:kept:kept], rest[n:]
		if in = append(in, d); len(rest) == 0 {
			return in
		}
	}
}

// gsoRefused reports whether an error means that the route to an address cannot carry GSO
// batches, as through IPsec or with a small MTU. If so, that address alone gets no more.
func (s *linuxSocket) gsoRefused(to netip.Addr, errno unix.Errno) bool {
	if errno != unix.EIO && errno != unix.EINVAL && errno != unix.EMSGSIZE {
		return false
	}
	s.gsoMu.Lock()
	defer s.gsoMu.Unlock()
	if s.unsegmented == nil || len(s.unsegmented) >= maxRefusals {
		s.unsegmented = map[netip.Addr]time.Duration{}
	}
	s.unsegmented[to] = Now() + refusalLife
	return true
}
