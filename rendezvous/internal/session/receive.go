package session

import (
	"cmp"
	"errors"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

const (
	// A peer's budget is its own to set, but the server takes no more packets a second than this.
	maxPacketRate = 400
	// maxFanOut is how many players a second all of one player's broadcasts may be put to.
	maxFanOut = 16_000
	// quickPings is how many of a connection's pings are answered at once, for
	// its clock's sake. Later answers wait for a packet that is leaving anyway.
	quickPings = 8
	// deafAfter is how long a player may report without acknowledging.
	deafAfter = 15 * time.Second
)

// action is an action, a cue or an unreliable message that waits for dispatch.
type action struct {
	wire.Action
	record wire.Type
	radius float64 // zero if it is for the server alone
}

// arrival is a datagram on its way through a step. It is read, which changes only its
// session, and then applied, which changes the room and may run the game's code.
type arrival struct {
	session  *Session
	datagram *host.Datagram
	secure.Packet
	// control is where the lane holds the control records that wait to be applied.
	control struct{ start, end int }
	// forServer says that applying it may change more than the room.
	forServer bool
}

// decrypt reports whether the datagram is to be read.
func (s *Session) decrypt(a *arrival) bool {
	var err error
	switch a.Packet, err = s.secure.Open(a.datagram.Data); {
	case errors.Is(err, secure.ErrReplayed):
		s.lane.Dropped.Replayed++
	case errors.Is(err, secure.ErrForged):
		s.lane.Dropped.Forged++
	case err != nil:
		s.lane.Dropped.Malformed++
	case !s.intake.Ready(s.lane.Pace.Now, time.Second):
		s.lane.Dropped.Limited++
		s.lane.Worker.Misbehaved(s.player, "packet rate")
	default:
		return true
	}
	return false
}

// ReceivePacket reads and applies a datagram that has been decrypted. No lane may be running.
func (s *Session) ReceivePacket(d *host.Datagram, p secure.Packet) {
	a := arrival{session: s, datagram: d, Packet: p}
	s.read(&a)
	s.apply(&a)
}

// read takes the records that concern only the connection.
func (s *Session) read(a *arrival) {
	now, d := s.lane.Pace.Now, a.datagram
	s.intake.Spend(now, time.Second/maxPacketRate)
	var gap time.Duration
	if now-s.lane.Pace.ResumedAt > wire.Heartbeat/2 { // What waited out a stall is no sign of life.
		gap, s.heard = now-s.heard, now
	}
	s.received++
	s.control.Heard(now)
	s.mailbox.Heard(now)
	if d.Endpoint != s.endpoint && a.Newest {
		s.challenge(d)
	}
	a.control.start = len(s.lane.held)
	for r := wire.NewReader(a.Payload); r.More(); {
		t, body := r.Record()
		if a.forServer = a.forServer || t == wire.TypeBye || t == wire.TypeEcho; s.readRecord(d, t, body) != nil || r.Err() != nil {
			s.lane.Dropped.Malformed++
		}
	}
	a.control.end = len(s.lane.held)
	if s.deaf = min(s.deaf+min(gap, wire.Heartbeat), s.control.Unanswered(now)); s.deaf > deafAfter {
		s.lane.Worker.Misbehaved(s.player, "acknowledgements")
	}
	if !s.heardNow {
		s.heardNow, s.lane.heard = true, append(s.lane.heard, s)
	}
}

func (s *Session) readRecord(d *host.Datagram, t wire.Type, body []byte) error {
	r, now := wire.NewReader(body), s.lane.Pace.Now
	switch t {
	case wire.TypePing:
		s.handlePing(r.Ping(), min(d.At, now))
	case wire.TypeControl:
		return errors.Join(s.control.Receive(now, body), s.readBatches())
	case wire.TypeEntities:
		if sender := s.feed.EntitySender(); sender != nil {
			return sender.Ack(now, body)
		}
		return entity.ErrMalformed
	}
	return r.Err()
}

// readBatches takes the asks from the peer's control batches that have arrived whole and in
// order, and holds their other records.
func (s *Session) readBatches() (err error) {
	for m, ok := s.control.Next(); ok; m, ok = s.control.Next() {
		for r := wire.NewReader(m.Data); r.More(); err = cmp.Or(r.Err(), err) {
			if t, body := r.Record(); t == wire.TypeAsks {
				asks := wire.NewReader(body)
				s.feed.HandleAsks(&asks)
				err = cmp.Or(asks.Err(), err)
			} else if r.Err() == nil {
				s.lane.held = wire.AppendRecord(s.lane.held, t, body)
			}
		}
	}
	return err
}

// apply takes the records that read has left.
func (s *Session) apply(a *arrival) {
	s.publishCandidates()
	for r := wire.NewReader(s.lane.held[a.control.start:a.control.end]); r.More(); {
		if s.handleControl(r.Record()) != nil {
			s.lane.Dropped.Malformed++
		}
	}
	camera := false
	for r := wire.NewReader(a.Payload); r.More(); {
		t, body := r.Record()
		// A camera record follows each report for as long as there is a camera.
		if camera = camera || t == wire.TypeCamera; t == wire.TypeReport && a.Newest && !camera {
			s.view.DropCamera()
		}
		if r.Err() == nil && s.handleRecord(a.datagram, t, body) != nil {
			s.lane.Dropped.Malformed++
		}
	}
	s.dispatch()
}

// answer follows the packets of a step. An idle viewer is served now, while its memory is in the cache.
func (s *Session) answer() {
	switch s.heardNow, s.waiting = false, false; {
	case s.player == nil:
	case s.feed.Idle() && !s.timer.Imminent():
		s.Serve(false)
	case s.feed.Backlogged(): // A packet may have made room.
		s.timer.Set(s.budget.ReadyAt())
	default:
		s.timer.Set(max(min(s.control.Due(), s.outbox.Due()), s.budget.ReadyAt()))
	}
}

// dispatch follows the reading of a whole packet, and does the work that runs the game's
// code. That code may close the session at any point.
func (s *Session) dispatch() {
	s.view.Judge()
	for _, a := range s.lane.actions {
		if s.player != nil {
			s.act(a)
		}
	}
	s.lane.actions = s.lane.actions[:0]
	if s.gotMessages && s.player != nil {
		s.gotMessages = false
		s.owner.MessagesArrived()
	}
	if s.gotBye && s.player != nil {
		s.owner.Quit()
	}
	if s.turnedAway && s.player != nil {
		s.owner.Lost()
	}
}

func (s *Session) handleRecord(d *host.Datagram, t wire.Type, body []byte) error {
	r, now := wire.NewReader(body), s.lane.Pace.Now
	switch t {
	case wire.TypeReport:
		if report := r.Report(); r.Err() == nil {
			s.view.Report(&report)
		}
	case wire.TypeCamera:
		if at := r.Camera(); r.Err() == nil {
			s.view.MoveCamera(at.Vec())
		}
	case wire.TypeEcho:
		s.handleEcho(d.Endpoint, r.Challenge())
	case wire.TypeMessages:
		s.gotMessages = true
		return s.mailbox.Receive(now, body)
	case wire.TypeWatch:
		s.feed.HandleWatch(&r)
	case wire.TypeRelay:
		if to := r.ID(); r.Err() == nil {
			s.relay(to, r.Rest())
		}
	case wire.TypeUnreliable:
		if a := r.Unreliable(s.lane.Pace.Stamp()); r.Err() == nil {
			s.lane.actions = append(s.lane.actions, action{a, t, 0})
		}
	case wire.TypeAround, wire.TypeCueAround:
		if radius, a := r.Around(s.lane.Pace.Stamp()); r.Err() == nil {
			s.lane.actions = append(s.lane.actions, action{a, t, radius})
		}
	case wire.TypeBye:
		s.gotBye = true
	}
	return r.Err()
}

func (s *Session) handleControl(t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeView:
		if r.View(&s.lane.view); r.Err() == nil {
			s.view.Configure(&s.lane.view)
		}
	case wire.TypeAbuseReport:
		if id := r.ID(); r.Err() == nil {
			s.feed.HandleAbuseReport(id)
		}
	case wire.TypeCandidates:
		return s.handleCandidates(body)
	case wire.TypeWrite, wire.TypeAppend:
		write := s.view.Write
		if t == wire.TypeAppend {
			write = s.view.Append
		}
		whole, err := write(body)
		if s.feed.Wrote(whole); !errors.Is(err, fields.ErrTooLarge) {
			return err
		}
		s.lane.Dropped.Limited++ // The server's own writes had used up the player's 4 KiB.
	}
	return r.Err()
}

func (s *Session) handlePing(ping wire.Ping, at time.Duration) {
	before := s.pong
	if s.pinged(ping, at); s.pings > 0 {
		s.loss.add(before, s.pong)
	}
	gap := at - s.lastPing
	s.lastPing = at
	if s.pings < quickPings {
		s.pings++
		s.sendNow()
	} else if gap > wire.Heartbeat/16 && gap < wire.Heartbeat/4 { // The peer is measuring a queue.
		s.sendNow()
	}
}

// relay passes on records that are the player's business with another.
func (s *Session) relay(id game.ID, records []byte) {
	now := s.lane.Pace.Now
	if !s.relays.Ready(now, time.Second/4) || len(records) > room.MaxRelayed {
		s.lane.Dropped.Limited++
		return
	}
	s.relays.Spend(now, ratelimit.Cost(wire.RelayOverhead+len(records), s.lane.Limit/3))
	if to := s.player.Room().Player(id); to == nil {
		s.feed.Missing(id)
	} else if to != s.player {
		to.Relay(s.player.ID(), records)
	}
}

func (s *Session) act(a action) {
	now, stamp, allowance := s.lane.Pace.Now, s.lane.Pace.Stamp(), &s.fanOut
	if a.record == wire.TypeCueAround {
		allowance = &s.cueFanOut
	}
	if stamp.Sub(a.Stamp) > wire.MaxSkew || a.record != wire.TypeUnreliable && !allowance.Ready(now, time.Second) {
		s.lane.Dropped.Limited++
		return
	}
	a.Stamp = min(a.Stamp, stamp)
	reached, forGame := 0, true
	switch {
	case a.record == wire.TypeUnreliable:
		s.owner.Unreliable(a.Stamp.Time(), a.Data)
		return
	case a.record == wire.TypeCueAround:
		reached, forGame = s.view.Cue(a.radius, a.Action), false
	case a.radius > 0:
		reached, forGame = s.view.Broadcast(a.radius, a.Action)
	}
	// However few it reaches, each counts as enough to allow 128 a second.
	if allowance.Spend(now, ratelimit.Cost(max(reached, maxFanOut/128), maxFanOut)); forGame {
		s.owner.Acted(a.Stamp.Time(), a.Data)
	}
}
