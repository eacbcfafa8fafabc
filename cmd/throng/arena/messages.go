package arena

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/throngnet/throng/peer"
)

// Fields hold what stays true, so that a player who joins late learns it too.
// Numbers are decimal text.
const (
	fieldName   = "name"   // a player's, and the only one that it writes itself
	fieldHealth = "hp"     // a player's or a monster's
	fieldScore  = "score"  // a player's, as are the next two
	fieldWeapon = "weapon" //
	fieldShield = "shield" // 1 just after a respawn
	fieldWave   = "wave"   // the room's, as is the next; 0 between rounds
	fieldEnds   = "ends"   // when this round or pause ends, in room time
)

func text[T ~int | ~int64 | ~uint8](n T) []byte { return strconv.AppendInt(nil, int64(n), 10) }

// number reads a field, which counts as zero if it is missing.
func number(value []byte, _ bool) int64 {
	n, _ := strconv.ParseInt(string(value), 10, 64)
	return n
}

// cleanName makes any bytes fit to show. It runs where a name is read, since
// its owner may have written anything.
func cleanName(raw string) string {
	name := []rune(strings.TrimSpace(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, raw)))
	if len(name) == 0 {
		return "Nameless"
	}
	return string(name[:min(len(name), 16)])
}

// point is a position in centimetres. Integers cannot smuggle in a NaN.
type point struct{ X, Y int16 }

func pointOf(v vec) point { return point{int16(math.Round(v.X * 100)), int16(math.Round(v.Y * 100))} }
func (p point) vec() vec  { return vec{X: float64(p.X) / 100, Y: float64(p.Y) / 100} }

// shot is a player's action. It only draws tracers, so losing one does no harm.
type shot struct {
	Weapon weapon
	From   point
	Yaw    int16 // milliradians
}

// hit is a player's claim that one pellet struck. A shot's hits go to the
// server as one reliable message.
type hit struct {
	Time     peer.RoomTime
	Target   peer.ID
	From, At point // where the shooter was, and where it drew the target
}

// news is the server's action: a death or a pickup, for effects and the kill feed.
type news struct {
	Kind     uint8 // of the entity, if Whom is one
	Points   int16
	At       point
	By, Whom peer.ID
}

func encode[T shot | hit | news](dst []byte, message T) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, message) // fails only for types of no fixed size
	return dst
}

// decode takes one message from the front of b.
func decode[T shot | hit | news](b []byte) (message T, rest []byte, ok bool) {
	n, err := binary.Decode(b, binary.LittleEndian, &message)
	return message, b[n:], err == nil
}
