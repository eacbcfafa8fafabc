// Package scenario says who is in a swarm and what they do. The built-in
// scenarios are files of the same format that people write.
package scenario

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// Version is the newest version of the file format.
const Version = 1

// MaxPlayers bounds a swarm, at a size beyond what one machine can run.
const MaxPlayers = 100_000

// Scenario is a set of groups in one square arena.
type Scenario struct {
	Name string
	// Players is the swarm's size unless the caller chooses one, or zero.
	Players int
	Groups  []Group
}

// Amount is an absolute number, or a share of a whole that is known later.
type Amount struct {
	Value    float64
	Relative bool
}

// Of resolves the amount.
func (a Amount) Of(whole float64) float64 {
	if a.Relative {
		return a.Value * whole
	}
	return a.Value
}

// Group is players who behave alike.
type Group struct {
	Name string
	// Players is nil for all whom the other groups leave over.
	Players *Amount
	// The rectangle in which they start, in metres or as shares of the arena's side.
	X, Y, Width, Height Amount
	// Wait, if set, keeps them still until so long after the warm-up.
	Wait *time.Duration
	// Pace scales how fast their own movement is played.
	Pace float64
	// DriftX and DriftY carry them along, in metres a second.
	DriftX, DriftY float64

	// Target names the group in which each has its target.
	Target string
	// Retarget is how often they choose another, or zero.
	Retarget time.Duration
	// Face turns them toward their target.
	Face bool

	// Stay is the mean time before one goes and a newcomer replaces it, or zero.
	Stay time.Duration
	// Crash is the share of those who go without saying goodbye.
	Crash float64
	// Teleport is the mean time between jumps within the rectangle, or zero.
	Teleport time.Duration
	Private  bool
}

//go:embed builtin/*.scenario
var builtin embed.FS

// Names lists the built-in scenarios.
func Names() []string {
	return []string{"crowd", "duel", "celebrity", "dogpile", "churn", "migration", "battle"}
}

// ErrUnknown is a name that is neither a built-in scenario nor a file.
var ErrUnknown = errors.New("unknown scenario")

// Load returns a built-in scenario by its name, or reads a file.
func Load(nameOrPath string) (*Scenario, error) {
	read, path := os.ReadFile, nameOrPath
	if slices.Contains(Names(), nameOrPath) {
		read, path = builtin.ReadFile, "builtin/"+nameOrPath+".scenario"
	}
	data, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w %q: there is no such file, and the built-in ones are %s", ErrUnknown, nameOrPath, strings.Join(Names(), ", "))
	}
	if err != nil {
		return nil, fmt.Errorf("scenario: %w", err)
	}
	s, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("scenario %s: %w", path, err)
	}
	s.Name = nameOrPath
	return s, nil
}

// Sizes shares n players out among the groups. Numbers are served first, and
// percentages are of what those leave.
func (s *Scenario) Sizes(n int) ([]int, error) {
	sizes, left, rest := make([]int, len(s.Groups)), n, -1
	for i, g := range s.Groups {
		if g.Players == nil {
			rest = i
		} else if !g.Players.Relative {
			sizes[i] = int(g.Players.Value)
			left -= sizes[i]
		}
	}
	if left < 0 {
		return nil, fmt.Errorf("scenario %s needs at least %d players, not %d", s.Name, n-left, n)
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
		return nil, fmt.Errorf(`scenario %s has places for %d of the %d players: give one group "players = rest"`, s.Name, n-left, n)
	}
	return sizes, nil
}

// GroupIndex finds a group by name, or returns -1.
func (s *Scenario) GroupIndex(name string) int {
	return slices.IndexFunc(s.Groups, func(g Group) bool { return g.Name == name })
}
