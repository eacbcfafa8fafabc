package peer

import "github.com/throngnet/throng/internal/wire"

// Channel numbers an ordered stream of reliable messages.
type Channel uint8

// talk is everything that a game says besides its state.
type talk struct{}

func (c *core) initTalk()                        {}
func (c *core) stopTalk()                        {}
func (c *core) talkConnected()                   {}              // Settings came on a new connection; c.settings.Resumed says whether the server still has our fields
func (c *core) readyToMove() bool                { return true } // a drain waits for this, each tick
func (c *core) queued() int                      { return 0 }
func (c *core) pullMessages(dst []Event) []Event { return dst }

// sendTalk runs each tick before states. For a direct link: set c.links[i].talking and call c.sendLink(c.scheduler.Grant(c.now, sched.Slot(i))).
func (c *core) sendTalk() {}

// linkTalkSize is the bytes of records wanted on a link packet that already has "used"; appendLinkTalk then appends at most that.
func (c *core) linkTalkSize(i index, used int) int                { return 0 }
func (c *core) appendLinkTalk(b []byte, i index, room int) []byte { return b }

func (c *core) serverTalkDue() bool                        { return false }
func (c *core) serverTalkSize(room int) int                { return 0 }
func (c *core) appendServerTalk(b []byte, room int) []byte { return b }

// receiveTalk takes any record of a link or a relay, or from the server (from == 0). It ignores types that are not its own.
func (c *core) receiveTalk(from ID, t wire.Type, body []byte) {}

// applyTalkRecord takes the control records Fields, Self, RoomFields, Roster and Gone.
func (c *core) applyTalkRecord(t wire.Type, body []byte) error { return nil }

// appendWrites appends field writes to a control batch. Set c.uplink.urgent to have one sent.
func (c *core) appendWrites(b []byte) []byte { return b }

// described takes all of a shown player's fields, from an ADD.
func (c *core) described(i index, fields []byte, entering bool) error { return nil }

// departed tells the game that a player is no longer shown, and drops its fields.
func (c *core) departed(i index, kind EventKind) { c.emit(kind, c.remotes[i].id, "") }

func (c *core) blocked(id ID) bool             { return false }
func (c *core) misbehaved(id ID, limit string) { c.emit(EventMisbehaved, id, limit) }

// believe applies the room's speed limit to a direct state (set links[i].distrusted and call choosePath); vouched is a fed one.
func (c *core) believe(i index, s *wire.Sample) bool { return true }
func (c *core) vouched(i index, s *wire.Sample)      {}
