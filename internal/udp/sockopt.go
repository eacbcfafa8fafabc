package udp

import (
	"errors"
	"net"
	"syscall"
)

type option struct{ level, name int }

func (o option) get(conn *net.UDPConn) (value int, err error) {
	err = control(conn, func(fd uintptr) (err error) {
		value, err = syscall.GetsockoptInt(handle(fd), o.level, o.name)
		return err
	})
	return value, err
}

func (o option) set(conn *net.UDPConn, value int) error {
	return control(conn, func(fd uintptr) error { return syscall.SetsockoptInt(handle(fd), o.level, o.name, value) })
}

func control(conn *net.UDPConn, f func(fd uintptr) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var inner error
	err = raw.Control(func(fd uintptr) { inner = f(fd) })
	return errors.Join(err, inner)
}

var receiveBuffer = option{syscall.SOL_SOCKET, syscall.SO_RCVBUF}

// setTTL sets the hop limit of both families: systems differ in which of the
// two governs IPv4 on a dual-stack socket.
func setTTL(conn *net.UDPConn, ttl int) (restore func(), err error) {
	options := [2]option{{syscall.IPPROTO_IP, syscall.IP_TTL}, {syscall.IPPROTO_IPV6, syscall.IPV6_UNICAST_HOPS}}
	var old [2]int
	var errs [2]error
	for i, o := range options {
		if old[i], errs[i] = o.get(conn); errs[i] == nil {
			errs[i] = o.set(conn, ttl)
		}
	}
	if errs[0] != nil && errs[1] != nil {
		return nil, errs[0]
	}
	return func() {
		for i, o := range options {
			if errs[i] == nil {
				_ = o.set(conn, old[i]) // the value was the system's own
			}
		}
	}, nil
}
