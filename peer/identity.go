package peer

import (
	"crypto/rand"

	"github.com/throngnet/throng/internal/keys"
)

// PublicKey is the public half of a player's identity: 32 bytes of X25519, and the
// same type as rendezvous.PublicKey. Its ID method gives the player's ID. As text,
// and in JSON, it is 43 characters of URL-safe base64.
type PublicKey = keys.Public

// LoadPublicKey returns the key of a [Config.IdentityFile], and makes the file if
// it is missing. A game sends it to its backend for a token that is bound to it.
func LoadPublicKey(identityFile string) (PublicKey, error) {
	identity, err := keys.LoadOrCreateIdentity(identityFile, rand.Reader)
	if err != nil {
		return PublicKey{}, err
	}
	return identity.Public(), nil
}

// LoadID returns the ID that a [Config.IdentityFile] gives, and makes the file
// if it is missing. It is the ID of the key that [LoadPublicKey] returns.
func LoadID(identityFile string) (ID, error) {
	key, err := LoadPublicKey(identityFile)
	if err != nil {
		return 0, err
	}
	return key.ID(), nil
}
