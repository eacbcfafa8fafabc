package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"log"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

const (
	// boostCost is the score that a second of boosting takes.
	boostCost = 3.0
	// maxRest is how long a snake may stand still, which is enough to reload the page.
	maxRest = 6 * time.Second
	// sweepStep is under the thinnest body's width, so a head cannot pass through one between reports.
	sweepStep = 0.5

	maxName     = 16 // characters
	maxLeaders  = 10
	leaderEvery = 500 * time.Millisecond
)

// referee is the server's part of the game. It runs only in hooks, so it needs no lock.
type referee struct {
	// A snake dies farther than wall from the middle, or when it has stood still for longer than rest.
	wall float64
	rest time.Duration

	snakes    []*snake // the living
	leadersAt rendezvous.RoomTime
}

type snake struct {
	player  *rendezvous.Player
	name    string
	score   float64
	head    predict.State
	from    predict.Vec3 // where the head was a tick ago
	movedAt rendezvous.RoomTime
	body    spine // nil while its player is not to be seen
	// before is the player's last report from before this life. It stays the server's
	// newest until the player has obeyed the teleport, and is not where this snake is.
	before predict.State
}

// leader is a line of the leaderboard. Its place lets a spectator find the snake.
type leader struct {
	ID    rendezvous.ID `json:"id"`
	Name  string        `json:"name"`
	Score int           `json:"score"`
	X     int           `json:"x"`
	Y     int           `json:"y"`
}

// death is the one message that the server sends, to everyone, in JSON.
type death struct {
	ID    rendezvous.ID `json:"id"`
	Name  string        `json:"name"`
	Score int           `json:"score"`
	// Cause is "snake", "wall" or "rest". Only the first has a killer.
	Cause      string        `json:"cause"`
	Killer     rendezvous.ID `json:"killer,omitzero"`
	KillerName string        `json:"killerName,omitzero"`
}

func (r *referee) config() rendezvous.Config {
	return rendezvous.Config{
		// Only the bots use UDP, and they are on this machine.
		Listen: "127.0.0.1:0", STUNPort: -1, Space: space, Grace: r.rest,
		Room: rendezvous.RoomConfig{
			MaxPlayers: maxPlayers, TickRate: 20, MinReportRate: 16, SpeedLimit: 1.2 * boostSpeed, MaxSize: maxLength,
			Fields: map[string]rendezvous.FieldRule{
				fieldName: {ServerOnly: true},
				fieldSize: {ServerOnly: true},
				fieldBody: {Interval: 250 * time.Millisecond},
			},
		},
		Hooks: rendezvous.Hooks{Admit: admit, Message: r.spawn, Resumed: r.resume, Left: r.leave, Tick: r.tick},
	}
}

func admit(request rendezvous.Request) error {
	if request.Room != rendezvous.DefaultRoom {
		return errors.New("there is only one arena")
	}
	return nil
}

// report logs an error that the game can go on after.
func report(err error) {
	if err != nil {
		log.Print(err)
	}
}

func (r *referee) snakeOf(p *rendezvous.Player) *snake {
	if i := slices.IndexFunc(r.snakes, func(s *snake) bool { return s.player == p }); i >= 0 {
		return r.snakes[i]
	}
	return nil
}

// spawn answers the one message that a player sends: the name under which it wants to play.
func (r *referee) spawn(p *rendezvous.Player, _ rendezvous.Channel, name []byte) {
	if r.snakeOf(p) != nil {
		return
	}
	pos := r.quietPlace()
	s := &snake{player: p, name: cleanName(string(name)), head: predict.State{Pos: pos, Yaw: headingOf(pos.Scale(-1))}, movedAt: p.Room().Now()}
	s.before, _ = p.State()
	r.snakes = append(r.snakes, s)
	report(errors.Join(p.SetField(fieldBody, nil), p.SetField(fieldName, []byte(s.name)), p.SetField(fieldSize, sizeOf(0).encode()), p.Teleport(s.head)))
}

// cleanName keeps markup as it is: the page shows a name only as text.
func cleanName(name string) string {
	printable := []rune(strings.TrimSpace(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, name)))
	return cmp.Or(string(printable[:min(len(printable), maxName)]), "Nameless")
}

// quietPlace is the farthest from any snake of some random places.
func (r *referee) quietPlace() (best predict.Vec3) {
	most := -1.0
	for range 20 {
		pos, room := somewhere(0.7*arenaRadius), math.Inf(1)
		for _, s := range r.snakes {
			room = min(room, append(spine{s.head.Pos}, s.body...).distance(pos))
		}
		if room > most {
			best, most = pos, room
		}
	}
	return best
}

// resume tells a page that was reloaded where its snake is.
func (r *referee) resume(p *rendezvous.Player) {
	if s := r.snakeOf(p); s != nil {
		report(p.Teleport(s.head))
	}
}

func (r *referee) leave(p *rendezvous.Player, _ rendezvous.LeaveReason) {
	r.snakes = slices.DeleteFunc(r.snakes, func(s *snake) bool { return s.player == p })
}

func (r *referee) tick(room *rendezvous.Room, elapsed time.Duration) {
	for _, s := range r.snakes {
		s.follow(room.Now())
	}
	// All are judged before any is removed, so that two who meet head on both die.
	var deaths []death
	for _, s := range r.snakes {
		if d, died := r.judge(s, room.Now()); died {
			deaths = append(deaths, d)
		}
	}
	for _, d := range deaths {
		r.kill(room, d)
	}
	for _, s := range r.snakes {
		s.feed(room, elapsed)
	}
	replenishFood(room)
	if len(deaths) > 0 || room.Now().Sub(r.leadersAt).Abs() >= leaderEvery {
		r.postLeaders(room)
	}
}

// follow takes in what the snake's player has reported.
func (s *snake) follow(now rendezvous.RoomTime) {
	s.from, s.body = s.head.Pos, nil
	head, ok := s.player.State()
	if !ok || s.player.Spectator() || head == s.before {
		return
	}
	if head.Pos.Sub(s.from).Len() > 0.1 {
		s.movedAt = now
	}
	field, _ := s.player.Field(fieldBody)
	s.head, s.body = head, traceSpine(head, field, sizeOf(s.score).length)
}

func (r *referee) judge(s *snake, now rendezvous.RoomTime) (d death, died bool) {
	d = death{ID: s.player.ID(), Name: s.name, Score: int(s.score)}
	if i := slices.IndexFunc(r.snakes, s.runsInto); i >= 0 {
		d.Cause, d.Killer, d.KillerName = "snake", r.snakes[i].player.ID(), r.snakes[i].name
	} else if s.head.Pos.Len() > r.wall {
		d.Cause = "wall"
	} else if now.Sub(s.movedAt) > r.rest {
		d.Cause = "rest"
	}
	return d, d.Cause != ""
}

// runsInto reports whether the snake's nose has touched another in this tick. The nose
// is ahead of the head's middle, so a snake that is rammed in the neck lives.
func (s *snake) runsInto(other *snake) bool {
	if other == s || s.body == nil || other.body == nil {
		return false
	}
	nose := s.head.Pos.Add(towards(s.head.Yaw).Scale(sizeOf(s.score).radius))
	back := s.from.Sub(s.head.Pos)
	if back.Len() > maxLink {
		back = predict.Vec3{} // It was teleported.
	}
	steps := math.Ceil(back.Len()/sweepStep) + 1
	for i := 0.0; i < steps; i++ {
		if other.body.distance(nose.Add(back.Scale(i/steps))) < sizeOf(other.score).radius {
			return true
		}
	}
	return false
}

func (r *referee) kill(room *rendezvous.Room, d death) {
	p := room.Player(d.ID)
	scatterRemains(room, r.snakeOf(p).body)
	r.leave(p, 0)
	news, err := json.Marshal(d)
	report(errors.Join(err, p.SetField(fieldSize, nil)))
	for listener := range room.Players() {
		_ = listener.Send(0, news) // A page that has long been hidden has a full queue, and needs no old news.
	}
}

func (s *snake) feed(room *rendezvous.Room, elapsed time.Duration) {
	if s.body == nil {
		return
	}
	s.score += eatFood(room, s.head.Pos, sizeOf(s.score).radius+eatReach)
	if s.head.Vel.Len() > (cruiseSpeed+boostSpeed)/2 {
		s.score = max(0, s.score-boostCost*elapsed.Seconds())
	}
	report(s.player.SetField(fieldSize, sizeOf(s.score).encode()))
}

func (r *referee) postLeaders(room *rendezvous.Room) {
	slices.SortStableFunc(r.snakes, func(a, b *snake) int { return cmp.Compare(b.score, a.score) })
	leaders := []leader{}
	for _, s := range r.snakes[:min(len(r.snakes), maxLeaders)] {
		leaders = append(leaders, leader{s.player.ID(), s.name, int(s.score), int(s.head.Pos.X), int(s.head.Pos.Y)})
	}
	board, err := json.Marshal(leaders)
	report(errors.Join(err, room.SetField(fieldLeaders, board)))
	r.leadersAt = room.Now()
}
