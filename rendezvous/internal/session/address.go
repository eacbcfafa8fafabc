package session

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const (
	challengeEvery = 200 * time.Millisecond
	// A forged source gets a burst of challenges, and then one now and then.
	challengeBurst = 12
	challengeRest  = 2 * time.Second
	challengeSize  = secure.Overhead + wire.ChallengeSize

	// Each change of a player's candidates goes to all its viewers, so it gets a burst
	// of them, and then one now and then.
	candidatesBurst = 4
	candidatesRest  = 4 * time.Second
	// maxOvertaken changes in a row that replace one still waiting are misbehaviour.
	maxOvertaken = 16

	// SettlePatience is how long a player's messages have to be confirmed before it is moved.
	SettlePatience = 5 * time.Second
	// moveLimit is how long messages are held for a player who does not move.
	moveLimit = 15 * time.Second
)

// roaming is an endpoint that the session's packets have come from, and that has not
// yet proved that it can be reached.
type roaming struct {
	endpoint  host.Endpoint
	challenge wire.Challenge
	credit    int // bytes that it has sent us, less those that we have sent it
	sentAt    time.Duration
	limit     ratelimit.Bucket
	told      bool // the peer knows the address that we see it at
}

// challenge asks a new source of the session's packets to prove itself.
func (s *Session) challenge(d *host.Datagram) {
	r, now, out := &s.roaming, s.lane.Pace.Now, &s.lane.Out
	if r.endpoint != d.Endpoint {
		r.endpoint, r.challenge, r.credit = d.Endpoint, wire.Challenge(s.lane.Rand.Uint64()|1), 0
	}
	r.credit = min(r.credit+len(d.Data), host.MaxDatagram)
	if r.credit >= challengeSize && (r.sentAt == 0 || now-r.sentAt >= challengeEvery) && r.limit.Allow(now, challengeRest, challengeBurst) {
		r.credit, r.sentAt = r.credit-challengeSize, now
		out.Send(r.endpoint, s.secure.Seal(r.challenge.Append(secure.Begin(out.Buffer()), wire.TypeChallenge)))
	}
}

func (s *Session) handleEcho(from host.Endpoint, echo wire.Challenge) {
	if r := &s.roaming; echo == 0 || echo != r.challenge || from != r.endpoint || from.Reliable() != s.endpoint.Reliable() {
		return
	}
	if !s.owner.Roam(s.endpoint.Addr, from.Addr) {
		s.lane.Dropped.Limited++
		s.turnedAway = true // Its next hello is told why.
		return
	}
	s.endpoint, s.roaming = from, roaming{}
	s.control.Retry()
	s.player.SetCandidates(s.candidateSet())
	s.feed.FlushNow()
}

// AppendAddress tells the peer its address, if that is news.
func (s *Session) AppendAddress(b []byte) []byte {
	if s.roaming.told || s.endpoint.Reliable() {
		return b
	}
	s.roaming.told = true
	return wire.AppendAddrs(b, wire.TypeObserved, s.endpoint.Addr)
}

// candidates is the addresses at which the peer says that others can reach it.
type candidates struct {
	limit     ratelimit.Bucket
	waiting   bool // claimed has yet to be published
	overtaken uint8
	claimed   punch.Candidates
}

func (s *Session) handleCandidates(body []byte) error {
	claimed, err := punch.ParseCandidates(body)
	if err != nil {
		return err
	}
	c := &s.candidates
	if c.waiting {
		if c.overtaken = (c.overtaken + 1) % maxOvertaken; c.overtaken == 0 {
			s.lane.Worker.Misbehaved(s.player, "address changes")
		}
	}
	c.claimed, c.waiting = claimed, true
	s.publishCandidates()
	return nil
}

// candidateSet is where others may try to reach the player: nowhere, if it came by a stream.
func (s *Session) candidateSet() punch.CandidateSet {
	if s.endpoint.Reliable() {
		return punch.CandidateSet{}
	}
	return punch.NewCandidateSet(s.candidates.claimed, s.endpoint.Addr)
}

// publishCandidates passes on the newest candidates once the rate limit allows.
func (s *Session) publishCandidates() {
	if c := &s.candidates; c.waiting && c.limit.Allow(s.lane.Pace.Now, candidatesRest, candidatesBurst) {
		c.waiting, c.overtaken = false, 0
		s.player.SetCandidates(s.candidateSet())
	}
}

// nodeNotices is what the peer has been told of the cluster's other nodes.
type nodeNotices struct {
	edition uint32
	moveAt  time.Duration // since when it should move, or 0
	told    bool
}

// AskToMove has the peer told to connect to another node, once its messages are confirmed.
func (s *Session) AskToMove() {
	if s.player != nil && s.nodes.moveAt == 0 {
		s.nodes.moveAt = max(s.lane.Pace.Now, 1)
		s.feed.FlushNow()
	}
}

// AppendNodesAndDrain tells the peer where the other nodes are, and when to go there.
func (s *Session) AppendNodesAndDrain(b []byte) []byte {
	n := &s.nodes
	if addrs, web, edition := s.lane.Nodes(); n.edition != edition {
		if b, n.edition = wire.AppendAddrs(b, wire.TypeNodes, addrs...), edition; len(web) > 0 {
			b = wire.AppendWebNodes(b, web)
		}
	}
	switch waited := s.lane.Pace.Now - n.moveAt; {
	case n.moveAt == 0:
	case !n.told:
		if s.mailbox.SetPaused(true); s.mailbox.Settled() || waited >= SettlePatience {
			b, n.told = wire.AppendRecord(b, wire.TypeDrain, nil), true
		}
	case waited >= moveLimit:
		n.moveAt = 0
		s.mailbox.SetPaused(false)
	}
	return b
}
