package interest

import (
	"math"
	"slices"
	"sort"
)

// candidate is a span above a handle, so candidates order by distance and no
// two are equal.
type candidate uint64

func newCandidate(s span, h Handle) candidate { return candidate(s)<<32 | candidate(h) }

func (c candidate) span() span     { return span(c >> 32) }
func (c candidate) handle() Handle { return Handle(c) }

const buckets = 128

// ranking puts candidates nearly in order with one counting sort, and exactly
// in order only at the few ranks where something is decided.
type ranking struct {
	order  []candidate
	ends   [buckets]int32
	bucket []uint8
	sorted bool
}

// fill ranks cs. Buckets are even in the square of distance, so an even crowd on
// a plane fills them evenly.
func (r *ranking) fill(cs []candidate) {
	lo, hi := endless, span(0)
	for _, c := range cs {
		lo, hi = min(lo, c.span()), max(hi, c.span())
	}
	r.order = slices.Grow(r.order[:0], len(cs))[:len(cs)]
	r.bucket = slices.Grow(r.bucket[:0], len(cs))[:len(cs)]
	order, bucket, ends := r.order, r.bucket[:len(cs)], &r.ends
	base, scale := math.Float32frombits(lo), float32(0)
	if hi > lo {
		scale = (buckets - 0.5) / (math.Float32frombits(hi) - base)
	}
	clear(ends[:])
	r.sorted = false
	for i, c := range cs {
		b := uint8(int32((math.Float32frombits(c.span())-base)*scale)) % buckets
		bucket[i] = b
		ends[b]++
	}
	start := int32(0)
	for b, n := range ends {
		ends[b] = start
		start += n
	}
	for i, c := range cs {
		b := bucket[i] % buckets
		order[ends[b]] = c
		ends[b]++
	}
}

// sort puts all in order.
func (r *ranking) sort() {
	start := int32(0)
	for _, end := range &r.ends {
		if end-start > 1 {
			slices.Sort(r.order[start:end])
		}
		start = end
	}
	r.sorted = true
}

// cut makes order[:n] the nearest n, and returns the span of the last of them,
// or endless if there are no more than n. It keeps an earlier cut at "after",
// which must be no greater than n.
func (r *ranking) cut(after, n int) span {
	if n >= len(r.order) {
		return endless
	}
	if n > after && !r.sorted {
		b := sort.Search(buckets, func(b int) bool { return int(r.ends[b]) >= n })
		if b > 0 {
			after = max(after, int(r.ends[b-1]))
		}
		selectNth(r.order[after:r.ends[b]], n-1-after)
	}
	return r.order[n-1].span()
}

// selectNth puts the value that sorts to cs[n] there, and the lesser before it.
func selectNth(cs []candidate, n int) {
	for tries := 32; len(cs) > 12 && tries > 0; tries-- {
		last := len(cs) - 1
		cs[last/2], cs[last] = cs[last], cs[last/2]
		pivot, less := cs[last], 0
		for i, c := range cs[:last] {
			cs[i], cs[less] = cs[less], c
			if c < pivot {
				less++
			}
		}
		cs[less], cs[last] = pivot, cs[less]
		switch {
		case n < less:
			cs = cs[:less]
		case n > less:
			cs, n = cs[less+1:], n-less-1
		default:
			return
		}
	}
	slices.Sort(cs)
}
