package audit

import (
	"time"

	"github.com/throngnet/throng/internal/referee"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/players"
)

const (
	// A player who moves too fast is taken from the server, which checks its reports,
	// for DistrustFor. One who has teleported only has to wait for the server's word.
	DistrustFor = 10 * time.Second
	// maxLead is how far ahead of our clock a state may be stamped under a speed limit.
	maxLead = 500 * time.Millisecond
)

// Speed holds the direct states of the players in view to the room's speed limit.
type Speed struct {
	clock    *clock.Clock
	table    *players.Table
	reporter *Reporter
	limit    float64        // metres a second, or 0
	records  []*speedRecord // nil until the server has vouched for a state
}

type speedRecord struct {
	allowance  referee.Speed
	teleports  wire.Teleports // in the last state that stood
	distrusted bool
	until      time.Duration // direct states are refused until then
	jumped     bool          // it was a teleport that was refused
}

// NewSpeed returns a check with no limit.
func NewSpeed(c *clock.Clock, table *players.Table, r *Reporter) *Speed {
	a := &Speed{clock: c, table: table, reporter: r}
	players.Attach(table, &a.records, nil)
	return a
}

// SetLimit takes the room's limit in metres a second. Zero is none.
func (a *Speed) SetLimit(limit float64) { a.limit = limit }

// Limited reports whether the room has a limit.
func (a *Speed) Limited() bool { return a.limit > 0 }

// Distrusted reports whether a player must be taken from the feed.
func (a *Speed) Distrusted(i players.Index) bool {
	return a.records[i] != nil && a.records[i].distrusted
}

// Forget drops the record of a player who has gone out of view.
func (a *Speed) Forget(i players.Index) { a.records[i] = nil }

// Allow reports whether a direct state of a player in view may be drawn. Newest is
// the stamp of the newest that has been.
func (a *Speed) Allow(i players.Index, s *wire.Sample, newest wire.Stamp) bool {
	r := a.records[i]
	switch {
	case !a.Limited():
		return true
	case r == nil || s.Stamp <= newest || a.clock.Now() < r.until:
		return false
	case s.Stamp.Sub(a.clock.Stamp()) <= maxLead && r.allowance.Allow(a.limit, s):
		r.teleports = s.Teleports
		a.setDistrusted(i, false)
		return true
	}
	r.until, r.jumped = a.clock.Now()+DistrustFor, s.Teleports != r.teleports
	if a.setDistrusted(i, true); !r.jumped {
		a.reporter.Report(a.table.ID(i), "speed")
	}
	return false
}

// Vouch takes a state from the feed, which the server has checked, as the place to
// measure from.
func (a *Speed) Vouch(i players.Index, s *wire.Sample, newest wire.Stamp) {
	if !a.Limited() || a.records[i] != nil && s.Stamp <= newest {
		return
	}
	if a.records[i] == nil {
		a.records[i] = new(speedRecord)
	}
	r := a.records[i]
	if r.jumped && s.Teleports != r.teleports {
		r.until = 0
	}
	r.teleports = s.Teleports
	if r.allowance.Vouch(a.limit, s); a.clock.Now() >= r.until {
		a.setDistrusted(i, false)
	}
}

func (a *Speed) setDistrusted(i players.Index, distrusted bool) {
	if r := a.records[i]; r.distrusted != distrusted {
		r.distrusted = distrusted
		a.table.Touch(i)
	}
}
