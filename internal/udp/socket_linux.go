package udp

import (
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/throngnet/throng/internal/host"
)

// linuxSocket is a descriptor taken out of Go's poller, which would otherwise
// wake a thread for every datagram even with nobody reading.
type linuxSocket struct {
	fd      int
	is6     bool
	changes int           // netlink: the machine's addresses changed; or -1
	replies *replyTable   // nil unless Options.Reply applies
	newest  time.Duration // when the last datagram read had arrived

	mu    sync.RWMutex // keeps wake from writing to a closed, reused descriptor
	event int          // eventfd, or -1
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
	s := &linuxSocket{is6: local.Is6(), event: -1, changes: -1}
	err := control(conn, func(fd uintptr) (err error) {
		s.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Without stamps, arrivals are dated when they are read.
	_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	if opts.Reply && local.IsUnspecified() {
		s.replies = newReplyTable()
		if s.is6 {
			err = unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1)
		} else {
			err = unix.SetsockoptInt(s.fd, unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
		}
	}
	if err == nil && !pooled {
		s.event, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
		if local.IsUnspecified() {
			s.changes = watchAddrs()
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// watchAddrs returns -1 where netlink is forbidden. A changed address then
// shows only in what the server observes.
func watchAddrs() int {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return -1
	}
	groups := uint32(unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR)
	if unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}) != nil {
		unix.Close(fd)
		return -1
	}
	return fd
}

func (s *linuxSocket) wait(deadline time.Duration, arrivals bool) bool {
	fds := [3]unix.PollFd{
		{Fd: int32(s.event), Events: unix.POLLIN},
		{Fd: int32(s.changes), Events: unix.POLLIN},
		{Fd: -1, Events: unix.POLLIN},
	}
	if arrivals {
		fds[2].Fd = int32(s.fd)
	}
	if deadline == host.Never {
		deadline = Now() + time.Hour
	}
	timeout := unix.NsecToTimespec(int64(max(deadline-Now(), 0)))
	_, _ = unix.Ppoll(fds[:], &timeout, nil) // an interruption is an early return
	var discard [8]byte
	if fds[0].Revents != 0 {
		_, _ = unix.Read(s.event, discard[:])
	}
	if fds[1].Revents == 0 {
		return false
	}
	for {
		if _, err := unix.Read(s.changes, discard[:]); err != nil {
			return true
		}
	}
}

func (s *linuxSocket) wake() {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.event >= 0 {
		one := [8]byte{1}
		_, _ = unix.Write(s.event, one[:]) // fails only if it is signalled already
	}
}

func (s *linuxSocket) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, fd := range []int{s.event, s.changes} {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
	s.event = -1
	return unix.Close(s.fd)
}
