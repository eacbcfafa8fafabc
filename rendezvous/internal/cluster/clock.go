package cluster

import (
	"cmp"
	"slices"
	"time"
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
func (n *Node) followClock(elapsed time.Duration) {
	var oldest *link
	born, id, heard := n.born, n.id, 0
	for _, l := range n.links {
		if l.clock.n >= syncReadings {
			heard++
		}
		// A node that is still starting may be about to find that it is the youngest.
		if l.clock.n > 0 && (l.status.Ready || !n.ready) && senior(l.status.Born, l.id, born, id) {
			oldest, born, id = l, l.status.Born, l.id
		}
	}
	if oldest != nil {
		n.correctClock(oldest.clock.best(), elapsed/slewRate)
	}
	if !n.ready && (heard == n.mesh.Members() || n.Pace.Now-n.started > syncPatience) {
		n.ready, n.statusAt = true, n.Pace.Now
		n.Log.Info("node ready", "nodes", len(n.links)+1)
	}
}

func (n *Node) correctClock(r clockReading, slew time.Duration) {
	switch behind, uncertainty := r.offset-n.Pace.Offset, r.trip/2; {
	case !n.ready:
		n.Pace.Offset = r.offset
	case behind > stepForward+uncertainty || -behind > stepBack+uncertainty:
		n.Log.Warn("stepping the room clock to an older node's", "by", behind)
		n.Pace.Offset = r.offset
		for _, replica := range n.replicas {
			replica.room.ClockStepped()
		}
	case behind.Abs() > uncertainty/2:
		n.Pace.Offset += max(-slew, min(behind, slew))
	}
}
