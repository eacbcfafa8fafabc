package rendezvous

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

// AdmissionConfig says who may join, and how many. Its zero value lets in anyone
// who has the URL. In a cluster, each node counts for itself.
type AdmissionConfig struct {
	// RequireToken refuses players without a token from a [TokenSigner].
	RequireToken bool
	// Banned is the bans to start with, each with the reason that its player is
	// shown. See [Server.Ban].
	Banned map[ID]string
	// MaxPlayers is the most connections. Zero means 100,000.
	MaxPlayers int
	// MaxRooms is the most open rooms. Zero means 10,000.
	MaxRooms int
	// MaxPerAddress is the most connections from one IPv4 address or IPv6 /64.
	// Zero means 1,024, since a carrier's NAT or a campus puts hundreds behind one,
	// and then no limit on loopback.
	MaxPerAddress int
	// JoinRate is how many joins a second one address may keep up, after a burst of
	// MaxPerAddress. Zero means 10, and then no limit on loopback.
	JoinRate float64
}

const (
	defaultPerAddress = 1024
	defaultJoinRate   = 10
	// resumeLife is how long after its admission a player can connect again without
	// a fresh token, to a server that has forgotten it.
	resumeLife = 24 * time.Hour
)

func (a *AdmissionConfig) settle() error {
	a.MaxPlayers, a.MaxRooms = cmp.Or(a.MaxPlayers, 100_000), cmp.Or(a.MaxRooms, 10_000)
	return cmp.Or(
		within("Admission.MaxPlayers", float64(a.MaxPlayers), 1, 1e9),
		within("Admission.MaxRooms", float64(a.MaxRooms), 1, 1e9),
		within("Admission.MaxPerAddress", float64(a.MaxPerAddress), 0, 1e7),
		within("Admission.JoinRate", cmp.Or(a.JoinRate, 1), 0.01, 1e6),
	)
}

type admission struct {
	signer, resumer *keys.Signer
	addresses       map[netip.Addr]addressUse
	joins           joinLimiter
	prunedAt        time.Duration
	refused         map[secure.Code]uint64
	bans            bans
}

type addressUse struct {
	connections int
	paid        time.Duration // when its joins will have been made up for
}

// ticket is what the gate keeps of a hello until its connection begins.
type ticket struct {
	hello wire.Hello // with its room's name in the normal form
	// spelling is the room as the peer wrote it. Link keys and resume tokens are
	// made from that, so that they are the same on a node of the first release.
	spelling string
}

func (c *core) initAdmission() {
	c.admission = admission{
		signer: c.key.Signer(), resumer: c.key.Resumer(),
		addresses: map[netip.Addr]addressUse{}, joins: newJoinLimiter(), refused: map[secure.Code]uint64{},
	}
	c.initBans()
}

// TokenSigner returns what makes this server's admission tokens.
func (s *Server) TokenSigner() *TokenSigner { return &TokenSigner{s.core.admission.signer} }

// admit answers a hello.
func (c *core) admit(_ time.Duration, h secure.Hello) (ticket, []byte, *secure.Refusal) {
	r := wire.NewReader(h.Payload)
	t, id := ticket{hello: r.Hello()}, h.Identity.ID()
	t.spelling, t.hello.Room = t.hello.Room, keys.NormalRoom(t.hello.Room)
	welcome := wire.Welcome{}
	refusal := c.checkHello(&t.hello, r.Err())
	if refusal == nil && c.cfg.Admission.RequireToken {
		welcome.Token, refusal = c.checkToken(h.Identity, &t)
	}
	if refusal == nil {
		refusal = c.checkKey(h.Identity, &t)
	}
	if refusal == nil {
		refusal = c.checkLimits(id, h.Addr, &t.hello)
	}
	if refusal == nil && !c.caughtUp(t.hello.Room) {
		return t, nil, secure.Later
	}
	if refusal == nil {
		refusal = c.checkRoom(id, t.hello.Room)
	}
	if refusal == nil {
		refusal = c.askGame(h.Identity, h.Addr, &t.hello)
	}
	if refusal != nil {
		c.refused(id, h.Addr, refusal)
	}
	return t, welcome.Append(nil), refusal
}

// readmit checks the limits again when the connection begins.
func (c *core) readmit(a *secure.Accepted[ticket]) *secure.Refusal {
	id, hello := a.Identity.ID(), &a.Ticket.hello
	refusal := c.checkKey(a.Identity, &a.Ticket)
	if refusal == nil {
		refusal = cmp.Or(c.checkLimits(id, a.Addr, hello), c.checkRoom(id, hello.Room))
	}
	if refusal != nil {
		c.refused(id, a.Addr, refusal)
		return refusal
	}
	if c.newIncarnation(id, hello) {
		c.admission.joins.count(c.now, roomJoin{id, hello.Room}, c.find(hello.Room, id) != nil)
	}
	if _, period, limited := c.addressLimits(a.Addr); limited {
		network := secure.Network(a.Addr.Addr())
		use := c.admission.addresses[network]
		use.paid = max(use.paid, c.now) + period
		c.admission.addresses[network] = use
	}
	return nil
}

func (c *core) refused(id ID, from netip.AddrPort, r *secure.Refusal) {
	c.admission.refused[r.Code]++
	c.log.Debug("player refused", "id", id, "from", from, "code", r.Code.String(), "reason", r.Text)
}

func (c *core) checkHello(h *wire.Hello, malformed error) *secure.Refusal {
	if malformed != nil {
		return secure.Refusef(secure.CodeBadHello, "the hello is malformed")
	}
	if err := keys.CheckRoom(h.Room); err != nil {
		return secure.Refusef(secure.CodeBadHello, "%v", err)
	}
	if want := c.cfg.GameVersion; want != "" && h.GameVersion != want {
		return secure.Refusef(secure.CodeGameVersion, "the server runs game version %q, and this is %q", want, h.GameVersion)
	}
	return nil
}

// checkToken returns the token that the player should use from now on, if that is another.
func (c *core) checkToken(key PublicKey, t *ticket) (string, *secure.Refusal) {
	h, id, now, resumer := &t.hello, key.ID(), c.host.Wall(), c.admission.resumer
	err := c.admission.signer.Check(h.Token, key, h.Room, now)
	if err == nil {
		// Signing cannot fail, since its arguments have been checked.
		token, _ := resumer.Sign(id, t.spelling, now.Add(resumeLife))
		if keys.BoundToKey(h.Token) {
			token, _ = resumer.SignKey(key, t.spelling, now.Add(resumeLife))
		}
		return token, nil
	}
	if errors.Is(err, keys.ErrTokenInvalid) && h.Again {
		err = resumer.Check(h.Token, key, h.Room, now)
		// However long it has played, a player whom the room holds can change nodes.
		if p := c.find(h.Room, id); errors.Is(err, keys.ErrTokenExpired) && p != nil && p.run == h.Run {
			err = nil
		}
	}
	if err != nil {
		return "", secure.RefuseToken(err)
	}
	return "", nil
}

// checkKey keeps a key that merely has the same ID from taking over a player.
func (c *core) checkKey(key PublicKey, t *ticket) *secure.Refusal {
	if p := c.find(t.hello.Room, key.ID()); p != nil && !p.hasKey(key, t.spelling) {
		return &secure.Refusal{Code: idTaken.Reason, Text: idTaken.Text}
	}
	return nil
}

func (c *core) find(room string, id ID) *Player {
	if r := c.rooms[room]; r != nil {
		return r.byID[id]
	}
	return nil
}

func (c *core) checkLimits(id ID, from netip.AddrPort, h *wire.Hello) *secure.Refusal {
	if refusal := c.barred(id, h); refusal != nil {
		return refusal
	}
	limits, network := &c.cfg.Admission, secure.Network(from.Addr())
	connections, use := c.sessions.Len(), c.admission.addresses[network]
	p := c.find(h.Room, id)
	if p != nil && p.session != nil { // it takes its own place
		connections--
		if secure.Network(p.session.addr.Addr()) == network {
			use.connections--
		}
	}
	most, period, limited := c.addressLimits(from)
	wait := c.admission.joins.wait(c.now, roomJoin{id, h.Room}, p != nil)
	switch {
	case c.drain.begun:
		return secure.Refusef(secure.CodeDraining, "the server is shutting down")
	case connections >= limits.MaxPlayers:
		return secure.Refusef(secure.CodeServerFull, "the server is full, with %d players", limits.MaxPlayers)
	case c.rooms[h.Room] == nil && len(c.rooms) >= limits.MaxRooms:
		return secure.Refusef(secure.CodeTooManyRooms, "the server cannot open more than %d rooms", limits.MaxRooms)
	case limited && use.connections >= most:
		return secure.Refusef(secure.CodeAddressLimit, "the server takes at most %d players from one address", most)
	case limited && use.paid-c.now > time.Duration(most-1)*period:
		return secure.Refusef(rateCode(h, secure.CodeAddressRate), "too many joins from this address; try again in a moment")
	case wait > 0 && c.newIncarnation(id, h):
		if p != nil {
			c.misbehaved(p, "join rate")
		}
		return secure.Refusef(rateCode(h, secure.CodeIdentityRate),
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

func (c *core) newIncarnation(id ID, h *wire.Hello) bool {
	p := c.find(h.Room, id)
	return p == nil || p.incarnation != h.Incarnation
}

// addressLimits gives the most connections from an address, and the time that each join costs it.
func (c *core) addressLimits(from netip.AddrPort) (most int, period time.Duration, limited bool) {
	a := &c.cfg.Admission
	period = time.Duration(float64(time.Second) / cmp.Or(a.JoinRate, defaultJoinRate))
	return cmp.Or(a.MaxPerAddress, defaultPerAddress), period, !from.Addr().IsLoopback() || a.MaxPerAddress != 0 || a.JoinRate != 0
}

func (c *core) checkRoom(id ID, name string) *secure.Refusal {
	r := c.rooms[name]
	if r == nil || r.cfg.MaxPlayers == 0 || r.Len() < r.cfg.MaxPlayers || r.byID[id] != nil {
		return nil
	}
	return secure.Refusef(secure.CodeRoomFull, "the room is full, with %d players", r.cfg.MaxPlayers)
}

func (c *core) askGame(key PublicKey, from netip.AddrPort, h *wire.Hello) *secure.Refusal {
	hook := c.cfg.Hooks.Admit
	if hook == nil {
		return nil
	}
	id := key.ID()
	if err := hook(Request{ID: id, PublicKey: key, Room: h.Room, Addr: from, Profile: h.Profile, Resuming: c.find(h.Room, id) != nil, Returning: h.Again}); err != nil {
		return &secure.Refusal{Code: secure.CodeDenied, Text: err.Error()}
	}
	return nil
}

// mayRoam reports whether an address has room for a session that wants to move there.
func (c *core) mayRoam(s *session, to netip.AddrPort) bool {
	most, _, limited := c.addressLimits(to)
	network := secure.Network(to.Addr())
	return !limited || network == secure.Network(s.addr.Addr()) || c.admission.addresses[network].connections < most
}

// admitted and released count a session against its address.
func (c *core) admitted(s *session) { c.countAddress(s.addr, 1) }
func (c *core) released(s *session) { c.countAddress(s.addr, -1) }

func (c *core) countAddress(addr netip.AddrPort, n int) {
	a, network := &c.admission, secure.Network(addr.Addr())
	use := a.addresses[network]
	use.connections += n
	a.addresses[network] = use
	if c.now-a.prunedAt > 10*time.Second {
		a.prunedAt = c.now
		maps.DeleteFunc(a.addresses, func(_ netip.Addr, u addressUse) bool { return u.connections == 0 && u.paid <= c.now })
		a.joins.prune(c.now)
	}
}
