package punch

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"github.com/throngnet/throng/internal/binread"
)

// ErrMalformed is returned for candidates, candidate sets and proofs that do not parse.
var ErrMalformed = errors.New("punch: malformed addresses")

// Candidates is what a player says about itself. It can lie about all of it.
// The zero value is a private player. Values compare with ==.
type Candidates struct {
	Direct bool // false hides every address
	// Selective players keep few links, and are sent nothing until they ask.
	Selective bool
	NAT       NAT
	Public4   netip.AddrPort    // as a STUN server saw it
	Public6   netip.AddrPort    // likewise, or the socket's own global address
	LAN       [2]netip.AddrPort // private IPv4 addresses
}

// Candidates and candidate sets share one layout: a header, then in a set the observed
// address, then the addresses whose bits are set, from the highest bit down.
const (
	natMask     = 0x07 // NAT + 1; a header of zero is a private player
	isSelective = 0x80
	observedIs6 = 0x40
	hasPublic4  = 0x20
	hasPublic6  = 0x10
	hasLAN      = 0x08 // a count of 1 or 2, then the addresses

	size4, size6 = 6, 18
)

// MaxCandidatesSize bounds encoded candidates and candidate sets.
const MaxCandidatesSize = 1 + size6 + size4 + size6 + 1 + 2*size4

// Append encodes c.
func (c Candidates) Append(dst []byte) []byte { return addresses{Candidates: c}.append(dst) }

// ParseCandidates decodes what Append wrote. Bytes that follow are ignored.
func ParseCandidates(b []byte) (Candidates, error) {
	a, _, err := parse(b, false)
	return a.Candidates, err
}

// addresses is a decoded CandidateSet.
type addresses struct {
	Candidates
	observed netip.AddrPort
}

// public is the IPv4 address of the outermost router, if known.
func (a *addresses) public() netip.Addr {
	if a.Public4.IsValid() {
		return a.Public4.Addr()
	}
	if a.observed.Addr().Is4() {
		return a.observed.Addr()
	}
	return netip.Addr{}
}

func (a *addresses) has6() bool { return a.observed.Addr().Is6() || a.Public6.IsValid() }

func (a addresses) append(dst []byte) []byte {
	at := len(dst)
	dst = append(dst, 0)
	if !a.Direct {
		return dst
	}
	header := byte(a.NAT + 1)
	if a.Selective {
		header |= isSelective
	}
	if a.observed.IsValid() {
		if a.observed.Addr().Is6() {
			header |= observedIs6
		}
		dst = appendAddr(dst, a.observed)
	}
	if a.Public4.Addr().Is4() {
		header |= hasPublic4
		dst = appendAddr(dst, a.Public4)
	}
	if a.Public6.Addr().Is6() {
		header |= hasPublic6
		dst = appendAddr(dst, a.Public6)
	}
	count := len(dst)
	for _, lan := range a.LAN {
		if !lan.Addr().Is4() {
			continue
		}
		if header&hasLAN == 0 {
			header |= hasLAN
			dst = append(dst, 0)
		}
		dst[count]++
		dst = appendAddr(dst, lan)
	}
	dst[at] = header
	return dst
}

func appendAddr(dst []byte, ap netip.AddrPort) []byte {
	ip := ap.Addr().As16()
	if ap.Addr().Is4() {
		dst = append(dst, ip[12:]...)
	} else {
		dst = append(dst, ip[:]...)
	}
	return binary.BigEndian.AppendUint16(dst, ap.Port())
}

func observedSize(header byte) int {
	if header&observedIs6 != 0 {
		return size6
	}
	return size4
}

// parse decodes a candidate set or, without an observed address, bare candidates.
func parse(b []byte, hasObserved bool) (a addresses, n int, err error) {
	r := binread.New(b)
	header := r.Uint8()
	if header != 0 && header&natMask == 0 || !hasObserved && header&observedIs6 != 0 {
		return a, 0, ErrMalformed
	}
	take := func(size int) netip.AddrPort {
		ip, _ := netip.AddrFromSlice(r.Take(size - 2))
		return netip.AddrPortFrom(ip, r.Uint16())
	}
	a.Direct, a.Selective = header != 0, header&isSelective != 0
	if a.NAT = NAT(header&natMask - 1); a.NAT > Hard {
		a.NAT = Unknown // a private player, or a kind from a later release
	}
	if hasObserved && a.Direct {
		a.observed = take(observedSize(header))
	}
	if header&hasPublic4 != 0 {
		a.Public4 = take(size4)
	}
	if header&hasPublic6 != 0 {
		a.Public6 = take(size6)
	}
	if header&hasLAN != 0 {
		count := int(r.Uint8())
		if count < 1 || count > len(a.LAN) {
			return addresses{}, 0, ErrMalformed
		}
		for i := range count {
			a.LAN[i] = take(size4)
		}
	}
	if r.Failed() {
		return addresses{}, 0, ErrMalformed
	}
	return a, len(b) - len(r.Unread()), nil
}

// sanitised drops the claimed addresses that are of no use to an honest player, and could
// only serve to aim other players' probes at a victim.
func (a addresses) sanitised() addresses {
	if !a.Direct || scopeOf(a.observed) == scopeInvalid {
		return addresses{}
	}
	seenOutside := scopeOf(a.observed) == scopeGlobal
	if scopeOf(a.Public4) != scopeGlobal || seenOutside && a.observed.Addr().Is4() {
		a.Public4 = netip.AddrPort{}
	}
	if scopeOf(a.Public6) != scopeGlobal || seenOutside && a.observed.Addr().Is6() {
		a.Public6 = netip.AddrPort{}
	}
	claimed, n := a.LAN, 0
	a.LAN = [2]netip.AddrPort{}
	for _, lan := range claimed {
		if scopeOf(lan) == scopePrivate && lan != a.observed {
			a.LAN[n] = lan
			n++
		}
	}
	return a
}

// CandidateSet is a player's candidates with its observed address, encoded once for all
// its viewers. It holds no pointers and compares with ==. The zero value is a private
// player.
type CandidateSet struct {
	size   uint8
	data   [MaxCandidatesSize]byte
	public [4]byte
}

// NewCandidateSet joins a player's claims with the address that the server observed and
// verified.
func NewCandidateSet(c Candidates, observed netip.AddrPort) CandidateSet {
	observed = netip.AddrPortFrom(observed.Addr().WithZone(""), observed.Port())
	a := addresses{c, observed}.sanitised()
	var set CandidateSet
	if !a.Direct {
		return set
	}
	set.size = uint8(len(a.append(set.data[:0])))
	if ip := a.public(); ip.IsValid() {
		set.public = ip.As4()
	}
	return set
}

// ParseCandidateSet reads the set at the start of b, and returns its length.
func ParseCandidateSet(b []byte) (CandidateSet, int, error) {
	a, n, err := parse(b, true)
	return NewCandidateSet(a.Candidates, a.observed), n, err
}

// Private reports whether the set has no address.
func (c *CandidateSet) Private() bool { return c.size == 0 }

func (c *CandidateSet) selective() bool { return c.data[0]&isSelective != 0 }

// NAT is the kind of router that the player says it has.
func (c *CandidateSet) NAT() NAT {
	if c.Private() {
		return Unknown
	}
	return NAT(c.data[0]&natMask - 1)
}

// Append encodes the whole set, for another server.
func (c *CandidateSet) Append(dst []byte) []byte { return append(dst, c.data[:max(c.size, 1)]...) }

// AppendFor encodes the part of the set that viewer can use: 7 bytes between two IPv4
// homes, and one if either player is private. LAN addresses go only to viewers behind the
// same public address.
func (c *CandidateSet) AppendFor(dst []byte, viewer *CandidateSet) []byte {
	if c.size == 0 || viewer.size == 0 {
		return append(dst, 0)
	}
	header := c.data[0]
	if c.public != viewer.public || c.public == [4]byte{} {
		header &^= hasLAN
	}
	if viewer.data[0]&(observedIs6|hasPublic6) == 0 {
		header &^= hasPublic6
	}
	if c.loopback() && viewer.loopback() {
		header &^= hasPublic4 | hasPublic6 | hasLAN
	}
	n := 1 + observedSize(header)
	if header&hasPublic4 != 0 {
		n += size4
	}
	dst = append(append(dst, header), c.data[1:n]...)
	if header&hasPublic6 != 0 {
		dst = append(dst, c.data[n:n+size6]...)
	}
	if header&hasLAN != 0 {
		if c.data[0]&hasPublic6 != 0 {
			n += size6
		}
		dst = append(dst, c.data[n:c.size]...)
	}
	return dst
}

func (c *CandidateSet) loopback() bool {
	if c.data[0]&observedIs6 != 0 {
		return netip.AddrFrom16([16]byte(c.data[1:])).IsLoopback()
	}
	return c.data[1] == 127
}
