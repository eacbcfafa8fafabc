package wire

import "github.com/throngnet/throng/internal/prefetch"

// Prefetch says that the cipher is about to be used. A short packet reads half of
// the standard library's GCM: round keys, sizes, and the hash key. If that layout
// changes, only speed is lost.
func (c *Cipher) Prefetch() {
	prefetch.Parts(c.aead, [2]uintptr{0, 184}, [2]uintptr{488, 504}, [2]uintptr{728, 760})
}
