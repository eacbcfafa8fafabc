package room

import (
	"slices"
	"time"
	"unsafe"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/tiers"
)

// Login is what a player's latest connection said of it.
type Login struct {
	Key       keys.Public // zero if only a node of the first release has seen it
	Run       wire.Run
	Serial    uint32
	Returning bool
	Profile   []byte
	// Spelling is the room's name on the node that described a remote player.
	Spelling    string
	Incarnation wire.Incarnation
	// The rest change only with the incarnation.
	Token       keys.PlayerToken
	Private     bool
	LinkVersion uint8
}

// Description is all that is known of a player besides its state and fields.
type Description struct {
	Login
	Candidates punch.CandidateSet
	Team       game.Team
	Size       float64
	Spectator  bool
	Absent     bool // it has dropped, and is within its grace
	Always     bool // it is visible at any distance
}

// Player is a member of a room, on this node or another.
type Player struct {
	id        game.ID
	room      *Room
	view      *View // nil while it is absent, or on another node
	handle    interest.Handle
	sample    wire.Sample // the newest, if placed
	placed    bool
	local     bool // it is, or last was, connected to this node
	gone      bool
	departure wire.Departure
	demand    demand
	movement  movement
	ride      *ride // nil until it first rides
	vicinity  vicinity

	desc Description
	// These are the revisions of its last change that needs a whole ADD record, and
	// of its last change of candidates.
	describedAt, readdressedAt Revision
	fields                     fields.Set
	forTeam                    wire.Description // only in a room with fields for teams
	listing                    listing

	targetedBy     []*Player // these get its spare links
	watchers       []*Player // those who have it in a fast tier
	remoteTargets  []remoteTarget
	graceEnd       time.Duration
	expeditedUntil time.Duration // its neighbours' rounds are not expedited again before this
	conduct        conduct
}

// ID returns the player's ID.
func (p *Player) ID() game.ID { return p.id }

// Handle returns the player's index in its room.
func (p *Player) Handle() interest.Handle { return p.handle }

// Room returns the player's room.
func (p *Player) Room() *Room { return p.room }

// Description returns a copy of the player's description.
func (p *Player) Description() Description { return p.desc }

// Sample returns the player's newest state, and whether it has one.
func (p *Player) Sample() (wire.Sample, bool) { return p.sample, p.placed }

// Fields returns the player's fields, for reading.
func (p *Player) Fields() *fields.Set { return &p.fields }

// Local reports whether the player is, or last was, connected to this node.
func (p *Player) Local() bool { return p.local }

// Gone reports whether the player has left the room.
func (p *Player) Gone() bool { return p.gone }

// Departure is what a viewer is told of a player who is gone or hidden.
func (p *Player) Departure() wire.Departure { return p.departure }

// Drop starts the grace of a player whose connection has ended.
func (p *Player) Drop(grace time.Duration) {
	p.SetAbsent(true)
	p.graceEnd = p.room.pace.Now + grace
	p.room.dropped = append(p.room.dropped, gracePeriod{p, p.graceEnd})
}

// Disown makes a local player remote, because another node has its newest connection.
func (p *Player) Disown() {
	p.local, p.demand = false, demand{}
	p.room.locals--
}

// Apply takes a remote player's description from its own node. First says that the
// player has only just been added.
func (p *Player) Apply(d *Description, first bool) {
	changed := first || p.desc.Incarnation != d.Incarnation || p.desc.Team != d.Team
	if p.setLogin(d.Login, changed); changed {
		p.setTeam(d.Team)
	}
	p.setSize(d.Size)
	p.SetCandidates(d.Candidates)
	p.setHidden(d.Spectator, d.Absent)
	p.SetAlwaysVisible(d.Always)
}

func (p *Player) setLogin(l Login, whole bool) {
	if old := &p.desc; !whole {
		l.Token, l.Private, l.LinkVersion = old.Token, old.Private, old.LinkVersion
	}
	p.desc.Login = l
}

func (p *Player) setSize(size float64) bool {
	if size == p.desc.Size {
		return false
	}
	p.desc.Size = size
	p.room.world.SetSize(p.handle, size)
	return true
}

// SetCandidates takes the player's addresses, and has its links offered again if
// they changed. Those of a private player are never kept.
func (p *Player) SetCandidates(c punch.CandidateSet) {
	if p.desc.Private {
		c = punch.CandidateSet{}
	}
	if c == p.desc.Candidates {
		return
	}
	p.desc.Candidates = c
	p.room.world.SetLinkable(p.handle, !c.Private())
	p.readdressedAt = p.room.revise(p)
	if p.view != nil {
		p.view.Feed.Refresh(Offers)
	}
	p.room.expediteNeighbours(p)
}

// SetAbsent takes a player who has lost its connection off screens, or puts it back.
func (p *Player) SetAbsent(absent bool) { p.setHidden(p.desc.Spectator, absent) }

func (p *Player) setHidden(spectator, absent bool) {
	if p.desc.Spectator == spectator && p.desc.Absent == absent {
		return
	}
	p.desc.Spectator, p.desc.Absent, p.departure = spectator, absent, wire.OutOfView
	if absent {
		p.departure = wire.TimedOut
	}
	p.room.world.SetHidden(p.handle, spectator || absent)
	p.room.revise(p)
	p.room.rosterChanged(p)
	p.room.expediteNeighbours(p)
}

// SetTeam puts a local player in a team, whose fields it then sees.
func (p *Player) SetTeam(t game.Team) {
	if p.setTeam(t); p.view != nil {
		p.view.Feed.Refresh(TeamFields)
	}
}

func (p *Player) setTeam(t game.Team) {
	p.desc.Team = t
	p.describedAt = p.room.revise(p)
	p.room.rosterChanged(p)
	p.room.expediteNeighbours(p)
}

// SetAlwaysVisible shows the player at any distance, and reports whether that is a change.
func (p *Player) SetAlwaysVisible(always bool) bool {
	r := p.room
	switch {
	case p.gone || always == p.desc.Always:
		return false
	case always:
		r.always = append(r.always, p.handle)
	default:
		r.always = slices.DeleteFunc(r.always, func(h interest.Handle) bool { return h == p.handle })
	}
	p.desc.Always = always
	r.revise(p)
	return true
}

// demandLife outlasts the gap between two flushes of a viewer, and a glance away.
const demandLife = 2 * time.Second

// demand holds, for each tier faster than the heartbeat, until when some viewer
// needs the player at that tier.
type demand [HeartbeatTier]time.Duration

// Demand has the player report at a tier's rate for a while. See also [Worker.Demand].
func (p *Player) Demand(t tiers.Tier) {
	now := p.room.pace.Now
	if !p.local && (p.demand[t] >= now+demandLife*2/3 || !p.room.observer.Demanded(p, t)) {
		return
	}
	if p.demand[t] <= now && p.view != nil && t < p.ReportTier() {
		p.view.Prompt()
	}
	p.demand[t] = now + demandLife
}

// ReportTier returns the tier at whose rate the player should report.
func (p *Player) ReportTier() tiers.Tier {
	for t := range p.room.reportTier {
		if p.room.pace.Now < p.demand[t] {
			return t
		}
	}
	return p.room.reportTier
}

// Prefetch asks for the memory that a new state of the player will touch. Each step,
// from 0 to 3, follows the pointers that the one before has fetched.
func (p *Player) Prefetch(step int) {
	if step == 0 {
		prefetch.Head(p, unsafe.Offsetof(p.fields))
		return
	}
	if step == 1 {
		prefetch.Head(&p.room.summaries[p.handle], unsafe.Offsetof(Summary{}.Description))
	}
	p.room.world.Prefetch(p.handle, step-1)
}
