// Package keys holds Throng's lasting secrets and what is derived from them: the
// server's key, a player's identity, pair keys, admission tokens and the join URL.
package keys

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// Server is the one secret of a server, or of all the nodes of a cluster. It is
// safe for concurrent use.
type Server struct {
	seed   seed
	static *ecdh.PrivateKey
	player seed
}

// NewServer draws a key that lives only in memory.
func NewServer(rand io.Reader) (*Server, error) { return serverFrom(newSeed(rand)) }

// LoadServer reads a key file.
func LoadServer(path string) (*Server, error) { return serverFrom(kindServer.load(path)) }

// LoadOrCreateServer reads a key file, which it first makes if it is missing.
func LoadOrCreateServer(path string, rand io.Reader) (*Server, error) {
	return serverFrom(kindServer.loadOrCreate(path, rand))
}

func serverFrom(s seed, err error) (*Server, error) {
	if err != nil {
		return nil, fmt.Errorf("server key: %w", err)
	}
	noise := s.derive("noise static")
	static, err := ecdh.X25519().NewPrivateKey(noise[:])
	if err != nil {
		return nil, fmt.Errorf("server key: %w", err)
	}
	return &Server{seed: s, static: static, player: s.derive("player token")}, nil
}

func (s seed) derive(purpose string) seed {
	key, err := hkdf.Key(sha256.New, s[:], nil, "throng v1 "+purpose, len(s))
	if err != nil {
		panic(err) // only for lengths that HKDF cannot give
	}
	return seed(key)
}

// Public returns the key that goes in the join URL.
func (s *Server) Public() Public { return Public(s.static.PublicKey().Bytes()) }

// Static returns the server's Noise key.
func (s *Server) Static() *ecdh.PrivateKey { return s.static }

// CookieSecret returns the secret behind handshake cookies.
func (s *Server) CookieSecret() [32]byte { return s.seed.derive("cookie") }

// ClusterSecret returns the key that encrypts the nodes' gossip.
func (s *Server) ClusterSecret() [32]byte { return s.seed.derive("cluster") }

// ClusterStreamKey returns the seed of the Ed25519 key by which nodes know each other in TLS.
func (s *Server) ClusterStreamKey() [32]byte { return s.seed.derive("cluster stream") }

// Signer returns the key of admission tokens, which reveals nothing of s.
func (s *Server) Signer() *Signer { return &Signer{seed: s.seed.derive("admission")} }

// Resumer returns the key of the tokens that let a player connect again after its
// admission token has expired.
func (s *Server) Resumer() *Signer { return &Signer{seed: s.seed.derive("resume")} }

// PlayerToken stands for one incarnation of one player in one room. It never
// leaves the servers.
type PlayerToken uint64

// PlayerToken is the same on every node and after every restart.
func (s *Server) PlayerToken(room string, identity Public, incarnation uint64) PlayerToken {
	mac := hmac.New(sha256.New, s.player[:])
	mac.Write(identity[:])
	mac.Write(binary.BigEndian.AppendUint64(nil, incarnation))
	mac.Write([]byte(room))
	return PlayerToken(binary.BigEndian.Uint64(mac.Sum(nil)))
}

// PairKey is the AES-128 key of a direct link.
type PairKey = [16]byte

// Pairer makes pair keys without allocating. It is not safe for concurrent use.
type Pairer struct {
	block   cipher.Block
	scratch PairKey // a local would escape to the heap
}

// NewPairer returns a Pairer for one goroutine.
func (s *Server) NewPairer() *Pairer {
	secret := s.seed.derive("pair key")
	block, err := aes.NewCipher(secret[:])
	if err != nil {
		panic(err) // only for a wrong key size
	}
	return &Pairer{block: block}
}

// Keys appends the keys that a shares with each of others. It is twice as quick
// as Key, since the processor can work on several at once.
func (p *Pairer) Keys(dst []PairKey, a PlayerToken, others []PlayerToken) []PairKey {
	dst = slices.Grow(dst, len(others))
	keys := dst[len(dst) : len(dst)+len(others)]
	for i, b := range others {
		putPair(&keys[i], a, b)
	}
	for i := range keys {
		p.block.Encrypt(keys[i][:], keys[i][:])
	}
	return dst[:len(dst)+len(others)]
}

func putPair(pair *PairKey, a, b PlayerToken) {
	binary.BigEndian.PutUint64(pair[:8], uint64(min(a, b)))
	binary.BigEndian.PutUint64(pair[8:], uint64(max(a, b)))
}

// Key returns the key that two players share, whichever is named first.
func (p *Pairer) Key(a, b PlayerToken) PairKey {
	putPair(&p.scratch, a, b)
	p.block.Encrypt(p.scratch[:], p.scratch[:])
	return p.scratch
}
