// Package crowd follows other players through their lives in a peer: added by the
// server, shown, updated by either path, hidden, and forgotten. It is the one place
// that tells the peer's other parts of each of these steps.
package crowd

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/attention"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/feed"
	"github.com/throngnet/throng/peer/internal/forward"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
	"github.com/throngnet/throng/peer/internal/roster"
	"github.com/throngnet/throng/peer/internal/route"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/tiers"
)

const (
	// lostSilence is how long a player stays when no server can say that it left.
	lostSilence = 30 * time.Second
	// A stray is a player whom the server has lost and we have not. It stays while its
	// link carries the floor, but not for ever: it is out of reach of the server's rules.
	straySilence = 17 * time.Second
	strayLimit   = 2 * time.Minute
	// strayReturn is how long the server has to add a stray again once the roster
	// shows it back. After that it is out of view, and its fields are stale.
	strayReturn = 3 * time.Second
)

// Config is the parts that know of other players.
type Config struct {
	Clock    *clock.Clock
	Table    *players.Table
	Events   *events.Queue
	Avatar   *avatar.Avatar
	View     *view.Players
	Roster   *roster.Roster
	Feed     *feed.Set
	Links    *links.Links
	Ranking  *attention.Ranking
	Download *attention.Download
	Router   *route.Router
	Speed    *audit.Speed
	Position *audit.Position
	Riders   *riding.Riders
	Forward  *forward.Forwarding
	Blocks   audit.Blocks
	Server   Server
	Observer host.Observer // may be nil
}

// Server is what a crowd needs of the uplink.
type Server interface {
	Connected() bool
	Resync()
}

// Crowd is the other players.
type Crowd struct {
	cfg      Config
	members  []member
	expireAt time.Duration
}

type member struct {
	private    bool
	strayUntil time.Duration // zero unless it is a stray
}

// New returns an empty crowd.
func New(cfg Config) *Crowd {
	c := &Crowd{cfg: cfg}
	players.Attach(cfg.Table, &c.members, member{})
	return c
}

// Private reports whether a player hides its address.
func (c *Crowd) Private(i players.Index) bool { return c.members[i].private }

// Add takes the server's description of a player.
func (c *Crowd) Add(a *wire.Add) error {
	k := &c.cfg
	if old, ok := k.Feed.At(a.Slot); ok && k.Table.ID(old) != a.ID {
		c.remove(old, events.Exited)
	}
	i, ok := k.Table.Find(a.ID)
	if !ok && a.ID != 0 && a.ID != k.Avatar.ID() && !a.ID.IsEntity() {
		i, ok = k.Table.Add(a.ID)
	}
	if !ok {
		return wire.ErrMalformed
	}
	fresh := k.Feed.Place(i, a.Slot)
	c.members[i] = member{private: a.Private}
	k.View.Describe(i, a.Team)

	switch {
	case a.Linked:
		c.Link(i, &a.Offer)
	case fresh && !a.Private:
		// After a reconnection the offer may only be late. Until the set is complete,
		// a link that works is worth more than the server's silence.
		k.Links.Unconfirm(i)
	default:
		k.Links.Close(i)
	}
	defer k.Table.Touch(i)
	if !a.Shown {
		c.hide(i, events.Exited)
		return nil
	}
	entering := !k.View.At(i).Shown()
	if entering {
		k.View.SetShown(i, true)
		k.Events.Emit(events.Entered, a.ID)
		k.Ranking.Enter(i)
	}
	c.FedState(i, &a.Sample)
	k.Roster.Present(a.ID)
	defer c.fieldsChanged(i, entering)
	return k.View.ReplaceFields(i, a.Fields, entering)
}

// ChangeFields takes changes to a player's fields.
func (c *Crowd) ChangeFields(i players.Index, encoded []byte) error {
	defer c.fieldsChanged(i, false)
	return c.cfg.View.ChangeFields(i, encoded)
}

// fieldsChanged passes on the fields that are Throng's own.
func (c *Crowd) fieldsChanged(i players.Index, entering bool) {
	c.cfg.Speed.FieldsChanged(i, c.cfg.View.At(i).Fields())
	c.cfg.Ranking.FieldsChanged(i, c.cfg.View.At(i).Fields())
	c.cfg.Riders.FieldsChanged(i, entering)
}

// Link takes the server's offer of a link.
func (c *Crowd) Link(i players.Index, o *wire.Offer) {
	if c.cfg.Links.Open(i, o, c.cfg.Blocks[c.cfg.Table.ID(i)]) {
		c.cfg.View.ForgetStamp(i)
	}
}

// Delete takes the server's word that a player has gone, and why.
func (c *Crowd) Delete(i players.Index, why wire.Departure) {
	now, link := c.cfg.Clock.Now(), c.cfg.Links.At(i)
	switch {
	case why == wire.TimedOut && !c.cfg.Speed.Limited(i) && link.Working() && now-link.HeardAt() < tiers.Distant.Period()+time.Second:
		c.cfg.Feed.Vacate(i)
		c.members[i].strayUntil = now + strayLimit
	case why == wire.TimedOut || why == wire.LeftRoom:
		c.remove(i, events.Left)
	default:
		c.remove(i, events.Exited)
	}
}

// Gone takes the server's word that the room has no such player.
func (c *Crowd) Gone(id game.ID) {
	if i, ok := c.cfg.Table.Find(id); ok && c.members[i].strayUntil != 0 {
		c.remove(i, events.Left) // Its link was all that kept it.
	}
	c.cfg.Roster.Left(id)
}

// Listed notes that the roster shows a player in the room, and reports whether it is in view.
func (c *Crowd) Listed(id game.ID, present bool) (shown bool) {
	i, shown := c.cfg.View.Find(id)
	if shown && present {
		c.members[i].strayUntil = min(c.members[i].strayUntil, c.cfg.Clock.Now()+strayReturn)
	}
	return shown
}

// Sweep removes what a new connection has not confirmed, now that its set is complete.
func (c *Crowd) Sweep() {
	for i := range c.cfg.Table.All {
		if !c.cfg.Feed.Has(i) && c.members[i].strayUntil == 0 {
			c.remove(i, events.Exited)
		} else {
			c.cfg.Links.CloseUnconfirmed(i)
		}
	}
}

// ClockSteppedBack closes every link, whose stamps would come round again.
func (c *Crowd) ClockSteppedBack() {
	for i := range c.cfg.Table.All {
		c.cfg.Links.Close(i)
		c.cfg.View.ForgetStamp(i)
	}
}

// Clear removes everyone.
func (c *Crowd) Clear() {
	for i := range c.cfg.Table.All {
		c.remove(i, events.Exited)
	}
}

// Expire removes the silent players whom no server will delete, once a second.
func (c *Crowd) Expire() {
	k, now := &c.cfg, c.cfg.Clock.Now()
	if now < c.expireAt {
		return
	}
	c.expireAt = now + time.Second
	connected := k.Server.Connected()
	if connected && k.Feed.Len() == k.Table.Len() {
		return
	}
	for i := range k.Table.All {
		silence, strayUntil := now-k.View.At(i).HeardAt(), c.members[i].strayUntil
		switch {
		case connected && k.Feed.Has(i):
		case silence > lostSilence:
			if k.Feed.Has(i) {
				k.Server.Resync()
			}
			c.remove(i, events.Left)
		case strayUntil != 0 && (silence > straySilence || connected && now > strayUntil):
			c.remove(i, events.Left)
		}
	}
}

// remove forgets a player. Kind is the event that the game should get if it was shown.
func (c *Crowd) remove(i players.Index, kind events.Kind) {
	c.hide(i, kind)
	c.cfg.Links.Close(i)
	c.cfg.Feed.Vacate(i)
	c.cfg.Table.Remove(i)
}

func (c *Crowd) hide(i players.Index, kind events.Kind) {
	k, id := &c.cfg, c.cfg.Table.ID(i)
	if !k.View.At(i).Shown() {
		return
	}
	k.View.SetShown(i, false)
	k.Speed.Forget(i)
	k.Riders.Forget(i)
	if k.Roster.Lists(id) && !k.Feed.Has(i) && k.Server.Connected() {
		kind = events.Exited // Only its link has gone quiet, unless the roster agrees.
	}
	if kind == events.Left || k.Roster.Leaving(id) {
		k.Roster.Remove(id)
	} else {
		k.Events.Emit(kind, id)
	}
	k.Ranking.Exit(i)
}
