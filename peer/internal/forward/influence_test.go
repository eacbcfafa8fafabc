package forward

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
)

func TestAForwarderMovesThePictureByNoMoreThanItsShare(t *testing.T) {
	const usual, span = 0.02, 10 * time.Second
	f := influence{allowances: make([]ratelimit.Bucket, 3)}
	var honest, lied float64
	for now := time.Duration(0); now < span; now += stateCost {
		for range 100 { // the rest of the room
			f.allowances[0] = ratelimit.Bucket{}
			f.allow(now, 0, usual)
		}
		if f.allow(now, witness, usual) {
			honest += usual
		}
		if f.allow(now, other, 15*usual) {
			lied += 15 * usual
		}
	}
	sent, share := usual*float64(span/stateCost), usual*float64((span+shiftBurst)/shiftCost)
	if honest < 0.99*sent || lied > 1.2*share {
		t.Errorf("the honest one moved it by %.2f of %.2f, and the liar by %.2f with a share of %.2f", honest, sent, lied, share)
	}
}
