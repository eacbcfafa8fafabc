package peer

// Member is a player in the room, in view or not.
type Member struct {
	ID        ID
	Team      Team
	Spectator bool
}

// Roster appends everyone in the room to dst, this player included, in the order
// of their IDs, and returns it. It appends nothing while the room is over its
// RosterLimit, which by default is 64.
func (p *Peer) Roster(dst []Member) []Member {
	e := p.lock()
	defer p.unlock()
	for m := range e.roster.All {
		dst = append(dst, Member{ID: m.ID, Team: m.Team, Spectator: m.Spectator})
	}
	return dst
}

// Team returns the team that the server has put this player in.
func (p *Peer) Team() Team {
	e := p.lock()
	defer p.unlock()
	return e.messenger.Fields.Team()
}
