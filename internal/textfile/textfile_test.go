package textfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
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

func TestLineEndsAndMarksMayStraddleTwoReads(t *testing.T) {
	got, err := decode(iotest.OneByteReader(strings.NewReader("one\r\r\ntwo\r\n\ufeffthree\r\rfive\r")), 0)
	if want := "one\ntwo\nthree\n\nfive\n"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadStopsAtTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(path, []byte(strings.Repeat("a", MiB+1)), 0o600); err != nil {
		t.Fatal(err)
	}
	if text, err := Read(path, MiB+1); len(text) != MiB+1 || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(text), err)
	}
	if _, err := Read(path, MiB); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), path+": too large: the limit is 1 MiB") {
		t.Errorf("beyond it: %v", err)
	}
}

func TestReadGivesUpOnEndlessText(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it names a pipe by its descriptor")
	}
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	go func() {
		defer w.Close()
		for err := error(nil); err == nil; {
			_, err = w.WriteString(strings.Repeat("y\n", 4096))
		}
	}()
	if _, err := Read(fmt.Sprint("/dev/fd/", r.Fd()), MiB); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAPipeIsReadWholeAndInProportion(t *testing.T) {
	want := strings.Repeat("0123456789abcde\n", MiB)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := decode(strings.NewReader(want), 0)
	runtime.ReadMemStats(&after)
	if got != want || err != nil {
		t.Fatalf("got %d of %d bytes, and %v", len(got), len(want), err)
	}
	if times := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(want)); times > 4.5 {
		t.Errorf("it allocated %.1f times its size", times)
	}
}
