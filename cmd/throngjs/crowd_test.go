package throngjs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
)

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
	server, line := listenOnLine(b)
	native := parrot(b, server.URL(""))
	showing := crowd(b, server.URL(""), size-1)
	for deadline := time.Now().Add(3 * time.Minute); native.Stats().Direct < size*9/10; time.Sleep(time.Second) {
		if b.Failed() || time.Now().After(deadline) {
			b.Fatalf("the crowd never gathered: %+v", native.Stats())
		}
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
	mux.HandleFunc("/sent", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, line.sent.Load()) })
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
			case <-time.After(4 * time.Minute):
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
