package keys

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/throngnet/throng/internal/game"
)

// A token is URL-safe base64 of: version (1), ID (8), expiry in Unix seconds (8),
// room, and 16 bytes of HMAC-SHA256 over all of those. In a token that is bound to
// a key, the HMAC also covers that key, which the server has from the handshake.
const (
	tokenByID    = 1
	tokenByKey   = 2
	tokenHeader  = 1 + 8 + 8
	tokenMACSize = 16

	// MaxToken is the length of the longest admission token.
	MaxToken = ((tokenHeader+MaxRoom+tokenMACSize)*4 + 2) / 3
)

// The reasons for which [Signer.Check] turns a token down.
var (
	ErrTokenMissing  = errors.New("an admission token is required")
	ErrTokenInvalid  = errors.New("the admission token is altered, or was signed with another key")
	ErrTokenExpired  = errors.New("the admission token has expired")
	ErrTokenRoom     = errors.New("the admission token is for another room")
	ErrTokenIdentity = errors.New("the admission token is for another identity")
)

// Signer makes and checks admission tokens. A backend that holds it can admit
// players, but cannot pose as the server, read traffic or join the cluster.
type Signer struct{ seed seed }

// ParseSigner reads the text of an exported signing key, or of a server's key file.
func ParseSigner(text string) (*Signer, error) {
	if !strings.Contains(text, string(kindServer)) {
		s, err := kindSigner.parse([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("signing key: %w", err)
		}
		return &Signer{s}, nil
	}
	server, err := serverFrom(kindServer.parse([]byte(text)))
	if err != nil {
		return nil, err
	}
	return server.Signer(), nil
}

// Export gives the signing key as one line of text, which is secret.
func (s *Signer) Export() string { return kindSigner.format(s.seed) }

// Sign makes a token that admits one player to one room until expiry.
func (s *Signer) Sign(id game.ID, room string, expiry time.Time) (string, error) {
	return s.sign(tokenByID, id, nil, room, expiry)
}

// SignKey is Sign for a token that no other key with the same ID can use.
func (s *Signer) SignKey(key Public, room string, expiry time.Time) (string, error) {
	if key == (Public{}) {
		return "", errors.New("the player's public key is all zeros")
	}
	return s.sign(tokenByKey, key.ID(), key[:], room, expiry)
}

// BoundToKey reports whether a token that has passed Check was made by SignKey.
func BoundToKey(token string) bool {
	raw, err := base64URL.DecodeString(token)
	return err == nil && len(raw) > 0 && raw[0] == tokenByKey
}

func (s *Signer) sign(version byte, id game.ID, key []byte, room string, expiry time.Time) (string, error) {
	if id == 0 || id.IsEntity() {
		return "", fmt.Errorf("%v is not a player's id", id)
	}
	room, err := SpellRoom(room)
	if err != nil {
		return "", err
	}
	if expiry.Unix() <= 0 {
		return "", errors.New("a token needs an expiry time")
	}
	b := binary.BigEndian.AppendUint64([]byte{version}, uint64(id))
	b = binary.BigEndian.AppendUint64(b, uint64(expiry.Unix()))
	b = append(b, room...)
	return base64URL.EncodeToString(append(b, s.mac(b, key)...)), nil
}

func (s *Signer) mac(body, key []byte) []byte {
	mac := hmac.New(sha256.New, s.seed[:])
	mac.Write(body)
	mac.Write(key)
	return mac.Sum(nil)[:tokenMACSize]
}

// Check returns nil if token admits a player to room at now, which is the server's
// clock. Otherwise its error wraps one of the ErrToken values.
func (s *Signer) Check(token string, player Public, room string, now time.Time) error {
	if token == "" {
		return ErrTokenMissing
	}
	raw, err := base64URL.DecodeString(token)
	if err != nil || len(raw) <= tokenHeader+tokenMACSize {
		return ErrTokenInvalid
	}
	body, mac := raw[:len(raw)-tokenMACSize], raw[len(raw)-tokenMACSize:]
	holder, id := game.ID(binary.BigEndian.Uint64(body[1:])), player.ID()
	switch version := body[0]; {
	case version == tokenByID && hmac.Equal(mac, s.mac(body, nil)):
	case version == tokenByKey && hmac.Equal(mac, s.mac(body, player[:])):
	case version == tokenByKey && holder != id: // without its holder's key, its HMAC cannot be checked
	default:
		return ErrTokenInvalid
	}
	if holder != id {
		return fmt.Errorf("%w: %v, not %v", ErrTokenIdentity, holder, id)
	}
	if got := string(body[tokenHeader:]); NormalRoom(got) != NormalRoom(room) {
		return fmt.Errorf("%w: %q, not %q", ErrTokenRoom, got, room)
	}
	if expiry := time.Unix(int64(binary.BigEndian.Uint64(body[9:])), 0); !now.Before(expiry) {
		return fmt.Errorf("%w: %v ago by the server's clock", ErrTokenExpired, now.Sub(expiry).Round(time.Second))
	}
	return nil
}
