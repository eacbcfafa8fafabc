// Package game holds the few types that peers and servers both show to a game.
package game

import (
	"fmt"
	"strconv"
	"time"
)

// ID names a player or an entity. Zero is nobody.
type ID uint64

// entityBit keeps entities apart from players, whose IDs are hashes.
const entityBit ID = 1 << 63

// PlayerID turns a hash of an identity into an ID.
func PlayerID(hash uint64) ID { return max(ID(hash)&^entityBit, 1) }

// EntityID turns a serial number into an ID.
func EntityID(serial uint64) ID { return ID(serial) | entityBit }

// IsEntity reports whether id names an entity rather than a player.
func (id ID) IsEntity() bool { return id&entityBit != 0 }

// String gives 16 hexadecimal digits.
func (id ID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// MarshalText makes an ID a string in JSON, whose numbers cannot hold it.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what String wrote.
func (id *ID) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	if err != nil {
		return fmt.Errorf("id %q is not up to 16 hexadecimal digits", text)
	}
	*id = ID(n)
	return nil
}

// RoomTime is an instant on the clock that a server and its players share, in
// nanoseconds. It starts near Unix time but never follows a wall clock's jumps.
type RoomTime int64

// Add returns t+d.
func (t RoomTime) Add(d time.Duration) RoomTime { return t + RoomTime(d) }

// Sub returns t-u.
func (t RoomTime) Sub(u RoomTime) time.Duration { return time.Duration(t - u) }

// Team groups players for fields whose audience is the team. Zero is no team.
type Team uint16

// Channel numbers an ordered stream of reliable messages.
type Channel uint8

// EntityKind is the game's own number for what an entity is.
type EntityKind uint16
