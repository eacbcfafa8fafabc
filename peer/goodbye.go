package peer

import (
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const byeSize = secure.Overhead + 2

// goodbye is the last packet to the server. It is sent three times, since nobody
// waits to hear whether it arrived.
type goodbye struct {
	copies int // left to send
	// records ride in front of the Bye, so the server takes them from the first
	// copy that arrives, and from no other.
	records []byte
}

// lastWords returns as much of the unconfirmed messages as one packet holds.
// Those for players go through the server, ahead of the news that we have left.
func (c *core) lastWords() (b []byte) {
	if !c.serverReady() {
		return nil
	}
	for _, d := range c.talk.active {
		d.Retry()
		room := reliable.MaxFrame - len(b)
		switch want := d.Want(c.now); {
		case want == 0 || want > room:
		case d.with == 0:
			b = c.appendFrame(b, d, room)
		default:
			relay, start := wire.BeginRelay(b, d.with)
			b = wire.End(c.appendFrame(relay, d, room), start)
		}
	}
	return b
}

func (c *core) sendBye() {
	n, g := c.uplink.conn, &c.uplink.goodbye
	for g.copies > 0 {
		switch {
		case c.limiter.AllowUnpaced(c.now, host.WireSize(n.addr, byeSize+len(g.records))):
			b := append(secure.Begin(c.out.Buffer()), g.records...)
			c.transmit(n.addr, n.session.Seal(wire.AppendRecord(b, wire.TypeBye, nil)), 0)
			g.copies--
		case g.records == nil:
			return
		default:
			g.records = nil // the budget may still have room for a bare Bye
		}
	}
}
