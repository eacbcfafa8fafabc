package textfile

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestEveryEncodingAndLineEndingGivesTheSameText(t *testing.T) {
	const want = "café, 90°\n\nend\n"
	for name, enc := range map[string]encoding.Encoding{
		"UTF-8":          unicode.UTF8,
		"UTF-8 with BOM": unicode.UTF8BOM,
		"UTF-16LE":       unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":       unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, ending := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			data, err := enc.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", ending)))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode(data); got != want || err != nil {
				t.Errorf("%s, %q: got %q, %v", name, ending, got, err)
			}
		}
	}
}

func TestBytesWithNoMarkPassThrough(t *testing.T) {
	const windows1252 = "caf\xe9, 90\xb0\n"
	if got, err := Decode([]byte(windows1252)); got != windows1252 || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUTF32AndUnmarkedUTF16AreRefused(t *testing.T) {
	for name, enc := range map[string]encoding.Encoding{
		"UTF-16LE, no BOM": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE, no BOM": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32LE":         utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE":         utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		data, err := enc.NewEncoder().Bytes([]byte("café\n"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Decode(data); !errors.Is(err, ErrNotText) || !strings.Contains(err.Error(), "save it as UTF-8") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for data, want := range map[string]string{
		"PK\x03\x04...":      "workbook",
		"\x1f\x8b\x08":       "gzip",
		`{\rtf1\ansi`:        "rich text",
		"first\nsecond\x00!": "line 2",
	} {
		if _, err := Decode([]byte(data)); !errors.Is(err, ErrNotText) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want mention of %q", data, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "\xff\xfea\x00\x00\xd8", "\xef\xbb\xbf\xff", "\x81\xe9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := Decode(data); err == nil && (utf8.Valid(data) && !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Errorf("got %q", text)
		}
	})
}
