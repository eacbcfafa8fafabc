package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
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
	"pos x": colX, "posx": colX, "position x": colX,
	"pos y": colY, "posy": colY, "position y": colY,
	"pos z": colZ, "posz": colZ, "position z": colZ,
}

const degree = math.Pi / 180

// Units that a header may name, as factors to seconds, metres and radians.
var (
	timeUnits   = map[string]float64{"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
	lengthUnits = map[string]float64{"": 1, "m": 1, "metres": 1, "meters": 1, "cm": 0.01, "mm": 0.001, "km": 1000, "ft": 0.3048, "in": 0.0254}
	angleUnits  = map[string]float64{"": degree, "°": degree, "deg": degree, "degrees": degree, "rad": 1, "radians": 1}
	units       = [columns]map[string]float64{timeUnits, {"": 1}, lengthUnits, lengthUnits, lengthUnits, angleUnits, angleUnits}
)

// unitSigns normalises a header's units. Excel's plain CSV has ° and µ as single
// bytes, and East Asian keyboards type full-width brackets.
var unitSigns = strings.NewReplacer("°", "°", "µ", "µ", "\xb0", "°", "\xb5", "µ", "（", "(", "）", ")")

// separators are tried in this order. A space stands for any run of blanks.
const separators = ",;\t| "

// header says where in a row each column is.
type header struct {
	line  int
	sep   rune
	width int
	index [columns]int // -1 where absent
	scale [columns]float64
}

// findHeader skips whatever stands above the header, such as a title.
func findHeader(lines []string) (header, error) {
	var nearest error
	best := 1 // a title may well hold one column's name
	for i, line := range lines[:min(len(lines), 1000)] {
		for _, sep := range separators {
			h, known, err := parseHeader(line, sep)
			// Prose, such as "t in seconds, x and y in metres", splits at
			// spaces into a few names among many other words.
			if sep == ' ' && 2*known <= h.width {
				continue
			}
			if err == nil {
				h.line = i + 1
				return h, nil
			}
			if known > best {
				best, nearest = known, fmt.Errorf("line %d: %w", i+1, err)
			}
		}
	}
	if nearest != nil {
		return header{}, nearest
	}
	return header{}, errors.New("no header: put the line t,id,x,y,z,yaw,pitch above the rows")
}

// parseHeader also returns how many of the line's cells name a column.
func parseHeader(line string, sep rune) (h header, known int, err error) {
	// NumPy writes its header as a comment.
	cells, err := split(strings.TrimLeft(line, "# "), sep)
	if err != nil {
		return h, 0, err
	}
	h = header{sep: sep, width: len(cells)}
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
				if h.index[c], h.scale[c] = i, units[c][unit]; h.scale[c] == 0 {
					err = fmt.Errorf("column %q: unknown unit %q: use seconds, metres and degrees", cell, unit)
				}
				known++
			}
		}
	}
	for _, c := range [...]column{colT, colX, colY} {
		if h.index[c] < 0 {
			return h, known, fmt.Errorf("the header has no column %v: it needs t, x and y, and may have id, z, yaw and pitch", c)
		}
	}
	return h, known, err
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

var errOpenQuote = errors.New(`a quote (") is not closed`)

// split cuts a row into trimmed cells.
func split(row string, sep rune) ([]string, error) {
	var cells []string
	switch {
	case strings.Count(row, `"`)%2 == 1 && opensQuote(row, sep):
		return nil, errOpenQuote
	case strings.Contains(row, `"`):
		if sep == ' ' {
			row = strings.TrimSpace(row)
		}
		r := csv.NewReader(strings.NewReader(row))
		// Trimming would swallow the empty cells between tabs.
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = sep, true, sep != '\t'
		var err error
		if cells, err = r.Read(); err != nil {
			return nil, err
		}
	case sep == ' ':
		cells = strings.Fields(row)
	default:
		cells = strings.Split(row, string(sep))
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells, nil
}

// opensQuote tells a quoted cell from an inch mark in a note.
func opensQuote(row string, sep rune) bool {
	return strings.HasPrefix(row, `"`) || strings.Contains(row, string(sep)+`"`)
}
