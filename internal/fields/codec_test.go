package fields

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

func vectors() (names []string, encodings [][]byte) {
	var s Set
	s.UseRules(Rules{"ammo": {Audience: Team}, "body": {AddOnly: true}})
	add := func(name string, b []byte) { names, encodings = append(names, name), append(encodings, b) }
	add("an empty set", s.AppendAll(nil, All))
	_ = s.Put("name", []byte("Ada"))
	_ = s.Put("ammo", []byte{30})
	_ = s.Put("body", []byte{1, 2})
	add("body = 01 02 (add only), name = Ada", s.AppendAll(nil, All))
	add("the same for the team, with ammo = 1e", s.AppendAll(nil, Team))
	since := s.Version()
	s.Delete("name")
	_ = s.Put("body", []byte{3})
	_ = s.Put("hp", nil)
	add("since then: body changed, hp set empty, name deleted", s.AppendSince(nil, since, All))
	return names, encodings
}

func TestWireVectors(t *testing.T) {
	var got strings.Builder
	names, encodings := vectors()
	for i := range names {
		fmt.Fprintf(&got, "# %s\n%x\n", names[i], encodings[i])
	}
	if want, err := os.ReadFile("../../testdata/wire/fields.txt"); err != nil || got.String() != string(want) {
		t.Errorf("the encodings differ from the vectors (%v):\n%s", err, &got)
	}
}

func TestRefusalsNameTheirCauseAndChangeNothing(t *testing.T) {
	var s Set
	_ = s.Put("a", make([]byte, MaxSize-1))
	apply := func(b string) error {
		_, err := s.ApplyOwner([]byte(b), nil)
		return err
	}
	for i, c := range []struct{ got, want error }{
		{s.Put("", nil), ErrName},
		{s.Put("\xff", nil), ErrName},
		{s.Put(strings.Repeat("n", MaxName+1), nil), ErrName},
		{s.Put("b", nil), ErrTooLarge},
		{Rules{"": {}}.Validate(), ErrName},
		{apply("\x01b\x00"), ErrTooLarge},
		{apply("\x81a\x01b\x05x"), ErrMalformed},
		{apply("\x81b\x81a"), ErrMalformed},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d gave %v, want %v", i, c.got, c.want)
		}
	}
	if s.Version() != 1 || s.Size() != MaxSize {
		t.Error("a refusal changed the set")
	}
}

func TestSteadyChangesAllocateNothing(t *testing.T) {
	var owner, viewer Set
	var buf []byte
	var changed []string
	hp := []byte{0}
	n := testing.AllocsPerRun(100, func() {
		since := owner.Version()
		hp[0]++
		_ = owner.Put("a name longer than the compiler's 32 bytes", hp)
		buf = owner.AppendSince(buf[:0], since, All)
		changed, _ = viewer.Apply(buf, changed[:0])
	})
	if n != 0 || !viewer.Equal(&owner) {
		t.Errorf("%v allocations a change, or the viewer differs", n)
	}
}

func FuzzApply(f *testing.F) {
	_, encodings := vectors()
	for _, b := range encodings {
		f.Add(encodings[2], b)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var s, viewer Set
		s.UseRules(Rules{"hp": {ServerOnly: true}})
		_, _ = s.Apply(first[:min(len(first), MaxFields)], nil)
		before := s.Clone()
		changed, err := s.ApplyOwner(second, nil)
		if same := s.Equal(&before); same != (len(changed) == 0) || err != nil && !same {
			t.Fatalf("reported %q and %v, and the set is the same: %v", changed, err, same)
		}
		was, _ := before.Get("hp")
		if is, _ := s.Get("hp"); !bytes.Equal(was, is) || s.Size() > MaxSize || len(s.Public()) > MaxEncoded {
			t.Fatal("the owner got past a rule or a limit")
		}
		if _, err := viewer.Apply(s.Public(), nil); err != nil || !viewer.Equal(&s) {
			t.Fatalf("it does not survive encoding: %v", err)
		}
	})
}
