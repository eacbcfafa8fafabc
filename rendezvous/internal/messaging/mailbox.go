// Package messaging queues what is sent to one player besides states: reliable messages
// in a [Mailbox], which outlives the player's connections, and unreliable actions and
// relayed records in the [Outbox] of one connection.
package messaging

import (
	"math/rand/v2"

	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

// Mailbox is the stream of reliable messages between the server and one player. The
// zero value is closed.
type Mailbox struct {
	reliable.Conn
	id wire.StreamID // zero while it is closed
}

// Open readies the mailbox for a new connection, and returns the ID of its stream.
// Returning says that the same Join was connected before, here or elsewhere, so that
// the stream goes on where it was.
func (m *Mailbox) Open(pool *reliable.Pool, random *rand.Rand, now wire.Stamp, returning bool) wire.StreamID {
	if m.id == 0 {
		m.id = wire.StreamID(random.Uint64() | 1)
		m.Init(pool, reliable.Epoch(now))
	}
	if m.SetPaused(false); returning {
		m.Retry()
	} else {
		m.Restart()
	}
	return m.id
}

// IsOpen reports whether the mailbox takes messages.
func (m *Mailbox) IsOpen() bool { return m.id != 0 }

// Shut closes the mailbox. It calls takeBack once all that is unconfirmed has been
// given up on, and can be had from Returned.
func (m *Mailbox) Shut(takeBack func()) {
	if m.id != 0 {
		m.id = 0
		m.Abort()
		takeBack()
		m.Close()
	}
}
