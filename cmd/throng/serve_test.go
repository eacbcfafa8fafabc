package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

func httpGet(tb testing.TB, addr, path string) (int, string) {
	tb.Helper()
	response, err := http.Get("http://" + addr + path)
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		tb.Fatal(err)
	}
	return response.StatusCode, string(body)
}

func scrape(tb testing.TB, addr, metric string) float64 {
	tb.Helper()
	_, body := httpGet(tb, addr, "/metrics")
	_, rest, _ := strings.Cut(body, "\n"+metric+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(line, 64)
	if err != nil {
		tb.Fatalf("no metric %s", metric)
	}
	return value
}

func awaitRealTime(tb testing.TB, limit time.Duration, what string, cond func() bool) time.Duration {
	tb.Helper()
	start := time.Now()
	for ; !cond(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > limit {
			tb.Fatalf("%s: not within %v", what, limit)
		}
	}
	return time.Since(start)
}

// served is "throng serve" running inside the test.
type served struct {
	url  string
	stop func() int
	mu   sync.Mutex
	log  bytes.Buffer
}

func (s *served) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(b)
}

// addr finds the address in the log's line with this message.
func (s *served) addr(message string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return regexp.MustCompile(message + `".* addr=(\S+)`).FindStringSubmatch(s.log.String())[1]
}

func startServe(t *testing.T, args ...string) *served {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	s, status := new(served), make(chan int)
	stdout, w := io.Pipe()
	go func() {
		code := execute(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), w, s)
		w.Close()
		status <- code
	}()
	s.stop = sync.OnceValue(func() int { cancel(); return <-status })
	t.Cleanup(func() { s.stop() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("status %d: %s", s.stop(), s.log.String())
	}
	s.url = strings.TrimSpace(line)
	return s
}

func TestServeWithTokensAndMonitor(t *testing.T) {
	dir := t.TempDir()
	key, signing, identity := filepath.Join(dir, "key"), filepath.Join(dir, "signing"), filepath.Join(dir, "identity")
	t.Setenv("THRONG_REQUIRE_TOKEN", "true")
	t.Setenv("THRONG_ROOM", "overridden")
	t.Setenv("THRONG_KEYFILE", "misspelt")
	s := startServe(t, "--key-file", key, "--room", "arena", "--monitor-listen", "127.0.0.1:0")

	cfg := peer.Config{URL: s.url, IdentityFile: identity, Listen: "127.0.0.1:0"}
	_, err := peer.Join(t.Context(), cfg)
	if refused, ok := errors.AsType[*peer.RefusedError](err); !ok || refused.Reason != peer.RefusedToken {
		t.Fatalf("without a token: %v", err)
	}
	_, exported, _ := call(t, "token --export-signing-key --key-file", key)
	id, err := peer.LoadID(identity)
	if err = errors.Join(err, os.WriteFile(signing, []byte(exported), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, token, _ := call(t, "token --room arena --key-file", signing, id.String())
	cfg.URL += "&token=" + token
	p, err := peer.Join(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()

	monitor := s.addr("monitor listening")
	for _, metric := range []string{"throng_players", "throng_ready", `throng_refusals_total{reason="token_missing"}`} {
		if got := scrape(t, monitor, metric); got != 1 {
			t.Errorf("%s is %v", metric, got)
		}
	}
	for _, path := range []string{"/healthz", "/readyz", "/debug/pprof/goroutine"} {
		if status, body := httpGet(t, monitor, path); status != http.StatusOK {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
	if status := s.stop(); status != exitOK || !strings.Contains(s.log.String(), "THRONG_KEYFILE") {
		t.Errorf("status %d: %s", status, s.log.String())
	}
}

func TestServeRefusesANodeWithAnotherKey(t *testing.T) {
	dir := t.TempDir()
	s := startServe(t, "--key-file", filepath.Join(dir, "a"), "--cluster-listen", "127.0.0.1:0")
	status, stdout, stderr := call(t, "serve --listen 127.0.0.1:0 --cluster-listen 127.0.0.1:0 --cluster-join", s.addr("cluster listening"), "--key-file", filepath.Join(dir, "b"))
	if status != exitFailure || stdout != "" || !strings.Contains(stderr, "has another key") {
		t.Fatalf("status %d: %s%s", status, stdout, stderr)
	}
}

func TestServeAndTokenExplainBadInput(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("damaged", []byte("throng-server-key v1 abc"), 0o600), os.WriteFile("bans", []byte("\nabc"), 0o600)); err != nil {
		t.Fatal(err)
	}
	const serve = "serve --listen 127.0.0.1:0 "
	for _, c := range []struct {
		line   string
		status int
		words  string
	}{
		{"serve --listen 7777", exitUsage, "HOST:PORT"},
		{serve + "--advertise example.com", exitUsage, "missing port"},
		{serve + "--cluster-join 127.0.0.1:1", exitUsage, "need --cluster-listen"},
		{serve + "--cluster-listen 127.0.0.1:0", exitUsage, "needs --key-file"},
		{serve + "--key-file k --cluster-listen 127.0.0.1:0 --cluster-join nowhere", exitUsage, "missing port"},
		{serve + "--require-token", exitUsage, "needs --key-file"},
		{serve + "--feed-limit 5", exitUsage, "5 is not from 1500"},
		{serve + "--log-level loud", exitUsage, "loud"},
		{serve + "--key-file damaged", exitFailure, "damaged: damaged: its checksum"},
		{serve + "--ban-file bans", exitFailure, "line 2"},
		{"token 1f3a5c7e9b2d4f60", exitUsage, "--key-file"},
		{"token --key-file damaged", exitUsage, "either"},
		{"token --key-file missing 1f3a5c7e9b2d4f60", exitFailure, "missing"},
	} {
		if status, stdout, stderr := call(t, c.line); status != c.status || stdout != "" || !strings.Contains(stderr, c.words) {
			t.Errorf("%s: status %d: %s%s", c.line, status, stdout, stderr)
		}
	}
	t.Setenv("THRONG_MAX_PLAYERS", "many")
	if status, _, stderr := call(t, serve); status != exitUsage || !strings.Contains(stderr, "THRONG_MAX_PLAYERS") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestBanFileFollowsEditsAndOutlivesMistakes(t *testing.T) {
	server, err := rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	dir := t.TempDir()
	cfg := peer.Config{URL: server.URL(""), IdentityFile: filepath.Join(dir, "identity"), Listen: "127.0.0.1:0"}
	id, _ := peer.LoadID(cfg.IdentityFile)
	file := &banFile{path: filepath.Join(dir, "bans"), server: server, log: slog.New(slog.DiscardHandler)}
	for _, step := range []struct{ text, refusal string }{
		{id.String() + "\taimbot  # seen twice\r\n", "aimbot"}, {"oops", "aimbot"}, {"# forgiven", ""},
	} {
		if err := os.WriteFile(file.path, []byte(step.text), 0o600); err != nil {
			t.Fatal(err)
		}
		file.poll()
		file.poll()
		p, err := peer.Join(t.Context(), cfg)
		if err == nil {
			p.Close()
		}
		if (err == nil) != (step.refusal == "") || err != nil && !strings.HasSuffix(err.Error(), step.refusal) {
			t.Errorf("with %q: %v", step.text, err)
		}
	}
}

func FuzzBanFile(f *testing.F) {
	f.Add([]byte("# bans\n1f3a5c7e9b2d4f60 aimbot\n2F3A5C7E9B2D4F60\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := parseBans(string(data))
		if err != nil {
			return
		}
		var text []byte
		for id, reason := range list {
			text = append(text, id.String()+" "+reason+"\n"...)
		}
		if again, err := parseBans(string(text)); err != nil || !maps.Equal(again, list) {
			t.Fatalf("%v came back as %v, %v", list, again, err)
		}
	})
}
