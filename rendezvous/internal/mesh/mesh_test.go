package mesh

import (
	"encoding/binary"
	"testing"
	"time"
)

const tick = 16 * time.Millisecond

// talker sends a count that restarts with each link, and checks the other's.
type talker struct {
	*Mesh
	other          NodeID
	up             bool
	sent, got, ups uint64
	padding        int
}

func (k *talker) step(t *testing.T, now time.Duration) {
	for _, e := range k.Step(now) {
		if k.up == (e.Kind == Up) {
			t.Fatalf("at %v: event of kind %d while up is %v", now, e.Kind, k.up)
		}
		switch e.Kind {
		case Up:
			k.up, k.sent, k.got = true, 0, 0
			k.ups++
		case Down:
			k.up = false
		case Data:
			if n := binary.BigEndian.Uint64(e.Data); n != k.got {
				t.Fatalf("at %v: got batch %d, want %d", now, n, k.got)
			}
			k.got++
		}
	}
	if k.up {
		k.Send(now, k.other, append(binary.BigEndian.AppendUint64(nil, k.sent), make([]byte, k.padding)...))
		k.sent++
	}
}

type pair struct {
	hub  *Hub
	a, b *talker
	now  time.Duration
}

func newPair(hub *Hub) *pair {
	return &pair{hub: hub, a: &talker{Mesh: NewMesh(1, hub.Open(1)), other: 2}, b: &talker{Mesh: NewMesh(2, hub.Open(2)), other: 1}}
}

func (p *pair) run(t *testing.T, d time.Duration) {
	for end := p.now + d; p.now < end; p.now += tick {
		p.a.step(t, p.now)
		p.b.step(t, p.now)
	}
}

func (p *pair) expect(t *testing.T, ups uint64) {
	t.Helper()
	for _, k := range [][2]*talker{{p.a, p.b}, {p.b, p.a}} {
		if !k[0].up || k[0].ups != ups || k[0].got == 0 || k[1].sent-k[0].got > uint64(3*time.Second/tick) {
			t.Fatalf("up %v after %d links, want %d; got %d of %d", k[0].up, k[0].ups, ups, k[0].got, k[1].sent)
		}
	}
}

func TestBatchesArriveOnceAndInOrderUnderLoss(t *testing.T) {
	for seed := range uint64(5) {
		p := newPair(&Hub{Latency: time.Millisecond, Jitter: 60 * time.Millisecond, Loss: 0.1, Seed: seed})
		p.run(t, time.Minute)
		p.expect(t, 1)
	}
}

func TestShortOutageLosesNothingAndLongOneStartsAfresh(t *testing.T) {
	for outage, ups := range map[time.Duration]uint64{3 * time.Second: 1, 90 * time.Second: 2, 2 * forgetAfter: 2} {
		p := newPair(&Hub{Latency: time.Millisecond})
		p.run(t, time.Second)
		p.hub.Port(0).SetSide(1)
		p.run(t, outage)
		p.hub.Port(0).SetSide(0)
		p.run(t, 10*time.Second)
		p.expect(t, ups)
	}
}

func TestBothEndsHearWhenOnlyOneLostTheLink(t *testing.T) {
	p := newPair(&Hub{Latency: time.Millisecond})
	p.run(t, time.Second)
	p.a.links, p.a.up = nil, false
	p.a.setMember(p.now, Event{Kind: Up, Node: 2})
	p.run(t, 2*time.Second)
	p.expect(t, 2)
}

func FuzzMesh(f *testing.F) {
	hub := &Hub{}
	first := NewMesh(2, hub.Open(2)).header(0, &link{node: 1}, 0)
	f.Add(first, append(first, 0, 0, 0, 0, 0, 0, 0, 0, 'x'))
	f.Fuzz(func(t *testing.T, one, two []byte) {
		m := NewMesh(1, new(Hub).Open(1))
		m.setMember(0, Event{Kind: Up, Node: 2})
		m.receive(0, one)
		m.receive(0, two)
		up := false
		for _, e := range m.events {
			if up == (e.Kind == Up) || e.Kind == Data && len(e.Data) == 0 {
				t.Fatalf("events %v", m.events)
			}
			up = e.Kind != Down
		}
	})
}
