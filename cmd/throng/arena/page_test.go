package arena

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/throngnet/throng/internal/lab/browsertest"
	"github.com/throngnet/throng/internal/lab/localweb"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

// site is the game on loopback, for browsers.
type site struct {
	t      *testing.T
	server *rendezvous.Server
	game   *referee
	peer   peer.Config
	url    string
}

func newSite(t *testing.T) *site {
	testswitch.Long(t)
	g := newReferee(Rules{})
	server, err := rendezvous.Listen(t.Context(), g.configure(rendezvous.Config{Listen: "127.0.0.1:0"}))
	ok(t, err)
	t.Cleanup(func() { server.Close() })
	ok(t, server.Open(Room, time.Hour, nil))
	page := &Page{Peer: peer.Config{URL: server.URL(Room), Listen: "127.0.0.1:0"}}
	web, err := localweb.Listen("", page.Handler(t.Context()))
	ok(t, err)
	t.Cleanup(func() {
		web.Close()
		page.Wait()
	})
	return &site{t, server, g, page.Peer, web.URL()}
}

func (s *site) do(f func(g *referee)) { s.server.Do(Room, func(*rendezvous.Room) { f(s.game) }) }

func (s *site) enter(name string) *browsertest.Page {
	p := browsertest.Open(s.t, s.url, 800, 600)
	p.Wait(`!document.getElementById("start").disabled`)
	p.Do(chromedp.KeyEvent(name + "\r"))
	p.Wait(playing)
	return p
}

// other is a player who only stands there.
func (s *site) other(name string) *peer.Peer {
	c, err := join(s.t.Context(), s.peer, profile{Name: name})
	ok(s.t, err)
	s.t.Cleanup(func() { c.peer.Close() })
	ok(s.t, c.peer.SetState(c.me))
	return c.peer
}

const (
	playing = `window.view?.scene?.Placed && view.scene.Wave > 0 && view.scene.Bodies[0].Health > 0`
	// board is the scoreboard as it reads, such as "1 Ada 50,2 Bob 0".
	board = `[...document.querySelectorAll("#board li")].map(row => [...row.children].map(c => c.textContent).join(" "))`
)

func waitFor(p *browsertest.Page, expression, want string) {
	p.Wait(expression + " == " + strconv.Quote(want))
}

func TestLongAReloadedPageCarriesOn(t *testing.T) {
	s := newSite(t)
	p := s.enter("Ada")
	s.do(func(g *referee) { g.fighters[0].score, g.ends = 120, g.ends.Add(-time.Minute) })
	waitFor(p, board, "1 Ada 120")
	p.Do(chromedp.Navigate(s.url))
	p.Wait(playing)
	waitFor(p, board, "1 Ada 120")
	if left := browsertest.Eval[float64](p, "view.scene.Seconds"); left > (roundTime - time.Minute).Seconds() {
		t.Errorf("the round began again, and has %.0f s left", left)
	}
}

func TestLongThePageNamesTheWinner(t *testing.T) {
	s := newSite(t)
	p, bob := s.enter("Ada"), s.other("Bob")
	endWith := func(ada, bob int) {
		s.do(func(g *referee) {
			g.fighters[0].score, g.fighters[1].score = ada, bob
			g.endRound(g.room.Now().Add(time.Hour)) // The pause outlasts the test.
		})
	}
	banner := browsertest.Text("headline") + ` + ". " + ` + browsertest.Text("subline")
	endWith(50, 50)
	waitFor(p, banner, "A tie. Ada, Bob: 50 points each")
	waitFor(p, board+".sort()", "1 Ada 50,1 Bob 50")
	endWith(0, 50)
	waitFor(p, banner, "Bob wins. 50 points")
	bob.Close()
	waitFor(p, board, "1 Ada 0")
	waitFor(p, banner, "Bob wins. 50 points")
}

func TestLongAStalledTabWakesInThePresent(t *testing.T) {
	p := newSite(t).enter("Ada")
	// The stall is longer than a write to the tab may take.
	const stall = tabPatience + 2*time.Second
	old := browsertest.Eval[int](p, fmt.Sprintf(`new Promise(resolve => {
		const stall = %d, before = view.scene.Seconds, take = view.take.bind(view);
		let old = 0;
		view.take = scene => (take(scene), scene.Seconds > before - stall + 0.5 ? old++ : resolve(old));
		for (const until = performance.now() + 1000 * stall; performance.now() < until;);
	})`, stall/time.Second))
	if problem := browsertest.Eval[string](p, browsertest.Text("error")); old > 2*scenesAhead || problem != "" {
		t.Errorf("it was shown %d old scenes, and the error %q", old, problem)
	}
}

func TestLongThePageShowsNoBlankOrRepeatedName(t *testing.T) {
	s := newSite(t)
	s.other("Ada")
	s.other("\u200b")
	p := s.enter("Ada")
	waitFor(p, board+".sort()", "1 Ada 0,1 Ada 2 0,1 Player 0")
	p.Press("Escape")
	p.Wait(`!view.scene && !document.getElementById("start").disabled`)
	p.Wait(`(document.getElementById("name").value = "  ", document.getElementById("start").click(), true)`)
	waitFor(p, board+".sort()", "1 Ada 0,1 Player 0,1 Player 2 0")
}

func TestLongEveryDashKeyDashes(t *testing.T) {
	p := newSite(t).enter("Ada")
	for _, key := range []string{"Space", "ShiftLeft", "ShiftRight"} {
		p.Wait("view.scene.Dash == 1")
		p.Press(key)
		p.Wait("view.scene.Dash < 1")
		p.Release(key)
	}
}

func TestLongNoPanelCoversAnother(t *testing.T) {
	s := newSite(t)
	ctx, stop := context.WithCancel(t.Context())
	var bots sync.WaitGroup
	defer bots.Wait()
	defer stop()
	for n := range boardRows + 2 {
		bots.Go(func() { _ = Bot(ctx, s.peer, n) }) // One that fails is missed below.
	}
	p := s.enter("WWWWWWWWWWWWWWWW")
	waitFor(p, browsertest.Text("crowd"), "12 others in view")
	// The second level is the tallest for its width, and so has the tallest map.
	s.do(func(g *referee) { g.size = 1 })
	p.Wait("view.level.HalfHeight > view.level.HalfWidth")
	for _, size := range [][2]int64{{320, 568}, {480, 800}, {480, 320}, {721, 561}, {1001, 600}, {1280, 800}} {
		p.Do(chromedp.EmulateViewport(size[0], size[1]))
		faults := browsertest.Eval[[]string](p, `(async () => {
			for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
			const panels = [...document.querySelectorAll(".panel, #net")].filter(e => e.checkVisibility())
				.map(e => Object.assign(e.getBoundingClientRect(), { id: e.id }));
			return panels.flatMap(a => [
				...a.left < 0 || a.top < 0 || a.right > innerWidth || a.bottom > innerHeight ? [a.id + " is cut off"] : [],
				...panels.filter(b => a.id < b.id && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
					.map(b => a.id + " overlaps " + b.id),
			]).concat(["round", "board", "vitals"].filter(id => !panels.some(p => p.id == id)).map(id => id + " is missing"));
		})()`)
		if p.Screenshot(fmt.Sprintf("play-%dx%d", size[0], size[1])); len(faults) > 0 {
			t.Errorf("at %v: %q", size, faults)
		}
	}
}
