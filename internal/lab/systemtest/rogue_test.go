package systemtest

import (
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

// rogue is a member with real keys and no manners: a second, small client of the
// protocol, on the simulated network. Left alone it behaves well, sending each
// link one packet a second; its settings and hooks make it do worse.
type rogue struct {
	room     *room
	host     *simnet.Host
	identity *keys.Identity
	hello    wire.Hello

	pos     predict.Vec3
	ask     tiers.Tier
	want    wire.Want // of the feed, for everyone
	period  time.Duration
	claims  punch.Candidates
	mute    bool // it sends nothing on links of its own accord
	noAcks  bool
	forge   func(*rogueLink, *wire.LinkPacket) // changes a packet
	records func(*rogueLink, []byte) []byte    // appends to it
	onBatch func([]byte)                       // sees each control batch

	dialer   *secure.Dialer
	session  *secure.Session
	refusal  *secure.Refusal
	pool     reliable.Pool
	control  reliable.Conn
	batch    wire.BatchNumber
	sent     uint16
	reportAt time.Duration
	links    []*rogueLink
	nonce    wire.Nonce
}

type rogueLink struct {
	id     game.ID
	slot   wire.Slot
	player *player
	cipher wire.Cipher

	sealed  wire.Stamp
	due     time.Duration
	seq     wire.Seq
	heard   wire.Seq
	heardAt time.Duration
	echo    uint64
}

// rogue adds one at the middle of the arena.
func (r *room) rogue() *rogue { return r.rogueOn(r.NewHost(simnet.HostConfig{})) }

func (r *room) rogueOn(h *simnet.Host) *rogue {
	g := &rogue{
		room: r, host: h, identity: must(keys.NewIdentity(h.Rand())),
		hello: wire.Hello{LinkVersion: wire.LinkVersion, Room: rendezvous.DefaultRoom},
		pos:   r.arena.Centre, ask: tiers.Distant, want: wire.Direct, period: time.Second,
		claims: punch.Candidates{Direct: true, NAT: punch.Open},
	}
	g.dial()
	h.Start(g)
	return g
}

func (g *rogue) id() game.ID { return g.identity.ID() }

// dial joins afresh, as a new incarnation, and says no goodbye.
func (g *rogue) dial() {
	g.hello.Incarnation = wire.Incarnation(g.room.rng.Uint64())
	g.dialer = must(secure.NewDialer(secure.DialConfig{
		Identity: g.identity, Server: g.room.key.Public(), Versions: wire.Versions(), Hello: g.hello.Append(nil), Rand: g.host.Rand(),
	}))
	g.host.Wake()
}

// stamp relies on the server having started with a true wall clock.
func (g *rogue) stamp() wire.Stamp { return wire.StampOf(game.RoomTime(g.host.Wall().UnixNano())) }

func (g *rogue) sample() wire.Sample {
	s := wire.SampleOf(&predict.State{Pos: g.pos})
	s.Stamp = g.stamp()
	return s
}

func (*rogue) Sent(time.Duration) {}

func (g *rogue) Step(now time.Duration, in []host.Datagram, _ *host.Outbox) time.Duration {
	for _, d := range in {
		if wire.IsLink(d.Data[0]) {
			g.fromPeer(now, d)
		} else if secure.Is(d.Data) {
			g.fromServer(now, d.Data)
		}
	}
	if g.dialer != nil && now >= g.dialer.Due() {
		g.host.Send(g.room.serverAddr, g.dialer.Datagram())
		g.dialer.Sent(now)
	}
	if g.session != nil && (now >= g.reportAt || now >= g.control.Due()) {
		g.report(now)
	}
	for _, l := range g.links {
		if !g.mute && now >= l.due && g.stamp() > l.sealed {
			l.due = now + g.period
			g.host.Send(l.player.Host.Addr(), g.seal(l))
		}
	}
	return now + min(g.period, 20*ms)
}

func (g *rogue) fromServer(now time.Duration, b []byte) {
	if g.dialer != nil {
		welcome, err := g.dialer.Receive(b)
		if refusal, ok := err.(*secure.Refusal); ok { //nolint:errorlint // it is not wrapped
			g.dialer, g.refusal = nil, refusal
		} else if welcome != nil {
			g.dialer, g.session, g.links, g.batch, g.reportAt = nil, welcome.Session, nil, 0, now
			g.control = reliable.Conn{}
			g.control.Init(&g.pool, 1)
			g.tell((&wire.View{}).Append(nil))
			g.claim(g.claims)
			return
		}
	}
	if g.session == nil {
		return
	}
	p, err := g.session.Open(b)
	for r := wire.NewReader(p.Payload); err == nil && r.More(); {
		switch t, body := r.Record(); t {
		case wire.TypeControl:
			_ = g.control.Receive(now, body) // its own nonsense may have confused the stream
		case wire.TypeChallenge:
			challenge := wire.NewReader(body)
			g.host.Send(g.room.serverAddr, g.sealUp(challenge.Challenge().Append(nil, wire.TypeEcho)))
		}
	}
	for m, ok := g.control.Next(); ok; m, ok = g.control.Next() {
		g.batch++
		g.apply(slices.Clone(m.Data))
	}
}

func (g *rogue) apply(batch []byte) {
	if g.onBatch != nil {
		g.onBatch(batch)
	}
	var frame wire.Frame
	asks, start := wire.BeginAsks(nil, g.batch)
	empty := len(asks)
	at := func(slot wire.Slot) func(*rogueLink) bool { return func(l *rogueLink) bool { return l.slot == slot } }
	for records := wire.NewReader(batch); records.More(); {
		t, body := records.Record()
		switch r := wire.NewReader(body); t {
		case wire.TypeFrame:
			frame = r.Frame()
		case wire.TypeAdd:
			var a wire.Add
			r.Add(&frame, &a)
			asks = wire.AppendAsk(asks, a.Slot, g.want)
			g.links = slices.DeleteFunc(g.links, at(a.Slot))
			if i := slices.IndexFunc(g.room.players, func(p *player) bool { return p.ID() == a.ID }); i >= 0 {
				l := &rogueLink{id: a.ID, slot: a.Slot, player: g.room.players[i], due: host.Never}
				if g.links = append(g.links, l); a.Linked {
					g.open(l, &a.Offer)
				}
			}
		case wire.TypeLink:
			slot, offer := r.Link()
			if i := slices.IndexFunc(g.links, at(slot)); i >= 0 {
				g.open(g.links[i], &offer)
			}
		case wire.TypeDelete:
			slot, _ := r.Delete()
			g.links = slices.DeleteFunc(g.links, at(slot))
		}
	}
	if len(asks) > empty {
		g.tell(wire.End(asks, start))
	}
}

func (g *rogue) open(l *rogueLink, o *wire.Offer) {
	l.cipher, l.due = wire.NewCipher(&o.Key, g.id(), l.id), 0
}

// linked lists the links for which it has a key.
func (g *rogue) linked() []*rogueLink {
	return slices.DeleteFunc(slices.Clone(g.links), func(l *rogueLink) bool { return l.cipher == wire.Cipher{} })
}

// tell sends the server a control batch, if there is room for it.
func (g *rogue) tell(batch []byte) { _ = g.control.Send(0, batch) }

func (g *rogue) claim(c punch.Candidates) {
	if g.claims = c; g.session != nil {
		g.tell(wire.AppendRecord(nil, wire.TypeCandidates, c.Append(nil)))
	}
}

func (g *rogue) sealUp(records []byte) []byte {
	g.sent++
	return g.session.Seal(append(secure.Begin(nil), records[:min(len(records), secure.MaxPayload)]...))
}

func (g *rogue) report(now time.Duration) {
	g.reportAt = now + 250*ms
	b := wire.Ping{Micros: uint32(now.Microseconds()), Sent: g.sent + 1}.Append(nil)
	b = (&wire.Report{Sample: g.sample()}).Append(b)
	if frame := g.control.AppendFrame(nil, now, reliable.MaxFrame); len(frame) > 0 && !g.noAcks {
		b = wire.AppendRecord(b, wire.TypeControl, frame)
	}
	g.host.Send(g.room.serverAddr, g.sealUp(b))
}

func (g *rogue) fromPeer(now time.Duration, d host.Datagram) {
	i := slices.IndexFunc(g.links, func(l *rogueLink) bool { return l.player.Host.Addr() == d.Addr && l.cipher != wire.Cipher{} })
	stamp, _, err := wire.PeekLink(d.Data, g.stamp())
	if i < 0 || err != nil {
		return
	}
	l := g.links[i]
	var p wire.LinkPacket
	records, err := l.cipher.Open(d.Data, stamp, &g.nonce, &p)
	if err != nil {
		return
	}
	l.heard, l.heardAt = p.Seq, now
	for r := wire.NewReader(records); r.More(); {
		if t, body := r.Record(); t == wire.TypeProof {
			proof, _ := punch.ParseProof(body)
			l.echo = proof.Challenge
		}
	}
}

// seal makes the link's next packet. Stamps run ahead of the clock if need be.
func (g *rogue) seal(l *rogueLink) []byte {
	l.seq++
	p := wire.LinkPacket{Sample: g.sample(), Long: true, From: g.id(), Pace: 5, Ask: g.ask, Seq: l.seq, AckDelay: wire.NoAck}
	p.Sample.Stamp = max(p.Sample.Stamp, l.sealed+1)
	if l.heardAt != 0 && !g.noAcks {
		p.Ack, p.AckBits, p.AckDelay = l.heard, 0xff, wire.AckDelayOf(g.host.Now()-l.heardAt)
	}
	l.sealed = p.Sample.Stamp
	if g.forge != nil {
		g.forge(l, &p)
	}
	b := p.Append(make([]byte, 0, 2*host.MaxDatagram))
	if l.echo != 0 {
		b, l.echo = wire.AppendRecord(b, wire.TypeProof, punch.Proof{Echo: l.echo}.Append(nil)), 0
	}
	if g.records != nil {
		b = g.records(l, b)
	}
	return l.cipher.Seal(b[:min(len(b), host.MaxDatagram-12)], p.Sample.Stamp, &g.nonce)
}

// spoof sends one packet on each link, and one to the server, as if from another
// address on the simulated network.
func (g *rogue) spoof(from netip.AddrPort) {
	for _, l := range g.linked() {
		g.room.Inject(from, l.player.Host.Addr(), g.seal(l))
	}
	if g.session != nil {
		guess := wire.Challenge(g.room.rng.Uint64()).Append(nil, wire.TypeEcho)
		g.room.Inject(from, g.room.serverAddr, g.sealUp(wire.Ping{Sent: g.sent + 1}.Append(guess)))
	}
}
