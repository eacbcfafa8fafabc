// Package hist summarises a stream of numbers in fixed memory, at a few
// nanoseconds each.
package hist

import "math"

// A bucket is a float's exponent and the top of its mantissa, which gives
// quantiles to within 0.4% from 2^-14 to 2^18.
const (
	mantissaBits = 8
	minExponent  = -14
	octaves      = 32
	shift        = 52 - mantissaBits
	first        = (1023 + minExponent) << mantissaBits
)

// Mean is a running average. The zero value is empty.
type Mean struct {
	Sum float64
	N   int64
}

// Add counts v.
func (m *Mean) Add(v float64) { m.Sum += v; m.N++ }

// Value is zero if nothing has been counted.
func (m Mean) Value() float64 { return m.Sum / float64(max(m.N, 1)) }

// Hist counts numbers that are not negative. The zero value is empty.
type Hist struct {
	Mean    Mean
	Max     float64
	buckets [octaves << mantissaBits]int64
}

// Add counts v.
func (h *Hist) Add(v float64) {
	h.Mean.Add(v)
	if v > h.Max {
		h.Max = v
	}
	i := int(int64(math.Float64bits(v))>>shift) - first
	h.buckets[min(max(i, 0), len(h.buckets)-1)]++
}

// Quantile returns a number that a share q of those counted do not exceed. It
// errs upward, but never past Max.
func (h *Hist) Quantile(q float64) float64 {
	left := int64(math.Ceil(q * float64(h.Mean.N)))
	for i, n := range h.buckets[:len(h.buckets)-1] {
		if left -= n; left <= 0 {
			return min(math.Float64frombits(uint64(i+first+1)<<shift), h.Max)
		}
	}
	return h.Max
}
