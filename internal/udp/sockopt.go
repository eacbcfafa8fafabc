package udp

import "syscall"

type option struct{ level, name int }

var (
	receiveBuffer = option{syscall.SOL_SOCKET, syscall.SO_RCVBUF}
	sendBuffer    = option{syscall.SOL_SOCKET, syscall.SO_SNDBUF}
)

func (o option) get(conn conn) (value int, err error) {
	err = conn.control(func(fd handle) (err error) {
		value, err = syscall.GetsockoptInt(fd, o.level, o.name)
		return err
	})
	return value, err
}

func (o option) set(conn conn, value int) error {
	return conn.control(func(fd handle) error { return syscall.SetsockoptInt(fd, o.level, o.name, value) })
}

// setTTL sets the hop limit of both families: systems differ in which of the
// two governs IPv4 on a dual-stack socket.
func setTTL(conn conn, ttl int) (restore func(), err error) {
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
