package links

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/rtt"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// minGap, in milliseconds, is the least between two packets of a link. With
	// it a sequence number cannot come round again within maxLate.
	minGap wire.Stamp = 8
	// maxLate is how far behind the newest a reordered packet may be.
	maxLate wire.Stamp = 400
)

// acks is a link's numbering in both directions, and what it learns from it.
type acks struct {
	// What we have sent.
	sealed wire.Stamp // the newest stamp, which must never be used again
	sent   uint32     // packets
	judged uint32     // how many of those are known to have arrived, or to be lost
	stamps [8]uint16  // of the last few
	acked  wire.Stamp // a packet sent at this time or later has arrived

	// What we have received.
	heardStamp wire.Stamp
	heardAt    time.Duration // 0 while there is nothing to acknowledge
	heardSeq   wire.Seq
	heardBits  uint8

	rtt  rtt.Estimator
	loss float32 // of what we send
}

// number fills in the sequence and acknowledgement fields of a packet that is
// about to be sealed.
func (a *acks) number(p *wire.LinkPacket, now time.Duration) {
	a.sealed = p.Sample.Stamp
	a.sent++
	a.stamps[a.sent%uint32(len(a.stamps))] = uint16(a.sealed)
	p.Seq, p.Ack, p.AckBits, p.AckDelay = wire.Seq(a.sent&63), a.heardSeq, a.heardBits, wire.NoAck
	if a.heardAt != 0 {
		p.AckDelay = wire.AckDelayOf(now - a.heardAt)
	}
}

// accept records a packet's arrival. It is not fresh if it is a duplicate, or
// too late to tell.
func (a *acks) accept(p *wire.LinkPacket, at time.Duration) (fresh, newest bool) {
	if p.Sample.Stamp > a.heardStamp {
		if ahead := p.Seq.Since(a.heardSeq); a.heardAt == 0 || ahead == 0 {
			a.heardBits = 0xff // Earlier packets are neither reported as lost nor accepted later.
		} else {
			a.heardBits = a.heardBits<<ahead | 1<<(ahead-1)
		}
		a.heardStamp, a.heardSeq, a.heardAt = p.Sample.Stamp, p.Seq, at
		return true, true
	}
	behind := a.heardSeq.Since(p.Seq)
	if behind == 0 || behind > 8 || a.heardStamp-p.Sample.Stamp > maxLate || a.heardBits>>(behind-1)&1 != 0 {
		return false, false
	}
	a.heardBits |= 1 << (behind - 1)
	return true, false
}

// verdict is what one acknowledgement says.
type verdict struct {
	valid bool

	arrived, lost int // packets newly judged
	newestLost    bool
}

// judge reads the acknowledgement in a packet that arrived at a room time.
func (a *acks) judge(p *wire.LinkPacket, at game.RoomTime) (v verdict) {
	back := wire.Seq(a.sent & 63).Since(p.Ack)
	if p.AckDelay == wire.NoAck || uint32(back) >= a.sent && a.acked == 0 {
		a.acked = 0
		return v
	}
	v.valid = true
	hold, exact := p.AckDelay.Duration()
	heard := p.Sample.Stamp - wire.Stamp(hold/time.Millisecond)
	// The sequence number wraps in four seconds, so the delay says which packet is meant.
	sentAt := a.sealed - wire.Stamp(uint16(a.sealed)-a.stamps[(a.sent-uint32(back))%uint32(len(a.stamps))])
	if back >= len(a.stamps) || sentAt > heard+1250 {
		sentAt, exact = heard-1000, false
	}
	a.acked = max(a.acked, sentAt)
	if trip := at.Sub(sentAt.Time()) - hold; exact && trip > 0 && trip < wire.MaxSkew {
		a.rtt.Add(trip)
	}

	newest := a.sent - uint32(back)
	if news := int32(newest - a.judged); news > 0 {
		// The first packets of a link are lost to the punch, not to the network.
		for i := range min(int(news), 9) {
			missing := float32(0)
			if i > 0 && p.AckBits>>(i-1)&1 == 0 && a.judged > 0 {
				missing = 1
				v.lost++
			} else {
				v.arrived++
			}
			a.loss += (missing - a.loss) / 32
		}
		a.judged = newest
	}
	patience := wire.Stamp(150 + a.rtt.Smoothed().Milliseconds())
	v.newestLost = back > 0 && p.Sample.Stamp-a.sealed > patience
	return v
}
