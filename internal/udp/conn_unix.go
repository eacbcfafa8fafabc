//go:build !windows

package udp

import (
	"errors"
	"net"
	"net/netip"
)

type handle = int

// netConn is a socket of package net.
type netConn struct{ *net.UDPConn }

func listenConn(addr string) (conn, error) {
	c, err := net.ListenPacket("udp", addr)
	if err != nil {
		return nil, err
	}
	return netConn{c.(*net.UDPConn)}, nil
}

func (c netConn) local() netip.AddrPort { return unmap(c.LocalAddr().(*net.UDPAddr).AddrPort()) }

func (c netConn) control(f func(handle) error) error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	var inner error
	err = raw.Control(func(fd uintptr) { inner = f(handle(fd)) })
	return errors.Join(err, inner)
}

// sourceFor returns the address from which the system would send to a destination.
// Connecting a UDP socket looks the route up, and sends nothing.
func sourceFor(to netip.AddrPort) (netip.Addr, error) {
	c, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to))
	if err != nil {
		return netip.Addr{}, err
	}
	defer c.Close()
	return netConn{c}.local().Addr(), nil
}
