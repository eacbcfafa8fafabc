// Package browsertest drives the local pages in headless Chromium.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// testTimeout bounds a whole test on a machine that is very busy.
const testTimeout = 3 * time.Minute

// Page is one browser with one tab. A script error, or anything that the page's
// content security policy blocks, fails the test.
type Page struct {
	t   testing.TB
	ctx context.Context
}

// Open starts a browser on url, or skips the test if there is none.
// THRONG_TEST_BROWSER names one that is not on the path.
func Open(t testing.TB, url string, width, height int) *Page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(find(t)),
		chromedp.WSURLReadTimeout(testTimeout),
		chromedp.NoSandbox, // containers rarely allow one
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {}))
	t.Cleanup(cancel)
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("browser: %v", m)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-drained })
	p := &Page{t, ctx}
	p.Do(chromedp.EmulateViewport(int64(width), int64(height)), chromedp.Navigate(url))
	return p
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{
		os.Getenv("THRONG_TEST_BROWSER"), "chromium", "chromium-browser", "google-chrome", "chrome",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no Chromium or Chrome: install one, or name it in THRONG_TEST_BROWSER")
	return ""
}

// Do runs chromedp actions, and ends the test if one fails.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.t.Fatal(err)
	}
}

// Press holds down the key with a KeyboardEvent.code, until it is released.
func (p *Page) Press(code string) { p.key(code, input.DispatchKeyEventTypeKeyDown) }

// Release lets go of a key.
func (p *Page) Release(code string) { p.key(code, input.DispatchKeyEventTypeKeyUp) }

func (p *Page) key(code string, how input.DispatchKeyEventType) {
	p.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: how, Code: code})
		return err
	}))
}

// Eval returns the value of a JavaScript expression, awaited if it is a promise.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// Text is the JavaScript expression for the text of the element with an id.
func Text(id string) string { return "document.getElementById('" + id + "').textContent" }

// Wait returns once a JavaScript expression is truthy.
func (p *Page) Wait(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(testTimeout / 3); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if Eval[bool](p, "Boolean("+expression+")") {
			return
		}
	}
	p.t.Fatalf("never true: %s", expression)
}

// Screenshot saves NAME.png in the directory THRONG_TEST_SCREENSHOTS, if set.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	dir := os.Getenv("THRONG_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	png, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, name+".png"), png, 0o644)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
