package mesh

import (
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/tiers"
)

// Record is a pointer to one of the structs below. Byte slices in one that was
// read alias the batch. docs/protocol/cluster.md has the format.
type Record interface{ record() }

type isRecord struct{}

func (*isRecord) record() {}

// Kind is the first byte of a record.
type Kind uint8

// Records about a node.
const (
	KindStatus Kind = iota + 1
	KindBan
	KindExpel
	KindOpen
	KindClose
	KindRoom
	KindHello
	KindWeb
	KindSettings
	KindWall
)

// Records about the room that the last [Room] named.
const (
	KindPlayer Kind = iota + 16
	KindFields
	KindState
	KindLeave
	KindMark
	KindEntities
	KindAround
	KindPost
)

// KindCue is about the room too.
const KindCue Kind = 25

// Records for the node that has a player, which start with the player's ID.
const (
	KindDescribe Kind = iota + 32
	KindDemand
	KindTarget
	KindRelay
	KindMessage
	KindWrite
	KindTeam
	KindAlways
	KindTeleport
	KindKick
)

// Versions is the range of the meanings of records that this release knows. A
// change that an older release could not skip over needs a new one.
func Versions() secure.Versions { return secure.Versions{Min: 1, Max: 1} }

// Hello is the first record on a link. Both ends then use the newest version that they share.
type Hello struct {
	isRecord
	Versions secure.Versions
}

// Status is a node's regular word on itself.
type Status struct {
	isRecord
	Ready, Draining bool
	Settled         bool // it has been up long enough to know who is in its rooms
	Players         int
	Born            game.RoomTime // the node with the earliest keeps the clock
	Time            game.RoomTime
	// Sent is the sender's own clock, Echo the last Sent that it got, and Hold how
	// long ago that was.
	Sent, Echo, Hold time.Duration
	Addrs            []netip.AddrPort // for players
}

// Web is the URL at which players reach the sender by WebSocket.
type Web struct {
	isRecord
	URL string
}

// Settings is what should be the same on every node. It follows Hello.
type Settings struct {
	isRecord
	GameVersion  string
	RequireToken bool
	Others       []Setting
}

// Setting is one that other nodes only compare with their own.
type Setting struct{ Name, Value string }

// Wall is a reading of the sender's wall clock. It precedes each Status.
type Wall struct {
	isRecord
	Unix time.Duration // since 1970
}

// Ban bans an identity, or lifts its ban. The latest stands.
type Ban struct {
	isRecord
	ID     game.ID
	At     game.RoomTime
	Banned bool
	Reason string
}

// Expel keeps one Join from connecting again.
type Expel struct {
	isRecord
	ID   game.ID
	Run  wire.Run
	Code secure.Code
	Text string
}

// RoomKey names one opening of a room on one node. It is never zero.
type RoomKey uint64

// Open says that the sender has a room open, and wants to hear of it.
type Open struct {
	isRecord
	Name string
	Key  RoomKey
	At   game.RoomTime // the node with the earliest runs the game
}

// Close takes back an Open.
type Close struct {
	isRecord
	Name string
}

// Room says, by the receiver's own key, which room the next records are about.
type Room struct {
	isRecord
	Key RoomKey
}

// Player describes a player of the sender's.
type Player struct {
	isRecord
	ID          game.ID
	Incarnation wire.Incarnation
	Run         wire.Run
	Serial      uint32
	Joined      game.RoomTime
	Token       keys.PlayerToken
	LinkVersion uint8
	Team        game.Team
	Size        float64

	Private, Spectator, Absent, Always, Returning bool

	Candidates punch.CandidateSet
	Profile    []byte
	// Orphaned, unless it is zero, says that the player is not the sender's after
	// all, but has had no node for this long.
	Orphaned time.Duration
	// Key is zero if the sender does not know it. The first release sends none.
	Key keys.Public
}

// Fields changes the fields of a player, or with ID zero of the room.
type Fields struct {
	isRecord
	ID      game.ID
	Changes []byte
}

// State is where a player is, and how far its pool extends.
type State struct {
	isRecord
	ID     game.ID
	Reach  interest.Reach
	Sample wire.Sample
}

// Leave says that a player is no longer the sender's.
type Leave struct {
	isRecord
	ID    game.ID
	Moved bool // to another node, and so not gone
	Why   wire.Departure
}

// Step is a point in the exchange about a room.
type Step uint8

// The steps.
const (
	PlayersWhole Step = iota + 1 // all the sender's players have been described
	Follow                       // asks for the room's fields and entities
	Unfollow
	GameBegins // a whole copy of those follows
	GameWhole  // and ends here
)

// Mark marks a step.
type Mark struct {
	isRecord
	Step Step
}

// Entities changes the room's entities.
type Entities struct {
	isRecord
	Changes []byte
}

// Around is an action for all within a radius.
type Around struct {
	isRecord
	From   game.ID
	Pos    predict.Vec3
	Radius float64
	Action wire.Action
}

// Cue is a player's cue, for the viewers within a radius who are fed that player.
type Cue Around

// Post is a player's message, for the node that runs the game.
type Post struct {
	isRecord
	From    game.ID
	Channel uint8
	Data    []byte
}

// Describe asks for a player whom the sender does not know.
type Describe struct {
	isRecord
	ID game.ID
}

// Demand asks that a player report faster.
type Demand struct {
	isRecord
	ID   game.ID
	Tier tiers.Tier
}

// Target asks for one of a player's spare links.
type Target struct {
	isRecord
	ID, By game.ID
}

// Relay carries link records from another player.
type Relay struct {
	isRecord
	ID, From game.ID
	Records  []byte
}

// Message is a reliable message from the game to a player.
type Message struct {
	isRecord
	ID      game.ID
	Channel uint8
	Data    []byte
}

// Write sets or deletes a field of a player, or with ID zero of the room.
type Write struct {
	isRecord
	ID     game.ID
	Delete bool
	Name   string
	Value  []byte
}

// Team puts a player in a team.
type Team struct {
	isRecord
	ID   game.ID
	Team game.Team
}

// Always shows a player at any distance, or stops.
type Always struct {
	isRecord
	ID game.ID
	On bool
}

// Teleport moves a player.
type Teleport struct {
	isRecord
	ID game.ID
	To wire.Sample
}

// Kick removes a player.
type Kick struct {
	isRecord
	ID     game.ID
	Reason string
}
