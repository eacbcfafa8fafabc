package hist

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestQuantilesAgreeWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(0, 1e5), 1, 200).Draw(t, "values")
		var h Hist
		for _, v := range values {
			h.Add(v)
		}
		slices.Sort(values)
		for _, q := range []float64{0.5, 0.95, 0.99, 1} {
			want := values[int(math.Ceil(q*float64(len(values))))-1]
			if got := h.Quantile(q); got < want || got > want*1.004+1e-4 {
				t.Fatalf("quantile %v is %v, want %v", q, got, want)
			}
		}
	})
}
