package mesh

import (
	"encoding/binary"
	"slices"
	"time"
)

// A message is a version, the sender, the addressee, the link's epoch, the number
// of batches received in order, and then perhaps a batch: its number and its bytes.
const (
	meshVersion = 1
	headerSize  = 1 + 8 + 8 + 8 + 8
	numberSize  = 8

	// MaxBatch is the most bytes in a batch; memberlist refuses 20 MiB.
	MaxBatch = 8 << 20

	ackDelay   = 20 * time.Millisecond
	keepAlive  = 500 * time.Millisecond
	firstRetry = 150 * time.Millisecond
	lastRetry  = time.Second
	retryBurst = 8 // batches sent again at once
	// On a stream TCP does the retrying. But it backs off, and does not notice a firewall
	// that has forgotten the connection, so a stream that stalls for this long is replaced.
	streamPatience = 2 * time.Second

	// A link that is further behind than this starts afresh, as after a partition.
	maxStall    = 10 * time.Second
	maxBacklog  = 128 << 20
	maxEarly    = 1024
	forgetAfter = time.Hour
)

// MeshStats counts since the start.
type MeshStats struct {
	BytesSent, BytesReceived uint64
	Resent, Resets, Dropped  uint64
}

// Mesh keeps a link to every node that its transport finds. Between a link's Up
// and its Down, batches arrive once and in order in both directions. When a link
// goes down, both ends hear so before its next Up, and must restate all they know.
// A Mesh has no clock or goroutine, and is not safe for concurrent use.
type Mesh struct {
	id        NodeID
	transport Transport
	links     []*link // in order of first sight
	raw       []Event
	events    []Event
	stats     MeshStats
}

type batch struct {
	number  uint64
	message []byte
	queued  time.Duration
}

type link struct {
	node      NodeID
	member    bool // the transport says that the node is there
	stream    bool // the transport reaches it by a stream
	up        bool // the node has been heard in this epoch
	changed   time.Duration
	epoch     uint64 // the higher of the two ends' wins
	next      uint64
	unacked   []batch
	backlog   int
	retryAt   time.Duration
	retryWait time.Duration
	movedAt   time.Duration // when its stream was last known to work, or was given its chance
	received  uint64
	early     map[uint64][]byte
	earlySize int
	ackAt     time.Duration
}

// NewMesh returns the mesh of the node id.
func NewMesh(id NodeID, t Transport) *Mesh { return &Mesh{id: id, transport: t} }

// Stats returns the counts so far.
func (m *Mesh) Stats() MeshStats { return m.stats }

// Members returns how many other nodes the transport believes in, linked or not.
func (m *Mesh) Members() (n int) {
	for _, l := range m.links {
		if l.member {
			n++
		}
	}
	return n
}

// Streams reports whether a node is reached by a stream, on which a small batch costs little.
func (m *Mesh) Streams(node NodeID) bool {
	l := m.find(node)
	return l != nil && l.stream
}

// Flushed reports whether every batch has been acknowledged.
func (m *Mesh) Flushed() bool {
	return !slices.ContainsFunc(m.links, func(l *link) bool { return len(l.unacked) > 0 })
}

func (m *Mesh) find(node NodeID) *link {
	for _, l := range m.links {
		if l.node == node {
			return l
		}
	}
	return nil
}

// Send queues a copy of data, which is not empty and at most MaxBatch bytes, on
// a link that is up. Call it only after handling all the events of the last Step.
func (m *Mesh) Send(now time.Duration, to NodeID, data []byte) {
	l := m.find(to)
	if l == nil || !l.up {
		return
	}
	message := m.header(now, l, numberSize+len(data))
	message = append(binary.BigEndian.AppendUint64(message, l.next), data...)
	if len(l.unacked) == 0 {
		l.retryAt, l.retryWait, l.movedAt = now+firstRetry, firstRetry, now
	}
	l.unacked = append(l.unacked, batch{l.next, message, now})
	l.backlog += len(message)
	l.next++
	m.transmit(l, message)
}

func (m *Mesh) header(now time.Duration, l *link, room int) []byte {
	l.ackAt = now + keepAlive
	b := append(make([]byte, 0, headerSize+room), meshVersion)
	for _, n := range [...]uint64{uint64(m.id), uint64(l.node), l.epoch, l.received} {
		b = binary.BigEndian.AppendUint64(b, n)
	}
	return b
}

func (m *Mesh) transmit(l *link, message []byte) {
	m.stats.BytesSent += uint64(len(message))
	m.transport.Send(l.node, message)
}

// Step takes in what has come and sends what is due. Call it every few tens of
// milliseconds. The result is valid until the next call.
func (m *Mesh) Step(now time.Duration) []Event {
	clear(m.events)
	m.events = m.events[:0]
	m.raw = m.transport.Poll(now, m.raw[:0])
	for _, e := range m.raw {
		switch e.Kind {
		case Data:
			m.receive(now, e.Data)
		case Connected:
			m.connected(now, e.Node)
		default:
			m.setMember(now, e)
		}
	}
	clear(m.raw)
	m.links = slices.DeleteFunc(m.links, func(l *link) bool { return !l.member && now-l.changed > forgetAfter })
	for _, l := range m.links {
		if l.member {
			m.tend(now, l)
		}
	}
	return m.events
}

func (m *Mesh) setMember(now time.Duration, e Event) {
	l := m.find(e.Node)
	if l == nil {
		l = &link{node: e.Node}
		m.links = append(m.links, l)
	}
	l.member, l.stream, l.changed, l.movedAt = e.Kind == Up, e.Stream, now, now
	if !l.member {
		m.reset(l, l.epoch+1)
	}
}

// connected sends again all that the stream before may have lost.
func (m *Mesh) connected(now time.Duration, node NodeID) {
	if l := m.find(node); l != nil {
		l.ackAt, l.movedAt = now, now
		m.resend(l, len(l.unacked))
	}
}

func (m *Mesh) resend(l *link, most int) {
	for _, b := range l.unacked[:min(len(l.unacked), most)] {
		m.transmit(l, b.message)
		m.stats.Resent++
	}
}

func (m *Mesh) reset(l *link, epoch uint64) {
	if l.up {
		m.events = append(m.events, Event{Kind: Down, Node: l.node})
		m.stats.Resets++
	}
	*l = link{node: l.node, member: l.member, stream: l.stream, changed: l.changed, movedAt: l.movedAt, epoch: epoch}
}

func (m *Mesh) tend(now time.Duration, l *link) {
	if len(l.unacked) > 0 && (now-l.unacked[0].queued > maxStall || l.backlog > maxBacklog) {
		m.reset(l, l.epoch+1)
	}
	switch waiting := len(l.unacked) > 0; {
	case l.stream:
		if (waiting || !l.up) && now-l.movedAt > streamPatience {
			l.movedAt = now
			m.transport.Reopen(l.node)
		}
	case waiting && now >= l.retryAt:
		m.resend(l, retryBurst)
		l.retryWait = min(2*l.retryWait, lastRetry)
		l.retryAt = now + l.retryWait
	}
	if now >= l.ackAt {
		m.transmit(l, m.header(now, l, 0))
	}
}

func (m *Mesh) receive(now time.Duration, message []byte) {
	m.stats.BytesReceived += uint64(len(message))
	if len(message) < headerSize || message[0] != meshVersion {
		m.stats.Dropped++
		return
	}
	word := func(i int) uint64 { return binary.BigEndian.Uint64(message[1+8*i:]) }
	l, epoch, acked := m.find(NodeID(word(0))), word(2), word(3)
	if l == nil || !l.member || NodeID(word(1)) != m.id || epoch < l.epoch {
		m.stats.Dropped++
		return
	}
	if epoch > l.epoch {
		m.reset(l, epoch)
	}
	if acked > l.next { // it remembers a link that we have forgotten
		m.reset(l, epoch+1)
		return
	}
	if !l.up {
		l.up, l.ackAt = true, now
		m.events = append(m.events, Event{Kind: Up, Node: l.node})
	}
	for len(l.unacked) > 0 && l.unacked[0].number < acked {
		l.backlog -= len(l.unacked[0].message)
		l.unacked[0], l.unacked = batch{}, l.unacked[1:]
		if l.retryWait, l.movedAt = firstRetry, now; len(l.unacked) > 0 {
			l.retryAt = max(l.unacked[0].queued+firstRetry, now+ackDelay)
		}
	}
	if len(message) > headerSize+numberSize {
		l.ackAt = min(l.ackAt, now+ackDelay)
		m.order(l, word(4), message[headerSize+numberSize:])
	}
}

func (m *Mesh) order(l *link, number uint64, data []byte) {
	if number > l.received && number-l.received <= maxEarly && l.early[number] == nil && l.earlySize+len(data) <= maxBacklog {
		if l.early == nil {
			l.early = map[uint64][]byte{}
		}
		l.early[number] = data
		l.earlySize += len(data)
	}
	if number != l.received {
		return
	}
	for data != nil {
		m.events = append(m.events, Event{Kind: Data, Node: l.node, Data: data})
		l.received++
		data = l.early[l.received]
		l.earlySize -= len(data)
		delete(l.early, l.received)
	}
}
