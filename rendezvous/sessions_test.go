package rendezvous

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/throngnet/throng/internal/secure"
)

func TestTheSessionTableAgreesWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var table sessionTable
	truth := map[secure.ConnID]*session{}
	// These ids pile up around the table's end, whatever its size.
	draw := func() secure.ConnID { return secure.ConnID(rng.IntN(20)<<16 + rng.IntN(10) - 5) }
	for range 20_000 {
		if id := draw(); rng.IntN(2) == 0 {
			truth[id] = new(session)
			table.put(id, truth[id])
		} else {
			delete(truth, id)
			table.remove(id)
		}
		if id := draw(); table.get(id) != truth[id] || table.len() != len(truth) {
			t.Fatalf("it has %p for %x and %d in all, want %p and %d", table.get(id), id, table.len(), truth[id], len(truth))
		}
	}
	if n := len(slices.Collect(table.all())); n != len(truth) {
		t.Errorf("it lists %d of %d", n, len(truth))
	}
}
