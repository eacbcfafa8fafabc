package audit

import (
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/referee"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
)

const (
	// A player who moves too fast is taken from the server, which checks its reports,
	// for DistrustFor. One who has teleported only has to wait for the server's word.
	DistrustFor = 10 * time.Second
	// teleportWait is how long the server has to announce a teleport unasked, as it does
	// with those that it orders or allows, before the player is asked of the feed.
	teleportWait = 300 * time.Millisecond
	// maxLead is how far ahead of our clock a state may be stamped under a speed limit.
	maxLead = 500 * time.Millisecond
	// roomLimit stands for the limit of a player who has none of its own.
	roomLimit = -1
)

// Speed holds the direct states of the players in view to the room's speed limit.
type Speed struct {
	clock    *clock.Clock
	table    *players.Table
	reporter *Reporter
	limit    float64 // the room's, in metres a second, or 0
	// limits holds those of players who have their own. They count only if the server
	// keeps players from writing them, as one of the first release does not.
	limits    []float64
	ownLimits bool
	records   []*speedRecord // nil until the server has vouched for a state
	teleports []teleport     // those that await the server's word, oldest first
}

type teleport struct {
	index players.Index
	due   time.Duration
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
	players.Attach(table, &a.limits, roomLimit)
	return a
}

// SetLimit takes the room's limit in metres a second, where zero is none, and whether
// players may have their own.
func (a *Speed) SetLimit(limit float64, ownLimits bool) { a.limit, a.ownLimits = limit, ownLimits }

// FieldsChanged looks for a limit among a player's fields, which may be nil.
func (a *Speed) FieldsChanged(i players.Index, set *fields.Set) {
	a.limits[i] = wire.SpeedLimitOf(set, roomLimit)
}

func (a *Speed) limitOf(i players.Index) float64 {
	if a.ownLimits && a.limits[i] != roomLimit {
		return a.limits[i]
	}
	return a.limit
}

// Limited reports whether a player has a limit.
func (a *Speed) Limited(i players.Index) bool { return a.limitOf(i) > 0 }

// Place has a player's next move measured from a position.
func (a *Speed) Place(i players.Index, pos predict.Vec3) {
	if r := a.records[i]; r != nil {
		r.allowance.Place(a.clock.RoomNow(), pos)
	}
}

// Distrusted reports whether a player must be taken from the feed.
func (a *Speed) Distrusted(i players.Index) bool {
	return a.records[i] != nil && a.records[i].distrusted
}

// Forget drops the record of a player who has gone out of view.
func (a *Speed) Forget(i players.Index) { a.records[i], a.limits[i] = nil, roomLimit }

// Allow reports whether a direct state of a player in view may be drawn. Newest is
// the stamp of the newest that has been.
// An excused player who is too fast is not reported, and is fed for a moment only.
func (a *Speed) Allow(i players.Index, s *wire.Sample, newest wire.Stamp, excused bool) bool {
	r := a.records[i]
	switch {
	case !a.Limited(i):
		if r != nil { // Its limit has been lifted.
			a.setDistrusted(i, false)
			a.records[i] = nil
		}
		return true
	case r == nil: // Its limit is new, and the server has checked it up to here.
		a.Vouch(i, s, newest)
		return true
	case s.Stamp <= newest || a.clock.Now() < r.until:
		return false
	case s.Stamp.Sub(a.clock.Stamp()) <= maxLead && r.allowance.Allow(a.limitOf(i), s):
		r.teleports = s.Teleports
		a.setDistrusted(i, false)
		return true
	}
	r.until, r.jumped = a.clock.Now()+DistrustFor, s.Teleports != r.teleports
	if r.jumped && !excused {
		a.teleports = append(a.teleports, teleport{i, a.clock.Now() + teleportWait})
		return false
	}
	a.setDistrusted(i, true)
	if excused {
		r.until = a.clock.Now() + wire.Heartbeat
	} else {
		a.reporter.Report(a.table.ID(i), "speed")
	}
	return false
}

// Tick distrusts the players whose teleports the server has not confirmed in time.
func (a *Speed) Tick() {
	for now := a.clock.Now(); len(a.teleports) > 0 && a.teleports[0].due <= now; a.teleports = a.teleports[1:] {
		if i := a.teleports[0].index; a.records[i] != nil && now < a.records[i].until {
			a.setDistrusted(i, true)
		}
	}
}

// Vouch takes a state from the feed, which the server has checked, as the place to
// measure from.
func (a *Speed) Vouch(i players.Index, s *wire.Sample, newest wire.Stamp) {
	if !a.Limited(i) || a.records[i] != nil && s.Stamp <= newest {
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
	if r.allowance.Vouch(a.limitOf(i), s); a.clock.Now() >= r.until {
		a.setDistrusted(i, false)
	}
}

func (a *Speed) setDistrusted(i players.Index, distrusted bool) {
	if r := a.records[i]; r.distrusted != distrusted {
		r.distrusted = distrusted
		a.table.Touch(i)
	}
}
