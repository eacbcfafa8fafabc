package mesh

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/big"
	"time"
)

// newTLSConfig sets up both ends of a stream for mutual TLS 1.3. Every node has the same
// signing key, and accepts no other, so a handshake proves that both ends hold the
// cluster's key file. Each stream's own keys come from a fresh key exchange.
func newTLSConfig(seed [ed25519.SeedSize]byte) (*tls.Config, error) {
	key := ed25519.NewKeyFromSeed(seed[:])
	// Nobody reads more of the certificate than its key, so a node with a wrong clock still joins.
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Unix(0, 0), NotAfter: time.Unix(0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("making the cluster's certificate: %w", err)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		MinVersion:   tls.VersionTLS13, SessionTicketsDisabled: true, ClientAuth: tls.RequireAnyClientCert,
		// There is no chain or host name to verify. VerifyConnection pins the key instead.
		InsecureSkipVerify: true,
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 || !key.Public().(ed25519.PublicKey).Equal(s.PeerCertificates[0].PublicKey) {
				return ErrWrongKey
			}
			return nil
		},
	}, nil
}
