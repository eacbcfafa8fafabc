// Package punch does NAT traversal between players. It does no I/O.
//
// A [Discovery] learns a player's addresses and its kind of [NAT] by STUN, and gives
// [Candidates] for the server. The server joins those with the address it observed into a
// [CandidateSet], which it shows to other players. There an [Agent] decides where each
// link's packets go. No type but [Responder] may be shared between goroutines.
package punch

import "net/netip"

// NAT is how a player's router treats UDP, as far as punching is concerned.
// The values are on the wire.
type NAT uint8

// The kinds of NAT.
const (
	// Unknown means that no second STUN address answered.
	Unknown NAT = iota
	// Open is no NAT, or one that keeps its public port and lets other ports in.
	Open
	// Restricted keeps its public port, and lets in only those it has sent to.
	Restricted
	// Remapping is Restricted, but picks another port for anyone whose packet
	// arrived before it had sent to them.
	Remapping
	// Hard picks a public port per destination: a symmetric NAT.
	Hard
)

func (n NAT) String() string {
	if n > Hard {
		n = Unknown
	}
	return [...]string{"unknown", "open", "port-restricted", "remapping", "symmetric"}[n]
}

// Unpunchable reports whether no packet can pass between two public addresses.
func Unpunchable(a, b NAT) bool {
	return a == Hard && b >= Restricted || b == Hard && a >= Restricted
}

// Reason says why a link is not direct.
type Reason uint8

// The reasons. The zero value is that of a path that was never opened.
const (
	NotLinked Reason = iota // the server has not introduced the two
	Direct                  // packets arrive
	Punching                // the first attempts are under way
	Overdue                 // it worked, and packets have just stopped
	Failed                  // no answer; tried again with back-off
	HardNAT                 // the two routers cannot be punched
	NoRoute                 // the two have no address family or network in common
	Private                 // one of the two hides its address
	Limited                 // held back by one of the two
)

func (r Reason) String() string {
	return [...]string{"not linked", "direct", "punching", "overdue", "punch failed",
		"hard NAT", "no route", "private", "link limit"}[r]
}

// scope is how far an address can be reached.
type scope uint8

const (
	scopeInvalid scope = iota
	scopeLoopback
	scopePrivate
	scopeGlobal
)

var carrierNet = netip.MustParsePrefix("100.64.0.0/10")

func scopeOf(ap netip.AddrPort) scope {
	switch a := ap.Addr(); {
	case ap.Port() == 0 || a.Is4In6():
		return scopeInvalid
	case a.IsLoopback():
		return scopeLoopback
	case !a.IsGlobalUnicast(), a.Is4() && (a.As4()[0] == 0 || a.As4()[0] >= 240):
		return scopeInvalid
	case a.IsPrivate(), carrierNet.Contains(a):
		return scopePrivate
	}
	return scopeGlobal
}
