package rendezvous

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throngnet/throng/internal/fields"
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
	rules[fields.SpeedLimit] = fields.Rule{ServerOnly: true}
	return rules, append(readOnly, fields.SpeedLimit)
}

func checkFieldRules(cfg map[string]FieldRule) error {
	rules, _ := rulesOf(cfg)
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
