package rendezvous_test

import (
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func newIdentity(t *testing.T) (peer.Config, peer.ID) {
	cfg := peer.Config{IdentityFile: filepath.Join(t.TempDir(), "identity")}
	id, err := peer.LoadID(cfg.IdentityFile)
	noError(t, err)
	return cfg, id
}

func expectRefusal(t *testing.T, w *simtest.World, h *simnet.Host, cfg peer.Config, reason peer.Refusal, words string) {
	t.Helper()
	start := w.Now()
	_, err := w.TryJoin(h, cfg, predict.Vec3{})
	if !refusedFor(err, reason) || !strings.Contains(err.Error(), words) || w.Now()-start > time.Second {
		t.Errorf("after %v: got %v, want %v with %q", w.Now()-start, err, reason, words)
	}
}

func TestTokens(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Admission: rendezvous.AdmissionConfig{RequireToken: true}}})
	cfg, id := newIdentity(t)
	backend, err := rendezvous.ParseTokenSigner(w.Server.TokenSigner().Export())
	noError(t, err)
	sign := func(id peer.ID, room string, life time.Duration) string {
		token, err := backend.Sign(id, room, w.ServerHost.Wall().Add(life))
		noError(t, err)
		return token
	}
	good := sign(id, rendezvous.DefaultRoom, time.Minute)
	for words, token := range map[string]string{
		"is required":      "",
		"has expired":      sign(id, rendezvous.DefaultRoom, -time.Second),
		"is altered":       good[:14] + strings.Map(func(r rune) rune { return r ^ 1 }, good[14:15]) + good[15:],
		"another room":     sign(id, "lobby", time.Minute),
		"another identity": sign(id^1, rendezvous.DefaultRoom, time.Minute),
	} {
		cfg.Token = token
		expectRefusal(t, w, nil, cfg, peer.RefusedToken, words)
	}
	if got := w.Server.Stats().Refused; got["token_missing"] != 1 || got["token_expired"] != 1 || got["token_invalid"] != 3 {
		t.Errorf("counted %v", got)
	}

	// The player's own clock does not matter, nor does expiry once it is in.
	cfg.Token = good
	p := w.JoinOn(w.NewHost(simnet.HostConfig{WallOffset: 48 * time.Hour}), cfg, predict.Vec3{})
	w.Run(2 * time.Minute)
	w.ServerHost.Crash()
	w.StartServer()
	w.Within(5*time.Second, "reconnecting", func() bool { return w.Server.Stats().Players == 1 })
	noError(t, p.Err())
}

func TestBansHoldOnEveryNode(t *testing.T) {
	cfg, id := newIdentity(t)
	listedCfg, listed := newIdentity(t)
	k := newSimCluster(t, 2, rendezvous.Config{Admission: rendezvous.AdmissionConfig{Banned: map[peer.ID]string{listed: ""}}})
	listedCfg.URL = k.nodes[0].URL("")
	expectRefusal(t, k.World, nil, listedCfg, peer.RefusedBanned, "banned")

	p := k.join(1, 0, cfg)
	k.nodes[0].Ban(id, "cheating")
	k.Within(time.Second, "the ban", func() bool { return refusedFor(p.Err(), peer.RefusedBanned) })
	k.nodes = append(k.nodes, k.start(simnet.HostConfig{}))
	cfg.URL = k.nodes[2].URL("")
	expectRefusal(t, k.World, nil, cfg, peer.RefusedBanned, "cheating")

	k.nodes[2].port.SetSide(1)
	k.Run(10 * time.Second)
	k.nodes[1].Unban(id)
	k.nodes[2].port.SetSide(0)
	k.Run(10 * time.Second)
	k.join(2, 0, cfg)
}

func TestLimits(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{
		Room:      rendezvous.RoomConfig{MaxPlayers: 2},
		Admission: rendezvous.AdmissionConfig{MaxPlayers: 3, MaxRooms: 2},
		Hooks: rendezvous.Hooks{Admit: func(r rendezvous.Request) error {
			if string(r.Profile) == "rude" {
				return errors.New("mind your language")
			}
			return nil
		}},
	}})
	cfg, _ := newIdentity(t)
	expectRefusal(t, w, nil, peer.Config{Profile: []byte("rude")}, peer.RefusedByGame, "mind your language")
	w.Join(cfg, predict.Vec3{})
	second := w.Join(peer.Config{}, predict.Vec3{})
	expectRefusal(t, w, nil, peer.Config{}, peer.RefusedRoomFull, "2 players")
	w.Join(peer.Config{URL: w.Server.URL("b")}, predict.Vec3{})
	expectRefusal(t, w, nil, peer.Config{URL: w.Server.URL("b")}, peer.RefusedServerFull, "3 players")
	w.Join(cfg, predict.Vec3{}) // a player who comes back takes its own place
	second.Close()
	w.Run(time.Second)
	expectRefusal(t, w, nil, peer.Config{URL: w.Server.URL("c")}, peer.RefusedServerFull, "2 rooms")
}

func TestRoomLimitCountsEveryNode(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{Room: rendezvous.RoomConfig{MaxPlayers: 1}})
	k.join(0, 0, peer.Config{})
	expectRefusal(t, k.World, nil, peer.Config{URL: k.nodes[1].URL("")}, peer.RefusedRoomFull, "1 players")
}

func TestLimitsPerAddress(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Admission: rendezvous.AdmissionConfig{MaxPerAddress: 2, JoinRate: 0.1}}})
	router := w.NewRouter(simnet.PortRestricted)
	neighbour := func() *simnet.Host { return router.NewHost(simnet.HostConfig{}) }
	first := w.JoinOn(neighbour(), peer.Config{}, predict.Vec3{})
	w.JoinOn(neighbour(), peer.Config{}, predict.Vec3{})
	expectRefusal(t, w, neighbour(), peer.Config{}, peer.RefusedTooMany, "at most 2")
	w.Join(peer.Config{}, predict.Vec3{})
	first.Close()
	w.Run(time.Second)
	expectRefusal(t, w, neighbour(), peer.Config{}, peer.RefusedAddressRate, "too many joins")
	w.Run(10 * time.Second)
	w.JoinOn(neighbour(), peer.Config{}, predict.Vec3{})
}

func TestIdentityCannotJoinWithoutEnd(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	cfg, _ := newIdentity(t)
	for range 5 {
		w.Join(cfg, predict.Vec3{})
	}
	expectRefusal(t, w, nil, cfg, peer.RefusedIdentityRate, "too often")
	w.Run(5 * time.Second)
	w.Join(cfg, predict.Vec3{})
}

func TestWakingLaptopDoesNotEvictTheDesktop(t *testing.T) {
	for desktopNode := range 2 {
		k := newSimCluster(t, 2, rendezvous.Config{})
		cfg, _ := newIdentity(t)
		laptop := k.join(0, 0, cfg)
		k.Run(time.Second)
		laptop.Host.Sleep(5*time.Minute, true)
		k.Run(4 * time.Minute) // past its grace
		desktop := k.join(desktopNode, 0, cfg)
		k.Run(90 * time.Second)
		if !refusedFor(laptop.Err(), peer.RefusedReplaced) || desktop.Err() != nil {
			t.Errorf("the laptop has %v, and the desktop %v", laptop.Err(), desktop.Err())
		}
	}
}

func TestHooksTellReturningPlayersAndCanBan(t *testing.T) {
	var asked, joined []bool
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Admit:   func(r rendezvous.Request) error { asked = append(asked, r.Returning); return nil },
		Joined:  func(p *rendezvous.Player) { joined = append(joined, p.Returning()) },
		Message: func(p *rendezvous.Player, _ rendezvous.Channel, _ []byte) { p.Ban("spam") },
	}}})
	cfg, _ := newIdentity(t)
	p := w.Join(cfg, predict.Vec3{})
	w.ServerHost.Crash()
	w.StartServer()
	w.Run(5 * time.Second)
	if want := []bool{false, true}; !slices.Equal(asked, want) || !slices.Equal(joined, want) {
		t.Errorf("Admit saw %v, and Joined %v", asked, joined)
	}
	noError(t, p.SendToServer(0, nil))
	w.Within(time.Second, "the ban", func() bool { return refusedFor(p.Err(), peer.RefusedBanned) })
	expectRefusal(t, w, nil, cfg, peer.RefusedBanned, "spam")
}

func TestKickRemovesAPlayerWhomOnlyItsLinksStillShow(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{})
	cheat, near, far := k.join(0, 0, peer.Config{}), k.join(0, 1, peer.Config{}), k.join(1, 2, peer.Config{})
	k.Run(3 * time.Second)
	k.Partition([]*simnet.Host{cheat.Host}, []*simnet.Host{k.nodes[0].host, k.nodes[1].host})
	k.Run(20 * time.Second)
	if !near.Sees(cheat) || !far.Sees(cheat) {
		t.Fatal("its links did not keep it in view")
	}
	k.do(0, func(r *rendezvous.Room) { r.Player(cheat.ID()).Kick("") })
	k.Within(2*time.Second, "its going", func() bool { return !near.Sees(cheat) && !far.Sees(cheat) })
}

func TestRoamingKeepsToTheLimitPerAddress(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Admission: rendezvous.AdmissionConfig{MaxPerAddress: 1}}})
	resident, roamer := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{})
	roamer.Host.SetAddrs(netip.AddrPortFrom(resident.Addr().Addr(), 9))
	w.Run(15 * time.Second)
	if s := w.Server.Stats(); s.Players != 1 || s.Dropped.Limited == 0 {
		t.Fatalf("%+v", s)
	}
	roamer.Host.SetAddrs(w.NewAddr4())
	w.Within(10*time.Second, "coming back", func() bool { return w.Server.Stats().Players == 2 })
}

func TestKickedPlayerWhoMissedTheWordStaysOut(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	p := w.Join(peer.Config{}, predict.Vec3{})
	heal := w.Partition([]*simnet.Host{p.Host}, nil)
	w.Server.Do("", func(r *rendezvous.Room) { r.Player(p.ID()).Kick("idle") })
	w.Run(time.Second)
	heal()
	w.Within(5*time.Second, "the refusal", func() bool { return p.Err() != nil })
	if !strings.Contains(p.Err().Error(), "idle") || w.Server.Stats().Players != 0 {
		t.Fatalf("got %v", p.Err())
	}
}
