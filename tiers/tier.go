// Package tiers says how often one player is sent to another.
//
// A viewer's [Ranker] sorts the players it sees, and the viewer asks each for a
// [Tier]. [Plan] gives the number of players in each tier. A sender's [Scheduler]
// decides, by its [Policy], which viewer gets the next state packet, and a
// [Limiter] keeps the socket within a [Budget].
//
// A game that uses package peer needs only Tier, Policy and Budget. The rest works
// over any transport, as the example shows: it has no socket, clock or goroutine.
// Times are durations from zero on one monotonic clock, positions are in metres,
// and nothing is safe for concurrent use.
package tiers

import "time"

// Tier is an update rate: tier t is 16/2^t Hz.
type Tier uint8

// The tiers that have names.
const (
	Target  Tier = 0 // 16 Hz
	Close   Tier = 1 // 8 Hz
	Near    Tier = 2 // 4 Hz
	Far     Tier = 6 // once in 4 s
	Distant Tier = 7 // once in 8 s, the floor that every player gets
)

// Count is the number of tiers.
const Count = 8

// Period returns the time between two updates. Tiers past [Distant] count as it.
func (t Tier) Period() time.Duration { return time.Second / 16 << min(t, Distant) }

// Hz returns the number of updates a second.
func (t Tier) Hz() float64 { return 16 / float64(int(1)<<min(t, Distant)) }
