package rendezvous

import "time"

// departureMemory outlasts the longest that a batch can be on its way between two nodes.
const departureMemory = 15 * time.Second

// departures is the players who have lately left a room on this node. Other nodes go on
// sending them messages until they hear of that, and [Hooks.Unconfirmed] needs a Player.
type departures struct {
	byID  map[ID]departure
	order []departure // oldest first
}

type departure struct {
	player *Player
	at     time.Duration
}

func (d *departures) add(now time.Duration, p *Player) {
	for ; len(d.order) > 0 && now-d.order[0].at > departureMemory; d.order = d.order[1:] {
		if old := d.order[0]; d.byID[old.player.ID()] == old {
			delete(d.byID, old.player.ID())
		}
		d.order[0] = departure{}
	}
	if d.byID == nil {
		d.byID = map[ID]departure{}
	}
	d.byID[p.ID()], d.order = departure{p, now}, append(d.order, departure{p, now})
}

// find returns nil for a player who is not among them.
func (d *departures) find(id ID) *Player { return d.byID[id].player }
