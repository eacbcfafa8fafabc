//go:build linux

package main

import (
	"context"
	"net"
	"net/netip"
)

// Bare UDP is the standard library, used in the plain way.
var udpLibrary = transport{
	listen: func(_ int, _ []byte, got deliver) (socket, error) {
		return openUDP(hubAddr, endpointAddr, got)
	},
	dial: func(_ context.Context, link int, _ []byte, got deliver) (socket, error) {
		return openUDP(endpointAddr(link), func(int) netip.AddrPort { return hubAddr }, got)
	},
}.library("udp", "bare UDP", false)

type udpSocket struct {
	conn *net.UDPConn
	addr func(link int) netip.AddrPort
}

func bind(addr netip.AddrPort) (*net.UDPConn, error) {
	return net.ListenUDP("udp4", net.UDPAddrFromAddrPort(addr))
}

func openUDP(local netip.AddrPort, remote func(int) netip.AddrPort, got deliver) (socket, error) {
	conn, err := bind(local)
	if err != nil {
		return nil, err
	}
	go func() {
		buf := make([]byte, 1500)
		for {
			n, from, err := conn.ReadFromUDPAddrPort(buf)
			if err != nil {
				return
			}
			got(linkOf(int(from.Port())), buf[:n])
		}
	}()
	return udpSocket{conn, remote}, nil
}

func (s udpSocket) send(link int, state []byte) error {
	_, err := s.conn.WriteToUDPAddrPort(state, s.addr(link))
	return err
}

func (udpSocket) service() error { return nil }
