package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/throngnet/throng/internal/textfile"
)

const (
	maxGroups = 1000
	maxLength = 1e6 // metres
	maxDrift  = 500 // metres a second
	maxPace   = 20
)

var groupKeys = map[string]func(g *Group, value string) error{
	"players": func(g *Group, v string) error {
		if v == "rest" {
			return nil
		}
		g.Players = new(Amount)
		if strings.HasSuffix(v, "%") {
			g.Players.Relative = true
			return set(&g.Players.Value)(share(v, 1))
		}
		n, err := count(v)
		g.Players.Value = float64(n)
		return err
	},
	"x":        func(g *Group, v string) error { return set(&g.X)(length(v, -1)) },
	"y":        func(g *Group, v string) error { return set(&g.Y)(length(v, -1)) },
	"width":    func(g *Group, v string) error { return set(&g.Width)(length(v, 0)) },
	"height":   func(g *Group, v string) error { return set(&g.Height)(length(v, 0)) },
	"wait":     func(g *Group, v string) error { g.Wait = new(time.Duration); return set(g.Wait)(duration(v, 0)) },
	"pace":     func(g *Group, v string) error { return set(&g.Pace)(share(v, maxPace)) },
	"drift_x":  func(g *Group, v string) error { return set(&g.DriftX)(speed(v)) },
	"drift_y":  func(g *Group, v string) error { return set(&g.DriftY)(speed(v)) },
	"target":   func(g *Group, v string) error { g.Target = v; return nil },
	"retarget": func(g *Group, v string) error { return set(&g.Retarget)(duration(v, 100*time.Millisecond)) },
	"face":     func(g *Group, v string) error { return set(&g.Face)(yesNo(v)) },
	"stay":     func(g *Group, v string) error { return set(&g.Stay)(duration(v, time.Second)) },
	"crash":    func(g *Group, v string) error { return set(&g.Crash)(share(v, 1)) },
	"teleport": func(g *Group, v string) error { return set(&g.Teleport)(duration(v, time.Second)) },
	"private":  func(g *Group, v string) error { return set(&g.Private)(yesNo(v)) },
}

// needs names the keys that mean nothing without another.
var needs = [][2]string{{"retarget", "target"}, {"face", "target"}, {"crash", "stay"}}

func set[T any](field *T) func(T, error) error {
	return func(value T, err error) error { *field = value; return err }
}

type parser struct {
	scenario  Scenario
	versioned bool
	top       map[string]int   // the line of each key above the groups
	lines     []map[string]int // the same for each group, with its header under ""
}

// Parse reads a scenario as people and their editors save it. An error names
// the line and the cause.
func Parse(data []byte) (*Scenario, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	p := parser{top: map[string]int{}}
	for i, line := range strings.Split(text, "\n") {
		if err := p.line(i+1, tidy(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	return &p.scenario, nil
}

var typography = strings.NewReplacer("−", "-", "–", "-", "“", `"`, "”", `"`, "‘", "'", "’", "'", "\u200b", "", "\ufeff", "")

// tidy drops a line's comment, letter case and spare spaces.
func tidy(line string) string {
	line = typography.Replace(line)
	for _, mark := range []string{"#", ";", "//"} {
		line, _, _ = strings.Cut(line, mark)
	}
	return strings.ToLower(strings.Join(strings.Fields(line), " "))
}

func (p *parser) line(number int, line string) error {
	if line == "" {
		return nil
	}
	if name, ok := strings.CutPrefix(line, "["); ok {
		return p.openGroup(number, name)
	}
	at := strings.IndexAny(line, "=:")
	if at < 0 {
		if len(p.top) == 0 && len(p.lines) == 0 {
			return nil // a title
		}
		return fmt.Errorf(`%q is neither "key = value" nor "[group]"`, line)
	}
	key := strings.NewReplacer(" ", "_", "-", "_").Replace(strings.TrimSpace(line[:at]))
	value := strings.Trim(line[at+1:], ` "'`)
	seen := p.top
	if len(p.lines) > 0 {
		seen = p.lines[len(p.lines)-1]
	}
	switch {
	case key == "":
		return fmt.Errorf("%q has no key", line)
	case value == "":
		return fmt.Errorf("%s has no value", key)
	case seen[key] != 0:
		return fmt.Errorf("%s was already set on line %d", key, seen[key])
	}
	seen[key] = number
	if err := p.assign(key, value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func (p *parser) assign(key, value string) error {
	if groups := p.scenario.Groups; len(groups) > 0 {
		assign := groupKeys[key]
		if assign == nil {
			return fmt.Errorf("a group has no such key, only %s", strings.Join(slices.Sorted(maps.Keys(groupKeys)), ", "))
		}
		return assign(&groups[len(groups)-1], value)
	}
	switch key {
	case "version":
		v, err := count(value)
		if err == nil && v > Version {
			err = fmt.Errorf("this release reads up to version %d, not %d", Version, v)
		}
		p.versioned = true
		return err
	case "players":
		return set(&p.scenario.Players)(count(value))
	}
	return errors.New("only version and players come before the first [group]")
}

func (p *parser) openGroup(number int, header string) error {
	name, closed := strings.CutSuffix(header, "]")
	name = strings.Trim(name, ` "'`)
	if !closed || name == "" {
		return errors.New(`a group's header is its name in brackets, such as "[crowd]"`)
	}
	if i := p.scenario.GroupIndex(name); i >= 0 {
		return fmt.Errorf("there is already a group %q, on line %d", name, p.lines[i][""])
	}
	if len(p.lines) == maxGroups {
		return fmt.Errorf("more than %d groups", maxGroups)
	}
	whole := Amount{Value: 1, Relative: true}
	p.scenario.Groups = append(p.scenario.Groups, Group{Name: name, Width: whole, Height: whole, Pace: 1})
	p.lines = append(p.lines, map[string]int{"": number})
	return nil
}

// check looks at what no single line can show.
func (p *parser) check() error {
	s := &p.scenario
	if !p.versioned {
		return fmt.Errorf(`"version = %d" is missing from the top`, Version)
	}
	if len(s.Groups) == 0 {
		return errors.New(`there is no group: add one, such as "[crowd]"`)
	}
	rest, shares, fixed, allFixed := "", 0.0, 0, true
	for i, g := range s.Groups {
		lines := p.lines[i]
		for _, pair := range needs {
			if lines[pair[0]] != 0 && lines[pair[1]] == 0 {
				return fmt.Errorf("line %d: %s means nothing without %s", lines[pair[0]], pair[0], pair[1])
			}
		}
		if g.Target != "" && s.GroupIndex(g.Target) < 0 {
			return fmt.Errorf("line %d: target: there is no group %q", lines["target"], g.Target)
		}
		switch {
		case g.Players == nil && rest != "":
			return fmt.Errorf("line %d: groups %q and %q both take the rest of the players: give one a number or a percentage", lines[""], rest, g.Name)
		case g.Players == nil:
			rest, allFixed = g.Name, false
		case g.Players.Relative:
			if shares, allFixed = shares+g.Players.Value, false; shares > 1+1e-9 {
				return fmt.Errorf("line %d: players: the groups add up to more than 100%%", lines["players"])
			}
		default:
			fixed += int(g.Players.Value)
		}
	}
	if allFixed && s.Players == 0 {
		s.Players = fixed
	}
	return nil
}
