package room

import (
	"math/bits"
	"time"
	"unsafe"

	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

const (
	// nearbyRadius, in metres, is how near a viewer must be to hear of a change before its
	// round, in a room so large that rounds are delayed.
	nearbyRadius = 20
	// The searches for those may find nearbyRate viewers a second, which takes about a
	// hundredth of a core. Each counts as nearbySearch more.
	nearbyRate   = 1_000_000
	nearbySearch = 200
)

// Revision counts the changes to a room's players that viewers must be told of.
type Revision uint32

// Within reports whether r is after one revision and no later than another. Revisions
// wrap, so a change that is four billion changes old may be sent once more.
func (r Revision) Within(after, upTo Revision) bool { return r-after-1 < upTo-after }

// ChangeLog says which players have changed since a revision.
type ChangeLog struct {
	revision Revision
	latest   []Latest // by handle
	// Each generation has a bit for every player changed after some revision. They are
	// small enough to stay in the cache, which latest is not. Every few seconds
	// the newer takes the place of the older.
	older, newer generation
	rotatedAt    time.Duration

	// These are the last change within nearbyRadius of each player, and the last that may
	// have been near anyone.
	nearby   []Revision // by handle
	anywhere Revision
	searches ratelimit.Bucket
}

type generation struct {
	after Revision
	bits  []uint64
}

// Revision returns the newest revision.
func (l *ChangeLog) Revision() Revision { return l.revision }

// Latest returns a player's newest revision.
func (l *ChangeLog) Latest(h interest.Handle) *Latest { return &l.latest[h] }

// AppendSuspects appends the slots, from first on, whose players may have changed since a
// revision, or else everyone's. [ChangeLog.Latest] has the exact answer. They lie at random,
// so it finds them without a branch for each.
func (l *ChangeLog) AppendSuspects(dst []interest.Slot, entries []interest.Entry, first int, since Revision, everyone bool) []interest.Slot {
	g := &l.newer
	if int32(since-g.after) < 0 {
		g = &l.older
	}
	everyone = everyone || int32(since-g.after) < 0
	for ; first < len(entries); first += 64 {
		word := entries[first:min(first+64, len(entries))]
		found := ^uint64(0) >> (64 - len(word))
		if !everyone {
			found = g.among(word)
		}
		for ; found != 0; found &= found - 1 {
			dst = append(dst, interest.Slot(first+bits.TrailingZeros64(found)))
		}
	}
	return dst
}

// among returns a bit for each of up to 64 entries that the generation has.
func (g *generation) among(entries []interest.Entry) (found uint64) {
	changed := g.bits
	for _, e := range entries {
		h := uint(e.Handle())
		found = found>>1 | changed[h/64]>>(h%64)<<63
	}
	return found >> (64 - len(entries))
}

// NearbySince reports whether a player near a viewer may have changed since a revision.
// It is kept up only in a room whose rounds are delayed.
func (l *ChangeLog) NearbySince(viewer interest.Handle, since Revision) bool {
	return l.nearby[viewer].Within(since, l.revision) || l.anywhere.Within(since, l.revision)
}

// fit makes room for a new handle.
func (l *ChangeLog) fit(h interest.Handle) {
	if l.nearby, l.latest = append(l.nearby, 0), append(l.latest, Latest{}); h%64 == 0 {
		l.older.bits, l.newer.bits = append(l.older.bits, 0), append(l.newer.bits, 0)
	}
}

// add logs a change. Life should be longer than a viewer waits between its passes.
func (l *ChangeLog) add(now, life time.Duration, h interest.Handle) {
	if now-l.rotatedAt > life {
		l.older, l.newer, l.rotatedAt = l.newer, generation{l.revision, l.older.bits}, now
		clear(l.newer.bits)
	}
	l.revision++
	l.older.bits[h/64] |= 1 << (h % 64)
	l.newer.bits[h/64] |= 1 << (h % 64)
	l.latest[h] = Latest{Revision: l.revision, Previous: l.latest[h].Revision}
}

// revise has viewers look at a player again, each at its next pass. If only fields
// have changed, it is given their names. It returns the player's revision.
func (r *Room) revise(p *Player, changed ...string) Revision {
	latest, current := r.log.Latest(p.handle), r.players[p.handle] == p
	if current { // The game may hold on to one whose handle is another's by now.
		r.summarise(p)
	}
	// Nobody knows a joiner yet, so a rush of them costs the others nothing.
	if current && r.world.Known(p.handle) {
		delay := r.Pace().RoundDelay()
		if r.log.add(r.pace.Now, 2*wire.Heartbeat+delay, p.handle); delay > 0 {
			r.logNearby(p)
		}
		if len(changed) == 1 {
			latest.keep(&p.fields, changed[0])
		}
	}
	if p.local {
		r.observer.Changed(p)
	}
	return latest.Revision
}

// logNearby notes the newest revision for the viewers near p or, when changes are too many
// to search for those, for everyone.
func (r *Room) logNearby(p *Player) {
	l, now := &r.log, r.pace.Now
	if !l.searches.Ready(now, time.Second) {
		l.anywhere = l.revision
		return
	}
	r.scratch.nearby = r.world.Near(r.scratch.nearby[:0], r.world.Position(p.handle), nearbyRadius)
	l.searches.Spend(now, ratelimit.Cost(nearbySearch+len(r.scratch.nearby), nearbyRate))
	for _, hit := range r.scratch.nearby {
		l.nearby[hit.Handle] = l.revision
	}
}

// Revisions returns when the player last changed in a way that needs a whole ADD
// record, and when its candidates last changed.
func (p *Player) Revisions() (described, readdressed Revision) { return p.describedAt, p.readdressedAt }

// PrefetchChanges asks for the memory of Revisions and Fields.
func (p *Player) PrefetchChanges() {
	prefetch.Head(&p.describedAt, unsafe.Offsetof(p.forTeam)-unsafe.Offsetof(p.describedAt))
}
