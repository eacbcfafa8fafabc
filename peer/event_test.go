package peer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
)

func TestEventQueueKeepsTheNewestActionsInOrder(t *testing.T) {
	var q eventQueue
	const n = 3*maxNotices + 100
	for i := range n {
		q.push(event{kind: EventAction, id: ID(i)})
	}
	if q.dropped != n-maxNotices || len(q.events) > 2*maxNotices {
		t.Fatalf("%d dropped, in a queue of %d", q.dropped, len(q.events))
	}
	want := ID(n - maxNotices)
	for e := range q.drain {
		if e.id != want {
			t.Fatalf("got %d, want %d", e.id, want)
		}
		want++
	}
	if want != n {
		t.Fatalf("the last was %d", want-1)
	}
}

func TestEventQueueMergesChangesOfOneField(t *testing.T) {
	var q eventQueue
	for range 2 {
		for i := range 100 {
			q.push(event{kind: EventField, id: 1, name: fmt.Sprint(i % 2)})
		}
		var names string
		for e := range q.drain {
			names += e.name
		}
		if names != "01" {
			t.Fatalf("events for the fields %q", names)
		}
	}
}

// A game follows the events of a world in which IDs and field names never repeat
// for long. After each pause it must believe the truth, having seen no event that
// contradicts what it believed.
func TestEventQueueLeavesAGameRightAfterAnyPause(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var q eventQueue
	truth, game := map[ID]presence{}, map[ID]presence{}
	values, copies := map[fieldKey]int{}, map[fieldKey]int{}
	forget := func(m map[fieldKey]int, id ID) {
		maps.DeleteFunc(m, func(k fieldKey, _ int) bool { return k.id == id })
	}
	ids, newest := []ID{1, 2, 3, 4, 5, 6, 7, 8}, ID(8)
	for _, pause := range []int{10, 100_000, 3, 5000, 30_000, 9000, 50_000} {
		for step := range pause {
			seat := rng.IntN(len(ids))
			id, e := ids[seat], event{}
			switch is, choice := truth[id], rng.IntN(10); {
			case choice < 6 && is.inView:
				key := fieldKey{id, fmt.Sprint(step/50, rng.IntN(2))}
				for old := range values {
					if old.id == id && old != key {
						delete(values, old)
						q.push(event{kind: EventField, id: id, name: old.name, deleted: true})
					}
				}
				_, existed := values[key]
				values[key], e = step+1, event{kind: EventField, name: key.name, created: !existed}
			case choice == 6 && is != presence{} && seat > 0:
				e.kind = EventLeft
			case choice == 7 && !is.onRoster:
				e.kind = EventJoined
			case !is.inView:
				e.kind = EventEntered
			case seat > 0: // The first stays in view throughout.
				e.kind = EventExited
			default:
				e.kind = EventPath
			}
			e.id = id
			if truth[id] = truth[id].after(e.kind); !truth[id].inView {
				forget(values, id)
			}
			if truth[id] == (presence{}) {
				if delete(truth, id); rng.IntN(50) == 0 {
					newest++
					ids[seat] = newest
				}
			}
			if q.push(e); len(q.events) > maxNotices+100 {
				t.Fatalf("%d events wait", len(q.events))
			}
		}
		for e := range q.drain {
			was, key := game[e.id], fieldKey{e.id, e.name}
			if game[e.id] = was.after(e.kind); game[e.id] == was && e.kind <= EventLeft {
				t.Fatalf("%v of %d, who was %+v", e.kind, e.id, was)
			}
			switch e.kind {
			case EventEntered:
				for key, value := range values {
					if key.id == e.id {
						copies[key] = value
					}
				}
			case EventExited, EventLeft:
				forget(copies, e.id)
			case EventField:
				if !was.inView {
					t.Fatalf("a field of %d, who is not in view", e.id)
				}
				if copies[key] = values[key]; values[key] == 0 {
					delete(copies, key)
				}
			}
			if game[e.id] == (presence{}) {
				delete(game, e.id)
			}
		}
		if !maps.Equal(game, truth) || !maps.Equal(copies, values) || q.dropped != 0 {
			t.Fatalf("after %d events the game has %v and %v, and the truth is %v and %v", pause, game, copies, truth, values)
		}
	}
}
