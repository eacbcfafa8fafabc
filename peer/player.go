package peer

import (
	"fmt"
	"time"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// Path is the way by which a player's states arrive.
type Path uint8

// The paths.
const (
	PathFeed   Path = iota // through the server
	PathDirect             // from the player's own socket
)

// String returns "feed" or "direct".
func (p Path) String() string {
	if p == PathDirect {
		return "direct"
	}
	return "feed"
}

// MarshalText writes what String returns.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what String returns.
func (p *Path) UnmarshalText(text []byte) error {
	for _, path := range [...]Path{PathFeed, PathDirect} {
		if string(text) == path.String() {
			*p = path
			return nil
		}
	}
	return fmt.Errorf("path %q is neither feed nor direct", text)
}

// Player is another player, as it should be drawn.
type Player struct {
	ID ID
	// Tier is how often this peer asks for it.
	Tier tiers.Tier
	Path Path
	Team Team
	// Updates counts the states that have come since it entered the view.
	Updates uint32
	// Age is the time since the newest of them was sampled.
	Age time.Duration
	// State is predicted and smoothed. It jumps only at a teleport.
	predict.State
}

// Players appends the players in view to dst, as they should be drawn now, and
// returns it. They come in no particular order. With players[:0] for dst it
// does not allocate.
func (p *Peer) Players(dst []Player) []Player {
	c := p.lock()
	defer p.unlock()
	return c.players(dst, c.now)
}

// PlayersAt is Players for another moment, such as when the frame will be on
// the screen. A moment more than a second away counts as a second away.
func (p *Peer) PlayersAt(dst []Player, at RoomTime) []Player {
	c := p.lock()
	defer p.unlock()
	return c.players(dst, c.drawTime(at))
}

// Player returns one player as it should be drawn now, if it is in view.
func (p *Peer) Player(id ID) (player Player, ok bool) {
	c := p.lock()
	defer p.unlock()
	i, ok := c.inView(id)
	if ok {
		c.draw(&c.remotes[i], c.now, &player)
	}
	return player, ok
}

// DrawnAt returns where this peer drew a player or an entity at a moment of the
// last second, for judging a hit. It is false for one that is not in view, and
// for any other moment.
func (p *Peer) DrawnAt(id ID, at RoomTime) (predict.State, bool) {
	c := p.lock()
	defer p.unlock()
	var s predict.State
	track, local := c.entityTrack(id), c.clock.local(at)
	if i, ok := c.inView(id); ok {
		track = &c.remotes[i].track
	}
	// Another player's clock, which may have stamped the moment, can run a little ahead.
	if track == nil || local < c.now-predict.TrackHistory || local > c.now+stepForward {
		return s, false
	}
	track.Draw(c.model, local, &s)
	return c.toGame(s), true
}

func (c *core) inView(id ID) (index, bool) {
	i, ok := c.byID[id]
	return i, ok && c.remotes[i].shown
}

func (c *core) drawTime(at RoomTime) time.Duration {
	now := c.clock.room(c.now)
	return c.clock.local(max(now.Add(-predict.TrackHistory), min(at, now.Add(time.Second))))
}

func (c *core) players(dst []Player, at time.Duration) []Player {
	n := len(dst)
	if cap(dst)-n < c.shown {
		dst = append(dst, make([]Player, c.shown)...)
	}
	dst = dst[:n+c.shown]
	for i := range c.remotes {
		if r := &c.remotes[i]; r.shown {
			c.draw(r, at, &dst[n])
			n++
		}
	}
	return dst
}

func (c *core) draw(r *remote, at time.Duration, p *Player) {
	p.ID, p.Tier, p.Path, p.Team, p.Updates = r.id, r.tier, r.path, r.team, r.updates
	p.Age = max(at-r.track.Sampled(), 0)
	r.track.Draw(c.model, at, &p.State)
	if c.cfg.Space != (predict.Space{}) {
		p.State = c.toGame(p.State)
	}
}
