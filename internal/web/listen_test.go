//go:build !js

package web

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// selfSigned returns a certificate with a serial number, and its key, in PEM.
func selfSigned(t *testing.T, serial int64) (cert, key []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(err, certErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestARenewedCertificateIsServedOnceBothFilesAreWritten(t *testing.T) {
	dir := t.TempDir()
	c := &certificate{certFile: filepath.Join(dir, "cert"), keyFile: filepath.Join(dir, "key")}
	firstCert, firstKey := selfSigned(t, 1)
	secondCert, secondKey := selfSigned(t, 2)
	for i, step := range []struct {
		file    string
		content []byte
		serving int64 // zero for none
	}{
		{c.certFile, firstCert, 0}, {c.keyFile, firstKey, 1}, {c.certFile, secondCert, 1}, {c.keyFile, secondKey, 2},
	} {
		modified := time.Unix(1e9+int64(i), 0)
		if err := errors.Join(os.WriteFile(step.file, step.content, 0o600), os.Chtimes(step.file, modified, modified)); err != nil {
			t.Fatal(err)
		}
		var serving int64
		if pair, err := c.get(nil); err == nil {
			serving = pair.Leaf.SerialNumber.Int64()
		}
		if serving != step.serving {
			t.Errorf("after step %d it serves certificate %d", i, serving)
		}
	}
}
