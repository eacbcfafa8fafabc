package binread

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"testing"
)

type values struct {
	u8     uint8
	u16    uint16
	u32    uint32
	little uint64
	number uint64
	signed int64
	text   string
}

func readValues(r *Reader) values {
	return values{r.Uint8(), r.Uint16(), r.Uint32(), r.LittleUint(2), r.Uvarint(300), r.Varint(2), string(r.Bytes(2))}
}

func TestInputIsReadWholeOrRejected(t *testing.T) {
	b := []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 0xac, 0x02, 3, 2, 'h', 'i'}
	r := New(b)
	want := values{1, 0x0203, 0x04050607, 0x0908, 300, -2, "hi"}
	if got := readValues(&r); got != want || r.More() || r.Check(io.EOF) != nil {
		t.Errorf("read %+v, with %v", got, r.Check(io.EOF))
	}
	for n := range b {
		r := New(b[:n])
		if got := readValues(&r); got.text != "" || r.More() || !errors.Is(r.Check(io.EOF), io.EOF) {
			t.Errorf("%d bytes gave %+v, with %v", n, got, r.Check(io.EOF))
		}
	}
}

func TestLimitsAreEnforced(t *testing.T) {
	for name, read := range map[string]func(*Reader){
		"uvarint": func(r *Reader) { r.Uvarint(4) },
		"varint":  func(r *Reader) { r.Varint(2) },
		"bytes":   func(r *Reader) { r.Bytes(4) },
	} {
		r := New([]byte{5, 0, 0, 0, 0, 0})
		if read(&r); !r.Failed() || r.More() {
			t.Errorf("%s passed its limit", name)
		}
	}
	r := New(binary.AppendUvarint(nil, math.MaxUint64))
	if r.Bytes(math.MaxInt); !r.Failed() {
		t.Error("a length that overflows an int passed")
	}
}

func TestTheFirstReasonIsKept(t *testing.T) {
	r := New([]byte{1})
	r.Fail("a bad kind")
	if v, err := r.Uint8(), r.Check(io.EOF); v != 0 || err.Error() != "EOF: a bad kind" {
		t.Errorf("read %d, with %v", v, err)
	}
}
