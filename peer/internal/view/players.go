// Package view is what a peer shows its game: the players and entities in view,
// each with a track to draw it by and its fields.
package view

import (
	"cmp"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// Players is the other players. Both paths write to the same record of each, in
// which the newest state wins.
type Players struct {
	clock  *clock.Clock
	table  *players.Table
	events *events.Queue
	model  *predict.Model

	all            []Player
	shown          int
	changed        []string
	announceStates bool
	quick          bool
}

// Player is one of them. It may be known without being shown.
type Player struct {
	shown   bool
	team    game.Team
	updates uint32
	track   predict.Track
	fields  *fields.Set // nil while it has none

	// These are of the newest state, as it came.
	teleports wire.Teleports
	pos       wire.Point
	stamp     wire.Stamp
	sampled   time.Duration // the stamp on our clock

	heardAt time.Duration
	gap     float32 // the mean time between states, in seconds
}

// NewPlayers returns an empty view.
func NewPlayers(c *clock.Clock, table *players.Table, q *events.Queue, model *predict.Model) *Players {
	v := &Players{clock: c, table: table, events: q, model: model}
	players.Attach(table, &v.all, Player{})
	return v
}

// At returns the player at an index.
func (v *Players) At(i players.Index) *Player { return &v.all[i] }

// Find returns the index of a player who is shown.
func (v *Players) Find(id game.ID) (players.Index, bool) {
	i, ok := v.table.Find(id)
	return i, ok && v.all[i].shown
}

// AnnounceStates says whether each state that is taken raises an event.
func (v *Players) AnnounceStates(on bool) { v.announceStates = on }

// Len is the number of players shown.
func (v *Players) Len() int { return v.shown }

// Describe takes the team of a player whom the server has just described.
func (v *Players) Describe(i players.Index, team game.Team) {
	p := &v.all[i]
	p.team, p.heardAt = team, cmp.Or(p.heardAt, v.clock.Now())
}

// SetShown brings a player into view or takes it out, which it must not be already.
func (v *Players) SetShown(i players.Index, shown bool) {
	p := &v.all[i]
	if p.shown = shown; shown {
		v.shown++
	} else {
		v.shown--
		p.track, p.updates, p.gap, p.fields = predict.Track{}, 0, 0, nil
	}
	v.table.Touch(i)
}

// Unwrap turns the short position of a state into a whole one. It fails if there is
// no position to go by.
func (v *Players) Unwrap(i players.Index, s *wire.Sample) bool {
	p := &v.all[i]
	s.Pos = s.Pos.Unwrap(p.pos)
	return p.stamp != 0 && s.Teleports == p.teleports
}

// ForgetStamp lets a player's next state count as new, after a clock has stepped back.
func (v *Players) ForgetStamp(i players.Index) { v.all[i].stamp = 0 }

// SetQuick gives every player quick corrections, or only those in the sharp tiers.
func (v *Players) SetQuick(quick bool) { v.quick = quick }

// Sharp reports whether a tier's players are drawn for accuracy before looks. It includes
// the tier of a player who may be under the aim, so that one is in place by tier 0.
func Sharp(t tiers.Tier) bool { return t <= tiers.Near }

// Expedite finishes the correction of a player who is now in a sharp tier.
func (v *Players) Expedite(i players.Index, distance float32) {
	v.all[i].track.Expedite(v.model, v.clock.Now(), float64(distance))
}

// Viewing is how the viewer stands to a player when one of its states comes.
type Viewing struct {
	From predict.Vec3
	Tier tiers.Tier
	// NextWithin is the time within which the next state should come.
	NextWithin time.Duration
}

// Update takes a state, unless it is not the newest, and reports whether it went to
// the player's track.
func (v *Players) Update(i players.Index, s *wire.Sample, how Viewing) bool {
	p, now := &v.all[i], v.clock.Now()
	if s.Stamp <= p.stamp && (p.track.Known() || !p.shown) {
		return false
	}
	snap, gap := s.Teleports != p.teleports, float32((now - p.heardAt).Seconds())
	p.stamp, p.pos, p.teleports, p.heardAt = s.Stamp, s.Pos, s.Teleports, now
	if !p.shown {
		return false
	}
	update := predict.Update{State: s.State(), Hint: s.Hint, Snap: snap, NextWithin: how.NextWithin, Quick: v.quick || Sharp(how.Tier)}
	// It replaces even a newer forwarded state, which nobody vouches for.
	updateTrack(&p.track, v.model, v.clock, &update, max(v.clock.Local(s.Stamp.Time()), p.sampled), how.From)
	p.sampled = update.Sampled
	if v.announceStates {
		v.events.Push(events.Event{Kind: events.State, ID: v.table.ID(i), Time: s.Stamp.Time(), State: new(s.State())})
	}
	if p.updates++; p.updates > 1 {
		p.gap = cmp.Or(p.gap, gap)
		p.gap += (gap - p.gap) / 4
	}
	return true
}

// Refine redraws a player in view by a forwarded state. That has no pitch, flags or
// extra bytes, and it does not count as hearing from the player.
func (v *Players) Refine(i players.Index, s *predict.State, hint predict.Hint, stamp wire.Stamp, how Viewing) {
	p := &v.all[i]
	update := predict.Update{State: p.track.Newest(), Hint: hint, NextWithin: how.NextWithin, Quick: v.quick || Sharp(how.Tier)}
	update.State.Pos, update.State.Vel, update.State.Yaw = s.Pos, s.Vel, s.Yaw
	updateTrack(&p.track, v.model, v.clock, &update, max(v.clock.Local(stamp.Time()), p.track.Sampled()), how.From)
}

// updateTrack fills in an update's times and distance, and applies it.
func updateTrack(t *predict.Track, m *predict.Model, c *clock.Clock, u *predict.Update, sampled time.Duration, viewpoint predict.Vec3) {
	u.Arrived, u.Distance = c.Now(), u.State.Pos.Sub(viewpoint).Len()
	u.Sampled = max(min(sampled, u.Arrived), u.Arrived-clock.Epoch/2)
	t.Update(m, u)
}

// ReplaceFields takes the fields of an Add record, which leaves them out if there
// are none. Those of a player who is entering raise no events.
func (v *Players) ReplaceFields(i players.Index, encoded []byte, entering bool) error {
	if len(encoded) == 0 {
		if v.all[i].fields == nil {
			return nil
		}
		encoded = new(fields.Set).Public()
	}
	return v.applyFields(i, encoded, !entering)
}

// ChangeFields takes changes to a player's fields.
func (v *Players) ChangeFields(i players.Index, encoded []byte) error {
	if !v.all[i].shown {
		return nil
	}
	return v.applyFields(i, encoded, true)
}

func (v *Players) applyFields(i players.Index, encoded []byte, announce bool) (err error) {
	p := &v.all[i]
	if p.fields == nil {
		p.fields = new(fields.Set)
	}
	if v.changed, err = p.fields.Apply(encoded, v.changed[:0]); announce {
		v.events.FieldsChanged(v.table.ID(i), p.fields, v.changed...)
	}
	return err
}

// Shown reports whether the game can draw the player.
func (p *Player) Shown() bool { return p.shown }

// Team is the group that the server has put the player in.
func (p *Player) Team() game.Team { return p.team }

// Updates counts the states that have come since it entered the view.
func (p *Player) Updates() uint32 { return p.updates }

// Track is what it is drawn by.
func (p *Player) Track() *predict.Track { return &p.track }

// Fields is nil if it has none.
func (p *Player) Fields() *fields.Set { return p.fields }

// Stamp is that of its newest state.
func (p *Player) Stamp() wire.Stamp { return p.stamp }

// Teleports is the count in its newest state.
func (p *Player) Teleports() wire.Teleports { return p.teleports }

// Sampled is when its newest first-hand state was true.
func (p *Player) Sampled() time.Duration { return p.sampled }

// Uncertainty is how far off its picture may well be, in metres. A picture that rests
// on another player's word is never taken for a close one.
func (p *Player) Uncertainty(now time.Duration) float64 {
	const secondHand = 1.5
	if p.track.Sampled() > p.sampled {
		return max(p.track.Uncertainty(now), secondHand)
	}
	return p.track.Uncertainty(now)
}

// HeardAt is when its newest state came.
func (p *Player) HeardAt() time.Duration { return p.heardAt }

// Gap is the mean time between its states, in seconds, or zero before the second.
func (p *Player) Gap() float32 { return p.gap }

// Hz is the rate at which its states have been arriving.
func (p *Player) Hz(now time.Duration) float64 {
	if p.gap == 0 {
		return 0
	}
	return 1 / max(float64(p.gap), (now-p.heardAt).Seconds()/2)
}
