package entity

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

// BenchmarkFlush is one viewer's share of a tick, with 300 entities in view and
// a third of them moving.
func BenchmarkFlush(b *testing.B) {
	r, rng := newRig(b, 1, Limits{}), rand.New(rand.NewPCG(1, 1))
	var movers []*Entity
	for i := range 300 {
		if id := r.spawn(rng.Float64()*80-40, rng.Float64()*80-40); i%3 == 0 {
			movers = append(movers, r.world.Get(id))
		}
	}
	r.run(time.Second, nil)
	var ack []byte
	var spent time.Duration
	b.ReportAllocs()
	for step := 0.1; b.Loop(); step = -step {
		r.now += tick
		for _, e := range movers {
			r.must(r.world.Move(r.time(), e.id, predict.State{Pos: e.state.Pos.Add(predict.Vec3{X: step})}))
		}
		start := time.Now()
		r.sender.Flush(r.now, r.pos, &r.out)
		spent += time.Since(start)
		for _, f := range r.out.Frames {
			r.must(r.receiver.Frame(f, r))
		}
		ack = r.receiver.AppendAck(r.now, ack[:0])
		r.must(r.sender.Ack(r.now, ack))
	}
	b.ReportMetric(float64(spent)/float64(b.N), "ns/op")
}
