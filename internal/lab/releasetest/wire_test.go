package releasetest

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/throngnet/throng/internal/lab/releasetest/driver"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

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

// startCluster returns a match with a player on each of two nodes. Player a is on
// the first node, which runs the game.
func startCluster(t *testing.T, first, second, a, b *tree, path peer.Path) *match {
	args := driver.ListenArgs{KeyFile: filepath.Join(t.TempDir(), "key"), ClusterListen: anyPort}
	m := &match{t: t, game: listen(t, first, args), path: path}
	m.a = join(t, a, m.game, by(path))
	m.game.sees("itself running the game", func(r driver.Room) bool { return r.RunsGame })
	args.ClusterJoin = []string{m.game.Cluster}
	node := listen(t, second, args)
	node.sees("the other node", func(r driver.Room) bool { return r.Ready && r.Nodes == 2 })
	m.b = join(t, b, node, by(path))
	return m
}

func TestLongCluster(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		for _, c := range []struct {
			first, second, a, b *tree
			path                peer.Path
		}{
			{release, ours, release, ours, peer.PathFeed},
			{release, ours, ours, release, peer.PathDirect},
			{ours, release, ours, release, peer.PathDirect},
			{ours, release, release, ours, peer.PathFeed},
		} {
			parallel(t, fmt.Sprintf("nodes=%v+%v,peers=%v+%v,%v", c.first, c.second, c.a, c.b, c.path), func(t *testing.T) {
				m := startCluster(t, c.first, c.second, c.a, c.b, c.path)
				m.play()
				m.end(m.b, m.a)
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
		for kind, room := range map[string]string{"plain": "arena", "unnormalised": "cafe\u0301 "} {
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
