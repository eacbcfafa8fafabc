package udp

import (
	"errors"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// linuxSocket is a descriptor taken out of Go's poller, which would otherwise
// wake a thread for every datagram even with nobody reading.
type linuxSocket struct {
	*waiter // nil in a pool
	fd      int
	is6     bool
	gso     gsoState
	shared  bool          // Options.GSO
	groSize int           // the segment size of the message just parsed, if GRO joined several
	replies *replyTable   // nil unless Options.Reply applies
	newest  time.Duration // when the last datagram read had arrived
}

// readBuffer returns the granted size, after using privilege, where the process
// has it, to pass net.core.rmem_max.
func readBuffer(conn *net.UDPConn, want int) int {
	size, _ := receiveBuffer.get(conn)
	if size/2 < want {
		_ = option{unix.SOL_SOCKET, unix.SO_RCVBUFFORCE}.set(conn, want)
		_ = option{unix.SOL_SOCKET, unix.SO_SNDBUFFORCE}.set(conn, want)
		size, _ = receiveBuffer.get(conn)
	}
	return size / 2 // Linux reports twice what was set
}

func newSocket(conn *net.UDPConn, opts Options, pooled bool) (socket, error) {
	defer conn.Close()
	local := unmap(conn.LocalAddr().(*net.UDPAddr).AddrPort()).Addr()
	s := &linuxSocket{is6: local.Is6()}
	err := control(conn, func(fd uintptr) (err error) {
		s.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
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
	if err == nil && !pooled {
		s.waiter, err = newWaiter(s.fd, local.IsUnspecified())
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *linuxSocket) close() error {
	s.waiter.close()
	return unix.Close(s.fd)
}
