package peertest

import (
	"slices"
	"time"

	"github.com/throngnet/throng/peer"
)

const (
	nearestFew = 30
	fullRecall = 0.95
	// A newcomer is not expected to show those who are themselves just arriving.
	settling = 2 * time.Second
)

// departure is a player who has gone.
type departure struct {
	id      peer.ID
	at      time.Duration
	crashed bool
	cleared int // seats[:cleared] were found not to show it
}

func (s *swarm) depart(st *seat, now time.Duration) {
	p := st.player
	d := &departure{id: p.id, at: now, crashed: s.rng.Float64() < st.group.Crash}
	s.collect(st, now) // before the peer clears its view
	if d.crashed {
		p.meter.Cut()
	}
	p.peer.Close()
	s.collectTraffic(st)
	s.abandonFilling(st, now)
	s.seatOf.Delete(p.id)
	s.gone[p.id], s.vanishing = d, append(s.vanishing, d)
	if s.record != nil {
		s.record.End(p.id)
	}
}

func (s *swarm) vanishWaits(d *departure) *waits {
	if d.crashed {
		return &s.stats.crash
	}
	return &s.stats.leave
}

// sawDeparted catches a player who shows up again after it had vanished.
func (s *swarm) sawDeparted(id peer.ID, now time.Duration) {
	if d := s.gone[id]; d != nil {
		w := s.vanishWaits(d)
		w.longest = max(w.longest, now-d.at)
	}
}

// followChurn times those who are vanishing, and the views that are filling.
func (s *swarm) followChurn() {
	s.vanishing = slices.DeleteFunc(s.vanishing, func(d *departure) bool {
		// Resume at the seat that still showed the player. Once the last seat is clear,
		// check all of them once more.
		if from := d.cleared; !s.sweep(d, from) || from > 0 && !s.sweep(d, 0) {
			return false
		}
		s.vanishWaits(d).add(s.net.now() - d.at)
		return true
	})
	for i := range s.seats[:s.joined] {
		if st := &s.seats[i]; st.player.filling {
			s.checkFilling(st)
		}
	}
}

func (s *swarm) sweep(d *departure, from int) (clean bool) {
	for d.cleared = from; d.cleared < s.joined; d.cleared++ {
		if _, shown := s.seats[d.cleared].player.peer.Player(d.id); shown {
			return false
		}
	}
	return true
}

func (s *swarm) checkFilling(st *seat) {
	p := st.player
	now := s.players(p)
	s.updateTruth(now)
	// When most players are newcomers, few are expected by ID, so the number shown
	// must be high enough as well.
	short := func(k int) bool { return float64(len(s.shown)) < fullRecall*float64(min(k, s.joined-1)) }
	if !p.nearSeen {
		if found, wanted := s.nearestShown(st, nearestFew, st.arrived-settling); found < wanted || short(nearestFew) {
			return
		}
		p.nearSeen = true
		s.stats.nearest.add(now - st.arrived)
	}
	found, wanted := s.nearestShown(st, poolSize, st.arrived-settling)
	if !short(poolSize) && len(s.shown) >= wanted && float64(found) >= fullRecall*float64(wanted) {
		p.filling, p.nearSeen = false, false
		s.stats.filled.add(now - st.arrived)
	}
}

func (s *swarm) abandonFilling(st *seat, now time.Duration) {
	p := st.player
	if !p.filling {
		return
	}
	if !p.nearSeen {
		s.stats.nearest.cutShort(now - st.arrived)
	}
	s.stats.filled.cutShort(now - st.arrived)
	p.filling, p.nearSeen = false, false
}
