package battle

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/lab/hist"
	"github.com/throngnet/throng/peer"
)

const (
	// Listeners within nearRadius should get each shot within nearWithin of the path's
	// delay, and all within shotRadius should learn of each burst within burstWithin.
	nearRadius  = 30
	nearWithin  = 100 * time.Millisecond
	burstWithin = 1500 * time.Millisecond
	// Trucks are measured within truckRadius of a viewer. Each viewer looks at them in
	// one frame of truckFrames.
	truckRadius = 100
	truckFrames = 15
	// A screen that has not shown a respawn after respawnPatience counts as that late.
	respawnPatience = 3 * time.Second
)

// Results is a battle's figures.
type Results struct {
	Hits [len(Ranges)]Hits
	// Shots is how many were fired. NearShots and Bursts are the shares that reached
	// their listeners in time.
	Shots             int
	NearShots, Bursts hist.Mean
	// TruckError is in metres from the truth, and SeatError from the seat on the drawn truck.
	TruckError, SeatError hist.Hist
	// RespawnDelay is the seconds from the server's order to each other player's screen.
	Respawns     int
	RespawnDelay hist.Hist
	// PutBack counts moves that the server refused, and Reported the reports of
	// misbehaviour by peers and by the server. Every player is honest.
	PutBack, Reported int
}

// Hits is about the on-screen hits on living enemies at one of the Ranges.
type Hits struct {
	// Accepted is the share that the referee accepts with no tolerance.
	Accepted hist.Mean
	// Tolerated is the share that it would accept with the Tolerance that the server gives.
	Tolerated, Tolerance hist.Mean
}

func share(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

// meter compares what the players are shown with the truth.
type meter struct {
	Results
	battle        *Battle
	shots, bursts deadlines
	respawning    []*respawning
	frames        int
}

// respawning is a respawn that some screens have yet to show.
type respawning struct {
	respawn
	viewers []*player
}

func newMeter(b *Battle) *meter {
	return &meter{battle: b, shots: deadlines{unmet: map[hearing]time.Duration{}}, bursts: deadlines{unmet: map[hearing]time.Duration{}}}
}

// fired notes who should hear of a shot, and by when.
func (m *meter) fired(now time.Duration, shooter *player, shot serial) {
	m.Shots++
	b, from := m.battle, shooter.state(now).Pos
	for _, listener := range b.players {
		distance, key := listener.state(now).Pos.Sub(from).Len(), hearing{listener, shooter, shot}
		if listener == shooter || distance > shotRadius {
			continue
		}
		if shot%burstShots == 0 {
			m.bursts.expect(key, now+burstWithin)
		}
		if distance <= nearRadius {
			delay := b.cfg.Delay
			if link, _ := listener.peer.Link(shooter.peer.ID()); b.cfg.ActAround || link.Path == peer.PathFeed {
				delay *= 2
			}
			m.shots.expect(key, now+delay+nearWithin)
		}
	}
}

// heard takes an event that stands for count shots, and has the data of the last.
func (m *meter) heard(now time.Duration, listener, shooter *player, data []byte, count int) {
	last := serial(binary.BigEndian.Uint32(data))
	m.shots.meet(hearing{listener, shooter, last}, now)
	for back := range min(serial(count), last+1) {
		m.bursts.meet(hearing{listener, shooter, (last - back) / burstShots * burstShots}, now)
	}
}

func (m *meter) frame(now time.Duration) {
	players := m.battle.players
	if len(players) == 0 {
		return
	}
	m.shots.settle(now, &m.NearShots)
	m.bursts.settle(now, &m.Bursts)
	for _, r := range m.battle.referee.takeRespawns() {
		m.Respawns++
		m.respawning = append(m.respawning, &respawning{r, slices.DeleteFunc(slices.Clone(players), func(p *player) bool { return p.peer.ID() == r.id })})
	}
	m.respawning = slices.DeleteFunc(m.respawning, m.lookForRespawn)
	m.frames++
	for n := m.frames % truckFrames; n < len(players); n += truckFrames {
		m.lookAtTrucks(now, players[n])
	}
}

// lookForRespawn times the screens that now draw a player nearer to its new place
// than to its old, and reports whether none is left.
func (m *meter) lookForRespawn(r *respawning) (done bool) {
	waited := m.battle.index[r.id].peer.Now().Sub(r.at)
	r.viewers = slices.DeleteFunc(r.viewers, func(viewer *player) bool {
		drawn, shown := viewer.peer.Player(r.id)
		moved := shown && drawn.Pos.Sub(r.to).Len() < drawn.Pos.Sub(r.from).Len()
		if moved || waited >= respawnPatience {
			m.RespawnDelay.Add(max(waited, 0).Seconds())
			return true
		}
		return false
	})
	return len(r.viewers) == 0
}

func (m *meter) lookAtTrucks(now time.Duration, viewer *player) {
	b, here := m.battle, viewer.state(now).Pos
	for crew := range slices.Chunk(b.players[:min(b.trucks*crewSize, len(b.players))], crewSize) {
		truth := crew[0].state(now).Pos
		drawn, shown := viewer.peer.Player(crew[0].peer.ID())
		if !shown || truth.Sub(here).Len() > truckRadius {
			continue
		}
		m.TruckError.Add(drawn.Pos.Sub(truth).Len())
		for seat, passenger := range crew[1:] {
			if rider, shown := viewer.peer.Player(passenger.peer.ID()); shown {
				m.SeatError.Add(rider.Pos.Sub(seated(&drawn.State, seats[seat])).Len())
			}
		}
	}
}

// hearing is one listener's news of one shot.
type hearing struct {
	listener, shooter *player
	shot              serial
}

// deadlines counts the hearings that come in time. Each is counted only once its
// deadline has passed, so that the end of a run favours neither outcome.
type deadlines struct {
	unmet map[hearing]time.Duration
	queue []deadline
}

type deadline struct {
	hearing
	due time.Duration
}

func (d *deadlines) expect(h hearing, due time.Duration) {
	d.unmet[h], d.queue = due, append(d.queue, deadline{h, due})
}

func (d *deadlines) meet(h hearing, now time.Duration) {
	if due, ok := d.unmet[h]; ok && now <= due {
		delete(d.unmet, h)
	}
}

func (d *deadlines) settle(now time.Duration, met *hist.Mean) {
	for ; len(d.queue) > 0 && d.queue[0].due < now; d.queue = d.queue[1:] {
		_, missed := d.unmet[d.queue[0].hearing]
		delete(d.unmet, d.queue[0].hearing)
		met.Add(share(!missed))
	}
}
