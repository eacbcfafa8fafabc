package links

import (
	"errors"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	// maxRate is more packets a second than an honest link can seal.
	maxRate = 160
	// maxUnacknowledged is two seconds of the fastest tier, in packets.
	maxUnacknowledged = 32
)

// Arrival is an authentic packet from a player.
type Arrival struct {
	From   players.Index
	Packet wire.LinkPacket
	// Newest is false for a packet that was overtaken, of which only the records count.
	Newest  bool
	Records []byte
	Excused bool // it has a [wire.TypeExcuse]
}

// Receive takes a datagram that arrived at a local time, and reports whether it
// filled in a. The cheap checks come first.
func (k *Links) Receive(at time.Duration, from netip.AddrPort, b []byte, a *Arrival) bool {
	drops, now, p := &k.cfg.Socket.Drops, k.cfg.Clock.Stamp(), &a.Packet
	stamp, id, err := wire.PeekLink(b, now)
	if err != nil {
		drops.Malformed++
		return false
	}
	i, ok := k.find(id, from)
	if !ok {
		drops.Unknown++
		return false
	}
	if stamp.Sub(now).Abs() > wire.MaxSkew {
		drops.Replayed++
		return false
	}
	l := &k.all[i]
	if a.Records, err = l.cipher.Open(b, stamp, &k.nonce, p); errors.Is(err, wire.ErrForged) {
		drops.Forged++
		return false
	}
	var proof punch.Proof
	if err != nil || !a.readOwnRecords(&proof) {
		drops.Malformed++
		return false
	}
	if ok, a.Newest = l.accept(p, at); !ok {
		drops.Replayed++
		return false
	}
	if over := l.arrivals.Count(k.cfg.Clock.Now()) - maxRate; over > 0 {
		if drops.Limited++; over == 1 {
			k.cfg.Reporter.Report(k.cfg.Table.ID(i), "packet rate")
		}
		return false
	}
	if a.From = i; a.Newest {
		k.receiveHeader(i, at, p, punch.Arrival{From: from, Proof: proof})
	}
	return true
}

func (k *Links) find(id game.ID, from netip.AddrPort) (players.Index, bool) {
	if id != 0 {
		i, ok := k.cfg.Table.Find(id)
		return i, ok && k.all[i].open && !k.all[i].barred
	}
	slot, ok := k.agent.Lookup(from)
	return players.Index(slot), ok
}

// readOwnRecords reads the records that belong to the link itself, and checks
// that all the others are whole.
func (a *Arrival) readOwnRecords(proof *punch.Proof) bool {
	r := wire.NewReader(a.Records)
	for r.More() {
		var err error
		switch t, body := r.Record(); t {
		case wire.TypeExtra:
			a.Packet.Sample.Extra, err = predict.NewExtra(body)
		case wire.TypeExcuse:
			a.Excused = true
		case wire.TypeProof:
			*proof, err = punch.ParseProof(body)
		}
		if err != nil {
			return false
		}
	}
	return r.Err() == nil
}

// receiveHeader acts on the acknowledgement, the ask and the promise in the newest packet.
func (k *Links) receiveHeader(i players.Index, at time.Duration, p *wire.LinkPacket, arrival punch.Arrival) {
	l, now := &k.all[i], k.cfg.Clock.Now()
	v, before := l.judge(p, k.cfg.Clock.Room(at)), l.Status()
	arrival.Acked = v.valid
	k.agent.Received(now, &l.path, arrival)
	if l.Status() != before || l.path.Streaming() != l.scheduled || p.Refer != l.referred {
		l.referred = p.Refer
		k.pathChanged(i)
	}

	l.unwanted = p.Muted
	ask := tiers.Ask{Tier: p.Ask, Muted: p.Muted}
	if !ask.Muted {
		ask.Tier = k.cfg.Asks.Grant(k.cfg.Table.ID(i), ask.Tier, k.cfg.Ranking.Tier(i))
	}
	if !v.valid && l.sent-l.judged > maxUnacknowledged {
		ask.Tier = max(ask.Tier, tiers.Near+1) // A fast stream that nobody hears is waste.
	}
	if k.scheduler.Asked(now, tiers.Slot(i), ask); v.newestLost {
		k.scheduler.Lost(tiers.Slot(i))
	}

	// A fast stream may lose a few packets before it is overdue. A slow one is missed
	// at once, since a second wait would show.
	period := p.Pace.Period()
	l.pace, k.overdue[i] = p.Pace, at+period+min(3*period, 500*time.Millisecond)+150*time.Millisecond
	k.overdueAt = min(k.overdueAt, k.overdue[i])
	if v.arrived+v.lost > 0 {
		k.cfg.Socket.Upstream.Delivered(now, v.arrived, v.lost)
	}
}

// RequestWhole has a player send whole positions again. It does so when it hears
// from us without an acknowledgement.
func (k *Links) RequestWhole(i players.Index) {
	k.all[i].heardAt = 0
	k.scheduler.Expedite(tiers.Slot(i))
}
