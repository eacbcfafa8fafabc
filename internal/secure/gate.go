package secure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"slices"
	"time"

	"github.com/flynn/noise"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
)

const (
	// A cookie is good in the epoch that made it and in the next.
	cookieEpoch = 15 * time.Second

	// An answer is remembered for pendingLife, or until maxPending newer ones
	// push it out, which takes over two seconds at the default rate.
	pendingLife = 10 * time.Second
	maxPending  = 4096
)

// Hello is a client's request. Its address has been validated by a cookie.
type Hello struct {
	Identity keys.Public
	host.Endpoint
	Version Version
	Payload []byte // the callee may keep it
}

// GateConfig sets up a [Gate]. T is what the server wants back when a client
// that it has admitted turns up.
type GateConfig[T any] struct {
	Key      *keys.Server
	Versions Versions
	Rand     io.Reader
	// Admit returns a welcome of at most MaxHandshakePayload bytes, or a refusal.
	// A hello may be a replay and may never be followed up, so Admit must not
	// evict anyone or hold anything for it. It may put the hello off with [Later].
	Admit func(now time.Duration, h Hello) (ticket T, welcome []byte, refusal *Refusal)
	// InUse reports whether a live connection has this id.
	InUse func(ConnID) bool
	// HandshakeRate is the most handshakes a second. Zero means 1,500.
	HandshakeRate int
}

// Accepted is a connection whose first transport packet has come.
type Accepted[T any] struct {
	Session       *Session
	Identity      keys.Public
	host.Endpoint // the one that the cookie validated, whatever First's source
	Ticket        T
	First         Packet
}

// GateStats counts datagrams since the start.
type GateStats struct {
	Cookies, Welcomes, Refusals, Accepted, Resets uint64
	Malformed, Forged, Throttled                  uint64
}

type dial struct {
	from  host.Endpoint
	nonce nonce
}

type pending[T any] struct {
	dial       dial
	expires    time.Duration
	unanswered *exchange // set while Admit has put it off
	answer     []byte    // nil until then, and once accepted
	id         ConnID    // zero for a refusal
	accepted   *Accepted[T]
}

// exchange is a handshake whose first message has been read.
type exchange struct {
	hello     Hello
	handshake *noise.HandshakeState
}

// Gate is the server's side of all handshakes.
type Gate[T any] struct {
	cfg         GateConfig[T]
	fingerprint [fingerprintSize]byte
	cookieMAC   hash.Hash
	scratch     [64]byte
	throttle    throttle
	queue       []*pending[T] // oldest first
	byDial      map[dial]*pending[T]
	byID        map[ConnID]*pending[T]
	stats       GateStats
}

// NewGate returns a gate with nothing pending.
func NewGate[T any](cfg GateConfig[T]) (*Gate[T], error) {
	// Cookie epochs count from this process's start, so a salt keeps another process's cookies
	// from being valid here.
	var salt [32 + 3*8]byte
	if _, err := io.ReadFull(cfg.Rand, salt[:]); err != nil {
		return nil, fmt.Errorf("drawing the cookie salt: %w", err)
	}
	if cfg.HandshakeRate <= 0 {
		cfg.HandshakeRate = defaultHandshakeRate
	}
	secret := cfg.Key.CookieSecret()
	g := &Gate[T]{
		cfg:         cfg,
		fingerprint: fingerprint(cfg.Key.Public()),
		cookieMAC:   hmac.New(sha256.New, append(secret[:], salt[:32]...)),
		byDial:      map[dial]*pending[T]{},
		byID:        map[ConnID]*pending[T]{},
	}
	g.throttle.period = max(time.Second/time.Duration(cfg.HandshakeRate), 1)
	for i := range g.throttle.salt {
		g.throttle.salt[i] = binary.BigEndian.Uint64(salt[32+8*i:])
	}
	return g, nil
}

// Stats returns the counts so far.
func (g *Gate[T]) Stats() GateStats { return g.stats }

// Pending returns how many answers the gate remembers.
func (g *Gate[T]) Pending() int { return len(g.queue) }

// Receive takes any datagram that no live connection claims, and may overwrite
// it. It queues the reply, if there is one. It returns a connection when the
// datagram is its first transport packet, and otherwise nil.
func (g *Gate[T]) Receive(now time.Duration, from host.Endpoint, datagram []byte, out *host.Outbox) *Accepted[T] {
	g.Expire(now)
	if id, ok := ConnIDOf(datagram); ok {
		return g.handleTransport(now, from, id, datagram, out)
	}
	switch n := len(datagram); {
	case n >= knockSize && n <= host.MaxDatagram && datagram[0] == typeKnock:
		g.sendCookie(now, dial{from, nonce(datagram[1:])}, out)
	case n >= minHelloSize && n <= minHelloSize+MaxHandshakePayload && datagram[0] == typeHello:
		g.handleHello(now, from, datagram, out)
	default:
		g.stats.Malformed++
	}
	return nil
}

// Expire frees answers that nobody followed up. Receive calls it too, so a
// server need do so only now and then.
func (g *Gate[T]) Expire(now time.Duration) {
	for len(g.queue) > 0 && (g.queue[0].expires <= now || len(g.queue) >= maxPending) {
		p := g.queue[0]
		g.queue[0], g.queue = nil, g.queue[1:]
		delete(g.byDial, p.dial)
		if p.accepted != nil {
			delete(g.byID, p.id)
		}
	}
}

func (g *Gate[T]) cookie(now time.Duration, d dial) [cookieSize]byte {
	ip := d.from.Addr.Addr().As16()
	b := binary.BigEndian.AppendUint64(g.scratch[:0], uint64((now+cookieEpoch)/cookieEpoch))
	b = binary.BigEndian.AppendUint16(append(b, ip[:]...), d.from.Addr.Port())
	g.cookieMAC.Reset()
	g.cookieMAC.Write(append(b, d.nonce[:]...))
	return [cookieSize]byte(g.cookieMAC.Sum(g.scratch[:0]))
}

func (g *Gate[T]) validCookie(now time.Duration, d dial, got []byte) bool {
	current, previous := g.cookie(now, d), g.cookie(now-cookieEpoch, d)
	return hmac.Equal(got, current[:]) || hmac.Equal(got, previous[:])
}

func (g *Gate[T]) sendCookie(now time.Duration, d dial, out *host.Outbox) {
	if !g.throttle.allowReply(now) {
		g.stats.Throttled++
		return
	}
	cookie := g.cookie(now, d)
	reply := appendPrefix(out.Buffer(), typeCookie, d.nonce, g.cfg.Versions)
	out.Send(d.from, append(append(reply, g.fingerprint[:]...), cookie[:]...))
	g.stats.Cookies++
}

func (g *Gate[T]) handleHello(now time.Duration, from host.Endpoint, datagram []byte, out *host.Outbox) {
	n, versions := readPrefix(datagram)
	d := dial{from, n}
	version, ok := g.cfg.Versions.Common(versions)
	if !ok || !g.validCookie(now, d, datagram[prefixSize:prefixSize+cookieSize]) {
		g.sendCookie(now, d, out)
		return
	}
	if p := g.byDial[d]; p != nil {
		if p.answer != nil && g.throttle.allowReply(now) {
			out.Send(from, p.answer)
		} else if p.unanswered != nil && g.throttle.allowReply(now) {
			g.decide(now, p, out)
		}
		return
	}
	if !g.throttle.allowHandshake(now, from.Addr.Addr()) {
		g.stats.Throttled++
		return
	}
	e, err := g.readHello(from, version, datagram)
	if err != nil {
		g.stats.Forged++
		return
	}
	p := &pending[T]{dial: d, expires: now + pendingLife, unanswered: e}
	g.queue, g.byDial[d] = append(g.queue, p), p
	g.decide(now, p, out)
}

func (g *Gate[T]) readHello(from host.Endpoint, version Version, datagram []byte) (*exchange, error) {
	handshake, err := newHandshake(g.cfg.Key.Static(), nil, datagram[:prefixSize], g.cfg.Rand)
	if err != nil {
		return nil, err
	}
	payload, _, _, err := handshake.ReadMessage(nil, datagram[prefixSize+cookieSize:])
	if err != nil {
		return nil, err
	}
	return &exchange{Hello{Identity: keys.Public(handshake.PeerStatic()), Endpoint: from, Version: version, Payload: payload}, handshake}, nil
}

// Reconsider asks Admit again about the latest hello of an identity's that it put off.
func (g *Gate[T]) Reconsider(now time.Duration, who keys.Public, out *host.Outbox) {
	for _, p := range slices.Backward(g.queue) {
		if p.unanswered != nil && p.unanswered.hello.Identity == who {
			g.decide(now, p, out)
			return
		}
	}
}

// decide asks Admit about a hello, and answers it unless that is put off.
func (g *Gate[T]) decide(now time.Duration, p *pending[T], out *host.Outbox) {
	e := p.unanswered
	ticket, welcome, refusal := g.cfg.Admit(now, e.hello)
	if refusal == Later {
		return
	}
	p.unanswered = nil
	switch err := g.answer(p, e, welcome, refusal); {
	case err != nil:
		g.stats.Forged++
		return
	case p.accepted != nil:
		p.accepted.Ticket, g.byID[p.id] = ticket, p
		g.stats.Welcomes++
	default:
		g.stats.Refusals++
	}
	out.Send(p.dial.from, p.answer)
}

func (g *Gate[T]) answer(p *pending[T], e *exchange, body []byte, refusal *Refusal) (err error) {
	if refusal == nil && len(body) > MaxHandshakePayload {
		refusal = Refusef(CodeDenied, "the server's welcome has %d bytes, and the most is %d", len(body), MaxHandshakePayload)
	}
	var code Code
	if refusal != nil {
		code, body = max(refusal.Code, 1), []byte(refusal.Text[:min(len(refusal.Text), MaxHandshakePayload)])
	} else if p.id, err = g.freeID(); err != nil {
		return err
	}
	plain := append(binary.BigEndian.AppendUint32([]byte{byte(code), byte(e.hello.Version)}, uint32(p.id)), body...)
	prefix := appendPrefix(make([]byte, 0, minAnswerSize+len(body)), typeAnswer, p.dial.nonce, g.cfg.Versions)
	answer, up, down, err := e.handshake.WriteMessage(prefix, plain)
	if err != nil {
		return err
	}
	if p.answer = answer; refusal == nil {
		session := newSession(p.id, e.hello.Version, down.UnsafeKey(), up.UnsafeKey())
		p.accepted = &Accepted[T]{Session: session, Identity: e.hello.Identity, Endpoint: p.dial.from}
	}
	return nil
}

func (g *Gate[T]) freeID() (ConnID, error) {
	for {
		if _, err := io.ReadFull(g.cfg.Rand, g.scratch[:4]); err != nil {
			return 0, err
		}
		id := ConnID(binary.BigEndian.Uint32(g.scratch[:]))
		if id != 0 && g.byID[id] == nil && (g.cfg.InUse == nil || !g.cfg.InUse(id)) {
			return id, nil
		}
	}
}

func (g *Gate[T]) handleTransport(now time.Duration, from host.Endpoint, id ConnID, datagram []byte, out *host.Outbox) *Accepted[T] {
	p := g.byID[id]
	if p == nil {
		if g.throttle.allowReply(now) {
			out.Send(from, appendReset(out.Buffer(), datagram))
			g.stats.Resets++
		} else {
			g.stats.Throttled++
		}
		return nil
	}
	a := p.accepted
	var err error
	if a.First, err = a.Session.Open(datagram); err != nil {
		g.stats.Forged++
		return nil
	}
	// The dial is remembered, so that a late copy of its hello causes no second handshake.
	p.answer, p.accepted = nil, nil
	delete(g.byID, id)
	g.throttle.confirm(p.dial.from.Addr.Addr())
	g.stats.Accepted++
	return a
}
