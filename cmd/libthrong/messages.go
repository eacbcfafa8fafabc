package main

// #include "exports.h"
import "C"

import (
	"math"
	"unsafe"

	"github.com/throngnet/throng/peer"
)

// withData lends the caller's bytes to the peer, which copies what it keeps.
func withData(h C.throng_peer, p *C.const_void, size C.size_t, body func(p *peer.Peer, data []byte) error) status {
	return with(h, func(s *session) error {
		data, err := borrow[byte](unsafe.Pointer(p), size, "data")
		if err != nil {
			return err
		}
		return body(s.peer, data)
	})
}

func checkChannel(channel C.uint32_t) error {
	if channel >= peer.Channels {
		return invalid("channel is %d, and must be below %d", channel, peer.Channels)
	}
	return nil
}

//export throng_act
func throng_act(h C.throng_peer, to C.throng_id, in *C.const_void, size C.size_t) C.throng_status {
	return withData(h, in, size, func(p *peer.Peer, data []byte) error { return p.Act(peer.ID(to), data) })
}

//export throng_act_around
func throng_act_around(h C.throng_peer, radius C.double, in *C.const_void, size C.size_t) C.throng_status {
	return withData(h, in, size, func(p *peer.Peer, data []byte) error { return p.ActAround(float64(radius), data) })
}

//export throng_cue
func throng_cue(h C.throng_peer, radius C.double, in *C.const_void, size C.size_t) C.throng_status {
	return withData(h, in, size, func(p *peer.Peer, data []byte) error { return p.Cue(float64(radius), data) })
}

//export throng_send_unreliable
func throng_send_unreliable(h C.throng_peer, to C.throng_id, in *C.const_void, size C.size_t) C.throng_status {
	return withData(h, in, size, func(p *peer.Peer, data []byte) error { return p.SendUnreliable(peer.ID(to), data) })
}

//export throng_send
func throng_send(h C.throng_peer, to C.throng_id, channel C.uint32_t, in *C.const_void, size C.size_t) C.throng_status {
	return withData(h, in, size, func(p *peer.Peer, data []byte) error {
		if err := checkChannel(channel); err != nil {
			return err
		}
		if to == 0 {
			return p.SendToServer(peer.Channel(channel), data)
		}
		return p.Send(peer.ID(to), peer.Channel(channel), data)
	})
}

//export throng_send_to_server
func throng_send_to_server(h C.throng_peer, channel C.uint32_t, in *C.const_void, size C.size_t) C.throng_status {
	return throng_send(h, 0, channel, in, size)
}

//export throng_set_field
func throng_set_field(h C.throng_peer, name *C.const_char, in *C.const_void, size C.size_t) C.throng_status {
	return withData(h, in, size, func(p *peer.Peer, value []byte) error { return p.SetField(C.GoString(name), value) })
}

//export throng_append_field
func throng_append_field(h C.throng_peer, name *C.const_char, in *C.const_void, size, keep C.size_t) C.throng_status {
	return withData(h, in, size, func(p *peer.Peer, data []byte) error {
		return p.AppendField(C.GoString(name), data, int(min(keep, math.MaxInt32)))
	})
}

//export throng_set_state_events
func throng_set_state_events(h C.throng_peer, on C.int32_t) C.throng_status {
	return with(h, func(s *session) error {
		s.peer.SetStateEvents(on != 0)
		return nil
	})
}

//export throng_delete_field
func throng_delete_field(h C.throng_peer, name *C.const_char) C.throng_status {
	return with(h, func(s *session) error { return s.peer.SetField(C.GoString(name), nil) })
}

//export throng_get_field
func throng_get_field(h C.throng_peer, id C.throng_id, name *C.const_char, out unsafe.Pointer, capacity C.size_t, size *C.size_t) C.throng_status {
	if size != nil {
		*size = 0
	}
	return with(h, func(s *session) error {
		if name == nil || size == nil {
			return invalid("name or size is NULL")
		}
		value, ok := s.peer.Field(peer.ID(id), C.GoString(name))
		if !ok {
			return errNone
		}
		*size = C.size_t(len(value))
		return storeBytes(out, capacity, "value", value)
	})
}

//export throng_fields
func throng_fields(h C.throng_peer, id C.throng_id, first *C.throng_field, capacity C.size_t, count *C.size_t) C.throng_status {
	out := array[C.throng_field]{"fields", first, capacity, count}.empty()
	return with(h, func(s *session) error {
		fields := s.peer.Fields(nil, peer.ID(id))
		return out.fill(len(fields), func(i int) C.throng_field {
			c := C.throng_field{value_size: C.uint32_t(len(fields[i].Value))}
			storeText(c.name[:], fields[i].Name)
			return c
		})
	})
}

//export throng_next_event
func throng_next_event(h C.throng_peer, out *C.throng_event, data unsafe.Pointer, capacity C.size_t) C.throng_status {
	return with(h, func(s *session) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.taken == len(s.events) {
			clear(s.events)
			if s.events, s.taken = s.peer.Events(s.events[:0]), 0; len(s.events) == 0 {
				return errNone
			}
		}
		e := &s.events[s.taken]
		c := C.throng_event{
			kind: C.uint16_t(e.Kind), channel: C.uint16_t(e.Channel), id: C.throng_id(e.ID), time: C.throng_time(e.Time),
			data_size: C.uint32_t(len(e.Data)), state: cState(&e.State), cue_count: C.uint32_t(e.Count), was_removed: flag(e.Removed),
		}
		storeText(c.name[:], e.Name)
		if err := store(out, "event", c); err != nil {
			return err
		}
		if err := storeBytes(data, capacity, "data", e.Data); err != nil {
			return err
		}
		s.taken++
		return nil
	})
}
