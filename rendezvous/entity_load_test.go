package rendezvous_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// herd is entities that circle the origin, each with a field that changes five
// times a second and holds the time of the change.
type herd struct {
	t           *testing.T
	size, bytes int
	members     []rendezvous.Entity
	ticks       int
}

func (h *herd) tick(r *rendezvous.Room, _ time.Duration) {
	h.ticks++
	for len(h.members) < h.size {
		h.members = append(h.members, spawnAt(h.t, r, 0, 0))
	}
	value := make([]byte, h.bytes)
	binary.LittleEndian.PutUint64(value, uint64(r.Now()))
	for i, e := range h.members {
		radius := 2 + 30*float64(i)/float64(h.size)
		if i == 0 {
			radius = 90
		}
		sin, cos := math.Sincos(float64(i) + float64(h.ticks)/10/radius)
		err := e.Move(predict.State{Pos: predict.Vec3{X: radius * cos, Y: radius * sin}, Vel: predict.Vec3{X: -3 * sin, Y: 3 * cos}})
		if (h.ticks+i)%6 == 0 {
			err = errors.Join(err, e.SetField("at", value))
		}
		if err != nil {
			h.t.Error(err)
		}
	}
}

// staleness is the age of the oldest field that p shows.
func (h *herd) staleness(p *simtest.Player) (worst time.Duration) {
	for _, e := range h.members {
		value, ok := p.Field(e.ID(), "at")
		if !ok {
			return math.MaxInt64
		}
		worst = max(worst, time.Duration(p.Now()-peer.RoomTime(binary.LittleEndian.Uint64(value))))
	}
	return worst
}

func showsEntity(p *simtest.Player, e rendezvous.Entity) bool {
	_, ok := p.Entity(e.ID())
	return ok
}

func TestNoEntityStarves(t *testing.T) {
	for _, c := range []struct {
		name        string
		size, bytes int
		limits      rendezvous.EntityConfig
		latency     time.Duration
		fields      time.Duration // a little over what the budget needs to send each once
	}{
		{name: "400 with 24 bytes", size: 400, bytes: 24, fields: 2 * time.Second},
		{name: "more than a keyframe", size: 1500, bytes: 60, limits: rendezvous.EntityConfig{MaxShown: 2000}, fields: 6 * time.Second},
		{name: "the least budget", size: 100, bytes: 24, limits: rendezvous.EntityConfig{FeedLimit: 1500}, fields: 9 * time.Second},
		{name: "whole frames", size: 4, bytes: 900, limits: rendezvous.EntityConfig{FeedLimit: 1500}, fields: 7 * time.Second},
		{name: "many frames in flight", size: 150, bytes: 900, limits: rendezvous.EntityConfig{FeedLimit: 400_000}, latency: 150 * time.Millisecond, fields: 2 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := &herd{t: t, size: c.size, bytes: c.bytes}
			w := simtest.New(t, simtest.Config{Seed: 1, Link: simnet.Link{Latency: c.latency, Jitter: 5 * time.Millisecond}, Server: rendezvous.Config{
				Hooks: rendezvous.Hooks{Tick: h.tick}, Room: rendezvous.RoomConfig{Entities: c.limits},
			}})
			p := w.Join(peer.Config{}, predict.Vec3{})
			var doomed, changed, spawned rendezvous.Entity
			w.Server.Do("", func(r *rendezvous.Room) {
				doomed, changed = spawnAt(t, r, 90, 0), spawnAt(t, r, 9000, 0)
				if err := changed.SetAlwaysVisible(true); err != nil {
					t.Error(err)
				}
			})
			w.Run(c.fields + 2*time.Second)
			if !showsEntity(p, doomed) {
				t.Fatal("a far entity is not shown")
			}
			w.Server.Do("", func(r *rendezvous.Room) { doomed.Remove(); spawned = spawnAt(t, r, 0, 80) })
			w.Within(2*time.Second, "a spawn and a removal", func() bool { return showsEntity(p, spawned) && !showsEntity(p, doomed) })
			w.Server.Do("", func(*rendezvous.Room) {
				if err := changed.SetField("hp", []byte{1}); err != nil {
					t.Error(err)
				}
			})
			var worst time.Duration
			var stats rendezvous.EntityStats
			for range 10 {
				w.Run(c.fields / 10)
				worst = max(worst, h.staleness(p))
				if s := w.Server.Stats().Entities; s.Lag > stats.Lag {
					stats = s
				}
			}
			t.Logf("the oldest field was %v old; %+v", worst, stats)
			if hp, _ := p.Field(changed.ID(), "hp"); worst > c.fields || !bytes.Equal(hp, []byte{1}) {
				t.Errorf("want fields within %v, and the distant one is %v", c.fields, hp)
			}
			if stats.Delayed == 0 || stats.Lag == 0 || stats.Hidden != 0 {
				t.Error("the statistics do not show the budget as the limit")
			}
			if n := entityEvents(p, peer.EventExited); n != 1 {
				t.Errorf("%d exits, want 1", n)
			}
		})
	}
}

func TestStatsShowWhatMaxShownHides(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{Entities: rendezvous.EntityConfig{MaxShown: 4}}}})
	p := w.Join(peer.Config{}, predict.Vec3{})
	var row []rendezvous.Entity
	w.Server.Do("", func(r *rendezvous.Room) {
		for i := range 10 {
			row = append(row, spawnAt(t, r, float64(5+5*i), 0))
		}
	})
	w.Run(time.Second)
	if got := w.Server.Stats().Entities; got != (rendezvous.EntityStats{Hidden: 6}) {
		t.Errorf("got %+v, want 6 hidden", got)
	}
	w.Server.Do("", func(*rendezvous.Room) {
		for _, e := range row[:6] {
			e.Remove()
		}
	})
	w.Run(time.Second)
	if got := w.Server.Stats().Entities; got != (rendezvous.EntityStats{}) || len(p.Entities(nil)) != 4 || !showsEntity(p, row[9]) {
		t.Errorf("got %+v with %d shown, want the last four and no pressure", got, len(p.Entities(nil)))
	}
}

func TestAViewLargerThanAKeyframeOutlastsAnOutage(t *testing.T) {
	// The first brings a keyframe, and the second a new connection.
	for _, outage := range []time.Duration{4 * time.Second, 20 * time.Second} {
		w := simtest.New(t, simtest.Config{})
		p := w.Join(peer.Config{}, predict.Vec3{})
		var row []rendezvous.Entity
		write := func(value byte) {
			w.Server.Do("", func(r *rendezvous.Room) {
				for i := range 100 {
					if i == len(row) {
						row = append(row, spawnAt(t, r, float64(i)/2, 0))
					}
					if err := row[i].SetField("map", bytes.Repeat([]byte{value}, 900)); err != nil {
						t.Fatal(err)
					}
				}
			})
		}
		write(1)
		w.Run(4 * time.Second)
		heal := w.Partition([]*simnet.Host{p.Host}, nil)
		write(2)
		w.Run(outage)
		heal()
		w.Within(20*time.Second, "the farthest field", func() bool {
			value, _ := p.Field(row[99].ID(), "map")
			return bytes.HasPrefix(value, []byte{2})
		})
		if in, out := entityEvents(p, peer.EventEntered), entityEvents(p, peer.EventExited); in != 100 || out != 0 {
			t.Errorf("after %v, %d entered and %d exited", outage, in, out)
		}
	}
}
