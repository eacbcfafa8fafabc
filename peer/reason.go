package peer

import "github.com/throngnet/throng/internal/punch"

// PathReason says why a player comes by the path that it does.
type PathReason uint8

// The reasons. Later versions may add more.
const (
	ReasonDirect     PathReason = iota // the link works
	ReasonNotLinked                    // it is beyond our pool, or we are beyond its, or we are a spectator
	ReasonPunching                     // the first attempts are under way
	ReasonOverdue                      // the link worked, and has just gone quiet
	ReasonFailed                       // there was no answer; it is tried again now and then
	ReasonHardNAT                      // the two routers cannot be punched
	ReasonNoRoute                      // the two have no network in common
	ReasonPrivate                      // one of the two hides its address
	ReasonMaxDirect                    // the link is held back to spare a router's table
	ReasonBusy                         // more want the player than its budget serves
	ReasonFar                          // the room has far players fed
	ReasonDistrusted                   // it broke the room's speed limit, or is blocked
)

var reasonNames = [...]string{
	"direct", "not linked", "punching", "overdue", "punch failed", "hard NAT", "no route", "private",
	"MaxDirect", "sender is busy", "far players are fed", "distrusted",
}

func (r PathReason) String() string {
	if int(r) >= len(reasonNames) {
		return "unknown"
	}
	return reasonNames[r]
}

func (c *core) reason(i index) PathReason {
	r, l := &c.remotes[i], &c.links[i]
	switch {
	case r.path == PathDirect:
		return ReasonDirect
	case r.private || c.cfg.Private:
		return ReasonPrivate
	case c.distrusted(r.id) || c.blocked(r.id):
		return ReasonDistrusted
	case l.working() && l.referred:
		return ReasonBusy
	}
	return [...]PathReason{
		punch.NotLinked: ReasonNotLinked, punch.Direct: ReasonFar, punch.Punching: ReasonPunching,
		punch.Overdue: ReasonOverdue, punch.Failed: ReasonFailed, punch.HardNAT: ReasonHardNAT,
		punch.NoRoute: ReasonNoRoute, punch.Private: ReasonPrivate, punch.Limited: ReasonMaxDirect,
	}[l.path.Reason()]
}
