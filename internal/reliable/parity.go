package reliable

import (
	"math"
	"math/bits"

	"github.com/klauspost/reedsolomon"
)

const (
	// retransmitRisk is the accepted chance that a message has to wait for a retransmission.
	retransmitRisk = 0.01
	// cleanLoss is the loss below which no parity is sent.
	cleanLoss = 0.005
)

// layout is how a large message is cut. It follows from the size alone, so a
// remote cannot ask for a costly code.
type layout struct{ data, total, shardSize int }

func layoutOf(size int) layout {
	k := (size + MaxWhole - 1) / MaxWhole
	return layout{data: k, total: k + k/2 + 4, shardSize: (size + k - 1) / k}
}

// shardSet holds shard indexes, of which there are at most 98.
type shardSet [2]uint64

func (s *shardSet) has(i uint8) bool { return s[i/64]>>(i%64)&1 != 0 }
func (s *shardSet) add(i uint8)      { s[i/64] |= 1 << (i % 64) }
func (s *shardSet) remove(i uint8)   { s[i/64] &^= 1 << (i % 64) }
func (s *shardSet) len() int         { return bits.OnesCount64(s[0]) + bits.OnesCount64(s[1]) }

// coding is the progress of a large message, which has arrived once any
// layout.data of its shards have.
type coding struct {
	layout
	sent, inFlight, acked shardSet
	parity                *message // made when first needed
	usable                int      // shards: all, or without parity the data
	spare                 int      // how many shards to have under way beyond those needed
}

// short returns how many more shards must be sent, even if none is lost.
func (g *coding) short() int { return g.data - g.acked.len() - g.inFlight.len() }

// next returns the shard to send. One that was never sent is best, since it is
// of use even if the shard that it replaces was only late.
func (g *coding) next() int {
	if n := g.sent.len(); n < g.usable {
		return n
	}
	if i := bits.TrailingZeros64(^(g.acked[0] | g.inFlight[0])); i < 64 {
		return i
	}
	return 64 + bits.TrailingZeros64(^(g.acked[1] | g.inFlight[1]))
}

// fit chooses how many parity shards to add to those that are still needed.
func (g *coding) fit(loss float64) {
	g.spare = 0
	if loss >= cleanLoss {
		g.spare = parityFor(g.data-g.acked.len(), loss, g.usable-g.data)
	}
}

// parityFor returns how many extra shards, up to limit, bring the chance that fewer than
// need arrive below retransmitRisk. It is a quantile of the negative binomial
// distribution.
func parityFor(need int, loss float64, limit int) int {
	term := math.Pow(1-loss, float64(need))
	spare := 0
	for sum := term; sum < 1-retransmitRisk && spare < limit; sum += term {
		spare++
		term *= loss * float64(need+spare-1) / float64(spare)
	}
	return spare
}

// coder returns the code for l, and a table of its shards that are all missing.
func (p *Pool) coder(l layout) (reedsolomon.Encoder, [][]byte) {
	enc := p.coders[l.data]
	if enc == nil {
		var err error
		enc, err = reedsolomon.New(l.data, l.total-l.data, reedsolomon.WithCauchyMatrix(),
			reedsolomon.WithInversionCache(false), reedsolomon.WithMaxGoroutines(1))
		must(err)
		if p.coders == nil {
			p.coders, p.shards = map[int]reedsolomon.Encoder{}, make([][]byte, layoutOf(MaxMessage).total)
		}
		p.coders[l.data] = enc
	}
	clear(p.shards)
	return enc, p.shards[:l.total]
}

// must panics on an error of the coder. layoutOf and parse rule all of them out.
func must(err error) {
	if err != nil {
		panic("reliable: " + err.Error())
	}
}

func (l layout) cut(b []byte, i int) []byte {
	return b[i*l.shardSize : (i+1)*l.shardSize : (i+1)*l.shardSize]
}

// shard returns shard i of a message that is being sent.
func (p *Pool) shard(m *message, i int) []byte {
	g := m.coding
	if i < g.data {
		return g.cut(m.data, i)
	}
	if g.parity == nil {
		g.parity = p.message((g.total - g.data) * g.shardSize)
		enc, shards := p.coder(g.layout)
		for j := range shards {
			shards[j] = p.shard(m, j)
		}
		must(enc.Encode(shards))
	}
	return g.cut(g.parity.data, i-g.data)
}

// assemble makes a message of size bytes from just enough shards, and frees them.
func (p *Pool) assemble(size int, parts *list) *message {
	l, m := layoutOf(size), p.message(size)
	whole := true
	for s := parts.head; s != nil; s = s.next {
		if int(s.index) < l.data {
			copy(l.cut(m.data, int(s.index)), s.data)
		} else {
			whole = false
		}
	}
	if !whole {
		enc, shards := p.coder(l)
		for i := range l.data {
			shards[i] = l.cut(m.data, i)[:0] // the coder rebuilds it in place
		}
		for s := parts.head; s != nil; s = s.next {
			shards[s.index] = s.data
		}
		must(enc.ReconstructData(shards))
		p.Stats.Rebuilt++
	}
	p.freeAll(parts)
	return m
}
