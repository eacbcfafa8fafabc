package plot

import (
	"encoding/xml"
	"math"
	"strings"
	"testing"
)

type picture struct {
	Title   string   `xml:"title"`
	Texts   []string `xml:"text"`
	Circles []struct {
		X float64 `xml:"cx,attr"`
		Y float64 `xml:"cy,attr"`
	} `xml:"circle"`
}

func parse(t *testing.T, c Chart) (p picture) {
	t.Helper()
	svg := c.SVG()
	if err := xml.Unmarshal([]byte(svg), &p); err != nil || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") || strings.Contains(svg, "%!") {
		t.Fatalf("%v in %s", err, svg)
	}
	return p
}

func TestPointsLandOnTheirScales(t *testing.T) {
	p := parse(t, Chart{Title: "<b>", X: Axis{Log2: true}, Series: []Series{
		{Name: "a&b", Style: Dots, Points: []Point{{1, 0}, {4, 5}, {16, 10}, {0, 3}, {2, math.NaN()}}},
	}})
	if len(p.Circles) != 3 || p.Title != "<b>" {
		t.Fatalf("got %+v", p)
	}
	if mid := p.Circles[1]; mid.X != (left+width-right)/2 || mid.Y != (top+height-bottom)/2 {
		t.Errorf("the middle point is at %v", mid)
	}
	if got := strings.Join(p.Texts, " "); got != "1 2 4 8 16 0 2 4 6 8 10   a&b" {
		t.Errorf("texts are %q", got)
	}
}

func TestChartsWithoutDataAreStillValid(t *testing.T) {
	parse(t, Chart{Y: Axis{Log2: true}})
	parse(t, Chart{Y: Axis{Log2: true}, Series: []Series{{Style: Bars, Points: []Point{{0, 16}, {1, 0}}}}})
}
