package rendezvous

import (
	"bytes"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// farewellLimit is enough for a full queue of messages at the default feed
	// limit, even if half of the packets are lost.
	farewellLimit = 15 * time.Second
	// A peer that has been silent for farewellSilence is gone, or is dialling again.
	farewellSilence = 5 * time.Second
	farewellTick    = 10 * time.Millisecond
)

// farewells keeps the connections of players whom the server has removed, until
// their last messages are confirmed. Only then is a peer told that it is out.
type farewells struct {
	byConn map[secure.ConnID]*farewell
	all    []*farewell // oldest first
	nextAt time.Duration

	rate        int // bytes a second to each
	send        func(to netip.AddrPort, packet []byte)
	unconfirmed func(*Player, Channel, []byte) // or nil
}

// farewell is what remains of one session. It takes only pings and
// acknowledgements, so the player has no more effect on its room.
type farewell struct {
	player   *Player
	word     wire.Closed
	secure   *secure.Session
	addr     netip.AddrPort
	messages *reliable.Conn

	// A peer takes no messages before it has the first control batches. Opening
	// is their number, or zero once they are confirmed.
	control reliable.Conn
	opening uint32

	heard, deadline time.Duration
	credit          bucket
	received        uint16
	pong            wire.Pong
	pingedAt        time.Duration // 0 when no pong is owed
}

// newFarewell takes over the streams of a session that is about to be disconnected.
func newFarewell(now time.Duration, s *session, word wire.Closed) *farewell {
	f := &farewell{
		player: s.player, word: word, secure: s.secure, addr: s.addr, messages: &s.player.talk.messages,
		opening: s.talk.opening, heard: s.heard, deadline: now + farewellLimit, credit: s.credit, received: s.received,
	}
	f.control, s.control = s.control, reliable.Conn{}
	f.messages.SetPaused(false)
	f.messages.CloseReceive()
	return f
}

// add delivers a farewell's messages, and then its word.
func (fs *farewells) add(f *farewell) {
	if f.messages.Flushed() {
		fs.finish(f)
		return
	}
	if fs.byConn == nil {
		fs.byConn = map[secure.ConnID]*farewell{}
	}
	fs.byConn[f.secure.ID()], fs.all = f, append(fs.all, f)
}

func (fs *farewells) has(id secure.ConnID) bool { return fs.byConn[id] != nil }

func (fs *farewells) empty() bool { return len(fs.all) == 0 }

// receive takes a datagram, and reports whether it was for one of these connections.
func (fs *farewells) receive(now time.Duration, id secure.ConnID, datagram []byte) bool {
	f := fs.byConn[id]
	if f == nil {
		return false
	}
	if packet, err := f.secure.Open(datagram); err == nil {
		f.receive(now, packet.Payload)
	}
	return true
}

// step sends what is due, and returns when it next wants to run.
func (fs *farewells) step(now time.Duration) time.Duration {
	if now >= fs.nextAt && !fs.empty() {
		fs.nextAt = now + farewellTick
		var over []*farewell
		fs.all = slices.DeleteFunc(fs.all, func(f *farewell) bool {
			if f.messages.Flushed() || now >= min(f.deadline, f.heard+farewellSilence) {
				over = append(over, f)
				return true
			}
			fs.transmit(now, f)
			return false
		})
		// The hook may kick another player, which adds to the list.
		for _, f := range over {
			fs.finish(f)
		}
	}
	if fs.empty() {
		return host.Never
	}
	return fs.nextAt
}

// abandon sends what the feed limit allows just once, for a server that cannot wait.
func (fs *farewells) abandon(now time.Duration) {
	for !fs.empty() {
		f := fs.all[0]
		fs.all = fs.all[1:]
		fs.transmit(now, f)
		fs.finish(f)
	}
}

func (fs *farewells) transmit(now time.Duration, f *farewell) {
	for f.credit.ready(now) {
		packet := f.nextPacket(now)
		if packet == nil {
			return
		}
		f.credit.spend(now, feedBurst, host.WireSize(f.addr, len(packet)), fs.rate)
		fs.send(f.addr, packet)
	}
}

// finish tells the peer why it is out, and hands back what it has not confirmed.
func (fs *farewells) finish(f *farewell) {
	delete(fs.byConn, f.secure.ID())
	fs.sayClosed(f.secure, f.addr, f.word)
	f.control.Close()
	f.messages.Abort()
	for m, ok := f.messages.Returned(); ok && fs.unconfirmed != nil; m, ok = f.messages.Returned() {
		fs.unconfirmed(f.player, Channel(m.Channel), bytes.Clone(m.Data))
	}
	f.messages.Close()
}

// sayClosed tells a peer why its connection is over. If that is lost, the peer's
// next packet draws a reset, and it learns the same from its next hello.
func (fs *farewells) sayClosed(s *secure.Session, to netip.AddrPort, why wire.Closed) {
	for range 2 {
		fs.send(to, s.Seal(why.Append(secure.Begin(make([]byte, 0, secure.Overhead+8+len(why.Text))))))
	}
}

// receive skips records that are malformed, since their sender is out already.
func (f *farewell) receive(now time.Duration, payload []byte) {
	f.heard = now
	f.received++
	for r := wire.NewReader(payload); r.More(); {
		switch t, body := r.Record(); t {
		case wire.TypePing:
			ping := wire.NewReader(body)
			f.pong, f.pingedAt = wire.Pong{Ping: ping.Ping(), Received: f.received}, max(now, 1)
		case wire.TypeControl:
			_ = f.control.Receive(now, body)
		case wire.TypeMessages:
			_ = f.messages.Receive(now, body)
		case wire.TypeBye:
			f.deadline = now
		}
	}
}

// nextPacket returns a sealed packet, or nil if nothing is due.
func (f *farewell) nextPacket(now time.Duration) []byte {
	if f.control.Confirmed(0) >= f.opening {
		f.opening = 0
	}
	stream, record := f.messages, wire.TypeMessages
	if f.opening != 0 {
		stream, record = &f.control, wire.TypeControl
	}
	if f.pingedAt == 0 && now < stream.Due() {
		return nil
	}
	b := secure.Begin(make([]byte, 0, host.MaxDatagram))
	if f.pingedAt != 0 {
		f.pong.AckDelay, f.pong.Time = now-f.pingedAt, f.player.room.Now()
		b, f.pingedAt = f.pong.Append(b), 0
	}
	room := secure.HeaderSize + secure.MaxPayload - len(b) - wire.RecordOverhead
	b, start := wire.Begin(b, record)
	if b = wire.EndUnlessEmpty(stream.AppendFrame(b, now, room), start); len(b) == secure.HeaderSize {
		return nil
	}
	return f.secure.Seal(b)
}
