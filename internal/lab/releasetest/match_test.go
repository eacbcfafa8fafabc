package releasetest

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/releasetest/driver"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// A match is two players in one room. Its methods each try one part of the protocol.
type match struct {
	t *testing.T
	// game is the server that runs the room's game.
	game *server
	a, b *player
	path peer.Path
	// serial makes every value new, so that an earlier one cannot pass for it.
	serial int
}

func (m *match) play() {
	m.meet()
	for _, step := range []func(p, other *player){
		m.states, m.actions, m.messages, m.ownFields, m.serverFields, m.rapidFields, m.teamFields, m.teleports,
	} {
		step(m.a, m.b)
		step(m.b, m.a)
	}
	m.roomFields()
	m.entities()
}

func (m *match) both() []*player { return []*player{m.a, m.b} }

func (m *match) fresh() []byte {
	m.serial++
	return fmt.Appendf(nil, "value %d", m.serial)
}

// spot returns a new place near the origin.
func (m *match) spot() predict.Vec3 {
	m.serial++
	return predict.Vec3{X: float64(m.serial%7) * 2, Y: float64(m.serial%11) * -2, Z: 1.5}
}

func near(a, b predict.Vec3) bool { return a.Sub(b).Len() < 0.1 }

func (m *match) meet() {
	for p, other := range map[*player]*player{m.a: m.b, m.b: m.a} {
		p.sees(fmt.Sprintf("the other by the path %v, and both on the roster", m.path), func(v driver.View) bool {
			seen, ok := v.Players[other.ID]
			return v.Connected && ok && seen.Path == m.path && len(v.Roster) == 2 &&
				v.Roster[0].ID == min(p.ID, other.ID) && v.Roster[1].ID == max(p.ID, other.ID)
		})
		p.seesEvent(peer.EventEntered, other.ID)
	}
	m.game.sees("both players, and itself running the game", func(r driver.Room) bool { return r.RunsGame && len(r.States) == 2 })
}

func (m *match) states(p, other *player) {
	running := predict.State{Pos: m.spot(), Vel: predict.Vec3{X: 1, Y: -0.5}}
	p.do("SetState", driver.Args{State: running})
	other.sees("a runner", func(v driver.View) bool {
		seen := v.Players[p.ID]
		return near(seen.Vel, running.Vel) && seen.Pos.X > running.Pos.X+0.2
	})

	extra, err := predict.NewExtra(m.fresh())
	check(m.t, err)
	still := predict.State{Pos: m.spot(), Yaw: 1, Pitch: -0.5, Flags: 0xa5, Extra: extra}
	p.do("SetState", driver.Args{State: still})
	other.sees(fmt.Sprintf("the state %+v by the path %v", still, m.path), func(v driver.View) bool {
		seen := v.Players[p.ID]
		return seen.Path == m.path && near(seen.Pos, still.Pos) && near(seen.Vel, still.Vel) &&
			math.Abs(seen.Yaw-still.Yaw) < 0.05 && math.Abs(seen.Pitch-still.Pitch) < 0.05 &&
			seen.Flags == still.Flags && bytes.Equal(seen.Extra.Bytes(), extra.Bytes())
	})
	m.game.sees("the player's place", func(r driver.Room) bool { return near(r.States[p.ID].Pos, still.Pos) })
}

// persist repeats an attempt at something that the protocol may lose. The attempt
// returns the condition of its success.
func (m *match) persist(what string, attempt func() func() bool) {
	m.t.Helper()
	const attempts = 5
	for range attempts {
		if poll(patience/attempts, attempt()) {
			return
		}
	}
	m.t.Fatalf("%s was lost %d times running", what, attempts)
}

func (m *match) actions(p, other *player) {
	m.persist("an action from "+p.name, func() func() bool {
		shot := m.fresh()
		p.do("Act", driver.Args{ID: other.ID, Data: shot})
		return func() bool { return hasAction(other.view().Events, p.ID, shot) }
	})
	m.persist("an action around "+p.name, func() func() bool {
		blast := m.fresh()
		p.do("ActAround", driver.Args{Data: blast})
		return func() bool {
			room := ask[driver.Room](p.home.process, "Room", driver.None{})
			return hasAction(room.Heard, p.ID, blast) && hasAction(other.view().Events, p.ID, blast)
		}
	})
	m.persist("the server's action to "+p.name, func() func() bool {
		thunder := m.fresh()
		m.game.do("ActAround", driver.Args{Data: thunder})
		return func() bool { return hasAction(p.view().Events, 0, thunder) }
	})
}

func (m *match) messages(p, other *player) {
	const channel = 3
	// The long one takes several packets.
	sent := [][]byte{m.fresh(), bytes.Repeat(m.fresh(), 300), m.fresh()}
	for _, data := range sent {
		p.do("Send", driver.Args{ID: other.ID, Channel: channel, Data: data})
		p.do("Send", driver.Args{Channel: channel, Data: data})
		m.game.do("Send", driver.Args{ID: p.ID, Channel: channel, Data: data})
	}
	arrived := func(events []peer.Event, from peer.ID) bool {
		got := only(events, peer.EventMessage, from)
		first := slices.IndexFunc(got, func(e peer.Event) bool { return bytes.Equal(e.Data, sent[0]) })
		return first >= 0 && slices.EqualFunc(got[first:], sent, func(e peer.Event, data []byte) bool {
			return e.Channel == channel && bytes.Equal(e.Data, data)
		})
	}
	other.sees("the player's messages, once and in order", func(v driver.View) bool { return arrived(v.Events, p.ID) })
	m.game.sees("the player's messages, once and in order", func(r driver.Room) bool { return arrived(r.Heard, p.ID) })
	p.sees("the server's messages, once and in order", func(v driver.View) bool { return arrived(v.Events, 0) })
}

func (m *match) serverSeesField(owner *player, name string, want []byte) {
	m.t.Helper()
	await(m.game.process, "Field", driver.Args{ID: owner.ID, Name: name}, fmt.Sprintf("field %q as %.40q", name, want),
		func(got string) bool { return got == string(want) })
}

// allSeeField waits until the server and both players agree on a player's field.
func (m *match) allSeeField(owner *player, name string, want []byte) {
	m.t.Helper()
	m.serverSeesField(owner, name, want)
	for _, p := range m.both() {
		p.seesField(owner.ID, name, string(want))
	}
}

func (m *match) ownFields(p, other *player) {
	for _, value := range [][]byte{m.fresh(), bytes.Repeat(m.fresh(), 200), nil, m.fresh()} {
		p.do("SetField", driver.Args{Name: "name", Data: value})
		m.allSeeField(p, "name", value)
	}
	other.seesEvent(peer.EventField, p.ID)
}

// serverFields has the server and the owner write one field in turn. An owner shows
// its own write until the server confirms it, so this fails if the two disagree on how.
func (m *match) serverFields(p, _ *player) {
	for _, writer := range []*process{p.process, m.game.process, p.process, p.home.process} {
		value := m.fresh()
		writer.do("SetField", driver.Args{ID: p.ID, Name: "title", Data: value})
		m.allSeeField(p, "title", value)
	}
	m.game.do("SetField", driver.Args{ID: p.ID, Name: "title"})
	m.allSeeField(p, "title", nil)

	value := m.fresh()
	m.game.do("SetField", driver.Args{ID: p.ID, Name: driver.ServerField, Data: value})
	m.allSeeField(p, driver.ServerField, value)
	if p.try("SetField", driver.Args{Name: driver.ServerField, Data: m.fresh()}, new(driver.None)) == nil {
		m.t.Fatalf("%s may write a field of the server's", p.name)
	}
}

func (m *match) rapidFields(p, _ *player) {
	var value []byte
	for range 40 {
		value = m.fresh()
		p.do("SetField", driver.Args{Name: "ammo", Data: value})
		time.Sleep(5 * time.Millisecond)
	}
	m.allSeeField(p, "ammo", value)

	// No write of the burst may be left waiting, to hide the server's.
	value = m.fresh()
	m.game.do("SetField", driver.Args{ID: p.ID, Name: "ammo", Data: value})
	m.allSeeField(p, "ammo", value)
}

func (m *match) setTeam(p *player, team peer.Team) {
	m.game.do("SetTeam", driver.Args{ID: p.ID, Team: team})
	for _, viewer := range m.both() {
		viewer.sees(fmt.Sprintf("%v in team %d", p.ID, team), func(v driver.View) bool {
			return slices.Contains(v.Roster, peer.Member{ID: p.ID, Team: team}) &&
				(viewer == p && v.Team == team || v.Players[p.ID].Team == team)
		})
	}
}

func (m *match) teamFields(p, other *player) {
	m.setTeam(p, 1)
	m.setTeam(other, 2)
	secret, public := m.fresh(), m.fresh()
	for _, name := range []string{driver.TeamField, driver.OwnerField} {
		p.do("SetField", driver.Args{Name: name, Data: secret})
		m.serverSeesField(p, name, secret)
		p.seesField(p.ID, name, string(secret))
	}
	// Once a later field has come, so would the secrets have.
	p.do("SetField", driver.Args{Name: "name", Data: public})
	m.allSeeField(p, "name", public)
	other.seesField(p.ID, driver.TeamField, "")

	m.setTeam(other, 1)
	other.seesField(p.ID, driver.TeamField, string(secret))
	other.seesField(p.ID, driver.OwnerField, "")
}

func (m *match) teleports(p, other *player) {
	for _, mover := range []*process{m.game.process, p.process} {
		to := predict.State{Pos: m.spot()}
		mover.do("Teleport", driver.Args{ID: p.ID, State: to})
		other.sees("a teleport by "+mover.name, func(v driver.View) bool { return near(v.Players[p.ID].Pos, to.Pos) })
		if mover != p.process {
			p.sees("its own teleport", func(v driver.View) bool {
				return slices.ContainsFunc(v.Events, func(e peer.Event) bool {
					return e.Kind == peer.EventTeleported && near(e.State.Pos, to.Pos)
				})
			})
		}
	}
}

func (m *match) roomFields() {
	for _, value := range [][]byte{m.fresh(), nil, m.fresh()} {
		m.game.do("SetField", driver.Args{Name: "score", Data: value})
		for _, p := range m.both() {
			p.seesField(0, "score", string(value))
		}
	}
}

func (m *match) allSeeEntity(id peer.ID, want predict.State) {
	for _, p := range m.both() {
		p.sees(fmt.Sprintf("entity %v as %+v", id, want), func(v driver.View) bool {
			e := v.Entities[id]
			return e.Kind == driver.EntityKind && near(e.Vel, want.Vel) && (want.Vel.Len() > 0 || near(e.Pos, want.Pos))
		})
	}
}

func (m *match) spawn() peer.ID {
	state, value := predict.State{Pos: m.spot()}, m.fresh()
	id := ask[peer.ID](m.game.process, "Spawn", driver.Args{State: state, Name: "hp", Data: value})
	m.allSeeEntity(id, state)
	for _, p := range m.both() {
		p.seesField(id, "hp", string(value))
		p.seesEvent(peer.EventEntered, id)
	}
	return id
}

func (m *match) allSeeGone(id peer.ID) {
	for _, p := range m.both() {
		p.sees("an entity go", func(v driver.View) bool { return v.Entities[id].ID == 0 })
		p.seesEvent(peer.EventExited, id)
	}
}

func (m *match) entities() {
	survivor := m.spawn()
	m.persist("the action before a removal", func() func() bool {
		id, death := m.spawn(), m.fresh()
		m.game.do("Kill", driver.Args{ID: id, Name: "hp", Data: death})
		m.allSeeGone(id)
		return func() bool { return hasAction(m.a.view().Events, 0, death) && hasAction(m.b.view().Events, 0, death) }
	})
	// The feed must still be in step after a removal.
	m.steer(survivor)
}

// steer moves an entity, and changes its field.
func (m *match) steer(id peer.ID) {
	for _, state := range []predict.State{{Pos: m.spot(), Vel: predict.Vec3{Y: 1}}, {Pos: m.spot()}} {
		m.game.do("Move", driver.Args{ID: id, State: state})
		m.allSeeEntity(id, state)
	}
	for _, value := range [][]byte{m.fresh(), nil} {
		m.game.do("SetField", driver.Args{ID: id, Name: "hp", Data: value})
		for _, p := range m.both() {
			p.seesField(id, "hp", string(value))
		}
	}
}

// end kicks one player, and has the other leave.
func (m *match) end(kicked, other *player) {
	m.game.do("Kick", driver.Args{ID: kicked.ID, Name: "too loud"})
	kicked.sees("why it was kicked", func(v driver.View) bool {
		return v.Refused == peer.RefusedError{Reason: peer.RefusedKicked, Text: "too loud"}
	})
	kicked.seesEvent(peer.EventClosed, 0)
	other.seesEvent(peer.EventLeft, kicked.ID)
	other.sees("an empty room", func(v driver.View) bool { return len(v.Players) == 0 && len(v.Roster) == 1 })
	other.do("Close", driver.Args{})
	other.home.sees("everyone leave", func(r driver.Room) bool { return len(r.States) == 0 })
}
