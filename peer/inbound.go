package peer

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
)

// inbound hands what the server says to the part that it concerns. It is the
// [uplink.Handler], and the place to add a record about the game. The uplink keeps
// those about the connection itself, such as Pong and Closed.
type inbound engine

func (e *inbound) Dialling(server netip.AddrPort) { e.addresses.Discover(server) }

func (e *inbound) Welcomed(server host.Endpoint) {
	e.feed.Reset()
	e.handles = fields.Handles{}
	e.reporter.viewUntold = true
	if !server.Reliable() {
		e.addresses.Welcomed(server.Addr, e.uplink.Joined())
	}
	e.entities.Reconnect()
}

func (e *inbound) ClockRead(steppedBack bool) {
	if e.links.ClockRead(); steppedBack {
		e.crowd.ClockSteppedBack()
		e.messenger.Streams.ClockSteppedBack()
	}
}

func (e *inbound) ReadyToMove() bool { return e.messenger.Streams.ReadyToMove() }

// Record takes an unreliable record.
func (e *inbound) Record(t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeUpdates:
		var s wire.Sample
		for batch, frame := r.BatchNumber(), r.Frame(); r.More(); {
			if i, ok := e.feed.Since(r.Update(&frame, &s), batch); ok && r.Err() == nil {
				e.crowd.FedState(i, &s)
			}
		}
	case wire.TypeEntities, wire.TypeRemovals:
		return e.entities.Receive(t, body)
	case wire.TypeActions, wire.TypeCues:
		for batch, base := r.Broadcasts(e.clock.Stamp()); r.More(); {
			if b := r.Broadcast(t, base); r.Err() == nil {
				e.broadcast(t, batch, &b)
			}
		}
	case wire.TypeRelay:
		for from := r.ID(); r.More(); {
			if t, body := r.Record(); t == wire.TypeInvite && len(body) > 0 {
				e.links.Invited(from, body[0] != 0)
			} else if e.hears(from) || from == 0 && t == wire.TypeUnreliable {
				e.messenger.Receive(from, t, body, true) // A node of the first release wraps the server's own too.
			}
		}
	default:
		e.messenger.Receive(0, t, body, false)
	}
	return r.Err()
}

// hears reports whether an ID is that of another player, who is not blocked.
func (e *inbound) hears(from ID) bool {
	return from != 0 && from != e.avatar.ID() && !from.IsEntity() && !e.blocks[from]
}

// broadcast takes an action or a cue that the server has passed on.
func (e *inbound) broadcast(t wire.Type, batch wire.BatchNumber, b *wire.Broadcast) {
	if i, ok := e.feed.Since(b.Slot, batch); ok && b.Slot != wire.ByID {
		b.From = e.table.ID(i)
	}
	if !e.hears(b.From) {
		return
	}
	if t == wire.TypeActions {
		e.messenger.Actions.Deliver(b.From, b.Action)
	} else if i, shown := e.view.Find(b.From); shown && !e.router.Direct(i) {
		e.messenger.Cues.Deliver(i, b.Cue, true)
	}
}

// Batch takes a control batch.
func (e *inbound) Batch(records []byte) {
	e.feed.NextBatch()
	var frame wire.Frame
	for r := wire.NewReader(records); r.More(); {
		t, body := r.Record()
		if cmp.Or(e.applyCrowd(t, body, &frame), e.applyOwn(t, body), r.Err()) != nil {
			e.socket.Drops.Malformed++
		}
	}
}

// applyCrowd takes the control records about other players and entities.
func (e *inbound) applyCrowd(t wire.Type, body []byte, frame *wire.Frame) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeFrame:
		*frame = r.Frame()
	case wire.TypeAdd:
		var a wire.Add
		if r.Add(frame, &a); r.Err() == nil {
			return e.crowd.Add(&a)
		}
	case wire.TypeLink:
		slot, offer := r.Link()
		if i, ok := e.feed.At(slot); ok && r.Err() == nil {
			e.crowd.Link(i, &offer)
		}
	case wire.TypeUnlink:
		if i, ok := e.feed.At(r.Slot()); ok && r.Err() == nil {
			e.links.Close(i)
		}
	case wire.TypeFields:
		if slot := r.Slot(); r.Err() == nil {
			return e.ChangeFields(int(slot), r.Rest())
		}
	case wire.TypeFieldChanges:
		return e.handles.Expand(body, e)
	case wire.TypeRosterFields:
		if id := r.ID(); r.Err() == nil {
			return e.roster.ApplyFields(id, r.Rest())
		}
	case wire.TypeDelete:
		slot, why := r.Delete()
		e.feed.Deleted()
		if i, ok := e.feed.At(slot); ok && r.Err() == nil {
			e.crowd.Delete(i, why)
		}
	case wire.TypeGone:
		if id := r.ID(); r.Err() == nil {
			e.crowd.Gone(id)
		}
	case wire.TypeRoster:
		if e.roster.Apply(&r, e.crowd); e.feed.Complete() {
			e.roster.Settle(e.crowd)
		}
	case wire.TypeComplete:
		e.feed.SetComplete()
		e.roster.Settle(e.crowd)
		e.crowd.Sweep()
	case wire.TypePopulation:
		e.population = r.Population()
	case wire.TypeAbuseCount:
		if count := r.AbuseCount(); r.Err() == nil {
			e.asks.Counted(count)
		}
	case wire.TypeKeyframe, wire.TypeRemoved, wire.TypeKept:
		return e.entities.Receive(t, body)
	}
	return r.Err()
}

// FieldsOf implements [fields.Owners], whose numbers are slots.
func (e *inbound) FieldsOf(slot int) *fields.Set {
	if i, ok := e.feed.At(wire.Slot(slot % wire.Slots)); ok {
		return e.view.At(i).Fields()
	}
	return nil
}

// ChangeFields implements [fields.Owners].
func (e *inbound) ChangeFields(slot int, encoded []byte) error {
	if i, ok := e.feed.At(wire.Slot(slot % wire.Slots)); ok {
		return e.crowd.ChangeFields(i, encoded)
	}
	return nil
}

// applyOwn takes the control records about this player, its room and its connection.
func (e *inbound) applyOwn(t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeSettings:
		if s := r.Settings(); r.Err() == nil {
			e.resumed = s.Resumed
			e.avatar.Resume(&s, !e.uplink.Joined())
			e.router.SetFarFeed(s.FarFeed)
			e.crowd.SetForwarding(false) // A record follows if this server has it on.
			e.speed.SetLimit(s.SpeedLimit, slices.Contains(s.ReadOnly, fields.SpeedLimit))
			e.ranking.HeedImportance(slices.Contains(s.ReadOnly, fields.Important))
			e.messenger.Fields.SetReadOnly(s.ReadOnly)
			return e.uplink.Apply(t, body)
		}
	case wire.TypeForwarding:
		e.crowd.SetForwarding(true)
	case wire.TypeStreamID:
		if stream := r.StreamID(); r.Err() == nil {
			e.messenger.Resume(stream)
			return e.uplink.Apply(t, body)
		}
	case wire.TypeSelf, wire.TypeSelfChanges:
		if self := r.Self(); r.Err() == nil {
			return e.messenger.Fields.ApplySelf(self, r.Rest(), t == wire.TypeSelf)
		}
	case wire.TypeTakesAppends:
		e.messenger.Fields.ServerTakesAppends()
	case wire.TypeRoomFields:
		return e.messenger.Fields.ApplyRoom(body)
	case wire.TypeTeleport:
		if to := r.Report(); r.Err() == nil {
			e.seat.Dismount()
			(*engine)(e).avatarChanged(e.avatar.Obey(&to))
		}
	case wire.TypeObserved:
		if addrs := r.Addrs(); len(addrs) > 0 {
			e.addresses.Observe(addrs[0])
		}
		return e.uplink.Apply(t, body)
	case wire.TypeNodes, wire.TypeWebNodes, wire.TypeDrain:
		return e.uplink.Apply(t, body)
	}
	return r.Err()
}
