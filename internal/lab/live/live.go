// Package live carries a running swarm's frames to whatever displays them. They
// travel in a context, so that they need not be part of peertest's public API.
package live

import (
	"context"
	"math"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// Rate is how many frames a screen gets in a second.
const Rate = 30

// Screen displays a swarm. A simulated swarm that has one is held to real time.
type Screen interface {
	// Focus appends the numbers of the players whose views are wanted. Watched is
	// false while nobody is looking.
	Focus(numbers []int) (_ []int, watched bool)
	// Show must not block, or keep any part of f.
	Show(f *Frame)
}

// Frame is one instant. Players are named by seat, their index in Truth.
type Frame struct {
	// Clock runs from the first join on.
	Clock time.Duration
	// Time is negative in the warm-up, and Duration is how long is measured.
	Time, Duration time.Duration
	Joining        bool
	Side           float64 // of the arena, in metres
	Truth          []predict.State
	// Numbers has the number of the player in each seat that is taken. A newcomer
	// takes over a seat, but never a number, and all below Born have been given out.
	Numbers []int
	Born    int
	Second  Second
	Rates   [tiers.Count]TierRate // of the mean player
	Views   []View

	// Ending is set in the last frame. If that is Reported, Second and Rates are
	// those of the whole measured time.
	Ending   Ending
	Reported bool
}

// Ending is how a run ended.
type Ending string

// The endings.
const (
	Finished    Ending = "finished"
	Interrupted Ending = "interrupted"
	Failed      Ending = "failed"
)

// TierRate is how many players were in a tier over the last seconds, and the rate
// at which their states arrived. That is NaN for an empty tier.
type TierRate struct{ Players, GotHz float64 }

// Second sums up the swarm's last whole second. Rates are per peer. Here and in a
// View, a figure is NaN if there was nothing to measure.
type Second struct {
	Time                           time.Duration
	UpPPS, UpKbps, UpMaxKbps       float64
	DownKbps, ServerKbps           float64
	Visible, DirectShare, ErrorDeg float64
}

// NoSecond stands for the last second before one has passed.
func NoSecond() Second {
	none := math.NaN()
	return Second{0, none, none, none, none, none, none, none, none}
}

// View is what one player shows.
type View struct {
	Seat                    int
	ID                      game.ID
	Target                  int // a seat, or -1
	UpPPS, UpKbps, DownKbps float64
	Budget                  tiers.Budget
	ErrorDeg                float64 // the mean error on its screen
	Rates                   [tiers.Count]TierRate
	Shown                   []Seen
}

// Seen is another player as it is drawn.
type Seen struct {
	Seat   int // -1 for one who has gone, or is not of the swarm
	Pos    predict.Vec3
	Tier   tiers.Tier
	Direct bool
	Age    time.Duration
}

type screenKey struct{}

// With returns a context that carries s to peertest.Run.
func With(ctx context.Context, s Screen) context.Context {
	return context.WithValue(ctx, screenKey{}, s)
}

// From returns the screen in ctx, or nil.
func From(ctx context.Context) Screen {
	s, _ := ctx.Value(screenKey{}).(Screen)
	return s
}
