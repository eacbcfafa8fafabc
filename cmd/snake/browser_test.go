package main

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/throngnet/throng/internal/lab/browsertest"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/predict"
)

var asPhone = chromedp.EmulateViewport(390, 780, chromedp.EmulateMobile, chromedp.EmulateTouch)

func touch(x, y float64) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{
			Type: input.DispatchTouchEventTypeTouchStart, TouchPoints: []*input.TouchPoint{{X: x, Y: y}},
		})
		return err
	})
}

// visit opens the page, with the running game as a global.
func visit(t *testing.T, url string, width, height int) *browsertest.Page {
	p := browsertest.Open(t, url, width, height)
	awaitGame(p)
	return p
}

func awaitGame(p *browsertest.Page) {
	browsertest.Eval[bool](p, `import("./main.js").then(({game}) => Boolean(Object.assign(window, game)))`)
}

func play(t *testing.T, p *browsertest.Page, name string) {
	t.Helper()
	p.Wait(fmt.Sprintf(`(document.getElementById("name").value = %q, document.getElementById("play").click(), true)`, name))
	p.Wait(`document.getElementById("menu").hidden`)
}

func hasText(id, text string) string {
	return fmt.Sprintf(`document.getElementById(%q).textContent === %q`, id, text)
}

func showsOnly(names string) string {
	return fmt.Sprintf(`world.snakes.map((s) => s.name).sort().join() === %[1]q &&
		[...document.querySelectorAll("#leaders bdi")].map((e) => e.textContent).sort().join() === %[1]q`, names)
}

func (g *testGame) handler() http.Handler {
	site, err := newSite(g.t.Context(), g.server, "")
	if err != nil {
		g.t.Fatal(err)
	}
	return site
}

func (g *testGame) site() string {
	web := httptest.NewServer(g.handler())
	g.t.Cleanup(web.Close)
	return web.URL
}

func TestLongOneBrowserDiesOnTheOthersBody(t *testing.T) {
	testswitch.Long(t)
	const markup = "<script>"
	// The snakes run on in real time, so the wall is taken away, and they start far to the west.
	g := newTestGame(t, math.Inf(1))
	url := g.site()
	phone, desktop := visit(t, url, 390, 780), visit(t, url, 1000, 640)
	phone.Do(asPhone)

	// The phone's snake is put down facing north, and a finger turns it east.
	play(t, phone, markup)
	smallView := browsertest.Eval[float64](phone, "world.snakes[0].size.view")
	phone.Do(touch(380, 390))
	g.place(markup, predict.Vec3{X: -480}, -math.Pi/2, 600)
	phone.Wait("camera.x < -100 && world.snakes[0].head.yaw > -0.1 && world.snakes[0].spine.length > 45 && camera.x > -430")

	// Ada runs beside its body until each screen shows both, and then the mouse turns her into it.
	play(t, desktop, "Ada")
	headX := browsertest.Eval[float64](phone, "world.snakes.find((s) => s.id === world.peer.id).head.x")
	g.place("Ada", predict.Vec3{X: headX - 35, Y: -15}, 0, 0)
	desktop.Wait(fmt.Sprintf("Math.abs(camera.y + 15) < 0.1 && %s", showsOnly(markup+",Ada")))
	phone.Wait(showsOnly(markup + ",Ada"))
	desktop.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, 500, 600))

	for _, p := range []*browsertest.Page{phone, desktop} {
		p.Wait(hasText("news", "Ada ran into "+markup))
		p.Wait(showsOnly(markup))
		p.Wait(`document.scripts.length === 1`)
	}
	desktop.Wait(hasText("verdict", "You ran into "+markup+"."))
	desktop.Wait(hasText("watched", markup) + ` && !document.getElementById("menu").hidden`)
	phone.Wait(fmt.Sprintf(`document.getElementById("menu").hidden && camera.view > %v`, 1.5*smallView))

	// The spectator draws the body where its owner does.
	const bodyLine = `world.snakes[0].spine[25].y`
	if own, seen := browsertest.Eval[float64](phone, bodyLine), browsertest.Eval[float64](desktop, bodyLine); math.Abs(own-seen) > 0.3 {
		t.Errorf("the body lies along y = %.2f, and is drawn along %.2f", own, seen)
	}

	// A reload keeps the snake and the name in the menu.
	phone.Do(chromedp.Reload())
	awaitGame(phone)
	phone.Wait(`document.getElementById("menu").hidden && world.snakes[0].size.score >= 600 && document.getElementById("name").value === "<script>"`)
	play(t, desktop, "Ada")
}

// With THRONG_TEST_SCREENSHOTS, this also shows how the game looks.
func TestLongABrowserPlaysAmongBots(t *testing.T) {
	testswitch.Long(t)
	g := newTestGame(t, arenaRadius)
	url := g.site()
	var bots sync.WaitGroup
	t.Cleanup(bots.Wait)
	for i := range 16 {
		bots.Go(func() {
			if err := runBot(t.Context(), g.server.URL(""), botName(i)); t.Context().Err() == nil {
				t.Error(err)
			}
		})
	}
	p := visit(t, url, 1280, 720)
	p.Wait("world.leaders.length === 10 && world.leaders[0].score >= 10 && world.snakes.some((s) => s.spine.length > 8) && world.food.length > 20")
	p.Screenshot("snake-menu")
	play(t, p, "Ada")
	time.Sleep(time.Second)
	p.Screenshot("snake-playing")
	p.Do(asPhone)
	time.Sleep(time.Second)
	p.Screenshot("snake-phone")
	p.Wait(`!document.getElementById("menu").hidden`) // Nobody steers, so the wall ends it if no bot does.
	p.Wait(`world.snakes.some((s) => s.id === camera.watching) && world.food.some((f) => Math.hypot(f.x - camera.x, f.y - camera.y) < 10)`)
	p.Screenshot("snake-phone-dead")
	p.Do(chromedp.EmulateViewport(780, 360, chromedp.EmulateMobile, chromedp.EmulateTouch))
	p.Screenshot("snake-phone-sideways")
}

func TestLongAPageRejoinsARestartedHost(t *testing.T) {
	testswitch.Long(t)
	first, second := newTestGame(t, arenaRadius), newTestGame(t, arenaRadius)
	sites := []http.Handler{first.handler(), second.handler()}
	var running atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { sites[running.Load()].ServeHTTP(w, r) }))
	t.Cleanup(web.Close)
	p := visit(t, web.URL, 640, 480)

	first.server.Close()
	p.Wait(`!document.getElementById("notice").hidden`)
	running.Store(1)
	for deadline := time.Now().Add(time.Minute); second.server.Stats().Players == 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the page never came back")
		}
	}
	awaitGame(p)
	play(t, p, "Ada")
}
