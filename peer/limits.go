package peer

import (
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/events"
)

// The exported limits are written out, so that their documentation shows them.
// This does not compile if one differs from the protocol's.
var (
	_ = [1]int{Channels - reliable.Channels: 0}
	_ = [1]int{MaxMessage - reliable.MaxMessage: 0}
	_ = [1]int{MaxAction - wire.MaxAction: 0}
	_ = [1]int{MaxProfile - wire.MaxProfile: 0}
	_ = [1]int{MaxHorizon - wire.MaxHorizon: 0}
	_ = [1]int{MaxTargets - wire.MaxTargets: 0}
	_ = [1]int{MaxUnreliable - wire.MaxUnreliable: 0}
	_ = [1]int{EventState - EventKind(events.State): 0}
)
