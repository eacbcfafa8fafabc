package rendezvous_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

// typedURL is the URL of a room as a player would edit it, without help from the server.
func typedURL(s *rendezvous.Server, room string) string {
	return strings.Replace(s.URL("ROOM"), "/ROOM?", "/"+url.PathEscape(room)+"?", 1)
}

func TestSpellingsOfARoomAreOneRoom(t *testing.T) {
	for name, spellings := range map[string][]string{
		"caf\u00e9": {"cafe\u0301", "caf\u00e9 ", " cafe\u0301\u00a0", "\tcaf\u00e9\r\n", "caf\u00e9\u3000"},
		// These fit in 64 bytes only in one of their forms.
		strings.Repeat("\ud55c", 21): {strings.Repeat("\u1112\u1161\u11ab", 21)},
		strings.Repeat("\u0958", 21): {strings.Repeat("\u0958", 21) + " "},
	} {
		w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Admission: rendezvous.AdmissionConfig{RequireToken: true}}})
		spellings = append(spellings, name)
		for i, spelling := range spellings {
			cfg, id := newIdentity(t)
			token, err := w.Server.TokenSigner().Sign(id, spellings[(i+1)%len(spellings)], w.ServerHost.Wall().Add(time.Minute))
			noError(t, err)
			cfg.URL, cfg.Token = typedURL(w.Server, spelling), token
			w.Join(cfg, predict.Vec3{})
			players := 0
			w.Server.Do(spelling, func(r *rendezvous.Room) {
				if players = r.Len(); r.Name() != name {
					t.Errorf("%+q is named %+q", spelling, r.Name())
				}
			})
			if players != i+1 || w.Server.URL(spelling) != w.Server.URL(name) {
				t.Errorf("%+q has %d players, want %d, and the URL %s", spelling, players, i+1, w.Server.URL(spelling))
			}
		}
		w.Meet(w.Players...)
	}
}

func TestABlankRoomNameIsNoName(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	if _, err := w.TryJoin(nil, peer.Config{URL: typedURL(w.Server, " ")}, predict.Vec3{}); err == nil || !strings.Contains(err.Error(), "no name") {
		t.Errorf("got %v", err)
	}
	if got, want := w.Server.URL(" "), w.Server.URL(""); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// oldNode stands in for a cluster's node of the first release, which keeps rooms
// by their exact names.
type oldNode struct {
	*simCluster
	mesh  *mesh.Mesh
	other mesh.NodeID
	rooms map[string]mesh.RoomKey // that the other node has open
}

func newOldNode(k *simCluster) *oldNode {
	n := &oldNode{simCluster: k, mesh: mesh.NewMesh(1, k.hub.Open(1)), rooms: map[string]mesh.RoomKey{}}
	k.opened++
	n.listen()
	return n
}

func (n *oldNode) say(records ...mesh.Record) {
	var batch []byte
	for _, r := range records {
		batch = mesh.Append(batch, r)
	}
	n.mesh.Send(n.Now(), n.other, batch)
	n.listen()
}

func (n *oldNode) listen() {
	for range 30 {
		for _, e := range n.mesh.Step(n.Now()) {
			n.other = e.Node
			for r := wire.NewReader(e.Data); r.More(); {
				kind, body := r.Record()
				if m := new(mesh.Open); mesh.Kind(kind) == mesh.KindOpen && mesh.Read(body, m) {
					n.rooms[m.Name] = m.Key
				}
				if m := new(mesh.Close); mesh.Kind(kind) == mesh.KindClose && mesh.Read(body, m) {
					delete(n.rooms, m.Name)
				}
			}
		}
		n.Run(20 * time.Millisecond)
	}
}

func TestANodeSharesARoomUnderAnOldNodesSpellings(t *testing.T) {
	k := newSimCluster(t, 1, rendezvous.Config{})
	k.join(0, 0, peer.Config{})
	old := newOldNode(k)
	spellings := []string{"world ", "world", " world"}
	for i, name := range spellings {
		old.say(&mesh.Open{Name: name, Key: mesh.RoomKey(i + 1), At: 1 << 62})
		old.say(&mesh.Room{Key: old.rooms[name]}, &mesh.Player{ID: peer.ID(i + 1)})
	}
	old.say(&mesh.Close{Name: "world "}, &mesh.Room{Key: old.rooms[" world"]}, &mesh.Leave{ID: 3})
	k.do(0, func(r *rendezvous.Room) {
		held := []bool{r.Player(1) != nil, r.Player(2) != nil, r.Player(3) != nil}
		if want := []bool{true, true, false}; !slices.Equal(held, want) {
			t.Errorf("the room holds %v of the old node's players, want %v", held, want)
		}
	})
	if _, stale := old.rooms["world "]; stale || len(old.rooms) != 2 {
		t.Errorf("the old node is told of %v", old.rooms)
	}
}
