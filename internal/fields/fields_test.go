package fields

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var testRules = Rules{
	"f0": {Audience: Team}, "f1": {Audience: Owner}, "f2": {ServerOnly: true},
	"f3": {AddOnly: true}, "f4": {Audience: Team, AddOnly: true, ServerOnly: true},
}

func contents(s *Set) map[string]string {
	m := map[string]string{}
	for name, value := range s.All() {
		m[name] = string(value)
	}
	return m
}

func differing(a, b map[string]string) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool {
		x, inA := a[name]
		y, inB := b[name]
		return inA == inB && x == y
	})
}

// mutate makes random changes to s and to its model.
func mutate(t *rapid.T, s *Set, model map[string]string) {
	for range rapid.IntRange(0, 60).Draw(t, "changes") {
		name := fmt.Sprint("f", rapid.IntRange(0, 60).Draw(t, "name"))
		value := bytes.Repeat([]byte{rapid.ByteMax(2).Draw(t, "byte")}, rapid.SampledFrom([]int{0, 1, 5, 200, 1500}).Draw(t, "size"))
		if s.Put(name, value) == nil {
			model[name] = string(value)
		}
		if rapid.Bool().Draw(t, "delete") {
			s.Delete(name)
			delete(model, name)
		}
	}
}

func TestViewerFollowsOwnerFromAnyAcknowledgedVersion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var owner, viewer Set
		owner.UseRules(testRules)
		model := map[string]string{}
		who := Audience(rapid.IntRange(0, 2).Draw(t, "viewer"))
		mutate(t, &owner, model)
		if _, err := viewer.Apply(owner.AppendAll(nil, who), nil); err != nil {
			t.Fatal(err)
		}
		had := []Version{owner.Version()}
		for range 4 {
			mutate(t, &owner, model)
			before := contents(&viewer)
			changed, err := viewer.Apply(owner.AppendSince(nil, rapid.SampledFrom(had).Draw(t, "base"), who), nil)
			if err != nil {
				t.Fatal(err)
			}
			had = append(had, owner.Version())
			got := contents(&viewer)
			if want := differing(before, got); !slices.Equal(changed, want) {
				t.Fatalf("reported %v as changed, want %v", changed, want)
			}
			for name := range got {
				if testRules[name].Audience > who {
					t.Fatalf("%v sees %s", who, name)
				}
			}
			for _, name := range differing(model, got) {
				if r := testRules[name]; r.Audience <= who && (!r.AddOnly || who == Owner) {
					t.Fatalf("%v has %s wrong", who, name)
				}
			}
			if !maps.Equal(contents(&owner), model) || owner.Size() > MaxSize || len(owner.entries) > len(model)+maxDeleted {
				t.Fatal("the owner's set is wrong or over its bounds")
			}
			if !bytes.Equal(owner.Public(), owner.AppendAll(nil, All)) {
				t.Fatal("the public encoding is stale")
			}
		}
	})
}

func TestOwnerCannotTouchServerFields(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var server, owner Set
		server.UseRules(testRules)
		_ = server.Put("f2", []byte("score"))
		var sent Version
		for range 3 {
			want := contents(&owner)
			mutate(t, &owner, want)
			before := contents(&server)
			_, err := server.ApplyOwner(owner.AppendSince(nil, sent, Owner), nil)
			if err == nil {
				sent, want["f2"] = owner.Version(), "score"
				delete(want, "f4")
			} else {
				want = before
			}
			if names := differing(contents(&server), want); len(names) > 0 || server.Size() > MaxSize {
				t.Fatalf("%v differ in %d bytes after error %v", names, server.Size(), err)
			}
		}
	})
}
