package events

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/peer/internal/clock"
)

func TestQueueKeepsTheNewestActionsInOrder(t *testing.T) {
	q := NewQueue(new(clock.Clock))
	const n = 3*maxNotices + 100
	for i := range n {
		q.Push(Event{Kind: Action, ID: game.ID(i)})
	}
	if q.dropped != n-maxNotices || len(q.events) > 2*maxNotices {
		t.Fatalf("%d dropped, in a queue of %d", q.dropped, len(q.events))
	}
	want := game.ID(n - maxNotices)
	for e := range q.Drain {
		if e.ID != want {
			t.Fatalf("got %d, want %d", e.ID, want)
		}
		want++
	}
	if want != n {
		t.Fatalf("the last was %d", want-1)
	}
}

func TestQueueMergesChangesOfOneField(t *testing.T) {
	q := NewQueue(new(clock.Clock))
	for range 2 {
		for i := range 100 {
			q.Push(Event{Kind: Field, ID: 1, Name: fmt.Sprint(i % 2)})
		}
		var names string
		for e := range q.Drain {
			names += e.Name
		}
		if names != "01" {
			t.Fatalf("events for the fields %q", names)
		}
	}
}

// A game follows the events of a world in which IDs and field names never repeat
// for long. After each pause it must believe the truth, having seen no event that
// contradicts what it believed.
func TestQueueLeavesAGameRightAfterAnyPause(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	q := NewQueue(new(clock.Clock))
	truth, believed := map[game.ID]presence{}, map[game.ID]presence{}
	values, copies := map[fieldKey]int{}, map[fieldKey]int{}
	forget := func(m map[fieldKey]int, id game.ID) {
		maps.DeleteFunc(m, func(k fieldKey, _ int) bool { return k.id == id })
	}
	ids, newest := []game.ID{1, 2, 3, 4, 5, 6, 7, 8}, game.ID(8)
	for _, pause := range []int{10, 100_000, 3, 5000, 30_000, 9000, 50_000} {
		for step := range pause {
			seat := rng.IntN(len(ids))
			id, e := ids[seat], Event{}
			switch is, choice := truth[id], rng.IntN(10); {
			case choice < 6 && is.inView:
				key := fieldKey{id, fmt.Sprint(step/50, rng.IntN(2))}
				for old := range values {
					if old.id == id && old != key {
						delete(values, old)
						q.Push(Event{Kind: Field, ID: id, Name: old.name, deleted: true})
					}
				}
				_, existed := values[key]
				values[key], e = step+1, Event{Kind: Field, Name: key.name, created: !existed}
			case choice == 6 && is != presence{} && seat > 0:
				e.Kind = Left
			case choice == 7 && !is.onRoster:
				e.Kind = Joined
			case !is.inView:
				e.Kind = Entered
			case seat > 0: // The first stays in view throughout.
				e.Kind = Exited
			default:
				e.Kind = Path
			}
			e.ID = id
			if truth[id] = truth[id].after(e.Kind); !truth[id].inView {
				forget(values, id)
			}
			if truth[id] == (presence{}) {
				if delete(truth, id); rng.IntN(50) == 0 {
					newest++
					ids[seat] = newest
				}
			}
			if q.Push(e); len(q.events) > maxNotices+100 {
				t.Fatalf("%d events wait", len(q.events))
			}
		}
		for e := range q.Drain {
			was, key := believed[e.ID], fieldKey{e.ID, e.Name}
			if believed[e.ID] = was.after(e.Kind); believed[e.ID] == was && e.Kind <= Left {
				t.Fatalf("%v of %d, who was %+v", e.Kind, e.ID, was)
			}
			switch e.Kind {
			case Entered:
				for key, value := range values {
					if key.id == e.ID {
						copies[key] = value
					}
				}
			case Exited, Left:
				forget(copies, e.ID)
			case Field:
				if !was.inView {
					t.Fatalf("a field of %d, who is not in view", e.ID)
				}
				if copies[key] = values[key]; values[key] == 0 {
					delete(copies, key)
				}
			}
			if believed[e.ID] == (presence{}) {
				delete(believed, e.ID)
			}
		}
		if !maps.Equal(believed, truth) || !maps.Equal(copies, values) || q.dropped != 0 {
			t.Fatalf("after %d events the game has %v and %v, and the truth is %v and %v", pause, believed, copies, truth, values)
		}
	}
}
