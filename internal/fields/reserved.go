package fields

import "fmt"

// These fields are Throng's own, and are hidden from games. As fields, they reach
// viewers, other nodes and a restarted server in the same way as any other value.
const (
	// Seat is written by a player who rides on another, or on an entity.
	Seat = "\x00seat"
	// SpeedLimit is written by the server, for a player with a limit of its own.
	SpeedLimit = "\x00limit"
	// Important is written by the server, for a player whom everyone should see well.
	Important = "\x00vip"
)

// Reserved reports whether a name is one of those.
func Reserved(name string) bool { return name == Seat || name == SpeedLimit || name == Important }

// CheckUnreserved refuses a game's write to one.
func CheckUnreserved(name string) error {
	if Reserved(name) {
		return fmt.Errorf("%w: %q is reserved for Throng's own use", ErrName, name)
	}
	return nil
}
