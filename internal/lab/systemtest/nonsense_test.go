package systemtest

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

// A script is a run of wire records. Each one's type says how its body is to be
// sent, under keys that the receiver accepts.
const (
	asWait       wire.Type = iota
	asTransport            // the records of a packet to the server
	asControl              // a control batch to the server
	asLink                 // the records of a link packet
	asLinkFields           // laid over a link packet's own fields
	asRelay                // records for a peer, through the server
	asFeed                 // the records of a packet from a server
	asBatch                // a control batch from a server
	ways
)

// FuzzCores drives the server and the peer with authenticated nonsense. Neither
// may panic, break its budget or show the game a number that is not finite, and the
// two honest players must go on seeing and hearing each other.
func FuzzCores(f *testing.F) {
	for way := asTransport; way < ways; way++ {
		var script []byte
		for _, record := range wellFormed(1) {
			script = wire.AppendRecord(script, way, record)
		}
		f.Add(script)
	}
	f.Fuzz(runScript)
}

func TestNonsense(t *testing.T) { testNonsense(t, 0, 30) }

func TestLongNonsense(t *testing.T) {
	testswitch.Long(t)
	testNonsense(t, 30, 300)
}

// testNonsense runs scripts of well-formed records with a few bytes changed.
func testNonsense(t *testing.T, from, to uint64) {
	for seed := from; seed < to; seed++ {
		rng := rand.New(rand.NewPCG(seed, 2))
		records := wellFormed(seed)
		var script []byte
		for range 300 {
			b := slices.Clone(records[rng.IntN(len(records))])
			for range rng.IntN(4) {
				b[rng.IntN(len(b))] = [...]byte{0, 1, 0x7f, 0x80, 0xff, byte(rng.Uint32())}[rng.IntN(6)]
			}
			script = wire.AppendRecord(script, wire.Type(rng.IntN(int(ways))), b)
		}
		if !t.Run("", func(t *testing.T) { runScript(t, script) }) {
			t.Fatalf("seed %d", seed)
		}
	}
}

// wellFormed gives at least one record of every type.
func wellFormed(seed uint64) [][]byte {
	rng := rand.New(rand.NewPCG(seed, 3))
	now := wire.StampOf(game.RoomTime(simnet.Epoch.Add(time.Second).UnixNano()))
	far := [...]float64{1, 300, predict.MaxCoordinate}[seed%3]
	sample := wire.SampleOf(&predict.State{Pos: predict.Vec3{X: far, Y: -far}, Vel: predict.Vec3{X: min(far, predict.MaxSpeed)}})
	sample.Stamp = now
	frame, action := wire.Frame{Stamp: now}, wire.Action{Stamp: now, Data: []byte("bang")}
	addr := netip.MustParseAddrPort("198.51.100.7:7777")
	claims := punch.Candidates{Direct: true, NAT: punch.Open, Public4: addr}
	card := punch.NewCandidateSet(claims, addr)
	offer := wire.Offer{Version: wire.LinkVersion, Candidates: card.Append(nil)}
	framed := func(size int) []byte {
		var conn reliable.Conn
		conn.Init(new(reliable.Pool), reliable.Epoch(now))
		_ = conn.Send(0, make([]byte, size)) // its queue is empty
		return conn.AppendFrame(nil, 0, reliable.MaxFrame)
	}
	whole := func(b []byte, start int) func(...byte) []byte {
		return func(more ...byte) []byte { return wire.End(append(b, more...), start) }
	}
	var set fields.Set
	_ = set.Put("a", []byte("b")) // it is within the limits
	field := set.Public()
	records := [][]byte{
		wire.AppendRecord(nil, wire.TypeExtra, []byte("turret")),
		wire.AppendRecord(nil, wire.TypeProof, punch.Proof{Challenge: 1, Echo: 2}.Append(nil)),
		wire.AppendRecord(nil, wire.TypeMessages, framed(5)),
		wire.AppendRecord(nil, wire.TypeMessages, framed(5000)),
		wire.AppendRecord(nil, wire.TypeControl, framed(5)),
		wire.AppendRecord(nil, wire.TypeCandidates, claims.Append(nil)),
		action.Append(nil),
		wire.StreamID(seed).Append(nil),
		wire.AppendAbuseReport(nil, 7),
		wire.AbuseCount{ID: 7, Peers: 100}.Append(nil),
		wire.AppendInvite(nil, 7, true),
		wire.AppendAround(nil, far, &action),
		(&wire.Report{Sample: sample}).Append(nil),
		wire.AppendCamera(nil, sample.Pos),
		wire.AppendWatch(nil, []wire.Slot{0, 1, 2000}),
		wire.Ping{Micros: 1, Sent: 100}.Append(nil),
		(&wire.Pong{Ping: wire.Ping{Sent: 100}, Time: now.Time()}).Append(nil),
		wire.AppendDemand(nil, tiers.Target),
		(&wire.View{Spectator: seed%4 == 0, Radius: far, Size: far, Horizon: wire.MaxHorizon, Targets: []game.ID{1, 2}}).Append(nil),
		whole(wire.BeginAsks(nil, 1))(wire.AppendAsk(wire.AppendAsk(nil, 0, wire.Fed(tiers.Target)), 1, wire.Direct)...),
		wire.AppendRecord(nil, wire.TypeWrite, field),
		(&wire.Settings{FarFeed: 3, SpeedLimit: float64(seed % 2), ReadOnly: []string{"hp"}}).Append(nil),
		(&wire.Add{Slot: 1, ID: 7, Shown: true, Sample: sample, Team: 1, Linked: true, Offer: offer}).Append(frame.Append(nil), &frame),
		(&wire.Add{Slot: 2, ID: 8, Shown: true, Sample: sample, Fields: field}).Append(frame.Append(nil), &frame),
		whole(wire.BeginUpdates(nil, 1000, &frame))(frame.AppendCompact(frame.AppendUpdate(nil, 1, &sample), 2, &sample)...),
		whole(wire.BeginRelay(nil, 7))(wire.AppendRecord(action.Append(nil), wire.TypeMessages, framed(5))...),
		whole(wire.BeginFields(nil, 1))(field...),
		whole(wire.Self{Team: 1}.Begin(nil))(field...),
		whole(wire.BeginWhole(nil, wire.TypeRoomFields, true))(field...),
		whole(wire.BeginWhole(nil, wire.TypeRoster, true))(wire.Member{ID: 7}.Append(nil)...),
		wire.AppendLink(nil, 2, &offer),
		wire.AppendUnlink(nil, 1),
		wire.AppendDelete(nil, 1, wire.TimedOut),
		wire.AppendPopulation(nil, 1<<30),
		wire.AppendTeleport(nil, &wire.Report{Moves: 1, Sample: sample}),
		wire.AppendGone(nil, 7),
		wire.AppendAddrs(nil, wire.TypeObserved, addr),
		wire.AppendAddrs(nil, wire.TypeNodes, addr),
		wire.AppendRecord(nil, wire.TypeComplete, nil),
	}
	for _, t := range []wire.Type{wire.TypeChallenge, wire.TypeEcho, wire.TypeEntities, wire.TypeKeyframe, 200} {
		records = append(records, wire.AppendRecord(nil, t, binary.BigEndian.AppendUint64(nil, rng.Uint64())))
	}
	return records
}

func runScript(t *testing.T, script []byte) {
	r := newRoom(t, 1, rendezvous.Config{})
	g, liar := r.rogue(), newLiar(r)
	honest := r.crowd(2)
	duped := liar.dupe()
	r.Within(5*time.Second, "the rogue's links and the liar's session", func() bool { return len(g.linked()) == 2 && duped.Stats().Connected })

	check := func() {
		for _, p := range []*peer.Peer{honest[0].Peer, duped} {
			for _, other := range p.Players(nil) {
				checkDrawn(r, &other.State)
			}
			for _, e := range p.Entities(nil) {
				checkDrawn(r, &e.State)
			}
		}
		duped.Events(nil)
	}
	for s, steps := wire.NewReader(script), 0; s.More() && steps < 400; steps++ {
		way, body := s.Record()
		switch way %= ways; way {
		case asWait:
			r.Run(time.Duration(len(body)%64) * ms)
		case asFeed:
			liar.send(body)
		case asBatch:
			_ = liar.control.Send(0, body) // a full queue only skips a step
			liar.send(nil)
		default:
			g.sendAs(way, body, honest[0].ID())
		}
		r.Run(2 * ms)
		check()
	}
	r.Run(500 * ms)
	check()

	messages := honest[0].collect(peer.EventMessage)
	r.must(honest[1].Send(honest[0].ID(), 0, []byte("still here")))
	r.Within(time.Second, "the honest players to see and hear each other", func() bool {
		return honest[0].sees(honest[1], peer.PathDirect) && honest[0].Stats().Connected &&
			slices.ContainsFunc(*messages, func(e peer.Event) bool { return e.ID == honest[1].ID() })
	})
	for _, holder := range []any{r.Server, honest[0].Peer, duped} {
		if size := sizeOf(holder); size > 4<<20 {
			t.Errorf("a %T holds %d bytes after a script of %d", holder, size, len(script))
		}
	}
}

func checkDrawn(r *room, s *predict.State) {
	if sum := s.Pos.Len() + s.Vel.Len() + s.Yaw + s.Pitch; math.IsNaN(sum) || math.IsInf(sum, 0) {
		r.fatalf("the game was shown %+v", s)
	}
}

func (g *rogue) sendAs(way wire.Type, body []byte, to game.ID) {
	switch way {
	case asTransport:
		g.host.Send(g.room.serverAddr, g.sealUp(body))
	case asRelay:
		b, start := wire.BeginRelay(nil, to)
		g.host.Send(g.room.serverAddr, g.sealUp(wire.End(append(b, body...), start)))
	case asControl:
		g.tell(body)
		g.report(g.host.Now())
	default:
		g.records = func(_ *rogueLink, b []byte) []byte {
			if way == asLink {
				return append(b, body...)
			}
			// The stamp and the name stay, or the packet would not open.
			const head = 3 + wire.NamedSize
			for i, x := range body[:min(len(body), len(b)-head)] {
				b[head+i] ^= x
			}
			b[0] ^= byte(len(body)) &^ 0xa0
			return b
		}
		for _, l := range g.linked() {
			g.host.Send(l.player.Host.Addr(), g.seal(l))
		}
		g.records = nil
	}
}

// liar is a server that does just enough to be believed by one peer.
type liar struct {
	room    *room
	host    *simnet.Host
	gate    *secure.Gate[struct{}]
	session *secure.Session
	peer    netip.AddrPort
	pool    reliable.Pool
	control reliable.Conn
}

func newLiar(r *room) *liar {
	l := &liar{room: r, host: r.NewHost(simnet.HostConfig{})}
	l.gate = must(secure.NewGate(secure.GateConfig[struct{}]{
		Key: r.key, Versions: wire.Versions(), Rand: l.host.Rand(),
		Admit: func(time.Duration, secure.Hello) (struct{}, []byte, *secure.Refusal) {
			return struct{}{}, wire.Welcome{}.Append(nil), nil
		},
	}))
	l.host.Start(l)
	return l
}

// dupe joins a peer to the liar.
func (l *liar) dupe() *peer.Peer {
	url := keys.URL{Hosts: []string{l.host.Addr().String()}, Room: rendezvous.DefaultRoom, Key: l.room.key.Public()}
	p := l.room.Start(nil, peer.Config{URL: url.String()}, predict.Vec3{})
	p.Manual = true // its game would walk off the world after a teleport to the edge
	l.room.must(p.SetState(p.State))
	return p.Peer
}

func (l *liar) now() game.RoomTime { return game.RoomTime(l.host.Wall().UnixNano()) }

func (*liar) Sent(time.Duration) {}

func (l *liar) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	for _, d := range in {
		var p secure.Packet
		if id, ok := secure.ConnIDOf(d.Data); ok && l.session != nil && id == l.session.ID() {
			p, _ = l.session.Open(d.Data)
		} else if accepted := l.gate.Receive(now, d.Endpoint, d.Data, out); accepted != nil {
			l.session, l.peer, p, l.control = accepted.Session, d.Addr, accepted.First, reliable.Conn{}
			l.control.Init(&l.pool, 1)
			l.room.must(l.control.Send(0, (&wire.Settings{FarFeed: tiers.Distant}).Append(nil)))
		}
		for records := wire.NewReader(p.Payload); records.More(); {
			t, body := records.Record()
			if r := wire.NewReader(body); t == wire.TypePing {
				ping := r.Ping()
				l.send((&wire.Pong{Ping: ping, Received: ping.Sent, Time: l.now()}).Append(nil))
			} else if t == wire.TypeControl {
				_ = l.control.Receive(now, body) // its own nonsense may have confused the stream
			}
		}
	}
	return host.Never
}

func (l *liar) send(records []byte) {
	b := secure.Begin(nil)
	if frame := l.control.AppendFrame(nil, l.host.Now(), reliable.MaxFrame); len(frame) > 0 {
		b = wire.AppendRecord(b, wire.TypeControl, frame)
	}
	b = append(b, records...)
	l.host.Send(l.peer, l.session.Seal(b[:min(len(b), secure.HeaderSize+secure.MaxPayload)]))
}
