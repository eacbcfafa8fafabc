//go:build linux

package main

import (
	"context"
	"net"
	"sync/atomic"

	kcp "github.com/xtaci/kcp-go/v5"
)

// kcp-go is measured in both its forms, each with AES-128-GCM under a shared
// key: the reliable messages that it is known for, and its unreliable
// out-of-band packets, which suit states better.
var (
	kcpLibrary    = kcpMode{}.transport().library("kcp", "kcp-go", true)
	kcpOOBLibrary = kcpMode{oob: true}.transport().library("kcp-oob", "kcp-go out-of-band", true)
)

type kcpMode struct{ oob bool }

func (m kcpMode) transport() transport { return transport{listen: m.listen, dial: m.dial} }

// shards turns FEC on only because out-of-band packets borrow its header. They
// get no parity.
func (m kcpMode) shards() int {
	if m.oob {
		return 1
	}
	return 0
}

type kcpSocket struct {
	kcpMode
	sessions []atomic.Pointer[kcp.UDPSession]
}

func (m kcpMode) listen(links int, key []byte, got deliver) (socket, error) {
	block, err := kcp.NewAESGCMCrypt(key)
	if err != nil {
		return nil, err
	}
	listener, err := kcp.ListenWithOptions(hubAddr.String(), block, m.shards(), m.shards())
	if err != nil {
		return nil, err
	}
	s := kcpSocket{m, make([]atomic.Pointer[kcp.UDPSession], links)}
	go func() {
		for {
			session, err := listener.AcceptKCP()
			if err != nil || s.add(linkOf(session.RemoteAddr().(*net.UDPAddr).Port), session, got) != nil {
				return // connecting times out
			}
		}
	}()
	return s, nil
}

func (m kcpMode) dial(_ context.Context, link int, key []byte, got deliver) (socket, error) {
	block, err := kcp.NewAESGCMCrypt(key)
	if err != nil {
		return nil, err
	}
	conn, err := bind(endpointAddr(link))
	if err != nil {
		return nil, err
	}
	session, err := kcp.NewConn2(net.UDPAddrFromAddrPort(hubAddr), block, m.shards(), m.shards(), conn)
	if err != nil {
		return nil, err
	}
	s := kcpSocket{m, make([]atomic.Pointer[kcp.UDPSession], 1)}
	return s, s.add(0, session, got)
}

func (s kcpSocket) add(link int, session *kcp.UDPSession, got deliver) error {
	s.sessions[link].Store(session)
	if s.oob {
		// Nothing waits for the session's timer, so it runs as rarely as it can.
		session.SetNoDelay(0, 5000, 0, 0)
		return session.SetOOBHandler(func(state []byte) { got(link, state) })
	}
	session.SetNoDelay(1, 40, 1, 0) // its README's setting for many sessions
	go func() {
		buf := make([]byte, stateSize)
		for {
			n, err := session.Read(buf)
			if err != nil {
				return // the next send reports it
			}
			got(link, buf[:n])
		}
	}()
	return nil
}

func (s kcpSocket) send(link int, state []byte) error {
	session := s.sessions[link].Load()
	if s.oob {
		return session.SendOOB(state)
	}
	_, err := session.Write(state)
	return err
}

func (kcpSocket) service() error { return nil }
