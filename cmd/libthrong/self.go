package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

func goVec(v C.throng_vec3) predict.Vec3 {
	return predict.Vec3{X: float64(v.x), Y: float64(v.y), Z: float64(v.z)}
}

func cVec(v predict.Vec3) C.throng_vec3 {
	return C.throng_vec3{x: C.double(v.X), y: C.double(v.Y), z: C.double(v.Z)}
}

func loadState(p *C.const_state) (predict.State, error) {
	c, err := load(p, "state")
	if err != nil {
		return predict.State{}, err
	}
	if c.extra_size > predict.MaxExtra {
		return predict.State{}, fmt.Errorf("%w: extra_size is %d, and the most is %d", predict.ErrInvalidState, c.extra_size, predict.MaxExtra)
	}
	s := predict.State{Pos: goVec(c.pos), Vel: goVec(c.vel), Yaw: float64(c.yaw), Pitch: float64(c.pitch), Flags: uint8(c.flags)}
	s.Extra, err = predict.NewExtra(bytesAt(&c.extra, uintptr(c.extra_size)))
	return s, err
}

func cState(s *predict.State) C.throng_state {
	c := C.throng_state{
		size: C.sizeof_throng_state, flags: C.uint8_t(s.Flags),
		pos: cVec(s.Pos), vel: cVec(s.Vel), yaw: C.double(s.Yaw), pitch: C.double(s.Pitch),
	}
	c.extra_size = C.uint8_t(copy(bytesAt(&c.extra, C.THRONG_MAX_EXTRA), s.Extra.Bytes()))
	return c
}

//export throng_get_self
func throng_get_self(h C.throng_peer, out *C.throng_self) C.throng_status {
	return with(h, func(s *session) error {
		p := s.peer
		return store(out, "self", C.throng_self{
			team: C.uint16_t(p.Team()), resumed: flag(p.Resumed()), id: C.throng_id(p.ID()), now: C.throng_time(p.Now()),
		})
	})
}

//export throng_set_state
func throng_set_state(h C.throng_peer, in *C.const_state, at C.throng_time) C.throng_status {
	return with(h, func(s *session) error {
		state, err := loadState(in)
		switch {
		case err != nil:
			return err
		case at == 0:
			return s.peer.SetState(state)
		}
		return s.peer.SetStateAt(state, peer.RoomTime(at))
	})
}

//export throng_teleport
func throng_teleport(h C.throng_peer, in *C.const_state) C.throng_status {
	return with(h, func(s *session) error {
		state, err := loadState(in)
		if err != nil {
			return err
		}
		return s.peer.Teleport(state)
	})
}

//export throng_target
func throng_target(h C.throng_peer, in *C.const_id, count C.size_t) C.throng_status {
	return with(h, func(s *session) error {
		ids, err := borrow[peer.ID](unsafe.Pointer(in), count, "ids")
		if err == nil {
			s.peer.Target(ids...)
		}
		return err
	})
}

//export throng_set_weight
func throng_set_weight(h C.throng_peer, id C.throng_id, weight C.double) C.throng_status {
	return with(h, func(s *session) error { return s.peer.SetWeight(peer.ID(id), float64(weight)) })
}

//export throng_set_camera
func throng_set_camera(h C.throng_peer, in *C.const_camera) C.throng_status {
	return with(h, func(s *session) error {
		if in == nil {
			s.peer.ClearCamera()
			return nil
		}
		c, err := load(in, "camera")
		if err != nil {
			return err
		}
		return s.peer.SetCamera(peer.Camera{Pos: goVec(c.pos), Dir: goVec(c.dir), FOV: float64(c.fov)})
	})
}

//export throng_set_aim_range
func throng_set_aim_range(h C.throng_peer, distance C.double) C.throng_status {
	return with(h, func(s *session) error { return s.peer.SetAimRange(float64(distance)) })
}

//export throng_set_view_radius
func throng_set_view_radius(h C.throng_peer, radius C.double) C.throng_status {
	return with(h, func(s *session) error { return s.peer.SetViewRadius(float64(radius)) })
}

//export throng_set_body_size
func throng_set_body_size(h C.throng_peer, size C.double) C.throng_status {
	return with(h, func(s *session) error { return s.peer.SetSize(float64(size)) })
}

//export throng_set_spectator
func throng_set_spectator(h C.throng_peer, on C.int32_t) C.throng_status {
	return with(h, func(s *session) error {
		s.peer.SetSpectator(on != 0)
		return nil
	})
}

//export throng_set_quick_corrections
func throng_set_quick_corrections(h C.throng_peer, on C.int32_t) C.throng_status {
	return with(h, func(s *session) error {
		s.peer.SetQuickCorrections(on != 0)
		return nil
	})
}

//export throng_set_blocked
func throng_set_blocked(h C.throng_peer, id C.throng_id, blocked C.int32_t) C.throng_status {
	return with(h, func(s *session) error {
		if blocked != 0 {
			s.peer.Block(peer.ID(id))
		} else {
			s.peer.Unblock(peer.ID(id))
		}
		return nil
	})
}
