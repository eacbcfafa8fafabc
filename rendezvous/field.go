package rendezvous

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/tiers"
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
	// Interval is the least time, up to a minute, between two changes of the field that
	// are sent to a viewer. Changes in between are merged, and the latest value is
	// always sent in the end. Zero sends each change at once.
	Interval time.Duration
	// Radius, in the game's units, limits the Interval to distant viewers. Those within
	// it, and those who target the owner or have it in tier 0 or 1, get each change at
	// once. With a Radius, an Interval of zero means 8 s. A room's rules may have up to
	// 7 different pairs of Interval and Radius.
	Radius float64
	// Roster lets everyone who has the roster read the field, whether its owner is
	// in view or not, and whatever [Hooks.CanSee] says: a name, or a score.
	Roster bool
}

// maxRules keeps the names of read-only fields within a joiner's first batch.
const maxRules = fields.MaxFields

// pace returns how a rule holds changes back, with the radius in the game's units.
func (r *FieldRule) pace() room.Pace {
	if r.Radius > 0 && r.Interval == 0 {
		return room.Pace{Radius: r.Radius, Interval: tiers.Distant.Period()}
	}
	return room.Pace{Radius: r.Radius, Interval: r.Interval}
}

// rulesOf also returns the paces that the rules refer to by number.
func rulesOf(cfg map[string]FieldRule) (rules fields.Rules, readOnly []string, paces []room.Pace) {
	paces = []room.Pace{{}}
	rules = make(fields.Rules, len(cfg))
	for _, name := range slices.Sorted(maps.Keys(cfg)) {
		r := cfg[name]
		if !slices.Contains(paces, r.pace()) {
			paces = append(paces, r.pace())
		}
		rules[name] = fields.Rule{
			Audience: fields.Audience(r.Audience), ServerOnly: r.ServerOnly, AddOnly: r.AddOnly, Listed: r.Roster,
			Pace: fields.Pace(min(slices.Index(paces, r.pace()), fields.Paces)),
		}
		if r.ServerOnly {
			readOnly = append(readOnly, name)
		}
	}
	rules[fields.SpeedLimit] = fields.Rule{ServerOnly: true}
	rules[fields.Important] = fields.Rule{ServerOnly: true}
	return rules, append(readOnly, fields.SpeedLimit, fields.Important), paces
}

func checkFieldRules(cfg map[string]FieldRule) error {
	for _, name := range slices.Sorted(maps.Keys(cfg)) {
		what := fmt.Sprintf("Room.Fields[%q]", name)
		if err := cmp.Or(within(what+".Radius", cfg[name].Radius, 0, 1e9), within(what+".Interval, in seconds", cfg[name].Interval.Seconds(), 0, 60)); err != nil {
			return err
		}
	}
	rules, _, _ := rulesOf(cfg)
	if err := rules.Validate(); err != nil {
		return invalidf("Room.Fields", "%w", err)
	}
	return within("the number of Room.Fields", float64(len(cfg)), 0, maxRules)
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
