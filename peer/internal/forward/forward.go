// Package forward passes on the states of a peer's neighbours in its packets to
// distant viewers, and takes those that others pass on.
//
// Most of a state packet is headers, so a further state costs a tenth of a packet.
// But nothing proves that its subject ever sent it. A [Sender] chooses the states that
// are worth their bytes, and a [Receiver] decides which to believe.
package forward

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// stateCost holds each link to four forwarded states a second, which bounds how much of
// a viewer's picture one liar can spoil.
const stateCost = time.Second / 4

// Config is what both ends of forwarding need.
type Config struct {
	Clock *clock.Clock
	Table *players.Table
	View  *view.Players
	Model *predict.Model
	// Tier is how often we ask for a player.
	Tier func(players.Index) tiers.Tier
	// Riding reports whether a player is drawn on a parent, and not by its own states.
	Riding func(players.Index) bool
	// Viewpoint is where we look from.
	Viewpoint func() predict.Vec3
}

// Forwarding is a peer's part in forwarding. It does nothing until it is enabled.
type Forwarding struct {
	Sender
	Receiver
}

// New returns a Forwarding that is disabled.
func New(cfg Config) *Forwarding {
	f := new(Forwarding)
	f.Sender.init(&cfg)
	f.Receiver.init(&cfg)
	return f
}

// SetEnabled takes the room's setting.
func (f *Forwarding) SetEnabled(enabled bool) {
	f.Sender.enabled, f.Receiver.enabled = enabled, enabled
}

// SawFirstHand takes the newest state of a player in view, from its own link or the feed.
func (f *Forwarding) SawFirstHand(i players.Index, s *wire.Sample) {
	if f.Sender.enabled {
		state := s.State()
		f.offer(i, s, &state)
		f.check(i, s, &state)
	}
}

// mayForward reports whether a forwarder is placed to know more of a subject than the
// viewer does, given the distance of each from it. The margin is for differing pictures.
func mayForward(fromForwarder, fromViewer, margin float64) bool {
	return fromForwarder <= margin*fromViewer
}
