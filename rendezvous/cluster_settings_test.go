package rendezvous_test

import (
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

// add starts a node whose settings differ from the others'.
func (k *simCluster) add(change func(*rendezvous.Config)) *simNode {
	defer func(cfg rendezvous.Config) { k.cfg = cfg }(k.cfg)
	change(&k.cfg)
	n := k.start(simnet.HostConfig{})
	k.nodes = append(k.nodes, n)
	return n
}

var misfits = map[string]struct {
	change  func(*rendezvous.Config)
	refusal peer.Refusal
}{
	"another version": {func(c *rendezvous.Config) { c.GameVersion = "2" }, peer.RefusedGameVersion},
	"tokens":          {func(c *rendezvous.Config) { c.Admission.RequireToken = true }, peer.RefusedToken},
}

func (k *simCluster) crowdOn(node int) (players []*simtest.Player) {
	for i := range 12 {
		players = append(players, k.join(node, float64(i), peer.Config{GameVersion: "1"}))
	}
	k.Run(time.Second)
	return players
}

func TestPlayersWhoMoveTryPastANodeThatRefusesThem(t *testing.T) {
	for name, misfit := range misfits {
		// A misfit that knows of the third node says to try that. Otherwise the peers must see to it.
		for _, knows := range []bool{true, false} {
			k := newSimCluster(t, 2, rendezvous.Config{GameVersion: "1"})
			odd := k.add(misfit.change)
			players := k.crowdOn(0)
			if knows {
				k.drain(0)
			} else {
				k.crash(0)
				odd.port.SetSide(1)
				k.nodes[1].host.Stall(10 * time.Second) // For a round or two, only the misfit answers.
			}
			k.Within(30*time.Second, name, func() bool { return k.nodes[1].Stats().Players == len(players) })
			refused := odd.Stats().Refused
			if pointed, all := refused["other_node"], odd.Stats().Refusals; all == 0 || knows != (pointed == all) {
				t.Errorf("%s, and it knows %v: it refused %v", name, knows, refused)
			}
		}
	}
}

func TestPlayersWhomNoNodeWillTakeAreToldWhy(t *testing.T) {
	for name, misfit := range misfits {
		k := newSimCluster(t, 1, rendezvous.Config{GameVersion: "1"})
		odd := k.add(misfit.change)
		players := k.crowdOn(0)

		// A newcomer tries each host of its URL, and does not wait long for one that is silent.
		hosts := func(other string) string { return strings.Replace(odd.URL(""), "://", "://"+other+",", 1) }
		for range 4 {
			players = append(players, k.Join(peer.Config{GameVersion: "1", URL: hosts(k.nodes[0].Addr().String())}, predict.Vec3{}))
			expectRefusal(t, k.World, nil, peer.Config{GameVersion: "1", URL: hosts(k.NewAddr4().String())}, misfit.refusal, "")
		}
		k.Run(time.Second)
		k.drain(0)
		k.Within(30*time.Second, name, func() bool {
			return !slices.ContainsFunc(players, func(p *simtest.Player) bool { return !refusedFor(p.Err(), misfit.refusal) })
		})
	}
}

func TestNodesWarnOfEachSettingThatDiffers(t *testing.T) {
	var log logBook
	rules := map[string]rendezvous.FieldRule{"hp": {ServerOnly: true}, "name": {Roster: true}, "x": {}}
	k := newSimCluster(t, 1, rendezvous.Config{Logger: log.logger(), Room: rendezvous.RoomConfig{Fields: rules}})
	quiet := func(c *rendezvous.Config) { c.Logger = nil }
	k.add(func(c *rendezvous.Config) {
		quiet(c)
		c.Admission.MaxPlayers, c.Grace = 5, time.Minute // One is each node's own, and the other the default.
	})
	if k.Run(5 * time.Second); log.String() != "" || k.nodes[0].Stats().Cluster.Differing != 0 {
		t.Fatalf("nodes that agree logged:\n%s", &log)
	}
	k.add(func(c *rendezvous.Config) {
		quiet(c)
		c.GameVersion, c.Admission.RequireToken, c.Grace, c.Space.Unit = "2", true, time.Second, 0.01
		c.Room.SpeedLimit, c.Room.Entities.Rate, c.Room.Fields = 30, 10, map[string]rendezvous.FieldRule{"hp": {}}
		c.Hooks.Joined = func(*rendezvous.Player) {}
	})
	k.Run(5 * time.Second)
	want := []string{
		`GameVersion its_value=2 our_value=""`, "Admission.RequireToken", "Grace its_value=1s our_value=1m0s", "Space",
		"Room.SpeedLimit", "Room.Entities its_value={Rate:10}", "Room.Fields", "Hooks.Joined its_value=set",
	}
	for _, setting := range want {
		if !strings.Contains(log.String(), "setting="+setting) {
			t.Errorf("no warning of %s", setting)
		}
	}
	if n := k.nodes[0].Stats().Cluster.Differing; n != 1 || strings.Count(log.String(), "\n") != len(want) {
		t.Errorf("%d nodes differ, and the log has:\n%s", n, &log)
	}
}

func TestNodesWarnOnceWhileTheirClocksDiffer(t *testing.T) {
	var log logBook
	k := newSimCluster(t, 1, rendezvous.Config{Logger: log.logger()})
	other := k.add(func(c *rendezvous.Config) { c.Logger = nil })
	expect := func(when string, warnings, differing int) {
		k.Run(10 * time.Second)
		if n := k.nodes[0].Stats().Cluster.Differing; n != differing || strings.Count(log.String(), "wall clock") != warnings {
			t.Fatalf("%s, %d nodes differ, and the log has:\n%s", when, n, &log)
		}
	}
	k.nodes[0].host.Stall(4 * time.Second)
	expect("after readings that were late", 0, 0)
	other.host.StepWall(-5 * time.Minute)
	if expect("with a clock behind", 1, 1); !strings.Contains(log.String(), "ahead_by=-5m0s") {
		t.Errorf("the warning is %s", &log)
	}
	other.host.StepWall(5 * time.Minute)
	expect("once it is set right", 1, 0)
}

func TestAMessageThatCrossesADepartureComesBack(t *testing.T) {
	for name, leave := range map[string]func(*rendezvous.Player){
		"kick": func(p *rendezvous.Player) { p.Kick("out") },
		"ban":  func(p *rendezvous.Player) { p.Ban("out") },
	} {
		var returned []any
		k := newSimCluster(t, 2, rendezvous.Config{Hooks: rendezvous.Hooks{
			Joined: func(p *rendezvous.Player) { p.Data = "its data" },
			Unconfirmed: func(p *rendezvous.Player, _ rendezvous.Channel, data []byte) {
				returned = append(returned, p.ID(), p.Data, string(data))
			},
		}})
		id := k.spread(2)[1].ID()
		k.do(0, func(r *rendezvous.Room) { noError(t, r.Player(id).Send(0, []byte("late"))) })
		k.do(1, func(r *rendezvous.Room) { leave(r.Player(id)) })
		if k.Run(time.Second); !slices.Equal(returned, []any{id, "its data", "late"}) {
			t.Errorf("after a %s, %v came back", name, returned)
		}
	}
}

// The player is the last on its node, which could close the room before the message comes.
func TestAMessageAfterAKickComesBackFromASlowNode(t *testing.T) {
	for _, latency := range []time.Duration{time.Millisecond, 200 * time.Millisecond, 1500 * time.Millisecond} {
		for kicker := range 2 {
			var returned []string
			k := newSimCluster(t, 2, rendezvous.Config{Hooks: rendezvous.Hooks{
				Unconfirmed: func(_ *rendezvous.Player, _ rendezvous.Channel, data []byte) {
					returned = append(returned, string(data))
				},
			}})
			id := k.spread(2)[1].ID()
			k.Run(time.Minute)
			k.hub.Latency = latency
			k.do(kicker, func(r *rendezvous.Room) { r.Player(id).Kick("out") })
			k.Run(latency * 9 / 10)
			k.do(0, func(r *rendezvous.Room) { noError(t, r.Player(id).Send(0, []byte("late"))) })
			if k.Run(5 * time.Second); !slices.Equal(returned, []string{"late"}) {
				t.Errorf("with nodes %v apart and a kick by node %d, %q came back", latency, kicker, returned)
			}
		}
	}
}
