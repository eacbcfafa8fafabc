package peer

import (
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/peer/internal/players"
)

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

func (e *engine) reason(i players.Index) PathReason {
	link := e.links.At(i)
	switch {
	case e.router.Direct(i):
		return ReasonDirect
	case e.crowd.Private(i) || e.cfg.Private:
		return ReasonPrivate
	case e.speed.Distrusted(i) || e.blocks[e.table.ID(i)]:
		return ReasonDistrusted
	case link.Working() && link.Referred():
		return ReasonBusy
	}
	return [...]PathReason{
		punch.NotLinked: ReasonNotLinked, punch.Direct: ReasonFar, punch.Punching: ReasonPunching,
		punch.Overdue: ReasonOverdue, punch.Failed: ReasonFailed, punch.HardNAT: ReasonHardNAT,
		punch.NoRoute: ReasonNoRoute, punch.Private: ReasonPrivate, punch.Limited: ReasonMaxDirect,
	}[link.Status()]
}
