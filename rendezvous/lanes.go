package rendezvous

import (
	"cmp"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/crew"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/rendezvous/internal/hook"
	"github.com/throngnet/throng/rendezvous/internal/session"
)

const (
	// spreadAbove is how many players of one room a lane takes before the others share it.
	spreadAbove = 512
	// laneSlack is how much heavier than the lightest a lane may be, and still take a player.
	laneSlack = 32
	// worthWaking is the fewest sessions, in all, for which it pays to wake other cores.
	worthWaking = 48
	// simulatedLanes is how many lanes a server has on a harness's host, so that a run does
	// not depend on the machine.
	simulatedLanes = 2
)

// lane is one core's share of the server. See [session.Lane].
type lane struct {
	session.Lane
	weight  int      // its rooms and connections
	ticks   []*Room  // those of its rooms that tick in this step
	later   []func() // see lanes.whenTogether
	message []byte   // scratch
}

// lanes runs the parts of a step that can use every core.
type lanes struct {
	all   []*lane
	guard *hook.Guard
	// concurrent is [Config.ConcurrentHooks], and hasCanSee says that serving calls a hook.
	concurrent, hasCanSee bool

	crew  crew.Crew
	phase func(*lane) // while the lanes are apart
	job   func(int)
	// serving says that they are serving, when even a room's own lane may not change it.
	serving bool
}

func (ls *lanes) init(n int, cfg *Config, guard *hook.Guard, setUp func(*session.Lane)) {
	ls.guard, ls.concurrent, ls.hasCanSee = guard, cfg.ConcurrentHooks, cfg.Hooks.CanSee != nil
	ls.crew.Hired, ls.job = guard.Adopt, func(i int) { ls.phase(ls.all[i]) }
	for range n {
		l := new(lane)
		setUp(&l.Lane)
		ls.all = append(ls.all, l)
	}
}

func (ls *lanes) lightest() *lane {
	return slices.MinFunc(ls.all, func(a, b *lane) int { return cmp.Compare(a.weight, b.weight) })
}

// run has every lane go through a phase: at once, or else in turn, which has the same outcome.
func (ls *lanes) run(atOnce bool, phase func(*lane)) {
	if ls.phase = phase; ls.concurrent {
		ls.guard.Apart(true)
	}
	if atOnce {
		ls.crew.Run(len(ls.all), ls.job)
	} else {
		for _, l := range ls.all {
			phase(l)
		}
	}
	ls.phase = nil
	ls.guard.Apart(false)
}

// whenTogether runs f, which changes more than a room of lane l. If a concurrent hook asks for
// that, it waits until the lanes have ended their phase.
func (ls *lanes) whenTogether(l *lane, f func()) {
	if ls.phase != nil && ls.concurrent {
		l.later = append(l.later, f)
	} else {
		f()
	}
}

func (ls *lanes) catchUp() {
	for _, l := range ls.all {
		for _, f := range l.later {
			f()
		}
		l.later = nil
	}
}

// receive takes the datagrams that the front end has given to the lanes.
func (ls *lanes) receive(datagrams int) {
	if datagrams > 0 {
		ls.crew.StandBy(ls.servesAtOnce())
		ls.run(datagrams >= worthWaking, func(l *lane) { l.Read() })
		ls.catchUp()
	}
	for _, l := range ls.all {
		l.Apply()
	}
}

// tick runs the ticks that wait in the lanes.
func (ls *lanes) tick() {
	busy := 0
	for _, l := range ls.all {
		busy += min(len(l.ticks), 1)
	}
	if busy == 0 {
		return
	}
	ls.run(busy > 1, func(l *lane) {
		for _, r := range l.ticks {
			r.tick()
		}
		l.ticks = slices.Delete(l.ticks, 0, len(l.ticks))
	})
	ls.catchUp()
}

func (ls *lanes) servesAtOnce() bool { return ls.concurrent || !ls.hasCanSee }

// serve gives each session that is due its round, its feed and its packets.
func (ls *lanes) serve() {
	sessions := 0
	for _, l := range ls.all {
		sessions += l.Pending()
	}
	if ls.serving = true; sessions > 0 {
		ls.run(sessions >= worthWaking && ls.servesAtOnce(), func(l *lane) { l.Serve() })
	}
	ls.crew.StandBy(false)
	ls.serving = false
	for _, l := range ls.all {
		l.Commit()
	}
	for _, l := range ls.all {
		l.DropLost()
	}
}

// beginStep frees the memory of the last step's datagrams, which the host has sent by now.
func (ls *lanes) beginStep() {
	for _, l := range ls.all {
		l.Out.Reset()
	}
}

// endStep hands over what the lanes have sent, and returns when they next want to run.
func (ls *lanes) endStep(out *host.Outbox) time.Duration {
	next := host.Never
	for i, l := range ls.all {
		for _, d := range l.Out.Datagrams {
			d.Lane = uint8(i)
			out.Datagrams = append(out.Datagrams, d)
		}
		next = min(next, l.Timers.Next())
	}
	return next
}

// laneFor chooses the lane of a player who connects to this node for the first time. A room
// keeps to one lane until it is large, so that rooms can run side by side.
func (r *Room) laneFor(id ID) *lane {
	if r.state.Locals() < spreadAbove {
		return r.lane
	}
	// Taking strict turns would put every other joiner, and so perhaps all of one team, in one lane.
	ls := &r.shard.lanes
	l := ls.all[uint64(id)%uint64(len(ls.all))]
	if lightest := ls.lightest(); l.weight > lightest.weight+laneSlack {
		l = lightest
	}
	if l != r.lane {
		r.state.Confine(false)
	}
	return l
}

// letsLanesApply reports whether the packets of different rooms may be applied at once.
func (c *Config) letsLanesApply() bool {
	h := &c.Hooks
	return c.ConcurrentHooks || h.Message == nil && h.Unconfirmed == nil && h.Action == nil && h.Unreliable == nil &&
		h.CanSee == nil && h.CheckAction == nil && h.CheckMove == nil
}
