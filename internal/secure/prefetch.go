package secure

import "github.com/throngnet/throng/internal/prefetch"

// Prefetch hints that a packet will soon be sealed, or else opened. Either reads
// the round keys, sizes and hash keys of the standard library's GCM. If that layout
// changes, only speed is lost.
func (s *Session) Prefetch(seal bool) {
	aead := s.open
	if seal {
		aead = s.seal
	}
	prefetch.Parts(aead, [2]uintptr{0, 248}, [2]uintptr{488, 760})
}
