package load

import (
	"math/bits"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
)

// slot is what a client keeps of one player: the Want that the server has for
// it, and these flags.
type slot uint8

const (
	slotWant  slot = 15
	slotShown slot = 16 << iota
	slotLinked
	slotAsk // its Want has changed, and the server is yet to be told
)

// feed is a client's side of its known set.
type feed struct {
	slots []slot
	ids   []game.ID // by slot; nil unless the client is sampled for recall
	asks  []wire.Slot
	batch wire.BatchNumber
	pos   wire.Point
	// edge2 is the square of the distance at which players have lately come into view.
	edge2 float32
	shown int32
	adds  uint8
	// deleted is set until the next asks, which acknowledge deletions.
	deleted bool
}

func (f *feed) restart() {
	*f = feed{slots: f.slots[:0], ids: f.ids[:0], asks: f.asks[:0]}
}

func (f *feed) at(s wire.Slot) *slot {
	for int(s) >= len(f.slots) {
		if f.slots = append(f.slots, 0); f.ids != nil {
			f.ids = append(f.ids, 0)
		}
	}
	return &f.slots[s]
}

func (f *feed) put(s wire.Slot, flags slot) {
	at := f.at(s)
	f.shown += int32(flags/slotShown&1) - int32(*at/slotShown&1)
	*at = flags | slot(wire.DefaultWant)
}

func (f *feed) want(s wire.Slot, w wire.Want) {
	if at := &f.slots[s]; *at&slotShown != 0 && *at&slotWant != slot(w) {
		if *at&slotAsk == 0 {
			f.asks = append(f.asks, s)
		}
		*at = *at&^slotWant | slot(w) | slotAsk
	}
}

func (f *feed) dist2(p wire.Point) float32 {
	x, y, z := float32(p[0])-float32(f.pos[0]), float32(p[1])-float32(f.pos[1]), float32(p[2])-float32(f.pos[2])
	return x*x + y*y + z*z
}

// wantAt is what a peer would ask for a player who is fed: the tier of its rank
// on the ladder. A light client keeps no positions, so it judges rank by distance.
func (f *feed) wantAt(p wire.Point) wire.Want {
	rank := uint(min(f.dist2(p)/(f.edge2+1), 1) * float32(max(min(f.shown, wire.PoolSize)-1, 0)))
	return wire.Want(bits.Len(rank+2) - 2)
}

func (c *Crowd) receiveControl(cl *client, now time.Duration, frame []byte) {
	if cl.control.Receive(now, frame) != nil {
		c.status.Malformed++
	}
	for cl.session != nil {
		m, ok := cl.control.Next()
		if !ok {
			return
		}
		if m.Channel == 0 {
			cl.batch++
			c.applyBatch(cl, now, m.Data)
		}
	}
}

func (c *Crowd) applyBatch(cl *client, now time.Duration, batch []byte) {
	var frame wire.Frame
	for records := wire.NewReader(batch); records.More(); {
		t, body := records.Record()
		r := wire.NewReader(body)
		switch t {
		case wire.TypeFrame:
			frame = r.Frame()
		case wire.TypeAdd:
			c.applyAdd(cl, &frame, &r)
		case wire.TypeLink:
			s, _ := r.Link()
			*cl.at(s) |= slotLinked
			cl.want(s, wire.Direct)
		case wire.TypeUnlink:
			s := r.Slot()
			*cl.at(s) &^= slotLinked
			cl.want(s, wire.DefaultWant)
		case wire.TypeDelete:
			s, _ := r.Delete()
			cl.put(s, 0)
			cl.deleted = true
		case wire.TypeSettings:
			settings := r.Settings()
			cl.moves, cl.teleports = settings.Moves, settings.Teleports
			c.arrive(cl, now)
		case wire.TypeComplete:
			c.endJoining(cl)
		case wire.TypeTeleport: // acknowledge it, but stay on the client's own path
			to := r.Report()
			cl.moves, cl.teleports = to.Moves, to.Sample.Teleports
		case wire.TypeNodes:
			c.relist(r.Addrs())
		case wire.TypeDrain:
			c.status.Moved++
			c.avoid(cl, now)
			c.redial(cl)
			return
		}
		if r.Err() != nil || records.Err() != nil {
			c.status.Malformed++
		}
	}
}

func (c *Crowd) arrive(cl *client, now time.Duration) {
	if !cl.connected {
		cl.connected = true
		c.status.Connected++
	}
	if !cl.joined {
		cl.joined = true
		c.status.Joined++
		c.status.LastJoin = now - c.start
	}
}

// applyAdd decodes one ADD in eight in full, which is enough to estimate the edge
// of the view, and only the head of the others. A sampled client decodes them all.
func (c *Crowd) applyAdd(cl *client, frame *wire.Frame, r *wire.Reader) {
	ahead := *r
	s, shown, linked := ahead.AddHead()
	if !shown {
		cl.put(s, 0)
		return
	}
	c.status.Adds++
	if cl.put(s, slotShown); linked {
		cl.slots[s] |= slotLinked
		cl.want(s, wire.Direct)
	}
	const sampled = 8
	if cl.adds++; cl.adds%sampled != 0 && cl.ids == nil {
		return
	}
	var add wire.Add
	if r.Add(frame, &add); cl.ids != nil {
		cl.ids[s] = add.ID
	}
	if d := cl.dist2(add.Sample.Pos); d > cl.edge2 && cl.shown <= wire.PoolSize {
		cl.edge2 = d
	} else if cl.adds%sampled == 0 {
		cl.edge2 += (d - cl.edge2) / 8
	}
}

func (c *Crowd) receiveUpdates(cl *client, r *wire.Reader) {
	batch, frame := r.BatchNumber(), r.Frame()
	var sample wire.Sample
	for r.More() {
		s := r.Update(&frame, &sample)
		c.status.Updates++
		if batch == cl.batch && int(s) < len(cl.slots) && cl.slots[s]&slotLinked == 0 {
			cl.want(s, cl.wantAt(sample.Pos))
		}
	}
}

func (c *Crowd) sendAsks(cl *client) {
	if len(cl.asks) == 0 && !cl.deleted {
		return
	}
	b, start := wire.BeginAsks(c.scratch[:0], cl.batch)
	for _, s := range cl.asks {
		if at := &cl.slots[s]; *at&slotAsk != 0 {
			*at &^= slotAsk
			b = wire.AppendAsk(b, s, wire.Want(*at&slotWant))
		}
	}
	c.scratch, cl.asks, cl.deleted = wire.End(b, start), cl.asks[:0], false
	_ = cl.control.SendLazy(0, c.scratch) // the queue fills only if the server has long been silent
}
