package rendezvous

import (
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/textfile"
)

// TokenSigner makes the tokens that [AdmissionConfig.RequireToken] asks for. A
// game's backend needs only this, and not the server's key: whoever holds it can
// admit players, but cannot pose as the server, read traffic or join the cluster.
// It is safe for concurrent use.
type TokenSigner struct{ signer *keys.Signer }

// ParseTokenSigner reads what [TokenSigner.Export] gave, or the text of a key file.
func ParseTokenSigner(text string) (*TokenSigner, error) {
	signer, err := keys.ParseSigner(text)
	if err != nil {
		return nil, err
	}
	return &TokenSigner{signer}, nil
}

// LoadTokenSigner reads a file that holds an exported signing key, or the
// server's key file.
func LoadTokenSigner(path string) (*TokenSigner, error) {
	text, err := textfile.Read(path, textfile.MiB)
	if err != nil {
		return nil, fmt.Errorf("signing key: %w", err)
	}
	signer, err := ParseTokenSigner(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return signer, nil
}

// Export gives the signing key as one line of text, which is secret.
func (t *TokenSigner) Export() string { return t.signer.Export() }

// Sign makes a token with which the player id can join room until expiry, by the
// server's clock. A player who has joined stays when its token expires.
func (t *TokenSigner) Sign(id ID, room string, expiry time.Time) (string, error) {
	return t.signer.Sign(id, room, expiry)
}

// SignKey is like [TokenSigner.Sign], but names the player by its whole public key, so
// that no other key with the same ID can use the token. Servers of the first release
// refuse such a token.
func (t *TokenSigner) SignKey(key PublicKey, room string, expiry time.Time) (string, error) {
	return t.signer.SignKey(key, room, expiry)
}
