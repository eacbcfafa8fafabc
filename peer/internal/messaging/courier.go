package messaging

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/uplink"
)

// maxParcel is the most bytes of records in one packet.
const maxParcel = reliable.MaxFrame + wire.RecordOverhead + wire.RelayOverhead

// courier puts records on a link or the uplink, and charges them to the share.
type courier struct {
	Config
	share

	// One packet's records for one link wait here for the budget.
	parcel   []byte
	parcelTo game.ID
	parcelAt time.Duration
}

// linkTo returns the link that can carry records to a player, if there is one.
func (c *courier) linkTo(id game.ID) (players.Index, bool) {
	i, ok := c.Table.Find(id)
	return i, ok && c.Links.At(i).Working() && c.Links.CanSend()
}

func (c *courier) sinceSent(i players.Index) time.Duration {
	return c.Clock.Stamp().Sub(c.Links.At(i).SentAt())
}

// linkFree reports whether records can be posted on a link now.
func (c *courier) linkFree(i players.Index) bool {
	return len(c.parcel) == 0 && c.sinceSent(i) >= links.MinGap
}

func (c *courier) parcelFor(id game.ID) bool { return c.parcelTo == id && len(c.parcel) > 0 }

// postLink sends records, which were appended to the empty parcel, on a free link.
func (c *courier) postLink(i players.Index, records []byte) {
	if len(records) > 0 {
		c.parcel, c.parcelTo, c.parcelAt = records, c.Table.ID(i), c.Clock.Now()
		c.charge(c.Links.At(i).Endpoint().WireSize(wire.LinkSize+len(records)), true)
		c.flushLink()
	}
}

func (c *courier) flushLink() {
	if len(c.parcel) == 0 {
		return
	}
	if i, ok := c.linkTo(c.parcelTo); ok && c.Clock.Now()-c.parcelAt <= uplink.ParcelLife {
		c.Links.SendNow(i)
	} else {
		c.parcel = c.parcel[:0]
	}
}

// postServer takes records that were appended to the uplink's parcel.
func (c *courier) postServer(records []byte) {
	if added, alone := c.Uplink.Post(records); added > 0 {
		c.charge(added, alone)
	}
}
