package scenario

import (
	"cmp"
	"fmt"
	"math"
)

// Sizes shares n players out among the groups. Numbers are served first, and
// percentages are of what those leave.
func (s *Scenario) Sizes(n int) ([]int, error) {
	sizes, left, rest, overflow := make([]int, len(s.Groups)), n, -1, 0
	for i, g := range s.Groups {
		if g.Players == nil {
			rest = i
		} else if !g.Players.Relative {
			sizes[i] = int(g.Players.Value)
			if left -= sizes[i]; left < 0 {
				overflow = cmp.Or(overflow, g.line("players"))
			}
		}
	}
	if left < 0 {
		return nil, s.errorf(overflow, "the groups need at least %d players, not %d", n-left, n)
	}
	// Rounding the running sum makes shares that add up to 100% use everyone.
	share, given := 0.0, 0
	for i, g := range s.Groups {
		if g.Players != nil && g.Players.Relative {
			share += g.Players.Value
			sizes[i] = min(int(math.Round(share*float64(left))), left) - given
			given += sizes[i]
		}
	}
	if left -= given; rest >= 0 {
		sizes[rest] = left
	} else if left > 0 {
		return nil, s.errorf(s.Groups[len(s.Groups)-1].line("players"), `the groups have places for %d of the %d players: give one "players = rest"`, n-left, n)
	}
	return sizes, nil
}

// CheckPlayers says whether the scenario's own number of players, if any, can be run.
func (s *Scenario) CheckPlayers() error {
	if s.Players == 1 || s.Players > MaxPlayers {
		return s.errorf(s.playersLine, "players is %d in all, and must be from 2 to %d", s.Players, MaxPlayers)
	}
	return nil
}

// Warnings lists what will not happen as the file seems to mean, with groups of
// these sizes in an arena of this side.
func (s *Scenario) Warnings(sizes []int, side float64) (list []string) {
	warn := func(line int, format string, args ...any) {
		list = append(list, s.errorf(line, format, args...).Error())
	}
	for _, w := range s.warnings {
		warn(w.line, "%s", w.text)
	}
	for i, g := range s.Groups {
		if sizes[i] == 0 {
			warn(g.line("players"), "group %q has no players", g.Name)
			continue
		}
		if s.GroupIndex(g.Target) == i && sizes[i] == 1 {
			warn(g.line("target"), "the only player of group %q has nobody to target", g.Name)
		}
		for _, span := range []struct {
			axis, extent string
			centre, size Amount
		}{{"x", "width", g.X, g.Width}, {"y", "height", g.Y, g.Height}} {
			centre, half := span.centre.Of(side), span.size.Of(side)/2
			if math.Abs(centre)+half > side/2*(1+1e-9) {
				warn(g.line(span.axis, span.extent), "group %q spans %s from %.1f to %.1f m, but the arena ends at ±%.1f m: those outside are mirrored into it",
					g.Name, span.axis, centre-half, centre+half, side/2)
			}
		}
	}
	return list
}

func (s *Scenario) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("scenario %s: line %d: %s", s.Name, line, fmt.Sprintf(format, args...))
}
