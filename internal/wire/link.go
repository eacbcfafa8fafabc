package wire

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// LinkVersion is the newest version of the link packet.
const LinkVersion = 1

// Sizes of a link packet's parts.
const (
	LinkSize  = 34 // the base form, tag included
	LongSize  = 6  // more for a whole position
	NamedSize = 8  // more for the sender's ID
	tagSize   = 12
)

// MaxSkew is how far from the receiver's clock a link packet's stamp may be.
const MaxSkew = 5 * time.Second

// ShortReach is how far, in metres, a sender may be from the last position that
// its viewer has and still send only the low bits of its own.
const ShortReach = 1<<15/UnitsPerMetre - 6

// These are the bits of a link packet's first byte. Its low three bits are the pace.
const (
	linkBit  = 0x80
	longBit  = 0x40
	namedBit = 0x20
	referBit = 0x10
	mutedBit = 0x08
)

// IsSTUN tells STUN from Throng's own datagrams by the first byte.
func IsSTUN(first byte) bool { return first < 0x40 }

// IsLink tells a peer's datagram from a server's by the first byte.
func IsLink(first byte) bool { return first&linkBit != 0 }

// ErrForged is a link packet that its link's key did not seal.
var ErrForged = errors.New("link packet is not authentic")

// Seq is the low six bits of a count of link packets.
type Seq uint8

// Since is how many packets s came after t.
func (s Seq) Since(t Seq) int { return int((s - t) & 63) }

// AckDelay is how long a packet waited for its acknowledgement: in steps of 2 ms,
// and from 480 ms on in whole seconds, rounded up.
type AckDelay uint8

// NoAck means that nothing has arrived lately, so the other ack fields mean nothing.
const NoAck AckDelay = 255

const fineDelays = 240

// AckDelayOf rounds d.
func AckDelayOf(d time.Duration) AckDelay {
	if d < fineDelays*2*time.Millisecond {
		return AckDelay(max(d, 0) / (2 * time.Millisecond))
	}
	return AckDelay(min(fineDelays+d/time.Second, time.Duration(NoAck)))
}

// Duration gives the delay, and whether it is precise enough to time a round trip.
func (h AckDelay) Duration() (d time.Duration, exact bool) {
	if h < fineDelays {
		return time.Duration(h) * 2 * time.Millisecond, true
	}
	return time.Duration(h-fineDelays+1) * time.Second, false
}

// LinkPacket is a state packet from one peer to another, less its records.
type LinkPacket struct {
	// Sample has no extra bytes: those travel in a TypeExtra record. Unless Long
	// is set, a received position must be put right with Unwrap.
	Sample Sample
	Long   bool
	// From is sent only if it is not zero.
	From game.ID

	Pace  tiers.Tier // the next packet will follow within this tier's period
	Refer bool       // I cannot serve your ask: take me from the feed
	Ask   tiers.Tier // how often I want you
	Muted bool       // I do not need your state: send only the floor

	Seq      Seq
	Ack      Seq   // the newest packet that I have from you
	AckBits  uint8 // bit i: I have packet Ack-1-i too
	AckDelay AckDelay
}

// PairKey is the secret of one link.
type PairKey [16]byte

// Cipher seals one direction of a link and opens the other.
type Cipher struct {
	aead  cipher.AEAD
	lower bool
}

// NewCipher makes my end of a link.
func NewCipher(key *PairKey, me, other game.ID) Cipher {
	// Neither call can fail: the key's and the tag's sizes are constants.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithTagSize(block, tagSize)
	return Cipher{aead: aead, lower: me < other}
}

// Nonce is scratch space. It would escape to the heap if a Cipher made its own.
type Nonce [12]byte

func (n *Nonce) of(fromLower bool, s Stamp) []byte {
	n[3] = bit(fromLower, 1)
	binary.BigEndian.PutUint64(n[4:], uint64(s))
	return n[:]
}

// Size is the length of the sealed packet without records.
func (p *LinkPacket) Size() int {
	return LinkSize + int(bit(p.Long, LongSize)) + int(bit(p.From != 0, NamedSize))
}

// Append writes the packet in the clear to b, which must be empty. Records may
// follow, and then Seal.
func (p *LinkPacket) Append(b []byte) []byte {
	s := &p.Sample
	first := linkBit | bit(p.Long, longBit) | bit(p.From != 0, namedBit) | bit(p.Refer, referBit) | bit(p.Muted, mutedBit) | uint8(p.Pace&7)
	b = binary.BigEndian.AppendUint16(append(b, first), uint16(s.Stamp))
	if p.From != 0 {
		b = AppendID(b, p.From)
	}
	if p.Long {
		b = appendPoint(b, s.Pos)
	} else {
		for _, c := range s.Pos {
			b = binary.BigEndian.AppendUint16(b, uint16(c))
		}
	}
	b = binary.BigEndian.AppendUint64(b, uint64(s.Vel)<<32|uint64(s.Aim)<<8|uint64(s.Flags))
	small := uint32(p.Ask&7)<<21 | uint32(s.Teleports&15)<<17 | uint32(s.Hint&31)<<12 | uint32(p.Seq&63)<<6 | uint32(p.Ack&63)
	return append(binary.BigEndian.AppendUint32(b, small<<8|uint32(p.AckBits)), byte(p.AckDelay))
}

func headerSize(first byte) int { return 3 + int(bit(first&namedBit != 0, NamedSize)) }

// Seal encrypts a packet in place. The caller must never use a stamp twice with one key.
func (c *Cipher) Seal(b []byte, stamp Stamp, n *Nonce) []byte {
	h := headerSize(b[0])
	return b[:h+len(c.aead.Seal(b[h:h], n.of(c.lower, stamp), b[h:], b[:h]))]
}

// PeekLink reads what a link packet says in the clear: its stamp, taken to be
// near now, and its sender if it is named.
func PeekLink(b []byte, now Stamp) (Stamp, game.ID, error) {
	if len(b) < LinkSize || len(b) < LinkSize-3+headerSize(b[0])+int(bit(b[0]&longBit != 0, LongSize)) {
		return 0, 0, ErrMalformed
	}
	var from game.ID
	if b[0]&namedBit != 0 {
		from = game.ID(binary.BigEndian.Uint64(b[3:]))
	}
	return now.near(binary.BigEndian.Uint16(b[1:])), from, nil
}

// Open decrypts, in place, a packet that PeekLink passed, and returns its records.
func (c *Cipher) Open(b []byte, stamp Stamp, n *Nonce, p *LinkPacket) ([]byte, error) {
	first, h := b[0], headerSize(b[0])
	plain, err := c.aead.Open(b[h:h], n.of(!c.lower, stamp), b[h:], b[:h])
	if err != nil {
		return nil, ErrForged
	}
	*p = LinkPacket{Long: first&longBit != 0, Refer: first&referBit != 0, Muted: first&mutedBit != 0, Pace: tiers.Tier(first & 7)}
	if h > 3 {
		p.From = game.ID(binary.BigEndian.Uint64(b[3:]))
	}
	s := &p.Sample
	if p.Long {
		r := NewReader(plain)
		if s.Pos = r.point(); r.Failed() {
			return nil, ErrMalformed
		}
		plain = plain[12:]
	} else {
		for i := range s.Pos {
			s.Pos[i] = int32(binary.BigEndian.Uint16(plain[2*i:]))
		}
		plain = plain[6:]
	}
	motion, small := binary.BigEndian.Uint64(plain), binary.BigEndian.Uint32(plain[8:])
	s.Stamp, s.Vel, s.Aim, s.Flags = stamp, Velocity(motion>>32), Aim(motion>>8&0xffffff), uint8(motion)
	p.Ask, s.Teleports, s.Hint = tiers.Tier(small>>29), Teleports(small>>25&15), predict.Hint(small>>20&31)
	p.Seq, p.Ack, p.AckBits, p.AckDelay = Seq(small>>14&63), Seq(small>>8&63), uint8(small), AckDelay(plain[12])
	return plain[13:], nil
}

// Unwrap returns the point nearest to "near" that has p's low 16 bits.
func (p Point) Unwrap(near Point) Point {
	for i := range p {
		p[i] = max(-maxUnits, min(near[i]+int32(int16(uint16(p[i])-uint16(near[i]))), maxUnits))
	}
	return p
}
