package rendezvous_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

func newKey(t *testing.T) (peer.Config, peer.PublicKey) {
	cfg, _ := newIdentity(t)
	key, err := peer.LoadPublicKey(cfg.IdentityFile)
	noError(t, err)
	return cfg, key
}

func TestHooksReadTheWholeKeyOnEveryNode(t *testing.T) {
	asked := map[peer.ID]rendezvous.PublicKey{}
	k := newSimCluster(t, 2, rendezvous.Config{Hooks: rendezvous.Hooks{Admit: func(r rendezvous.Request) error {
		asked[r.ID] = r.PublicKey
		return nil
	}}})
	cfg, key := newKey(t)
	k.join(0, 0, peer.Config{})
	p := k.join(1, 0, cfg)
	k.Run(time.Second)
	for node := range k.nodes {
		k.do(node, func(r *rendezvous.Room) {
			if got := r.Player(key.ID()).PublicKey(); got != key || asked[p.ID()] != key {
				t.Errorf("node %d has %v and Admit had %v, want %v", node, got, asked[p.ID()], key)
			}
		})
	}
	text, err := json.Marshal(key)
	var back rendezvous.PublicKey
	if noError(t, err, json.Unmarshal(text, &back)); back != key || string(text) != `"`+key.String()+`"` {
		t.Errorf("%v came back from %s as %v", key, text, back)
	}
}

// Two keys with one ID take billions of tries to find, so another node claims to
// have the first of them.
func TestAnotherKeyCannotTakeOverAPlayer(t *testing.T) {
	for _, sendsKeys := range []bool{true, false} {
		k := newSimCluster(t, 1, rendezvous.Config{})
		k.join(0, 0, peer.Config{})
		secret, err := keys.LoadServer(k.cfg.KeyFile)
		noError(t, err)
		old := newOldNode(k)
		old.say(&mesh.Open{Name: "world ", Key: 1, At: 1 << 62})
		hold := func(id peer.ID, key peer.PublicKey) {
			p := mesh.Player{ID: id, Incarnation: 5, Token: secret.PlayerToken("world ", key, 5)}
			if sendsKeys {
				p.Key = key
			}
			old.say(&mesh.Room{Key: old.rooms["world "]}, &p)
		}
		cfg, key := newKey(t)
		cfg.URL = k.nodes[0].URL("")
		hold(key.ID(), peer.PublicKey{1})
		expectRefusal(t, k.World, nil, cfg, peer.RefusedIDTaken, "another key")

		cfg, key = newKey(t)
		hold(key.ID(), key)
		if p := k.join(0, 0, cfg); !p.Resumed() {
			t.Error("the same key did not get its place back")
		}
	}
}

func TestOfTwoKeysThatGotInTheFirstStays(t *testing.T) {
	k := newSimCluster(t, 1, rendezvous.Config{})
	p := k.join(0, 0, peer.Config{})
	old := newOldNode(k)
	old.say(&mesh.Open{Name: "world", Key: 1, At: 1 << 62}, &mesh.Room{Key: old.rooms["world"]})
	old.say(&mesh.Player{ID: p.ID(), Key: peer.PublicKey{1}, Joined: p.Now()})
	noError(t, p.Err())
	old.say(&mesh.Player{ID: p.ID(), Key: peer.PublicKey{1}, Joined: 1})
	if !refusedFor(p.Err(), peer.RefusedIDTaken) {
		t.Errorf("got %v", p.Err())
	}
}

func TestATokenCanBeBoundToAKey(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Admission: rendezvous.AdmissionConfig{RequireToken: true}}})
	cfg, key := newKey(t)
	token, err := w.Server.TokenSigner().SignKey(key, rendezvous.DefaultRoom, w.ServerHost.Wall().Add(2*time.Second))
	noError(t, err)
	expectRefusal(t, w, nil, peer.Config{Token: token}, peer.RefusedToken, "another identity")
	cfg.URL = w.Server.URL("") + "&token=" + token
	p := w.Join(cfg, predict.Vec3{})

	w.Run(3 * time.Second)
	w.ServerHost.Crash()
	w.StartServer()
	w.Within(5*time.Second, "reconnecting after the token expired", func() bool { return w.Server.Stats().Players == 1 })
	noError(t, p.Err())
}
