// Package route decides by which path each player's states come: by its direct
// link, or through the server's feed.
package route

import (
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// firstFarTier is the first of the tiers that a room may have fed.
const firstFarTier tiers.Tier = 5

// Inputs is all that the choice for one player depends on.
type Inputs struct {
	Shown bool
	Tier  tiers.Tier
	// Slowdown is how many tiers slower a far player is fed, to keep a download limit.
	Slowdown tiers.Tier
	// FarFeed is the tier at which the room has far players fed, or the floor if it does not.
	FarFeed tiers.Tier

	// LinkWorks says that direct packets are arriving, and CanFeed that there is a
	// server which knows that we have this player.
	LinkWorks, CanFeed bool
	// Referred says that the sender has too many viewers, and Distrusted that its
	// direct states have broken the speed limit.
	Referred, Distrusted bool
	// Important says that everyone wants the player, whose budget cannot serve them all.
	Important bool
	// Audited says that one fed state is wanted, to compare with the direct ones.
	Audited bool
	// Riding says that the player is drawn on its parent, and Looking that its own
	// states still give the way that it faces.
	Riding, Looking bool
}

// Choice is the path of one player.
type Choice struct {
	Direct bool
	// Muted asks the player to send only the floor on its link.
	Muted bool
	// Want is what to ask of the feed.
	Want wire.Want
}

// Choose prefers a link that works, unless there is a reason against it and a feed
// to take its place.
func Choose(in Inputs) Choice {
	if in.Shown && in.Riding && (!in.Looking || in.Tier > tiers.Near) {
		if in.LinkWorks {
			return Choice{Direct: true, Muted: true, Want: wire.Direct}
		}
		return Choice{Muted: true, Want: wire.Fed(tiers.Distant)}
	}
	farFed := in.Tier >= firstFarTier && in.FarFeed < tiers.Distant
	muted := !in.Shown || in.CanFeed && (farFed || in.Referred || in.Distrusted || in.Important && in.Tier > tiers.Close)
	switch direct := in.LinkWorks && !muted; {
	case direct && in.Audited:
		return Choice{Direct: true, Want: wire.DefaultWant}
	case direct:
		return Choice{Direct: true, Want: wire.Direct}
	case farFed:
		return Choice{Muted: muted, Want: wire.Fed(min(min(in.Tier, in.FarFeed)+in.Slowdown, tiers.Distant))}
	}
	return Choice{Muted: muted, Want: wire.Fed(in.Tier)}
}
