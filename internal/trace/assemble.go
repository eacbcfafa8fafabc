package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"time"
)

// draft is the rows of one id, with the file's own times and in its order.
type draft struct {
	id      string
	rows    int
	samples []Sample
	origins []origin
}

func (d *draft) Len() int { return len(d.samples) }

func (d *draft) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(d.samples[i].T, d.samples[j].T), cmp.Compare(d.origins[i].line, d.origins[j].line)) < 0
}

func (d *draft) Swap(i, j int) {
	d.samples[i], d.samples[j] = d.samples[j], d.samples[i]
	d.origins[i], d.origins[j] = d.origins[j], d.origins[i]
}

// assemble turns drafts into tracks, in the drafts' own memory.
func (h *header) assemble(drafts []draft) ([]Track, error) {
	var tracks []Track
	first := time.Duration(math.MaxInt64)
	for i := range drafts {
		d := &drafts[i]
		sort.Sort(d)
		start := d.samples[0].T
		first = min(first, start)
		samples, err := h.distinct(d)
		if err != nil {
			return nil, err
		}
		if len(samples) < 2 {
			continue
		}
		for j := range samples {
			samples[j].T -= start
		}
		fillAngles(samples)
		tracks = append(tracks, Track{ID: d.id, Start: start, Samples: samples})
	}
	if len(tracks) == 0 {
		return nil, errors.New("no id has rows at two different times, so nothing moves: an id names a track, not a row")
	}
	for i := range tracks {
		tracks[i].Start -= first
	}
	slices.SortFunc(tracks, func(a, b Track) int {
		// Shorter ids first puts numbers in their order.
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return tracks, nil
}

// distinct drops the repeated rows of a sorted draft, and refuses those that disagree.
func (h *header) distinct(d *draft) ([]Sample, error) {
	samples := d.samples[:1]
	for i := 1; i < len(d.samples); i++ {
		s, last, at, prev := d.samples[i], &samples[len(samples)-1], d.origins[i], d.origins[i-1]
		switch {
		case at.part < prev.part:
			return nil, fmt.Errorf("line %d: id %q covers the same time as on line %d, under another header: give joined recordings different ids",
				prev.line, d.id, at.line)
		case s.T != last.T:
			samples = append(samples, s)
		case s.Pos == last.Pos:
		case h.index[colID] < 0:
			return nil, fmt.Errorf("line %d: a second position for t %s, after line %d: add a column id to tell players apart", at.line, h.asWritten(s.T), prev.line)
		default:
			return nil, fmt.Errorf("line %d: id %q has a second position for t %s, after line %d: give t more digits, or each track an id of its own",
				at.line, d.id, h.asWritten(s.T), prev.line)
		}
	}
	return samples, nil
}

// asWritten gives a time in the file's own unit.
func (h *header) asWritten(t time.Duration) string {
	return strconv.FormatFloat(t.Seconds()/h.scale[colT], 'g', 15, 64)
}

// seconds rounds to microseconds, below which a Unix time in a float64 is noise.
func seconds(s float64) time.Duration { return time.Duration(math.Round(s*1e6)) * time.Microsecond }

// fillAngles replaces each NaN. A gap keeps the last angle given. Until one is,
// the player looks level and along the way it came.
func fillAngles(samples []Sample) {
	// Shorter steps than this are a tracker's noise, and would spin the player.
	const stride = 0.1
	var yaw, pitch float64
	given := false
	from, unaimed := samples[0].Pos, 0
	for i := range samples {
		s := &samples[i]
		switch d := s.Pos.Sub(from); {
		case !math.IsNaN(s.Yaw):
			yaw, given = s.Yaw, true
		case given:
		case math.Hypot(d.X, d.Y) >= stride:
			yaw, from = math.Atan2(d.Y, d.X), s.Pos
		case unaimed == i:
			unaimed++
		}
		if !math.IsNaN(s.Pitch) {
			pitch = s.Pitch
		}
		s.Yaw, s.Pitch = yaw, pitch
	}
	// Before its first stride a player already faces that way.
	if unaimed < len(samples) {
		for i := range unaimed {
			samples[i].Yaw = samples[unaimed].Yaw
		}
	}
}
