package rendezvous

import (
	"cmp"
	"hash/crc64"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/cluster"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

const (
	// The players of a node that has gone stay on screens this long, while they find another.
	orphanLife = 20 * time.Second
	// A player's round follows its jump within this time, and changes its reach.
	reachDelay = 2 * minRound
	// targetLife outlasts the gap between two rounds of the one who targets.
	targetLife = 2 * pool.MaxInterval
)

type playerCluster struct {
	home   *share   // nil if it is this node's, or an orphan
	joined RoomTime // when its connection began: the newest wins

	// Of this node's players.
	counted                       bool
	listed, changed, moved, fresh bool // what flushPlayers has to do
	described                     uint64
	fields                        fields.Version
	teleports                     wire.Teleports
	restateUntil                  time.Duration
	reach                         pool.Reach

	// Of the others.
	always   bool
	spelling string        // the room's name on the node that described it
	orphaned time.Duration // since when, or 0
	aims     []aim
}

type aim struct {
	at    ID
	until time.Duration
}

var descriptionSum = crc64.MakeTable(crc64.ECMA)

func (c *core) clusterJoined(p *Player) {
	pc := &p.cluster
	if !pc.counted {
		p.room.cluster.locals++
	}
	*pc = playerCluster{
		joined: max(c.roomTime(), pc.joined+1), counted: true, listed: pc.listed,
		changed: true, fresh: true, moved: p.placed, restateUntil: c.now + placeWait + reachDelay,
	}
	p.list()
}

// clusterChanged follows any change to a player.
func (c *core) clusterChanged(p *Player) {
	pc := &p.cluster
	switch {
	case p.local:
		pc.changed = true
		p.list()
	case !c.cluster.applying && pc.always != p.alwaysVisible():
		pc.always = !pc.always
		p.tellHome(&cluster.Always{ID: p.id, On: pc.always})
	}
}

func (c *core) clusterSampled(p *Player) {
	pc := &p.cluster
	if !p.local {
		return
	}
	if pc.teleports != p.sample.Teleports || pc.reach == (pool.Reach{}) {
		pc.teleports, pc.restateUntil = p.sample.Teleports, c.now+reachDelay
	}
	pc.moved = true
	p.list()
}

func (c *core) clusterLeft(p *Player, reason LeaveReason) {
	r := p.room
	p.uncount()
	if reason == LeftShutdown {
		return // it will be looking for another node
	}
	// The description goes first, in case it is what takes the player from another node.
	p.flushNow()
	r.tellShares(&cluster.Leave{ID: p.id, Why: p.departure}, true)
}

func (p *Player) uncount() {
	rc := &p.room.cluster
	p.cluster.counted = false
	rc.locals--
	rc.keepTill = p.room.core.now + roomLinger
}

func (p *Player) alwaysVisible() bool { return slices.Contains(p.room.always, p.handle) }

func (p *Player) list() {
	if rc := &p.room.cluster; !p.cluster.listed && len(rc.shares) > 0 {
		p.cluster.listed, rc.dirty = true, append(rc.dirty, p)
	}
}

func (p *Player) description() cluster.Player {
	return cluster.Player{
		ID: p.id, Incarnation: p.incarnation, Run: p.run, Serial: p.serial, Joined: p.cluster.joined, Token: p.token, Key: p.key,
		LinkVersion: p.linkVersion, Team: p.team, Size: p.size, Candidates: p.card, Profile: p.profile,
		Private: p.private, Spectator: p.spectator, Absent: p.absent, Always: p.alwaysVisible(), Returning: p.returning,
	}
}

// introduce tells one node all about a player of this node's, or one whose own
// node cannot speak for it.
func (s *share) introduce(p *Player) {
	c := p.room.core
	d, k := p.description(), &c.cluster
	if !p.local {
		d.Orphaned = max(c.now-cmp.Or(p.cluster.orphaned, c.now), 1)
		defer s.tell(&cluster.Leave{ID: p.id, Moved: true})
	}
	s.tell(&d)
	k.fields = p.talk.fields.AppendAll(k.fields[:0], fields.Owner)
	s.tell(&cluster.Fields{ID: p.id, Changes: k.fields})
	if p.placed {
		s.tell(&cluster.State{ID: p.id, Reach: p.room.world.Reach(p.handle), Sample: p.sample})
	}
	p.cluster.described = 0 // this node may be ahead of the others
}

// flushPlayers tells the other nodes what has changed about this node's players.
func (r *Room) flushPlayers() {
	c := r.core
	r.cluster.dirty = slices.DeleteFunc(r.cluster.dirty, func(p *Player) bool {
		pc := &p.cluster
		if p.gone || !p.local {
			pc.listed = false
			return true
		}
		p.flushNow()
		pc.listed = c.now < pc.restateUntil
		if reach := r.world.Reach(p.handle); p.placed && (pc.moved || reach != pc.reach) {
			urgent := pc.listed || r.Len() <= pool.Size || p.wanted(c.now) < heartbeatTier
			r.tellShares(&cluster.State{ID: p.id, Reach: reach, Sample: p.sample}, urgent)
			pc.reach = reach
		}
		pc.moved = false
		return !pc.listed
	})
}

// flushNow sends the changes to a player's description and fields.
func (p *Player) flushNow() {
	if p.local && p.cluster.changed && len(p.room.cluster.shares) > 0 {
		p.cluster.changed = false
		p.flushDescription()
		p.flushFields()
	}
}

func (p *Player) flushDescription() {
	d, k := p.description(), &p.room.core.cluster
	k.record = cluster.Append(k.record[:0], &d)
	if sum := crc64.Checksum(k.record, descriptionSum); sum != p.cluster.described {
		p.cluster.described = sum
		p.room.tellShares(&d, true)
	}
}

func (p *Player) flushFields() {
	pc, k := &p.cluster, &p.room.core.cluster
	if pc.fresh {
		k.fields = p.talk.fields.AppendAll(k.fields[:0], fields.Owner)
	} else {
		k.fields = p.talk.fields.AppendSince(k.fields[:0], pc.fields, fields.Owner)
	}
	if pc.fresh, pc.fields = false, p.talk.fields.Version(); len(k.fields) > 0 {
		p.room.tellShares(&cluster.Fields{ID: p.id, Changes: k.fields}, true)
	}
}

// yields reports whether a description from s is of a connection at least as new as the known one.
func (p *Player) yields(s *share, d *cluster.Player) bool {
	pc := &p.cluster
	holder := p.room.core.cluster.id
	if pc.home != nil {
		holder = pc.home.node.id
	}
	switch {
	case d.Orphaned != 0:
		return false
	case pc.home == s:
		return true
	case p.rivals(d) && pc.orphaned == 0:
		// Two keys got in before either node knew of the other, so the first stays.
		return senior(d.Joined, s.node.id, pc.joined, holder)
	case d.Incarnation == p.incarnation && d.Serial != p.serial:
		return d.Serial > p.serial
	case pc.orphaned != 0:
		return !d.Absent || d.Joined >= pc.joined
	}
	return senior(pc.joined, holder, d.Joined, s.node.id)
}

// rivals reports whether a description is known to be of another key with the player's ID.
func (p *Player) rivals(d *cluster.Player) bool {
	return p.key != d.Key && p.key != PublicKey{} && d.Key != PublicKey{}
}

func (r *Room) takePlayer(s *share, d *cluster.Player) {
	c := r.core
	p, known := r.byID[d.ID]
	if !known {
		p = r.addPlayer(d.ID)
	} else if !p.yields(s, d) {
		return
	}
	wasLocal := p.local
	if wasLocal {
		c.surrender(p, d)
	}
	pc := &p.cluster
	pc.home, pc.joined, pc.orphaned, pc.always = s, d.Joined, 0, d.Always
	if d.Orphaned != 0 {
		pc.orphaned = max(c.now-d.Orphaned, 1)
	}
	p.key, pc.spelling = d.Key, s.spelling
	p.run, p.serial, p.returning, p.profile = d.Run, d.Serial, d.Returning, slices.Clone(d.Profile)

	c.cluster.applying = true
	if !known || p.incarnation != d.Incarnation || p.team != d.Team {
		p.incarnation, p.token, p.private, p.linkVersion, p.team = d.Incarnation, d.Token, d.Private, d.LinkVersion, d.Team
		p.redescribe()
		r.rosterChanged(p)
		r.hurryNeighbours(p)
	}
	if p.size != d.Size {
		p.size = d.Size
		r.world.SetSize(p.handle, d.Size)
	}
	p.setCard(d.Candidates)
	p.setHidden(d.Spectator, d.Absent)
	p.SetAlwaysVisible(d.Always)
	c.cluster.applying = false

	if wasLocal {
		c.closeTalk(p)
		c.left(p, LeftMoved)
	}
}

// surrender gives up a player who has a newer connection on another node.
func (c *core) surrender(p *Player, newer *cluster.Player) {
	word := replaced
	if p.rivals(newer) {
		word = idTaken
	}
	if s := p.session; s != nil {
		c.disconnect(s)
		// A peer that has only changed nodes no longer listens to this connection.
		if newer.Incarnation != p.incarnation {
			c.part(s, word)
		}
	}
	if newer.Run != p.run {
		c.expel(p, word)
	}
	p.local, p.demand = false, demand{}
	p.uncount()
	p.room.tellShares(&cluster.Leave{ID: p.id, Moved: true}, true)
}

func (r *Room) takeState(s *share, state *cluster.State) {
	c, p := r.core, r.byID[state.ID]
	if p == nil || p.cluster.home != s {
		// It was passed over for a connection that has since gone.
		if p == nil || p.cluster.orphaned != 0 {
			s.tell(&cluster.Describe{ID: state.ID})
		}
		return
	}
	unlinkable := r.world.Reach(p.handle) == pool.Reach{}
	r.world.SetReach(p.handle, state.Reach)
	if now := c.stamp(); state.Sample.Stamp.Sub(now) > maxLead {
		state.Sample.Stamp = now
	}
	if state.Sample.Stamp != p.sample.Stamp || !p.placed {
		p.remember(&state.Sample)
		p.place(&state.Sample)
	}
	if unlinkable && state.Reach != (pool.Reach{}) {
		p.hurriedAt = 0
		r.hurryNeighbours(p)
	}
}

func (r *Room) takeLeave(s *share, leave *cluster.Leave) {
	switch p := r.byID[leave.ID]; {
	case p == nil || p.cluster.home != s:
	case leave.Moved:
		p.orphan()
	case leave.Why == wire.LeftRoom:
		r.throwOut(p)
	default:
		r.forget(p, leave.Why)
	}
}

// orphan keeps a player whose node is unknown, until a node claims it.
func (p *Player) orphan() {
	rc := &p.room.cluster
	p.cluster.home, p.cluster.orphaned = nil, cmp.Or(p.cluster.orphaned, p.room.core.now, 1)
	rc.orphans = append(rc.orphans, p)
}

// tendOrphans gives them the time-out and the grace that their own node would have.
func (r *Room) tendOrphans() {
	c, rc := r.core, &r.cluster
	if len(rc.orphans) == 0 || c.now < rc.tendAt {
		return
	}
	rc.tendAt = c.now + time.Second
	rc.orphans = slices.DeleteFunc(rc.orphans, func(p *Player) bool {
		switch since := p.cluster.orphaned; {
		case since == 0 || p.gone:
			return true
		case c.now-since >= orphanLife+c.cfg.Grace:
			r.forget(p, wire.TimedOut)
		case c.now-since >= orphanLife:
			p.setHidden(p.spectator, true)
		}
		return false
	})
}

// tellHome sends a record to a remote player's node, and reports whether that is known.
func (p *Player) tellHome(r cluster.Record) bool {
	if p.cluster.home != nil {
		p.cluster.home.tell(r)
	}
	return p.cluster.home != nil
}

// clusterDemand passes on that a viewer here wants a remote player fast.
func (c *core) clusterDemand(p *Player, t tiers.Tier) {
	if p.demand[t] < c.now+demandLife*2/3 && p.tellHome(&cluster.Demand{ID: p.id, Tier: t}) {
		p.demand[t] = c.now + demandLife
	}
}

func (c *core) clusterTargeted(target, by *Player) {
	if by.local {
		target.tellHome(&cluster.Target{ID: target.id, By: by.id})
	}
}

// takeTarget gives a remote player a spare link to one of this node's.
func (p *Player) takeTarget(by *Player) {
	now, pc := p.room.core.now, &by.cluster
	pc.aims = slices.DeleteFunc(pc.aims, func(a aim) bool { return a.at == p.id || a.until <= now })
	pc.aims = append(pc.aims, aim{p.id, now + targetLife})
	p.targetedBy(by)
}

// remoteTargets reports whether a player on another node still targets q.
func (p *Player) remoteTargets(q *Player) bool {
	return slices.ContainsFunc(p.cluster.aims, func(a aim) bool { return a.at == q.id && a.until > p.room.core.now })
}

// These pass a hook's call to the player's own node, and report whether that is another.

func (p *Player) forwardTeam(t Team) bool {
	p.tellHome(&cluster.Team{ID: p.id, Team: t})
	return !p.local
}

func (p *Player) forwardTeleport(to *wire.Sample) bool {
	p.tellHome(&cluster.Teleport{ID: p.id, To: *to})
	return !p.local
}

func (p *Player) forwardKick(reason string) bool {
	if !p.local && !p.tellHome(&cluster.Kick{ID: p.id, Reason: reason}) {
		p.room.core.expel(p, wire.Closed{Reason: secure.CodeDenied, Text: reason})
		p.room.throwOut(p)
	}
	return !p.local
}
