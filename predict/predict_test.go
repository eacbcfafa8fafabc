package predict

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"
)

func near(a, b Vec3) bool { return a.Sub(b).Len() < 1e-5 }

func TestAxesMatchTheirEngines(t *testing.T) {
	for axes, want := range map[Axes]struct{ ahead, quarter, up, left Vec3 }{
		ZUp:     {Vec3{X: 1}, Vec3{Y: 1}, Vec3{Z: 1}, Vec3{Y: 1}},
		ZUpLeft: {Vec3{X: 1}, Vec3{Y: 1}, Vec3{Z: 1}, Vec3{Y: -1}},
		YUp:     {Vec3{Z: -1}, Vec3{X: -1}, Vec3{Y: 1}, Vec3{X: -1}},
		YUpLeft: {Vec3{Z: 1}, Vec3{X: 1}, Vec3{Y: 1}, Vec3{X: -1}},
		Screen:  {Vec3{X: 1}, Vec3{Y: 1}, Vec3{Z: 1}, Vec3{Y: -1}},
	} {
		s := Space{Axes: axes}
		if !near(s.Facing(0, 0), want.ahead) || !near(s.Facing(math.Pi/2, 0), want.quarter) ||
			!near(s.Facing(1, math.Pi/2), want.up) || !near(s.FromVec(Vec3{Y: 1}), want.left) {
			t.Errorf("axes %d do not match %+v", axes, want)
		}

		s.Unit = Centimetre
		game := State{Pos: Vec3{100, 200, -300}, Vel: s.Facing(0.7, 0.2).Scale(100), Yaw: 0.7, Pitch: 0.2, Flags: 5}
		standard := s.ToState(game)
		if !near(standard.Vel, Space{}.Facing(standard.Yaw, standard.Pitch)) {
			t.Errorf("axes %d: running where it faces became %+v", axes, standard)
		}
		if back := s.FromState(standard); !near(back.Pos, game.Pos) || !near(back.Vel, game.Vel) || back.Yaw != game.Yaw || back.Flags != 5 {
			t.Errorf("axes %d: %+v came back as %+v", axes, game, back)
		}
	}
}

func TestBadSpacesAreNamed(t *testing.T) {
	for s, want := range map[Space]string{{Axes: 5}: "Axes", {Unit: -1}: "Unit", {Unit: math.NaN()}: "NaN", {Unit: math.Inf(1)}: "Inf"} {
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func TestBadStatesAreNamed(t *testing.T) {
	for want, s := range map[string]State{
		"Pos.Y": {Pos: Vec3{Y: math.NaN()}}, "Pos.X": {Pos: Vec3{X: -MaxCoordinate - 1}},
		"Vel.Z": {Vel: Vec3{Z: MaxSpeed + 1}}, "Yaw": {Yaw: math.Inf(-1)}, "Pitch": {Pitch: math.NaN()},
	} {
		if err := s.Validate(); !errors.Is(err, ErrInvalidState) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	if _, err := NewExtra(make([]byte, MaxExtra+1)); !errors.Is(err, ErrInvalidState) {
		t.Errorf("too many extra bytes: %v", err)
	}
}

func TestStateSurvivesJSON(t *testing.T) {
	extra, _ := NewExtra([]byte{0, 1, 255})
	want, got := State{Pos: Vec3{X: 1.5}, Flags: 3, Extra: extra}, State{}
	text, _ := json.Marshal(want)
	if err := json.Unmarshal(text, &got); err != nil || got != want {
		t.Errorf("%s came back as %+v, %v", text, got, err)
	}
	for _, bad := range []string{"0", "zz", strings.Repeat("00", MaxExtra+1)} {
		if err := got.Extra.UnmarshalText([]byte(bad)); !errors.Is(err, ErrInvalidState) || got != want {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestBuiltinText(t *testing.T) {
	for _, want := range []Builtin{Auto, Linear, Hold} {
		text, _ := want.MarshalText()
		got := Builtin(9)
		if err := got.UnmarshalText([]byte(strings.ToUpper(string(text)))); err != nil || got != want {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
	}
	if err := new(Builtin).UnmarshalText([]byte("kalman")); err == nil || !strings.Contains(err.Error(), `"kalman"`) {
		t.Errorf("got %v", err)
	}
}

// The vectors were worked out from docs/protocol/prediction.md, not by this code.
func TestHintsMatchTheVectors(t *testing.T) {
	text, err := os.ReadFile("../testdata/wire/hints.txt")
	if err != nil {
		t.Fatal(err)
	}
	seen := map[Hint]bool{}
	for line := range strings.Lines(string(text)) {
		if line[0] == '#' {
			continue
		}
		var hint Hint
		var seconds float64
		var want State
		if _, err := fmt.Sscan(line, &hint, &seconds, &want.Pos.X, &want.Pos.Z, &want.Vel.X, &want.Vel.Z); err != nil {
			t.Fatal(err)
		}
		got := Auto.Predict(State{Vel: Vec3{X: 1, Z: 1}}, hint, time.Duration(seconds*float64(time.Second)))
		if seen[hint] = true; !near(got.Pos, want.Pos) || !near(got.Vel, want.Vel) {
			t.Errorf("hint %d after %v s: %v at %v", hint, seconds, got.Pos, got.Vel)
		}
	}
	if len(seen) != Hints {
		t.Errorf("vectors for %d hints", len(seen))
	}
}
