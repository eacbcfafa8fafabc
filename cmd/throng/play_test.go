package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/throngnet/throng/internal/lab/browsertest"
	"github.com/throngnet/throng/internal/lab/testswitch"
)

// playing is a running "throng play", with the page and the join URL that it printed.
type playing struct {
	page, url string
	stop      func()
}

// startPlay runs "throng play" on loopback until it is stopped or the test ends.
func startPlay(t *testing.T, args ...string) (p playing) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	r, w := io.Pipe()
	var stderr bytes.Buffer
	status := make(chan int, 1)
	go func() {
		status <- execute(ctx, append([]string{"play", "--listen", "127.0.0.1:0"}, args...), w, &stderr)
		w.Close()
	}()
	p.stop = sync.OnceFunc(func() {
		cancel()
		if s := <-status; s != exitOK || stderr.Len() > 0 {
			t.Errorf("exit status %d: %s", s, &stderr)
		}
	})
	t.Cleanup(p.stop)
	if _, err := fmt.Fscanf(bufio.NewReader(r), "Play at %s\nA friend joins with: throng play %q\n", &p.page, &p.url); err != nil {
		t.Fatalf("reading what it printed: %v", err)
	}
	return p
}

// useEmptySettings keeps a test away from the key of the person who runs it.
func useEmptySettings(t *testing.T) (dir string) {
	dir = t.TempDir()
	for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(name, dir)
	}
	return dir
}

func TestPlayKeepsItsURLUnlessToldNotTo(t *testing.T) {
	useEmptySettings(t)
	first := startPlay(t, "--bots", "0")
	if beside := startPlay(t, "--bots", "0"); beside.url == first.url || beside.page == first.page {
		t.Errorf("two hosts at once share %v", beside)
	}
	first.stop()
	again := startPlay(t, "--bots", "0")
	if again.url != first.url || again.page != first.page {
		t.Errorf("%v restarted as %v", first, again)
	}
	_, key, _ := strings.Cut(first.url, "key=")
	if fresh := startPlay(t, "--bots", "0", "--key-file="); strings.Contains(fresh.url, key) {
		t.Errorf("with no key file the URL is %s", fresh.url)
	}
}

func TestPlayRefusesWrongCalls(t *testing.T) {
	useEmptySettings(t)
	for want, args := range map[string][]string{
		"--bots is 511":       {"--bots", "511"},
		"--bots is -1":        {"--bots", "-1"},
		"--listen":            {"--listen", "7777"},
		"not a loopback":      {"--page", "0.0.0.0:0"},
		"throng://":           {"http://127.0.0.1/"},
		"URL is empty":        {""},
		"--page":              {"--page", "99"},
		"Advertise":           {"--advertise", "x"},
		"whoever hosts":       {"--monsters=false", "throng://127.0.0.1:1/arena"},
		"accepts at most 1 a": {"a", "b"},
	} {
		var stdout, stderr bytes.Buffer
		status := execute(t.Context(), append([]string{"play", "--listen", "127.0.0.1:0"}, args...), &stdout, &stderr)
		if status != exitUsage || !strings.Contains(stderr.String(), want) || stdout.Len() > 0 {
			t.Errorf("%v: status %d, %q, want %q", args, status, &stderr, want)
		}
	}
}

func TestPlayServesItsOwnOriginOnly(t *testing.T) {
	page := startPlay(t, "--bots", "1", "--key-file=").page
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for name, o := range map[string]*websocket.DialOptions{
		"another origin": {HTTPHeader: http.Header{"Origin": {"http://example.com"}}},
		"another host":   {Host: "example.com"},
	} {
		for _, path := range []string{"", "play"} {
			_, answer, err := websocket.Dial(ctx, page+path, o) //nolint:bodyclose // Dial closes it
			if err == nil || answer == nil || answer.StatusCode != http.StatusForbidden {
				t.Errorf("%s at /%s: got %v", name, path, err)
			}
		}
	}

	ws, _, err := websocket.Dial(ctx, page+"play", nil) //nolint:bodyclose // Dial closes it
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = ws.CloseNow() }()
	if err := wsjson.Write(ctx, ws, "Ada"); err != nil {
		t.Fatal(err)
	}
	var m struct {
		Scene struct{ Bodies []struct{ Name string } }
	}
	for len(m.Scene.Bodies) < 2 || m.Scene.Bodies[0].Name != "Ada" || m.Scene.Bodies[1].Name != "Quasar" {
		if err := wsjson.Read(ctx, ws, &m); err != nil {
			t.Fatalf("never saw the bot: %v", err)
		}
	}
}

func enterArena(t *testing.T, page, name string, width, height int) *browsertest.Page {
	p := browsertest.Open(t, page, width, height)
	p.Wait(`!document.getElementById("start").disabled`)
	p.Screenshot("play-title")
	p.Do(chromedp.KeyEvent(name + "\r"))
	p.Wait(`view.scene?.Placed && view.scene.Bodies[0].Health > 0`)
	return p
}

func TestLongAFriendRejoinsARestartedHost(t *testing.T) {
	testswitch.Long(t)
	args := []string{"--bots", "0", "--key-file", filepath.Join(t.TempDir(), "play.key")}
	host := startPlay(t, args...)
	own, friend := enterArena(t, host.page, "Ada", 640, 400), enterArena(t, startPlay(t, host.url).page, "Bob", 640, 400)
	const monsters = `view.scene.Bodies.some(b => b.Kind == "crawler")`
	friend.Wait(monsters)

	host.stop()
	friend.Wait(browsertest.Text("headline") + ` == "The host has stopped the game" && !` + monsters)
	own.Wait(browsertest.Text("error") + `.startsWith("The game has stopped.")`)
	friend.Screenshot("play-stopped")

	startPlay(t, args...)
	for _, p := range []*browsertest.Page{own, friend} {
		p.Wait(`view.scene?.Host === "" && view.scene.Wave > 0 && view.scene.Board.map(row => row.Name).sort() == "Ada,Bob" && ` + monsters)
	}
}

func TestLongACrowdOnThePage(t *testing.T) {
	testswitch.Long(t)
	p := enterArena(t, startPlay(t, "--bots", "200", "--key-file=").page, "Ada", 1280, 800)
	p.Wait(browsertest.Text("crowd") + ` == "200 others in view" && view.level.HalfWidth > 36`)
	p.Wait(`view.scene.Board[9].Score > 0 && view.scene.Bodies.filter(b => b.Name).length > 20 && view.scene.Bodies[0].Health > 0`)
	p.Screenshot("play-crowd")
}

func TestLongShotInOneBrowserHurtsInAnother(t *testing.T) {
	testswitch.Long(t)
	const script, markup = "<script>", "<img src=x>"
	host := startPlay(t, "--bots", "0", "--monsters=false", "--key-file=")
	shooter := enterArena(t, host.page, script, 800, 500)
	victim := enterArena(t, startPlay(t, host.url).page, markup, 800, 500)
	const (
		me     = `view.scene.Bodies[0]`
		other  = `view.scene.Bodies.findLast(b => b.Kind == "player")`
		health = `+document.getElementById("health").textContent`
	)

	// They start at the ends of an open lane, and the second is east.
	shooter.Press("KeyD")
	shooter.Wait(other + ` != ` + me + ` && ` + other + `.X - ` + me + `.X < 17`)
	shooter.Release("KeyD")
	shooter.Wait(`Math.abs(` + me + `.VX) < 0.001`)
	victim.Wait(`!` + me + `.Shield && ` + health + ` == 100`)
	at := browsertest.Eval[struct{ X, Y float64 }](shooter, `view.toScreen(`+other+`)`)
	shooter.Do(chromedp.MouseEvent(chromedp.MousePressed, at.X, at.Y, chromedp.ButtonLeft))
	victim.Wait(health + ` < 100`)
	victim.Screenshot("play-victim")
	victim.Wait(`document.getElementById("feed").textContent.includes(` + strconv.Quote(script+" wrecked "+markup) + `)`)

	for _, p := range []*browsertest.Page{shooter, victim} {
		board := browsertest.Eval[string](p, `document.getElementById("board").textContent`)
		if !strings.Contains(board, script) || !strings.Contains(board, markup) || browsertest.Eval[bool](p, `!!document.querySelector("body script, img")`) {
			t.Errorf("the names did not stay text: %q", board)
		}
	}
	if got := browsertest.Eval[int](shooter, health); got != 100 {
		t.Errorf("the shooter has %d health", got)
	}
}
