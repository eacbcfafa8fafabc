package rendezvous

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/wire"
)

// Audience is who may see a field.
type Audience uint8

// The audiences. The server sees every field.
const (
	AudienceAll   = Audience(fields.All)
	AudienceTeam  = Audience(fields.Team)  // the owner and its team
	AudienceOwner = Audience(fields.Owner) // the owner alone
)

// FieldRule says who sees a player's field and who writes it.
type FieldRule struct {
	Audience Audience
	// ServerOnly refuses writes by the player.
	ServerOnly bool
	// AddOnly sends the field as it is when its owner comes into view, and no
	// changes after that: a snake's body, which viewers then extend themselves.
	AddOnly bool
}

// maxRules keeps the names of read-only fields within a joiner's first batch.
const maxRules = fields.MaxFields

func rulesOf(cfg map[string]FieldRule) (rules fields.Rules, readOnly []string) {
	rules = make(fields.Rules, len(cfg))
	for _, name := range slices.Sorted(maps.Keys(cfg)) {
		r := cfg[name]
		rules[name] = fields.Rule{Audience: fields.Audience(r.Audience), ServerOnly: r.ServerOnly, AddOnly: r.AddOnly}
		if r.ServerOnly {
			readOnly = append(readOnly, name)
		}
	}
	return rules, readOnly
}

func checkFieldRules(cfg map[string]FieldRule) error {
	rules, _ := rulesOf(cfg)
	if err := rules.Validate(); err != nil {
		return invalidf("Room.Fields", "%w", err)
	}
	return within("the number of Room.Fields", float64(len(cfg)), 0, maxRules)
}

func (r *Room) readOnlyFields() []string { return r.talk.readOnly }

// setField writes a field or, for nil, deletes it, with the public errors.
func setField(set *fields.Set, name string, value []byte) (changed bool, err error) {
	before := set.Version()
	if value != nil {
		err = set.Put(name, value)
	} else if !set.Delete(name) {
		err = fields.CheckName(name)
	}
	return set.Version() != before, fieldError(err)
}

// fieldError wraps an error of package fields in the public one.
func fieldError(err error) error {
	switch {
	case errors.Is(err, fields.ErrTooLarge):
		return fmt.Errorf("%w: %w", ErrTooLarge, err)
	case errors.Is(err, fields.ErrName):
		return fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	return err
}

// Field returns one of the player's fields. Do not change the value, which is
// valid until the field is next written.
func (p *Player) Field(name string) ([]byte, bool) { return p.talk.fields.Get(name) }

// SetField writes a copy of value to one of the player's fields, or deletes it
// for nil. Writing what is there already costs nothing. A player has up to 256
// fields, with names of up to 64 bytes, and 4 KiB of names and values in all.
func (p *Player) SetField(name string, value []byte) error {
	if p.gone {
		return fmt.Errorf("%w: %v has left", ErrNoSuchPlayer, p.id)
	}
	changed, err := setField(&p.talk.fields, name, value)
	if changed {
		p.forwardField(name, value)
		p.fieldsChanged()
		p.room.core.tellSoon(p.session)
	}
	return err
}

// Field returns one of the room's fields, as [Player.Field] does.
func (r *Room) Field(name string) ([]byte, bool) { return r.talk.fields.Get(name) }

// SetField writes one of the room's fields, which every player sees, as
// [Player.SetField] does.
func (r *Room) SetField(name string, value []byte) error {
	changed, err := setField(&r.talk.fields, name, value)
	if changed {
		r.forwardField(name, value)
		r.fieldsChanged()
	}
	return err
}

// fieldsChanged has a small room told at once. A large one hears within a second.
func (r *Room) fieldsChanged() {
	if r.Len() <= smallRoom {
		for p := range r.Players() {
			r.core.tellSoon(p.session)
		}
	}
}

// fieldsChanged has those told at once who are paying attention to the player.
// Its other viewers hear at their next flush.
func (p *Player) fieldsChanged() {
	p.hadFields = true
	p.touch()
	p.room.fieldsChanged()
	attentive := [...][]*Player{p.talk.watchers, p.targeted, nil}
	if s := p.session; s != nil {
		attentive[2] = s.talk.watching[:]
		for _, id := range s.feed.view.Targets {
			if q := p.room.byID[id]; q != nil {
				p.room.core.tellSoon(q.session)
			}
		}
	}
	for _, list := range attentive {
		for _, q := range list {
			if q != nil {
				p.room.core.tellSoon(q.session)
			}
		}
	}
}

// receiveWrite takes a player's changes to its own fields. Whatever becomes of
// them, the count goes back with the fields as they are, and the peer follows.
func (c *core) receiveWrite(s *session, encoded []byte) (err error) {
	s.talk.writes++
	if c.talk.changed, err = s.player.talk.fields.ApplyOwner(encoded, c.talk.changed[:0]); len(c.talk.changed) > 0 {
		s.player.fieldsChanged()
	}
	// A peer takes a write that is counted to have been made, unless it is told all.
	if err != nil || s.player.talk.fields.Ignores(encoded) {
		s.talk.refusedWrite = true
		c.tellSoon(s)
	}
	s.talk.restatedBy = 0
	if report := s.talk.firstReport; report != nil {
		s.talk.firstReport = nil
		c.reported(s.player, report)
	}
	if errors.Is(err, fields.ErrTooLarge) {
		c.stats.Dropped.Limited++ // the server's own writes had taken the room
		return nil
	}
	return err
}

// receiveWatch takes the players that a viewer has in its fast tiers.
func (s *session) receiveWatch(r *wire.Reader) {
	var watched [wire.MaxWatch]*Player
	members := s.feed.set.Entries()
	for i := 0; i < len(watched) && r.More(); i++ {
		if slot := int(r.Slot()); r.Err() == nil && slot < len(members) && members[slot].State() != 0 {
			watched[i] = s.player.room.players[members[slot].Handle()]
		}
	}
	s.watch(&watched)
}

func (s *session) watch(watched *[wire.MaxWatch]*Player) {
	for _, q := range s.talk.watching {
		if q != nil && !slices.Contains(watched[:], q) {
			q.talk.watchers = slices.DeleteFunc(q.talk.watchers, func(p *Player) bool { return p == s.player })
		}
	}
	for _, q := range watched {
		if q != nil && !slices.Contains(s.talk.watching[:], q) {
			q.talk.watchers = append(q.talk.watchers, s.player)
		}
	}
	s.talk.watching = *watched
}

// attends reports whether a viewer wants whatever p does without delay.
func (s *session) attends(p *Player) bool {
	return slices.Contains(s.talk.watching[:], p) || slices.Contains(s.feed.view.Targets, p.id)
}

// appendSelf appends the player's team and own fields, if there is news of them.
func (s *session) appendSelf(b []byte, whole bool) []byte {
	t, set := &s.talk, &s.player.talk.fields
	self := wire.Self{Team: s.player.team, Writes: t.writes}
	if !whole && self == t.self && !set.Changed(t.ownFields, fields.Owner) {
		return b
	}
	var start int
	if whole = whole || t.refusedWrite && t.noEcho; whole || !t.noEcho {
		b, start = self.Begin(b)
		b = appendOwed(b, set, &t.ownFields, whole)
	} else {
		b, start = self.BeginChanges(b)
		b, t.ownFields = set.AppendOthersSince(b, t.ownFields), set.Version()
	}
	t.self, t.refusedWrite = self, false
	return wire.End(b, start)
}

func (s *session) appendRoomFields(b []byte, whole bool) []byte {
	b, start := wire.Begin(b, wire.TypeRoomFields)
	return wire.EndUnlessEmpty(appendOwed(b, &s.player.room.talk.fields, &s.talk.roomFields, whole), start)
}

// appendOwed appends all of a set or what has changed since told, and moves told on.
func appendOwed(b []byte, set *fields.Set, told *fields.Version, whole bool) []byte {
	since := *told
	if *told = set.Version(); whole {
		return set.AppendAll(b, fields.Owner)
	}
	return set.AppendSince(b, since, fields.Owner)
}

// fieldsVersion is the low bits of a fields.Version.
type fieldsVersion uint32

func audienceOf(viewer, subject *Player) fields.Audience {
	if viewer.team != 0 && viewer.team == subject.team {
		return fields.Team
	}
	return fields.All
}

// allFields gives what an ADD carries, which is valid until the next call.
func (c *core) allFields(viewer, subject *Player) ([]byte, fieldsVersion) {
	if !subject.hadFields {
		return nil, 0
	}
	set := &subject.talk.fields
	version := fieldsVersion(set.Version())
	switch {
	case set.Len() == 0:
		return nil, version
	case audienceOf(viewer, subject) == fields.All:
		return set.Public(), version
	}
	c.talk.fields = set.AppendAll(c.talk.fields[:0], fields.Team)
	return c.talk.fields, version
}

// appendFieldChanges appends a Fields record, if the viewer has anything to learn.
func (c *core) appendFieldChanges(b []byte, slot wire.Slot, viewer, subject *Player, told fieldsVersion) ([]byte, fieldsVersion) {
	set, audience := &subject.talk.fields, audienceOf(viewer, subject)
	version := fieldsVersion(set.Version())
	if since := set.Version() - fields.Version(version-told); set.Changed(since, audience) {
		var start int
		b, start = wire.BeginFields(b, slot)
		b = wire.End(set.AppendSince(b, since, audience), start)
	}
	return b, version
}
