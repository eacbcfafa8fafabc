package peer

import "testing"

func TestEventQueueKeepsTheNewestInOrder(t *testing.T) {
	var q eventQueue
	for i := range 5 { // so that it grows while its head is not at the start
		q.push(event{id: ID(i)})
		q.pop()
	}
	const n = maxEvents + 100
	for i := range n {
		q.push(event{id: ID(i)})
	}
	if q.dropped != 100 || len(q.ring) != maxEvents {
		t.Fatalf("%d dropped, in a ring of %d", q.dropped, len(q.ring))
	}
	for want := ID(100); want < n; want++ {
		if got := q.pop().id; got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	}
}
