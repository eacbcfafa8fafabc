package peer

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/feed"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
	"github.com/throngnet/throng/peer/internal/view"
)

// reporter gathers what the parts have to tell the server. It is the [uplink.Payload].
type reporter struct {
	*view.Entities // for their acknowledgements
	avatar         *avatar.Avatar
	seat           *riding.Own
	players        *view.Players
	feed           *feed.Set
	addresses      *links.Addresses
	asks           *audit.Asks

	view       wire.View
	viewUntold bool
}

// Ready waits for our addresses, so that others are not offered a link without them.
func (r *reporter) Ready() bool { return r.addresses.Settled() }

func (r *reporter) AppendReport(b []byte, horizon time.Duration) []byte {
	if !r.seat.Boarding() {
		b = r.avatar.AppendReport(b, horizon)
	}
	return r.feed.AppendWatch(b)
}

func (r *reporter) AppendControl(b []byte) []byte {
	if b = r.asks.AppendAbuseReport(b); r.viewUntold {
		b, r.viewUntold = r.view.Append(b), false
	}
	return r.feed.AppendAsks(r.addresses.AppendCandidates(b), func(i players.Index) bool { return r.players.At(i).Shown() })
}
