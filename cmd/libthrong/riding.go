package main

// #include "exports.h"
import "C"

import (
	"cmp"

	"github.com/throngnet/throng/peer"
)

//export throng_set_state_on
func throng_set_state_on(h C.throng_peer, parent C.throng_id, in *C.const_state, out *C.throng_state) C.throng_status {
	return with(h, func(s *session) error {
		offset, err := loadState(in)
		if err != nil {
			return err
		}
		world, err := s.peer.SetStateOn(peer.ID(parent), offset)
		return cmp.Or(err, store(out, "world", cState(&world)))
	})
}
