package wire

import (
	"encoding/binary"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/tiers"
)

// Report is a peer's own state, for the server.
type Report struct {
	// Moves is the count in the last Teleport that the peer obeyed. It lets the server ignore
	// reports that were sent before that teleport.
	Moves  uint8
	Sample Sample
}

// MaxReportSize bounds a Report record.
const MaxReportSize = 2 + 1 + 6 + MaxUpdateSize

// Append appends the record.
func (p *Report) Append(b []byte) []byte {
	b, start := Begin(b, TypeReport)
	return End(appendStandalone(append(b, p.Moves), &p.Sample), start)
}

// Report takes a Report's body.
func (r *Reader) Report() (p Report) {
	p.Moves = r.Uint8()
	r.standalone(&p.Sample)
	return p
}

// AppendCamera appends where a peer looks from, when that is not where it is.
func AppendCamera(b []byte, p Point) []byte {
	b, start := Begin(b, TypeCamera)
	return End(appendPoint(b, p), start)
}

// Camera takes a TypeCamera body.
func (r *Reader) Camera() Point { return r.point() }

// MaxWatch is how many players a viewer may name as those it watches most closely.
const MaxWatch = 6

// AppendWatch appends the slots whose field changes a viewer wants at once.
func AppendWatch(b []byte, slots []Slot) []byte {
	b, start := Begin(b, TypeWatch)
	for _, s := range slots {
		b = binary.BigEndian.AppendUint16(b, uint16(s))
	}
	return EndUnlessEmpty(b, start)
}

// Ping asks for the room time, and measures the connection.
type Ping struct {
	Micros uint32 // the sender's own clock
	Sent   uint16 // transport packets that it has sent, this one included
}

// Append appends the record.
func (p Ping) Append(b []byte) []byte { return p.appendBody(append(b, byte(TypePing), 6)) }

func (p Ping) appendBody(b []byte) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(b, p.Micros), p.Sent)
}

// Ping takes a Ping's body.
func (r *Reader) Ping() Ping { return Ping{Micros: r.Uint32(), Sent: r.Uint16()} }

// Pong answers the newest Ping.
type Pong struct {
	Ping     Ping
	Received uint16        // transport packets received, up to the ping's
	AckDelay time.Duration // from the ping's arrival to Time
	Time     game.RoomTime // when the pong left
}

// Append appends the record.
func (p *Pong) Append(b []byte) []byte {
	b, start := Begin(b, TypePong)
	b = binary.BigEndian.AppendUint16(p.Ping.appendBody(b), p.Received)
	b = binary.AppendUvarint(b, uint64(p.AckDelay/time.Microsecond))
	return End(appendUint(b, uint64(p.Time)/1000, 7), start)
}

// Pong takes a Pong's body.
func (r *Reader) Pong() Pong {
	p := Pong{Ping: r.Ping(), Received: r.Uint16(), AckDelay: time.Duration(r.Uvarint(1<<32)) * time.Microsecond}
	micros := r.Uint(7)
	if micros > maxStamp*1000 {
		r.Fail("the time is out of range")
	}
	p.Time = game.RoomTime(micros * 1000)
	return p
}

// DemandLife is how long a peer obeys a TypeDemand record that is not repeated.
const DemandLife = 3 * time.Second

// AppendDemand asks a peer to report at a tier's rate.
func AppendDemand(b []byte, t tiers.Tier) []byte { return append(b, byte(TypeDemand), 1, byte(t)) }

// Tier takes a tier.
func (r *Reader) Tier() tiers.Tier { return tiers.Tier(r.Uint8() & 7) }

// MaxAction is the most bytes that an action carries.
const MaxAction = 64

// Action is a small event that is sent once.
type Action struct {
	Stamp Stamp
	Data  []byte
}

// Size is the size of the record.
func (a *Action) Size() int { return 2 + 2 + 1 + len(a.Data) }

// Append appends the record.
func (a *Action) Append(b []byte) []byte {
	b, start := Begin(b, TypeAction)
	return End(a.appendBody(b), start)
}

func (a *Action) appendBody(b []byte) []byte {
	return appendBytes(binary.BigEndian.AppendUint16(b, uint16(a.Stamp)), a.Data)
}

// Action takes an Action's body.
func (r *Reader) Action(now Stamp) Action {
	return Action{Stamp: now.near(r.Uint16()), Data: r.Bytes(MaxAction)}
}

// AppendAround asks the server to pass an action to all within a radius.
func AppendAround(b []byte, radius float64, a *Action) []byte {
	b, start := Begin(b, TypeAround)
	return End(a.appendBody(appendLength(b, radius)), start)
}

// Around takes a TypeAround body.
func (r *Reader) Around(now Stamp) (float64, Action) { return r.length(), r.Action(now) }

// RelayOverhead is the most that a TypeRelay record adds to the records in it.
const RelayOverhead = RecordOverhead + 8

// BeginRelay starts a record that wraps link records for another player. Going
// up, id is whom they are for; coming down, whom they are from.
func BeginRelay(b []byte, id game.ID) ([]byte, int) {
	b, start := Begin(b, TypeRelay)
	return AppendID(b, id), start
}

// MaxText bounds the words that go with a refusal.
const MaxText = 200

// Closed ends a connection. With reason zero, the peer should connect again.
type Closed struct {
	Reason secure.Code
	Text   string
}

// Append appends the record.
func (c *Closed) Append(b []byte) []byte {
	b, start := Begin(b, TypeClosed)
	return End(appendBytes(append(b, byte(c.Reason)), []byte(c.Text[:min(len(c.Text), MaxText)])), start)
}

// Closed takes a Closed's body.
func (r *Reader) Closed() Closed {
	return Closed{Reason: secure.Code(r.Uint8()), Text: string(r.Bytes(MaxText))}
}

// maxLength, in centimetres, is more than the world's diagonal.
const maxLength = 1 << 32

// appendLength appends metres as whole centimetres, rounded up.
func appendLength(b []byte, metres float64) []byte {
	return binary.AppendUvarint(b, uint64(min(metres*100+0.999, maxLength)))
}

func (r *Reader) length() float64 { return float64(r.Uvarint(maxLength)) / 100 }

// Challenge is a random number that only the owner of an address can echo.
type Challenge uint64

// ChallengeSize is the size of a TypeChallenge or TypeEcho record.
const ChallengeSize = 10

// Append appends a record of TypeChallenge or TypeEcho, unless c is zero.
func (c Challenge) Append(b []byte, t Type) []byte {
	if c == 0 {
		return b
	}
	return binary.BigEndian.AppendUint64(append(b, byte(t), 8), uint64(c))
}

// Challenge takes a challenge or its echo.
func (r *Reader) Challenge() Challenge { return Challenge(r.Uint(8)) }
