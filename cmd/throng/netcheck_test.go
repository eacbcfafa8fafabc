package main

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/rendezvous"
)

func TestNetcheck(t *testing.T) {
	for _, c := range []struct {
		nat    *simnet.NAT
		hosts  string // s is the server, and d is dead
		status int
		want   string
	}{
		{nil, "s", exitOK, "no NAT"},
		{&simnet.FullCone, "s", exitOK, "NAT      open"},
		{&simnet.PortRestricted, "ds", exitOK, "NAT      port-restricted"},
		{&simnet.NoInputDrop, "s", exitOK, "NAT      remapping"},
		{&simnet.Symmetric, "s", exitOK, "Most players come through the server"},
		{&simnet.PortRestricted, "d", exitFailure, "no answer from"},
		{nil, "", exitUsage, "bad join URL"},
	} {
		n := simnet.New(simnet.Config{Link: simnet.Link{Latency: 20 * time.Millisecond}})
		server := n.NewHost(simnet.HostConfig{})
		spares, err := punch.OpenSpares(server, 0)
		if err != nil {
			t.Fatal(err)
		}
		server.Start(punch.NewResponder(spares.Port))
		url := keys.URL{Room: "main", Key: keys.Public{9}}
		for _, which := range c.hosts {
			url.Hosts = append(url.Hosts, map[rune]netip.AddrPort{'s': server.Addr(), 'd': n.NewAddr4()}[which].String())
		}
		h := n.NewHost(simnet.HostConfig{})
		if c.nat != nil {
			h = n.NewHostBehind(*c.nat, simnet.HostConfig{})
		}
		var out strings.Builder
		status := execute(host.With(t.Context(), host.Env{Host: h}), []string{"netcheck", url.String()}, &out, &out)
		if status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("want status %d and %q, got %d and:\n%s", c.status, c.want, status, &out)
		}
	}
}

func TestNetcheckFindsTheWebSocketThatAGameWouldUse(t *testing.T) {
	s, err := rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0", Web: rendezvous.WebConfig{Listen: "127.0.0.1:0"}})
	if err != nil {
		t.Fatal(err)
	}
	url, err := keys.ParseURL(s.URL(""))
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	report, err := checkWeb(t.Context(), url.Web, errors.New("no UDP"))
	if err := errors.Join(err, report.write(&text), s.Close()); err != nil || !strings.Contains(text.String(), "Using    a WebSocket") {
		t.Errorf("%s%v", &text, err)
	}
	if _, err := checkWeb(t.Context(), url.Web, errors.New("no UDP")); err == nil || !strings.Contains(err.Error(), "no UDP; and ws://") {
		t.Errorf("got %v", err)
	}
}
