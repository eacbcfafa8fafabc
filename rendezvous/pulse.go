package rendezvous

import (
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
)

// briefBeyond is the distance, in metres, from which a slow player's state can be rough.
const briefBeyond = 20

// pulse is a player as its far viewers are told of it, encoded once for them all.
// It fills one cache line, and spares nearly every record a look at the Player.
type pulse struct {
	brief    wire.Compact
	id       ID
	token    keys.PlayerToken
	revision revision
	drift    drift
	sample   uint8 // counts its states

	// These, with id and token, are filled in when first needed after a revision.
	current     bool
	plain       bool // its ADD holds no team and no fields, and it is not private
	reach       cardReach
	linkVersion uint8
	card        [wire.ShortCandidatesSize]byte
}

// cardReach says for whom a pulse's card is all that they would be given.
type cardReach uint8

const (
	forNobody    cardReach = iota
	forStrangers           // those at another public address
	forAnyone
)

// pulseOf returns a player's pulse, brought up to date.
func (r *Room) pulseOf(h pool.Handle) *pulse {
	u := &r.pulses[h]
	if !u.current {
		u.describe(r.players[h])
	}
	return u
}

func (u *pulse) describe(p *Player) {
	u.current, u.id, u.token, u.linkVersion = true, p.id, p.token, p.linkVersion
	u.plain, u.reach = p.team == 0 && !p.hadFields && !p.private, forNobody
	if card, whole, ok := p.card.Short(); ok {
		if u.card, u.reach = card, forStrangers; whole {
			u.reach = forAnyone
		}
	}
}

// serves reports whether u's card is the one to give to a viewer who may link.
func (u *pulse) serves(viewer *pulse) bool {
	return u.reach == forAnyone || u.reach == forStrangers && viewer.reach != forNobody && [4]byte(u.card[1:]) != [4]byte(viewer.card[1:])
}
