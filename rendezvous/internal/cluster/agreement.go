package cluster

import (
	"slices"
	"strconv"
	"time"

	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

// maxWallSkew is how far two nodes' wall clocks may be apart without a warning. Room time
// does not depend on them, but the expiry of tokens does.
const maxWallSkew = 2 * time.Second

// agreement is how another node's settings and wall clock compare with this one's. Nodes
// that differ still share one world, since they must during an upgrade.
type agreement struct {
	settings       *mesh.Settings // nil for a node of the first release
	settingsDiffer bool
	wall           time.Duration // its clock less ours, as the last reading arrived
	hasWall        bool
	clockDiffers   bool
}

func listSettings(s *mesh.Settings) []mesh.Setting {
	return append([]mesh.Setting{
		{Name: "GameVersion", Value: s.GameVersion}, {Name: "Admission.RequireToken", Value: strconv.FormatBool(s.RequireToken)},
	}, s.Others...)
}

// compareSettings warns of each difference. A setting that only one release has is none.
func (n *Node) compareSettings(l *link, s *mesh.Settings) {
	l.settings = s
	theirs := listSettings(s)
	for _, ours := range listSettings(&n.Settings) {
		if i := slices.IndexFunc(theirs, func(t mesh.Setting) bool { return t.Name == ours.Name }); i >= 0 && theirs[i] != ours {
			l.settingsDiffer = true
			n.Log.Warn("a node has a different setting", "node", l.id.String(), "setting", ours.Name, "its_value", theirs[i].Value, "our_value", ours.Value)
		}
	}
}

// compareClocks follows a reading that took at most trip to arrive.
func (n *Node) compareClocks(l *link, trip time.Duration) {
	switch skew := l.wall.Abs(); {
	case !l.hasWall:
	case !l.clockDiffers && skew > maxWallSkew+trip:
		l.clockDiffers = true
		n.Log.Warn("a node's wall clock differs from this one's, so they disagree about when tokens expire",
			"node", l.id.String(), "ahead_by", l.wall.Round(100*time.Millisecond))
	case l.clockDiffers && skew+trip < maxWallSkew/2:
		l.clockDiffers = false
		n.Log.Info("a node's wall clock agrees with this one's again", "node", l.id.String())
	}
}

// TakenElsewhere reports whether another node's settings let in a player with this version
// of the game, and with a good token or none.
func (n *Node) TakenElsewhere(gameVersion string, hasToken bool) bool {
	return slices.ContainsFunc(n.links, func(l *link) bool {
		s := l.settings
		return l.takesPlayers() && s != nil && (s.GameVersion == "" || s.GameVersion == gameVersion) && (hasToken || !s.RequireToken)
	})
}
