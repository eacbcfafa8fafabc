package throngjs

import (
	"math"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func run(tb testing.TB, dir string, command ...string) string {
	tb.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%v: %v\n%s", command, err, out)
	}
	return string(out)
}

// site builds the package into a folder, and serves that with the pages in testdata.
func site(tb testing.TB) (dir string, mux *http.ServeMux, url string) {
	dir, mux = tb.TempDir(), http.NewServeMux()
	run(tb, ".", "go", "run", "./build", dir)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		// Only a page that is isolated gets a precise clock.
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
		http.FileServer(http.Dir("testdata")).ServeHTTP(w, r)
	})
	mux.Handle("/throng/", http.StripPrefix("/throng", http.FileServer(http.Dir(dir))))
	server := httptest.NewServer(mux)
	tb.Cleanup(server.Close)
	return dir, mux, server.URL
}

// listen starts a server whose game echoes messages and keeps one entity, whose field
// "heard" is the last action that a player did.
func listen(tb testing.TB, web rendezvous.WebConfig) *rendezvous.Server {
	var totem rendezvous.Entity
	check := func(err error) {
		if err != nil {
			tb.Error(err)
		}
	}
	s, err := rendezvous.Listen(tb.Context(), rendezvous.Config{
		Listen: "127.0.0.1:0", Web: web,
		Hooks: rendezvous.Hooks{
			Opened: func(r *rendezvous.Room) {
				var err error
				totem, err = r.Spawn(rendezvous.EntitySpec{Kind: 7, State: predict.State{Pos: predict.Vec3{X: 3, Y: 4}}})
				check(err)
			},
			Message: func(p *rendezvous.Player, ch rendezvous.Channel, data []byte) { check(p.Send(ch, data)) },
			Action:  func(_ *rendezvous.Player, _ rendezvous.RoomTime, data []byte) { check(totem.SetField("heard", data)) },
		},
	})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { s.Close() })
	return s
}

// parrot is a native player who paces at 1 m/s. It sends back each action, cue and
// message, and copies another's field "say" to its own field "said".
func parrot(tb testing.TB, url string) *peer.Peer {
	p, err := peer.Join(tb.Context(), peer.Config{URL: url, Listen: "127.0.0.1:0"})
	if err == nil {
		err = p.SetField("name", []byte("Polly"))
	}
	if err != nil {
		tb.Fatal(err)
	}
	var playing sync.WaitGroup
	tb.Cleanup(func() {
		p.Close()
		playing.Wait()
	})
	extra, _ := predict.NewExtra([]byte{1, 2, 3})
	playing.Go(func() {
		for start := time.Now(); p.Err() == nil; time.Sleep(time.Second / 64) {
			sin, cos := math.Sincos(time.Since(start).Seconds())
			// An error here is a browser that has gone, which the page notices better.
			_ = p.SetState(predict.State{Pos: predict.Vec3{X: 10 + sin, Y: 20, Z: 1}, Vel: predict.Vec3{X: cos}, Flags: 5, Extra: extra})
			for _, e := range p.Events(nil) {
				switch said, _ := p.Field(e.ID, "say"); {
				case e.Kind == peer.EventAction:
					_ = p.Act(e.ID, e.Data)
				case e.Kind == peer.EventMessage:
					_ = p.Send(e.ID, e.Channel, e.Data)
				case e.Kind == peer.EventUnreliable:
					_ = p.SendUnreliable(e.ID, e.Data)
				case e.Kind == peer.EventCue:
					_ = p.Cue(30, e.Data)
				case said != nil:
					_ = p.SetField("said", said)
				}
			}
		}
	})
	return p
}
