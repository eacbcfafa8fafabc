package peer

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/motion"
)

type entities struct{}

func (c *core) receiveEntities(body []byte) error { return nil }
func (c *core) receiveKeyframe(body []byte) error { return nil }
func (c *core) reconnectEntities()                {}
func (c *core) sweepEntities()                    {}
func (c *core) entityAckAt() time.Duration        { return host.Never }
func (c *core) entityAckSize() int                { return 0 } // the most that appendEntityAck would append: a whole TypeEntities record
func (c *core) appendEntityAck(b []byte) []byte   { return b }
func (c *core) entityTrack(id ID) *motion.Track   { return nil }
