package load

import (
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

// Truth returns where each client that has joined is now, to judge real peers
// that walk among them.
func (c *Crowd) Truth() map[game.ID]predict.Vec3 {
	c.mu.Lock()
	defer c.mu.Unlock()
	truth, t := make(map[game.ID]predict.Vec3, len(c.byID)), c.host.Now()-c.start
	for id, i := range c.byID {
		if cl := &c.clients[i]; cl.joined && !cl.refused {
			walker := cl.walker // a copy, as its time must not go back
			truth[id] = walker.at(t).Pos
		}
	}
	return truth
}
