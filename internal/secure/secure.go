// Package secure makes and carries the encrypted connection between a peer and
// a server. It has no socket or clock, and none of its types is safe for
// concurrent use.
//
//	Dialer                     Gate
//	  knock      ------------->      keeps nothing
//	             <-------------      cookie, no longer than the knock
//	  hello      ------------->      Noise IK; asks Admit; remembers its answer
//	             <-------------      answer: a welcome or a refusal
//	  transport  ------------->      hands over the Session
//
// docs/protocol/handshake.md gives the bytes.
package secure

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/throngnet/throng/internal/keys"
)

// The first byte of a datagram.
const (
	typeKnock     = 0x40
	typeCookie    = 0x41
	typeHello     = 0x42
	typeAnswer    = 0x43
	typeTransport = 0x44
	typeReset     = 0x45
)

// Every handshake datagram starts with its type, the dial's nonce and the
// sender's range of versions.
const (
	prefixSize      = 1 + 8 + 2
	cookieSize      = 16
	fingerprintSize = 8
	tagSize         = 16

	cookieDatagramSize = prefixSize + fingerprintSize + cookieSize
	knockSize          = 48 // padded, so that later releases can answer with a little more
	minHelloSize       = prefixSize + cookieSize + 32 + 32 + tagSize + tagSize
	minAnswerSize      = prefixSize + 32 + tagSize + resultSize

	// An answer's plaintext starts with a code, the version and the connection id.
	resultSize = 1 + 1 + 4

	// MaxHandshakePayload is the most bytes in a hello, a welcome or a refusal's text.
	MaxHandshakePayload = 1024
)

// Is reports whether a datagram belongs to this package, by its first byte.
func Is(datagram []byte) bool { return len(datagram) > 0 && datagram[0]&0xF0 == 0x40 }

// Route tells apart clients that share a socket. A client has its Dialer's route
// until it is welcomed, and then its Session's.
type Route uint64

// dialBit keeps the routes of dials apart from connection ids.
const dialBit Route = 1 << 63

// RouteOf returns the route of any datagram that a server sends.
func RouteOf(datagram []byte) (Route, bool) {
	switch {
	case len(datagram) < prefixSize:
	case datagram[0] == typeCookie || datagram[0] == typeAnswer:
		return Route(binary.BigEndian.Uint64(datagram[1:])) | dialBit, true
	case datagram[0] == typeTransport || datagram[0] == typeReset:
		return Route(binary.BigEndian.Uint32(datagram[1:])), true
	}
	return 0, false
}

// Version is a version of the protocol.
type Version uint8

// Versions is the range of versions that one end speaks, both included.
type Versions struct{ Min, Max Version }

func (v Versions) String() string {
	if v.Min == v.Max {
		return fmt.Sprint(v.Min)
	}
	return fmt.Sprintf("%d to %d", v.Min, v.Max)
}

// Common returns the newest version in both ranges.
func (v Versions) Common(other Versions) (Version, bool) {
	best := min(v.Max, other.Max)
	return best, best >= max(v.Min, other.Min)
}

type nonce [8]byte

func appendPrefix(dst []byte, typ byte, n nonce, v Versions) []byte {
	return append(append(append(dst, typ), n[:]...), byte(v.Min), byte(v.Max))
}

func readPrefix(datagram []byte) (nonce, Versions) {
	return nonce(datagram[1:]), Versions{Version(datagram[9]), Version(datagram[10])}
}

// fingerprint lets a client see that it has the wrong key, without giving the
// right one to whoever knocks.
func fingerprint(key keys.Public) [fingerprintSize]byte {
	sum := sha256.Sum256(append([]byte("throng v1 fingerprint"), key[:]...))
	return [fingerprintSize]byte(sum[:])
}

// Why a datagram was dropped.
var (
	ErrMalformed = errors.New("malformed datagram")
	ErrForged    = errors.New("datagram failed authentication")
	ErrReplayed  = errors.New("datagram is a duplicate, or too old")
	ErrUnknown   = errors.New("datagram is for an unknown connection")
)
