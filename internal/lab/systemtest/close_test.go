package systemtest

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// openFiles counts the process's descriptors where the system lists them.
func openFiles() int {
	entries, _ := os.ReadDir("/proc/self/fd")
	return len(entries)
}

func TestCloseLeavesNoGoroutineOrSocket(t *testing.T) {
	// The first socket also opens the runtime's poller, for good.
	silent := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer silent.Close()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	before := openFiles()

	server := must(rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0", GameVersion: "1"}))
	good := peer.Config{URL: server.URL(""), GameVersion: "1", Listen: "127.0.0.1:0"}
	a, b := must(peer.Join(t.Context(), good)), must(peer.Join(t.Context(), good))

	// Each of these fails after it has opened a socket.
	refused, noIdentity, unanswered := good, good, good
	refused.GameVersion, noIdentity.IdentityFile = "2", t.TempDir()
	unanswered.URL = strings.Replace(good.URL, server.Addr().String(), silent.LocalAddr().String(), 1)
	for _, config := range []peer.Config{refused, noIdentity, unanswered} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*ms)
		if _, err := peer.Join(ctx, config); err == nil {
			t.Errorf("joined with %+v", config)
		}
		cancel()
	}
	if _, err := rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0", KeyFile: t.TempDir()}); err == nil {
		t.Error("a directory was taken for a key file")
	}

	// The games are still calling when Close comes, and it comes twice.
	var games, met sync.WaitGroup
	for _, p := range []*peer.Peer{a, b} {
		met.Add(1)
		meet := sync.OnceFunc(met.Done)
		games.Go(func() {
			defer meet()
			for deadline := time.Now().Add(time.Minute); !errors.Is(p.SetState(predict.State{}), peer.ErrClosed); time.Sleep(ms) {
				for _, other := range p.Players(nil) {
					_ = p.Send(other.ID, 0, []byte("hello")) // it fails once either has closed
					meet()
				}
				if p.Events(nil); time.Now().After(deadline) {
					t.Error("the two never met")
					return
				}
			}
		})
	}
	met.Wait()
	for _, closer := range []func() error{a.Close, a.Close, server.Close, server.Close, b.Close} {
		games.Go(func() {
			if err := closer(); err != nil {
				t.Error(err)
			}
		})
	}
	games.Wait()
	if after := openFiles(); after > before {
		t.Errorf("%d files are open, and %d were before", after, before)
	}
}
