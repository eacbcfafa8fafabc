// Package textfile reads text as editors, shells and spreadsheets save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText is wrapped by every error of [Decode].
var ErrNotText = errors.New("not a text file")

// tidy also drops marks in mid-file, which joining two files leaves there.
var tidy = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "")

// Decode returns text that has no byte order mark and whose lines end in "\n".
// Line numbers are kept. UTF-16 is known by its mark, and turned into UTF-8.
// Bytes with no mark pass through, even if they are not valid UTF-8.
func Decode(data []byte) (string, error) {
	for _, format := range [...]struct{ magic, advice string }{
		{"PK\x03\x04", "it is a zip archive or a workbook: unpack it, or save it as text"},
		{"\xd0\xcf\x11\xe0", "it is an Office document: save it as text"},
		{"\x1f\x8b", "it is compressed with gzip: unpack it"},
		{`{\rtf`, "it is rich text: save it as plain text"},
	} {
		if bytes.HasPrefix(data, []byte(format.magic)) {
			return "", fmt.Errorf("%w: %s", ErrNotText, format.advice)
		}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNotText, err)
	}
	// DOS tools end a file with Ctrl+Z.
	text := strings.TrimRight(tidy.Replace(string(data)), "\x1a")
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", fmt.Errorf("%w: line %d holds a zero byte: if the file is UTF-32, or UTF-16 with no byte order mark, save it as UTF-8", ErrNotText, 1+strings.Count(before, "\n"))
	}
	return text, nil
}
