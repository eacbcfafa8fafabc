package secure

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"slices"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/prefetch"
)

// A transport packet is its type, the connection id, the low 24 bits of a 64-bit
// counter, the ciphertext and the tag.
const (
	HeaderSize = 1 + 4 + 3
	Overhead   = HeaderSize + tagSize
	MaxPayload = host.MaxDatagram - Overhead

	counterSpan = 1 << 24
	resetSize   = 1 + 4 + 8
)

// ConnID names a connection in both directions. The server draws it; it is never zero.
type ConnID uint32

// ConnIDOf returns the connection of a transport packet, or false for any other datagram.
func ConnIDOf(datagram []byte) (ConnID, bool) {
	if len(datagram) < Overhead || len(datagram) > host.MaxDatagram || datagram[0] != typeTransport {
		return 0, false
	}
	return ConnID(binary.BigEndian.Uint32(datagram[1:])), true
}

// Session is one end of a connection.
type Session struct {
	id           ConnID
	version      Version
	seal, open   cipher.AEAD
	next         uint64
	replayWindow replayWindow
	nonce        [12]byte    // scratch space, since a local would escape to the heap
	sentTags     *[32]uint64 // the tags of a client's latest packets; a reset must quote one
}

func newSession(id ConnID, v Version, sealKey, openKey [32]byte) *Session {
	return &Session{id: id, version: v, seal: newGCM(sealKey), open: newGCM(openKey)}
}

func newGCM(key [32]byte) cipher.AEAD {
	// Neither call can fail, because the key's size is a constant.
	block, _ := aes.NewCipher(key[:])
	gcm, _ := cipher.NewGCM(block)
	return gcm
}

// ID returns the connection's id.
func (s *Session) ID() ConnID { return s.id }

// Route returns what [RouteOf] gives for this connection's datagrams.
func (s *Session) Route() Route { return Route(s.id) }

// Version returns the version of the protocol that the two ends agreed on.
func (s *Session) Version() Version { return s.version }

// NextCounter returns the counter that the next Seal will use. They start at zero.
func (s *Session) NextCounter() uint64 { return s.next }

// Begin starts a packet in an empty buffer. Append up to MaxPayload bytes to the
// result, and pass it to Seal.
func Begin(buf []byte) []byte { return append(buf[:0], make([]byte, HeaderSize)...) }

// Seal encrypts in place a packet that Begin started, and appends the tag.
func (s *Session) Seal(packet []byte) []byte {
	packet[0] = typeTransport
	binary.BigEndian.PutUint32(packet[1:], uint32(s.id))
	packet[5], packet[6], packet[7] = byte(s.next>>16), byte(s.next>>8), byte(s.next)
	binary.BigEndian.PutUint64(s.nonce[4:], s.next)
	packet = slices.Grow(packet, tagSize)
	n := len(s.seal.Seal(packet[HeaderSize:HeaderSize], s.nonce[:], packet[HeaderSize:], packet[:HeaderSize]))
	packet = packet[:HeaderSize+n]
	if s.sentTags != nil {
		s.sentTags[s.next%uint64(len(s.sentTags))] = binary.BigEndian.Uint64(packet[len(packet)-8:])
	}
	s.next++
	return packet
}

// Packet is an authentic transport packet, seen for the first time.
type Packet struct {
	Payload []byte // aliases the datagram
	Counter uint64
	// Newest is set if no later packet has come. Only such a packet may start
	// a move to another address.
	Newest bool
}

// Open decrypts a datagram in place, and may overwrite it even when it fails.
func (s *Session) Open(datagram []byte) (Packet, error) {
	id, ok := ConnIDOf(datagram)
	if !ok {
		return Packet{}, ErrMalformed
	}
	if id != s.id {
		return Packet{}, ErrUnknown
	}
	counter := s.replayWindow.expand(uint64(datagram[5])<<16 | uint64(datagram[6])<<8 | uint64(datagram[7]))
	if s.replayWindow.seen(counter) {
		return Packet{}, ErrReplayed
	}
	binary.BigEndian.PutUint64(s.nonce[4:], counter)
	payload, err := s.open.Open(datagram[HeaderSize:HeaderSize], s.nonce[:], datagram[HeaderSize:], datagram[:HeaderSize])
	if err != nil {
		return Packet{}, ErrForged
	}
	return Packet{Payload: payload, Counter: counter, Newest: s.replayWindow.mark(counter)}, nil
}

// IsReset reports whether datagram is a stateless reset, by which a server says that it
// does not know this connection. A reset quotes the tag of a recent packet, so only
// someone on the path can forge one. The caller should dial again at once, but not trust
// it further.
func (s *Session) IsReset(datagram []byte) bool {
	if s.sentTags == nil || len(datagram) != resetSize || datagram[0] != typeReset ||
		ConnID(binary.BigEndian.Uint32(datagram[1:])) != s.id {
		return false
	}
	sent := s.sentTags[:min(s.next, uint64(len(s.sentTags)))]
	return slices.Contains(sent, binary.BigEndian.Uint64(datagram[5:]))
}

func appendReset(dst, packet []byte) []byte {
	return append(append(append(dst, typeReset), packet[1:5]...), packet[len(packet)-8:]...)
}

// PrefetchOpen hints that Open is coming.
func (s *Session) PrefetchOpen() { prefetch.Target(s.open) }

// PrefetchSeal hints that Seal is coming.
func (s *Session) PrefetchSeal() { prefetch.Target(s.seal) }
