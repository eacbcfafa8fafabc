package reliable

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite the wire vectors")

// exchange returns the frames of a short exchange, each with what it shows.
func exchange(t testing.TB) (names []string, frames [][]byte) {
	l := newLink(t, 1)
	say := func(name string, end int, arrives bool) {
		frame := l.ends[end].AppendFrame(nil, l.now, MaxFrame)
		names, frames = append(names, name), append(frames, frame)
		if arrives {
			if err := l.ends[1-end].Receive(l.now, frame); err != nil {
				t.Fatal(name, err)
			}
		}
		l.now += 3 * ms
	}
	l.send(0, 2, []byte("hello"))
	say(`epoch 1000 opens with "hello" on channel 2`, 0, true)
	say("epoch 2000 acknowledges after 3 ms", 1, true)
	_ = l.ends[0].SendLazy(2, []byte("a"))
	_ = l.ends[0].SendLazy(5, nil)
	say(`lazy: "a" on channel 2 and an empty message on channel 5`, 0, true)
	say("its acknowledgement", 1, true)
	l.ends[0].Seed(0, 0.1)
	l.send(0, 0, bytes.Repeat([]byte("abcdefg"), 160))
	say(`shard 0 of "abcdefg" 160 times, which is lost`, 0, false)
	say("shard 1", 0, true)
	say("shard 2, the first of parity", 0, true)
	say("an acknowledgement with a gap", 1, true)
	return names, frames
}

func TestWireVectors(t *testing.T) {
	const path = "../../testdata/wire/reliable.txt"
	var got bytes.Buffer
	names, frames := exchange(t)
	for i, frame := range frames {
		fmt.Fprintf(&got, "# %s\n%s\n", names[i], hex.EncodeToString(frame))
	}
	if *update {
		if err := os.WriteFile(path, got.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("the frames differ from %s (%v):\n%s", path, err, &got)
	}
}

// The documented formula, worked without the library.
func TestParityIsTheDocumentedCauchyCode(t *testing.T) {
	mul := func(a, b byte) (p byte) {
		for ; b != 0; a, b = a<<1^a>>7*0x1d, b>>1 {
			p ^= a * (b & 1)
		}
		return p
	}
	l := newLink(t, 1)
	l.send(0, 0, numbered(1, 5000))
	m := l.ends[0].out.channels[0].head
	l.ends[0].begin(m)
	for r := m.coding.data; r < m.coding.total; r++ {
		want := make([]byte, m.coding.shardSize)
		for c := range m.coding.data {
			inverse := byte(1)
			for mul(inverse, byte(r^c)) != 1 {
				inverse++
			}
			for i, b := range l.pool.shard(m, c) {
				want[i] ^= mul(inverse, b)
			}
		}
		if !bytes.Equal(l.pool.shard(m, r), want) {
			t.Errorf("shard %d differs", r)
		}
	}
}

func TestSenderWhoIgnoresTheWindowIsRefused(t *testing.T) {
	l := newLink(t, 1)
	var err error
	for seq := uint16(1); err == nil && seq < 1000; seq++ {
		h := header{flags: flagEpochs | flagData, from: 5, number: seq}
		k := chunk{seq: seq, size: 1000, data: make([]byte, 1000)}
		err = l.ends[0].Receive(0, k.append(h.append(nil)))
	}
	if cost := l.ends[0].in.earlyCost; !errors.Is(err, ErrMalformed) || cost > window {
		t.Errorf("holding %d bytes, with error %v", cost, err)
	}
}

func FuzzReceive(f *testing.F) {
	_, frames := exchange(f)
	for i := range len(frames) - 2 {
		f.Add(frames[i], frames[i+1], frames[i+2])
		f.Add(frames[0], frames[i+1], frames[i+2])
	}
	f.Fuzz(func(t *testing.T, a, b, c []byte) {
		l := newLink(t, 1)
		for end := range l.ends {
			conn := &l.ends[end]
			conn.Seed(0, 0.2)
			l.send(end, 0, make([]byte, 3000))
			l.send(end, 1, nil)
			for _, frame := range [][]byte{a, b, c, b, a} {
				l.now += 150 * time.Millisecond
				l.transmit(end)
				if err := conn.Receive(l.now, frame); err != nil && !errors.Is(err, ErrMalformed) {
					t.Fatal(err)
				}
			}
			conn.Close()
			if conn.out != nil || conn.in != nil {
				t.Fatal("memory is held after Close")
			}
		}
		for _, p := range l.air {
			if _, err := new(header).parse(p.frame); err != nil {
				t.Fatalf("it was led to send %x: %v", p.frame, err)
			}
		}
	})
}
