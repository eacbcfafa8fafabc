// Package audit protects a game from other players: it holds them to the room's
// speed limit, compares what they tell us with what they tell the server, finds
// those who take more than their share of packets, and keeps the game's blocks.
package audit

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
)

// Reporter tells the game who has broken which limit: once a second at most, so
// that the reports are no flood themselves.
type Reporter struct {
	clock    *clock.Clock
	events   *events.Queue
	second   time.Duration
	reported map[offence]bool // in that second
}

type offence struct {
	id    game.ID
	limit string
}

// NewReporter returns a reporter that raises events.
func NewReporter(c *clock.Clock, q *events.Queue) *Reporter {
	return &Reporter{clock: c, events: q, reported: map[offence]bool{}}
}

// Report raises an event about a player. The server, which is zero, is never reported.
func (r *Reporter) Report(id game.ID, limit string) {
	if second := r.clock.Now() / time.Second; second != r.second {
		r.second = second
		clear(r.reported)
	}
	if id != 0 && !r.reported[offence{id, limit}] {
		r.reported[offence{id, limit}] = true
		r.events.Push(events.Event{Kind: events.Misbehaved, ID: id, Name: limit})
	}
}

// Blocks is the players whom the game wants nothing from.
type Blocks map[game.ID]bool
