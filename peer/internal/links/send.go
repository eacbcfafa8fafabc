package links

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/peer/internal/uplink"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	// MinGap is the least time between two packets of a link.
	MinGap = time.Duration(minGap) * time.Millisecond
	// While the budget recovers from a burst, a tick still has so many states.
	urgentStates = 2
	// goodbye is the room kept for the last packet to the server.
	goodbye = uplink.ByeSize + 28
	// largestSize is the largest packet without the game's records, over IPv6.
	largestSize = wire.LinkSize + wire.LongSize + wire.NamedSize + 2 + punch.ProofSize + 2 + 48
)

// Rider has records that ride on state packets.
type Rider interface {
	// RiderSize is the room that it wants in a link's next packet.
	RiderSize(players.Index) int
	// AppendRider appends that much, or less.
	AppendRider(b []byte, i players.Index, size int) []byte
}

// SetRider is called once, before anything is sent.
func (k *Links) SetRider(r Rider) { k.rider = r }

// Forwarder adds the states of other players to state packets.
type Forwarder interface {
	// Room is the most that it adds to a packet, or zero if it is idle.
	Room() int
	// Record returns what it adds to the packet that carries own under a grant.
	Record(g tiers.Grant, own wire.Sample) []byte
}

// SetForwarder must be called before anything is sent, for states to be forwarded.
func (k *Links) SetForwarder(f Forwarder) { k.forwarder = f }

// Forwarding tells the scheduler whether slow viewers also get us through other players.
func (k *Links) Forwarding(on bool) { k.scheduler.SetForwarded(on) }

func (k *Links) forwardRoom() int {
	if k.forwarder == nil {
		return 0
	}
	return k.forwarder.Room()
}

// CanSend reports whether there is a state to send, and keys that are safe to seal it with.
func (k *Links) CanSend() bool { return k.cfg.Avatar.Visible() && !k.cfg.Clock.Rewound() }

// AwaitRide has the rider asked for records when a link's next packet leaves.
func (k *Links) AwaitRide(i players.Index) { k.all[i].riding = true }

// SendNow sends a packet for the rider, if the budget allows. Its state counts as the link's next.
func (k *Links) SendNow(i players.Index) {
	k.AwaitRide(i)
	k.send(k.scheduler.Grant(k.cfg.Clock.Now(), tiers.Slot(i)))
}

// SendInBurst is SendNow for one of several packets that are all wanted at once. It is
// not paced, and for a while states leave part of each second's budget for the next burst.
func (k *Links) SendInBurst(i players.Index) {
	before := k.cfg.Socket.Up().Bytes
	k.unpaced = true
	k.SendNow(i)
	k.unpaced = false
	k.bursts.add(k.cfg.Clock.Now(), int(k.cfg.Socket.Up().Bytes-before))
}

// SendIfRoom is SendNow for a packet that can wait. It reports whether the budget had
// room for so many bytes, and for one more burst after them.
func (k *Links) SendIfRoom(i players.Index, size int) bool {
	if !k.cfg.Socket.Fits(size + k.burstReserve()/burstsAhead) {
		return false
	}
	k.SendNow(i)
	return true
}

func (k *Links) burstReserve() int {
	return k.bursts.reserve(k.cfg.Clock.Now(), k.cfg.Socket.Budget().Bytes)
}

// SendProbes sends what opens, checks and mends paths.
func (k *Links) SendProbes() {
	for now := k.cfg.Clock.Now(); k.CanSend() && k.cfg.Socket.Fits(largestSize+k.extraSize()); {
		slot, ok := k.agent.Due(now)
		if !ok || !k.send(k.scheduler.Grant(now, tiers.Slot(slot))) {
			return
		}
	}
}

// SendStates gives what is left of this tick's budget to the scheduler. It leaves
// room for a goodbye, which cannot wait for the window to move.
func (k *Links) SendStates() {
	// Without room for forwarded states too, small packets would take each byte as it came free.
	reserve := goodbye + k.forwardRoom() + k.burstReserve()
	// A link that cannot use its turn must not hold up the tick for ever.
	for misses := 0; misses < 8 && k.CanSend() && k.cfg.Socket.Spare() > 1 && k.cfg.Socket.Fits(k.stateSize+reserve); {
		grant, ok := k.scheduler.Next(k.cfg.Clock.Now())
		if !ok {
			return
		}
		if !k.send(grant) {
			misses++
		}
	}
}

// SendUrgentStates sends the scheduler's first choices without pacing while the peer is
// sending bursts, so that those hold up only the slow tiers.
func (k *Links) SendUrgentStates() {
	if k.burstReserve() == 0 {
		return
	}
	k.unpaced = true
	for n := 0; n < urgentStates && k.CanSend() && k.cfg.Socket.Spare() > 1 && k.cfg.Socket.SpareBytes() >= largestSize+goodbye; n++ {
		if grant, ok := k.scheduler.NextUrgent(k.cfg.Clock.Now()); ok {
			k.send(grant)
		}
	}
	k.unpaced = false
}

func (k *Links) extraSize() int {
	if n := len(k.cfg.Avatar.State().Extra.Bytes()); n > 0 {
		return 2 + n
	}
	return 0
}

// send seals one packet on a link, and reports whether it could.
func (k *Links) send(g tiers.Grant) bool {
	i, now, stamp := players.Index(g.Slot), k.cfg.Clock.Now(), k.cfg.Clock.Stamp()
	l, me, extra := &k.all[i], k.cfg.Avatar, k.extraSize()
	if !l.open || stamp < l.sealed+minGap {
		return false
	}
	before := l.Status()
	route, ok := k.agent.Route(now, &l.path)
	if l.Status() != before || l.path.Streaming() != l.scheduled {
		k.pathChanged(i)
	}
	if !ok {
		return false
	}

	p := wire.LinkPacket{
		Long: k.cfg.Clock.Local(l.acked.Time()) < me.NearSince(),
		Pace: g.Pace, Refer: g.Refer, Ask: k.cfg.Ranking.Tier(i), Muted: k.muted[i] || k.cfg.Ranking.Throttled(i),
	}
	if route.Named {
		p.From = me.ID()
	}
	to, size, riding := host.UDP(route.Addr), p.Size()+extra, 0
	if !route.Proof.IsZero() {
		size += 2 + punch.ProofSize
	}
	excused := k.cfg.Excused()
	if excused {
		size += 2
	}
	if l.riding && !route.Bare {
		riding = k.rider.RiderSize(i)
		if l.riding = riding > 0; size+riding > host.MaxDatagram {
			riding = 0
		}
	}
	var state predict.State
	var forwarded []byte
	p.Sample, state = me.Sample(g.Horizon)
	if room := k.forwardRoom(); room > 0 && l.Wanted() && !g.Refer && !route.Bare {
		if most := size + riding + room; most <= host.MaxDatagram && k.cfg.Socket.Fits(to.WireSize(most)) {
			forwarded = k.forwarder.Record(g, p.Sample)
		}
	}
	admit := k.cfg.Socket.Admit
	if k.unpaced {
		admit = k.cfg.Socket.AdmitUnpaced
	}
	if !admit(to, size+riding+len(forwarded)) {
		// The next packet is likely to be as large, so wait for room before it is chosen.
		k.stateSize = min(max(k.stateSize, size+48), largestSize+extra)
		return false
	}
	k.stateSize = socket.StateSize + wire.LongSize + extra

	l.number(&p, now)
	b := p.Append(k.cfg.Socket.Buffer())
	if extra > 0 {
		b = wire.AppendRecord(b, wire.TypeExtra, me.State().Extra.Bytes())
	}
	if !route.Proof.IsZero() {
		var start int
		b, start = wire.Begin(b, wire.TypeProof)
		b = wire.End(route.Proof.Append(b), start)
	}
	if excused {
		b = wire.AppendRecord(b, wire.TypeExcuse, nil)
	}
	if b = append(b, forwarded...); riding > 0 {
		b = k.rider.AppendRider(b, i, riding)
	}
	k.cfg.Socket.Send(to, l.cipher.Seal(b, stamp, &k.nonce), route.TTL)
	k.cfg.Socket.CountState(to.WireSize(size))
	k.cfg.Socket.CountForwarded(len(forwarded))
	k.scheduler.Sent(now, g, &state, p.Sample.Hint)
	return true
}
