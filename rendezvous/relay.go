package rendezvous

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/grid"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// MaxAction is the most bytes that an action carries.
const MaxAction = 64

const (
	// maxRelayed is the most that one relay holds: a frame, or what fits beside a smaller one.
	maxRelayed = reliable.MaxFrame + wire.RecordOverhead
	// maxOutbox bounds what waits for one player, unless its feed limit carries
	// more in an eighth of a second. More would only arrive stale.
	maxOutbox = 8 << 10
	// gatherTime is the least between two packets to one player that carry only
	// broadcasts, which a fight makes many of.
	gatherTime = 50 * time.Millisecond
	// A player's broadcast reaches its nearest maxAudience, and all of them
	// together are put to maxFanOut players a second.
	maxAudience = pool.MaxHorizon
	maxFanOut   = 16_000
	// indexSlack, in metres, is how far a player may be from its place in the grid.
	indexSlack = 30
	// maxGone bounds the missing players that a viewer has yet to be told of.
	maxGone = 32
)

// outbox holds unreliable records for one player.
type outbox struct {
	records []byte
	at      time.Duration // when they should leave
	sentAt  time.Duration
	intake  bucket // of what other players put in
}

func (o *outbox) due() time.Duration {
	if len(o.records) == 0 {
		return host.Never
	}
	return o.at
}

// appendTo moves as many whole records as fit.
func (o *outbox) appendTo(b []byte, now time.Duration, room int) []byte {
	n := 0
	for r := wire.NewReader(o.records); r.More(); {
		_, body := r.Record()
		size := 2 + len(body)
		if len(body) >= 0x80 {
			size++
		}
		if n+size > room {
			break
		}
		n += size
	}
	if n > 0 {
		b, o.sentAt = append(b, o.records[:n]...), now
		o.records = o.records[:copy(o.records, o.records[n:])]
	}
	return b
}

// post queues a record for a session. Players together may fill half of its feed.
func (c *core) post(s *session, record []byte, byPlayer, gather bool) {
	o := &s.talk.outbox
	if len(o.records)+len(record) > max(maxOutbox, c.cfg.FeedLimit/8) || byPlayer && !o.intake.ready(c.now) {
		c.stats.Dropped.Limited++
		return
	}
	if byPlayer {
		o.intake.spend(c.now, time.Second/4, len(record), c.cfg.FeedLimit/2)
	}
	at := c.now
	if gather {
		at = max(at, o.sentAt+gatherTime)
	}
	o.at = min(o.due(), at)
	o.records = append(o.records, record...)
	c.wheel.set(s, max(o.at, s.credit.paid))
}

// receiveRelay passes on records that are one player's business with another.
func (c *core) receiveRelay(s *session, id ID, records []byte) {
	t, from := &s.talk, s.player
	if !t.relays.ready(c.now) || len(records) > maxRelayed {
		c.stats.Dropped.Limited++
		return
	}
	t.relays.spend(c.now, time.Second/4, wire.RelayOverhead+len(records), c.cfg.FeedLimit/3)
	switch to := from.room.byID[id]; {
	case to == from:
	case to == nil:
		// After a restart, the player may only not have returned yet.
		if (c.populated() || !s.feed.again) && len(t.gone) < maxGone && !slices.Contains(t.gone, id) {
			t.gone = append(t.gone, id)
			c.tellSoon(s)
		}
	case to.local:
		c.relay(to, from.id, records)
	default:
		c.clusterRelay(to, from.id, records)
	}
}

// relay gives records to a player on this node.
func (c *core) relay(to *Player, from ID, records []byte) {
	if to.session != nil && len(records) <= maxRelayed {
		b, start := wire.BeginRelay(c.talk.record[:0], from)
		c.talk.record = wire.End(append(b, records...), start)
		c.post(to.session, c.talk.record, true, false)
	}
}

// around is an action for all within a radius, in the standard space.
type around struct {
	from   ID // zero for the server
	pos    predict.Vec3
	radius float64
	action wire.Action
}

// ActAround sends an action to every player within a radius of pos. It arrives
// at most once, as an EventAction with ID zero: after the entry of the entities
// spawned so far, and before the exit of those removed in this tick or later.
func (r *Room) ActAround(pos predict.Vec3, radius float64, data []byte) error {
	c := r.core
	at := predict.State{Pos: c.cfg.Space.ToVec(pos)}
	if err := at.Validate(); err != nil {
		return invalidf("pos", "%w", err)
	}
	if !(radius > 0) {
		return invalidf("radius", "%v is not above zero", radius)
	}
	if len(data) > MaxAction {
		return fmt.Errorf("%w: an action of %d bytes, and the most is %d", ErrTooLarge, len(data), MaxAction)
	}
	a := around{
		pos: at.Pos, radius: math.Min(c.cfg.Space.ToMetres(radius), 4*predict.MaxCoordinate),
		action: wire.Action{Stamp: c.stamp(), Data: data},
	}
	r.spread(&a)
	r.flushGame() // other nodes must have the entities that it may be about
	c.clusterAround(r, &a)
	return nil
}

func (c *core) receiveAround(s *session, radius float64, action wire.Action) {
	p, now := s.player, c.stamp()
	if !s.talk.fanOut.ready(c.now) || now.Sub(action.Stamp) > wire.MaxSkew {
		c.stats.Dropped.Limited++
		return
	}
	action.Stamp = min(action.Stamp, now)
	reached := 0
	if radius > 0 { // without one, the action is for the server alone
		if !p.placed || p.spectator {
			return
		}
		a := around{from: p.id, pos: p.likelyPos(), radius: radius, action: action}
		reached = p.room.spread(&a)
		c.clusterAround(p.room, &a)
	}
	// However few it reaches, each counts as enough to allow 128 a second.
	s.talk.fanOut.spend(c.now, time.Second, max(reached, maxFanOut/128), maxFanOut)
	if hook := c.cfg.Hooks.Action; hook != nil {
		hook(p, action.Stamp.Time(), action.Data)
	}
}

// spread gives an action to the players of this node, and returns how many it
// had to consider.
func (r *Room) spread(a *around) int {
	c, from := r.core, r.byID[a.from]
	if from == nil && a.from != 0 {
		return 0
	}
	record := c.talk.record[:0]
	if from == nil {
		record = a.action.Append(record)
	} else {
		b, start := wire.BeginRelay(record, a.from)
		record = wire.End(a.action.Append(b), start)
	}
	c.talk.record = record
	offer := func(q *Player, pos predict.Vec3) {
		if q == from || pos.Sub(a.pos).Len() > a.radius || from != nil && r.maySee != nil && !r.maySee(q.handle, from.handle) {
			return
		}
		if from == nil {
			c.announce(q.session, record)
		} else {
			c.post(q.session, record, true, !q.session.attends(from))
		}
	}
	hits, considered := r.audience(a)
	for _, hit := range hits {
		if q := r.players[hit.Handle]; q.session != nil {
			offer(q, q.likelyPos())
		}
	}
	for _, q := range r.talk.spectators {
		offer(q, q.session.viewpoint())
	}
	return considered + len(r.talk.spectators)
}

// audience finds who may be in range. For a player it widens the search by
// steps, so that a huge radius does not cost a pass over the whole room.
func (r *Room) audience(a *around) (hits []grid.Hit, considered int) {
	t, limit := &r.core.talk, a.radius+indexSlack
	reach := float64(indexSlack)
	if a.from == 0 || r.Len() <= maxAudience {
		reach = limit
	}
	for ; ; reach *= 2 {
		t.hits = r.world.Near(t.hits[:0], a.pos, min(reach, limit))
		if reach >= limit || len(t.hits) > maxAudience {
			break
		}
	}
	if a.from == 0 || len(t.hits) <= maxAudience {
		return t.hits, len(t.hits)
	}
	slices.SortFunc(t.hits, func(a, b grid.Hit) int { return cmp.Compare(a.Dist2, b.Dist2) })
	return t.hits[:maxAudience], len(t.hits)
}

// listSpectator keeps the list of those whom the grid does not hold.
func (r *Room) listSpectator(p *Player, listed bool) {
	switch i := slices.Index(r.talk.spectators, p); {
	case listed && i < 0:
		r.talk.spectators = append(r.talk.spectators, p)
	case !listed && i >= 0:
		r.talk.spectators = slices.Delete(r.talk.spectators, i, i+1)
	}
}
