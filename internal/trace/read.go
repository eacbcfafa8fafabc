package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/throngnet/throng/internal/textfile"
	"github.com/throngnet/throng/predict"
)

// limits are in seconds, metres and radians. That of t admits Unix times and
// keeps every difference within a time.Duration.
var limits = [columns]float64{4e9, 0, predict.MaxCoordinate, predict.MaxCoordinate, predict.MaxCoordinate, 1e6, 1e6}

// row is a line of the file with its cells in the order of the columns.
type row struct {
	line  int
	part  int // how many times the header has been repeated above it
	cells [columns]string
	value [columns]float64 // NaN for an absent angle
}

// ReadFile is [Parse] on a file, whose name starts each error.
func ReadFile(path string) ([]Track, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("trace: %w", err)
	}
	tracks, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("trace %s: %w", path, err)
	}
	return tracks, nil
}

// Parse reads a trace as people and their tools save it, and names the line and
// the cause where it would have to guess. It returns one track or more, by start
// and then id, whatever the order of the rows. An id with a single row has no
// movement and is left out.
func Parse(data []byte) ([]Track, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the file is empty")
	}
	lines := strings.Split(text, "\n")
	h, err := findHeader(lines)
	if err != nil {
		return nil, err
	}
	rows, err := h.rows(lines)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("line %d: no rows follow the header", h.line)
	}
	if err := h.parseNumbers(rows); err != nil {
		return nil, err
	}
	return h.tracks(rows)
}

// rows cuts up the lines below the header.
func (h *header) rows(lines []string) ([]row, error) {
	rows := make([]row, 0, len(lines))
	part := 0
	for i := h.line; i < len(lines); i++ {
		r, text := row{line: i + 1, part: part}, lines[i]
		if strings.EqualFold(strings.TrimSpace(text), strings.TrimSpace(lines[h.line-1])) {
			part++
			continue
		}
		if h.isFiller(text) {
			continue
		}
		cells, err := split(text, h.sep)
		// A quoted note may run over a few lines.
		for errors.Is(err, errOpenQuote) && i+1 < min(len(lines), r.line+50) {
			i++
			text += "\n" + lines[i]
			cells, err = split(text, h.sep)
		}
		if err == nil {
			err = h.place(cells, &r)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		rows = append(rows, r)
	}
	return rows, nil
}

// isFiller recognises blank rows, rules and comments. An id in the first column
// may start with #, and so do a spreadsheet's errors, such as #REF!.
func (h *header) isFiller(line string) bool {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "#") {
		return strings.HasPrefix(line, "# ") || strings.Count(line, string(h.sep)) < 2
	}
	return strings.Trim(line, separators+"\"`-=:+\u00a0") == ""
}

func (h *header) place(cells []string, r *row) error {
	if len(cells) > h.width && strings.Join(cells[h.width:], "") != "" {
		advice := ""
		if h.sep == ',' {
			advice = ": with decimal commas, quote the numbers or put semicolons between them"
		}
		return fmt.Errorf("%d values, but the header on line %d has %d columns%s", len(cells), h.line, h.width, advice)
	}
	for c, i := range h.index {
		switch {
		case i >= 0 && i < len(cells):
			r.cells[c] = cells[i]
		case i >= 0 && column(c) < colYaw:
			return fmt.Errorf("the row ends before its %v: it has %d of the %d columns in the header on line %d", column(c), len(cells), h.width, h.line)
		}
	}
	if h.index[colID] >= 0 && r.cells[colID] == "" {
		return errors.New("id is empty")
	}
	// Pandas turns a column of whole numbers into 1.0, 2.0 and so on.
	if whole, ok := strings.CutSuffix(r.cells[colID], ".0"); ok && whole != "" && strings.Trim(whole, "0123456789") == "" {
		r.cells[colID] = whole
	}
	return nil
}

func (h *header) parseNumbers(rows []row) error {
	numeric := slices.DeleteFunc([]column{colT, colX, colY, colZ, colYaw, colPitch}, func(c column) bool { return h.index[c] < 0 })
	var n notation
	flat := true // a 2D game may leave z empty, but only throughout
	for i := range rows {
		r := &rows[i]
		flat = flat && absent(r.cells[colZ])
		for _, c := range numeric {
			if err := n.observe(r.line, r.cells[c]); err != nil {
				return fmt.Errorf("line %d: %w", r.line, err)
			}
		}
	}
	for i := range rows {
		r := &rows[i]
		r.value[colYaw], r.value[colPitch] = math.NaN(), math.NaN()
		for _, c := range numeric {
			cell := r.cells[c]
			if c >= colYaw && absent(cell) || c == colZ && flat {
				continue
			}
			if cell == "" {
				return fmt.Errorf("line %d: %v is empty", r.line, c)
			}
			v, err := n.parse(cell)
			if err != nil {
				return fmt.Errorf("line %d: %v %.40q %w", r.line, c, cell, err)
			}
			if r.value[c] = v * h.scale[c]; math.Abs(r.value[c]) > limits[c] {
				return fmt.Errorf("line %d: %v %.40q is beyond ±%.0f: if it is in another unit, name that in the header, as in \"t (ms)\" or \"x (cm)\"",
					r.line, c, cell, limits[c]/h.scale[c])
			}
		}
	}
	return nil
}

func (h *header) tracks(rows []row) ([]Track, error) {
	var ids []string
	byID := map[string][]*row{}
	origin := math.Inf(1)
	for i := range rows {
		r := &rows[i]
		id := r.cells[colID]
		if byID[id] == nil {
			ids = append(ids, id)
		}
		byID[id] = append(byID[id], r)
		origin = min(origin, r.value[colT])
	}
	var tracks []Track
	for _, id := range ids {
		rows := byID[id]
		slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(a.value[colT], b.value[colT]) })
		samples, err := h.samples(rows)
		if err != nil {
			return nil, err
		}
		if len(samples) > 1 {
			fillAngles(samples)
			tracks = append(tracks, Track{ID: strings.Clone(id), Start: seconds(rows[0].value[colT] - origin), Samples: samples})
		}
	}
	if len(tracks) == 0 {
		return nil, errors.New("no id has rows at two different times, so nothing moves: an id names a track, not a row")
	}
	slices.SortFunc(tracks, func(a, b Track) int {
		// Shorter ids first puts numbers in their order.
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return tracks, nil
}

// samples turns the rows of one id, in order of time, into a track's.
func (h *header) samples(rows []*row) ([]Sample, error) {
	samples := make([]Sample, 0, len(rows))
	for i, r := range rows {
		v := &r.value
		s := Sample{seconds(v[colT] - rows[0].value[colT]), predict.Vec3{X: v[colX], Y: v[colY], Z: v[colZ]}, wrap(v[colYaw]), wrap(v[colPitch])}
		if i > 0 {
			prev, last := rows[i-1], &samples[len(samples)-1]
			switch {
			case r.part < prev.part:
				return nil, fmt.Errorf("line %d: id %q covers the same time as on line %d, under another header: give joined recordings different ids",
					prev.line, r.cells[colID], r.line)
			case s.T != last.T:
			case s.Pos == last.Pos:
				continue
			case h.index[colID] < 0:
				return nil, fmt.Errorf("line %d: a second position for t %s, after line %d: add a column id to tell players apart", r.line, r.cells[colT], prev.line)
			default:
				return nil, fmt.Errorf("line %d: id %q has a second position for t %s, after line %d: give t more digits, or each track an id of its own",
					r.line, r.cells[colID], r.cells[colT], prev.line)
			}
		}
		samples = append(samples, s)
	}
	return samples, nil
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
