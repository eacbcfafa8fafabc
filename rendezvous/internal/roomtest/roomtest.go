// Package roomtest gives the tests of the server's parts a room with no server around it.
package roomtest

import (
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/tiers"
)

// Room is a room with its clock, and a record of what it has told its owner.
type Room struct {
	*room.Room
	Pace       *pacing.Pacer
	Complaints []string
}

// New returns an empty room at a local time of one hour. A nil observer is one that
// ignores everything.
func New(cfg room.Config, observer room.Observer) *Room {
	r := &Room{Pace: &pacing.Pacer{Now: time.Hour}}
	if observer == nil {
		observer = deaf{}
	}
	r.Room = room.New(cfg, r.Pace, r, observer)
	return r
}

// Wake implements [room.Owner].
func (*Room) Wake() {}

// Added implements [room.Owner].
func (*Room) Added(*room.Player) {}

// Misbehaved implements [room.Owner].
func (r *Room) Misbehaved(_ *room.Player, limit string) { r.Complaints = append(r.Complaints, limit) }

// Place puts a player at x metres along the first axis, as another node would.
func (r *Room) Place(p *room.Player, x float64) {
	s := r.Sample(x)
	p.ApplyState(&s, interest.Reach{})
}

// Sample returns a state of the present at x metres along the first axis.
func (r *Room) Sample(x float64) wire.Sample {
	s := wire.SampleOf(&predict.State{Pos: predict.Vec3{X: x}})
	s.Stamp = r.Pace.Stamp()
	return s
}

// Client is a connected player who records what the room tells it.
type Client struct {
	room.View
	Player *room.Player
	// Calls counts the calls of each method of room.Feed and room.Inbox, by name.
	Calls map[string]int
}

// Connect adds a local player, who has sent its settings but no state.
func (r *Room) Connect(id game.ID, l room.Login) *Client {
	c := &Client{Player: r.Player(id), Calls: map[string]int{}}
	if c.Player == nil {
		c.Player = r.Add(id)
	}
	calls := recorder(c.Calls)
	c.Open(c.Player, room.Client{Feed: calls, Inbox: calls, Prompt: func() { calls["Prompt"]++ }}, l, true, punch.CandidateSet{})
	c.Configure(&wire.View{})
	return c
}

// Move has a client report a state of the present, and has that judged.
func (r *Room) Move(c *Client, x float64) {
	c.Report(&wire.Report{Sample: r.Sample(x)})
	c.Judge()
}

type recorder map[string]int

func (r recorder) ExpediteRound(time.Duration) { r["ExpediteRound"]++ }

func (r recorder) Moved(bool) { r["Moved"]++ }

func (r recorder) FlushNow() { r["FlushNow"]++ }

func (r recorder) FlushSoon() { r["FlushSoon"]++ }

func (r recorder) Refresh(room.Stale) { r["Refresh"]++ }

func (r recorder) Gone(game.ID) { r["Gone"]++ }

func (r recorder) FlushGathered() { r["FlushGathered"]++ }

func (r recorder) EntitiesChanged() { r["EntitiesChanged"]++ }

func (r recorder) EntitiesNear(entity.Version) { r["EntitiesNear"]++ }

func (recorder) FreeOfEntities() bool { return true }

func (r recorder) FromPlayer([]byte, bool) { r["FromPlayer"]++ }

func (r recorder) FromServer([]byte) { r["FromServer"]++ }

func (r recorder) Unreliable([]byte) { r["Unreliable"]++ }

func (r recorder) Action(game.ID, wire.Action, bool) { r["Action"]++ }

func (r recorder) Cue(game.ID, wire.Action, float64, bool) { r["Cue"]++ }

type deaf struct{}

func (deaf) Shared() bool { return false }

func (deaf) Changed(*room.Player) {}

func (deaf) Moved(*room.Player) {}

func (deaf) Demanded(*room.Player, tiers.Tier) bool { return false }

func (deaf) Targeted(_, _ *room.Player) {}

func (deaf) Relayed(*room.Player, game.ID, []byte) {}

func (deaf) Broadcast(*room.Action) {}
