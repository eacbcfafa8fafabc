package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
)

// Channel numbers an ordered stream of reliable messages.
type Channel uint8

// FieldRule says who sees a field and who writes it.
type FieldRule struct{}

func checkFieldRules(map[string]FieldRule) error { return nil }

type (
	talk        struct{}
	roomTalk    struct{}
	playerTalk  struct{}
	sessionTalk struct{}
)

func (c *core) initTalk(host.Env)                {}
func (r *Room) initTalk()                        {}
func (p *Player) initTalk()                      {}
func (c *core) beginTalk(s *session, again bool) {} // again: the same Join was connected before, here or elsewhere
func (c *core) endTalk(*session)                 {}
func (c *core) closeTalk(*Player)                {}
func (r *Room) rosterChanged(*Player)            {}
func (r *Room) readOnlyFields() []string         { return nil }

// receiveTalk takes the transport records Messages, Relay, Around and Watch, and the control record Write. A hook may end the session: s.player is then nil.
func (c *core) receiveTalk(s *session, t wire.Type, body []byte) error { return nil }

// talkDue is when appendTalk next has something to say; c.wheel.set(s, c.now) when that changes from outside.
func (c *core) talkDue(*session) time.Duration { return host.Never }

// appendTalk appends at most room bytes of records to a packet. It is called again while talkDue has passed and the feed limit allows.
func (c *core) appendTalk(b []byte, s *session, room int) []byte { return b }

// appendTalkControl appends Self, RoomFields, Roster and Gone records to a control batch, at each flush that has room (c.hurryFlush(s) asks for one now).
func (c *core) appendTalkControl(b []byte, _ *session) []byte { return b }

// fieldsVersion is the low bits of a fields.Version.
type fieldsVersion uint32

// allFields gives what an ADD carries (nil for none; valid until the next call).
func (c *core) allFields(viewer, subject *Player) ([]byte, fieldsVersion) { return nil, 0 }

// appendFieldChanges appends a Fields record if the viewer has anything to learn. It runs after subject.touch().
func (c *core) appendFieldChanges(b []byte, slot wire.Slot, viewer, subject *Player, since fieldsVersion) ([]byte, fieldsVersion) {
	return b, since
}
