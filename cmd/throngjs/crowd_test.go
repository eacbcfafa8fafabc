package throngjs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// meter counts what is written to a listener's connections. Each write is taken for a
// packet of its own, with IPv4 and TCP headers.
type meter struct {
	net.Listener
	bytes atomic.Int64
}

type meteredConn struct {
	net.Conn
	meter *meter
}

func (m *meter) Accept() (net.Conn, error) {
	c, err := m.Listener.Accept()
	return meteredConn{c, m}, err
}

func (c meteredConn) Write(b []byte) (int, error) {
	const headers = 52
	c.meter.bytes.Add(int64(len(b) + headers))
	return c.Conn.Write(b)
}

// crowd runs native peers, and returns a function that counts those who show a player.
func crowd(b *testing.B, url string, size int) (showing func(peer.ID) int) {
	var mu sync.Mutex
	peers := make([]*peer.Peer, size)
	var events []peer.Event
	cfg := peertest.DefaultConfig()
	cfg.Players, cfg.ServerURL, cfg.Duration = size, url, 10*time.Minute
	cfg.Frame = func(player int, p *peer.Peer, _ *predict.State) {
		mu.Lock()
		defer mu.Unlock()
		peers[player], events = p, p.Events(events[:0])
	}
	var running sync.WaitGroup
	b.Cleanup(running.Wait)
	running.Go(func() {
		if _, err := peertest.Run(b.Context(), cfg); b.Context().Err() == nil {
			b.Errorf("the crowd has gone: %v", err)
		}
	})
	return func(id peer.ID) (count int) {
		mu.Lock()
		defer mu.Unlock()
		for _, p := range peers {
			if p != nil {
				if _, ok := p.Player(id); ok {
					count++
				}
			}
		}
		return count
	}
}

// BenchmarkABrowserAmong510 has a page measure itself in a room of native peers.
func BenchmarkABrowserAmong510(b *testing.B) {
	const size = 510
	_, mux, site := site(b)
	sockets := httptest.NewUnstartedServer(nil)
	sent := &meter{Listener: sockets.Listener}
	server := listen(b, rendezvous.WebConfig{Advertise: "ws://" + sent.Addr().String()})
	sockets.Listener, sockets.Config.Handler = sent, server.WebHandler()
	sockets.Start()
	b.Cleanup(sockets.Close)
	native := parrot(b, server.URL(""))
	showing := crowd(b, server.URL(""), size-1)
	for native.Stats().Direct < size*9/10 && !b.Failed() {
		time.Sleep(time.Second)
	}

	type result struct {
		ID      peer.ID
		Error   string
		Figures map[string]float64
	}
	results := make(chan result, 1)
	mux.HandleFunc("/room", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"url": %q, "parrot": %q, "size": %d}`, server.URL(""), native.ID(), size)
	})
	mux.HandleFunc("/sent", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, sent.bytes.Load()) })
	mux.HandleFunc("/result", func(_ http.ResponseWriter, r *http.Request) {
		var got result
		if err := json.NewDecoder(r.Body).Decode(&got); err != nil {
			got.Error = err.Error()
		}
		results <- got
	})
	for _, browser := range []string{"chromium", "firefox-esr"} {
		b.Run(browser, func(b *testing.B) {
			launch(b, browser, site+"/crowd.html")
			select {
			case got := <-results:
				if _, seen := native.Player(got.ID); got.Error != "" || !seen {
					b.Fatalf("seen: %v. %s", seen, got.Error)
				}
				b.ReportMetric(float64(1+showing(got.ID)), "peers-show-it")
				for unit, figure := range got.Figures {
					b.ReportMetric(figure, unit)
				}
				server.Ban(got.ID, "measured")
			case <-time.After(time.Minute):
				b.Fatal("no result")
			}
		})
	}
}

// launch opens a page in a headless browser that can reach nothing but loopback.
func launch(b *testing.B, browser, page string) {
	if _, err := exec.LookPath(browser); err != nil {
		b.Skip(err)
	}
	profile := b.TempDir()
	args := []string{"--headless", "--profile", profile, page}
	if browser == "chromium" {
		args = []string{
			"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
			"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--enable-precise-memory-info", "--remote-debugging-port=0", "--user-data-dir=" + profile, page,
		}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
	}
	// Firefox takes the test's own server for its proxy, which serves it nothing from elsewhere.
	site, _ := url.Parse(page)
	prefs := fmt.Sprintf(`user_pref("network.proxy.type", 1); user_pref("network.proxy.failover_direct", false); user_pref("network.proxy.allow_bypass", false);
		user_pref("network.proxy.http", "127.0.0.1"); user_pref("network.proxy.http_port", %[1]s);
		user_pref("network.proxy.ssl", "127.0.0.1"); user_pref("network.proxy.ssl_port", %[1]s);
		user_pref("network.dns.forceResolve", "127.0.0.1"); user_pref("network.connectivity-service.enabled", false);
		user_pref("network.captive-portal-service.enabled", false); user_pref("network.trr.mode", 5); user_pref("privacy.reduceTimerPrecision", false);`, site.Port())
	cmd := exec.Command(browser, args...)
	if err := cmp.Or(os.WriteFile(filepath.Join(profile, "user.js"), []byte(prefs), 0o600), cmd.Start()); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		time.Sleep(time.Second) // Its other processes leave the profile.
	})
}
