package peer_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// firewalled is a host whose system says that it has refused some datagrams.
type firewalled struct{ host.Host }

func (firewalled) SocketStats() host.SocketStats {
	return host.SocketStats{SendErrors: 3, LastSendError: syscall.EPERM}
}

func TestJoinNamesTheErrorOfItsSends(t *testing.T) {
	url := simtest.New(t, simtest.Config{}).Server.URL("")
	alone := simnet.New(simnet.Config{Seed: 1})
	alone.NewHost(simnet.HostConfig{}) // It has the server's address, and never answers.
	var log bytes.Buffer
	_, err := peer.Join(host.With(t.Context(), host.Env{Host: firewalled{alone.NewHost(simnet.HostConfig{})}}),
		peer.Config{URL: url, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	if !errors.Is(err, peer.ErrUnreachable) || !errors.Is(err, syscall.EPERM) || !strings.Contains(err.Error(), "refused to send 3 of") {
		t.Errorf("got %v", err)
	}
	if got := log.String(); !strings.Contains(got, "refused to send datagrams") || !strings.Contains(got, "msg=stopped") {
		t.Errorf("the log is\n%s", got)
	}
}

func TestTwoPeersLinkOnRealSockets(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server, err := rendezvous.Listen(ctx, rendezvous.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	var log bytes.Buffer
	var peers []*peer.Peer
	for _, logger := range []*slog.Logger{slog.New(slog.NewTextHandler(&log, nil)), nil} {
		p, err := peer.Join(ctx, peer.Config{URL: server.URL(""), Logger: logger})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		if err := p.SetState(predict.State{}); err != nil {
			t.Fatal(err)
		}
		peers = append(peers, p)
	}
	for peers[0].Stats().Direct+peers[1].Stats().Direct < 2 {
		if time.Sleep(10 * time.Millisecond); ctx.Err() != nil {
			t.Fatalf("they never linked: %+v", peers[0].Stats())
		}
	}
	peers[0].Close()
	if got := log.String(); !strings.Contains(got, "msg=joined") || !strings.HasSuffix(got, "msg=left\n") {
		t.Errorf("the log is\n%s", got)
	}
}
