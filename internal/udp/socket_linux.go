package udp

import (
	"errors"
	"net/netip"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// linuxSocket is a descriptor taken out of Go's poller, which would otherwise
// wake a thread for every datagram even with nobody reading.
type linuxSocket struct {
	*waiter     // nil in a pool
	fd          int
	is6         bool
	writers     *writers   // nil unless Options.Parallel
	gsoMu       sync.Mutex // guards gso and unsegmented among the writers
	gso         gsoState
	unsegmented map[netip.Addr]time.Duration // until when each of these destinations gets no GSO batches
	shared      bool                         // Options.GSO
	groSize     int                          // the segment size of the message just parsed, if GRO joined several
	replies     *replyTable                  // nil unless Options.Reply applies
	newest      time.Duration                // when the last datagram read had arrived

	mu      sync.Mutex // keeps drops from asking about a closed, reused descriptor
	closed  bool
	dropped uint64
}

// readBuffer returns the granted size, after using privilege, where the process
// has it, to pass net.core.rmem_max.
func readBuffer(conn conn, want int) int {
	size, _ := receiveBuffer.get(conn)
	if size/2 < want {
		_ = option{unix.SOL_SOCKET, unix.SO_RCVBUFFORCE}.set(conn, want)
		_ = option{unix.SOL_SOCKET, unix.SO_SNDBUFFORCE}.set(conn, want)
		size, _ = receiveBuffer.get(conn)
	}
	return size / 2 // Linux reports twice what was set
}

func (h *Host) newSocket(conn conn) (socket, error) {
	defer conn.Close()
	opts, local := h.opts, conn.local().Addr()
	s := &linuxSocket{is6: local.Is6()}
	if opts.Parallel {
		s.writers = newWriters(s)
	}
	err := conn.control(func(fd handle) (err error) {
		s.fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Without stamps, arrivals are dated when they are read.
	_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	if s.shared = opts.GSO; s.shared {
		_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_UDP, unix.UDP_GRO, 1) // if this fails, datagrams come singly
	}
	if opts.Reply && local.IsUnspecified() {
		if s.replies = opts.replies; s.replies == nil {
			s.replies = newReplyTable()
		}
		if s.is6 {
			err = unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1)
		} else {
			err = unix.SetsockoptInt(s.fd, unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
		}
	}
	if err == nil && !h.pooled {
		s.waiter, err = newWaiter(s.fd)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// drops reads the kernel's own count, which is the last column of /proc/net/udp.
func (s *linuxSocket) drops() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return s.dropped
	}
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	if errno == 0 {
		s.dropped += uint64(info[unix.SK_MEMINFO_DROPS] - uint32(s.dropped)) // The kernel's count wraps at 32 bits.
	}
	return s.dropped
}

func (s *linuxSocket) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.waiter.close(); s.writers != nil {
		s.writers.crew.Close()
	}
	return unix.Close(s.fd)
}
