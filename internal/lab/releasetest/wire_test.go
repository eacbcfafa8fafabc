package releasetest

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/releasetest/driver"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

// unnormalised is a room's name with a decomposed accent and a trailing space.
const unnormalised = "cafe\u0301 "

func parallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

// by returns the settings with which players reach each other by a path.
func by(path peer.Path) driver.JoinArgs { return driver.JoinArgs{Private: path == peer.PathFeed} }

func TestLongOneServer(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		for _, c := range []struct {
			server, a, b *tree
			path         peer.Path
		}{
			{ours, release, release, peer.PathDirect},
			{ours, release, ours, peer.PathDirect},
			{ours, ours, release, peer.PathFeed},
			{release, ours, ours, peer.PathDirect},
			{release, release, ours, peer.PathDirect},
			{release, ours, release, peer.PathFeed},
		} {
			parallel(t, fmt.Sprintf("server=%v,peers=%v+%v,%v", c.server, c.a, c.b, c.path), func(t *testing.T) {
				s := listen(t, c.server, driver.ListenArgs{})
				m := match{t: t, game: s, a: join(t, c.a, s, by(c.path)), b: join(t, c.b, s, by(c.path)), path: c.path}
				m.play()
				m.end(m.a, m.b)
			})
		}
	})
}

func TestLongAReleasesPeerIgnoresTheWebSocketInAURL(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		s := listen(t, ours, driver.ListenArgs{})
		url, err := keys.ParseURL(s.URL)
		check(t, err)
		url.Web = []string{"ws://127.0.0.1:1/path?a=b&c"}
		s.URL = url.String()
		join(t, release, s, driver.JoinArgs{})
	})
}

// A cluster is the trees of two nodes, and of a player on each.
type cluster struct {
	first, second, a, b *tree
	path                peer.Path
	room                string
	// identity is player a's identity file, if it needs one.
	identity string
}

// start returns a match whose player a is on the first node, which runs the game.
func (c cluster) start(t *testing.T) *match {
	args := driver.ListenArgs{KeyFile: filepath.Join(t.TempDir(), "key"), Room: c.room, ClusterListen: anyPort}
	m := &match{t: t, game: listen(t, c.first, args), path: c.path}
	settings := by(c.path)
	settings.IdentityFile = c.identity
	m.a = join(t, c.a, m.game, settings)
	m.game.sees("itself running the game", func(r driver.Room) bool { return r.RunsGame })
	args.ClusterJoin = []string{m.game.Cluster}
	node := listen(t, c.second, args)
	node.sees("the other node", func(r driver.Room) bool { return r.Ready && r.Nodes == 2 })
	m.b = join(t, c.b, node, by(c.path))
	return m
}

func TestLongCluster(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		for _, c := range []cluster{
			{first: release, second: ours, a: release, b: ours, path: peer.PathFeed},
			{first: release, second: ours, a: ours, b: release, path: peer.PathDirect},
			{first: ours, second: release, a: ours, b: release, path: peer.PathDirect},
			{first: ours, second: release, a: release, b: ours, path: peer.PathFeed},
		} {
			parallel(t, fmt.Sprintf("nodes=%v+%v,peers=%v+%v,%v", c.first, c.second, c.a, c.b, c.path), func(t *testing.T) {
				m := c.start(t)
				m.play()
				m.end(m.b, m.a)
			})
		}
	})
}

// TestLongClusterHandover moves a player, and then the game, to a node of the other tree.
func TestLongClusterHandover(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		for from, to := range map[*tree]*tree{release: ours, ours: release} {
			parallel(t, fmt.Sprintf("from=%v,to=%v", from, to), func(t *testing.T) {
				identity := filepath.Join(t.TempDir(), "identity")
				m := cluster{first: from, second: to, a: from, b: from, path: peer.PathDirect, identity: identity}.start(t)
				m.meet()
				entity, health := m.spawn(), m.fresh()
				m.game.do("SetField", driver.Args{ID: m.a.ID, Name: driver.ServerField, Data: health})
				m.allSeeField(m.a, driver.ServerField, health)

				replaced := m.a
				m.a = join(t, to, m.b.home, driver.JoinArgs{IdentityFile: identity})
				replaced.sees("itself replaced", func(v driver.View) bool { return v.Refused.Reason == peer.RefusedReplaced })
				m.game.do("Close", driver.Args{})
				m.game = m.b.home
				m.meet()
				m.allSeeField(m.a, driver.ServerField, health)
				m.steer(entity)
			})
		}
	})
}

// TestLongClusterRoomName checks that nodes agree on which room a name means.
func TestLongClusterRoomName(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		for first, second := range map[*tree]*tree{release: ours, ours: release} {
			parallel(t, fmt.Sprintf("nodes=%v+%v", first, second), func(t *testing.T) {
				cluster{first: first, second: second, a: release, b: release, path: peer.PathDirect, room: unnormalised}.start(t).meet()
			})
		}
	})
}

// TestLongRestart replaces a server under its players, as an upgrade or a rollback does.
func TestLongRestart(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		for _, c := range []struct {
			before, after *tree
			crash         bool
		}{{release, ours, false}, {ours, release, false}, {ours, ours, true}, {release, release, true}} {
			parallel(t, fmt.Sprintf("from=%v,to=%v,crash=%v", c.before, c.after, c.crash), func(t *testing.T) {
				args := driver.ListenArgs{KeyFile: filepath.Join(t.TempDir(), "key"), Room: rendezvous.DefaultRoom, RequireToken: true}
				s := listen(t, c.before, args)
				enter := func(tr *tree) *player {
					pass := admission(t, tr, c.before, s, args.Room)
					pass.Private = true
					return join(t, tr, s, pass)
				}
				m := match{t: t, game: s, a: enter(release), b: enter(ours), path: peer.PathFeed}
				m.meet()
				entity, name := m.spawn(), m.fresh()
				for _, p := range m.both() {
					p.do("SetField", driver.Args{Name: "name", Data: name})
					m.allSeeField(p, "name", name)
				}

				// The next process starts first, to leave the port free for the least time.
				next := start(t, c.after, "Server")
				if !c.crash {
					s.do("Close", driver.Args{})
				}
				s.kill()
				args.Listen = s.Listen
				*s = server{next, ask[driver.Addresses](next, "Listen", args)}

				m.meet()
				m.allSeeGone(entity)
				for _, p := range m.both() {
					m.allSeeField(p, "name", name)
				}
				m.play()
			})
		}
	})
}

// admission has one tree make an identity, and another sign a token for it.
func admission(t *testing.T, owner, signer *tree, s *server, room string) driver.JoinArgs {
	file := filepath.Join(t.TempDir(), "identity")
	id := ask[peer.ID](start(t, owner, "Peer"), "LoadID", file)
	token := ask[string](start(t, signer, "Server"), "Sign", driver.SignArgs{SigningKey: s.SigningKey, Room: room, ID: id})
	return driver.JoinArgs{IdentityFile: file, Token: token}
}

func TestLongTokens(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		trees := []*tree{release, ours}
		// A name that is not in normal form must still admit everyone, to one room.
		for kind, room := range map[string]string{"plain": "arena", "unnormalised": unnormalised} {
			for _, host := range trees {
				for _, signer := range trees {
					parallel(t, fmt.Sprintf("server=%v,signer=%v,room=%s", host, signer, kind), func(t *testing.T) {
						s := listen(t, host, driver.ListenArgs{Room: room, RequireToken: true})
						// Each peer opens an identity file that the other tree made.
						a := join(t, release, s, admission(t, ours, signer, s, room))
						b := join(t, ours, s, admission(t, release, signer, s, room))
						(&match{t: t, game: s, a: a, b: b, path: peer.PathDirect}).meet()

						elsewhere := admission(t, ours, signer, s, "elsewhere")
						for _, tr := range trees {
							if p := knock(t, tr, s, elsewhere); p.Refusal != peer.RefusedToken {
								t.Errorf("%s with another room's token got %+v", p.name, p.Joined)
							}
						}
					})
				}
			}
		}
	})
}
