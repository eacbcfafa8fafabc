package fields

import (
	"fmt"
	"maps"
	"slices"
)

// Audience is who may see a field. It also describes a viewer, who sees the
// fields of its own audience and of every wider one.
type Audience uint8

// The audiences, from the widest to the narrowest.
const (
	All   Audience = iota // every viewer
	Team                  // the owner and its team
	Owner                 // the owner alone; as a viewer, also the server
)

// String gives "all", "team" or "owner".
func (a Audience) String() string {
	if a > Owner {
		return fmt.Sprintf("Audience(%d)", uint8(a))
	}
	return [...]string{"all", "team", "owner"}[a]
}

// Rule says who sees a field and who writes it. The zero value is a field that
// its owner writes and everybody sees.
type Rule struct {
	Audience Audience
	// ServerOnly refuses writes by the owner.
	ServerOnly bool
	// AddOnly sends the field when a viewer first sees its owner, and keeps
	// later changes from viewers who have it.
	AddOnly bool
	// Listed shows the field to everyone who has the roster.
	Listed bool
	Pace   Pace
}

// Pace numbers the groups of fields whose changes a sender may hold back together.
// Those of pace zero are never held back.
type Pace uint8

// Paces is how many there can be.
const Paces = 8

// shows reports whether a whole encoding for viewer holds the field.
func (r Rule) shows(viewer Audience) bool { return r.Audience <= viewer }

// updates reports whether viewer is told when the field changes.
func (r Rule) updates(viewer Audience) bool {
	return r.shows(viewer) && (!r.AddOnly || viewer == Owner)
}

// Rules gives fields their rules by name. Other names have the zero [Rule].
type Rules map[string]Rule

// Validate names the first rule that cannot be followed.
func (rs Rules) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(rs)) {
		if err := CheckName(name); err != nil {
			return err
		}
		if a := rs[name].Audience; a > Owner {
			return fmt.Errorf("field %q has the audience %d, which is not all, team or owner", name, a)
		}
		switch r := rs[name]; {
		case r.Listed && (r.Audience != All || r.AddOnly):
			return fmt.Errorf("field %q is on the roster, so it cannot have a narrower audience or be add-only", name)
		case r.Pace != 0 && r.AddOnly:
			return fmt.Errorf("field %q is add-only, so it has no changes for a radius or an interval to hold back", name)
		case r.Pace >= Paces:
			return fmt.Errorf("field %q: the rules have more than %d different pairs of radius and interval", name, Paces-1)
		}
	}
	return nil
}
