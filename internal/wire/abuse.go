package wire

import (
	"encoding/binary"
	"time"

	"github.com/throngnet/throng/internal/game"
)

// One peer cannot tell a sniper from a player who asks everyone for tier 0. So it reports
// such a player to the server, which answers with how many others have.
const (
	TypeAbuseReport Type = 68 // in a control batch from the peer
	TypeAbuseCount  Type = 50 // in one from the server

	// AbuseReportPeriod is the time over which reports are counted, one from each peer.
	AbuseReportPeriod = 4 * time.Second
	// MinAbuseReports is the least count that the server answers with.
	MinAbuseReports = 24
)

// AppendAbuseReport names a player who keeps asking for tier 0 from afar.
func AppendAbuseReport(b []byte, id game.ID) []byte {
	return AppendID(append(b, byte(TypeAbuseReport), 8), id)
}

// AbuseCount is how many peers have reported a player in one period.
type AbuseCount struct {
	ID    game.ID
	Peers uint16
}

// Append appends the record.
func (d AbuseCount) Append(b []byte) []byte {
	return binary.BigEndian.AppendUint16(AppendID(append(b, byte(TypeAbuseCount), 10), d.ID), d.Peers)
}

// AbuseCount takes a AbuseCount body.
func (r *Reader) AbuseCount() AbuseCount { return AbuseCount{r.ID(), r.Uint16()} }
