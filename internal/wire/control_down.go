package wire

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/tiers"
)

// Settings is what a peer must know of its room. It opens the first batch.
type Settings struct {
	Resumed bool
	// Moves counts the server's teleports of this player. The peer's reports must carry it.
	Moves uint8
	// Teleports is the count in the last state that the server has of the player.
	Teleports Teleports
	// FarFeed, unless it is 7, is the tier at which far players are to be fed.
	FarFeed    tiers.Tier
	SpeedLimit float64 // metres a second, or 0
	// ReadOnly names the fields that only the server may write.
	ReadOnly []string
	// Forward is sent as a TypeForwarding record after this one, so it is not read back.
	Forward bool
}

// Append appends the record.
func (s *Settings) Append(b []byte) []byte {
	b, start := Begin(b, TypeSettings)
	b = appendLength(append(b, bit(s.Resumed, 1), s.Moves, byte(s.Teleports), byte(s.FarFeed)), s.SpeedLimit)
	b = binary.AppendUvarint(b, uint64(len(s.ReadOnly)))
	for _, name := range s.ReadOnly {
		b = appendBytes(b, []byte(name))
	}
	if b = End(b, start); s.Forward {
		b = AppendRecord(b, TypeForwarding, nil)
	}
	return b
}

// Settings takes a Settings body.
func (r *Reader) Settings() Settings {
	s := Settings{Resumed: r.Uint8()&1 != 0, Moves: r.Uint8(), Teleports: Teleports(r.Uint8() & 15), FarFeed: r.Tier(), SpeedLimit: r.length()}
	for n := r.Uvarint(uint64(len(r.Unread()))); n > 0 && !r.Failed(); n-- {
		s.ReadOnly = append(s.ReadOnly, string(r.bytes()))
	}
	return s
}

// Offer is permission to try a direct link.
type Offer struct {
	Version    uint8
	Key        PairKey
	Candidates []byte // the other's addresses
}

func (o *Offer) append(b []byte) []byte {
	b, start := BeginOffer(b, o.Version, &o.Key)
	return End(append(b, o.Candidates...), start)
}

// BeginOffer starts an offer. The candidates must follow, and then [End].
func BeginOffer(b []byte, version uint8, key *PairKey) ([]byte, int) {
	const size = 1 + len(key) + 1
	n := len(b)
	b = slices.Grow(b, size)[:n+size]
	b[n], *(*PairKey)(b[n+1:]) = version, *key
	return b, len(b)
}

func (r *Reader) offer() (o Offer) {
	o.Version = r.Uint8()
	copy(o.Key[:], r.Take(len(o.Key)))
	o.Candidates = r.bytes()
	return o
}

// Add puts a player in a slot, or describes it afresh.
type Add struct {
	Slot Slot
	ID   game.ID
	// Shown is false for a player who only needs a link to the viewer. Sample,
	// Team and Fields are then absent.
	Shown   bool
	Sample  Sample
	Team    game.Team
	Fields  []byte
	Private bool
	Linked  bool
	Offer   Offer
}

const (
	addShown = 1 << (11 + iota)
	addLinked
	addPrivate
	addTeam
	addFields
)

// Append appends the record.
func (a *Add) Append(b []byte, f *Frame) []byte {
	var d Description
	d.Encode(a.ID, a.Private, a.Team, a.Fields)
	b, start := d.BeginAdd(b, a.Slot, a.Shown, a.Linked)
	if a.Shown {
		b = f.AppendUpdate(b, a.Slot, &a.Sample)
	}
	if a.Linked {
		b = a.Offer.append(b)
	}
	return d.EndAdd(b, start, a.Shown)
}

// Description is the part of an Add that is the same for all its viewers, encoded once.
type Description struct {
	// Version is for whoever encodes it, to say of which fields it was made.
	Version uint32
	Team    game.Team
	head    uint16
	id      game.ID
	tail    []byte
}

// Encode replaces the description, and uses its memory again.
func (d *Description) Encode(id game.ID, private bool, team game.Team, fields []byte) {
	if d.id, d.Team, d.head, d.tail = id, team, 0, d.tail[:0]; private {
		d.head = addPrivate
	}
	if team != 0 {
		d.head, d.tail = d.head|addTeam, binary.BigEndian.AppendUint16(d.tail, uint16(team))
	}
	if len(fields) > 0 {
		d.head, d.tail = d.head|addFields, appendBytes(d.tail, fields)
	}
}

// Prefetch hints that EndAdd is coming.
func (d *Description) Prefetch() { prefetch.Slice(d.tail) }

// BeginAdd starts an Add. An update must follow if the player is shown, then an offer
// if it is linked, and then EndAdd.
func (d *Description) BeginAdd(b []byte, slot Slot, shown, linked bool) ([]byte, int) {
	head := uint16(slot) | d.head&addPrivate
	if shown {
		head |= addShown | d.head
	}
	if linked {
		head |= addLinked
	}
	return AppendID(append(b, byte(TypeAdd), 0, byte(head>>8), byte(head)), d.id), len(b) + 2
}

// EndAdd finishes an Add.
func (d *Description) EndAdd(b []byte, start int, shown bool) []byte {
	if shown && len(d.tail) > 0 {
		b = append(b, d.tail...)
	}
	return End(b, start)
}

// Add takes an Add's body into a.
func (r *Reader) Add(f *Frame, a *Add) {
	head := r.Uint16()
	*a = Add{Slot: Slot(head % Slots), ID: r.ID(), Shown: head&addShown != 0, Linked: head&addLinked != 0, Private: head&addPrivate != 0}
	if a.Shown {
		r.Update(f, &a.Sample)
	}
	if a.Linked {
		a.Offer = r.offer()
	}
	if head&addTeam != 0 {
		a.Team = game.Team(r.Uint16())
	}
	if head&addFields != 0 {
		a.Fields = r.bytes()
	}
}

func beginSlot(b []byte, t Type, s Slot) ([]byte, int) {
	b, start := Begin(b, t)
	return binary.BigEndian.AppendUint16(b, uint16(s)), start
}

// AppendLink offers a link to the player in a slot, or gives its new addresses.
func AppendLink(b []byte, s Slot, o *Offer) []byte {
	b, start := BeginLink(b, s)
	return End(o.append(b), start)
}

// BeginLink starts a TypeLink record, which an offer must follow.
func BeginLink(b []byte, s Slot) ([]byte, int) { return beginSlot(b, TypeLink, s) }

// Link takes a TypeLink body.
func (r *Reader) Link() (Slot, Offer) { return r.Slot(), r.offer() }

// AppendUnlink withdraws an offer.
func AppendUnlink(b []byte, s Slot) []byte {
	return append(b, byte(TypeUnlink), 2, byte(s>>8), byte(s))
}

// Departure is why a slot is emptied.
type Departure uint8

// The departures. An unknown one counts as OutOfView.
const (
	OutOfView Departure = iota
	LeftRoom
	// TimedOut is a player whom the server no longer hears, though others may.
	TimedOut
)

// AppendDelete empties a slot.
func AppendDelete(b []byte, s Slot, why Departure) []byte {
	return binary.BigEndian.AppendUint16(append(b, byte(TypeDelete), 2), uint16(why)<<11|uint16(s))
}

// Delete takes a TypeDelete body.
func (r *Reader) Delete() (Slot, Departure) {
	v := r.Uint16()
	return Slot(v % Slots), Departure(v >> 11)
}

// BeginFields starts a record of the changes to the fields of the player in a slot.
func BeginFields(b []byte, s Slot) ([]byte, int) { return beginSlot(b, TypeFields, s) }

// Self is what the server holds of the peer itself. Its own fields follow.
type Self struct {
	Team game.Team
	// Writes counts the TypeWrite records taken on this connection.
	Writes uint16
}

// Begin starts the record.
func (s Self) Begin(b []byte) ([]byte, int) {
	b, start := Begin(b, TypeSelf)
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b, uint16(s.Team)), s.Writes), start
}

// BeginChanges is Begin for a SelfChanges record.
func (s Self) BeginChanges(b []byte) ([]byte, int) {
	at := len(b)
	b, start := s.Begin(b)
	b[at] = byte(TypeSelfChanges)
	return b, start
}

// Self takes the start of a Self or SelfChanges record.
func (r *Reader) Self() Self {
	return Self{Team: game.Team(r.Uint16()), Writes: r.Uint16()}
}

// BeginWhole starts a record whose contents are either all there is or changes.
func BeginWhole(b []byte, t Type, whole bool) ([]byte, int) {
	b, start := Begin(b, t)
	return append(b, bit(whole, 1)), start
}

// Whole takes the start of what BeginWhole began.
func (r *Reader) Whole() bool { return r.Uint8()&1 != 0 }

// MaxRoster bounds a roster.
const MaxRoster = 4096

// Member is a line of the roster, or its removal.
type Member struct {
	ID        game.ID
	Team      game.Team
	Spectator bool
	Gone      bool
}

// Append appends the line.
func (m Member) Append(b []byte) []byte {
	return append(binary.BigEndian.AppendUint16(AppendID(b, m.ID), uint16(m.Team)), bit(m.Spectator, 1)|bit(m.Gone, 2))
}

// Member takes a line.
func (r *Reader) Member() Member {
	id, team, flags := r.ID(), game.Team(r.Uint16()), r.Uint8()
	return Member{ID: id, Team: team, Spectator: flags&1 != 0, Gone: flags&2 != 0}
}

// AppendPopulation says how many are in the room.
func AppendPopulation(b []byte, n int) []byte {
	b, start := Begin(b, TypePopulation)
	return End(binary.AppendUvarint(b, uint64(n)), start)
}

// Population takes a TypePopulation body.
func (r *Reader) Population() int { return int(r.Uvarint(1<<31 - 1)) }

// AppendTeleport moves the peer itself. It has a Report's body, which Report reads.
func AppendTeleport(b []byte, to *Report) []byte {
	start := len(b)
	b = to.Append(b)
	b[start] = byte(TypeTeleport)
	return b
}

// AppendGone says that a player to whom something was relayed is not in the room.
func AppendGone(b []byte, id game.ID) []byte { return AppendID(append(b, byte(TypeGone), 8), id) }

// MaxNodes bounds the addresses that a peer keeps of its servers.
const MaxNodes = 64

// AppendAddrs appends a TypeNodes or TypeObserved record.
func AppendAddrs(b []byte, t Type, addrs ...netip.AddrPort) []byte {
	b, start := Begin(b, t)
	for _, a := range addrs[:min(len(addrs), MaxNodes)] {
		b = binary.BigEndian.AppendUint16(appendBytes(b, a.Addr().AsSlice()), a.Port())
	}
	return End(b, start)
}

// Addrs takes all that is left as addresses.
func (r *Reader) Addrs() (addrs []netip.AddrPort) {
	for r.More() && len(addrs) < MaxNodes {
		ip, ok := netip.AddrFromSlice(r.Bytes(16))
		port := r.Uint16()
		if !ok || r.Failed() {
			r.Fail("an address is neither IPv4 nor IPv6")
			return nil
		}
		addrs = append(addrs, netip.AddrPortFrom(ip.Unmap(), port))
	}
	return addrs
}

// PoolSize is how many of its nearest players a viewer is promised.
const PoolSize = 510
