package peer

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

const (
	// maxParcel is the most talk in one packet.
	maxParcel = reliable.MaxFrame + wire.RecordOverhead + wire.RelayOverhead
	// parcelLife is how long a packet's talk waits for the limiter before it counts as lost.
	parcelLife = 500 * time.Millisecond
)

// talk is everything that a game says besides its state.
type talk struct {
	share share

	// Records are written here, and wait for their packet.
	up     parcel
	link   parcel
	linkTo ID

	conn *connection // the one that is ready for talk

	actions
	messages
	fieldSets
	roster
	guard
}

type parcel struct {
	records []byte
	since   time.Duration
}

func (c *core) initTalk() { c.talk.server.Init(&c.reliable, 1) }

// serverReady reports whether talk can go to the server, or through it.
func (c *core) serverReady() bool { return c.uplink.connected && c.talk.conn == c.uplink.conn }

// directTo returns the link on which talk for a player can go, if there is one.
func (c *core) directTo(id ID) (index, bool) {
	i, ok := c.byID[id]
	return i, ok && c.links[i].working() && c.canSend()
}

// sendTalk runs each tick, before states take what is left.
func (c *core) sendTalk() {
	t := &c.talk
	if len(t.up.records) > 0 && c.now-t.up.since > parcelLife {
		t.up.records = t.up.records[:0]
	}

	c.flushLink()
	c.sendActions()
	c.sendWrites()
	c.sendMessages()
	if len(t.up.records) > 0 || c.uplink.urgent {
		c.sendToServer()
	}
	// Bulk takes as many packets in a tick as the budget allows.
	for len(t.up.records) == 0 && t.dataAt == c.now && c.sendMessages() && len(t.up.records) > 0 {
		c.sendToServer()
	}
}

// postUp takes records, which begin with those already waiting, for the next
// packet to the server.
func (c *core) postUp(records []byte) {
	up := &c.talk.up
	switch added := len(records) - len(up.records); {
	case added == 0:
	case len(up.records) == 0:
		up.since = c.now
		c.charge(host.WireSize(c.uplink.conn.addr, added+secure.Overhead), true)
	default:
		c.charge(added, false)
	}
	up.records = records
}

func (c *core) serverTalkDue() bool { return len(c.talk.up.records) > 0 && c.serverReady() }

func (c *core) serverTalkSize(room int) int {
	if n := len(c.talk.up.records); n <= room && c.serverReady() {
		return n
	}
	return 0
}

func (c *core) appendServerTalk(b []byte, _ int) []byte {
	b = append(b, c.talk.up.records...)
	c.talk.up.records = c.talk.up.records[:0]
	return b
}

// linkFree reports whether talk can be posted on a link now. One packet at a time
// waits for the limiter.
func (c *core) linkFree(i index) bool {
	return len(c.talk.link.records) == 0 && c.stamp() >= c.links[i].sealed+minGap
}

// postLink sends records on a free link, with a state that counts as its next.
func (c *core) postLink(i index, records []byte) {
	if len(records) > 0 {
		c.talk.link, c.talk.linkTo = parcel{records, c.now}, c.remotes[i].id
		c.charge(host.WireSize(c.links[i].path.Addr(), wire.LinkSize+len(records)), true)
		c.flushLink()
	}
}

func (c *core) flushLink() {
	p := &c.talk.link
	if len(p.records) == 0 {
		return
	}
	i, ok := c.directTo(c.talk.linkTo)
	if !ok || c.now-p.since > parcelLife {
		p.records = p.records[:0]
		return
	}
	c.links[i].talking = true
	c.sendLink(c.scheduler.Grant(c.now, tiers.Slot(i)))
}

// linkTalkSize is the room that talk wants in a link's next packet: for the
// parcel, or else for an acknowledgement that is waiting for a ride.
func (c *core) linkTalkSize(i index, used int) (n int) {
	t, id := &c.talk, c.remotes[i].id
	if t.linkTo == id && len(t.link.records) > 0 {
		n = len(t.link.records)
	} else if d := t.byPlayer[id]; d != nil && d.owesAck() {
		n = 2 + d.AckSize(c.now)
	}
	if c.links[i].talking = n > 0; used+n > host.MaxDatagram {
		return 0
	}
	return n
}

func (c *core) appendLinkTalk(b []byte, i index, room int) []byte {
	t, id := &c.talk, c.remotes[i].id
	if t.linkTo != id || len(t.link.records) == 0 {
		c.charge(room, false)
		return c.appendFrame(b, t.byPlayer[id], room-2)
	}
	b = append(b, t.link.records...)
	t.link.records = t.link.records[:0]
	return b
}

// receiveTalk takes a record of a link or, from zero, of the server. It ignores
// types that are not its own.
func (c *core) receiveTalk(from ID, t wire.Type, body []byte) { c.hear(from, t, body, PathDirect) }

// receiveRelayed takes a record that a player sent through the server.
func (c *core) receiveRelayed(from ID, t wire.Type, body []byte) {
	if from != 0 && from != c.id && !from.IsEntity() {
		c.hear(from, t, body, PathFeed)
	}
}

func (c *core) hear(from ID, t wire.Type, body []byte, by Path) {
	var err error
	switch {
	case t == wire.TypeAction && !c.blocked(from):
		err = c.receiveAction(from, body)
	case t == wire.TypeMessages && !c.blocked(from):
		err = c.receiveMessages(from, body, by)
	}
	if err != nil {
		c.meter.drops.Malformed++
		c.misbehaved(from, "message format")
	}
}

// applyTalkRecord takes a record of a control batch. It ignores types that are not its own.
func (c *core) applyTalkRecord(t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeStreamID:
		if id := r.StreamID(); r.Err() == nil {
			c.beginTalk(id)
		}
	case wire.TypeSelf, wire.TypeSelfChanges:
		if self := r.Self(); r.Err() == nil {
			return c.applySelf(self, r.Rest(), t == wire.TypeSelf)
		}
	case wire.TypeRoomFields:
		return c.applyFields(&c.talk.room, 0, body, c.joined)
	case wire.TypeFields:
		if i, ok := c.uplink.conn.at(r.Slot()); ok && r.Err() == nil && c.remotes[i].shown {
			return c.applyPlayerFields(c.remotes[i].id, r.Rest(), true)
		}
	case wire.TypeRoster:
		c.applyRoster(&r)
	case wire.TypeGone:
		if id := r.ID(); r.Err() == nil {
			c.left(id)
		}
	}
	return r.Err()
}

// beginTalk takes up talk on a new connection.
func (c *core) beginTalk(id wire.StreamID) {
	t := &c.talk
	same := id == t.conversation
	t.conn, t.conversation, t.up.records = c.uplink.conn, id, t.up.records[:0]

	c.resumeMessages(same)
	c.resumeWrites(same)
}

// described takes all of a shown player's fields, from an ADD.
func (c *core) described(i index, encoded []byte, entering bool) error {
	id := c.remotes[i].id
	c.present(id)
	return c.replaceFields(id, encoded, !entering)
}

// departed tells the game that a player is no longer shown.
func (c *core) departed(i index, kind EventKind) {
	id := c.remotes[i].id
	delete(c.talk.others, id)
	delete(c.talk.conduct, id)
	if _, listed := c.talk.find(id); listed && !c.talk.closed && c.remotes[i].slot == noSlot && c.uplink.connected {
		kind = EventExited // only its link has gone quiet, unless the roster agrees
	}
	if kind == EventLeft || c.talk.leaving(id) {
		kind = EventLeft
		c.talk.strike(id)
		c.left(id)
	}
	c.emit(kind, id, "")
}
