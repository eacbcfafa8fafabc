//go:build linux

package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
)

// quic-go carries RFC 9221 datagrams, with one Transport on each socket. The
// certificate is the smallest there is, and the settings spare it all that this
// traffic does not need: streams, MTU probes, session tickets and keep-alives.
var quicLibrary = transport{secret: newCertificate, listen: listenQUIC, dial: dialQUIC}.library("quic", "quic-go datagrams", true)

var quicConfig = &quic.Config{EnableDatagrams: true, DisablePathMTUDiscovery: true, MaxIncomingStreams: -1, MaxIncomingUniStreams: -1}

const quicName = "hub"

// newCertificate returns a private key followed by its certificate.
func newCertificate() ([]byte, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{quicName}, NotAfter: time.Now().AddDate(0, 0, 1)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return append(private, cert...), err
}

type quicSocket []atomic.Pointer[quic.Conn]

func listenQUIC(links int, secret []byte, got deliver) (socket, error) {
	conn, err := bind(hubAddr)
	if err != nil {
		return nil, err
	}
	key, cert := ed25519.PrivateKey(secret[:ed25519.PrivateKeySize]), secret[ed25519.PrivateKeySize:]
	listener, err := (&quic.Transport{Conn: conn}).Listen(&tls.Config{
		Certificates:           []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}},
		NextProtos:             []string{quicName},
		SessionTicketsDisabled: true,
	}, quicConfig)
	if err != nil {
		return nil, err
	}
	s := make(quicSocket, links)
	go func() {
		for {
			c, err := listener.Accept(context.Background())
			if err != nil {
				return
			}
			s.add(linkOf(c.RemoteAddr().(*net.UDPAddr).Port), c, got)
		}
	}()
	return s, nil
}

func dialQUIC(ctx context.Context, link int, secret []byte, got deliver) (socket, error) {
	cert, err := x509.ParseCertificate(secret[ed25519.PrivateKeySize:])
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(cert)
	conn, err := bind(endpointAddr(link))
	if err != nil {
		return nil, err
	}
	c, err := (&quic.Transport{Conn: conn}).Dial(ctx, net.UDPAddrFromAddrPort(hubAddr),
		&tls.Config{RootCAs: roots, ServerName: quicName, NextProtos: []string{quicName}}, quicConfig)
	if err != nil {
		return nil, err
	}
	s := make(quicSocket, 1)
	s.add(0, c, got)
	return s, nil
}

func (s quicSocket) add(link int, c *quic.Conn, got deliver) {
	s[link].Store(c)
	go func() {
		for {
			state, err := c.ReceiveDatagram(context.Background())
			if err != nil {
				return // the next send reports it
			}
			got(link, state)
		}
	}()
}

func (s quicSocket) send(link int, state []byte) error { return s[link].Load().SendDatagram(state) }

func (quicSocket) service() error { return nil }
