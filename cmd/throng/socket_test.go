package main

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/rendezvous"
)

// troubled is a host whose system has refused and dropped datagrams.
type troubled struct{ host.Host }

func (troubled) SocketStats() host.SocketStats {
	return host.SocketStats{SendErrors: 3, LastSendError: syscall.EPERM, KernelDrops: 5}
}

func TestMetricsCountTheSocketsTroubles(t *testing.T) {
	env := host.Env{Host: troubled{simnet.New(simnet.Config{}).NewHost(simnet.HostConfig{})}}
	server, err := rendezvous.Listen(host.With(t.Context(), env), rendezvous.Config{STUNPort: -1})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	page := httptest.NewRecorder()
	newMonitor(server, slog.Default()).Handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{"\nthrong_send_errors_total 3\n", "\nthrong_kernel_drops_total 5\n"} {
		if !strings.Contains(page.Body.String(), want) {
			t.Errorf("the metrics lack %q", want)
		}
	}
}

func TestNetcheckNamesTheErrorOfItsSends(t *testing.T) {
	n := simnet.New(simnet.Config{})
	url := keys.URL{Room: "main", Key: keys.Public{9}, Hosts: []string{n.NewAddr4().String()}}
	var out strings.Builder
	status := execute(host.With(t.Context(), host.Env{Host: troubled{n.NewHost(simnet.HostConfig{})}}), []string{"netcheck", url.String()}, &out, &out)
	if status != exitFailure || !strings.Contains(out.String(), syscall.EPERM.Error()) {
		t.Errorf("got status %d and %s", status, &out)
	}
}
