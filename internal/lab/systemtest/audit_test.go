package systemtest

import (
	"net/netip"
	"slices"
	"time"

	"github.com/flynn/noise"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

// audit reads the wire as someone who holds the server's key could, and fails the
// test when a key is used twice with one nonce. It learns each incarnation from
// its hello, works out the pair keys, and opens every link packet, so it does not
// take a peer's word for which key or nonce that was.
type audit struct {
	room    *room
	pairer  *keys.Pairer
	clocks  []time.Duration // how wrong each server's wall clock was at its start
	lives   []life
	senders map[*simnet.Host]*sender
	streams map[streamID]*stream
	counter map[connection]uint32

	stop    func()
	opened  int
	scratch [host.MaxDatagram]byte
	nonce   wire.Nonce
}

// life is one incarnation of a player.
type life struct {
	id    game.ID
	token keys.PlayerToken
}

type sender struct {
	player *player
	lives  []life
	last   map[netip.AddrPort]*stream
	offset time.Duration // of its latest stamp from true time
}

// stream is one direction of a link, which is one key and one run of nonces.
type stream struct {
	cipher wire.Cipher
	newest wire.Stamp
}

type streamID struct {
	key   keys.PairKey
	lower bool
}

type connection struct {
	id secure.ConnID
	up bool
}

func newAudit(r *room) *audit {
	a := &audit{room: r, pairer: r.key.NewPairer(), senders: map[*simnet.Host]*sender{}, streams: map[streamID]*stream{}, counter: map[connection]uint32{}}
	a.clocks = []time.Duration{0}
	a.stop = r.Tap(a.see)
	return a
}

func (a *audit) watch(p *player) {
	a.senders[p.Host] = &sender{player: p, last: map[netip.AddrPort]*stream{}}
}

func (a *audit) see(p simnet.Packet) {
	if a.room.tb.Failed() {
		return // cleaning up would show it the same packets again
	}
	const typeHello = 0x42
	s := a.senders[p.Sender]
	if p.Data[0] == typeHello {
		a.seeHello(s, p.Data)
	}
	if s == nil && p.From != a.room.serverAddr {
		return // a rogue may do as it likes
	}
	if len(p.Data) > host.MaxDatagram {
		a.room.fatalf("%v sent %d bytes", p.From, len(p.Data))
	}
	if id, ok := secure.ConnIDOf(p.Data); ok {
		c, n := connection{id, s != nil}, uint32(p.Data[5])<<16|uint32(p.Data[6])<<8|uint32(p.Data[7])
		if last, seen := a.counter[c]; seen && int32((n-last)<<8) <= 0 {
			a.room.fatalf("connection %+v used the counter %d after %d", c, n, last)
		}
		a.counter[c] = n
	} else if s != nil && wire.IsLink(p.Data[0]) {
		a.seeLink(s, &p)
	}
}

func (a *audit) seeHello(s *sender, data []byte) {
	const prefix, cookie = 11, 16
	static := a.room.key.Static()
	handshake := must(noise.NewHandshakeState(noise.Config{
		CipherSuite:   noise.NewCipherSuite(noise.DH25519, noise.CipherAESGCM, noise.HashSHA256),
		Pattern:       noise.HandshakeIK,
		Prologue:      append([]byte("throng"), data[:prefix]...),
		StaticKeypair: noise.DHKey{Private: static.Bytes(), Public: static.PublicKey().Bytes()},
	}))
	payload, _, _, err := handshake.ReadMessage(nil, data[prefix+cookie:])
	a.room.must(err)
	reader, identity := wire.NewReader(payload), keys.Public(handshake.PeerStatic())
	hello := reader.Hello()
	l := life{identity.ID(), a.room.key.PlayerToken(hello.Room, identity, uint64(hello.Incarnation))}
	if !slices.Contains(a.lives, l) {
		a.lives = append(a.lives, l)
	}
	if s != nil && !slices.Contains(s.lives, l) {
		s.lives = append(s.lives, l)
	}
}

func (a *audit) seeLink(s *sender, p *simnet.Packet) {
	if st := s.last[p.To]; st != nil && a.open(st, s, s.offset, p) {
		return
	}
	// A packet holds only the low bits of its stamp, so each clock is tried.
	own := time.Duration(s.player.Now()) - time.Duration(simnet.Epoch.UnixNano()) - p.At
	for _, offset := range slices.Concat([]time.Duration{own, s.offset}, a.clocks) {
		for _, from := range slices.Backward(s.lives) {
			for _, to := range slices.Backward(a.lives) {
				if st := a.stream(from, to); a.open(st, s, offset, p) {
					s.last[p.To] = st
					return
				}
			}
		}
	}
	a.room.fatalf("%v sent %v a link packet that no pair's key opens: %x", s.player, p.To, p.Data)
}

func (a *audit) stream(from, to life) *stream {
	id := streamID{a.pairer.Key(from.token, to.token), from.id < to.id}
	if a.streams[id] == nil {
		a.streams[id] = &stream{cipher: wire.NewCipher((*wire.PairKey)(&id.key), to.id, from.id)}
	}
	return a.streams[id]
}

// open reports whether the packet belongs to st, and then checks its nonce.
// Stamps that only rise cannot repeat, and take no memory to check.
func (a *audit) open(st *stream, s *sender, offset time.Duration, p *simnet.Packet) bool {
	now := game.RoomTime(simnet.Epoch.UnixNano()).Add(p.At)
	stamp, _, err := wire.PeekLink(p.Data, wire.StampOf(now.Add(offset)))
	a.room.must(err)
	var packet wire.LinkPacket
	if _, err := st.cipher.Open(append(a.scratch[:0], p.Data...), stamp, &a.nonce, &packet); err != nil {
		return false
	}
	if stamp <= st.newest {
		a.room.fatalf("%v sealed the stamp %d after %d under one key", s.player, stamp, st.newest)
	}
	st.newest, s.offset = stamp, stamp.Time().Sub(now)
	a.opened++
	return true
}
