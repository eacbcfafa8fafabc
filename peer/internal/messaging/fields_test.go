package messaging

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/tiers"
)

func testCourier() *courier {
	c := new(clock.Clock)
	c.Advance(0)
	s := socket.New(c, tiers.Budget{}.OrDefault())
	return &courier{Config: Config{Clock: c, Socket: s, Wake: func() {}}, share: share{clock: c, socket: s, fraction: 0.5}}
}

// nextWrite marks the next Write as sent, and returns its fields.
func nextWrite(f *Fields) string {
	f.choose()
	f.writes++
	for _, name := range f.names {
		f.pending[name] = write{sent: true, number: f.writes}
	}
	return strings.Join(f.names, " ")
}

func TestBusyFieldsTakeTurnsBehindAQuietOne(t *testing.T) {
	f := newFields(testCourier())
	var got []string
	for round := range byte(4) {
		err := errors.Join(f.Set("a", bytes.Repeat([]byte{round}, writeSize)), f.Set("b", bytes.Repeat([]byte{round}, writeSize)))
		if round == 2 {
			err = errors.Join(err, f.Set("z", []byte{1}))
		}
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, nextWrite(f))
	}
	if want := []string{"a", "b", "z", "a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFieldThatShrinksGoesWithTheOneThatTakesItsRoom(t *testing.T) {
	f := newFields(testCourier())
	err := f.Set("old", make([]byte, 4000))
	nextWrite(f)
	if err := errors.Join(err, f.Set("old", make([]byte, 1000)), f.Set("new", make([]byte, 3000))); err != nil {
		t.Fatal(err)
	}
	if got := nextWrite(f); got != "new old" {
		t.Errorf("got %q", got)
	}
}

func TestUrgentThingsMayRunFurtherIntoDebt(t *testing.T) {
	c := testCourier()
	c.charge(3600, true) // a quarter of a second of what idle states leave
	if c.affords(0) || c.affords(fieldDebt) || !c.affords(urgentDebt) {
		t.Errorf("a debt of %v", c.bucket.Debt(c.Clock.Now()))
	}
	if c.charge(5000, true); c.frameRoom() != 0 {
		t.Errorf("room for %d bytes beyond this second's share", c.frameRoom())
	}
}
