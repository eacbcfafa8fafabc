package udp

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// netlink hears from the kernel when an interface, an address or a route changes.
type netlink struct {
	file *os.File
	conn syscall.RawConn
}

// watchChanges polls where netlink is forbidden, as on Android.
func watchChanges() changes {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return newPoller()
	}
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV6_ROUTE
	file := os.NewFile(uintptr(fd), "netlink")
	conn, err := file.SyscallConn()
	if err != nil || unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}) != nil {
		file.Close()
		return newPoller()
	}
	return netlink{file, conn}
}

// await discards all the messages that are waiting, since one listing covers them all.
func (n netlink) await() bool {
	return nil == n.conn.Read(func(fd uintptr) (heard bool) {
		for discard := make([]byte, 1); ; heard = true {
			if _, err := unix.Read(int(fd), discard); err != nil {
				return heard || err == unix.ENOBUFS // That error says that messages were lost.
			}
		}
	})
}

func (n netlink) close() { n.file.Close() }
