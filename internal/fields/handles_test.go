package fields

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
)

type replicas []Set

func (r replicas) FieldsOf(owner int) *Set { return &r[owner%len(r)] }

func (r replicas) ChangeFields(owner int, encoded []byte) error {
	_, err := r.FieldsOf(owner).Apply(encoded, nil)
	return err
}

// scribble makes a random change. Its values have two letters, so that they overlap by chance too.
func scribble(rng *rand.Rand, s *Set) {
	name := fmt.Sprint("f", rng.IntN(1+rng.IntN(40)))
	old, _ := s.Get(name)
	value := bytes.Clone(old[rng.IntN(len(old)/4+1):])
	switch rng.IntN(20) {
	case 0:
		s.Delete(name)
		return
	case 1:
		value = nil
	}
	for range rng.IntN(12) {
		value = append(value, byte(rng.IntN(2)))
	}
	_ = s.Put(name, value) // A set that is full only skips this change.
}

func TestCompactChangesKeepReplicasEqual(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var sender, receiver Handles
	sets, copies, told, extended := make([]Set, 3), make(replicas, 3), make([]Version, 3), 0
	for range 2000 {
		var b []byte
		last := -1
		for i := range sets {
			s := &sets[i]
			for range rng.IntN(6) {
				s.TrackAppends()
				scribble(rng, s)
			}
			for c := range s.Changes(&Delta{Since: [Paces]Version{told[i]}, Appends: true}) {
				b, last, extended = sender.Append(b, i-last, &c), i, extended+min(c.Kept, 1)
			}
			told[i] = s.Version()
		}
		if err := receiver.Expand(b, copies); err != nil {
			t.Fatal(err)
		}
		for i := range sets {
			if !sets[i].Equal(&copies[i]) {
				t.Fatalf("set %d differs at version %d", i, told[i])
			}
		}
	}
	if extended < 1000 {
		t.Errorf("only %d changes were sent as appends", extended)
	}
}

// These are the examples of docs/protocol/fields.md.
func TestCompactVectors(t *testing.T) {
	var h Handles
	b := h.Append(nil, 4, &Change{Name: "hp", Value: []byte{90}})
	b = h.Append(b, 1, &Change{Name: "hp", Value: []byte{80}})
	b = h.Append(b, 0, &Change{Name: "t", Value: []byte{1, 2}, Kept: 20})
	b = h.Append(b, 2, &Change{Name: "hp", Deleted: true})
	if got, want := hex.EncodeToString(b), "bf03026870015a"+"800050"+"7f017414020102"+"c001"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var s Set
	s.TrackAppends()
	if err := errors.Join(s.Put("t", []byte("_12345678")), s.Put("t", []byte("123456789"))); err != nil {
		t.Fatal(err)
	}
	if got, want := hex.EncodeToString(s.AppendWrite(nil, map[string]Version{"t": 1}, "t")), "08cbf4392601740139"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnAppendToAnotherValueIsLeftOut(t *testing.T) {
	var owner, server Set
	owner.TrackAppends()
	err := errors.Join(owner.Put("t", []byte("12345678")), owner.Put("t", []byte("123456789")), owner.Put("z", nil), server.Put("t", []byte("abcdefgh")))
	if err != nil {
		t.Fatal(err)
	}
	got, all, err := server.ExpandWrite(nil, owner.AppendWrite(nil, map[string]Version{"t": 1}, "t", "z"))
	if all || err != nil || !bytes.Equal(got, owner.AppendNamed(nil, "z")) {
		t.Errorf("got %q, %v, %v", got, all, err)
	}
}

func FuzzCompactForms(f *testing.F) {
	for _, seed := range []string{"bf03026870015a8000507f017414020102c001", "08cbf4392601740139", "00", "ff"} {
		b, _ := hex.DecodeString(seed)
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		sets := make(replicas, 2)
		_, _, writeErr := sets[0].ExpandWrite(nil, b)
		for _, err := range []error{writeErr, new(Handles).Expand(b, sets)} {
			if err != nil && !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrTooLarge) {
				t.Errorf("an error of no known kind: %v", err)
			}
		}
	})
}
