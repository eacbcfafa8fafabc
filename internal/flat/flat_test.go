package flat

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var m Map[uint64, int]
		want := map[uint64]int{}
		keys := rapid.SliceOfN(rapid.Uint64Min(1), 1, 40).Draw(t, "keys")
		key := rapid.SampledFrom(keys)
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				for value, k := range rapid.SliceOf(key).Draw(t, "put") {
					m.Put(k, value)
					want[k] = value
				}
			},
			"delete": func(t *rapid.T) {
				k := key.Draw(t, "delete")
				m.Delete(k)
				delete(want, k)
			},
			"sweep": func(*rapid.T) {
				m.DeleteFunc(func(v int) bool { return v == 2 })
				maps.DeleteFunc(want, func(_ uint64, v int) bool { return v == 2 })
			},
			"": func(t *rapid.T) {
				if got := slices.Sorted(m.Values()); !slices.Equal(got, slices.Sorted(maps.Values(want))) {
					t.Fatalf("it lists %v, want those of %v", got, want)
				}
				for _, k := range append(keys, 0) {
					value, there := want[k]
					if got, ok := m.Get(k); got != value || ok != there || m.Len() != len(want) {
						t.Fatalf("%d gives %d, %v among %d; want %v", k, got, ok, m.Len(), want)
					}
				}
			},
		})
	})
}
