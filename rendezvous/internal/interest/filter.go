package interest

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/throngnet/throng/rendezvous/internal/grid"
)

const (
	// lanes is how many hits the filter takes at once.
	lanes = 8
	// coreShare is the share of a pool that a round tries to settle without ranking.
	coreShare = 0.97
)

// distanceFilter finds which of the grid's hits need a decision. The others, most of a
// pool, lie well inside it (in its core), are shown already, and have the right link.
type distanceFilter struct {
	round note
	mine  traits
	link  State // Linked, if the viewer may have links

	// These have a place for each hit, in whole lanes.
	spans       []span
	plain, core hitSet
}

// hitSet has a bit for each hit, in whole words.
type hitSet []uint8

func (s hitSet) sized(hits int) hitSet {
	n := (hits + 63) / 64 * 8
	return slices.Grow(s[:0], n)[:n]
}

func (s hitSet) word(firstHit int) uint64 { return binary.LittleEndian.Uint64(s[firstHit/8:]) }

// surveyPortably gives each hit its span, notes whether it is as it should be if
// it is in the core, and takes it off the unseen.
func (s *distanceFilter) surveyPortably(subjects []subject, notes []note, hits []grid.Hit, unseen *unseen) {
	clear(s.plain)
	for i, hit := range hits {
		sub := &subjects[hit.Handle]
		d, m := toSpan(hit.Dist2, s.mine, sub.traits), notes[hit.Handle].in(s.round)
		should := Shown | s.link&-State(below(d, sub.limits[m>>1&1]))
		differs := uint32(m&(1<<slotShift-1)^mark(should)) | uint32(sub.traits&(isSized|isPiled))
		s.spans[i] = d
		s.plain[i/8] |= uint8(below(differs, 1)) << (i % 8)
		unseen[uint32(m.slot())+below(uint32(m.state()), 1)*MaxSlots] = 0
	}
}

// encirclePortably makes the core those nearer than limit, and counts them.
func (s *distanceFilter) encirclePortably(limit span) (n int) {
	clear(s.core)
	for i, d := range s.spans {
		s.core[i/8] |= uint8(below(d, limit)) << (i % 8)
		n += int(below(d, limit))
	}
	return n
}

// sift divides the hits into the settled, the others in the core, and the rim,
// which it ranks. The core holds fewer than most, and none at or beyond limit.
func (r *round) sift(most int, limit span) {
	s, hits := &r.distances, r.hits
	s.round, s.mine, s.link = r.number, r.subjects[r.Self].traits, 0
	if r.linkable {
		s.link = Linked
	}
	for len(r.hits)%lanes != 0 {
		r.hits = append(r.hits, grid.Hit{Handle: r.Self, Dist2: math.MaxFloat32})
	}
	s.spans = slices.Grow(s.spans[:0], len(r.hits))[:len(r.hits)]
	s.plain, s.core = s.plain.sized(len(hits)), s.core.sized(len(hits))
	s.survey(r.subjects, r.notes, r.hits, &r.unseen)
	s.findCore(most, min(limit, spanUpTo(r.set.search), math.Float32bits(math.MaxFloat32/2)))

	r.inside, r.candidates, r.selfHit = r.inside[:0], r.candidates[:0], false
	for first := 0; first < len(hits); first += 64 {
		all, core := ^uint64(0)>>max(first+64-len(hits), 0), s.core.word(first)
		r.inside = r.pick(r.inside, first, all&core&^s.plain.word(first))
		r.candidates = r.pick(r.candidates, first, all&^core)
	}
	r.inCore = len(hits) - len(r.candidates)
	if r.selfHit {
		r.inCore--
	}
	r.ranking.fill(r.candidates)
}

// findCore looks for a limit that holds nearly most, taking the crowd to be even
// between one try and the next.
func (s *distanceFilter) findCore(most int, limit span) {
	count, ceiling := len(s.spans), limit
	for try := 0; try < 4 && most > 0 && count > 0; try++ {
		limit = min(math.Float32bits(math.Float32frombits(limit)*coreShare*float32(most)/float32(count)), ceiling)
		count = s.encircle(limit)
		if count < most && (count > most*15/16 || limit == ceiling || try > 0) {
			return
		}
	}
	s.encircle(0)
}

// pick appends the hits that a word's bits name, but for the viewer.
func (r *round) pick(dst []candidate, first int, word uint64) []candidate {
	hits, spans := r.hits[first:], r.distances.spans[first:]
	for ; word != 0; word &= word - 1 {
		if i := bits.TrailingZeros64(word); hits[i].Handle != r.Self {
			dst = append(dst, newCandidate(spans[i], hits[i].Handle))
		} else {
			r.selfHit = true
		}
	}
	return dst
}
