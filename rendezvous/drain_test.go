package rendezvous_test

import (
	"encoding/binary"
	"errors"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func numbered(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

// Messages run all the while from each player to the next, to the server, and back.
func TestRollingRestartLosesNoPlayerAndNoMessage(t *testing.T) {
	atServer := map[peer.ID]int{}
	k := newSimCluster(t, 3, rendezvous.Config{Hooks: rendezvous.Hooks{
		Message: func(p *rendezvous.Player, _ rendezvous.Channel, data []byte) {
			if n := int(binary.BigEndian.Uint32(data)); n != atServer[p.ID()] {
				t.Errorf("the server got message %d in place of %d", n, atServer[p.ID()])
			}
			atServer[p.ID()]++
			noError(t, p.Send(1, data))
		},
		Unconfirmed: func(*rendezvous.Player, rendezvous.Channel, []byte) {
			t.Error("a message from the server is unconfirmed")
		},
	}})
	players := k.spread(8)
	sent, sending := 0, true
	k.Every(100*time.Millisecond, func() {
		if !sending {
			return
		}
		for i, p := range players {
			noError(t, p.Send(players[(i+1)%len(players)].ID(), 0, numbered(sent)), p.SendToServer(0, numbered(sent)))
		}
		sent++
	})
	for i := range k.nodes {
		k.Run(time.Second)
		k.drain(i)
		k.restart(i)
	}
	sending = false
	k.Run(5 * time.Second)
	k.nobodyVanished(players)
	for i, p := range players {
		var next [2]int
		for _, e := range p.Got(peer.EventMessage) {
			if n := int(binary.BigEndian.Uint32(e.Data)); n != next[e.Channel] {
				t.Fatalf("player %d got message %d in place of %d on channel %d", i, n, next[e.Channel], e.Channel)
			}
			next[e.Channel]++
		}
		if next != [2]int{sent, sent} || atServer[p.ID()] != sent || len(p.Got(peer.EventUnconfirmed))+len(p.Got(peer.EventDisconnected)) > 0 {
			t.Errorf("player %d: of %d messages it got %v and the server %d; unconfirmed %v, disconnected %v",
				i, sent, next, atServer[p.ID()], p.Got(peer.EventUnconfirmed), p.Got(peer.EventDisconnected))
		}
	}
}

func TestShutdownOfALoneServerDeliversItsLastWords(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	p := w.Join(peer.Config{}, predict.Vec3{})
	w.Server.Do("", func(r *rendezvous.Room) { noError(t, r.Player(p.ID()).Send(0, make([]byte, 20_000))) })
	noError(t, w.Server.Shutdown(t.Context()))
	w.Run(time.Second)
	if len(p.Got(peer.EventMessage)) != 1 || w.Server.Stats().Ready {
		t.Fatalf("events %v, ready %v", p.Log, w.Server.Stats().Ready)
	}
}

func TestAnotherNodeTakesOverTheGame(t *testing.T) {
	for _, crash := range []bool{false, true} {
		ticks, tookOver := map[*rendezvous.Room]int{}, 0
		var monster peer.ID
		k := newSimCluster(t, 3, rendezvous.Config{
			Cluster: rendezvous.ClusterConfig{TookOver: func(*rendezvous.Room) { tookOver++ }},
			Hooks: rendezvous.Hooks{
				Opened: func(r *rendezvous.Room) {
					noError(t, r.SetField("wave", []byte("1")))
					if e, err := r.Spawn(rendezvous.EntitySpec{}); err == nil {
						monster = e.ID()
					} else if !errors.Is(err, rendezvous.ErrOtherNode) {
						t.Error(err)
					}
				},
				Tick: func(r *rendezvous.Room, elapsed time.Duration) {
					ticks[r]++
					e, _ := r.Entity(monster)
					s := e.State()
					s.Pos.Y += elapsed.Seconds()
					noError(t, e.Move(s))
				},
				Message: func(from *rendezvous.Player, ch rendezvous.Channel, data []byte) {
					r := from.Room()
					if !r.RunsGame() {
						noError(t, r.Forward(from, ch, data))
						return
					}
					e, _ := r.Entity(monster)
					noError(t, e.SetField("name", data), r.SetField("wave", []byte("2")))
				},
			},
		})
		for _, n := range k.nodes {
			n.host.Every(4*time.Millisecond, n.host.Wake) // as the real transport does for a batch
		}
		players := []*simtest.Player{k.join(0, 0, peer.Config{}), k.join(1, 1, peer.Config{})}
		noError(t, players[1].SendToServer(0, []byte("Grendel")))
		k.Run(time.Second)
		players = append(players, k.join(2, 2, peer.Config{}))
		check := func(when string, runners int) {
			k.Run(time.Second)
			for i, p := range players {
				before := p.Entities(nil)
				k.Run(time.Second)
				after := p.Entities(nil)
				if len(before) != 1 || len(after) != 1 || after[0].Updates-before[0].Updates < 28 ||
					!hasField(p, monster, "name", "Grendel")() || !hasField(p, 0, "wave", "2")() {
					t.Fatalf("crash %v, %s: player %d sees %+v, then %+v", crash, when, i, before, after)
				}
			}
			if len(ticks) != runners || tookOver != runners-1 {
				t.Fatalf("crash %v, %s: %d nodes have ticked, and %d took over", crash, when, len(ticks), tookOver)
			}
		}
		check("at first", 1)
		if crash {
			k.crash(0)
			k.Run(8 * time.Second)
		} else {
			k.drain(0)
		}
		check("afterwards", 2)
		k.nobodyVanished(players)
	}
}
