package entity

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"
)

// TestQualifierVectors plays the second example of docs/protocol/entities.md.
func TestQualifierVectors(t *testing.T) {
	const path = "../../testdata/wire/entity-qualifiers.txt"
	got := []byte("# The second example of docs/protocol/entities.md: a name, then its bytes.\n")
	r := newRig(t, 1, Limits{})
	r.now, r.latency = 0, 0
	a, b := r.spawn(1, 2), r.spawn(-3, 4)
	r.run(time.Second, nil)
	r.now += rankEvery
	r.must(r.world.Teleport(r.time(), a, at(500, 0)))
	r.world.Remove(b)
	r.sender.Flush(r.now, r.pos, &r.out)
	got = fmt.Appendf(got, "removals %x\nframe %x\n", r.out.Removals[0], r.out.Frames[0])

	for i := range 64 {
		_, err := r.world.Spawn(r.time(), Spec{State: at(float64(i), 0), Fields: map[string][]byte{"a": make([]byte, 930)}})
		r.must(err)
	}
	r.reconnect()
	r.sender.Resume()
	r.sender.Flush(r.now, r.pos, &r.out)
	got = fmt.Appendf(got, "removed %x\nkept %x\n", r.out.Removed, r.out.Kept)
	if *rewrite {
		r.must(os.WriteFile(path, got, 0o644))
	}
	want, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(got, bytes.ReplaceAll(want, []byte("\r"), nil)) {
		t.Fatalf("the format has changed (%v):\n%s", err, got)
	}
}

func TestMalformedQualifiersAreRefused(t *testing.T) {
	r, _ := exchange(t)
	for name, err := range map[string]error{
		"removals with no frame": r.receiver.Removals(nil),
		"half a removed ID":      r.receiver.Removed([]byte{1, 2, 3, 4}),
		"a kept player":          r.receiver.Kept([]byte{0, 1, 0, 0, 0, 0, 0, 0, 0}),
		"a kept slot too high":   r.receiver.Kept([]byte{0x80, 0x80, 1, 1, 0, 0, 0, 0, 0, 0, 0x80}),
	} {
		if !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	r.converged()
}
