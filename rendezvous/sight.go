package rendezvous

import (
	"github.com/throngnet/throng/rendezvous/internal/grid"
	"github.com/throngnet/throng/rendezvous/internal/hook"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

// sight puts one room's questions to [Hooks.CanSee]. A large room has twenty million a second,
// so the players are at hand in a table, and a whole round's questions share one guard.
type sight struct {
	canSee  func(viewer, subject *Player) bool
	guard   *hook.Guard
	players []*Player // by handle
}

func (s *sight) add(p *Player) {
	if h := int(p.state.Handle()); h < len(s.players) {
		s.players[h] = p
	} else {
		s.players = append(s.players, p)
	}
}

// trim follows room.Room.Trim.
func (s *sight) trim() {
	for h, p := range s.players {
		if p != nil && p.room.state.At(interest.Handle(h)) != p.state {
			s.players[h] = nil
		}
	}
}

// filter is an [interest.Filter].
func (s *sight) filter(viewer interest.Handle, subjects []grid.Hit, both bool, sights []interest.Sight) {
	clear(sights)
	for done := 0; done < len(subjects); {
		done += s.ask(s.players[viewer], subjects[done:], both, sights[done:])
	}
}

// ask goes on until the hook panics, which refuses. It returns how many subjects it has come to.
func (s *sight) ask(viewer *Player, subjects []grid.Hit, both bool, sights []interest.Sight) (asked int) {
	defer s.guard.Enter().Recover("CanSee")
	canSee, players := s.canSee, s.players
	for i, hit := range subjects {
		asked = i + 1
		if subject := players[hit.Handle]; canSee(viewer, subject) {
			if sights[i] = interest.OneWay; both && canSee(subject, viewer) {
				sights[i] = interest.Mutual
			}
		}
	}
	return asked
}
