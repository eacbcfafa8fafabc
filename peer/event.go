package peer

import (
	"fmt"

	"github.com/throngnet/throng/predict"
)

// EventKind says what happened. Ignore kinds that you do not know.
type EventKind uint8

// The kinds of [Event].
const (
	// EventEntered: the player or entity ID came into view.
	EventEntered EventKind = iota + 1
	// EventExited: ID went out of view. A player who exits is still in the room.
	EventExited
	// EventJoined: the player ID was added to the [Peer.Roster].
	EventJoined
	// EventLeft: the player ID, who was in view or on the roster, left the room.
	// No EventExited comes with it, and the messages that it sent come before it.
	EventLeft
	// EventField: the field Name of ID changed. ID is zero for the room's fields.
	// The fields that come with EventEntered raise none.
	EventField
	// EventAction: ID did Data at Time. ID is zero for the server.
	EventAction
	// EventMessage: ID sent Data on Channel. ID is zero for the server.
	EventMessage
	// EventUnconfirmed: the message Data, sent to ID on Channel, may or may not
	// have arrived, and will not be sent again.
	EventUnconfirmed
	// EventTeleported: the server put this player at State. Move there. The states
	// that the game sets are ignored until it next calls Events or Teleport, or
	// for a second; after that, its next state is a teleport of its own.
	EventTeleported
	// EventPath: the player ID moved to the other path, or an attempt at a direct
	// link to it failed. [Peer.Link] says why.
	EventPath
	// EventMisbehaved: the player ID broke the limit named in Name: "packet rate",
	// "action rate", "message rate", "message format", "speed", "asks" (it wants tier
	// 0 of everyone) or "place" (it tells us one and the server another). See
	// [Peer.Block].
	EventMisbehaved
	// EventDisconnected: the server is silent. Direct links go on, and the peer
	// reconnects by itself.
	EventDisconnected
	// EventReconnected: the server is back.
	EventReconnected
	// EventClosed: the server has turned this peer away for good. See [Peer.Err].
	EventClosed
)

var eventNames = [...]string{
	EventEntered: "entered", EventExited: "exited", EventJoined: "joined", EventLeft: "left",
	EventField: "field", EventAction: "action", EventMessage: "message", EventUnconfirmed: "unconfirmed",
	EventTeleported: "teleported", EventPath: "path", EventMisbehaved: "misbehaved",
	EventDisconnected: "disconnected", EventReconnected: "reconnected", EventClosed: "closed",
}

func (k EventKind) String() string {
	if k == 0 || int(k) >= len(eventNames) {
		return fmt.Sprintf("event(%d)", uint8(k))
	}
	return eventNames[k]
}

// Event is something that happened. Its Kind says which other fields are set.
type Event struct {
	Kind    EventKind
	Channel Channel
	ID      ID
	// Time is when an action was done, or else when this peer learned of the event.
	Time RoomTime
	Name string
	// Data is the game's to keep.
	Data  []byte
	State predict.State
}

// maxEvents bounds the queue of a game that never reads it. It holds a whole
// view entering twice over.
const maxEvents = 4096

// eventQueue keeps the newest events. Messages never wait here: they stay in
// their channels, where a reader that stalls slows the sender and loses nothing.
type eventQueue struct {
	ring    []event
	head, n int
	dropped uint64
}

// event is an Event without its state, which only a teleport has.
type event struct {
	kind EventKind
	id   ID
	time RoomTime
	name string
	data []byte
}

func (q *eventQueue) push(e event) {
	if q.n == maxEvents {
		q.pop()
		q.dropped++
	}
	if q.n == len(q.ring) {
		grown := make([]event, max(16, 2*q.n))
		n := copy(grown, q.ring[q.head:])
		copy(grown[n:], q.ring[:q.head])
		q.ring, q.head = grown, 0
	}
	q.ring[(q.head+q.n)%len(q.ring)] = e
	q.n++
}

func (q *eventQueue) pop() event {
	e := q.ring[q.head]
	q.ring[q.head] = event{}
	q.head = (q.head + 1) % len(q.ring)
	q.n--
	return e
}

// emit queues an event that happened now.
func (c *core) emit(kind EventKind, id ID, name string) {
	c.events.push(event{kind: kind, id: id, time: c.clock.room(c.now), name: name})
}

// Events appends what has happened since the last call to dst, and returns it.
// Only the newest 4,096 events are kept, but reliable messages, reports of
// unconfirmed ones and a teleport by the server wait for as long as it takes.
func (p *Peer) Events(dst []Event) []Event {
	c := p.lock()
	defer p.unlock()
	var closed []Event
	for c.events.n > 0 {
		e := c.events.pop()
		if e.kind == EventClosed {
			closed = append(closed, Event{Kind: e.kind, Time: e.time}) // after the last messages
			continue
		}
		if d := c.talk.byPlayer[e.id]; d != nil && e.kind == EventLeft {
			dst = c.pullDialogue(dst, d) // its last words
		}
		dst = append(dst, Event{Kind: e.kind, ID: e.id, Time: e.time, Name: e.name, Data: e.data})
	}
	dst = c.pullMessages(dst)
	if c.self.moved {
		c.self.moved = false
		dst = append(dst, Event{Kind: EventTeleported, ID: c.id, Time: c.clock.room(c.now), State: c.toGame(c.self.ordered)})
	}
	return append(dst, closed...)
}
