package secure

import "github.com/throngnet/throng/internal/prefetch"

// Prefetch hints that a packet will soon be sealed, or else opened.
func (s *Session) Prefetch(seal bool) {
	if seal {
		prefetch.Opaque(s.seal)
	} else {
		prefetch.Opaque(s.open)
	}
}
