package battle

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

const (
	nameField, hpField, scoreField, boardField = "name", "hp", "score", "board"

	reportRate   = 16 // Hz
	speedLimit   = 30 // metres a second
	hitsToKill   = 10
	respawnAfter = 3 * time.Second
	// The leaderboard has 17 places of 10 bytes.
	boardPlaces = 17
	boardEvery  = time.Second
)

// referee is the game's code in the server.
type referee struct {
	rng      *rand.Rand
	field    square
	fighters map[rendezvous.ID]*fighter
	ranking  []*fighter
	dead     []*fighter // in the order of their deaths
	boardAt  rendezvous.RoomTime

	mu       sync.Mutex // guards the rest, which the meter reads
	tally    tally
	respawns []respawn
	orders   map[rendezvous.ID]int // respawns that each player has yet to hear of
}

type fighter struct {
	player    *rendezvous.Player
	armoured  bool // a truck's crew can be hit, but not hurt
	hp        uint8
	score     uint16
	respawnAt rendezvous.RoomTime
}

type tally struct {
	hits     [len(Ranges)]Hits
	reported int
}

type respawn struct {
	id       rendezvous.ID
	at       rendezvous.RoomTime
	from, to predict.Vec3
}

func newReferee(rng *rand.Rand, field square) *referee {
	return &referee{rng: rng, field: field, fighters: map[rendezvous.ID]*fighter{}, orders: map[rendezvous.ID]int{}}
}

// ConfigureServer gives a server the battle's rules, and the hooks that it needs.
func (b *Battle) ConfigureServer(cfg *rendezvous.Config) {
	r, room, hooks := b.referee, &cfg.Room, &cfg.Hooks
	room.MinReportRate, room.SpeedLimit = reportRate, speedLimit
	room.Fields = map[string]rendezvous.FieldRule{
		// Health shows over those who are near or aimed at. Of the others a player needs only
		// to know soon who is dead, and the leaderboard has the scores that matter.
		hpField:    {ServerOnly: true, Radius: 30, Interval: 2 * time.Second},
		scoreField: {ServerOnly: true, Interval: 8 * time.Second},
	}
	hooks.Joined, hooks.Action, hooks.Message, hooks.Tick = r.joined, r.action, r.chat, r.tick
	hooks.Misbehaved = func(*rendezvous.Player, string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.tally.reported++
	}
}

func (r *referee) joined(p *rendezvous.Player) {
	profile := p.Profile()
	if len(profile) != 2 {
		p.Kick("this room is a battle of bots")
		return
	}
	f := &fighter{player: p, armoured: role(profile[0]) != onFoot, hp: hitsToKill}
	r.fighters[p.ID()], r.ranking = f, append(r.ranking, f)
	p.SetTeam(rendezvous.Team(profile[1]))
	_ = p.SetImportant(role(profile[0]) == driver) // Its fields are far from full.
	f.publish()
}

// publish writes a fighter's fields. That fails only for a player who has left.
func (f *fighter) publish() {
	_ = f.player.SetField(hpField, []byte{f.hp})
	_ = f.player.SetField(scoreField, binary.BigEndian.AppendUint16(nil, f.score))
}

// action judges a claim of a hit, with no tolerance.
func (r *referee) action(from *rendezvous.Player, at rendezvous.RoomTime, data []byte) {
	var c claim
	if len(data) == shotSize {
		return
	}
	if _, err := binary.Decode(data, binary.BigEndian, &c); err != nil || int(c.Band) >= len(Ranges) {
		return
	}
	shooter, target := r.fighters[from.ID()], r.fighters[c.Target]
	if target == nil || target.hp == 0 {
		return // A body that lies still would flatter the figures.
	}
	seen, known := target.player.SeenBy(from, at)
	to := seen.Pos.Sub(c.From)
	miss := to.Sub(c.Dir.Scale(max(to.Dot(c.Dir), 0))).Len()
	accepted := known && miss <= bodyRadius

	r.mu.Lock()
	hits := &r.tally.hits[c.Band]
	hits.Accepted.Add(share(accepted))
	hits.Tolerated.Add(share(known && miss <= bodyRadius+seen.Tolerance))
	hits.Tolerance.Add(seen.Tolerance)
	r.mu.Unlock()
	if accepted && !target.armoured {
		r.hurt(shooter, target)
	}
}

func (r *referee) hurt(shooter, target *fighter) {
	if target.hp--; target.hp == 0 {
		target.respawnAt = target.player.Room().Now().Add(respawnAfter)
		r.dead = append(r.dead, target)
		shooter.score++
		shooter.publish()
	}
	target.publish()
}

func (r *referee) chat(from *rendezvous.Player, ch rendezvous.Channel, line []byte) {
	for p := range from.Room().Players() {
		_ = p.Send(ch, line) // A player whose queue is full misses the line.
	}
}

func (r *referee) tick(room *rendezvous.Room, _ time.Duration) {
	now := room.Now()
	for ; len(r.dead) > 0 && r.dead[0].respawnAt <= now; r.dead = r.dead[1:] {
		r.respawn(r.dead[0], now)
	}
	if now < r.boardAt {
		return
	}
	r.boardAt = now.Add(boardEvery)
	slices.SortStableFunc(r.ranking, func(a, b *fighter) int { return cmp.Compare(b.score, a.score) })
	var board []byte
	for _, f := range r.ranking[:min(boardPlaces, len(r.ranking))] {
		board = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(board, uint64(f.player.ID())), f.score)
	}
	_ = room.SetField(boardField, board) // It is far below the limit.
}

func (r *referee) respawn(f *fighter, now rendezvous.RoomTime) {
	was, _ := f.player.State()
	to := r.field.randomPlace(r.rng)
	f.hp = hitsToKill
	f.publish()
	_ = f.player.Teleport(predict.State{Pos: to}) // The place is valid.

	r.mu.Lock()
	defer r.mu.Unlock()
	r.respawns = append(r.respawns, respawn{f.player.ID(), now, was.Pos, to})
	r.orders[f.player.ID()]++
}

// ordered reports whether a teleport that a player has heard of was a respawn.
func (r *referee) ordered(id rendezvous.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.orders[id] == 0 {
		return false
	}
	r.orders[id]--
	return true
}

func (r *referee) takeRespawns() (taken []respawn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken, r.respawns = r.respawns, nil
	return taken
}

func (r *referee) takeTally() (taken tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken, r.tally = r.tally, tally{}
	return taken
}
