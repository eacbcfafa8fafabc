package scenario

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

const samplePath = "../../../testdata/scenarios/v1.scenario"

func sample(t testing.TB) string {
	data, err := os.ReadFile(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r", "")
}

func withoutLines(s *Scenario) *Scenario {
	s.playersLine, s.warnings = 0, nil
	for i := range s.Groups {
		s.Groups[i].lines = nil
	}
	return s
}

func TestVersion1OpensHoweverItIsSaved(t *testing.T) {
	whole := Amount{1, true}
	want := &Scenario{Players: 40, Groups: []Group{
		{Name: "boss", Players: &Amount{Value: 1}, X: Amount{Value: 20}, Y: Amount{Value: -12.5}},
		{
			Name: "raiders", Players: &Amount{0.75, true}, X: Amount{-0.25, true}, Width: Amount{0.1, true}, Height: Amount{0.5, true},
			Wait: new(2 * time.Second), Pace: 1, DriftX: 1.5, DriftY: 0.25, Target: "boss", Face: true, Stay: 30 * time.Second, Crash: 0.2,
		},
		{Name: "scouts", Width: whole, Height: whole, Pace: 1.5, Target: "raiders", Retarget: 4 * time.Second, Teleport: 20 * time.Second, Private: true},
	}}
	text := sample(t)
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	for name, variant := range map[string]string{
		"as written":      text,
		"Windows":         "\ufeff" + swap("\n", "\r\n"),
		"no equals signs": swap(" = ", " "),
		"capitals":        strings.ToUpper(text),
		"decimal commas":  swap("12.5", "12,5", "1.5", "1,5", "0.25", "0,25"),
		"colons":          swap(" = ", ":\t"),
		"title":           "My raid\n\n" + text,
		"word processor":  swap("-", "−", " m", "\u00a0m", "= boss", "= “boss”", "%", " %"),
		"comments":        swap("\n", " ; why\n", "[", "  [ "),
		"other spelling":  swap("drift_x", "Drift X", "drift_y", "drift-y", "30s", "0,5 min", "yes", "true", "= 40", "= 40.0"),
	} {
		if got, err := parse(variant); err != nil || !reflect.DeepEqual(withoutLines(got), want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	const top = "version = 1\n[a]\n"
	for text, want := range map[string]string{
		"":                               `line 1: "version = 1" is missing`,
		"\nversion 2\n[a]":               "line 2: version: this release reads up to version 1",
		"version = 1\nplayers many\n[a]": `line 2: players: "many" is not a whole number`,
		"version = 2\n[a]\nnew = 1":      "line 1: version: this release reads up to version 1",
		"version = 1":                    "line 1: there is no group",
		"version = 1\nx = 1":             "line 2: x: only version and players",
		"version = 1\n[a":                "line 2: a group's header",
		top + "x = 1,500":                `line 3: x: "1,500" is ambiguous: write 1500 or 1.500`,
		top + "x = NaN":                  `line 3: x: "nan" is not a number`,
		top + "x = 3 ft":                 "is not in m, km or %",
		top + "width = -1":               "line 3: width:",
		top + "x =":                      "line 3: x has no value",
		top + "x = 1\nX = 2":             "line 4: x was already set on line 3",
		top + "colour = red":             "line 3: colour: a group has no such key",
		top + "stay = 30":                "is not a time with a unit",
		top + "stay = 0s":                "is not from 1s",
		top + "stay = 1m\ncrash = 0.5":   "line 4: crash: \"0.5\" is not a percentage",
		top + "crash = 5%":               "line 3: crash means nothing without stay",
		top + "target = b":               `line 3: target: there is no group "b"`,
		top + "players = 2.5":            "is not a whole number",
		top + "face":                     "line 3: \"face\" is neither",
		top + "[A]":                      `line 3: there is already a group "a", on line 2`,
		top + "[b]":                      `line 3: groups "a" and "b" both take the rest`,

		top + "players = 60%\n[b]\nplayers = 41%": "line 5: players: the groups add up to more than 100%",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestSizesUseEveryPlayer(t *testing.T) {
	for _, name := range append(Names(), samplePath) {
		s, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, n := range []int{2, 3, 511} {
			sizes, err := s.Sizes(n)
			sum := 0
			for _, size := range sizes {
				sum += size
			}
			if w := s.Warnings(sizes, 100); n == 511 && len(w) > 0 {
				t.Error(w)
			}
			if err != nil || sum != n || slices.Min(sizes) < 0 {
				t.Errorf("%s with %d players: %v, %v", name, n, sizes, err)
			}
		}
	}
	fixed, err := parse("version=1\n[a]\nplayers=1,000\n[b]\nplayers=5")
	if err != nil || fixed.Players != 1005 {
		t.Fatalf("got %+v, %v", fixed, err)
	}
	for _, n := range []int{1004, 1006} {
		if _, err := fixed.Sizes(n); err == nil || !strings.Contains(err.Error(), "line 5") {
			t.Errorf("%d players in 1005 places: %v", n, err)
		}
	}
	if _, err := Load("crowds"); !errors.Is(err, ErrUnknown) {
		t.Errorf("got %v", err)
	}
}

func TestWhatWillNotHappenAsWrittenIsWarnedOf(t *testing.T) {
	const top = "version = 1\n[a]\n"
	for _, c := range []struct {
		text    string
		players int
		warning string
	}{
		{"players 20\nversion = 1\n[a]", 20, `line 1: "players 20" is read as "players = 20"`},
		{"version 1\n[a]", 0, `line 1: "version 1" is read as`},
		{"Version 2\nversion = 1\n[a]", 0, `line 1: "version 2" is taken for a title`},
		{"plyers 20\nversion = 1\n[a]", 0, `line 1: "plyers 20" is taken for a title`},
		{"My raid\n" + top + "x = 25%\nwidth = 50%", 0, ""},
		{top + "width = 0\nx = 5 km", 0, `line 4: group "a" spans x from 5000.0 to 5000.0 m, but the arena ends at ±50.0 m`},
		{top + "height = 101", 0, `line 3: group "a" spans y`},
		{top + "[b]\nplayers = 0%", 0, `line 4: group "b" has no players`},
		{top + "[b]\nplayers = 100%", 0, `line 2: group "a" has no players`},
		{top + "[b]\nplayers = 1\ntarget = b", 0, `line 5: the only player of group "b"`},
	} {
		s, err := parse(c.text)
		if err != nil {
			t.Fatalf("%q: %v", c.text, err)
		}
		sizes, err := s.Sizes(20)
		if err != nil {
			t.Fatalf("%q: %v", c.text, err)
		}
		if got := strings.Join(s.Warnings(sizes, 100), "\n"); s.Players != c.players || !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
			t.Errorf("%q: %d players, and %q", c.text, s.Players, got)
		}
	}
}

func TestAScenarioOfOnePlayerNamesItsLine(t *testing.T) {
	s, err := parse("version = 1\n[a]\nplayers = 1")
	if err != nil {
		t.Fatal(err)
	}
	if err := s.CheckPlayers(); err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample(f)))
	f.Add([]byte("version: 1\n[a]\nx=1e6\npace=2000%\ndrift x=-500\nwait=1000h"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := parse(string(data))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Errorf("no line is named: %v", err)
			}
			return
		}
		stage := testStage(nil)
		for i := range s.Groups {
			if state := stage.NewActor(&s.Groups[i], i, 0).At(time.Second); state.Validate() != nil {
				t.Errorf("group %+v gives %+v", s.Groups[i], state)
			}
		}
	})
}
