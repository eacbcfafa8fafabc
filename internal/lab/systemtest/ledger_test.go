package systemtest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/throngnet/throng/peer"
)

// ledger writes reliable messages, and checks that each arrives whole, at most
// once, in its channel's order and at the right player; and that its sender is
// told of any that does not.
type ledger struct {
	room    *room
	sent    uint64
	pending map[uint64]letter // neither delivered nor returned
	newest  map[route]uint64

	delivered, returned int
}

// route is one ordered stream. The server's ID is zero.
type route struct {
	process  int // the sender's: a player's number, or a negative one for a server
	from, to peer.ID
	channel  peer.Channel
}

type letter struct {
	route
	size int
}

const letterHead = 32

func newLedger(r *room) *ledger {
	return &ledger{room: r, pending: map[uint64]letter{}, newest: map[route]uint64{}}
}

// compose makes a message that says what it is, since it may arrive after it has
// been returned and forgotten.
func compose(serial uint64, l letter) []byte {
	b := make([]byte, 0, letterHead+l.size)
	for _, v := range [...]uint64{serial, uint64(l.process), uint64(l.to), uint64(l.size)<<8 | uint64(l.channel)} {
		b = binary.BigEndian.AppendUint64(b, v)
	}
	for fill := rand.NewPCG(serial, 0); len(b) < cap(b); {
		b = append(b, byte(fill.Uint64()))
	}
	return b
}

func (l *ledger) post(r route, size int, send func([]byte) error) {
	l.sent++
	switch err := send(compose(l.sent, letter{r, size})); {
	case err == nil:
		l.pending[l.sent] = letter{r, size}
	case !errors.Is(err, peer.ErrQueueFull) && !errors.Is(err, peer.ErrNoSuchPlayer):
		l.room.fatalf("sending on %+v: %v", r, err)
	}
}

func (l *ledger) read(from, to peer.ID, channel peer.Channel, data []byte) (uint64, route) {
	if len(data) < letterHead {
		l.room.fatalf("%v got %d bytes from %v", to, len(data), from)
	}
	serial, r := binary.BigEndian.Uint64(data), route{int(binary.BigEndian.Uint64(data[8:])), from, to, channel}
	if !bytes.Equal(data, compose(serial, letter{r, len(data) - letterHead})) {
		l.room.fatalf("message %d on %+v is damaged or misdirected: %x", serial, r, data[:letterHead])
	}
	if want, ok := l.pending[serial]; ok && want.route != r {
		l.room.fatalf("message %d was sent on %+v, and came on %+v", serial, want.route, r)
	}
	delete(l.pending, serial)
	return serial, r
}

func (l *ledger) arrived(from, to peer.ID, channel peer.Channel, data []byte) {
	serial, r := l.read(from, to, channel, data)
	if serial <= l.newest[r] {
		l.room.fatalf("message %d came after %d on %+v", serial, l.newest[r], r)
	}
	l.newest[r] = serial
	l.delivered++
}

func (l *ledger) cameBack(from, to peer.ID, channel peer.Channel, data []byte) {
	l.read(from, to, channel, data)
	l.returned++
}

// forget excuses the messages of a process that has ended.
func (l *ledger) forget(process int) {
	for serial, m := range l.pending {
		if m.process == process {
			delete(l.pending, serial)
		}
	}
}

// oldest describes the first message of which nothing is known, if there is one.
func (l *ledger) oldest() error {
	first := l.sent + 1
	for serial := range l.pending {
		first = min(first, serial)
	}
	if first > l.sent {
		return nil
	}
	return fmt.Errorf("message %d, %+v, and %d more were neither delivered nor returned", first, l.pending[first], len(l.pending)-1)
}
