package arena

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"

	"github.com/throngnet/throng/peer"
)

// Fields hold what stays true, so that a player who joins late learns it too. The
// server writes them all. Numbers are decimal text.
const (
	fieldHealth = "hp"     // a player's or a monster's
	fieldName   = "name"   // a player's, as are the next three
	fieldScore  = "score"  //
	fieldWeapon = "weapon" //
	fieldShield = "shield" // 1 just after a respawn
	fieldWave   = "wave"   // the room's, as are the rest; 0 between rounds
	fieldEnds   = "ends"   // when this round or pause ends, in room time
	fieldSize   = "size"   // an index into levels
	fieldResult = "result" // of the last round, as JSON
)

// profile is what a player says of itself as it joins, as JSON.
type profile struct {
	Name string // the one that it would like
	Bot  bool   `json:",omitempty"`
}

// result is how a round ended. It still holds when the winner has left.
type result struct {
	Score   int64
	Winners int      // how many have that score; none if it is zero
	Names   []string // of the first few
	Winner  peer.ID  // one of them
}

// farewell is the server's message that its host has stopped the game.
const farewell = "farewell"

func toJSON[T profile | result](v T) []byte {
	data, err := json.Marshal(v)
	must(err)
	return data
}

// fromJSON gives the zero value for anything that it cannot read.
func fromJSON[T profile | result](data []byte) (v T) {
	_ = json.Unmarshal(data, &v)
	return v
}

func text[T ~int | ~int64 | ~uint8](n T) []byte { return strconv.AppendInt(nil, int64(n), 10) }

// number reads a field, which counts as zero if it is missing.
func number(value []byte, _ bool) int64 {
	n, _ := strconv.ParseInt(string(value), 10, 64)
	return n
}

// point is a position in centimetres. Integers cannot smuggle in a NaN.
type point struct{ X, Y int16 }

func pointOf(v vec) point { return point{int16(math.Round(v.X * 100)), int16(math.Round(v.Y * 100))} }
func (p point) vec() vec  { return vec{X: float64(p.X) / 100, Y: float64(p.Y) / 100} }

// shot is a player's cue. It only draws tracers, so losing one does no harm.
type shot struct {
	Weapon weapon
	Yaw    int16 // milliradians
}

// pellet gives the direction of one of the shot's pellets.
func (s shot) pellet(i int) vec {
	w := &weapons[s.Weapon]
	return heading(float64(s.Yaw)/1000 + w.spread*float64(i-w.pellets/2))
}

// claim starts the reliable message about a shot that struck something. Its hits follow.
type claim struct {
	Time peer.RoomTime
	From point
	Yaw  int16
}

// hit says that one pellet struck one body on the shooter's screen.
type hit struct {
	Pellet uint8
	Target peer.ID
}

// news is the server's action: a death or a pickup, for effects and the kill feed.
type news struct {
	Kind     uint8 // of the entity, if Whom is one
	Points   int16
	At       point
	By, Whom peer.ID
}

func encode[T shot | claim | hit | news](dst []byte, message T) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, message) // fails only for types of no fixed size
	return dst
}

// decode takes one message from the front of b.
func decode[T shot | claim | hit | news](b []byte) (message T, rest []byte, ok bool) {
	n, err := binary.Decode(b, binary.LittleEndian, &message)
	return message, b[n:], err == nil
}
