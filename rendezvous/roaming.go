package rendezvous

import (
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const (
	challengeEvery = 200 * time.Millisecond
	// A forged source gets a burst of challenges, and then one now and then.
	challengeBurst = 12
	challengeRest  = 2 * time.Second
	challengeSize  = secure.Overhead + wire.ChallengeSize
)

// roaming is an address that a session's packets have come from, and that has
// not yet proved that it can be reached.
type roaming struct {
	addr      netip.AddrPort
	challenge wire.Challenge
	sentAt    time.Duration
	spent     time.Duration // when the burst is whole again
	credit    int           // bytes that it has sent us, less those that we have sent it
	told      bool          // the peer knows the address that we see it at
}

func (c *core) challenge(s *session, d *host.Datagram) {
	r := &s.roaming
	if r.addr != d.Addr {
		*r = roaming{addr: d.Addr, challenge: wire.Challenge(c.rand.Uint64() | 1), sentAt: r.sentAt, spent: r.spent, told: r.told}
	}
	r.credit = min(r.credit+len(d.Data), host.MaxDatagram)
	if r.credit < challengeSize || r.sentAt != 0 && c.now-r.sentAt < challengeEvery || r.spent-c.now > (challengeBurst-1)*challengeRest {
		return
	}
	r.credit, r.sentAt, r.spent = r.credit-challengeSize, c.now, max(r.spent, c.now)+challengeRest
	c.out.Send(host.UDP(r.addr), s.secure.Seal(r.challenge.Append(secure.Begin(c.out.Buffer()), wire.TypeChallenge)))
}

func (c *core) echoed(s *session, from netip.AddrPort, echo wire.Challenge) {
	if r := &s.roaming; echo == 0 || echo != r.challenge || from != r.addr {
		return
	}
	if !c.mayRoam(s, from) {
		c.stats.Dropped.Limited++
		c.drop(s.player) // its next hello is told why
		return
	}
	c.released(s)
	s.addr, s.roaming = from, roaming{}
	c.admitted(s)
	s.control.Retry()
	s.player.setCard(s.card())
	c.hurryFlush(s)
}

func (c *core) setCandidates(s *session, body []byte) error {
	candidates, err := punch.ParseCandidates(body)
	if err == nil {
		if s.claims.waiting {
			s.claims.early++
		}
		if s.claims.early >= manyClaims {
			s.claims.early = 0
			c.misbehaved(s.player, "address changes")
		}
		s.candidates, s.claims.waiting = candidates, true
		c.publishCandidates(s)
	}
	return err
}

// claims paces the changes of a player's candidates, each of which goes to all
// its viewers and must be acknowledged by them.
type claims struct {
	paid    time.Duration // when the burst is whole again
	waiting bool
	early   uint8 // changes that have overtaken the one waiting
}

const (
	claimBurst = 4
	claimRest  = 4 * time.Second
)

// publishCandidates passes on the newest candidates once their turn has come.
func (c *core) publishCandidates(s *session) {
	if k := &s.claims; k.waiting && k.paid <= c.now+(claimBurst-1)*claimRest {
		k.waiting, k.early, k.paid = false, 0, max(k.paid, c.now)+claimRest
		s.player.setCard(s.card())
	}
}

// appendObserved tells a peer its address, if that is news.
func (s *session) appendObserved(b []byte) []byte {
	if s.roaming.told {
		return b
	}
	s.roaming.told = true
	return wire.AppendAddrs(b, wire.TypeObserved, s.addr)
}
