package main

// #include "exports.h"
import "C"

import "github.com/throngnet/throng/peer"

func cPlayer(p *peer.Player) C.throng_player {
	return C.throng_player{
		tier: C.uint8_t(p.Tier), path: C.uint8_t(p.Path), team: C.uint16_t(p.Team), id: C.throng_id(p.ID),
		age: C.double(p.Age.Seconds()), updates: C.uint32_t(p.Updates), state: cState(&p.State), parent: C.throng_id(p.Parent),
	}
}

//export throng_players
func throng_players(h C.throng_peer, at C.throng_time, first *C.throng_player, capacity C.size_t, count *C.size_t) C.throng_status {
	out := array[C.throng_player]{"players", first, capacity, count}.empty()
	return with(h, func(s *session) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if at == 0 {
			s.players = s.peer.Players(s.players[:0])
		} else {
			s.players = s.peer.PlayersAt(s.players[:0], peer.RoomTime(at))
		}
		return out.fill(len(s.players), func(i int) C.throng_player { return cPlayer(&s.players[i]) })
	})
}

//export throng_get_player
func throng_get_player(h C.throng_peer, id C.throng_id, out *C.throng_player) C.throng_status {
	return with(h, func(s *session) error {
		p, ok := s.peer.Player(peer.ID(id))
		if !ok {
			return errNone
		}
		return store(out, "player", cPlayer(&p))
	})
}

//export throng_drawn_at
func throng_drawn_at(h C.throng_peer, id C.throng_id, at C.throng_time, out *C.throng_state) C.throng_status {
	return with(h, func(s *session) error {
		state, ok := s.peer.DrawnAt(peer.ID(id), peer.RoomTime(at))
		if !ok {
			return errNone
		}
		return store(out, "state", cState(&state))
	})
}

func cEntity(e *peer.Entity) C.throng_entity {
	return C.throng_entity{
		kind: C.uint32_t(e.Kind), id: C.throng_id(e.ID), age: C.double(e.Age.Seconds()), state: cState(&e.State),
		updates: C.uint32_t(e.Updates),
	}
}

//export throng_entities
func throng_entities(h C.throng_peer, at C.throng_time, first *C.throng_entity, capacity C.size_t, count *C.size_t) C.throng_status {
	out := array[C.throng_entity]{"entities", first, capacity, count}.empty()
	return with(h, func(s *session) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if at == 0 {
			s.entities = s.peer.Entities(s.entities[:0])
		} else {
			s.entities = s.peer.EntitiesAt(s.entities[:0], peer.RoomTime(at))
		}
		return out.fill(len(s.entities), func(i int) C.throng_entity { return cEntity(&s.entities[i]) })
	})
}

//export throng_get_entity
func throng_get_entity(h C.throng_peer, id C.throng_id, out *C.throng_entity) C.throng_status {
	return with(h, func(s *session) error {
		e, ok := s.peer.Entity(peer.ID(id))
		if !ok {
			return errNone
		}
		return store(out, "entity", cEntity(&e))
	})
}

//export throng_roster
func throng_roster(h C.throng_peer, first *C.throng_member, capacity C.size_t, count *C.size_t) C.throng_status {
	out := array[C.throng_member]{"members", first, capacity, count}.empty()
	return with(h, func(s *session) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.roster = s.peer.Roster(s.roster[:0])
		return out.fill(len(s.roster), func(i int) C.throng_member {
			m := s.roster[i]
			return C.throng_member{team: C.uint16_t(m.Team), is_spectator: flag(m.Spectator), id: C.throng_id(m.ID)}
		})
	})
}

//export throng_get_link
func throng_get_link(h C.throng_peer, id C.throng_id, out *C.throng_link) C.throng_status {
	return with(h, func(s *session) error {
		l, ok := s.peer.Link(peer.ID(id))
		if !ok {
			return errNone
		}
		c := C.throng_link{
			path: C.uint8_t(l.Path), tier: C.uint8_t(l.Tier), reason: C.uint8_t(l.Reason),
			hz: C.double(l.Hz), rtt: C.double(l.RTT.Seconds()), loss: C.double(l.Loss),
		}
		storeText(c.reason_text[:], l.Reason.String())
		return store(out, "link", c)
	})
}

func cTraffic(t peer.Traffic) C.throng_traffic {
	return C.throng_traffic{
		packets: C.uint64_t(t.Packets), bytes: C.uint64_t(t.Bytes),
		packet_rate: C.double(t.PacketRate), byte_rate: C.double(t.ByteRate),
	}
}

//export throng_get_stats
func throng_get_stats(h C.throng_peer, out *C.throng_stats) C.throng_status {
	return with(h, func(s *session) error {
		st := s.peer.Stats()
		d := st.Dropped
		c := C.throng_stats{
			connected: flag(st.Connected), rtt: C.double(st.RTT.Seconds()), loss: C.double(st.Loss),
			budget_packets: C.int32_t(st.Budget.Packets), budget_bytes: C.int32_t(st.Budget.Bytes),
			shown: C.int32_t(st.Shown), direct: C.int32_t(st.Direct), population: C.int32_t(st.Population), queued: C.int32_t(st.Queued),
			up: cTraffic(st.Up), down: cTraffic(st.Down),
			malformed: C.uint64_t(d.Malformed), oversized: C.uint64_t(d.Oversized), forged: C.uint64_t(d.Forged),
			replayed: C.uint64_t(d.Replayed), unknown: C.uint64_t(d.Unknown), limited: C.uint64_t(d.Limited),
			lost_events: C.uint64_t(d.Events), transport: C.uint8_t(st.Transport),
			send_errors: C.uint64_t(st.Socket.SendErrors), kernel_drops: C.uint64_t(st.Socket.KernelDrops), socket_reopens: C.uint64_t(st.Socket.Reopened),
		}
		if err := st.Socket.LastSendError; err != nil {
			storeText(c.last_send_error[:], err.Error())
		}
		if st.Public.IsValid() {
			storeText(c.public_address[:], st.Public.String())
		}
		return store(out, "stats", c)
	})
}
