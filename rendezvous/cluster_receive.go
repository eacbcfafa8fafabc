package rendezvous

import (
	"unsafe"

	"github.com/throngnet/throng/internal/cluster"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/wire"
)

// takeBatch applies the records of one batch from a node. It skips kinds that it
// does not know, so that releases can differ during an upgrade.
func (c *core) takeBatch(n *remoteNode, batch []byte) {
	var room *Room
	var from *share
	fetched := 0
	for r := wire.NewReader(batch); r.More() && !n.alien; fetched-- {
		if fetched <= 0 && from != nil && c.busy() {
			fetched = room.fetchStates(r)
		}
		t, body := r.Record()
		in := inbound{body: body, err: r.Err()}
		kind := cluster.Kind(t)
		if kind < cluster.KindPlayer {
			c.takeNodeRecord(n, kind, &in)
			from = nil
		} else if from == nil {
			if room = c.cluster.rooms[n.reading]; room != nil {
				from = room.shareOf(n, n.reading)
			}
		}
		switch {
		case from == nil:
		case kind < cluster.KindDescribe:
			room.takeRecord(from, kind, &in)
		default:
			room.takeRequest(from, kind, &in)
		}
		if in.err != nil {
			c.stats.Dropped.Malformed++
			c.log.Debug("bad record from a node", "node", n.id.String(), "kind", kind, "error", in.err)
		}
	}
}

// fetchStates asks for the memory that the next run of states will touch, all at
// once rather than one cache miss at a time. It returns the length of the run.
func (r *Room) fetchStates(ahead wire.Reader) (n int) {
	var window [32]*Player
	players := window[:0]
	for ; n < len(window); n++ {
		t, body := ahead.Record()
		if cluster.Kind(t) != cluster.KindState {
			break
		}
		head := wire.NewReader(body)
		if p := r.byID[head.ID()]; p != nil {
			prefetch.Head(p, unsafe.Offsetof(p.demand))
			prefetch.Value(&p.cluster.home)
			players = append(players, p)
		}
	}
	for _, p := range players {
		prefetch.Value(&r.pulses[p.handle])
	}
	for step := range 3 {
		for _, p := range players {
			r.world.Prefetch(p.handle, step)
		}
	}
	return n
}

// inbound is one record, and what went wrong with it.
type inbound struct {
	body []byte
	err  error
}

func (in *inbound) read(r cluster.Record) bool {
	if !cluster.Read(in.body, r) {
		in.err = wire.ErrMalformed
	}
	return in.err == nil
}

func (c *core) takeNodeRecord(n *remoteNode, kind cluster.Kind, in *inbound) {
	switch kind {
	case cluster.KindHello:
		if m := new(cluster.Hello); in.read(m) {
			c.takeHello(n, m)
		}
	case cluster.KindStatus:
		if m := new(cluster.Status); in.read(m) {
			c.takeStatus(n, m)
		}
	case cluster.KindBan:
		if m := new(cluster.Ban); in.read(m) {
			c.takeBan(m)
		}
	case cluster.KindExpel:
		if m := new(cluster.Expel); in.read(m) {
			c.takeExpel(m)
		}
	case cluster.KindOpen:
		if m := new(cluster.Open); in.read(m) {
			c.takeOpen(n, m)
		}
	case cluster.KindClose:
		if m := new(cluster.Close); in.read(m) {
			c.takeClose(n, m.Name)
		}
	case cluster.KindRoom:
		if m := new(cluster.Room); in.read(m) {
			n.reading = m.Key
		}
	}
}

func (r *Room) takeRecord(s *share, kind cluster.Kind, in *inbound) {
	switch kind {
	case cluster.KindState:
		if m := new(cluster.State); in.read(m) {
			r.takeState(s, m)
		}
	case cluster.KindPlayer:
		if m := new(cluster.Player); in.read(m) && m.ID != 0 && !m.ID.IsEntity() {
			r.takePlayer(s, m)
		}
	case cluster.KindFields:
		if m := new(cluster.Fields); in.read(m) {
			in.err = r.takeFields(s, m)
		}
	case cluster.KindLeave:
		if m := new(cluster.Leave); in.read(m) {
			r.takeLeave(s, m)
		}
	case cluster.KindMark:
		if m := new(cluster.Mark); in.read(m) {
			r.takeMark(s, m.Step)
		}
	case cluster.KindEntities:
		if m := new(cluster.Entities); in.read(m) {
			in.err = r.takeEntities(s, m.Changes)
		}
	case cluster.KindAround:
		if m := new(cluster.Around); in.read(m) {
			r.spread(&around{from: m.From, pos: m.Pos, radius: m.Radius, action: m.Action})
		}
	case cluster.KindPost:
		if m := new(cluster.Post); in.read(m) {
			r.takePost(m)
		}
	}
}

// takeRequest does what another node asks of a player. If the player has moved
// on meanwhile, the methods that it calls pass the request along.
func (r *Room) takeRequest(s *share, kind cluster.Kind, in *inbound) {
	head := wire.NewReader(in.body)
	id := head.ID()
	p := r.byID[id]
	if kind == cluster.KindWrite && id == 0 {
		if m := new(cluster.Write); in.read(m) {
			in.err = r.SetField(m.Name, writtenValue(m))
		}
	}
	if p == nil {
		return
	}
	switch kind {
	case cluster.KindDescribe:
		if p.local {
			s.introduce(p)
		}
	case cluster.KindDemand:
		if m := new(cluster.Demand); in.read(m) && m.Tier < heartbeatTier {
			r.core.want(p, m.Tier)
		}
	case cluster.KindTarget:
		if m := new(cluster.Target); in.read(m) && p.local && r.byID[m.By] != nil && !r.byID[m.By].local {
			p.takeTarget(r.byID[m.By])
		}
	case cluster.KindRelay:
		if m := new(cluster.Relay); in.read(m) {
			r.core.relay(p, m.From, m.Records)
		}
	case cluster.KindMessage:
		if m := new(cluster.Message); in.read(m) {
			p.takeMessage(m)
		}
	case cluster.KindWrite:
		if m := new(cluster.Write); in.read(m) {
			in.err = p.SetField(m.Name, writtenValue(m))
		}
	case cluster.KindTeam:
		if m := new(cluster.Team); in.read(m) {
			p.SetTeam(m.Team)
		}
	case cluster.KindAlways:
		if m := new(cluster.Always); in.read(m) {
			p.SetAlwaysVisible(m.On)
		}
	case cluster.KindTeleport:
		if m := new(cluster.Teleport); in.read(m) && !p.forwardTeleport(&m.To) {
			p.order(&m.To)
		}
	case cluster.KindKick:
		if m := new(cluster.Kick); in.read(m) {
			p.Kick(m.Reason)
		}
	}
}
