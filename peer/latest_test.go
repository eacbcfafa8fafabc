package peer_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

// timeValue is a value of some size that differs at each moment.
func timeValue(now time.Duration, size int) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(now/time.Microsecond)), make([]byte, size-4)...)
}

// ageOf is how long ago a timeValue was made.
func ageOf(value []byte, now time.Duration) time.Duration {
	if len(value) < 4 {
		return now
	}
	return now - time.Duration(binary.BigEndian.Uint32(value))*time.Microsecond
}

// rewrite has a player write so many fields again and again.
func rewrite(t *testing.T, p *simtest.Player, hz, count, size int) {
	p.Host.Every(time.Second/time.Duration(hz), func() {
		for i := range count {
			if err := p.SetField(fmt.Sprint("f", i), timeValue(p.Host.TrueNow(), size)); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestAFieldIsNotDelayedByOthersThatChangeAllTheTime(t *testing.T) {
	for _, load := range []struct{ hz, count, size int }{{60, 1, 4}, {1000, 1, 4}, {60, 1, 200}, {240, 1, 1000}, {60, 36, 100}} {
		t.Run(fmt.Sprintf("%+v", load), func(t *testing.T) {
			w := simtest.New(t, simtest.Config{Seed: 1})
			writer, viewer := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 5})
			w.Meet(writer, viewer)
			rewrite(t, writer, load.hz, load.count, load.size)
			w.Run(10 * time.Second)
			var worst time.Duration
			for i := range 10 {
				want := []byte{byte(i)}
				if err := writer.SetField("mark", want); err != nil {
					t.Fatal(err)
				}
				worst = max(worst, w.Within(time.Minute, "the field", func() bool {
					got, _ := viewer.Field(writer.ID(), "mark")
					return bytes.Equal(got, want)
				})-2*simtest.Latency)
				w.Run(370 * time.Millisecond)
			}
			if t.Logf("%v beyond the path", worst); worst >= 200*time.Millisecond {
				t.Errorf("the field took %v beyond the path", worst)
			}
			for i := range load.count {
				if value, _ := viewer.Field(writer.ID(), fmt.Sprint("f", i)); ageOf(value, w.Now()) > time.Second {
					t.Errorf("field %d is %v old", i, ageOf(value, w.Now()))
				}
			}
		})
	}
}

// The room's field and six players' together change at many times the feed limit.
func TestFieldsOverTheFeedLimitStarveNothing(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1, Server: rendezvous.Config{FeedLimit: 6000}})
	viewer := w.Join(peer.Config{Private: true}, predict.Vec3{})
	for i := range 6 {
		rewrite(t, w.Join(peer.Config{}, predict.Vec3{X: float64(5 + i)}), 60, 1, 300)
	}
	w.Every(simtest.Frame, func() {
		w.Server.Do("", func(r *rendezvous.Room) {
			if err := r.SetField("f0", timeValue(w.Now(), 1000)); err != nil {
				t.Error(err)
			}
		})
	})
	w.Run(10 * time.Second)
	late := w.Join(peer.Config{}, predict.Vec3{Y: 3})
	w.Within(2*time.Second, "a joiner", func() bool { return viewer.Sees(late) })
	for _, id := range append(sortedIDs(w.Players[1:7]), 0) {
		if value, _ := viewer.Field(id, "f0"); ageOf(value, w.Now()) > 1500*time.Millisecond {
			t.Errorf("the field of %v is %v old", id, ageOf(value, w.Now()))
		}
	}
	for _, p := range viewer.Players(nil) {
		if p.Age > 2*time.Second {
			t.Errorf("the state of %v is %v old", p.ID, p.Age)
		}
	}
}

func TestAWriteIsNotEchoed(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1})
	writer := w.Join(peer.Config{}, predict.Vec3{})
	w.Run(2 * time.Second)
	before := writer.Stats()
	rewrite(t, writer, 4, 1, 1000)
	w.Run(10 * time.Second)
	after := writer.Stats()
	if up, down := after.Up.Bytes-before.Up.Bytes, after.Down.Bytes-before.Down.Bytes; up < 39_000 || down > up/5 {
		t.Errorf("%d bytes came down for %d that went up", down, up)
	}
}

func TestAWriteThatTheServerRefusesIsTakenBack(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1})
	writer := w.Join(peer.Config{}, predict.Vec3{})
	w.Run(time.Second)
	w.Server.Do("", func(r *rendezvous.Room) {
		if err := r.Player(writer.ID()).SetField("theirs", make([]byte, 3500)); err != nil {
			t.Fatal(err)
		}
	})
	if err := writer.SetField("ours", make([]byte, 900)); err != nil {
		t.Fatal(err)
	}
	w.Run(2 * time.Second)
	if got := writer.Fields(nil, writer.ID()); len(got) != 1 || got[0].Name != "theirs" {
		t.Errorf("the writer has %d fields, and the server only its own", len(got))
	}
}

func TestMessagesGoAsFastAsTheBudgetAndFeedLimitAllow(t *testing.T) {
	for _, path := range []struct {
		name    string
		private bool
		kbits   float64
	}{{"relayed", true, 1350}, {"direct", false, 800}} {
		t.Run(path.name, func(t *testing.T) {
			// The share is 1,600 kbit/s with headers. A link carries a packet every 8 ms, states included.
			config := peer.Config{Private: path.private, Budget: tiers.Budget{Packets: 1000, Bytes: 400_000}}
			w := simtest.New(t, simtest.Config{Seed: 1, Link: simnet.Link{Latency: 20 * time.Millisecond}, Server: rendezvous.Config{
				FeedLimit: 1_000_000,
				Hooks:     rendezvous.Hooks{Misbehaved: func(_ *rendezvous.Player, limit string) { t.Errorf("accused of %q", limit) }},
			}})
			from, to := w.Join(config, predict.Vec3{}), w.Join(config, predict.Vec3{X: 5})
			w.Meet(from, to)
			w.Run(2 * time.Second)
			from.Host.Every(simtest.Frame, func() {
				for from.Send(to.ID(), 0, make([]byte, 1000)) == nil {
				}
			})
			w.Run(5 * time.Second)
			got := float64(len(to.Got(peer.EventMessage))) * 8 / 5
			if t.Logf("%.0f kbit/s", got); got < path.kbits {
				t.Errorf("%.0f kbit/s, want %.0f", got, path.kbits)
			}
		})
	}
}
