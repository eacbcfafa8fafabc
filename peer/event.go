package peer

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/messaging"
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
	// EventCue: ID sent Count cues, of which the newest was Data at Time.
	EventCue
	// EventUnreliable: ID sent Data at Time, by SendUnreliable. ID is zero for the server.
	EventUnreliable
	// EventState: the State that the player ID had at Time has arrived. It is raised
	// only after [Peer.SetStateEvents].
	EventState
)

// The kinds are listed in the same order in package events and in throng.h.
var eventNames = [...]string{
	EventEntered: "entered", EventExited: "exited", EventJoined: "joined", EventLeft: "left",
	EventField: "field", EventAction: "action", EventMessage: "message", EventUnconfirmed: "unconfirmed",
	EventTeleported: "teleported", EventPath: "path", EventMisbehaved: "misbehaved",
	EventDisconnected: "disconnected", EventReconnected: "reconnected", EventClosed: "closed",
	EventCue: "cue", EventUnreliable: "unreliable", EventState: "state",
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
	// Time is when an action, a cue, an unreliable message or a state was made, or else
	// when this peer learned of the event.
	Time RoomTime
	Name string
	// Data is the game's to keep.
	Data  []byte
	State predict.State
	// Removed is set in the EventExited of an entity that the server removed, as opposed
	// to one that went out of view.
	Removed bool
	// Count is how many cues an EventCue stands for, from 1 to 255.
	Count int
}

// Events appends what has happened since the last call to dst, and returns it.
//
// A game that creates and destroys its objects by these events stays correct after a
// pause of any length, because the queue is compacted rather than cut off:
//
//   - Changes to one field between two calls are one event.
//   - Once thousands of events wait, those that cancel out are dropped, such as the
//     entry and exit of a player whom the game never heard of.
//   - Only the newest 4,096 actions and reports of misbehaviour are kept, and only the
//     newest 4,096 cues, states and unreliable messages.
//   - Reliable messages are never dropped.
func (p *Peer) Events(dst []Event) []Event {
	e := p.lock()
	defer p.unlock()
	start, now, closed := len(dst), e.clock.RoomNow(), Event{}
	appendMessage := func(m messaging.Message) {
		kind := EventMessage
		if m.Returned {
			kind = EventUnconfirmed
		}
		dst = append(dst, Event{Kind: kind, ID: m.With, Channel: Channel(m.Channel), Time: now, Data: bytes.Clone(m.Data)})
	}
	for v := range e.events.Drain {
		if v.Kind == events.Left {
			e.messenger.Streams.DrainPlayer(v.ID, appendMessage)
		}
		event := Event{Kind: EventKind(v.Kind), ID: v.ID, Time: v.Time, Name: v.Name, Data: v.Data, Removed: v.Removed, Count: int(v.Count)}
		if v.State != nil {
			event.State = e.cfg.Space.FromState(*v.State)
		}
		if event.Kind == EventClosed {
			closed = event // It comes after the last messages.
		} else {
			dst = append(dst, event)
		}
	}
	e.messenger.Streams.Drain(appendMessage)
	exitsLast(dst[start:])
	if to, ok := e.avatar.ReadOrder(); ok {
		dst = append(dst, Event{Kind: EventTeleported, ID: e.avatar.ID(), Time: now, State: e.cfg.Space.FromState(to)})
	}
	if closed.Kind != 0 {
		dst = append(dst, closed)
	}
	return dst
}

// SetStateEvents turns [EventState] on or off; it is off by default. While it is on,
// each state that arrives from a player in view raises one. These states are not
// predicted or smoothed, so they are the ones to draw a trail through.
func (p *Peer) SetStateEvents(on bool) {
	e := p.lock()
	defer p.unlock()
	e.view.AnnounceStates(on)
}

// exitsLast moves the exits of entities behind the server's messages in a batch.
// Messages are gathered after other events, and may be about those entities.
func exitsLast(batch []Event) {
	isExit := func(e Event) bool { return e.Kind == EventExited && e.ID.IsEntity() }
	isMessage := func(e Event) bool { return e.Kind == EventMessage && e.ID == 0 }
	if !slices.ContainsFunc(batch, isExit) || !slices.ContainsFunc(batch, isMessage) {
		return
	}
	last := map[ID]int{} // the exit of one that came back stays where it is
	for i, e := range batch {
		last[e.ID] = i
	}
	var exits []Event
	rest := batch[:0]
	for i, e := range batch {
		if isExit(e) && last[e.ID] == i {
			exits = append(exits, e)
		} else {
			rest = append(rest, e)
		}
	}
	copy(batch[len(rest):], exits)
}
