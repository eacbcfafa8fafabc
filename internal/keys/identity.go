package keys

import (
	"crypto/ecdh"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/throngnet/throng/internal/game"
)

// Public is the X25519 public key of a server or a player.
type Public [32]byte

// String gives 43 characters of URL-safe base64.
func (p Public) String() string { return base64URL.EncodeToString(p[:]) }

// MarshalText writes what String returns.
func (p Public) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what String returns.
func (p *Public) UnmarshalText(text []byte) error {
	key, err := ParsePublic(string(text))
	if err == nil {
		*p = key
	}
	return err
}

// ParsePublic reads what String wrote.
func ParsePublic(text string) (Public, error) {
	if want := base64URL.EncodedLen(len(Public{})); len(text) != want {
		return Public{}, fmt.Errorf("the key has %d characters, not %d", len(text), want)
	}
	raw, err := base64URL.DecodeString(text)
	if err != nil || len(raw) != len(Public{}) {
		return Public{}, fmt.Errorf("the key %q is not URL-safe base64", text)
	}
	return Public(raw), nil
}

// ID returns the ID of the player whose identity this is.
func (p Public) ID() game.ID {
	sum := sha256.Sum256(append([]byte("throng v1 id"), p[:]...))
	return game.PlayerID(binary.BigEndian.Uint64(sum[:]))
}

// Identity is a player's lasting private key. It is safe for concurrent use.
type Identity struct{ static *ecdh.PrivateKey }

// NewIdentity draws an identity that lives only in memory.
func NewIdentity(rand io.Reader) (*Identity, error) { return identityFrom(newSeed(rand)) }

// NewIdentityText draws an identity, in the form of an identity file.
func NewIdentityText(rand io.Reader) ([]byte, error) {
	s, err := newSeed(rand)
	return []byte(kindIdentity.format(s)), err
}

// ParseIdentity reads the contents of an identity file.
func ParseIdentity(text []byte) (*Identity, error) { return identityFrom(kindIdentity.parse(text)) }

// LoadOrCreateIdentity reads an identity file, which it first makes if it is missing.
func LoadOrCreateIdentity(path string, rand io.Reader) (*Identity, error) {
	return identityFrom(kindIdentity.loadOrCreate(path, rand))
}

func identityFrom(s seed, err error) (*Identity, error) {
	if err != nil {
		return nil, fmt.Errorf("identity: %w", err)
	}
	static, err := ecdh.X25519().NewPrivateKey(s[:])
	if err != nil {
		return nil, fmt.Errorf("identity: %w", err)
	}
	return &Identity{static}, nil
}

// Static returns the player's Noise key.
func (i *Identity) Static() *ecdh.PrivateKey { return i.static }

// Public returns what the server learns of the identity.
func (i *Identity) Public() Public { return Public(i.static.PublicKey().Bytes()) }

// ID returns the player's ID.
func (i *Identity) ID() game.ID { return i.Public().ID() }
