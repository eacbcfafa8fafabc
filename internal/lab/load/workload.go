package load

import (
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// Workload is what the clients do besides moving.
type Workload string

// The workloads. The zero value is Walk.
const (
	// Walk has clients with no fields and no flags.
	Walk Workload = "walk"
	// Game gives each a name, a field that changes, flags, and longer stops.
	Game Workload = "game"
)

const (
	// statusEvery is how often a client of the game workload changes its status field.
	statusEvery = time.Minute
	// It also stops for restFor in every restEvery. With the stops that any bot makes,
	// it then stands still for a fifth of the time.
	restEvery = 18 * time.Second
	restFor   = 2 * time.Second
)

// stagger spreads the clients' turns evenly over a period.
func stagger(index int, period time.Duration) time.Duration {
	const golden = 0x9E3779B9
	return time.Duration(float64(uint32(index)*golden) / (1 << 32) * float64(period))
}

// play returns the state of a client of the game workload, whose path waits while it rests.
func (w *walker) play(t time.Duration) predict.State {
	moving := func(t time.Duration) time.Duration {
		rests := int64(t / restEvery)
		return time.Duration(rests)*(restEvery-restFor) + min(t%restEvery, restEvery-restFor)
	}
	s := w.walk(moving(t+w.phase) - moving(w.phase))
	if (t+w.phase)%restEvery >= restEvery-restFor {
		s.Vel = predict.Vec3{}
	}
	s.Flags = w.flags
	return s
}

// writeFields sends a client's fields: all of them on a new connection, and after that
// its status whenever that changes.
func (c *Crowd) writeFields(cl *client, now time.Duration, all bool) {
	status := byte((now - c.start + stagger(int(cl.index), statusEvery)) / statusEvery)
	if c.cfg.Workload != Game || status == cl.status && !all {
		return
	}
	cl.status = status
	b, start := wire.Begin(c.scratch[:0], wire.TypeWrite)
	if all {
		b = (&fields.Change{Name: "name", Value: fmt.Appendf(nil, "guest%07d", cl.index)}).Append(b)
	}
	c.scratch = wire.End((&fields.Change{Name: "status", Value: []byte{status}}).Append(b), start)
	_ = cl.control.Send(0, c.scratch) // The queue fills only if the server has long been silent.
}
