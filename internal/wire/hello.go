package wire

import (
	"encoding/binary"
	"time"

	"github.com/throngnet/throng/internal/secure"
)

// Versions is the range of the server protocol that this code speaks.
func Versions() secure.Versions { return secure.Versions{Min: 1, Max: 1} }

// Limits on what a Hello holds, in bytes.
const (
	MaxRoomName    = 64
	MaxGameVersion = 64
	MaxToken       = 256
	MaxProfile     = 256
)

// Incarnation is a random number, drawn at each Join, from which new link keys derive.
type Incarnation uint64

// Run is a random number that lasts for a whole Join, even if the incarnation changes. It
// tells a peer that is reconnecting from a second process with the same identity.
type Run uint32

// Hello is the payload of a peer's handshake.
type Hello struct {
	Incarnation Incarnation
	Run         Run
	Serial      uint32 // counts this Join's attempts to connect: the newest wins
	Private     bool
	Again       bool  // this Join has been in the room before
	NoEcho      bool  // the peer reads SelfChanges, and so need not be sent its own writes
	RateCodes   bool  // it knows the refusal codes for the two join rates
	Compact     bool  // it reads gathered broadcasts, cues and compact changes of fields
	LinkVersion uint8 // the newest that it speaks; it speaks all older ones too
	Room        string
	GameVersion string
	Token       string
	Profile     []byte
}

// Append appends the payload.
func (h *Hello) Append(b []byte) []byte {
	b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(b, uint64(h.Incarnation)), h.Serial)
	b = binary.BigEndian.AppendUint32(b, uint32(h.Run))
	b = append(b, bit(h.Private, 1)|bit(h.Again, 2)|bit(h.NoEcho, 4)|bit(h.Compact, 16)|bit(h.RateCodes, 64), h.LinkVersion)
	for _, s := range [...]string{h.Room, h.GameVersion, h.Token} {
		b = appendBytes(b, []byte(s))
	}
	return appendBytes(b, h.Profile)
}

// Hello takes a Hello.
func (r *Reader) Hello() Hello {
	incarnation, serial, run, flags := Incarnation(r.Uint(8)), r.Uint32(), Run(r.Uint32()), r.Uint8()
	return Hello{
		Incarnation: incarnation, Serial: serial, Run: run, Private: flags&1 != 0, Again: flags&2 != 0, NoEcho: flags&4 != 0,
		Compact: flags&16 != 0, RateCodes: flags&64 != 0, LinkVersion: r.Uint8(),
		Room: string(r.Bytes(MaxRoomName)), GameVersion: string(r.Bytes(MaxGameVersion)),
		Token: string(r.Bytes(MaxToken)), Profile: r.Bytes(MaxProfile),
	}
}

// Welcome is the payload of the server's answer.
type Welcome struct {
	// Token, unless it is empty, replaces the peer's own when it connects again.
	Token string
}

// Append appends the payload.
func (w Welcome) Append(b []byte) []byte {
	return appendBytes(b, []byte(w.Token))
}

// Welcome takes a Welcome.
func (r *Reader) Welcome() Welcome {
	return Welcome{Token: string(r.Bytes(MaxToken))}
}

// Times that both ends of a connection rely on.
const (
	// Heartbeat is the longest that either end stays silent.
	Heartbeat = time.Second
	// PlayerTimeout is the silence after which a server drops a player.
	PlayerTimeout = 10 * time.Second
)
