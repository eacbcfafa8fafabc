package throngjs

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/throngnet/throng/internal/lab/browsertest"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

func eventually(t *testing.T, what string, cond func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !cond(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

type byteCount int

func (n *byteCount) Write(b []byte) (int, error) {
	*n += byteCount(len(b))
	return len(b), nil
}

func TestTheTypesCoverThePeer(t *testing.T) {
	types, err := os.ReadFile("src/throng.d.ts")
	if err != nil {
		t.Fatal(err)
	}
	otherForms := map[string]string{
		"ClearCamera": "setCamera", "EntitiesAt": "entities", "PlayersAt": "players", "SetStateAt": "setState", "SendToServer": "send", "Err": "error",
		"Space": "axes",
	}
	for method := range reflect.TypeFor[*peer.Peer]().Methods() {
		if name := cmp.Or(otherForms[method.Name], method.Name); !regexp.MustCompile(`(?im)^  (readonly )?` + name + `[(:]`).Match(types) {
			t.Errorf("Peer.%s has no form in JavaScript", method.Name)
		}
	}
	// A browser has no files, UDP socket or direct links, and the package calls nothing of the page's.
	nativeOnly := []string{"IdentityFile", "Transport", "Listen", "STUN", "Private", "MaxDirect", "Constrain", "Record", "Logger"}
	for setting := range reflect.TypeFor[peer.Config]().Fields() {
		name := cmp.Or(otherForms[setting.Name], setting.Name)
		if name != "URL" && !slices.Contains(nativeOnly, name) && !regexp.MustCompile(`(?im)^  `+name+`\?:`).Match(types) {
			t.Errorf("Config.%s has no form in JavaScript", setting.Name)
		}
	}
	for kind := peer.EventEntered; !strings.HasPrefix(kind.String(), "event("); kind++ {
		if !strings.Contains(string(types), `"`+kind.String()+`"`) {
			t.Errorf("the event %v has no type", kind)
		}
	}
}

func TestLongABrowserPlays(t *testing.T) {
	testswitch.Long(t)
	dir, _, url := site(t)
	server, line := listenOnLine(t)
	native := parrot(t, server.URL(""))
	page := browsertest.Open(t, url, 400, 400)
	enter := func() (id peer.ID) {
		page.Wait("window.ready")
		if err := id.UnmarshalText([]byte(browsertest.Eval[string](page, fmt.Sprintf("enter(%q).then((p) => (window.peer = p).id)", server.URL(""))))); err != nil {
			t.Fatal(err)
		}
		return id
	}
	id := enter()

	t.Run("everything works both ways", func(t *testing.T) {
		browsertest.Eval[bool](page, fmt.Sprintf("converse(peer, %q).then(() => true)", native.ID()))
		if seen, _ := native.Player(id); seen.Pos.X != 8 || seen.Flags != 9 || string(seen.Extra.Bytes()) != "\a" || seen.Path != peer.PathFeed {
			t.Errorf("the browser is seen as %+v", seen)
		}
	})

	t.Run("it rides", func(t *testing.T) {
		page.Wait("riding.add(peer)")
		eventually(t, "the rider", func() bool {
			height := browsertest.Eval[float64](page, fmt.Sprintf("peer.setStateOn(%q, {z: 2}).z", native.ID()))
			seen, _ := native.Player(id)
			return height > 2.9 && seen.Pos.Z > 2.9 && seen.Parent == native.ID()
		})
		page.Wait("riding.delete(peer)")
	})

	t.Run("bad calls throw and end nothing", func(t *testing.T) {
		for call, want := range map[string]string{
			`peer.setState({x: NaN})`: "invalid", `peer.setField(5, "")`: "invalid", `peer.act("nobody", "")`: "invalid",
			`peer.send(SERVER, {})`: "invalid", `peer.players(NaN)`: "invalid", `peer.setCamera({position: {}})`: "invalid",
			`peer.setState({}, "now")`: "invalid", `peer.player(7)`: "invalid", `peer.appendField("say", "", NaN)`: "invalid", `peer.setAimRange(-1)`: "invalid",
			`peer.setStateOn("00000000000000ff", {})`: "no-such-player", `join("throng://", {identity: "x"})`: "invalid",
			`peer.act(SERVER, "x".repeat(65))`: "too-large", `peer.send("00000000000000ff", "")`: "no-such-player",
			`peer.setState(null)`: "invalid", `peer.setState({flags: 256})`: "invalid", `peer.setState({extra: "text"})`: "invalid",
			`join("throng://")`: "invalid",
			fmt.Sprintf(`join(%q, {predictor: "psychic"})`, server.URL("")):                                                          "invalid",
			fmt.Sprintf(`join(%q, {messageShare: 2})`, server.URL("")):                                                               "invalid",
			fmt.Sprintf(`join(%q, {downloadLimit: -1})`, server.URL("")):                                                             "invalid",
			fmt.Sprintf(`join(%q, {storageKey: null, predictor: "hold", policy: "uniform"}).then((p) => p.close())`, server.URL("")): "nothing",
			fmt.Sprintf(`join(%q, {signal: AbortSignal.abort()})`, server.URL("")):                                                   "aborted",
		} {
			if got := browsertest.Eval[string](page, fmt.Sprintf(`(async () => %s)().then(() => "nothing", (e) => e instanceof ThrongError ? e.code : String(e))`, call)); got != want {
				t.Errorf("%s threw %s, want %s", call, got, want)
			}
		}
	})

	t.Run("its view is fresh again after a stall", func(t *testing.T) {
		fresh := fmt.Sprintf("peer.player(%q).age < 200", native.ID())
		line.stall(5 * time.Second)
		began := time.Now()
		page.Wait(fresh + " && peer.stats().connected")
		t.Logf("after %v", time.Since(began)) // Package peer holds this to a second, in virtual time.
	})

	t.Run("a reload resumes", func(t *testing.T) {
		page.Do(chromedp.Reload())
		if again := enter(); again != id || !browsertest.Eval[bool](page, `peer.resumed && peer.text(peer.id, "say") === "héllo"`) {
			t.Errorf("%v came back as %v", id, again)
		}
	})

	t.Run("it stays connected with the timers of a background tab", func(t *testing.T) {
		// A hidden tab's timers may fire only once a minute. Its messages still come.
		browsertest.Eval[bool](page, `{
			const real = window.realTimeout = setTimeout;
			window.setTimeout = (f, ms) => real(f, Math.max(ms, 60000));
			for (let id = setInterval(() => {}); id > 0; id--) clearInterval(id);
			true }`)
		// A peer that needs its timers fails every try. A machine that freezes for seconds spoils only one.
		for try := 1; ; try++ {
			page.Wait("peer.events() && peer.stats().connected")
			before := server.Stats()
			time.Sleep(15 * time.Second)
			after := server.Stats()
			if after.Timeouts == before.Timeouts && after.Joins == before.Joins &&
				browsertest.Eval[bool](page, `peer.stats().connected && !peer.events().some((e) => e.kind === "disconnected")`) {
				break
			}
			if try == 3 {
				t.Fatalf("%d time-outs and %d new connections", after.Timeouts-before.Timeouts, after.Joins-before.Joins)
			}
		}
		browsertest.Eval[bool](page, "(window.setTimeout = realTimeout, true)")
	})

	t.Run("a kick says why, and closing ends the peer", func(t *testing.T) {
		server.Do("", func(r *rendezvous.Room) { r.Player(id).Kick("enough") })
		page.Wait(`peer.error?.reason === "kicked" && peer.error.message.includes("enough")`)
		page.Wait(`(peer.close(), peer.error.code === "closed")`)
	})

	t.Run("the download is at most 2.5 MB", func(t *testing.T) {
		var size byteCount
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, file := range files {
			content, err := os.ReadFile(file)
			w := gzip.NewWriter(&size)
			if _, writeErr := w.Write(content); err != nil || writeErr != nil || w.Close() != nil {
				t.Fatal(err, writeErr)
			}
		}
		if t.Logf("%d bytes with gzip", size); size > 2_500_000 || size < 100_000 {
			t.Errorf("%d bytes", size)
		}
	})
}

func TestLongANewProjectRunsThePageInTheDocs(t *testing.T) {
	testswitch.Long(t)
	if _, err := exec.LookPath("npm"); err != nil {
		t.Skip("no npm")
	}
	project := t.TempDir()
	packed := strings.Fields(run(t, ".", "npm", "pack", "--silent", "--pack-destination", project))
	docs, err := os.ReadFile("../../docs/web.md")
	html := regexp.MustCompile("(?s)```html\n(.*?)```").FindSubmatch(docs)
	if err != nil || html == nil || os.WriteFile(filepath.Join(project, "index.html"), html[1], 0o600) != nil {
		t.Fatalf("no page: %v", err)
	}
	run(t, project, "npm", "init", "--yes")
	run(t, project, "npm", "install", "--offline", "--no-audit", "./"+packed[len(packed)-1])

	server := listen(t, rendezvous.WebConfig{Listen: "127.0.0.1:0"})
	native := parrot(t, server.URL(""))
	files := httptest.NewServer(http.FileServer(http.Dir(project)))
	defer files.Close()
	page := browsertest.Open(t, files.URL+"/#"+server.URL(""), 700, 700)
	eventually(t, "the page's player", func() bool {
		return slices.ContainsFunc(native.Players(nil), func(p peer.Player) bool {
			name, _ := native.Field(p.ID, "name")
			return string(name) == "Ada"
		})
	})
	// The parrot is about 10 m along x and 20 m along y, which is up the screen.
	page.Wait(`document.querySelector("canvas").getContext("2d").getImageData(385, 95, 30, 10).data.some(Boolean)`)
}
