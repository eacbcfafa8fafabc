package trace

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/throngnet/throng/internal/textfile"
	"github.com/throngnet/throng/predict"
)

// The largest trace. A row takes 56 bytes in memory, however short it is in the file.
const (
	maxFileSize = 1024 * textfile.MiB
	maxLineSize = textfile.MiB
	maxRows     = 30_000_000
	maxIDs      = 5_000_000
)

// limits are in seconds, metres and radians. That of t admits Unix times and
// keeps every difference within a time.Duration.
var limits = [columns]float64{4e9, 0, predict.MaxCoordinate, predict.MaxCoordinate, predict.MaxCoordinate, 1e6, 1e6}

// ReadFile reads a trace as people and their tools save it, and names the line
// and the cause where it would have to guess. The format says what the file
// itself does not. It returns one track or more, in the standard space, by start
// and then id, whatever the order of the rows. An id with a single row has no
// movement and is left out. The warnings are about what may have been misread.
func ReadFile(path string, format Format) (tracks []Track, warnings []string, err error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, nil, fmt.Errorf("trace: %w", err)
	}
	if tracks, warnings, err = parse(text, format); err != nil {
		return nil, nil, fmt.Errorf("trace %s: %w", path, err)
	}
	for i, w := range warnings {
		warnings[i] = fmt.Sprintf("trace %s: %s", path, w)
	}
	return tracks, warnings, nil
}

// Parse is [ReadFile] on a trace in memory, without a format or warnings.
func Parse(data []byte) ([]Track, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	tracks, _, err := parse(text, Format{})
	return tracks, err
}

func parse(text string, format Format) ([]Track, warnings, error) {
	top, err := topLines(text)
	if err != nil {
		return nil, nil, err
	}
	h, w, err := findHeader(top, format)
	if err != nil {
		return nil, nil, err
	}
	// How one number is read may depend on any other, so the rows are gone through twice.
	r := reader{header: &h, byID: map[string]int{}}
	if err := h.eachRow(text, r.survey); err != nil {
		return nil, nil, err
	}
	if r.rows == 0 {
		return nil, nil, fmt.Errorf("line %d: no rows follow the header", h.line)
	}
	if err := h.eachRow(text, r.read); err != nil {
		return nil, nil, err
	}
	tracks, err := h.assemble(r.drafts)
	if err != nil {
		return nil, nil, err
	}
	judge(tracks, &h.format, &w)
	judgeYaw(r.widestYaw, &h.format, &w)
	return tracks, w, nil
}

// topLines returns the lines among which the header must be, and the one after them.
// It checks the length of all.
func topLines(text string) (top []string, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the file is empty")
	}
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		if number++; len(line) > maxLineSize {
			return nil, fmt.Errorf("line %d is longer than the limit of %d MiB", number, maxLineSize/textfile.MiB)
		}
		if len(top) <= maxPreamble {
			top = append(top, line)
		}
	}
	return top, nil
}

// reader turns rows into drafts of tracks.
type reader struct {
	*header
	notation  notation
	hasHeight bool // a 2D game may leave the height empty, but only throughout
	rows      int
	drafts    []draft
	byID      map[string]int
	widestYaw float64
}

var numericColumns = [...]column{colT, colX, colY, colZ, colYaw, colPitch}

// survey learns from a row how numbers are written, and how much room the tracks need.
func (rd *reader) survey(r *row) error {
	i, known := rd.byID[r.cells[colID]]
	if !known {
		i = len(rd.drafts)
		rd.drafts = append(rd.drafts, draft{id: strings.Clone(r.cells[colID])})
		rd.byID[r.cells[colID]] = i
	}
	rd.drafts[i].rows++
	if rd.rows++; rd.rows > maxRows || len(rd.drafts) > maxIDs {
		return fmt.Errorf("a trace may have %d million rows and %d million ids: use a part of it", maxRows/1_000_000, maxIDs/1_000_000)
	}
	_, _, up := rd.format.ground()
	rd.hasHeight = rd.hasHeight || !absent(r.cells[up])
	for _, c := range numericColumns {
		if err := rd.notation.observe(int(r.line), r.cells[c]); err != nil {
			return err
		}
	}
	return nil
}

func (rd *reader) read(r *row) (err error) {
	v := [columns]float64{colYaw: math.NaN(), colPitch: math.NaN()}
	_, _, up := rd.format.ground()
	for _, c := range numericColumns {
		if c >= colYaw && absent(r.cells[c]) || c == up && !rd.hasHeight {
			continue
		}
		if v[c], err = rd.number(c, r.cells[c]); err != nil {
			return err
		}
	}
	if yaw := math.Abs(v[colYaw]); yaw > rd.widestYaw {
		rd.widestYaw = yaw
	}
	s := rd.format.space().ToState(predict.State{Pos: predict.Vec3{X: v[colX], Y: v[colY], Z: v[colZ]}, Yaw: v[colYaw]})
	d := &rd.drafts[rd.byID[r.cells[colID]]]
	if d.samples == nil {
		d.samples, d.origins = make([]Sample, 0, d.rows), make([]origin, 0, d.rows)
	}
	d.samples = append(d.samples, Sample{seconds(v[colT]), s.Pos, wrap(s.Yaw), wrap(v[colPitch])})
	d.origins = append(d.origins, r.origin)
	return nil
}

// number reads a cell, and gives it in seconds, metres or radians.
func (rd *reader) number(c column, cell string) (float64, error) {
	if cell == "" {
		return 0, fmt.Errorf("%v is empty", c)
	}
	v, err := rd.notation.parse(cell)
	if err != nil {
		return 0, fmt.Errorf("%v %.40q %w", c, cell, err)
	}
	if v *= rd.scale[c]; math.Abs(v) > limits[c] {
		return 0, fmt.Errorf(`%v %.40q is beyond ±%.0f: if it is in another unit, name that in the header, as in "t (ms)" or "x (cm)"`,
			c, cell, math.Abs(limits[c]/rd.scale[c]))
	}
	return v, nil
}
