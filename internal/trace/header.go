package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

type column int

const (
	colT column = iota
	colID
	colX
	colY
	colZ
	colYaw
	colPitch
	columns
)

var columnNames = [columns]string{"t", "id", "x", "y", "z", "yaw", "pitch"}

func (c column) String() string { return columnNames[c] }

// aliases count only where the column's own name is absent.
var aliases = map[string]column{
	"time": colT, "timestamp": colT, "seconds": colT,
	"track": colID, "track id": colID, "trackid": colID, "player": colID, "player id": colID, "playerid": colID,
	"pos x": colX, "posx": colX, "position x": colX, "positionx": colX, "location x": colX, "locationx": colX, "tx": colX,
	"pos y": colY, "posy": colY, "position y": colY, "positiony": colY, "location y": colY, "locationy": colY, "ty": colY,
	"pos z": colZ, "posz": colZ, "position z": colZ, "positionz": colZ, "location z": colZ, "locationz": colZ, "tz": colZ,
}

const degree = math.Pi / 180

// Units that a header may name, as factors to seconds, metres and radians.
var (
	timeUnits   = map[string]float64{"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
	lengthUnits = map[string]float64{"": 1, "m": 1, "metres": 1, "meters": 1, "cm": 0.01, "centimetres": 0.01, "centimeters": 0.01, "mm": 0.001, "km": 1000, "ft": 0.3048, "feet": 0.3048, "in": 0.0254, "inches": 0.0254}
	angleUnits  = map[string]float64{"": degree, "°": degree, "deg": degree, "degrees": degree, "rad": 1, "radians": 1}
	units       = [columns]map[string]float64{timeUnits, {"": 1}, lengthUnits, lengthUnits, lengthUnits, angleUnits, angleUnits}
)

// unitSigns normalises a header's units. Excel's plain CSV has ° and µ as single
// bytes, and East Asian keyboards type full-width brackets.
var unitSigns = strings.NewReplacer("°", "°", "µ", "µ", "\xb0", "°", "\xb5", "µ", "（", "(", "）", ")")

// separators are tried in this order. A space stands for any run of blanks.
const separators = ",;\t| "

// maxPreamble is how many lines may stand above the header.
const maxPreamble = 1000

// header says where in a row each column is, and how it is to be read.
type header struct {
	line   int
	text   string
	sep    rune
	width  int
	known  int             // how many of its cells name a column
	index  [columns]int    // -1 where absent
	unit   [columns]string // as the header names it
	scale  [columns]float64
	format Format
}

// findHeader skips whatever stands above the header, such as a title. The format
// that the file declares there comes before the one that is given.
func findHeader(lines []string, given Format) (header, warnings, error) {
	var nearest error
	best := 1 // a title may well hold one column's name
	for i, line := range lines[:min(len(lines), maxPreamble)] {
		for _, sep := range separators {
			h, err := parseHeader(line, sep)
			h.line = i + 1
			// Prose, such as "t in seconds, x and y in metres", splits at spaces into a
			// few names among many other words. A header with columns to spare does too,
			// but it has rows below it.
			headsRows := h.heads(lines[i+1:])
			if !headsRows && (h.known < 2 || sep == ' ' && 2*h.known <= h.width) {
				continue
			}
			var w warnings
			h.format = declaredFormat(lines[:i], &w)
			h.format.adopt(given, &w)
			if err = cmp.Or(h.checkColumns(), err); err == nil {
				h.setScales(&w)
				return h, w, nil
			}
			score := h.known
			if headsRows {
				score += int(columns)
			}
			if score > best {
				best, nearest = score, fmt.Errorf("line %d: %w", h.line, err)
			}
		}
	}
	return header{}, nil, cmp.Or(nearest, errors.New("no header: put the line t,id,x,y,z,yaw,pitch above the rows"))
}

func parseHeader(line string, sep rune) (h header, err error) {
	// NumPy writes its header as a comment.
	cells, err := split(nil, strings.TrimLeft(line, "# "), sep)
	h = header{text: strings.TrimSpace(line), sep: sep, width: len(cells)}
	for c := range columns {
		h.index[c] = -1
		for _, byAlias := range [...]bool{false, true} {
			if h.index[c] >= 0 {
				break
			}
			for i, cell := range cells {
				name, unit := splitUnit(cell, c)
				if a, ok := aliases[name]; byAlias && (!ok || a != c) || !byAlias && name != c.String() {
					continue
				}
				if h.index[c] >= 0 {
					err = fmt.Errorf("both %q and %q could be the column %v: rename one", cells[h.index[c]], cell, c)
				}
				if h.index[c], h.unit[c] = i, unit; units[c][unit] == 0 {
					err = fmt.Errorf("column %q: unknown unit %q: use seconds, metres and degrees", cell, unit)
				}
				h.known++
			}
		}
	}
	return h, err
}

// heads reports whether h is all words, and the next row is as wide and has numbers.
// One number will do below a column's name, as when a whole position is in one cell.
func (h *header) heads(below []string) bool {
	i := slices.IndexFunc(below, func(line string) bool { return !h.isFiller(line) })
	if i < 0 {
		return false
	}
	names, _ := split(nil, h.text, h.sep)
	cells, _ := split(nil, below[i], h.sep)
	return len(cells) == h.width && countNumbers(names) == 0 && countNumbers(cells) >= 2-min(h.known, 1) && h.width > 1
}

func countNumbers(cells []string) (n int) {
	for _, cell := range cells {
		if _, err := strconv.ParseFloat(strings.Replace(plain(cell), ",", ".", 1), 64); err == nil {
			n++
		}
	}
	return n
}

func (h *header) checkColumns() error {
	across, along, up := h.format.ground()
	var missing []string
	for _, c := range [...]column{colT, across, along} {
		if h.index[c] < 0 {
			missing = append(missing, c.String())
		}
	}
	if len(missing) == 0 {
		return nil
	}
	hint := ""
	if up == colZ && h.index[colY] < 0 && h.index[colZ] >= 0 {
		hint = "; if y is up, " + advice("unity")
	}
	return fmt.Errorf("the header has no column %s: it needs t, %v and %v, and may have id, %v, yaw and pitch%s",
		strings.Join(missing, " or "), across, along, up, hint)
}

// setScales gives each column its own unit, or else the format's.
func (h *header) setScales(w *warnings) {
	fallback := h.format
	for c, a := range [columns]aspect{colT: timeAspect, colX: lengthAspect, colY: lengthAspect, colZ: lengthAspect, colYaw: angleAspect, colPitch: angleAspect} {
		if h.scale[c] = units[c][cmp.Or(h.unit[c], fallback.words[a])]; h.unit[c] == "" {
			continue
		}
		if fallback.disagrees(a, h.unit[c]) {
			w.add("line %d: %v is read in %s, as the header says, and not in %s", h.line, column(c), h.unit[c], fallback.words[a])
		}
		h.format.words[a] = h.unit[c]
	}
	if h.format.named(pitchAspect) {
		h.scale[colPitch] *= -1
	}
}

// splitUnit reads "Pos_X (cm)" as "pos x" and "cm". Without brackets only a
// unit of c counts as one, so that "x_vel" is some other column.
func splitUnit(cell string, c column) (name, unit string) {
	name = strings.ToLower(unitSigns.Replace(cell))
	if i := strings.IndexAny(name, "(["); i >= 0 {
		name, unit = name[:i], strings.Trim(name[i:], "()[] ")
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("_-./:*", r) })
	if n := len(words); unit == "" && n > 1 && units[c][words[n-1]] != 0 {
		words, unit = words[:n-1], words[n-1]
	}
	return strings.Join(words, " "), unit
}
