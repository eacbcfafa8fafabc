package wire

import (
	"encoding/binary"
	"time"

	"github.com/throngnet/throng/internal/game"
)

// One peer cannot tell a sniper from a player who asks everyone for tier 0. So it
// names such a player to the server, which answers with how many others have.
const (
	TypeDoubt   Type = 68 // in a control batch from the peer
	TypeDoubted Type = 50 // in one from the server

	// DoubtPeriod is the time over which doubts are counted, one from each peer.
	DoubtPeriod = 4 * time.Second
	// MinDoubts is the least count that the server answers with.
	MinDoubts = 24
)

// AppendDoubt names a player who keeps asking for tier 0 from afar.
func AppendDoubt(b []byte, id game.ID) []byte { return AppendID(append(b, byte(TypeDoubt), 8), id) }

// Doubted is how many peers have doubted a player in one period.
type Doubted struct {
	ID    game.ID
	Peers uint16
}

// Append appends the record.
func (d Doubted) Append(b []byte) []byte {
	return binary.BigEndian.AppendUint16(AppendID(append(b, byte(TypeDoubted), 10), d.ID), d.Peers)
}

// Doubted takes a Doubted body.
func (r *Reader) Doubted() Doubted { return Doubted{r.ID(), r.u16()} }
