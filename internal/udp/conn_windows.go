package udp

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

type handle = syscall.Handle

// fionbio is the control code that makes a socket non-blocking.
const fionbio = 0x8004667e

// winsock is a socket made straight on Winsock. Package net refuses to open one where
// SIO_UDP_NETRESET is missing, as it is in Wine. Windows itself gets the same code, so that
// what is tested under Wine is what players run.
type winsock struct {
	addr netip.AddrPort

	mu     sync.Mutex // guards the use of socket, so that none follows its closing
	socket windows.Handle
	closed bool

	reading sync.Mutex // held for a whole read, while the system owns the fields below
	pending windows.Overlapped
	buffer  windows.WSABuf
	from    syscall.RawSockaddrAny
	size    int32
	flags   uint32
}

func listenConn(addr string) (conn, error) {
	resolved, err := net.ResolveUDPAddr("udp", addr)
	if err != nil {
		return nil, fmt.Errorf("listen udp: %w", err)
	}
	at := unmap(resolved.AddrPort())
	wildcard := resolved.IP == nil || at.Addr().IsUnspecified()
	if wildcard {
		at = netip.AddrPortFrom(netip.IPv6Unspecified(), at.Port())
	}
	c, err := bindWinsock(at)
	if wildcard && errors.Is(err, windows.WSAEAFNOSUPPORT) {
		c, err = bindWinsock(netip.AddrPortFrom(netip.IPv4Unspecified(), at.Port()))
	}
	if err != nil {
		return nil, fmt.Errorf("listen udp %s: %w", addr, err)
	}
	return c, nil
}

func newHandle(ip netip.Addr) (windows.Handle, error) {
	family := int32(windows.AF_INET6)
	if ip.Is4() {
		family = windows.AF_INET
	}
	// Package net has started Winsock.
	s, err := windows.WSASocket(family, windows.SOCK_DGRAM, windows.IPPROTO_UDP, nil, 0,
		windows.WSA_FLAG_OVERLAPPED|windows.WSA_FLAG_NO_HANDLE_INHERIT)
	return s, os.NewSyscallError("socket", err)
}

func bindWinsock(at netip.AddrPort) (_ *winsock, err error) {
	c := new(winsock)
	if c.socket, err = newHandle(at.Addr()); err != nil {
		return nil, err
	}
	if err := c.setUp(at); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *winsock) setUp(at netip.AddrPort) (err error) {
	if at.Addr() == netip.IPv6Unspecified() {
		if err := windows.SetsockoptInt(c.socket, windows.IPPROTO_IPV6, windows.IPV6_V6ONLY, 0); err != nil {
			return os.NewSyscallError("setsockopt", err)
		}
	}
	// Left on, these fail a read for each ICMP error, and punching draws many. Reads skip
	// such failures too, so a system that lacks either option loses nothing.
	_ = c.ioctl(windows.SIO_UDP_CONNRESET, 0)
	_ = c.ioctl(windows.SIO_UDP_NETRESET, 0)
	// A full send buffer must cost a datagram, and not stall the protocol.
	if err := c.ioctl(fionbio, 1); err != nil {
		return os.NewSyscallError("ioctl", err)
	}
	if c.pending.HEvent, err = windows.CreateEvent(nil, 1, 0, nil); err != nil {
		return os.NewSyscallError("CreateEvent", err)
	}
	if err := windows.Bind(c.socket, sockaddr(at)); err != nil {
		return os.NewSyscallError("bind", err)
	}
	c.addr, err = boundAddr(c.socket)
	return err
}

func (c *winsock) ioctl(code, value uint32) error {
	var returned uint32
	return windows.WSAIoctl(c.socket, code, (*byte)(unsafe.Pointer(&value)), 4, nil, 0, &returned, nil, 0)
}

func (c *winsock) local() netip.AddrPort { return c.addr }

func (c *winsock) control(f func(handle) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	return f(handle(c.socket))
}

func (c *winsock) ReadFromUDPAddrPort(b []byte) (int, netip.AddrPort, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	for {
		n, err := c.receive(b)
		switch {
		case errors.Is(err, windows.WSAECONNRESET), errors.Is(err, windows.WSAENETRESET), errors.Is(err, windows.WSAEMSGSIZE):
			continue // The error is about one datagram, and the socket is sound.
		case errors.Is(err, windows.ERROR_OPERATION_ABORTED):
			continue // If Close did this, the next try says so.
		case err != nil:
			return 0, netip.AddrPort{}, err
		}
		from, err := c.from.Sockaddr()
		return int(n), addrPort(from), err
	}
}

// receive is overlapped, since Close can then cancel it without freeing the handle under it.
func (c *winsock) receive(b []byte) (n uint32, err error) {
	c.buffer, c.size, c.flags = windows.WSABuf{Len: uint32(len(b)), Buf: &b[0]}, int32(unsafe.Sizeof(c.from)), 0
	err = c.control(func(handle) error {
		return windows.WSARecvFrom(c.socket, &c.buffer, 1, &n, &c.flags, (*windows.RawSockaddrAny)(unsafe.Pointer(&c.from)), &c.size, &c.pending, nil)
	})
	if errors.Is(err, windows.ERROR_IO_PENDING) {
		err = windows.WSAGetOverlappedResult(c.socket, &c.pending, &n, true, &c.flags)
	}
	return n, err
}

func (c *winsock) WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error) {
	if c.addr.Addr().Is6() && to.Addr().Is4() {
		to = netip.AddrPortFrom(netip.AddrFrom16(to.Addr().As16()), to.Port())
	}
	if err := c.control(func(handle) error { return windows.Sendto(c.socket, b, 0, sockaddr(to)) }); err != nil {
		return 0, err
	}
	return len(b), nil
}

func (c *winsock) Close() error {
	err := c.control(func(handle) error {
		c.closed = true
		_ = windows.CancelIoEx(c.socket, nil) // It fails if no read is pending.
		return nil
	})
	if err != nil {
		return err
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.pending.HEvent != 0 {
		err = windows.CloseHandle(c.pending.HEvent)
	}
	return errors.Join(err, windows.Closesocket(c.socket))
}

// sourceFor returns the address from which the system would send to a destination.
// Connecting a UDP socket looks the route up, and sends nothing.
func sourceFor(to netip.AddrPort) (netip.Addr, error) {
	s, err := newHandle(to.Addr())
	if err != nil {
		return netip.Addr{}, err
	}
	defer func() { _ = windows.Closesocket(s) }()
	if err := windows.Connect(s, sockaddr(to)); err != nil {
		return netip.Addr{}, os.NewSyscallError("connect", err)
	}
	from, err := boundAddr(s)
	return from.Addr(), err
}

func boundAddr(s windows.Handle) (netip.AddrPort, error) {
	name, err := syscall.Getsockname(handle(s))
	return addrPort(name), os.NewSyscallError("getsockname", err)
}

func sockaddr(a netip.AddrPort) windows.Sockaddr {
	if a.Addr().Is4() {
		return &windows.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &windows.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port()), ZoneId: zoneIndex(a.Addr())}
}

func addrPort(name syscall.Sockaddr) netip.AddrPort {
	switch name := name.(type) {
	case *syscall.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *syscall.SockaddrInet6:
		ip := netip.AddrFrom16(name.Addr).Unmap()
		if name.ZoneId != 0 {
			ip = ip.WithZone(strconv.Itoa(int(name.ZoneId)))
		}
		return netip.AddrPortFrom(ip, uint16(name.Port))
	}
	return netip.AddrPort{}
}
