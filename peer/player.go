package peer

import (
	"fmt"
	"slices"
	"time"

	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/players"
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
	// Age is the time since the newest of them was sampled. States that other players
	// forward count towards neither Updates nor Age.
	Age time.Duration
	// State is predicted and smoothed. It jumps only at a teleport.
	predict.State
	// Parent is what it is drawn riding on, or zero. See [Peer.SetStateOn].
	Parent ID
}

// Players appends the players in view to dst, as they should be drawn now, and
// returns it. They come in no particular order. With players[:0] for dst it
// does not allocate.
func (p *Peer) Players(dst []Player) []Player {
	e := p.lock()
	defer p.unlock()
	return e.drawPlayers(dst, e.clock.Now())
}

// PlayersAt is Players for another moment, such as when the frame will be on
// the screen. A moment more than a second away counts as a second away.
func (p *Peer) PlayersAt(dst []Player, at RoomTime) []Player {
	e := p.lock()
	defer p.unlock()
	return e.drawPlayers(dst, e.drawTime(at))
}

// Player returns one player as it should be drawn now, if it is in view.
func (p *Peer) Player(id ID) (player Player, ok bool) {
	e := p.lock()
	defer p.unlock()
	i, ok := e.view.Find(id)
	if ok {
		e.drawPlayer(i, e.clock.Now(), &player)
	}
	return player, ok
}

// DrawnAt returns where this peer drew a player or an entity at a moment of the
// last second, for judging a hit. It is false for one that is not in view, and
// for any other moment.
func (p *Peer) DrawnAt(id ID, at RoomTime) (predict.State, bool) {
	e := p.lock()
	defer p.unlock()
	// Another player's clock, which may have stamped the moment, can run a little ahead.
	var s predict.State
	local, now := e.clock.Local(at), e.clock.Now()
	if local < now-predict.TrackHistory || local > now+clock.StepForward {
		return s, false
	}
	if i, ok := e.view.Find(id); ok {
		e.riders.Draw(i, local, &s)
	} else if entity := e.entities.Find(id); entity != nil {
		entity.Track.Draw(e.model, local, &s)
	} else {
		return s, false
	}
	e.toGame(&s)
	return s, true
}

func pathOf(direct bool) Path {
	if direct {
		return PathDirect
	}
	return PathFeed
}

func (e *engine) drawTime(at RoomTime) time.Duration {
	now := e.clock.RoomNow()
	return e.clock.Local(max(now.Add(-predict.TrackHistory), min(at, now.Add(time.Second))))
}

func (e *engine) drawPlayers(dst []Player, at time.Duration) []Player {
	dst = slices.Grow(dst, e.view.Len())
	for i := range e.table.All {
		if e.view.At(i).Shown() {
			dst = dst[:len(dst)+1]
			e.drawPlayer(i, at, &dst[len(dst)-1])
		}
	}
	return dst
}

func (e *engine) drawPlayer(i players.Index, at time.Duration, out *Player) {
	p := e.view.At(i)
	out.ID, out.Tier, out.Path, out.Team = e.table.ID(i), e.ranking.Tier(i), pathOf(e.router.Direct(i)), p.Team()
	out.Updates, out.Age = p.Updates(), max(at-p.Sampled(), 0)
	out.Parent, _ = e.riders.Parent(i)
	e.riders.Draw(i, at, &out.State)
	e.toGame(&out.State)
}

func (e *engine) toGame(s *predict.State) {
	if e.cfg.Space != (predict.Space{}) {
		*s = e.cfg.Space.FromState(*s)
	}
}
