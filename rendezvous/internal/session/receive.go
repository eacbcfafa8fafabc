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

// Receive takes a datagram that names this connection.
func (s *Session) Receive(d *host.Datagram) {
	switch p, err := s.secure.Open(d.Data); {
	case errors.Is(err, secure.ErrReplayed):
		s.shared.Dropped.Replayed++
	case errors.Is(err, secure.ErrForged):
		s.shared.Dropped.Forged++
	case err != nil:
		s.shared.Dropped.Malformed++
	case !s.intake.Ready(s.shared.Pace.Now, time.Second):
		s.shared.Dropped.Limited++
		s.player.Misbehaved("packet rate")
	default:
		s.ReceivePacket(d, p)
	}
}

// ReceivePacket takes a datagram that has been decrypted.
func (s *Session) ReceivePacket(d *host.Datagram, p secure.Packet) {
	now := s.shared.Pace.Now
	s.intake.Spend(now, time.Second/maxPacketRate)
	var gap time.Duration
	if now-s.shared.ResumedAt > wire.Heartbeat/2 { // What waited out a stall is no sign of life.
		gap, s.heard = now-s.heard, now
	}
	s.received++
	s.publishCandidates()
	if d.Endpoint != s.endpoint && p.Newest {
		s.challenge(d)
	}
	camera := false
	for r := wire.NewReader(p.Payload); r.More(); {
		t, body := r.Record()
		// A camera record follows each report for as long as there is a camera.
		if camera = camera || t == wire.TypeCamera; t == wire.TypeReport && p.Newest && !camera {
			s.view.DropCamera()
		}
		if s.handleRecord(d, t, body) != nil || r.Err() != nil {
			s.shared.Dropped.Malformed++
		}
	}
	if s.dispatch(); s.player == nil {
		return
	}
	if s.deaf = min(s.deaf+min(gap, wire.Heartbeat), s.control.Unanswered(now)); s.deaf > deafAfter {
		s.player.Misbehaved("acknowledgements")
	}
	switch {
	case s.feed.Idle() && !s.timer.Imminent():
		s.Serve(false)
	case s.feed.Backlogged(): // The packet may have made room.
		s.timer.Set(s.budget.ReadyAt())
	default:
		s.timer.Set(max(min(s.control.Due(), s.outbox.Due()), s.budget.ReadyAt()))
	}
}

// dispatch follows the reading of a whole packet, and does the work that runs the game's
// code. That code may close the session at any point.
func (s *Session) dispatch() {
	s.view.Judge()
	for _, a := range s.shared.actions {
		if s.player != nil {
			s.act(a)
		}
	}
	s.shared.actions = s.shared.actions[:0]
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
	r, now := wire.NewReader(body), s.shared.Pace.Now
	switch t {
	case wire.TypePing:
		s.handlePing(r.Ping(), min(d.At, now))
	case wire.TypeReport:
		if report := r.Report(); r.Err() == nil {
			s.view.Report(&report)
		}
	case wire.TypeCamera:
		if at := r.Camera(); r.Err() == nil {
			s.view.MoveCamera(at.Vec())
		}
	case wire.TypeControl:
		return errors.Join(s.control.Receive(now, body), s.handleBatches())
	case wire.TypeEcho:
		s.handleEcho(d.Endpoint, r.Challenge())
	case wire.TypeEntities:
		if sender := s.feed.EntitySender(); sender != nil {
			return sender.Ack(now, body)
		}
		return entity.ErrMalformed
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
		if a := r.Unreliable(s.shared.Pace.Stamp()); r.Err() == nil {
			s.shared.actions = append(s.shared.actions, action{a, t, 0})
		}
	case wire.TypeAround, wire.TypeCueAround:
		if radius, a := r.Around(s.shared.Pace.Stamp()); r.Err() == nil {
			s.shared.actions = append(s.shared.actions, action{a, t, radius})
		}
	case wire.TypeBye:
		s.gotBye = true
	}
	return r.Err()
}

// handleBatches applies the peer's control batches that have arrived whole and in order.
func (s *Session) handleBatches() (err error) {
	for m, ok := s.control.Next(); ok; m, ok = s.control.Next() {
		// An answer may take another buffer from the pool, which would overwrite this one.
		s.shared.batch = append(s.shared.batch[:0], m.Data...)
		for r := wire.NewReader(s.shared.batch); r.More(); {
			t, body := r.Record()
			err = cmp.Or(s.handleControl(t, body), r.Err(), err)
		}
	}
	return err
}

func (s *Session) handleControl(t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeAsks:
		s.feed.HandleAsks(&r)
	case wire.TypeView:
		if r.View(&s.shared.view); r.Err() == nil {
			s.view.Configure(&s.shared.view)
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
		s.shared.Dropped.Limited++ // The server's own writes had used up the player's 4 KiB.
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
	now := s.shared.Pace.Now
	if !s.relays.Ready(now, time.Second/4) || len(records) > room.MaxRelayed {
		s.shared.Dropped.Limited++
		return
	}
	s.relays.Spend(now, ratelimit.Cost(wire.RelayOverhead+len(records), s.shared.Limit/3))
	if to := s.player.Room().Player(id); to == nil {
		s.feed.Missing(id)
	} else if to != s.player {
		to.Relay(s.player.ID(), records)
	}
}

func (s *Session) act(a action) {
	now, stamp, allowance := s.shared.Pace.Now, s.shared.Pace.Stamp(), &s.fanOut
	if a.record == wire.TypeCueAround {
		allowance = &s.cueFanOut
	}
	if stamp.Sub(a.Stamp) > wire.MaxSkew || a.record != wire.TypeUnreliable && !allowance.Ready(now, time.Second) {
		s.shared.Dropped.Limited++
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
