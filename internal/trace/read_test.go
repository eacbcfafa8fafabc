package trace

import (
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

const samplePath = "../../testdata/traces/v1.csv"

// sample is what the file at samplePath means, in this release and every later one.
var sample = []Track{
	{"0", 0, []Sample{
		{0, predict.Vec3{X: 1, Y: 2, Z: 0.5}, math.Pi / 2, -math.Pi / 4},
		{500 * time.Millisecond, predict.Vec3{X: 3, Y: 2, Z: 0.5}, 0, 0},
		{time.Second, predict.Vec3{X: 3, Y: 5, Z: 0.5}, 0, 0},
	}},
	{"1", 250 * time.Millisecond, []Sample{
		{0, predict.Vec3{X: 1234.5, Y: -20.125, Z: 1}, 170 * degree, 0},
		{500 * time.Millisecond, predict.Vec3{X: 1235.25, Y: -20.5, Z: 1}, -170 * degree, 0},
	}},
}

func sampleText(tb testing.TB) string {
	data, err := os.ReadFile(samplePath)
	if err != nil {
		tb.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r", "")
}

func mustParse(t *testing.T, text string) []Track {
	t.Helper()
	tracks, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return tracks
}

func checkTracks(t *testing.T, got, want []Track) {
	t.Helper()
	same := len(got) == len(want)
	for i := 0; same && i < len(got); i++ {
		g, w := got[i], want[i]
		same = g.ID == w.ID && g.Start == w.Start && len(g.Samples) == len(w.Samples)
		for j := 0; same && j < len(g.Samples); j++ {
			a, b := g.Samples[j], w.Samples[j]
			same = a.T == b.T && a.Pos.Sub(b.Pos).Len()+math.Abs(a.Yaw-b.Yaw)+math.Abs(a.Pitch-b.Pitch) < 1e-9
		}
	}
	if !same {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestTheSameTraceSavedInOtherWays(t *testing.T) {
	text := sampleText(t)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	head, body, _ := strings.Cut(text, "\n")
	for name, variant := range map[string]string{
		"as written":               text,
		"BOM and CRLF":             "\ufeff" + with("\n", "\r\n"),
		"tabs":                     with(",", "\t"),
		"spaces":                   with(",", "   "),
		"padded":                   with(",", " , "),
		"decimal commas":           "sep=;\n" + with(",", ";", ".", ","),
		"quoted decimal commas":    `"` + strings.TrimSuffix(with(",", `","`, ".", ",", "\n", "\"\n\""), `"`),
		"grouped thousands":        with(",", ";", "1234.5", "1.234,5", "1235.", "1\u00a0235,", ".", ","),
		"Windows-1252":             with(",", ";", "yaw", "yaw (\xb0)", "-", "\x96", "1235.", "1\xa0235,", ".", ","),
		"full-width brackets":      with("yaw", "yaw（°）"),
		"typographic minus":        with("-", "\u2212"),
		"title":                    "Match 3, by x and y\nt in seconds and both x and y in metres\n,,,\n" + text,
		"blank rows":               with("\n", "\n\n,,,,,,\n  \n# a note, or two, here\n"),
		"trailing separators":      with("\n", ",\n"),
		"NumPy header":             "# " + text,
		"other names":              "Time (s),Player_ID,Pos.X,POS_Y [m],z_m,Yaw (°),PITCH\n" + body,
		"TUM names":                "timestamp,id,tx,ty,tz,yaw,pitch\n" + body,
		"Unreal names":             "Time,Player,Location.X,Location.Y,LocationZ,Yaw,Pitch\n" + body,
		"other columns":            head + ",x_vel,time,note\n" + strings.ReplaceAll(body, "\n", ",9,9,\"a,\nb\"\n"),
		"spaces and other columns": strings.ReplaceAll(head, ",", " ") + " qx qy qz qw a b c d\n" + strings.NewReplacer(",", " ", "\n", " 0 0 0 1 2 3 4 5\n").Replace(body),
		"repeated header":          with("0.5,0,3", head+"\n0.5,0,3"),
		"repeated rows":            text + body,
		"id as a float":            with("0.5,0,3", "0.5,0.0,3"),
		"Markdown":                 "```\n|" + with(",", "|", "pitch\n", "pitch|\n|--|--|\n|", "\n", "|\n|") + "\n```",
		"unsorted, reordered, other units": "pitch,yaw,z (mm),y,x (cm),id,t (ms)\n0,190,1000,-20.5,123525,1,1700000000750\n" +
			"0,360,500,5,300,0,1700000001000\n0,0,500,2,300,0,1700000000500\n" +
			"0,170,1000,-20.125,123450,1,1700000000250\n-45,90,500,2,100,0,1700000000000",
	} {
		t.Run(name, func(t *testing.T) { checkTracks(t, mustParse(t, variant), sample) })
	}
}

func TestMissingAnglesFollowTheWayOfTravel(t *testing.T) {
	want := []Track{{Samples: []Sample{
		{0, predict.Vec3{}, math.Pi / 2, 0},
		{time.Second, predict.Vec3{Y: 1}, math.Pi / 2, 0},
		{2 * time.Second, predict.Vec3{X: 0.01, Y: 1}, math.Pi / 2, 0},
		{3 * time.Second, predict.Vec3{X: 1, Y: 1}, 0, 0},
	}}}
	checkTracks(t, mustParse(t, "t,x,y\n0,0,0\n1,0,1\n2,0.01,1\n3,1,1"), want)
	checkTracks(t, mustParse(t, "t,x,y,z,yaw,pitch\n0,0,0,,,\n1,0,1,,NaN,NA\n2,0.01,1,\n3,1,1,,,"), want)

	if got := mustParse(t, "t,x,y,yaw,pitch\n0,0,0,180,10\n1,0,1,,")[0].Samples[1]; got.Yaw != math.Pi || got.Pitch != 10*degree {
		t.Errorf("a gap did not keep the last angles: %v", got)
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                      "the file is empty",
		"0,0,1,2,3\n1,0,1,2,3":     "no header",
		"title\nt,id,x,z\n0,0,0,0": "line 2: the header has no column y",
		"timestamp x z qx qy qz qw\n0 0 0 0 0 0 1":     "line 1: the header has no column y",
		"time,position\n0,\"(1, 2, 3)\"":               "line 1: the header has no column x or y",
		"frame,px,py\n0,0,0":                           "line 1: the header has no column t or x or y",
		"# axes: unity\nt,x,y\n0,0,0":                  "line 2: the header has no column z",
		"t,x,y\n" + strings.Repeat(",", maxLineSize+1): "line 2 is longer than the limit",
		"t,x,X,y\n":                           `line 1: both "x" and "X"`,
		"t,x (furlongs),y\n":                  `line 1: column "x (furlongs)": unknown unit`,
		"t,x,y\n\n":                           "line 1: no rows",
		"t,x,y\n0,1,5,2,5":                    "line 2: 5 values, but the header on line 1 has 3 columns: with decimal commas",
		"t,x,y,z\n0,0,0,0\n1,0,0":             "line 3: the row ends before its z",
		"t,x,y,z\n0,0,0,0\n1,0,0,":            "line 3: z is empty",
		"t,id,x,y\n0,,0,0":                    "line 2: id is empty",
		"t,x,y\n0,NaN,0":                      `line 2: x "NaN" is not a number`,
		"t,x,y\n0,0x10,0":                     `line 2: x "0x10" is not a number`,
		"t,x,y\n#REF!,0,0":                    `line 2: t "#REF!" is not a number`,
		"t,x,y\n0,1e9,0":                      `line 2: x "1e9" is beyond ±10000000`,
		"t,x,y\n1700000000000,0,0":            `"t (ms)"`,
		"t,x,y\n0,\"1,0\n1,0,0":               "line 2: a quote",
		"t;x;y\n0;1,234;0\n1;2;0":             `line 2: x "1,234" could mean 1.234 or 1234`,
		"t;x;y\n0,5;1.234;0":                  `line 2: x "1.234" could mean 1,234 or 1234`,
		"t;x;y\n0.5;0;0\n1,5;0;0":             `line 3: "0.5" on line 2 has a decimal point, but "1,5" on line 3`,
		"t,id,x,y\n0,a,0,0\n0,a,1,0":          `line 3: id "a" has a second position for t 0, after line 2`,
		"t,x,y\n0,0,0\n0,1,0":                 "add a column id",
		"t,id,x,y\n0,a,0,0\n1,b,1,0":          "nothing moves",
		"t,x,y\n0,0,0\n2,0,0\nt,x,y\n1,50,50": "line 5: id \"\" covers the same time as on line 3",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q:\ngot  %v\nwant %s", text, err, want)
		}
	}
	if _, _, err := ReadFile("read_test.go", Format{}); err == nil || !strings.Contains(err.Error(), "read_test.go") {
		t.Errorf("the error does not name the file: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sampleText(f)))
	f.Add([]byte("title\r\nT (ms);X;Y\r\n-4e12;\"1.234,5\";0\r\n4e12;-1e7;1e7\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		tracks, err := Parse(data)
		if err == nil && len(tracks) == 0 {
			t.Fatal("neither tracks nor an error")
		}
		for _, tr := range tracks {
			for i, s := range tr.Samples {
				if i > 0 && s.T <= tr.Samples[i-1].T {
					t.Fatalf("sample %d is out of order", i)
				}
				if state := tr.At(s.T - s.T/3); state.Validate() != nil {
					t.Fatal(state.Validate())
				}
			}
		}
	})
}
