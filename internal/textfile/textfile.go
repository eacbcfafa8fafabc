// Package textfile reads text as editors, shells and spreadsheets save it.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MiB is the unit of the limits on files.
const MiB = 1 << 20

var (
	// ErrNotText is a file of some other kind.
	ErrNotText = errors.New("not a text file")
	// ErrTooLarge is a file that is larger than its reader allows, or has no end.
	ErrTooLarge = errors.New("too large")
)

// tidy also drops marks in mid-file, which joining two files leaves there.
var tidy = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "")

// Read is [Decode] on a file, a pipe or a device of at most limit bytes. Its
// errors name the path.
func Read(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var size int64
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	var text string
	if size <= limit {
		text, err = decode(&bounded{f, limit}, int(size))
	}
	switch {
	case size > limit || errors.Is(err, ErrTooLarge):
		return "", fmt.Errorf("%s: %w: the limit is %d MiB", path, ErrTooLarge, limit/MiB)
	case err != nil && !errors.As(err, new(*fs.PathError)):
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

// bounded fails beyond its limit, where an [io.LimitedReader] would seem to end.
type bounded struct {
	r    io.Reader
	left int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}

// Decode returns text that has no byte order mark and whose lines end in "\n".
// Line numbers are kept. UTF-16 is known by its mark, and turned into UTF-8.
// Bytes with no mark pass through, even if they are not valid UTF-8.
func Decode(data []byte) (string, error) { return decode(bytes.NewReader(data), len(data)) }

// decode works a piece at a time, so that it holds only one copy of the text,
// and refuses a binary file at its first zero byte.
func decode(r io.Reader, size int) (string, error) {
	raw := bufio.NewReader(r)
	if err := checkFormat(raw); err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(size)
	var parts []string // of a pipe, whose text would otherwise be copied again and again as it grew
	pieces := bufio.NewScanner(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))
	pieces.Split(scanPiece)
	for pieces.Scan() {
		piece, _, binary := strings.Cut(pieces.Text(), "\x00")
		_, _ = tidy.WriteString(&text, piece) // a Builder never fails
		if binary {
			return "", fmt.Errorf("%w: line %d holds a zero byte: if the file is UTF-32, or UTF-16 with no byte order mark, save it as UTF-8",
				ErrNotText, 1+strings.Count(strings.Join(append(parts, text.String()), ""), "\n"))
		}
		if size == 0 && text.Len() >= MiB {
			parts = append(parts, text.String())
			text.Reset()
			text.Grow(MiB + bufio.MaxScanTokenSize)
		}
	}
	if err := pieces.Err(); err != nil {
		return "", err
	}
	// DOS tools end a file with Ctrl+Z.
	return strings.TrimRight(strings.Join(append(parts, text.String()), ""), "\x1a"), nil
}

// scanPiece takes all that has been read, except the start of something that tidy
// might replace.
func scanPiece(data []byte, atEOF bool) (advance int, piece []byte, err error) {
	piece = data
	for _, start := range [...]string{"\r\r", "\r", "\xef\xbb", "\xef"} {
		if before, found := bytes.CutSuffix(data, []byte(start)); found && !atEOF {
			piece = before
			break
		}
	}
	if len(piece) == 0 {
		return 0, nil, nil
	}
	return len(piece), piece, nil
}

func checkFormat(r *bufio.Reader) error {
	head, err := r.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for _, format := range [...]struct{ magic, advice string }{
		{"PK\x03\x04", "it is a zip archive or a workbook: unpack it, or save it as text"},
		{"\xd0\xcf\x11\xe0", "it is an Office document: save it as text"},
		{"\x1f\x8b", "it is compressed with gzip: unpack it"},
		{`{\rtf`, "it is rich text: save it as plain text"},
	} {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return fmt.Errorf("%w: %s", ErrNotText, format.advice)
		}
	}
	return nil
}
