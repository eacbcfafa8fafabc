package main

// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/throngnet/throng/peer"
)

//export throng_load_identity
func throng_load_identity(file *C.const_char, id *C.throng_id, key *C.char, capacity C.size_t) C.throng_status {
	return describeIdentity(id, key, capacity, func() (peer.PublicKey, error) {
		if C.GoString(file) == "" {
			return peer.PublicKey{}, invalid("identity_file is NULL or empty")
		}
		return peer.LoadPublicKey(C.GoString(file))
	})
}

//export throng_parse_identity
func throng_parse_identity(identity *C.const_char, id *C.throng_id, key *C.char, capacity C.size_t) C.throng_status {
	return describeIdentity(id, key, capacity, func() (peer.PublicKey, error) { return peer.PublicKeyOf([]byte(C.GoString(identity))) })
}

func describeIdentity(id *C.throng_id, key *C.char, capacity C.size_t, publicKey func() (peer.PublicKey, error)) status {
	return call(func() error {
		if key != nil && capacity < C.THRONG_KEY_SIZE {
			return invalid("key has room for %d bytes, and needs THRONG_KEY_SIZE", capacity)
		}
		public, err := publicKey()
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

//export throng_new_identity
func throng_new_identity(out *C.char, capacity C.size_t) C.throng_status {
	return call(func() error {
		if out == nil || capacity < C.THRONG_IDENTITY_SIZE {
			return invalid("identity is NULL, or has less room than THRONG_IDENTITY_SIZE")
		}
		identity, err := peer.NewIdentity()
		returnText(out, capacity, string(identity))
		return err
	})
}
