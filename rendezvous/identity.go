package rendezvous

import (
	"slices"

	"github.com/throngnet/throng/internal/keys"
)

// PublicKey is the public half of a player's identity: 32 bytes of X25519, and the
// same type as peer.PublicKey. Its ID method gives the player's ID. As text, and in
// JSON, it is 43 characters of URL-safe base64.
type PublicKey = keys.Public

// ParsePublicKey reads what a [PublicKey]'s String method gave.
func ParsePublicKey(text string) (PublicKey, error) { return keys.ParsePublic(text) }

// PublicKey returns the key that the player has proved to hold. Keep accounts by
// this rather than by ID, which has only 63 bits. It is zero for a player who is
// known only through a cluster's node of the first release.
func (p *Player) PublicKey() PublicKey { return p.key }

// hasKey reports whether key is the player's. Spelling is the room's name as the
// holder of key wrote it.
func (p *Player) hasKey(key PublicKey, spelling string) bool {
	if p.key != (PublicKey{}) {
		return p.key == key
	}
	// A node of the first release passes on no key, but it does pass on the
	// player's token, which is an HMAC of the key and the room's name.
	return slices.ContainsFunc([]string{p.cluster.spelling, spelling}, func(room string) bool {
		return p.room.core.key.PlayerToken(room, key, uint64(p.incarnation)) == p.token
	})
}
