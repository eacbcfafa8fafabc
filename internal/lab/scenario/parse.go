package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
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
	scenario Scenario
	top      map[string]int // the line of each key above the groups
	titles   []remark       // the lines above the first key
}

// parse reads a scenario as people and their editors write it. An error names
// the line and the cause.
func parse(text string) (*Scenario, error) {
	p, number := parser{top: map[string]int{}}, 0
	for line := range strings.Lines(text) {
		number++
		if err := p.line(number, tidy(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := p.reviewTitles(); err != nil {
		return nil, err
	}
	if err := p.check(number); err != nil {
		return nil, err
	}
	return &p.scenario, nil
}

func (p *parser) warn(line int, format string, args ...any) {
	p.scenario.warnings = append(p.scenario.warnings, remark{line, fmt.Sprintf(format, args...)})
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
	if at := strings.IndexAny(line, "=:"); at >= 0 {
		return p.setting(number, line[:at], line[at+1:])
	}
	if len(p.top) == 0 && len(p.scenario.Groups) == 0 {
		p.titles = append(p.titles, remark{number, line})
		return nil
	}
	key, value, _ := strings.Cut(line, " ")
	if value == "" || groupKeys[key] == nil && key != "version" {
		return fmt.Errorf(`%.60q is neither "key = value" nor "[group]"`, line)
	}
	p.warn(number, `%q is read as "%s = %s"`, line, key, value)
	return p.setting(number, key, value)
}

// reviewTitles looks for settings that lack their equals sign among the titles. It
// comes last, since a file with the title "Version 2" may go on to set its version.
func (p *parser) reviewTitles() error {
	for _, title := range p.titles {
		key, value, _ := strings.Cut(title.text, " ")
		_, notCount := count(value)
		switch isTop := key == "version" || key == "players"; {
		case isTop && p.top[key] == 0 && notCount == nil:
			p.top[key] = title.line
			p.warn(title.line, `%q is read as "%s = %s"`, title.text, key, value)
			if err := p.assignTop(key, value); err != nil {
				return fmt.Errorf("line %d: %s: %w", title.line, key, err)
			}
		case isTop || groupKeys[key] != nil || notCount == nil:
			p.warn(title.line, `%.60q is taken for a title, and ignored: a setting is written "key = value"`, title.text)
		}
	}
	return nil
}

func (p *parser) setting(number int, key, value string) error {
	key = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.TrimSpace(key))
	value = strings.Trim(value, ` "'`)
	seen := p.top
	if groups := p.scenario.Groups; len(groups) > 0 {
		seen = groups[len(groups)-1].lines
	}
	switch {
	case key == "":
		return fmt.Errorf("%q has no key", value)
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
	return p.assignTop(key, value)
}

func (p *parser) assignTop(key, value string) error {
	switch key {
	case "version":
		v, err := count(value)
		if err == nil && v > Version {
			err = fmt.Errorf("this release reads up to version %d, not %d", Version, v)
		}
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
		return fmt.Errorf("there is already a group %q, on line %d", name, p.scenario.Groups[i].line())
	}
	if len(p.scenario.Groups) == maxGroups {
		return fmt.Errorf("more than %d groups", maxGroups)
	}
	whole := Amount{Value: 1, Relative: true}
	p.scenario.Groups = append(p.scenario.Groups, Group{Name: name, Width: whole, Height: whole, Pace: 1, lines: map[string]int{"": number}})
	return nil
}

// check looks at what no single line can show.
func (p *parser) check(lastLine int) error {
	s := &p.scenario
	if p.top["version"] == 0 {
		return fmt.Errorf(`line 1: "version = %d" is missing from the top`, Version)
	}
	if len(s.Groups) == 0 {
		return fmt.Errorf(`line %d: there is no group: add one, such as "[crowd]"`, lastLine)
	}
	rest, shares, fixed, allFixed := "", 0.0, 0, true
	for _, g := range s.Groups {
		lines := g.lines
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
	if s.playersLine = p.top["players"]; allFixed && s.Players == 0 {
		s.Players, s.playersLine = fixed, s.Groups[len(s.Groups)-1].line("players")
	}
	return nil
}
