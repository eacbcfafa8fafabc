package rendezvous

import (
	"maps"
	"time"
)

// Each new incarnation makes all of a player's viewers punch a new link. An
// identity gets joinBurst of them in a room, and then one in each period.
const (
	joinBurst = 5
	// returnPeriod lets a player cross a door between two rooms every second.
	returnPeriod = 2 * time.Second
	// restartPeriod is for one who replaces itself without having gone anywhere.
	restartPeriod = 5 * time.Second
)

// joinLimiter paces the joins of each identity. Only those in one room burden the
// same viewers, so rooms are counted apart.
type joinLimiter struct {
	returns  map[roomJoin]bucket
	restarts map[ID]restartRun
}

// roomJoin is one identity joining one room.
type roomJoin struct {
	id   ID
	room string
}

// restartRun is an identity's latest joins, which were all to one room.
type restartRun struct {
	room string
	bucket
}

func newJoinLimiter() joinLimiter {
	return joinLimiter{returns: map[roomJoin]bucket{}, restarts: map[ID]restartRun{}}
}

// wait returns how long a join must be put off, or zero. Held says that the room
// still holds the player.
func (l *joinLimiter) wait(now time.Duration, j roomJoin, held bool) time.Duration {
	return max(0,
		l.returns[j].paid-now-(joinBurst-1)*returnPeriod,
		l.restartsOf(j, held).paid-now-(joinBurst-1)*restartPeriod)
}

func (l *joinLimiter) count(now time.Duration, j roomJoin, held bool) {
	l.returns[j] = bucket{max(l.returns[j].paid, now) + returnPeriod}
	l.restarts[j.id] = restartRun{j.room, bucket{max(l.restartsOf(j, held).paid, now) + restartPeriod}}
}

// restartsOf starts afresh for a player who has left the room, or been in another.
func (l *joinLimiter) restartsOf(j roomJoin, held bool) bucket {
	if run := l.restarts[j.id]; held && run.room == j.room {
		return run.bucket
	}
	return bucket{}
}

// prune forgets the joins that no longer count.
func (l *joinLimiter) prune(now time.Duration) {
	maps.DeleteFunc(l.returns, func(_ roomJoin, b bucket) bool { return b.ready(now) })
	maps.DeleteFunc(l.restarts, func(_ ID, run restartRun) bool { return run.ready(now) })
}
