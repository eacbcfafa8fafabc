package watch

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/throngnet/throng/internal/lab/browsertest"
	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer/peertest"
)

var text = browsertest.Text

// watched runs a swarm on a page until the test ends.
func watched(t *testing.T, players int) *Page {
	page, err := Listen("")
	if err != nil {
		t.Fatal(err)
	}
	cfg := peertest.DefaultConfig()
	cfg.Players, cfg.Scenario, cfg.Warmup, cfg.Duration = players, "duel", 0, Endless
	cfg.Sim = &peertest.Conditions{Latency: 30 * time.Millisecond, NAT: true, HardNAT: 0.1}
	ended := make(chan error)
	go func() {
		_, err := peertest.Run(live.With(t.Context(), page), cfg)
		ended <- err
	}()
	t.Cleanup(func() {
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
		page.Close()
	})
	return page
}

func TestStreamsTheChosenView(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	page := watched(t, 4)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, page.URL()+"frames", nil) //nolint:bodyclose // Dial closes it
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	for _, seat := range []string{"999", "2"} {
		if err := conn.Write(ctx, websocket.MessageText, []byte(seat)); err != nil {
			t.Fatal(err)
		}
	}
	for {
		_, frame, err := conn.Read(ctx)
		if err != nil {
			t.Fatal(err)
		}
		var h header
		end := 4 + int(binary.LittleEndian.Uint32(frame))
		if err := json.Unmarshal(frame[4:end], &h); err != nil {
			t.Fatal(err)
		}
		if floats := (len(frame) - end) / 4; h.View != nil && floats == 4*4+3*6 {
			if h.View.Seat != 2 || h.View.Target != 0 || h.View.BudgetPackets == 0 || h.Side != 20 {
				t.Errorf("got %+v with %+v", h, h.View)
			}
			return
		}
	}
}

func TestRefusesOtherOriginsAndHosts(t *testing.T) {
	page, err := Listen("")
	if err != nil {
		t.Fatal(err)
	}
	defer page.Close()
	for _, options := range []*websocket.DialOptions{{Host: "other.test"}, {HTTPHeader: http.Header{"Origin": {"http://other.test"}}}} {
		_, resp, err := websocket.Dial(t.Context(), page.URL()+"frames", options) //nolint:bodyclose // Dial closes it
		if err == nil || resp == nil || resp.StatusCode != http.StatusForbidden {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

func TestLongClickingAPlayerShowsItsView(t *testing.T) {
	testswitch.Long(t)
	browser := browsertest.Open(t, "about:blank", 1360, 860)
	browser.Do(chromedp.Navigate(watched(t, 511).URL()))
	browser.Wait(text("players") + " == '511'")
	browser.Wait(text("visible") + " == '510.0'")
	browser.Screenshot("watch-all")

	for x := 500.0; !strings.HasPrefix(browsertest.Eval[string](browser, text("hint")), "Drag"); x += 10 {
		if x > 800 {
			t.Fatal("no click hit a player")
		}
		browser.Do(chromedp.MouseClickXY(x, 430))
	}
	browser.Wait(text("who") + ".startsWith('Player')")
	browser.Wait("[...document.querySelectorAll('#tiers tr')].reduce((n, row) => n + Number(row.cells[3].textContent), 0) == 510")
	browser.Wait(text("up") + ".includes('of 128 kbit/s')")
	for _, colour := range []string{"0xff6d4dff", "0xfff5b039", "0xffc96b8a"} { // tiers 0, 5 and 7
		browser.Wait("(c => new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.buffer).includes(" + colour + "))(document.getElementById('map'))")
	}
	if foreign := browsertest.Eval[[]string](browser, "performance.getEntriesByType('resource').map(r => r.name).filter(u => !u.startsWith(location.origin))"); len(foreign) > 0 {
		t.Errorf("the page loaded %v", foreign)
	}
	browser.Screenshot("watch")

	browser.Do(chromedp.KeyEvent(kb.Escape))
	browser.Wait(text("who") + " == 'The mean player'")
}
