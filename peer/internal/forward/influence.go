package forward

import (
	"cmp"
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/peer/internal/players"
)

const (
	// A forwarder earns the right to move the picture by one typical shift in shiftCost,
	// and may save up for shiftBurst.
	shiftCost  = time.Second / 8
	shiftBurst = 3 * time.Second
	// The typical shift is a moving average of about so many. None counts for more than
	// outlier times the average, so that a few liars cannot raise it.
	typicalSpan = 512
	outlier     = 8
)

// influence bounds how far one forwarder can move a viewer's picture. A small lie passes
// for a dodge, so counting states is not enough: a liar would pick the nearest players,
// where a metre is the most pixels. Each state costs the angle by which it shifts its
// subject, measured against what forwarded states typically do in this game.
type influence struct {
	allowances []ratelimit.Bucket // by forwarder
	typical    float64            // radians
	samples    int
}

// allow reports whether a forwarder may shift a player by an angle, and charges it if so.
func (f *influence) allow(now time.Duration, from players.Index, angle float64) bool {
	allowance := &f.allowances[from]
	if !allowance.Ready(now, shiftBurst) {
		return false
	}
	typical := max(cmp.Or(f.typical, angle), leastAngle)
	allowance.Spend(now, time.Duration(angle/typical*float64(shiftCost)))
	f.samples = min(f.samples+1, typicalSpan)
	f.typical += (min(angle, outlier*typical) - f.typical) / float64(f.samples)
	return true
}
