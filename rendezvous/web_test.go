package rendezvous_test

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

func TestAWebSocketPlayerFollowsADrainAndAFailure(t *testing.T) {
	k := newSimCluster(t, 3, rendezvous.Config{Web: rendezvous.WebConfig{Advertise: "ws://each-its-own"}})
	p := k.join(0, 0, peer.Config{Transport: peer.TransportWebSocket})
	k.Run(2 * time.Second)
	k.drain(0)
	home := 0
	k.Within(3*time.Second, "moving", func() bool {
		for home = 1; home < 3 && k.nodes[home].Stats().Players == 0; {
			home++
		}
		return home < 3
	})
	other := k.join(3-home, 5, peer.Config{})
	k.Meet(p, other)
	k.crash(home)
	k.Run(8 * time.Second)
	if shown, _ := p.Player(other.ID()); k.nodes[3-home].Stats().Players != 2 || shown.Age > time.Second || !other.Sees(p) {
		t.Errorf("after a crash it has %+v", p.Stats())
	}
}

func TestRealWebSocketsAreUnderTheAdmissionLimits(t *testing.T) {
	embedded := httptest.NewUnstartedServer(nil)
	for name, web := range map[string]rendezvous.WebConfig{
		"its own listener": {Listen: "127.0.0.1:0"},
		"a game's server":  {Advertise: "ws://" + embedded.Listener.Addr().String() + "/any/path?a=b&c"},
	} {
		s, err := rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0", Web: web, Admission: rendezvous.AdmissionConfig{MaxPerAddress: 2}})
		noError(t, err)
		if web.Listen == "" {
			embedded.Config.Handler = s.WebHandler()
			embedded.Start()
			defer embedded.Close()
		}
		defer s.Close()
		for i, transport := range []peer.Transport{peer.TransportUDP, peer.TransportWebSocket, peer.TransportWebSocket} {
			p, err := peer.Join(t.Context(), peer.Config{URL: s.URL(""), Transport: transport})
			if i == 2 {
				if !refusedFor(err, peer.RefusedTooMany) {
					t.Errorf("%s: the third got %v", name, err)
				}
				break
			}
			noError(t, err)
			defer p.Close()
			if got := p.Stats().Transport; got != transport {
				t.Errorf("%s: by %v", name, got)
			}
		}
	}
}

func TestWebSocketsOverTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	file := filepath.Join(t.TempDir(), "both.pem")
	noError(t, errors.Join(err, os.WriteFile(file, bytes.Join([][]byte{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}, nil), 0o600)))

	cfg := rendezvous.Config{Listen: "127.0.0.1:0", Web: rendezvous.WebConfig{Listen: "127.0.0.1:0", CertFile: file, KeyFile: file}}
	s, err := rendezvous.Listen(t.Context(), cfg)
	noError(t, err)
	defer s.Close()
	_, url, _ := strings.Cut(s.URL(""), "&web=")
	ws, _, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{HTTPClient: donor.Client()}) //nolint:bodyclose,nolintlint // The library closes it, and the linter does not always ask.
	if err != nil || !strings.HasPrefix(url, "wss://") {
		t.Fatalf("%s: %v", url, err)
	}
	noError(t, ws.CloseNow())

	cfg.Web.KeyFile += ".missing"
	if _, err := rendezvous.Listen(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), ".missing") {
		t.Errorf("got %v", err)
	}
}
