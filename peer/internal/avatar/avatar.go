// Package avatar is the player that a peer speaks for: its state, its teleports
// and its camera. Everything here is in the standard space.
package avatar

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/trace"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// obeyWithin is how long a game has to notice a teleport by the server.
const obeyWithin = time.Second

// Change is what a new state means for the rest of the peer.
type Change uint8

// The changes.
const (
	Moved    Change = iota // nothing need happen sooner than it would anyway
	Appeared               // it is the first state
	Jumped                 // viewers must snap
)

// Avatar takes the game's states, and gives them out as they travel.
type Avatar struct {
	id     game.ID
	clock  *clock.Clock
	source *predict.Source
	state  predict.State // the newest
	travel odometer

	teleports   wire.Teleports
	beforeBurst wire.Teleports // the count that viewers had before a burst of teleports
	jumpedAt    time.Duration
	order       order

	camera    tiers.View
	hasCamera bool
	spectator bool

	recorder     *trace.Recorder
	recordedFrom time.Duration
}

// order is the last teleport by the server.
type order struct {
	count  uint8
	to     predict.State
	unread bool          // the game has yet to hear of it
	until  time.Duration // the game's states are ignored until then, or 0
}

// New returns an avatar with no state. Its movement is written to record, unless that is nil.
func New(id game.ID, c *clock.Clock, model *predict.Model, record io.Writer) *Avatar {
	a := &Avatar{id: id, clock: c, source: predict.NewSource(model)}
	if record != nil {
		a.recorder = trace.NewRecorder(record)
	}
	return a
}

// ID is the player's.
func (a *Avatar) ID() game.ID { return a.id }

// Source is the player's movement, for the scheduler.
func (a *Avatar) Source() *predict.Source { return a.source }

// State is the newest that the game has given.
func (a *Avatar) State() *predict.State { return &a.state }

// Visible reports whether the player has a state that others may be sent.
func (a *Avatar) Visible() bool { return a.source.Known() && !a.spectator }

// Spectator reports whether the player sees without being seen.
func (a *Avatar) Spectator() bool { return a.spectator }

// SetSpectator takes the player off other screens, or puts it back.
func (a *Avatar) SetSpectator(spectator bool) { a.spectator = spectator }

// SetState takes a state that was true at a local time.
func (a *Avatar) SetState(s *predict.State, at time.Duration) Change {
	now, first := a.clock.Now(), !a.source.Known()
	switch {
	case a.order.unread && a.order.until != 0:
		if now >= a.order.until {
			return a.Teleport(s) // The game reads no events, and is still where it was.
		}
	case a.source.Observe(now, at, s):
		a.state = *s
		if a.record(at); first {
			return Appeared
		}
	}
	return Moved
}

// Teleport takes a state to which viewers must snap.
func (a *Avatar) Teleport(s *predict.State) Change {
	now := a.clock.Now()
	a.state, a.order.until = *s, 0
	a.source.Teleport(now, s)
	a.travel.restart(now)

	// The count has four bits. A burst skips the value that it began from, which a
	// slow viewer still has and would take for no jump.
	if now-a.jumpedAt >= time.Second {
		a.beforeBurst = a.teleports
	}
	if a.teleports, a.jumpedAt = a.teleports.Next(), now; a.teleports == a.beforeBurst {
		a.teleports = a.teleports.Next()
	}
	if a.recorder != nil {
		a.recorder.End(a.id)
	}
	a.record(now)
	return Jumped
}

// Obey takes a teleport by the server.
func (a *Avatar) Obey(to *wire.Report) Change {
	state := to.Sample.State()
	a.Teleport(&state)
	a.order = order{count: to.Moves, to: state, unread: true, until: a.clock.Now() + obeyWithin}
	return Jumped
}

// Ordered reports whether the game's states are being ignored, until it hears of a teleport by the server.
func (a *Avatar) Ordered() bool { return a.order.unread && a.clock.Now() < a.order.until }

// ReadOrder returns where the server has put the player, once.
func (a *Avatar) ReadOrder() (predict.State, bool) {
	unread := a.order.unread
	a.order.unread = false
	return a.order.to, unread
}

// Resume takes up the counts that a server holds for the player. If this is a new
// run of the game, viewers who saw an earlier one must snap.
func (a *Avatar) Resume(s *wire.Settings, newRun bool) {
	if a.order.count = s.Moves; newRun {
		a.teleports = s.Teleports.Next()
	}
}

// Sample is the player's state carried forward to the present, both as it will
// travel and as a viewer will read it. The next is expected after horizon.
func (a *Avatar) Sample(horizon time.Duration) (wire.Sample, predict.State) {
	stamp := a.clock.Stamp()
	state, hint := a.source.Outgoing(a.clock.Local(stamp.Time()), horizon)
	s := wire.SampleOf(&state)
	s.Stamp, s.Teleports, s.Hint = stamp, a.teleports, hint%predict.Hints
	return s, state
}

// AppendReport appends the player's state and camera, for the server.
func (a *Avatar) AppendReport(b []byte, horizon time.Duration) []byte {
	if a.source.Known() {
		sample, _ := a.Sample(horizon)
		if a.clock.Now()-a.jumpedAt < time.Millisecond {
			sample.Stamp++ // A state from before the teleport may have left with this stamp.
		}
		b = (&wire.Report{Moves: a.order.count, Sample: sample}).Append(b)
	}
	if a.hasCamera {
		b = wire.AppendCamera(b, wire.PointOf(a.camera.Pos))
	}
	return b
}

// Tick follows the player's travel, for NearSince.
func (a *Avatar) Tick() {
	if now := a.clock.Now(); a.source.Known() {
		state := a.source.At(now)
		a.travel.advance(now, &state)
	}
}

// NearSince is the time from which all the player's positions are near enough to
// the present one for a viewer to unwrap a short position by them.
func (a *Avatar) NearSince() time.Duration { return a.travel.nearSince }

// SetCamera has the player look from a camera.
func (a *Avatar) SetCamera(camera tiers.View) { a.camera, a.hasCamera = camera, true }

// ClearCamera has the player look from its own state, and reports whether it did not already.
func (a *Avatar) ClearCamera() (had bool) {
	had, a.hasCamera = a.hasCamera, false
	return had
}

// Viewpoint is where the player looks from.
func (a *Avatar) Viewpoint() predict.Vec3 {
	if a.hasCamera {
		return a.camera.Pos
	}
	return a.state.Pos
}

// View is where the player looks from, and which way.
func (a *Avatar) View() tiers.View {
	if a.hasCamera {
		return a.camera
	}
	return tiers.View{Pos: a.state.Pos, Dir: predict.Space{}.Facing(a.state.Yaw, a.state.Pitch)}
}

func (a *Avatar) record(at time.Duration) {
	if a.recorder != nil {
		a.recordedFrom = cmp.Or(a.recordedFrom, at)
		a.recorder.Add(at-a.recordedFrom, a.id, a.state)
	}
}

// FinishRecording waits for the writer, so call it without the peer's lock, once
// the peer has stopped.
func (a *Avatar) FinishRecording() error {
	if a.recorder == nil {
		return nil
	}
	if err := a.recorder.Close(); err != nil {
		return fmt.Errorf("recording movement: %w", err)
	}
	return nil
}
