package peer

import (
	"errors"
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/attention"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/crowd"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/feed"
	"github.com/throngnet/throng/peer/internal/journal"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/messaging"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
	"github.com/throngnet/throng/peer/internal/roster"
	"github.com/throngnet/throng/peer/internal/route"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/peer/internal/uplink"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
)

// engine is the protocol: a peer's parts, and the order in which they run. It takes
// datagrams and the time, and gives datagrams and its next deadline.
type engine struct {
	cfg   Config
	host  host.Host
	model *predict.Model

	clock   clock.Clock
	table   players.Table
	socket  *socket.Socket
	events  *events.Queue
	avatar  *avatar.Avatar
	journal *journal.Journal

	uplink    *uplink.Uplink
	reporter  reporter
	feed      *feed.Set
	handles   fields.Handles
	links     *links.Links
	addresses *links.Addresses
	quota     *links.Quota
	router    *route.Router
	ranking   *attention.Ranking

	crowd     *crowd.Crowd
	view      *view.Players
	entities  *view.Entities
	roster    *roster.Roster
	riders    *riding.Riders
	seat      *riding.Own
	messenger *messaging.Messenger

	speed    *audit.Speed
	position *audit.Position
	asks     *audit.Asks
	blocks   audit.Blocks

	population int
	resumed    bool

	nextTick   time.Duration
	woken      bool // something should not wait for the tick
	finished   bool
	answered   chan struct{} // closed when Join has its answer
	answerJoin func()
}

// step is all that a host asks of a peer. It returns when it next wants to run.
func (e *engine) step(hostNow time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	e.clock.Advance(hostNow)
	e.socket.Begin(hostNow, out)
	for i := 0; i < len(in) && e.uplink.Err() == nil; i++ {
		e.receive(&in[i])
		e.router.Update()
	}
	if e.uplink.Err() == nil && e.sendDue() {
		e.send()
		e.router.Update()
	}
	e.journal.Update(e.clock.Now(), journal.Status{
		Joined: e.uplink.Joined(), Connected: e.uplink.Connected(), Congested: e.socket.Congested(),
		Public: e.uplink.Observed(), Err: e.uplink.Err(), Left: errors.Is(e.uplink.Err(), ErrClosed),
	})
	if e.uplink.Joined() {
		e.answerJoin()
	}
	if e.uplink.Err() != nil {
		e.finish()
		e.uplink.SendGoodbye()
		return host.Never
	}
	return min(e.nextTick, e.messenger.Streams.BulkDue()) - clock.Epoch
}

// receive tells the three protocols that share the socket apart.
func (e *engine) receive(d *host.Datagram) {
	e.socket.CountArrival(d)
	switch at := min(d.At+clock.Epoch, e.clock.Now()); {
	case len(d.Data) == 0 && d.Reliable():
		e.uplink.StreamEnded(d.Endpoint)
	case len(d.Data) > host.MaxDatagram:
		e.socket.Drops.Oversized++
	case len(d.Data) > 0 && wire.IsLink(d.Data[0]):
		e.receiveLink(at, d)
	case len(d.Data) > 0 && wire.IsSTUN(d.Data[0]):
		if !e.addresses.ReceiveSTUN(at, d.Addr, d.Data) {
			e.socket.Drops.Unknown++
		}
	case secure.Is(d.Data):
		if e.uplink.Receive(at, d.Data) { // It calls the methods of inbound.
			e.woken = true
		}
	default:
		e.socket.Drops.Malformed++
	}
}

func (e *engine) receiveLink(at time.Duration, d *host.Datagram) {
	var a links.Arrival
	if !e.links.Receive(at, d.Addr, d.Data, &a) {
		return
	}
	if a.Newest {
		e.crowd.DirectState(a.From, &a.Packet, a.Excused)
	}
	for r, from := wire.NewReader(a.Records), e.table.ID(a.From); r.More() && !e.blocks[from]; {
		if t, body := r.Record(); t != wire.TypeForwarded {
			e.messenger.Receive(from, t, body, false)
		} else if a.Newest {
			e.crowd.ForwardedStates(a.From, &a.Packet, body)
		}
	}
}

// sendDue reports whether it is time to send, and moves on to the next tick.
func (e *engine) sendDue() bool {
	// A host that steps on a 64 Hz timer of its own may come a little early.
	now := e.clock.Now()
	onTime := now >= e.nextTick-clock.Tick/4
	if onTime {
		e.nextTick = max(e.nextTick+clock.Tick, now+clock.Tick/2)
	}
	due := onTime || e.woken || now >= e.messenger.Streams.BulkDue()
	e.woken = false
	return due
}

// send brings each part up to date, and then spends the budget on what matters most first.
func (e *engine) send() {
	e.messenger.Streams.BeginTick()
	e.socket.UpdateRates()
	e.avatar.Tick()
	e.uplink.Tick()
	if e.uplink.Err() != nil {
		return
	}
	e.socket.AdaptBudget()
	e.addresses.Tick()
	e.links.Tick()
	e.crowd.Expire()
	e.riders.Tick()
	e.seat.Tick()
	if e.router.Rank() && e.addresses.Known() {
		e.quota.Rebalance()
	}
	e.speed.Tick()
	e.position.Tick(e.router)
	e.router.Update()

	e.uplink.Send()
	if e.clock.Synced() {
		e.links.SendProbes()
		e.messenger.Send()
		e.links.SendStates()
	}
}

// wake has the next sends made now rather than at the tick.
func (e *engine) wake() {
	e.woken = true
	e.host.Wake()
}

// finish empties the view of a peer whose uplink has stopped.
func (e *engine) finish() {
	if e.finished {
		return
	}
	e.finished, e.population = true, 0
	e.crowd.Clear()
	e.entities.Clear()
	e.roster.Clear()
	if e.uplink.Joined() && !errors.Is(e.uplink.Err(), ErrClosed) {
		e.messenger.Streams.Abort()
		e.events.Emit(events.Closed, 0)
	}
	e.answerJoin()
}

// usable is the error for a method that is called after the end.
func (e *engine) usable() error {
	err := e.uplink.Err()
	if err == nil || errors.Is(err, ErrClosed) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrClosed, err)
}
