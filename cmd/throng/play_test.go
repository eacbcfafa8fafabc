package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/throngnet/throng/internal/lab/browsertest"
	"github.com/throngnet/throng/internal/lab/testswitch"
)

// startPlay runs "throng play" on loopback until the test ends, and returns the
// page and the join URL that it printed.
func startPlay(t *testing.T, args ...string) (page, url string) {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	r, w := io.Pipe()
	var stderr bytes.Buffer
	status := make(chan int, 1)
	go func() {
		status <- execute(ctx, append([]string{"play", "--listen", "127.0.0.1:0"}, args...), w, &stderr)
		w.Close()
	}()
	t.Cleanup(func() {
		stop()
		if s := <-status; s != exitOK || stderr.Len() > 0 {
			t.Errorf("exit status %d: %s", s, &stderr)
		}
	})
	if _, err := fmt.Fscanf(bufio.NewReader(r), "Play at %s\nA friend joins with: throng play %q\n", &page, &url); err != nil {
		t.Fatalf("reading what it printed: %v", err)
	}
	return page, url
}

func TestPlayRefusesWrongCalls(t *testing.T) {
	for want, args := range map[string][]string{
		"--bots is 64":        {"--bots", "64"},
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
	page, _ := startPlay(t, "--bots", "1")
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

// sendKey presses or releases a key, where chromedp.KeyEvent does both.
func sendKey(p *browsertest.Page, code string, how input.DispatchKeyEventType) {
	p.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: how, Code: code})
		return err
	}))
}

func TestLongShotInOneBrowserHurtsInAnother(t *testing.T) {
	testswitch.Long(t)
	const script, markup = "<script>", "<img src=x>"
	hostPage, url := startPlay(t, "--bots", "0", "--monsters=false")
	guestPage, _ := startPlay(t, url)
	shooter := enterArena(t, hostPage, script, 800, 500)
	victim := enterArena(t, guestPage, markup, 800, 500)
	const (
		me     = `view.scene.Bodies[0]`
		other  = `view.scene.Bodies.findLast(b => b.Kind == "player")`
		health = `+document.getElementById("health").textContent`
	)

	// They start at the ends of an open lane, and the second is east.
	sendKey(shooter, "KeyD", input.DispatchKeyEventTypeKeyDown)
	shooter.Wait(other + ` != ` + me + ` && ` + other + `.X - ` + me + `.X < 17`)
	sendKey(shooter, "KeyD", input.DispatchKeyEventTypeKeyUp)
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
