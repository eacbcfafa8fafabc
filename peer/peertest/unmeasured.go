package peertest

import (
	"fmt"
	"math"
	"slices"

	"github.com/throngnet/throng/internal/lab/hist"
)

// needs lists the figures under a key as unmeasured, unless there were samples for them.
func (r *Report) needs(sampled bool, key string, figures ...string) {
	if sampled {
		return
	}
	if len(figures) == 0 {
		r.Unmeasured = append(r.Unmeasured, key)
	}
	for _, name := range figures {
		r.Unmeasured = append(r.Unmeasured, key+"."+name)
	}
}

func (r *Report) spread(key string, h *hist.Hist) Spread {
	r.needs(h.Mean.N > 0, key, "mean", "p95", "p99", "max")
	return Spread{Mean: h.Mean.Value(), P95: h.Quantile(0.95), P99: h.Quantile(0.99), Max: h.Max}
}

func (r *Report) waits(key string, w *waits) Waits {
	r.needs(w.finished.N > 0, key, "mean")
	r.needs(w.any(), key, "max")
	return Waits{Count: int(w.finished.N), Mean: w.finished.Value(), Max: w.longest.Seconds(), Unfinished: w.unfinished}
}

// figure is a number that prints as a dash if it is NaN, which stands for unmeasured.
type figure float64

func (f figure) Format(w fmt.State, verb rune) {
	if !math.IsNaN(float64(f)) {
		fmt.Fprintf(w, fmt.FormatString(w, verb), float64(f))
		return
	}
	width, _ := w.Width()
	fmt.Fprintf(w, "%*s", width, "–")
}

// known returns a function that passes numbers on if the key's figure was measured.
func (r *Report) known(key string) func(float64) figure {
	if slices.Contains(r.Unmeasured, key) {
		return func(float64) figure { return figure(math.NaN()) }
	}
	return func(v float64) figure { return figure(v) }
}

// meanOf is NaN for the mean of nothing.
func meanOf[N, D int | int64 | float64](sum N, count D) float64 {
	if count == 0 {
		return math.NaN()
	}
	return float64(sum) / float64(count)
}
