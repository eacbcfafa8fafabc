package rendezvous

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/rendezvous/internal/admission"
	"github.com/throngnet/throng/rendezvous/internal/cluster"
	"github.com/throngnet/throng/rendezvous/internal/frontend"
	"github.com/throngnet/throng/rendezvous/internal/hook"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/rendezvous/internal/session"
)

// shard puts the server's parts together, and owns its rooms. It has no socket or clock:
// it takes datagrams and the time, and gives datagrams and its next deadline.
type shard struct {
	cfg Config
	key *keys.Server

	pace       pacing.Pacer
	lanes      lanes
	policy     *admission.Policy
	authorizer *admission.Authorizer // nil unless the game has Authorize
	front      *frontend.Frontend
	cluster    *cluster.Node
	drain      drain

	rooms      map[string]*Room
	roomList   []*Room  // in the order of opening
	changing   []string // the rooms whose Configure or Closed hook is running
	roomTimers roomTimers
	choresAt   time.Duration
	tide       tide
	complaints []complaint
	borrowed   bool // the host is a harness's, and may be simulated
	closed     bool

	joins, timeouts uint64
	busy            time.Duration
}

// complaint is a call of [Hooks.Misbehaved] that waits for the end of the step.
type complaint struct {
	player *Player
	limit  string
}

func (s *shard) init(env host.Env, guard *hook.Guard, random *rand.ChaCha8, stunPort uint16) (err error) {
	s.rooms, s.drain.done, s.pace.Now = map[string]*Room{}, make(chan struct{}), env.Host.Now()
	// Anchored to Unix time, the room clock goes on from where an earlier run left it.
	s.pace.Offset = time.Duration(max(env.Host.Wall().UnixNano(), int64(time.Hour))) - s.pace.Now
	s.roomTimers.take(s.pace.Now)

	log, a := s.cfg.Logger, &s.cfg.Admission
	s.cluster = cluster.New(cluster.Config{Pace: &s.pace, Log: log, Host: s, Grace: s.cfg.Grace, Settings: s.cfg.sharedSettings(), Wall: env.Host.Wall})
	lanes := runtime.GOMAXPROCS(0)
	if s.borrowed {
		lanes = cmp.Or(env.Lanes, simulatedLanes)
	}
	s.lanes.init(lanes, &s.cfg, guard, func(l *session.Lane) {
		l.Pace, l.Rand, l.Pairer = &s.pace, splitRandom(random), s.key.NewPairer()
		l.Log, l.Limit, l.Settled, l.Nodes, l.Pool.NoParity = log, s.cfg.FeedLimit, s.cluster.Settled, s.cluster.Servers, env.NoParity
		l.Timers.Advance(s.pace.Now)
	})
	s.authorizer = a.authorizer(env.Host.Wake)
	s.policy = admission.New(admission.Config{
		RequireToken: a.RequireToken, MaxPlayers: a.MaxPlayers, MaxRooms: a.MaxRooms, MaxPerAddress: a.MaxPerAddress, JoinRate: a.JoinRate,
		GameVersion: s.cfg.GameVersion, Key: s.key, Pace: &s.pace, Wall: env.Host.Wall, Log: log, Authorizer: s.authorizer,
	}, s)
	for id, reason := range a.Banned {
		s.policy.Bans.Merge(s.policy.Bans.Decide(s.pace.RoomTime(), id, true, reason))
	}
	s.front, err = frontend.New(frontend.Config{
		Key: s.key, Rand: env.Host.Rand(), STUNPort: stunPort, Pace: &s.pace, Limit: s.cfg.FeedLimit, Policy: s.policy,
		Join: func(a *secure.Accepted[admission.Ticket]) *session.Session { return s.openRoom(a.Ticket.Room).join(a) },
	})
	return err
}

// splitRandom returns a source of its own for a lane.
func splitRandom(random *rand.ChaCha8) *rand.Rand {
	var seed [32]byte
	_, _ = random.Read(seed[:]) // It never fails.
	return rand.New(rand.NewChaCha8(seed))
}

// step does all that is due, and returns when it next wants to run.
func (s *shard) step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	s.pace.Now = max(s.pace.Now, now)
	s.front.BeginStep(out)
	defer s.front.EndStep()
	if s.closed {
		return host.Never
	}
	s.lanes.beginStep()
	s.front.Receive(in)      // handshakes, and the routing of the players' packets
	s.lanes.receive(len(in)) // those packets
	s.cluster.Receive()      // the other nodes' changes
	next := s.drain.step(s)
	s.doChores()
	s.visitRooms()  // the game's ticks, and the end of grace periods
	s.lanes.serve() // each session that is due: its round, its feed, its packets
	s.reportComplaints()
	return min(next, s.front.Lingering.Step(), s.cluster.Flush(), s.choresAt, s.roomTimers.next(), s.lanes.endStep(out))
}

func (s *shard) doChores() {
	if s.pace.Now < s.choresAt {
		return
	}
	s.choresAt = s.pace.Now + time.Second
	s.front.Expire()
	s.pace.Shed(s.busy)
	// A player within its grace, or on another node, holds a twentieth of what a connection does.
	members := 0
	for _, r := range s.roomList {
		members += r.Len()
	}
	if s.tide.ebbed(s.pace.Now, s.pace.Local+members/20) {
		s.giveBackMemory()
	}
}

func (s *shard) reportComplaints() {
	for _, c := range s.complaints {
		s.cfg.Logger.Debug("player misbehaved", "id", c.player.ID(), "limit", c.limit)
		if hook := s.cfg.Hooks.Misbehaved; hook != nil && !c.player.state.Gone() {
			hook(c.player, c.limit)
		}
	}
	s.complaints = nil
}

// openRoom returns a room, which it opens if need be.
func (s *shard) openRoom(name string) *Room {
	if r := s.rooms[name]; r != nil {
		return r
	}
	r := &Room{shard: s, lane: s.lanes.lightest(), name: name, cfg: s.cfg.Room, ticked: s.pace.Now, nextTick: s.pace.Now}
	if hook := s.cfg.Hooks.Configure; hook != nil {
		s.change(name, func() { hook(name, &r.cfg) })
		if err := r.cfg.complete(&s.cfg.Hooks); err != nil {
			s.cfg.Logger.Error("ignoring the settings that Hooks.Configure gave", "room", name, "error", err)
			r.cfg = s.cfg.Room
		}
	}
	r.state = room.New(r.stateConfig(), &s.pace, (*roomEvents)(r), &r.replica)
	r.state.Confine(s.cfg.letsLanesApply())
	r.lane.weight++
	s.rooms[name], s.roomList = r, append(s.roomList, r)
	s.roomTimers.wake(r)
	s.cluster.Open(&r.replica, name, r.state, (*roomEvents)(r))
	s.cfg.Logger.Info("room opened", "room", name)
	if hook := s.cfg.Hooks.Opened; hook != nil {
		hook(r)
	}
	return r
}

// closeRoom forgets a room.
func (s *shard) closeRoom(r *Room) {
	if hook := s.cfg.Hooks.Closed; hook != nil {
		s.change(r.name, func() { hook(r) })
	}
	r.closed = true
	r.lane.weight--
	delete(s.rooms, r.name)
	i := slices.Index(s.roomList, r)
	s.roomList = slices.Delete(s.roomList, i, i+1)
	r.replica.Close()
	r.state.Close()
	s.cfg.Logger.Info("room closed", "room", r.name)
}

// change runs a hook of a room that is neither open nor closed, and so cannot be opened.
func (s *shard) change(name string, hook func()) {
	s.changing = append(s.changing, name)
	hook()
	s.changing = s.changing[:len(s.changing)-1]
}

// close ends every connection in a way that has its peer look for a server again.
func (s *shard) close() {
	s.closed = true
	s.drain.finish()
	if s.authorizer != nil {
		s.authorizer.Close()
	}
	s.lanes.crew.Close()
	for _, r := range slices.Clone(s.roomList) {
		r.removeLocals()
		s.front.Lingering.Abandon()
		s.closeRoom(r)
	}
	s.front.Lingering.Abandon() // These are of rooms that had already closed.
}

// connected yields the players who have a session here.
func (s *shard) connected(yield func(*Player) bool) {
	for _, r := range s.roomList {
		for p := range r.Players() {
			if p.session != nil && !yield(p) {
				return
			}
		}
	}
}

// setBan makes a decision about a ban, for every node.
func (s *shard) setBan(id ID, banned bool, reason string) {
	ban := s.policy.Bans.Decide(s.pace.RoomTime(), id, banned, reason)
	s.ApplyBan(ban)
	s.cluster.Announce(ban)
}

// These implement cluster.Host.

func (s *shard) OpenRoom(name string) { s.openRoom(name) }

func (s *shard) Bans() []mesh.Ban { return s.policy.Bans.All() }

func (s *shard) ApplyExpel(e *mesh.Expel) { s.policy.Bans.Expel(s.pace.Now, e) }

func (s *shard) ApplyBan(ban *mesh.Ban) {
	if !s.policy.Bans.Merge(ban) {
		return
	}
	s.cfg.Logger.Info("ban changed", "id", ban.ID, "banned", ban.Banned, "reason", ban.Reason)
	why, banned := s.policy.Bans.Banned(ban.ID)
	for _, r := range s.roomList {
		switch p := r.Player(ban.ID); {
		case p == nil || !banned:
		case p.state.Local():
			p.remove(LeftKicked, why)
		case !p.member.HasHome():
			r.state.Evict(p.state)
		}
	}
}

// These implement admission.Rooms.

func (s *shard) CaughtUp(name string) bool { return s.cluster.CaughtUp(name) }

func (s *shard) TakenElsewhere(gameVersion string, hasToken bool) bool {
	return s.cluster.TakenElsewhere(gameVersion, hasToken)
}

func (s *shard) Occupancy(name string, id ID) admission.Occupancy {
	o := admission.Occupancy{Draining: s.drain.begun, Rooms: len(s.rooms)}
	if r := s.rooms[name]; r != nil {
		o.Open, o.Players, o.MaxPlayers, o.Held = true, r.Len(), r.cfg.MaxPlayers, r.state.Player(id)
		if p := r.Player(id); p != nil && p.session != nil {
			o.Addr = p.session.Endpoint().Addr
		}
	}
	return o
}

func (s *shard) Approve(r admission.Request) error {
	if hook := s.cfg.Hooks.Admit; hook != nil {
		if err := hook(requestOf(r)); err != nil {
			return err
		}
	}
	// The game may have agreed only because the room is open, so it stays so until the player comes.
	if room := s.rooms[r.Room]; room != nil {
		room.awaited, room.awaitedUntil = r.Key.ID(), s.pace.Now+arrivalPatience
	}
	return nil
}
