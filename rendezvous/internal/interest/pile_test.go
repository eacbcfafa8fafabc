package interest

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
)

func TestAPileHoldsStillAndEndsWithTheMilling(t *testing.T) {
	if pileSpan != math.Float32bits(pileRadius*pileRadius) {
		t.Fatal("pileSpan is not that of pileRadius")
	}
	for _, side := range []float64{5, 50} {
		t.Run(fmt.Sprint(side, " m wide"), func(t *testing.T) {
			const n = 1500
			h := newHerd(n, func(int) bots.Arena { return bots.Arena{Side: side} })
			run := func(d time.Duration, viewers int, step func()) (addsPerSecond float64) {
				for end := h.now + d; h.now < end; step() {
					for i := range viewers {
						if h.now >= h.due[i] {
							added := slices.DeleteFunc(h.look(i), func(c Change) bool { return c.Was != 0 })
							addsPerSecond += float64(len(added)) / float64(viewers) / d.Seconds()
						}
					}
				}
				return addsPerSecond
			}
			run(8*time.Second, n, h.move)
			if adds := run(4*time.Second, n, h.move); adds > 85 {
				t.Errorf("%.0f enter a pool in a second", adds)
			}
			links, mutual := 0, 0
			for i := range Handle(50) {
				for _, e := range h.sets[i].Entries() {
					if other := &h.sets[e.Handle()]; e.State()&Linked != 0 {
						slot, ok := other.Find(i)
						if links++; ok && other.Entries()[slot].State()&Linked != 0 {
							mutual++
						}
					}
				}
			}
			if links < 50*350 || mutual < links*85/100 {
				t.Errorf("%d of %d links are mutual", mutual, links)
			}

			for i := range h.truth {
				h.Move(Handle(i), h.truth[i])
			}
			wait := func() { h.now += herdStep }
			run(10*time.Second, 20, wait)
			for i := range 20 {
				if recall, _ := h.recall(i); recall < 0.99 {
					t.Errorf("a crowd that has stopped has a recall of %.2f", recall)
				}
			}
		})
	}
}
