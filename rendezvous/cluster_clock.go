package rendezvous

import (
	"cmp"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/wire"
)

const (
	// A node corrects its clock at half the rate that peers can follow. It steps
	// only where they would, which takes a partition between nodes that started apart.
	slewRate    = 40
	stepForward = 250 * time.Millisecond
	stepBack    = 1500 * time.Millisecond

	// A starting node takes players once it has this many readings from every other,
	// or after syncPatience with what it has.
	syncReadings = 4
	syncPatience = 5 * time.Second
)

// clockReading puts another node's room time, less our local time, within half a round trip.
type clockReading struct{ offset, trip time.Duration }

type clockReadings struct {
	latest [16]clockReading
	n      int
}

func (r *clockReadings) add(reading clockReading) {
	if r.n > 0 {
		if best := r.best(); (best.offset - reading.offset).Abs() > (best.trip+reading.trip)/2+time.Millisecond {
			r.n = 0 // that clock has moved
		}
	}
	r.latest[r.n%len(r.latest)] = reading
	r.n++
}

// best is the quickest exchange, which had the least time to be lopsided.
func (r *clockReadings) best() clockReading {
	return slices.MinFunc(r.latest[:min(r.n, len(r.latest))], func(a, b clockReading) int { return cmp.Compare(a.trip, b.trip) })
}

// followClock keeps room time with the oldest node's.
func (c *core) followClock(elapsed time.Duration) {
	k := &c.cluster
	var oldest *remoteNode
	born, id, heard := k.born, k.id, 0
	for _, n := range k.nodes {
		if n.clock.n >= syncReadings {
			heard++
		}
		// One that is still starting may be about to find that it is the youngest.
		if n.clock.n > 0 && (n.status.Ready || !k.ready) && senior(n.status.Born, n.id, born, id) {
			oldest, born, id = n, n.status.Born, n.id
		}
	}
	if oldest != nil {
		c.correctClock(oldest.clock.best(), elapsed/slewRate)
	}
	if !k.ready && (heard == k.mesh.Members() || c.now-c.started > syncPatience) {
		k.ready, k.statusAt = true, c.now
		c.log.Info("node ready", "nodes", len(k.nodes)+1)
	}
}

func (c *core) correctClock(r clockReading, slew time.Duration) {
	behind, doubt := r.offset-c.offset, r.trip/2
	switch {
	case !c.cluster.ready:
		c.offset = r.offset
	case behind > stepForward+doubt || -behind > stepBack+doubt:
		c.log.Warn("stepping the room clock to an older node's", "by", behind)
		c.offset = r.offset
		// Or, after a step back, every report would seem older than the last.
		for _, room := range c.roomList {
			for p := range room.Players() {
				p.sample.Stamp = min(p.sample.Stamp, wire.StampOf(c.roomTime()))
			}
		}
	case behind.Abs() > doubt/2:
		c.offset += max(-slew, min(behind, slew))
	}
}
