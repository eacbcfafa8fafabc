// Package wire encodes what peers and servers say to each other, as
// docs/protocol.md describes it. Encoders append to the caller's buffer, and
// what decoders return aliases their input. Integers are big-endian.
package wire

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/throngnet/throng/internal/binread"
	"github.com/throngnet/throng/internal/game"
)

// ErrMalformed is input that is cut short or holds an impossible value.
var ErrMalformed = errors.New("malformed packet")

// Type says what a record holds. Link packets, transport packets and control
// batches share one numbering. A reader skips types that it does not know, and
// ignores bytes after the fields that it knows.
//
// Some types are declared beside their codecs, in other files. docs/protocol.md
// lists them all, and docs/contributing.md says how to add one.
type Type uint8

// Records on a link.
const (
	TypeExtra Type = 1
	TypeProof Type = 2
)

// Records on a link and on a server connection.
const (
	TypeAction   Type = 3
	TypeMessages Type = 4
)

// Records on a server connection.
const (
	TypeControl   Type = 16
	TypeReport    Type = 17
	TypeCamera    Type = 18
	TypeWatch     Type = 19
	TypePing      Type = 20
	TypePong      Type = 21
	TypeUpdates   Type = 22
	TypeDemand    Type = 23
	TypeRelay     Type = 24
	TypeAround    Type = 25
	TypeEntities  Type = 26
	TypeBye       Type = 27
	TypeClosed    Type = 28
	TypeChallenge Type = 29
	TypeEcho      Type = 30
	TypeRemovals  Type = 112 // qualifies the TypeEntities record that follows it
)

// Records in a control batch from the server.
const (
	TypeFrame      Type = 32
	TypeSettings   Type = 33
	TypeAdd        Type = 34
	TypeLink       Type = 35
	TypeUnlink     Type = 36
	TypeDelete     Type = 37
	TypeFields     Type = 38
	TypeComplete   Type = 39
	TypeSelf       Type = 40
	TypeRoomFields Type = 41
	TypeRoster     Type = 42
	TypePopulation Type = 43
	TypeTeleport   Type = 44
	TypeGone       Type = 45
	TypeNodes      Type = 46
	TypeDrain      Type = 47
	TypeKeyframe   Type = 48
	TypeObserved   Type = 49
	TypeRemoved    Type = 51 // qualifies the TypeKeyframe record that follows it
	TypeKept       Type = 52 // likewise

	// TypeSelfChanges is a Self that leaves out what the peer itself wrote.
	TypeSelfChanges Type = 60
)

// Records in a control batch from a peer.
const (
	TypeView       Type = 64
	TypeAsks       Type = 65
	TypeCandidates Type = 66
	TypeWrite      Type = 67
)

// AppendRecord appends a whole record.
func AppendRecord(b []byte, t Type, body []byte) []byte {
	return append(binary.AppendUvarint(append(b, byte(t)), uint64(len(body))), body...)
}

// RecordOverhead is the most that a record in a datagram adds to its body.
const RecordOverhead = 3

// Begin starts a record whose length is not known yet. Append its body to the
// first result, then give the second to End.
func Begin(b []byte, t Type) ([]byte, int) {
	b = append(b, byte(t), 0)
	return b, len(b)
}

// End finishes the record that Begin started.
func End(b []byte, start int) []byte {
	n := len(b) - start
	if n < 0x80 {
		b[start-1] = byte(n)
		return b
	}
	var length [binary.MaxVarintLen64]byte
	k := binary.PutUvarint(length[:], uint64(n))
	b = append(b, length[1:k]...)
	copy(b[start+k-1:], b[start:start+n])
	copy(b[start-1:], length[:k])
	return b
}

// EndUnlessEmpty is End, but takes back a record whose body is empty.
func EndUnlessEmpty(b []byte, start int) []byte {
	if len(b) == start {
		return b[:start-2]
	}
	return End(b, start)
}

// Reader decodes this package's values. After a read fails, every read gives zero
// and Err reports it.
type Reader struct{ binread.Reader }

// NewReader reads b.
func NewReader(b []byte) Reader { return Reader{binread.New(b)} }

// Err is ErrMalformed once a read has failed.
func (r *Reader) Err() error {
	if r.Failed() {
		return ErrMalformed
	}
	return nil
}

// Record takes one record. A cut one has type zero.
func (r *Reader) Record() (Type, []byte) {
	t, body := Type(r.Uint8()), r.bytes()
	if r.Failed() {
		return 0, nil
	}
	return t, body
}

// ID takes a player's or an entity's ID.
func (r *Reader) ID() game.ID { return game.ID(r.Uint(8)) }

// AppendID appends an ID.
func AppendID(b []byte, id game.ID) []byte { return binary.BigEndian.AppendUint64(b, uint64(id)) }

func (r *Reader) bytes() []byte { return r.Bytes(len(r.Unread())) }

func appendBytes(b, s []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendUint(b []byte, v uint64, n int) []byte {
	for shift := 8 * (n - 1); shift >= 0; shift -= 8 {
		b = append(b, byte(v>>shift))
	}
	return b
}

func bit(set bool, mask uint8) uint8 {
	if set {
		return mask
	}
	return 0
}

// Stamp is room time in whole milliseconds.
type Stamp int64

// maxStamp keeps a Stamp's nanoseconds within an int64, with room to add to it.
const maxStamp = 1 << 42

// StampOf rounds t down.
func StampOf(t game.RoomTime) Stamp { return Stamp(t / game.RoomTime(time.Millisecond)) }

// Time is the start of the millisecond.
func (s Stamp) Time() game.RoomTime { return game.RoomTime(s) * game.RoomTime(time.Millisecond) }

// Sub returns s-t.
func (s Stamp) Sub(t Stamp) time.Duration { return time.Duration(s-t) * time.Millisecond }

// near is the stamp closest to s that has these low 16 bits.
func (s Stamp) near(low uint16) Stamp { return s + Stamp(int16(low-uint16(s))) }

func appendStamp(b []byte, s Stamp) []byte { return appendUint(b, uint64(s), 6) }

func (r *Reader) stamp() Stamp {
	s := r.Uint(6)
	if s > maxStamp {
		r.Fail("a stamp is out of range")
		return 0
	}
	return Stamp(s)
}
