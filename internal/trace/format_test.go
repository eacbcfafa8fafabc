package trace

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

// jog is a player who runs in a circle at 5 m/s and bobs up and down, written in
// a space, with so many units of time to the second and of angle to the radian.
func jog(rows int, space predict.Space, perSecond, perRadian float64) string {
	var b strings.Builder
	for i := range rows {
		t := float64(i) / 32
		sin, cos := math.Sincos(t / 2)
		s := space.FromState(predict.State{Pos: predict.Vec3{X: 10 * cos, Y: 10 * sin, Z: 0.1 * math.Sin(5*t)}, Yaw: wrap(t/2 + 1)})
		fmt.Fprintf(&b, "%v,%v,%v,%v,%v\n", t*perSecond, s.Pos.X, s.Pos.Y, s.Pos.Z, s.Yaw*perRadian)
	}
	return "t,x,y,z,yaw\n" + b.String()
}

func parseIn(t *testing.T, text, words string) ([]Track, string) {
	t.Helper()
	format, err := ParseFormat(words)
	if err != nil {
		t.Fatal(err)
	}
	tracks, w, err := parse(text, format)
	if err != nil {
		t.Fatal(err)
	}
	return tracks, strings.Join(w, "\n")
}

func TestOtherAxesAndUnitsAreWarnedOfUntilNamed(t *testing.T) {
	const rows = 400
	want, warned := parseIn(t, jog(rows, predict.Space{}, 1, 1/degree), "")
	if warned != "" {
		t.Errorf("the standard format: %s", warned)
	}
	for _, c := range []struct{ words, text, warning string }{
		{"unity", jog(rows, predict.Space{Axes: predict.YUpLeft}, 1, 1/degree), "if y is up"},
		{"Y up", jog(rows, predict.Space{Axes: predict.YUp}, 1, 1/degree), "if y is up"},
		{"ms", jog(rows, predict.Space{}, 1000, 1/degree), "if t is in milliseconds"},
		{"unreal, cm", jog(rows, predict.Space{Axes: predict.ZUpLeft, Unit: predict.Centimetre}, 1, 1/degree), "move at 501 m/s"},
		{"cm ms", jog(rows, predict.Space{Unit: predict.Centimetre}, 1000, 1/degree), "rows are 31.2 s apart"},
		{"rad", jog(rows, predict.Space{}, 1, 1), "if angles are in radians"},
	} {
		if _, warned := parseIn(t, c.text, ""); !strings.Contains(warned, c.warning) {
			t.Errorf("%s, not named: %q", c.words, warned)
		}
		for text, words := range map[string]string{c.text: c.words, "# Format: " + c.words + "\n" + c.text: ""} {
			got, warned := parseIn(t, text, words)
			if checkTracks(t, got, want); warned != "" {
				t.Errorf("%s, named: %s", c.words, warned)
			}
		}
	}
}

func TestAWrongOrIdleFormatIsWarnedOf(t *testing.T) {
	text := jog(400, predict.Space{}, 1, 1/degree)
	for _, c := range []struct{ text, words, warning string }{
		{text, "unity", "if z is up"},
		{text, "ms", "if lengths are in another unit"},
		{"# units: m\n" + text, "cm", `"cm" is ignored, since the file says "m"`},
		{strings.Replace(text, "t,", "t (s),", 1), "ms", "line 1: t is read in s, as the header says"},
		{"Match 3\nUnits: x in metres\n" + text, "", `line 2 is ignored: "x" names neither`},
		{"t,x,y\n0,1,1\n1,1,1", "", "nobody in it moves"},
	} {
		if _, warned := parseIn(t, c.text, c.words); !strings.Contains(warned, c.warning) {
			t.Errorf("got %q, want %s", warned, c.warning)
		}
	}
	for _, words := range []string{"furlongs", "unity godot", "cm, m"} {
		if _, err := ParseFormat(words); err == nil {
			t.Errorf("%q was taken for a format", words)
		}
	}
}

func TestAYUpTraceNeedsNoHeight(t *testing.T) {
	got, _ := parseIn(t, "t,x,z,pitch\n0,0,0,30\n1,0,2,30", "unity pitch-down")
	checkTracks(t, got, []Track{{Samples: []Sample{{0, predict.Vec3{}, 0, -30 * degree}, {time.Second, predict.Vec3{X: 2}, 0, -30 * degree}}}})
}

func TestReadingTakesMemoryInProportion(t *testing.T) {
	const rows = 50_000
	text := jog(rows, predict.Space{}, 1, 1/degree)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	parseIn(t, text, "")
	runtime.ReadMemStats(&after)
	// A row is 56 bytes, and 64 more while it is among those that are judged.
	if perRow := (after.TotalAlloc - before.TotalAlloc) / rows; perRow > 130 {
		t.Errorf("%d bytes were allocated for each row", perRow)
	}
}
