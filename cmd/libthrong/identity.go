package main

// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/throngnet/throng/peer"
)

//export throng_load_identity
func throng_load_identity(file *C.const_char, id *C.throng_id, key *C.char, capacity C.size_t) C.throng_status {
	return call(func() error {
		if C.GoString(file) == "" {
			return invalid("identity_file is NULL or empty")
		}
		if key != nil && capacity < C.THRONG_KEY_SIZE {
			return invalid("key has room for %d bytes, and needs THRONG_KEY_SIZE", capacity)
		}
		public, err := peer.LoadPublicKey(C.GoString(file))
		if err != nil {
			return err
		}
		if id != nil {
			*id = C.throng_id(public.ID())
		}
		if key != nil {
			storeText(unsafe.Slice(key, C.THRONG_KEY_SIZE), public.String())
		}
		return nil
	})
}
