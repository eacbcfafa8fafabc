// Package links is a peer's direct links to other players: their keys and
// acknowledgements, the punching that opens them, and the state packets on them.
package links

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/attention"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/tiers"
)

// Config is what links need.
type Config struct {
	Clock    *clock.Clock
	Table    *players.Table
	Socket   *socket.Socket
	Events   *events.Queue
	Avatar   *avatar.Avatar
	Ranking  *attention.Ranking
	Asks     *audit.Asks
	Reporter *audit.Reporter
	Rand     *rand.Rand
	Policy   tiers.Policy
	// Excused says when packets should carry [wire.TypeExcuse].
	Excused func() bool
}

// Links holds a link for each player, which is closed until the server offers it.
type Links struct {
	cfg       Config
	agent     *punch.Agent
	scheduler *tiers.Scheduler
	rider     Rider
	forwarder Forwarder // may be nil

	all       []Link
	muted     []bool          // we need only the floor of that player's packets
	overdue   []time.Duration // when each link's next packet is late
	overdueAt time.Duration   // none is before this
	closed    []closedLink

	nonce     wire.Nonce
	stateSize int // the room that the next state packet is likely to need

	unpaced bool // the packet being sent is part of a burst
	bursts  bursts
}

// Link is a direct link to one player.
type Link struct {
	cipher wire.Cipher
	path   punch.Path
	acks

	open        bool
	scheduled   bool // the scheduler gives it turns
	referred    bool // its sender has sent us to the feed
	unwanted    bool // the far end needs only the floor of our packets
	riding      bool // the rider may have records for it
	barred      bool // its player is blocked
	failed      bool // the game has been told that it does not work
	unconfirmed bool // it is from an earlier connection, and this one has not offered it
	pace        tiers.Tier

	choice   choice
	arrivals ratelimit.Window
	key      wire.PairKey
}

// closedLink remembers a link's stamps until they are too old to be accepted,
// since its key is the same if it opens again.
type closedLink struct {
	key           wire.PairKey
	sealed, heard wire.Stamp
	until         time.Duration
}

// New returns a set of closed links.
func New(cfg Config) *Links {
	k := &Links{cfg: cfg, agent: punch.NewAgent(cfg.Rand, 0), scheduler: tiers.NewScheduler(tiers.SchedulerConfig{
		Policy: cfg.Policy, Source: cfg.Avatar.Source(), Rate: float64(cfg.Socket.Budget().Packets),
	})}
	players.Attach(cfg.Table, &k.all, Link{})
	players.Attach(cfg.Table, &k.muted, false)
	players.Attach(cfg.Table, &k.overdue, host.Never)
	return k
}

// At returns the link to a player.
func (k *Links) At(i players.Index) *Link { return &k.all[i] }

// Status says whether the link works, and if not, why.
func (l *Link) Status() punch.Reason { return l.path.Reason() }

// Working reports whether the link's packets are arriving.
func (l *Link) Working() bool { return l.path.Reason() == punch.Direct }

// Referred reports whether the far end has told us to take it from the feed.
func (l *Link) Referred() bool { return l.referred }

// Wanted reports whether the link works, and the far end takes our states from it.
func (l *Link) Wanted() bool { return l.Working() && !l.unwanted }

// Pace is the tier within whose period the far end has promised its next packet.
func (l *Link) Pace() tiers.Tier { return l.pace }

// HeardAt is when the last packet came.
func (l *Link) HeardAt() time.Duration { return l.heardAt }

// SentAt is the stamp of the last packet that left.
func (l *Link) SentAt() wire.Stamp { return l.sealed }

// Endpoint is where the link's packets go.
func (l *Link) Endpoint() host.Endpoint { return host.UDP(l.path.Addr()) }

// Path is the round trip, and the share of our packets that is lost. They are zero until measured.
func (l *Link) Path() (time.Duration, float64) { return l.rtt.Smoothed(), float64(l.loss) }

// Open takes the server's offer of a link, or its news of the far end's addresses. It
// reports whether the player has a new incarnation, whose clock may have stepped back.
func (k *Links) Open(i players.Index, o *wire.Offer, barred bool) (rekeyed bool) {
	l := &k.all[i]
	if o.Version == 0 || o.Version > wire.LinkVersion {
		k.Close(i)
		return false
	}
	if rekeyed = l.open && l.key != o.Key; rekeyed {
		k.Close(i)
	}
	if !l.open {
		*l = Link{open: true, key: o.Key, cipher: wire.NewCipher(&o.Key, k.cfg.Avatar.ID(), k.cfg.Table.ID(i))}
		for n := range k.closed {
			if old := &k.closed[n]; old.key == o.Key {
				l.sealed, l.heardStamp, l.heardBits = old.sealed, old.heard, 0xff
			}
		}
	}
	l.unconfirmed = false
	if err := k.agent.Open(k.cfg.Clock.Now(), &l.path, punch.Slot(i), o.Candidates); err != nil {
		k.cfg.Socket.Drops.Malformed++
	}
	k.Bar(i, barred)
	return rekeyed
}

// Close ends a link, if it is open.
func (k *Links) Close(i players.Index) {
	l, now := &k.all[i], k.cfg.Clock.Now()
	if !l.open {
		return
	}
	expired := 0
	for expired < len(k.closed) && k.closed[expired].until < now {
		expired++
	}
	k.closed = append(slices.Delete(k.closed, 0, expired), closedLink{l.key, l.sealed, l.heardStamp, now + 2*wire.MaxSkew})
	k.agent.Close(&l.path)
	k.scheduler.Remove(tiers.Slot(i))
	*l, k.overdue[i] = Link{}, host.Never
	k.cfg.Table.Touch(i)
}

// Unconfirm keeps a link that a new connection has not offered, until CloseUnconfirmed.
func (k *Links) Unconfirm(i players.Index) { k.all[i].unconfirmed = k.all[i].open }

// CloseUnconfirmed closes such a link, unless it has been offered since.
func (k *Links) CloseUnconfirmed(i players.Index) {
	if k.all[i].unconfirmed {
		k.Close(i)
	}
}

// Bar silences the link to a blocked player, or revives it.
func (k *Links) Bar(i players.Index, barred bool) {
	l := &k.all[i]
	l.barred = barred
	k.agent.Bar(k.cfg.Clock.Now(), &l.path, barred)
	k.pathChanged(i)
}

// Invited takes a player's word on whether it wants a link, where it has a MaxDirect.
func (k *Links) Invited(id game.ID, wanted bool) {
	if i, ok := k.cfg.Table.Find(id); ok && k.all[i].open {
		k.agent.Invited(k.cfg.Clock.Now(), &k.all[i].path, wanted)
		k.pathChanged(i)
	}
}

// SetMuted says whether we need only the floor of a player's packets.
func (k *Links) SetMuted(i players.Index, muted bool) {
	// A sender that refers us says so again and again until it hears back.
	if muted != k.muted[i] && (!muted || k.all[i].referred) {
		k.scheduler.Expedite(tiers.Slot(i))
	}
	k.muted[i] = muted
}

// Reranked gives the scheduler the latest ranking of some players.
func (k *Links) Reranked(ranked []players.Index) {
	k.scheduler.SetRate(k.cfg.Socket.StateRate())
	for _, i := range ranked {
		k.scheduler.Ranked(tiers.Slot(i), &k.cfg.Ranking.Subjects()[i], k.muted[i])
	}
}

// SawState tells the scheduler which way a player was facing in a direct state.
func (k *Links) SawState(i players.Index, s *wire.Sample) {
	k.scheduler.SetFacing(tiers.Slot(i), k.cfg.Ranking.Facing(s))
}

// Teleported says that every viewer's picture of us is now wrong.
func (k *Links) Teleported() { k.scheduler.Teleported() }

// ClockRead follows a reading of the room clock, by which both ends time their punches.
func (k *Links) ClockRead() { k.agent.SetRoomOffset(time.Duration(k.cfg.Clock.Room(0))) }

// Punches, challenges and echoes go before states, so they get only a share of
// the budget. A link whose echo is late goes to the feed meanwhile.
const (
	probeShare          = 0.55
	congestedProbeShare = 0.15
	probeSize           = socket.StateSize + wire.LongSize + wire.NamedSize
)

// Tick paces the probes to the budget, and notices links that have gone quiet.
func (k *Links) Tick() {
	budget, share, now := k.cfg.Socket.Budget(), probeShare, k.cfg.Clock.Now()
	if k.cfg.Socket.Congested() {
		share = congestedProbeShare
	}
	k.agent.SetProbeRate(share * min(float64(budget.Packets), float64(budget.Bytes)/probeSize))
	if now < k.overdueAt {
		return
	}
	k.overdueAt = host.Never
	for i, due := range k.overdue {
		if now < due {
			k.overdueAt = min(k.overdueAt, due)
			continue
		}
		k.overdue[i] = host.Never
		k.agent.Overdue(now, &k.all[i].path)
		k.pathChanged(players.Index(i))
	}
}

// pathChanged follows any call of the agent that may have changed a link's status.
func (k *Links) pathChanged(i players.Index) {
	l := &k.all[i]
	if streaming := l.path.Streaming(); streaming != l.scheduled {
		if l.scheduled = streaming; streaming {
			k.scheduler.Add(k.cfg.Clock.Now(), tiers.Slot(i))
		} else {
			k.scheduler.Remove(tiers.Slot(i))
		}
	}
	switch status := l.Status(); {
	case status == punch.Direct:
		l.failed = false
	case status == punch.Failed && !l.failed:
		if l.failed = true; k.cfg.Ranking.Subjects()[i].Present {
			k.cfg.Events.Emit(events.Path, k.cfg.Table.ID(i))
		}
	}
	k.cfg.Table.Touch(i)
}
