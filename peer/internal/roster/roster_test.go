package roster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
)

// rig is a roster whose peer shows only the player 2.
type rig struct {
	*Roster
	aborted []game.ID
}

func newRig() *rig {
	c, r := new(clock.Clock), new(rig)
	r.Roster = New(c, events.NewQueue(c), (*listener)(r), 1)
	return r
}

type listener rig

func (*listener) Present(game.ID)           {}
func (l *listener) Left(id game.ID)         { l.aborted = append(l.aborted, id) }
func (*rig) Listed(id game.ID, _ bool) bool { return id == 2 }

// whole applies a whole roster, and returns the events since the last.
func (r *rig) whole(settle bool, ids ...game.ID) (got string) {
	b := []byte{1}
	for _, id := range ids {
		b = wire.Member{ID: id}.Append(b)
	}
	reader := wire.NewReader(b)
	if r.Apply(&reader, r); settle {
		r.Settle(r)
	}
	for e := range r.events.Drain {
		got += fmt.Sprintf("%c%d", map[events.Kind]byte{events.Joined: '+', events.Left: '-'}[e.Kind], uint64(e.ID))
	}
	return got
}

func TestEventsGiveTheDifferenceBetweenRosters(t *testing.T) {
	r := newRig()
	for _, step := range []struct {
		why    string
		settle bool
		ids    []game.ID
		want   string
	}{
		{"the peer itself does not join", true, []game.ID{1, 2, 3, 4}, "+2+3+4"},
		{"a restarted server may not have heard from 3", false, []game.ID{1, 2, 4}, ""},
		{"it has now", true, []game.ID{1, 2, 3, 4}, ""},
		{"the room is too large", true, nil, ""},
		{"2 is still in view, and leaves with that", true, []game.ID{1, 4, 5}, "+5-3"},
	} {
		if got := r.whole(step.settle, step.ids...); got != step.want || r.Open() != (step.ids != nil) {
			t.Errorf("%s: got %q, want %q", step.why, got, step.want)
		}
	}
	if !r.Leaving(2) || !r.LeftLately(3) || !slices.Equal(r.aborted, []game.ID{3}) {
		t.Errorf("messages were given up for %v", r.aborted)
	}
}
