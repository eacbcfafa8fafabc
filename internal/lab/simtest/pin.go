package simtest

import (
	"encoding/binary"
	"fmt"
	"hash/crc64"
	"os"

	"github.com/throngnet/throng/internal/lab/simnet"
)

// pin appends a checksum of every packet of the test to the file that
// THRONG_TEST_PINS names, for .ci/pins to compare.
func (w *World) pin() {
	path := os.Getenv("THRONG_TEST_PINS")
	if path == "" {
		return
	}
	table, sum, count := crc64.MakeTable(crc64.ECMA), uint64(0), 0
	var b []byte
	w.Tap(func(p simnet.Packet) {
		b = binary.BigEndian.AppendUint64(b[:0], uint64(p.At))
		b = append(binary.BigEndian.AppendUint16(b, p.To.Port()), p.TTL)
		sum = crc64.Update(crc64.Update(sum, table, b), table, p.Data)
		count++
	})
	w.t.Cleanup(func() {
		f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			w.t.Fatal(err)
		}
		defer f.Close()
		fmt.Fprintf(f, "%s %d %016x\n", w.t.Name(), count, sum)
	})
}
