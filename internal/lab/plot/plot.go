// Package plot draws small charts as SVG. Text and rules take the colour of the
// surrounding text, so a chart suits a light or a dark page.
package plot

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
)

// Point is in the units of the axes.
type Point struct{ X, Y float64 }

// Style is how a series is drawn.
type Style uint8

// The styles.
const (
	Line   Style = iota
	Dashed       // for a limit or a target
	Dots         // a line with its points marked
	Bars         // one unit of x wide
	Dashes       // a level mark over each bar
)

// Series is one set of points. Without a name it is left out of the legend.
type Series struct {
	Name, Colour string
	Style        Style
	Points       []Point
}

// Axis is one direction of a chart. It takes in every point, and zero unless it
// is logarithmic.
type Axis struct {
	Label string
	// Log2 doubles at each tick. Points at or below zero are left out.
	Log2 bool
	// Ticks, if set, replaces the ticks that would be chosen.
	Ticks []float64
}

// Chart is some series on two axes.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Square gives both axes one length, for a map.
	Square bool
}

const (
	width, height            = 520, 320
	left, right, top, bottom = 56, 14, 34, 44
)

// scale maps values to pixels.
type scale struct {
	Axis
	lo, hi, from, to float64
}

func (a Axis) warp(v float64) float64 {
	if a.Log2 {
		return math.Log2(v)
	}
	return v
}

func (s *scale) at(v float64) float64 { return s.from + (s.warp(v)-s.lo)/(s.hi-s.lo)*(s.to-s.from) }

func newScale(a Axis, values []float64, from, to float64) *scale {
	s := &scale{Axis: a, from: from, to: to}
	if a.Log2 && len(values) > 0 {
		s.lo, s.hi = math.Inf(1), math.Inf(-1)
	}
	for _, v := range append(values, a.Ticks...) {
		s.lo, s.hi = min(s.lo, a.warp(v)), max(s.hi, a.warp(v))
	}
	if s.hi == s.lo {
		s.hi++
	}
	if a.Ticks != nil {
		return s
	}
	step := roundStep((s.hi - s.lo) / 6)
	if a.Log2 {
		step = math.Ceil((s.hi - s.lo) / 9)
	}
	first, last := math.Floor(s.lo/step), math.Ceil(s.hi/step)
	s.lo, s.hi = first*step, last*step
	for i := first; i <= last; i++ {
		if a.Log2 {
			s.Ticks = append(s.Ticks, math.Exp2(i*step))
		} else {
			s.Ticks = append(s.Ticks, i*step)
		}
	}
	return s
}

// roundStep is the next 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(least)))
	for _, k := range []float64{1, 2, 5} {
		if k*unit >= least {
			return k * unit
		}
	}
	return 10 * unit
}

func (c *Chart) plottable(p Point) bool {
	x, y := c.X.warp(p.X), c.Y.warp(p.Y)
	return !math.IsNaN(x+y) && !math.IsInf(x+y, 0)
}

// SVG returns the chart as one element.
func (c *Chart) SVG() string {
	var xs, ys []float64
	for _, s := range c.Series {
		for _, p := range s.Points {
			if !c.plottable(p) {
				continue
			}
			if xs, ys = append(xs, p.X), append(ys, p.Y); s.Style == Bars {
				xs = append(xs, p.X-0.5, p.X+0.5)
			}
		}
	}
	x, y := newScale(c.X, xs, left, width-right), newScale(c.Y, ys, height-bottom, top)
	if c.Square {
		side := y.from - y.to
		x.from, x.to = (width-side)/2, (width+side)/2
	}

	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img" font-family="system-ui,sans-serif" font-size="12" fill="currentColor"><title>%s</title>`,
		width, height, html.EscapeString(c.Title))
	const rule = `<path d="M%.1f %.1fL%.1f %.1f" stroke="currentColor" opacity=".12"/>`
	for _, v := range x.Ticks {
		fmt.Fprintf(&b, rule+`<text x="%.1f" y="%.1f" text-anchor="middle" opacity=".7">%s</text>`, x.at(v), y.from, x.at(v), y.to, x.at(v), y.from+17, label(v))
	}
	for _, v := range y.Ticks {
		fmt.Fprintf(&b, rule+`<text x="%.1f" y="%.1f" text-anchor="end" opacity=".7">%s</text>`, x.from, y.at(v), x.to, y.at(v), x.from-7, y.at(v)+4, label(v))
	}
	fmt.Fprintf(&b, `<text x="%.1f" y="%d" text-anchor="middle">%s</text>`, (x.from+x.to)/2, height-6, html.EscapeString(c.X.Label))
	fmt.Fprintf(&b, `<text transform="translate(%.1f %.1f)rotate(-90)" text-anchor="middle">%s</text>`, x.from-43, (y.from+y.to)/2, html.EscapeString(c.Y.Label))
	legend := left
	for _, s := range c.Series {
		c.draw(&b, &s, x, y)
		if s.Name != "" {
			fmt.Fprintf(&b, `<path d="M%d 13h14" %s/><text x="%d" y="17">%s</text>`, legend, s.stroke(), legend+19, html.EscapeString(s.Name))
			legend += 34 + 13*len([]rune(s.Name))/2
		}
	}
	return b.String() + "</svg>"
}

func label(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
	return strconv.FormatFloat(rounded+0, 'f', -1, 64)
}

func (s *Series) stroke() string {
	attributes := fmt.Sprintf(`fill="none" stroke="%s" stroke-linejoin="round" `, html.EscapeString(s.Colour))
	switch {
	case s.Style == Dashed:
		return attributes + `stroke-width="1.5" stroke-dasharray="5 4"`
	case s.Name == "":
		return attributes + `stroke-width="1.2"`
	}
	return attributes + `stroke-width="2.2"`
}

func (c *Chart) draw(b *strings.Builder, s *Series, x, y *scale) {
	var path strings.Builder
	colour, pen := html.EscapeString(s.Colour), 'M'
	for _, p := range s.Points {
		if !c.plottable(p) {
			pen = 'M'
			continue
		}
		px, py := x.at(p.X), y.at(p.Y)
		switch half := (x.at(p.X+0.36) - px); s.Style {
		case Bars:
			fmt.Fprintf(b, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="2" fill="%s"><title>%s</title></rect>`, px-half, py, 2*half, y.from-py, colour, label(p.Y))
		case Dashes:
			fmt.Fprintf(&path, "M%.1f %.1fh%.1f", px-1.2*half, py, 2.4*half)
		case Dots:
			fmt.Fprintf(b, `<circle cx="%.1f" cy="%.1f" r="3.5" fill="%s"><title>%s</title></circle>`, px, py, colour, label(p.Y))
			fallthrough
		default:
			fmt.Fprintf(&path, "%c%.1f %.1f", pen, px, py)
			pen = 'L'
		}
	}
	fmt.Fprintf(b, `<path d="%s" %s/>`, path.String(), s.stroke())
}
