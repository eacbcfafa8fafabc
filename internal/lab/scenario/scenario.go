// Package scenario says who is in a swarm and what they do. The built-in
// scenarios are files of the same format that people write.
package scenario

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/throngnet/throng/internal/textfile"
)

// Version is the newest version of the file format.
const Version = 1

// MaxPlayers bounds a swarm, at a size beyond what one machine can run.
const MaxPlayers = 100_000

const maxFileSize = 16 * textfile.MiB

// Scenario is a set of groups in one square arena.
type Scenario struct {
	Name string
	// Players is the swarm's size unless the caller chooses one, or zero.
	Players int
	Groups  []Group

	playersLine int
	warnings    []remark
}

// remark is some text that belongs to a line of the file.
type remark struct {
	line int
	text string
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

	lines map[string]int // of each key, with the group's header under ""
}

// line finds the first of the keys that the group sets, or else its header.
func (g *Group) line(keys ...string) int {
	for _, key := range keys {
		if n := g.lines[key]; n != 0 {
			return n
		}
	}
	return g.lines[""]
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
	text, err := read(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w %q: there is no such file, and the built-in ones are %s", ErrUnknown, nameOrPath, strings.Join(Names(), ", "))
	}
	if err != nil {
		return nil, fmt.Errorf("scenario: %w", err)
	}
	s, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("scenario %s: %w", nameOrPath, err)
	}
	s.Name = nameOrPath
	return s, nil
}

func read(nameOrPath string) (string, error) {
	if !slices.Contains(Names(), nameOrPath) {
		return textfile.Read(nameOrPath, maxFileSize)
	}
	data, err := builtin.ReadFile("builtin/" + nameOrPath + ".scenario")
	return string(data), err
}

// GroupIndex finds a group by name, or returns -1.
func (s *Scenario) GroupIndex(name string) int {
	return slices.IndexFunc(s.Groups, func(g Group) bool { return g.Name == name })
}
