package links

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/wire"
)

func TestNoLinkPacketIsTakenTwice(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var from, to acks
	var sent []wire.LinkPacket
	taken, late := map[wire.Stamp]bool{}, 0
	for stamp := wire.Stamp(1e6); len(sent) < 20_000; stamp += minGap + wire.Stamp(r.IntN(3)*r.IntN(60)) {
		p := wire.LinkPacket{Sample: wire.Sample{Stamp: stamp}}
		from.number(&p, time.Hour)
		sent = append(sent, p)
		for range 2 {
			// Mostly recent packets, and some from a turn of the sequence number ago.
			p := sent[max(len(sent)-1-r.IntN(6)-r.IntN(8)/7*r.IntN(140), 0)]
			fresh, newest := to.accept(&p, time.Hour)
			if fresh && taken[p.Sample.Stamp] {
				t.Fatalf("packet %d was taken twice", p.Sample.Stamp)
			}
			if taken[p.Sample.Stamp] = taken[p.Sample.Stamp] || fresh; fresh && !newest {
				late++
			}
		}
	}
	if late < len(sent)/10 {
		t.Errorf("only %d reordered packets were taken", late)
	}
}

func TestAcksMeasureRoundTripAndLoss(t *testing.T) {
	const oneWay, period = 20, 62 // ms
	r := rand.New(rand.NewPCG(1, 1))
	var a, b acks
	local := func(s wire.Stamp) time.Duration { return time.Duration(s) * time.Millisecond }
	arrived, lost := 0, 0
	for i := range wire.Stamp(20_000) {
		now := 1e6 + i*period
		p := wire.LinkPacket{Sample: wire.Sample{Stamp: now}}
		if a.number(&p, local(now)); r.Float64() > 0.1 {
			b.accept(&p, local(now+oneWay))
		}
		if i%4 == 0 { // the other way is a slower tier
			p = wire.LinkPacket{Sample: wire.Sample{Stamp: now + 30}}
			b.number(&p, local(now+30))
			v := a.judge(&p, (now + 30 + oneWay).Time())
			arrived, lost = arrived+v.arrived, lost+v.lost
		}
	}
	if loss := float64(lost) / float64(arrived+lost); math.Abs(loss-0.1) > 0.01 || math.Abs(a.rtt.Smoothed().Seconds()-0.04) > 0.003 {
		t.Errorf("loss %.3f, round trip %.3f s", loss, a.rtt.Smoothed().Seconds())
	}
}
