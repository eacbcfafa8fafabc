package peertest

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"

	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/internal/lab/plot"
)

//go:embed report.html
var reportTemplate string

const (
	blue   = "#3b82f6"
	orange = "#f08c1a"
	green  = "#16a675"
	purple = "#a56bf0"
	grey   = "#8a93a3"
)

// WriteHTML writes the report as one page, with plots, that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Parse(reportTemplate)
	if err != nil {
		return err
	}
	type chart struct {
		Title string
		SVG   template.HTML
	}
	var charts []chart
	for _, c := range append(r.tierCharts(), r.timeCharts()...) {
		charts = append(charts, chart{c.Title, template.HTML(c.SVG())}) // plot escapes its text
	}
	return page.Execute(w, struct {
		*Report
		Title                    string
		Findings                 []finding
		Charts                   []chart
		TierRows                 []tierRow
		DirectPercent, MeanError figure
	}{r, r.title(), r.findings(), charts, r.tierRows(), r.known("direct_share")(100 * r.DirectShare), r.known("error_deg.mean")(r.ErrorDeg.Mean)})
}

func (r *Report) tierCharts() []plot.Chart {
	var got, want, angle, metres []plot.Point
	var tiers []float64
	for i, t := range r.Tiers {
		if tiers = append(tiers, float64(i)); t.Players >= fewestInTier {
			got, want = append(got, plot.Point{X: float64(i), Y: t.GotHz}), append(want, plot.Point{X: float64(i), Y: t.WantHz})
		}
	}
	for _, d := range r.ErrorByDistance {
		middle := d.ToM / math.Sqrt2
		angle, metres = append(angle, plot.Point{X: middle, Y: d.ErrorDeg}), append(metres, plot.Point{X: middle, Y: d.ErrorM})
	}
	return []plot.Chart{{
		Title: "Rate by tier",
		X:     plot.Axis{Label: "tier", Ticks: tiers},
		Y:     plot.Axis{Label: "updates a second", Log2: true, Ticks: []float64{0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16}},
		Series: []plot.Series{
			{Name: "got", Colour: blue, Style: plot.Bars, Points: got},
			{Name: "the tier's rate", Colour: orange, Style: plot.Dashes, Points: want},
		},
	}, {
		Title: "Error by distance",
		X:     plot.Axis{Label: "true distance, m", Log2: true},
		Y:     plot.Axis{Label: "mean error"},
		Series: []plot.Series{
			{Name: "degrees on screen", Colour: orange, Style: plot.Dots, Points: angle},
			{Name: "metres", Colour: blue, Style: plot.Dots, Points: metres},
		},
	}}
}

func (r *Report) timeCharts() []plot.Chart {
	over := func(name, colour string, y func(s *live.Second) float64) plot.Series {
		series := plot.Series{Name: name, Colour: colour}
		for i := range r.timeline {
			series.Points = append(series.Points, plot.Point{X: r.timeline[i].Time.Seconds(), Y: y(&r.timeline[i])})
		}
		return series
	}
	seconds := plot.Axis{Label: "seconds; the warm-up is before 0"}
	budget := over("budget", grey, func(*live.Second) float64 { return r.budget })
	budget.Style = plot.Dashed

	half := r.side / 2
	edge := plot.Axis{Label: "m", Ticks: []float64{-half, 0, half}}
	movement := plot.Chart{Title: "True paths of some players", X: edge, Y: edge, Square: true}
	for i, trail := range r.trails {
		series := plot.Series{Colour: fmt.Sprintf("hsl(%d 70%% 55%%)", i*137%360)}
		for _, p := range trail.points {
			series.Points = append(series.Points, plot.Point{X: p.X, Y: p.Y})
		}
		movement.Series = append(movement.Series, series)
	}
	return []plot.Chart{{
		Title: "Bandwidth over time", X: seconds, Y: plot.Axis{Label: "kbit/s a player"},
		Series: []plot.Series{
			over("download", green, func(s *live.Second) float64 { return s.DownKbps }),
			over("worst up", orange, func(s *live.Second) float64 { return s.UpMaxKbps }),
			over("upload", blue, func(s *live.Second) float64 { return s.UpKbps }),
			over("server", purple, func(s *live.Second) float64 { return s.ServerKbps }),
			budget,
		},
	}, {
		Title: "Paths over time", X: seconds, Y: plot.Axis{Label: "players shown"},
		Series: []plot.Series{
			over("direct", blue, func(s *live.Second) float64 { return s.Visible * s.DirectShare }),
			over("by the feed", purple, func(s *live.Second) float64 { return s.Visible * (1 - s.DirectShare) }),
		},
	}, {
		Title: "Error over time", X: seconds, Y: plot.Axis{Label: "degrees on screen"},
		Series: []plot.Series{over("mean", orange, func(s *live.Second) float64 { return s.ErrorDeg })},
	}, movement}
}
