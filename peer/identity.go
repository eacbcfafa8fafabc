package peer

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/throngnet/throng/internal/keys"
)

// PublicKey is the public half of a player's identity: 32 bytes of X25519, and the
// same type as rendezvous.PublicKey. Its ID method gives the player's ID. As text,
// and in JSON, it is 43 characters of URL-safe base64.
type PublicKey = keys.Public

// LoadPublicKey returns the public key of a [Config.IdentityFile], and makes the file if
// it is missing. A game sends the key to its backend to get a token that only this
// player can use.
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

// NewIdentity generates an identity for [Config.Identity]. It is one line of text, the
// same as an identity file holds. Keep it secret: whoever has it is that player.
func NewIdentity() ([]byte, error) { return keys.NewIdentityText(rand.Reader) }

// PublicKeyOf returns the public key of an identity that [NewIdentity] made, as
// [LoadPublicKey] does for a file.
func PublicKeyOf(identity []byte) (PublicKey, error) {
	parsed, err := keys.ParseIdentity(identity)
	if err != nil {
		return PublicKey{}, fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	return parsed.Public(), nil
}

func (c *Config) checkIdentity() (err error) {
	if c.Identity != nil && c.IdentityFile != "" {
		return errors.New("it is given both as bytes and as a file")
	} else if c.Identity != nil {
		_, err = keys.ParseIdentity(c.Identity)
	}
	return err
}
