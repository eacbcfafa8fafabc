package secure

import (
	"bytes"
	"crypto/ecdh"
	"io"

	"github.com/flynn/noise"
)

// newHandshake starts Noise_IK_25519_AESGCM_SHA256. The prologue binds the
// hello's clear prefix, so nobody can narrow the client's versions. The server
// passes no remote key.
func newHandshake(static *ecdh.PrivateKey, remote []byte, helloPrefix []byte, rand io.Reader) (*noise.HandshakeState, error) {
	initiator := remote != nil
	return noise.NewHandshakeState(noise.Config{
		CipherSuite:   noise.NewCipherSuite(&curve{static: static, initiator: initiator}, noise.CipherAESGCM, noise.HashSHA256),
		Random:        rand,
		Pattern:       noise.HandshakeIK,
		Initiator:     initiator,
		Prologue:      append([]byte("throng"), helloPrefix...),
		StaticKeypair: noise.DHKey{Private: static.Bytes(), Public: static.PublicKey().Bytes()},
		PeerStatic:    remote,
	})
}

// curve does what noise.DH25519 does at half the cost. The library's version takes private
// keys as bytes, and so derives the public key again for every exchange.
type curve struct {
	static, ephemeral *ecdh.PrivateKey
	initiator         bool
	exchanges         int
}

func (*curve) DHLen() int     { return 32 }
func (*curve) DHName() string { return "25519" }

func (c *curve) GenerateKeypair(rand io.Reader) (noise.DHKey, error) {
	private := make([]byte, 32)
	_, err := io.ReadFull(rand, private)
	if err != nil {
		return noise.DHKey{}, err
	}
	if c.ephemeral, err = ecdh.X25519().NewPrivateKey(private); err != nil {
		return noise.DHKey{}, err
	}
	return noise.DHKey{Private: private, Public: c.ephemeral.PublicKey().Bytes()}, nil
}

func (c *curve) DH(private, public []byte) ([]byte, error) {
	own := c.static
	if c.ephemeral != nil && bytes.Equal(private, c.ephemeral.Bytes()) {
		own = c.ephemeral
	}
	remote, err := ecdh.X25519().NewPublicKey(public)
	if err != nil {
		return nil, err
	}
	c.exchanges++
	shared, err := own.ECDH(remote)
	if err != nil && c.initiator && c.exchanges > 2 {
		// Only a forged answer has a point of low order. After an error the library would not roll
		// its state back, and the real answer would fail too. Noise allows a result of zeros
		// instead, and the forgery then fails on its tag.
		return make([]byte, 32), nil
	}
	return shared, err
}
