package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
)

// maxNoteLines is how many lines a quoted note may run over.
const maxNoteLines = 50

// row is a line of the file with its cells in the order of the columns.
type row struct {
	origin
	cells [columns]string
}

// origin is where in the file a row stands.
type origin struct {
	line int32
	part int32 // how many times the header has been repeated above it
}

// eachRow cuts up the lines below the header, and stops at the first error. It
// keeps none of them, so that a long trace takes little more memory than its text.
func (h *header) eachRow(text string, visit func(*row) error) error {
	var (
		r     row
		at    origin
		cells []string
	)
	nextLine := func() (line string) {
		line, text, _ = strings.Cut(text, "\n")
		at.line++
		return line
	}
	for range h.line {
		nextLine()
	}
	for text != "" {
		line := nextLine()
		if strings.EqualFold(strings.TrimSpace(line), h.text) {
			at.part++
			continue
		}
		if h.isFiller(line) {
			continue
		}
		r = row{origin: at}
		var err error
		cells, err = split(cells, line, h.sep)
		for errors.Is(err, errOpenQuote) && text != "" && at.line < r.line+maxNoteLines {
			line += "\n" + nextLine()
			cells, err = split(cells, line, h.sep)
		}
		if err == nil {
			err = h.place(cells, &r)
		}
		if err == nil {
			err = visit(&r)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	return nil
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

var errOpenQuote = errors.New(`a quote (") is not closed`)

// split cuts a row into trimmed cells, in the memory of cells.
func split(cells []string, row string, sep rune) ([]string, error) {
	cells = cells[:0]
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
		for cell := range strings.FieldsSeq(row) {
			cells = append(cells, cell)
		}
	default:
		for more := true; more; {
			var cell string
			cell, row, more = strings.Cut(row, string(sep))
			cells = append(cells, cell)
		}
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
