package admission

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/ratelimit"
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
	returns  map[roomJoin]ratelimit.Bucket
	restarts map[game.ID]restartRun
}

// roomJoin is one identity joining one room.
type roomJoin struct {
	id   game.ID
	room string
}

// restartRun is an identity's latest joins, which were all to one room.
type restartRun struct {
	room   string
	bucket ratelimit.Bucket
}

// wait returns how long a join must be put off, or zero. Held says that the room
// still holds the player.
func (l *joinLimiter) wait(now time.Duration, j roomJoin, held bool) time.Duration {
	return max(0, l.returns[j].Debt(now)-(joinBurst-1)*returnPeriod, l.restartsOf(j, held).Debt(now)-(joinBurst-1)*restartPeriod)
}

func (l *joinLimiter) count(now time.Duration, j roomJoin, held bool) {
	returns, restarts := l.returns[j], l.restartsOf(j, held)
	returns.Spend(now, returnPeriod)
	restarts.Spend(now, restartPeriod)
	l.returns[j], l.restarts[j.id] = returns, restartRun{j.room, restarts}
}

// restartsOf starts afresh for a player who has left the room, or been in another.
func (l *joinLimiter) restartsOf(j roomJoin, held bool) ratelimit.Bucket {
	if r := l.restarts[j.id]; held && r.room == j.room {
		return r.bucket
	}
	return ratelimit.Bucket{}
}
