// Package textfile reads text as editors, shells and spreadsheets save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ErrNotText is wrapped by every error of [Decode].
var ErrNotText = errors.New("not a text file")

// tidy also drops marks in mid-file, which joining two files leaves there.
var tidy = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "")

// Decode turns UTF-8, UTF-16, UTF-32 or Windows-1252 into UTF-8 that has no
// byte order mark and whose lines end in "\n". Line numbers are kept.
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
	if enc := detect(data); enc != nil {
		var err error
		if data, err = enc.NewDecoder().Bytes(data); err != nil {
			return "", fmt.Errorf("%w: %w", ErrNotText, err)
		}
	}
	// DOS tools end a file with Ctrl+Z.
	text := strings.TrimRight(tidy.Replace(string(data)), "\x1a")
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", fmt.Errorf("%w: line %d holds a zero byte", ErrNotText, 1+strings.Count(before, "\n"))
	}
	return text, nil
}

// detect returns nil for UTF-8.
func detect(data []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	// Without a mark, UTF-16 shows in the zero halves of its ASCII characters.
	var zeros [2]int
	head := data[:min(len(data), 512)]
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), zeros[1] > len(head)/4:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), zeros[0] > len(head)/4:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case starts("\xef\xbb\xbf"):
		return unicode.UTF8
	case !utf8.Valid(data):
		return charmap.Windows1252
	}
	return nil
}
