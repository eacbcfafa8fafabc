package udp

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/throngnet/throng/internal/host"
)

// A train is datagrams of one size to one address, of which the last may be
// shorter. It goes through the kernel once, and is cut up at the end (UDP GSO):
// four cost 7.7 µs, against 18 one by one. They arrive as any others do.
const (
	minTrainSize  = 1024
	maxTrain      = 48
	maxTrainBytes = 1 << 16
)

// trains is whether a socket can send them.
type trains uint8

const (
	trainsUntried trains = iota
	trainsWork
	trainsFail
)

// train returns how many of out can go as one, and their bytes.
func (s *linuxSocket) train(out []host.Datagram) (n, total int) {
	first := &out[0]
	n, total = 1, len(first.Data)
	if total < minTrainSize && !s.shared || total == 0 || first.TTL != 0 || s.trains == trainsFail {
		return n, total
	}
	start := uintptr(unsafe.Pointer(&first.Data[0]))
	for ; n < min(len(out), maxTrain) && total == n*len(first.Data); n++ {
		d := &out[n]
		adjacent := len(d.Data) > 0 && uintptr(unsafe.Pointer(&d.Data[0])) == start+uintptr(total)
		if !adjacent || len(d.Data) > len(first.Data) || d.Addr != first.Addr || d.TTL != 0 {
			break
		}
		total += len(d.Data)
	}
	if n > 1 && s.trains == trainsUntried {
		// A kernel before 4.18 would ignore the request, and send one huge datagram.
		s.trains = trainsWork
		if _, err := unix.GetsockoptInt(s.fd, unix.IPPROTO_UDP, unix.UDP_SEGMENT); err != nil {
			s.trains = trainsFail
			return 1, len(first.Data)
		}
	}
	return n, total
}

// couple extends a message, which address has set up, over the rest of its train.
func couple(h *mmsghdr, e *envelope, size, total int) {
	e.iov.SetLen(total)
	control, data := appendControl(e.controlBytes()[:h.Controllen], unix.IPPROTO_UDP, unix.UDP_SEGMENT, 2)
	binary.NativeEndian.PutUint16(data, uint16(size))
	h.SetControllen(len(control))
}

// uncouple appends the datagrams of a message, which is a train unless size is zero.
func uncouple(in []host.Datagram, d host.Datagram, size int) []host.Datagram {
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

// derailed reports whether an error means that the route cannot carry trains, as
// through IPsec or with a small MTU. If so, no more are tried.
func (s *linuxSocket) derailed(errno unix.Errno) bool {
	if errno != unix.EIO && errno != unix.EINVAL && errno != unix.EMSGSIZE {
		return false
	}
	s.trains = trainsFail
	return true
}
