package frontend

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/admission"
	"github.com/throngnet/throng/rendezvous/internal/feed"
	"github.com/throngnet/throng/rendezvous/internal/messaging"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/rendezvous/internal/roomtest"
	"github.com/throngnet/throng/rendezvous/internal/session"
)

// server is a front end over one room that admits everyone.
type server struct {
	session.Owner // The test calls for nothing of it.
	front         *Frontend
	lane          *session.Lane
	joined        *session.Session
}

func (*server) Occupancy(string, game.ID) admission.Occupancy { return admission.Occupancy{} }

func (*server) CaughtUp(string) bool { return true }

func (*server) TakenElsewhere(string, bool) bool { return false }

func (*server) Approve(admission.Request) error { return nil }

var client = host.UDP(netip.MustParseAddrPort("192.0.2.1:1"))

func (s *server) step(data []byte) []host.Datagram {
	var out host.Outbox
	s.front.BeginStep(&out)
	s.front.Receive([]host.Datagram{{Endpoint: client, Data: bytes.Clone(data)}})
	s.lane.Read()
	s.lane.Apply()
	s.front.EndStep()
	return out.Datagrams
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestDatagramsAreRoutedAndCounted(t *testing.T) {
	random, r, s := rand.NewChaCha8([32]byte{}), roomtest.New(room.Config{}, nil), new(server)
	key := must(keys.NewServer(random))
	s.lane = &session.Lane{Lane: feed.Lane{Pace: r.Pace, Rand: rand.New(random), Limit: 48_000}}
	s.front = must(New(Config{
		Key: key, Rand: random, Pace: r.Pace,
		Policy: admission.New(admission.Config{MaxPlayers: 1, MaxRooms: 1, Key: key, Pace: r.Pace}, s),
		Join: func(a *secure.Accepted[admission.Ticket]) *session.Session {
			s.joined = session.Open(s.lane, &session.Config{
				Secure: a.Session, Endpoint: a.Endpoint, Hello: &a.Ticket.Hello, Player: r.Add(1), Mailbox: new(messaging.Mailbox), Owner: s,
			})
			s.front.Add(s.joined)
			return s.joined
		},
	}))
	dialer := must(secure.NewDialer(secure.DialConfig{
		Identity: must(keys.NewIdentity(random)), Server: key.Public(), Versions: wire.Versions(),
		Hello: (&wire.Hello{Room: "a"}).Append(nil), Rand: random,
	}))
	must(dialer.Receive(s.step(dialer.Datagram())[0].Data))
	welcome := must(dialer.Receive(s.step(dialer.Datagram())[0].Data))
	if s.joined != nil {
		t.Error("a session began before its first packet")
	}
	packet := welcome.Session.Seal(secure.Begin(nil))
	forged := welcome.Session.Seal(secure.Begin(nil))
	forged[len(forged)-1]++
	for _, data := range [][]byte{packet, packet, forged, nil, make([]byte, host.MaxDatagram+1)} {
		s.step(data)
	}
	want := session.Drops{Malformed: 1, Oversized: 1, Forged: 1, Replayed: 1}
	got := s.front.Stats()
	if got.Dropped.Add(s.lane.Dropped); got.Dropped != want || got.Received.Packets != 7 || got.Sent.Packets != 2 || r.Pace.Local != 1 {
		t.Errorf("%+v, with %d connections", got, r.Pace.Local)
	}
	if s.front.Remove(s.joined); r.Pace.Local != 0 {
		t.Error("the connection still counts")
	}
}
