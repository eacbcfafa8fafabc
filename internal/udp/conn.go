package udp

import "net/netip"

// conn is an open UDP socket. Each system has a function listenConn that makes one. A read, a
// write and Close may overlap. After Close, calls fail with net.ErrClosed.
type conn interface {
	ReadFromUDPAddrPort(b []byte) (int, netip.AddrPort, error)
	WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error)
	Close() error
	local() netip.AddrPort
	// control calls f with the system's own name for the socket.
	control(f func(handle) error) error
}

// openConn opens a socket, and asks for buffers of so many bytes.
func openConn(addr string, buffer int) (conn, error) {
	c, err := listenConn(addr)
	if err != nil {
		return nil, err
	}
	// Linux silently caps the size. Other systems refuse it, so halve it until they agree.
	for _, o := range []option{receiveBuffer, sendBuffer} {
		for size := buffer; size >= 64<<10 && o.set(c, size) != nil; size /= 2 {
		}
	}
	return c, nil
}

func unmap(ap netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port()) }
