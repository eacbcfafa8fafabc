// Package admission decides who may connect: it checks hellos and tokens, keeps the
// bans, and limits connections and joins by address and by identity.
//
// It is asked twice for each connection. [Policy.Admit] answers the hello, and
// [Policy.Confirm] checks the limits again when the first packet proves the handshake.
package admission

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

const (
	// DefaultPerAddress is the most connections from one address, unless a server sets another.
	DefaultPerAddress = 1024
	defaultJoinRate   = 10
	// resumeLife is how long after its admission a player can connect again without
	// a fresh token, to a server that has forgotten it.
	resumeLife = 24 * time.Hour
)

// The reasons for which a connection gives way to another.
var (
	Replaced = wire.Closed{Reason: secure.CodeReplaced, Text: "this identity has joined from somewhere else"}
	IDTaken  = wire.Closed{Reason: secure.CodeIDTaken, Text: "the room holds a player with this ID and another key"}
)

// Config is the settings, as rendezvous.AdmissionConfig describes them.
type Config struct {
	RequireToken                        bool
	MaxPlayers, MaxRooms, MaxPerAddress int
	JoinRate                            float64
	GameVersion                         string

	// Authorizer is nil for a game that has no check that waits.
	Authorizer *Authorizer

	Key  *keys.Server
	Pace *pacing.Pacer
	Wall func() time.Time
	Log  *slog.Logger
}

// Rooms is what admission asks of the rest of the server.
type Rooms interface {
	// Occupancy describes a room, and the player in it who has an ID.
	Occupancy(room string, id game.ID) Occupancy
	// CaughtUp reports whether this node knows enough of a room to admit a player to it.
	CaughtUp(room string) bool
	// TakenElsewhere reports whether the settings of another node would let a player in.
	TakenElsewhere(gameVersion string, hasToken bool) bool
	// Approve asks the game. The text of its error goes to the player.
	Approve(Request) error
}

// Occupancy is how full the server and one room are.
type Occupancy struct {
	Draining bool
	Rooms    int
	// Open says whether the room is. MaxPlayers is zero for no limit.
	Open                bool
	Players, MaxPlayers int
	// Held is the player with the applicant's ID, or nil. Addr is valid if it is connected here.
	Held *room.Player
	Addr netip.AddrPort
}

// Ticket is what is kept of a hello until its connection begins.
type Ticket struct {
	wire.Hello // with its room's name in the normal form
	Key        keys.Public
	// Spelling is the room as the peer wrote it. Link keys and resume tokens are
	// made from that, so that they are the same on a node of the first release.
	Spelling string
	// NewRoom says that the room was not open when the game was asked.
	NewRoom bool
	// Data is what the game's check returned, and question what that was asked.
	Data     any
	question question
}

// Policy is a node's admission. It is not safe for concurrent use.
type Policy struct {
	Bans Bans
	// Refused counts the refusals by their cause.
	Refused map[secure.Code]uint64

	cfg             Config
	rooms           Rooms
	signer, resumer *keys.Signer
	addresses       map[netip.Addr]addressUse
	joins           joinLimiter
	prunedAt        time.Duration
}

// addressUse is what one IPv4 address or IPv6 /56 has used.
type addressUse struct {
	connections int
	joins       ratelimit.Bucket
}

// New returns a policy with no bans.
func New(cfg Config, rooms Rooms) *Policy {
	return &Policy{
		Bans: Bans{byID: map[game.ID]mesh.Ban{}, expelled: map[run]*secure.Refusal{}}, Refused: map[secure.Code]uint64{},
		cfg: cfg, rooms: rooms, signer: cfg.Key.Signer(), resumer: cfg.Key.Resumer(), addresses: map[netip.Addr]addressUse{},
		joins: joinLimiter{returns: map[roomJoin]ratelimit.Bucket{}, restarts: map[game.ID]restartRun{}},
	}
}

// Admit answers a hello with a welcome or a refusal, or puts it off.
func (p *Policy) Admit(_ time.Duration, h secure.Hello) (Ticket, []byte, *secure.Refusal) {
	r := wire.NewReader(h.Payload)
	t, id := Ticket{Hello: r.Hello(), Key: h.Identity}, h.Identity.ID()
	t.Spelling, t.Room = t.Room, keys.NormalRoom(t.Room)
	welcome, o := wire.Welcome{}, p.rooms.Occupancy(t.Room, id)
	refusal := p.checkHello(&t.Hello, r.Err())
	if refusal == nil && p.cfg.RequireToken {
		welcome.Token, refusal = p.checkToken(&t, o.Held)
	}
	if refusal != nil && t.Again && refusal.Code != secure.CodeBadHello &&
		p.rooms.TakenElsewhere(t.GameVersion, refusal.Code == secure.CodeGameVersion && t.Token != "") {
		// A peer of the first release would give up for good, without trying that node.
		refusal = secure.Refusef(secure.CodeOtherNode, "another node takes this player, but here %s", refusal.Text)
	}
	if refusal == nil {
		refusal = p.checkLimits(&t, h.Addr, &o)
	}
	if refusal == nil {
		if !p.rooms.CaughtUp(t.Room) {
			return t, nil, secure.Later
		}
		o = p.rooms.Occupancy(t.Room, id) // Catching up may have opened the room.
		refusal = checkRoom(&o)
	}
	if refusal == nil {
		t.NewRoom = !o.Open
		if refusal = p.askGame(Request{&t, h.Addr, o.Held != nil}); refusal == secure.Later {
			return t, nil, refusal
		}
	}
	return t, welcome.Append(nil), p.count(id, h.Addr, refusal)
}

// askGame puts a request to the game's slow check, and then to its quick one.
func (p *Policy) askGame(r Request) *secure.Refusal {
	if a := p.cfg.Authorizer; a != nil {
		data, decided, err := a.ask(p.cfg.Pace.Now, r)
		if !decided {
			return secure.Later
		}
		if err != nil {
			return refusalOf(err)
		}
		r.Data, r.question = data, questionOf(r)
	}
	return refusalOf(p.rooms.Approve(r))
}

func refusalOf(err error) *secure.Refusal {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrUndecided):
		return &secure.Refusal{Code: secure.CodeUndecided, Text: err.Error()}
	}
	return &secure.Refusal{Code: secure.CodeDenied, Text: err.Error()}
}

// Decided calls f for each identity whose hello was put off, and can now be answered.
func (p *Policy) Decided(f func(keys.Public)) {
	if a := p.cfg.Authorizer; a != nil {
		a.Decided(p.cfg.Pace.Now, f)
	}
}

// Confirm checks the limits again, since much may have changed since the hello was
// answered, and counts the join against them.
func (p *Policy) Confirm(t *Ticket, from netip.AddrPort) *secure.Refusal {
	id, now := t.Key.ID(), p.cfg.Pace.Now
	o := p.rooms.Occupancy(t.Room, id)
	if refusal := cmp.Or(p.checkLimits(t, from, &o), checkRoom(&o)); refusal != nil {
		return p.count(id, from, refusal)
	}
	if a := p.cfg.Authorizer; a != nil {
		delete(a.inquiries, t.question) // The next connection is checked afresh.
	}
	if newIncarnation(t, o.Held) {
		p.joins.count(now, roomJoin{id, t.Room}, o.Held != nil)
	}
	if _, period, limited := p.addressLimits(from); limited {
		network := secure.Network(from.Addr())
		use := p.addresses[network]
		use.joins.Spend(now, period)
		p.addresses[network] = use
	}
	return nil
}

func (p *Policy) count(id game.ID, from netip.AddrPort, r *secure.Refusal) *secure.Refusal {
	if r != nil {
		p.Refused[r.Code]++
		p.cfg.Log.Debug("player refused", "id", id, "from", from, "code", r.Code.String(), "reason", r.Text)
	}
	return r
}

func (p *Policy) checkHello(h *wire.Hello, malformed error) *secure.Refusal {
	if malformed != nil {
		return secure.Refusef(secure.CodeBadHello, "the hello is malformed")
	}
	if err := keys.CheckRoom(h.Room); err != nil {
		return secure.Refusef(secure.CodeBadHello, "%v", err)
	}
	if want := p.cfg.GameVersion; want != "" && h.GameVersion != want {
		return secure.Refusef(secure.CodeGameVersion, "the server runs game version %q, and this is %q", want, h.GameVersion)
	}
	return nil
}

// checkToken returns the token that the player should use from now on, if that is another.
func (p *Policy) checkToken(t *Ticket, held *room.Player) (string, *secure.Refusal) {
	now := p.cfg.Wall()
	err := p.signer.Check(t.Token, t.Key, t.Room, now)
	if err == nil {
		// Signing cannot fail, since its arguments have been checked.
		token, _ := p.resumer.Sign(t.Key.ID(), t.Spelling, now.Add(resumeLife))
		if keys.BoundToKey(t.Token) {
			token, _ = p.resumer.SignKey(t.Key, t.Spelling, now.Add(resumeLife))
		}
		return token, nil
	}
	if errors.Is(err, keys.ErrTokenInvalid) && t.Again {
		err = p.resumer.Check(t.Token, t.Key, t.Room, now)
		// However long it has played, a player whom the room holds can change nodes.
		if err == nil || errors.Is(err, keys.ErrTokenExpired) && held != nil && held.Description().Run == t.Run {
			return "", nil
		}
	}
	return "", secure.RefuseToken(err)
}

// checkIdentity refuses a key that merely has the same ID as a player's, a banned
// player, and a peer that connects again by itself after it was kicked or replaced.
func (p *Policy) checkIdentity(t *Ticket, held *room.Player) *secure.Refusal {
	var d room.Description
	if held != nil {
		if d = held.Description(); !p.sameKey(t, &d) {
			return &secure.Refusal{Code: IDTaken.Reason, Text: IDTaken.Text}
		}
	}
	if why, banned := p.Bans.Banned(t.Key.ID()); banned {
		return &secure.Refusal{Code: why.Reason, Text: why.Text}
	}
	switch {
	case !t.Again:
		return nil
	case held != nil && !d.Absent && d.Run != t.Run:
		// A laptop that wakes must not evict the desktop that joined while it slept.
		return &secure.Refusal{Code: Replaced.Reason, Text: Replaced.Text}
	}
	p.Bans.expire(p.cfg.Pace.Now)
	return p.Bans.expelled[run{t.Key.ID(), t.Run}]
}

func (p *Policy) sameKey(t *Ticket, d *room.Description) bool {
	if d.Key != (keys.Public{}) {
		return d.Key == t.Key
	}
	// A node of the first release passes on no key, but it does pass on the
	// player's token, which is an HMAC of the key and the room's name.
	return slices.ContainsFunc([]string{d.Spelling, t.Spelling}, func(name string) bool {
		return p.cfg.Key.PlayerToken(name, t.Key, uint64(d.Incarnation)) == d.Token
	})
}

func (p *Policy) checkLimits(t *Ticket, from netip.AddrPort, o *Occupancy) *secure.Refusal {
	if refusal := p.checkIdentity(t, o.Held); refusal != nil {
		return refusal
	}
	now, network := p.cfg.Pace.Now, secure.Network(from.Addr())
	connections, use := p.cfg.Pace.Local, p.addresses[network]
	if o.Addr.IsValid() { // It takes its own place.
		if connections--; secure.Network(o.Addr.Addr()) == network {
			use.connections--
		}
	}
	most, period, limited := p.addressLimits(from)
	switch wait := p.joins.wait(now, roomJoin{t.Key.ID(), t.Room}, o.Held != nil); {
	case o.Draining:
		return secure.Refusef(secure.CodeDraining, "the server is shutting down")
	case connections >= p.cfg.MaxPlayers:
		return secure.Refusef(secure.CodeServerFull, "the server is full, with %d players", p.cfg.MaxPlayers)
	case !o.Open && o.Rooms >= p.cfg.MaxRooms:
		return secure.Refusef(secure.CodeTooManyRooms, "the server cannot open more than %d rooms", p.cfg.MaxRooms)
	case limited && use.connections >= most:
		return secure.Refusef(secure.CodeAddressLimit, "the server takes at most %d players from one address", most)
	case limited && !use.joins.Ready(now, time.Duration(most-1)*period):
		return secure.Refusef(rateCode(&t.Hello, secure.CodeAddressRate), "too many joins from this address; try again in a moment")
	case wait > 0 && newIncarnation(t, o.Held):
		if o.Held != nil {
			o.Held.Misbehaved("join rate")
		}
		return secure.Refusef(rateCode(&t.Hello, secure.CodeIdentityRate),
			"this identity joins this room too often; try again in %v", wait.Truncate(time.Second)+time.Second)
	}
	return nil
}

// rateCode gives a peer of the first release the code that its game expects.
func rateCode(h *wire.Hello, code secure.Code) secure.Code {
	if h.RateCodes {
		return code
	}
	return secure.CodeAddressLimit
}

func newIncarnation(t *Ticket, held *room.Player) bool {
	return held == nil || held.Description().Incarnation != t.Incarnation
}

func checkRoom(o *Occupancy) *secure.Refusal {
	if o.MaxPlayers == 0 || o.Players < o.MaxPlayers || o.Held != nil {
		return nil
	}
	return secure.Refusef(secure.CodeRoomFull, "the room is full, with %d players", o.MaxPlayers)
}

// addressLimits gives the most connections from an address, and the time that each join costs it.
func (p *Policy) addressLimits(from netip.AddrPort) (most int, period time.Duration, limited bool) {
	a := &p.cfg
	period = time.Duration(float64(time.Second) / cmp.Or(a.JoinRate, defaultJoinRate))
	return cmp.Or(a.MaxPerAddress, DefaultPerAddress), period, !from.Addr().IsLoopback() || a.MaxPerAddress != 0 || a.JoinRate != 0
}

// Roam moves a connection's count to another address, unless that has no room.
func (p *Policy) Roam(from, to netip.AddrPort) bool {
	most, _, limited := p.addressLimits(to)
	if network := secure.Network(to.Addr()); limited && network != secure.Network(from.Addr()) && p.addresses[network].connections >= most {
		return false
	}
	p.CountConnection(from, -1)
	p.CountConnection(to, 1)
	return true
}

// CountConnection counts a connection that begins (1) or ends (-1) against its address.
func (p *Policy) CountConnection(addr netip.AddrPort, n int) {
	now, network := p.cfg.Pace.Now, secure.Network(addr.Addr())
	use := p.addresses[network]
	use.connections += n
	p.addresses[network] = use
	if now-p.prunedAt > 10*time.Second {
		p.prunedAt = now
		maps.DeleteFunc(p.addresses, func(_ netip.Addr, u addressUse) bool { return u.connections == 0 && u.joins.Debt(now) == 0 })
		maps.DeleteFunc(p.joins.returns, func(_ roomJoin, b ratelimit.Bucket) bool { return b.Debt(now) == 0 })
		maps.DeleteFunc(p.joins.restarts, func(_ game.ID, r restartRun) bool { return r.bucket.Debt(now) == 0 })
	}
}
