//go:build js

package main

import (
	"syscall/js"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// binding is one peer's methods, and the memory that they use again in each frame.
type binding struct {
	*peer.Peer
	players  []peer.Player
	entities []peer.Entity
	events   []peer.Event
	rows     []row
}

// args are the arguments of a call.
type args []js.Value

// id reads an ID, whose form throng.js has checked.
func (a args) id(i int) (id peer.ID) {
	_ = id.UnmarshalText([]byte(a[i].String()))
	return id
}

func (a args) vec(i int) predict.Vec3 {
	return predict.Vec3{X: a[i].Float(), Y: a[i+1].Float(), Z: a[i+2].Float()}
}

// bind returns the object that throng.js wraps.
func bind(p *peer.Peer) object {
	b, methods := &binding{Peer: p}, object{"id": p.ID().String()}
	var funcs []js.Func
	add := func(name string, method func(args) any) {
		f := js.FuncOf(func(_ js.Value, a []js.Value) any { return method(a) })
		methods[name], funcs = f, append(funcs, f)
	}
	for name, command := range b.commands() {
		add(name, func(a args) any { return result(nil, command(a)) })
	}
	for name, query := range b.queries() {
		add(name, query)
	}
	add("close", func(a args) any {
		go func() { // A call from JavaScript must not wait, and this waits for the goodbye.
			a[0].Invoke(result(nil, p.Close()))
			for _, f := range funcs {
				f.Release()
			}
		}()
		return nil
	})
	return methods
}

func (b *binding) commands() map[string]func(args) error {
	always := func(f func(args)) func(args) error {
		return func(a args) error {
			f(a)
			return nil
		}
	}
	return map[string]func(args) error{
		"setState": func(a args) error {
			if a[1].IsUndefined() {
				return b.SetState(readState(a[0]))
			}
			return b.SetStateAt(readState(a[0]), roomTime(a[1]))
		},
		"teleport": func(a args) error { return b.Teleport(readState(a[0])) },
		"setStateOn": func(a args) error {
			world, err := b.SetStateOn(a.id(0), readState(a[1]))
			writeRows(a[1], rowOf(&world))
			return err
		},
		"setField":    func(a args) error { return b.SetField(a[0].String(), goBytes(a[1])) },
		"appendField": func(a args) error { return b.AppendField(a[0].String(), goBytes(a[1]), a[2].Int()) },
		"act":         func(a args) error { return b.Act(a.id(0), goBytes(a[1])) },
		"actAround":   func(a args) error { return b.ActAround(a[0].Float(), goBytes(a[1])) },
		"cue":         func(a args) error { return b.Cue(a[0].Float(), goBytes(a[1])) },
		"send": func(a args) error {
			if a.id(0) == 0 {
				return b.SendToServer(peer.Channel(a[1].Int()), goBytes(a[2]))
			}
			return b.Send(a.id(0), peer.Channel(a[1].Int()), goBytes(a[2]))
		},
		"sendUnreliable":      func(a args) error { return b.SendUnreliable(a.id(0), goBytes(a[1])) },
		"setWeight":           func(a args) error { return b.SetWeight(a.id(0), a[1].Float()) },
		"setAimRange":         func(a args) error { return b.SetAimRange(a[0].Float()) },
		"setViewRadius":       func(a args) error { return b.SetViewRadius(a[0].Float()) },
		"setSize":             func(a args) error { return b.SetSize(a[0].Float()) },
		"setCamera":           func(a args) error { return b.SetCamera(peer.Camera{Pos: a.vec(0), Dir: a.vec(3), FOV: a[6].Float()}) },
		"clearCamera":         always(func(args) { b.ClearCamera() }),
		"setSpectator":        always(func(a args) { b.SetSpectator(a[0].Bool()) }),
		"setStateEvents":      always(func(a args) { b.SetStateEvents(a[0].Bool()) }),
		"setQuickCorrections": always(func(a args) { b.SetQuickCorrections(a[0].Bool()) }),
		"block":               always(func(a args) { b.Block(a.id(0)) }),
		"unblock":             always(func(a args) { b.Unblock(a.id(0)) }),
		"target": always(func(a args) {
			ids := make([]peer.ID, len(a))
			for i := range a {
				ids[i] = a.id(i)
			}
			b.Target(ids...)
		}),
		"error": func(args) error { return b.Err() },
	}
}

func (b *binding) queries() map[string]func(args) any {
	return map[string]func(args) any{
		"now":     func(args) any { return millis(time.Duration(b.Now())) },
		"team":    func(args) any { return int(b.Team()) },
		"resumed": func(args) any { return b.Resumed() },
		"players": func(a args) any {
			b.players, b.rows = b.PlayersAt(b.players[:0], b.timeOrNow(a[1])), b.rows[:0]
			for i := range b.players {
				b.rows = append(b.rows, playerRow(&b.players[i]))
			}
			return writeRows(a[0], b.rows...)
		},
		"entities": func(a args) any {
			b.entities, b.rows = b.EntitiesAt(b.entities[:0], b.timeOrNow(a[1])), b.rows[:0]
			for i := range b.entities {
				b.rows = append(b.rows, entityRow(&b.entities[i]))
			}
			return writeRows(a[0], b.rows...)
		},
		"player": func(a args) any {
			if p, ok := b.Player(a.id(1)); ok {
				return writeRows(a[0], playerRow(&p))
			}
			return 0
		},
		"entity": func(a args) any {
			if e, ok := b.Entity(a.id(1)); ok {
				return writeRows(a[0], entityRow(&e))
			}
			return 0
		},
		"link": func(a args) any {
			if link, ok := b.Link(a.id(0)); ok {
				return object{"tier": int(link.Tier), "hz": link.Hz}
			}
			return js.Undefined()
		},
		"drawnAt": func(a args) any {
			s, ok := b.DrawnAt(a.id(0), roomTime(a[1]))
			writeRows(a[2], rowOf(&s))
			return ok
		},
		"field": func(a args) any {
			if value, ok := b.Field(a.id(0), a[1].String()); ok {
				return jsBytes(value)
			}
			return js.Undefined()
		},
		"fields": func(a args) any {
			return list(b.Fields(nil, a.id(0)), func(f *peer.Field) any { return []any{f.Name, jsBytes(f.Value)} })
		},
		"roster": func(args) any {
			return list(b.Roster(nil), func(m *peer.Member) any {
				return object{"id": m.ID.String(), "team": int(m.Team), "spectator": m.Spectator}
			})
		},
		"events": func(args) any {
			b.events = b.Events(b.events[:0])
			return list(b.events, eventOf)
		},
		"stats": func(args) any {
			s := b.Stats()
			return object{
				"connected": s.Connected, "rtt": millis(s.RTT), "shown": s.Shown, "population": s.Population, "queued": s.Queued,
				"upBytesPerSecond": s.Up.ByteRate, "downBytesPerSecond": s.Down.ByteRate,
			}
		},
	}
}

func (b *binding) timeOrNow(at js.Value) peer.RoomTime {
	if at.IsUndefined() {
		return b.Now()
	}
	return roomTime(at)
}

func list[T any](items []T, convert func(*T) any) []any {
	out := make([]any, len(items))
	for i := range items {
		out[i] = convert(&items[i])
	}
	return out
}

func eventOf(e *peer.Event) any {
	o := object{"kind": e.Kind.String(), "id": e.ID.String(), "time": millis(time.Duration(e.Time))}
	switch e.Kind {
	case peer.EventExited:
		o["removed"] = e.Removed
	case peer.EventField, peer.EventMisbehaved:
		o["name"] = e.Name
	case peer.EventAction, peer.EventUnreliable:
		o["data"] = jsBytes(e.Data)
	case peer.EventCue:
		o["data"], o["count"] = jsBytes(e.Data), e.Count
	case peer.EventMessage, peer.EventUnconfirmed:
		o["data"], o["channel"] = jsBytes(e.Data), int(e.Channel)
	case peer.EventTeleported, peer.EventState:
		s := &e.State
		o["state"] = object{
			"x": s.Pos.X, "y": s.Pos.Y, "z": s.Pos.Z, "vx": s.Vel.X, "vy": s.Vel.Y, "vz": s.Vel.Z,
			"yaw": s.Yaw, "pitch": s.Pitch, "flags": int(s.Flags), "extra": jsBytes(s.Extra.Bytes()),
		}
	}
	return o
}
