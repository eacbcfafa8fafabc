package trace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// notation is how one file writes its numbers. "1,234" can be read in two ways,
// so the whole file is observed before any number in it is parsed.
type notation struct {
	point, comma witness // the first number that can only have this decimal mark
	grouped      bool    // some number has both marks, so thousands are grouped
}

type witness struct {
	line int
	cell string
}

// typography undoes what word processors and spreadsheets do to a number.
var typography = strings.NewReplacer("\u2212", "-", "\u2013", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", " ", "'", " ",
	"\x96", "-", "\xa0", " ", "\x92", " ", // the same in Windows-1252
)

// thousands matches a whole number in groups of three digits.
var thousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([., ]\d{3})+$`)

func plain(cell string) string {
	for i := range len(cell) {
		if cell[i] >= 0x80 || cell[i] == '\'' {
			return strings.TrimSpace(typography.Replace(cell))
		}
	}
	return cell
}

// observe notes what cell proves about the file's decimal mark.
func (n *notation) observe(line int, cell string) error {
	cell = plain(cell)
	i := strings.LastIndexAny(cell, ".,")
	if i < 0 {
		return nil
	}
	w, other := &n.point, ","
	if cell[i] == ',' {
		w, other = &n.comma, "."
	}
	both := strings.Contains(cell, other)
	if w.line != 0 && !both {
		return nil
	}
	if _, err := parseWith(cell, cell[i:i+1], other); err != nil || !both && !strings.Contains(cell, " ") && thousands.MatchString(cell) {
		return nil //nolint:nilerr // it proves nothing, and parse reports it
	}
	n.grouped = n.grouped || both
	if w.line == 0 {
		*w = witness{line, cell}
	}
	if n.point.line != 0 && n.comma.line != 0 {
		return fmt.Errorf("%q on line %d has a decimal point, but %q on line %d a decimal comma: use one of them throughout",
			n.point.cell, n.point.line, n.comma.cell, n.comma.line)
	}
	return nil
}

// parse reads a finite number.
func (n *notation) parse(cell string) (float64, error) {
	cell = plain(cell)
	decimal, group := ".", ","
	if n.comma.line != 0 {
		decimal, group = ",", "."
	}
	if !n.grouped && strings.Count(cell, group) == 1 && thousands.MatchString(cell) {
		return 0, fmt.Errorf("could mean %s or %s: write the one that is meant",
			strings.Replace(cell, group, decimal, 1), strings.Replace(cell, group, "", 1))
	}
	return parseWith(cell, decimal, group)
}

var errNotNumber = errors.New("is not a number")

func parseWith(cell, decimal, group string) (float64, error) {
	if whole, fraction, _ := strings.Cut(cell, decimal); strings.ContainsAny(whole, ", .") {
		if !thousands.MatchString(whole) {
			return 0, errNotNumber
		}
		cell = strings.ReplaceAll(strings.ReplaceAll(whole, group, ""), " ", "") + decimal + fraction
	}
	v, err := strconv.ParseFloat(strings.Replace(cell, decimal, ".", 1), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) || strings.ContainsAny(cell, "xX_") {
		return 0, errNotNumber
	}
	return v, nil
}

// absent reports whether cell is one of the ways to write "no value".
func absent(cell string) bool {
	if len(cell) > 4 {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "nil", `\n`:
		return true
	}
	return false
}
