package feed

import (
	"math/rand/v2"
	"testing"
	"time"
	"unsafe"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/rendezvous/internal/roomtest"
)

func TestWhatThereAreMillionsOfIsSmall(t *testing.T) {
	var k known
	if size := unsafe.Sizeof(interest.Entry(0)) + unsafe.Sizeof(k.wants[0]) + unsafe.Sizeof(k.sent[0]) + unsafe.Sizeof(k.samples[0]) + unsafe.Sizeof(fieldsVersion(0)); size > 24 {
		t.Errorf("a known-set entry takes %d bytes", size)
	}
	if size := unsafe.Sizeof(room.Summary{}); size%64 != 0 || size > 3*64 {
		t.Errorf("a summary takes %d bytes, which is not up to three whole cache lines", size)
	}
}

type noNotices struct{}

func (noNotices) AppendAddress(b []byte) []byte { return b }

func (noNotices) AppendNodesAndDrain(b []byte) []byte { return b }

func TestAViewerIsToldWhoComesChangesMovesAndGoes(t *testing.T) {
	r := roomtest.New(room.Config{RosterLimit: 1}, nil)
	var pool reliable.Pool
	var control, remote reliable.Conn
	control.Init(&pool, 1)
	remote.Init(&pool, 1)
	key, err := keys.NewServer(rand.NewChaCha8([32]byte{}))
	if err != nil {
		t.Fatal(err)
	}
	var f Feed
	var view room.View
	viewer, other, timer := r.Add(1), r.Add(2), new(pacing.Scheduler).NewTimer(nil)
	lane := &Lane{Pace: r.Pace, Rand: rand.New(rand.NewPCG(1, 1)), Pairer: key.NewPairer(), Limit: 48_000}
	f.Init(lane, Conn{Control: &control, Timer: &timer, Budget: new(pacing.Budget), Notices: noNotices{}}, viewer, &view, &wire.Hello{})
	view.Open(viewer, room.Client{Feed: &f}, room.Login{}, true, punch.CandidateSet{})
	f.Open(false, 1)

	// expect serves the feed some time later, and counts the records of one type.
	expect := func(after time.Duration, kind wire.Type, want int) {
		t.Helper()
		r.Pace.Now += after
		records := f.Serve(false).Append(nil, 1000)
		lane.Worker.Commit()
		if err := remote.Receive(r.Pace.Now, control.AppendFrame(nil, r.Pace.Now, 1100)); err != nil && want > 0 && kind != wire.TypeUpdates {
			t.Fatal(err)
		}
		for m, ok := remote.Next(); ok; m, ok = remote.Next() {
			records = append(records, m.Data...)
		}
		got := 0
		for in := wire.NewReader(records); in.More(); {
			if typ, _ := in.Record(); typ == kind {
				got++
			}
		}
		if got != want {
			t.Errorf("%d records of type %d, want %d", got, kind, want)
		}
	}
	r.Place(viewer, 0)
	r.Place(other, 5)
	expect(time.Second, wire.TypeAdd, 1)
	if _, err := r.SetField(other, "hp", []byte{1}); err != nil {
		t.Fatal(err)
	}
	expect(time.Second, wire.TypeFields, 1)
	expect(10*time.Second, wire.TypeUpdates, 0)
	r.Place(other, 6)
	expect(time.Second, wire.TypeUpdates, 1)
	r.Remove(other, wire.LeftRoom)
	expect(time.Second, wire.TypeDelete, 1)
}
