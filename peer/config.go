package peer

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"math"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// ID names a player or an entity. It is a uint64 type, and a string in JSON. A
// player's ID follows from its identity, so it is the same in every room. Zero
// is nobody; its IsEntity method tells entities from players.
type ID = game.ID

// RoomTime is an instant on the clock that a room shares, in nanoseconds. Like
// a time.Time, it has the methods Add and Sub.
type RoomTime = game.RoomTime

// Team is the group that the server has put a player in. Zero is no team.
type Team = game.Team

// Limits on a [Config] and on the arguments of a [Peer]'s methods.
const (
	MaxProfile = 256  // bytes
	MaxHorizon = 1000 // players
	MaxTargets = 8    // players
)

// Config says where and how to join. Only URL is needed.
type Config struct {
	// URL is the join URL that the server prints.
	URL string
	// IdentityFile keeps the player's identity, and so its ID, from one run to
	// the next. It is made if missing. Without it the identity is new each time.
	IdentityFile string
	// Identity takes the place of IdentityFile where there are no files, as in a
	// browser. The game gets it from [NewIdentity], and stores it itself. Set only one
	// of the two.
	Identity []byte
	// Token is an admission token, for servers that ask for one.
	Token string
	// GameVersion must equal the server's, where the server has one.
	GameVersion string
	// Profile is up to [MaxProfile] bytes for the server's game code.
	Profile []byte

	// Transport is how to reach the server. The zero value picks by itself.
	Transport Transport
	// Listen is the local HOST:PORT. Empty means every interface and a free port.
	Listen string
	// STUN lists standard STUN servers as HOST:PORT, to ask besides the
	// rendezvous server. None is contacted by default.
	STUN []string
	// Private keeps the player's address from all other players, who then come
	// and go by the server's feed.
	Private bool
	// MaxDirect keeps only so many links direct, the most important ones, for a
	// router with a small table. Zero is no limit.
	MaxDirect int

	// Budget bounds all that the peer sends, and sets how much it asks of others.
	// One with over 1.5 times their packets can be taken for greedy by them.
	Budget tiers.Budget
	// DownloadLimit, in bytes a second, slows what the peer asks for, far tiers
	// first. Zero is a little more than the budget's bytes.
	DownloadLimit int
	// MessageShare is the most of the budget that actions, messages and fields
	// may take from states, above 0 and at most 0.9. Zero means a half.
	MessageShare float64
	// Policy is how the peer spends its packets.
	Policy tiers.Policy

	// Space is the game's axes and unit. The zero value is z up, in metres.
	Space predict.Space
	// Predictor carries states forward. All peers of a game must use the same.
	// Nil means predict.Auto.
	Predictor predict.Predictor
	// Constrain, if set, corrects each state before it is drawn.
	Constrain predict.Constraint
	// QuickCorrections moves a distant player who was drawn in the wrong place to the
	// right one within 0.6 s, however fast that is. By default it keeps to a believable
	// speed, which looks better and leaves a slightly larger error.
	QuickCorrections bool

	// Spectator joins as a camera that sees and is not seen.
	Spectator bool
	// ViewRadius is how far the player sees. Zero is no limit.
	ViewRadius float64
	// Size is the radius of the player's bounds. Others see it when those are in view.
	Size float64
	// Horizon is how many players to show in all, up to [MaxHorizon]. Those
	// beyond the pool of 510 come by the feed. Zero is the pool alone.
	Horizon int

	// Record, if set, gets the player's own movement as a trace that `throng swarm
	// --trace` replays. It is written from another goroutine until Close returns, so a
	// slow writer does not stall the peer, but one that falls 8 MiB behind loses states.
	// Close writes the rest, and its error reports a failed write or lost states.
	Record io.Writer
	// Logger, if set, gets changes to the connection and the socket: joining, a silent
	// server, a new public address, congestion and failed sends. It is called from
	// another goroutine until Close returns, so a slow handler does not stall the peer.
	// The handler must not call Close.
	Logger *slog.Logger
}

func invalidf(what string, problem error) error {
	return fmt.Errorf("%w: %s: %w", ErrInvalidArgument, what, problem)
}

// complete checks the settings, fills in the defaults, and parses the URL.
func (c *Config) complete() (keys.URL, error) {
	url, err := keys.ParseURL(c.URL)
	if err != nil {
		return url, invalidf("URL", err)
	}
	c.Token = cmp.Or(c.Token, url.Token)
	c.Profile = append([]byte(nil), c.Profile...)
	c.Budget = c.Budget.OrDefault()
	c.MessageShare = cmp.Or(c.MessageShare, 0.5)
	for _, check := range [...]struct {
		what string
		err  error
	}{
		{"Token", atMost(len(c.Token), wire.MaxToken, "bytes")},
		{"GameVersion", atMost(len(c.GameVersion), wire.MaxGameVersion, "bytes")},
		{"Profile", atMost(len(c.Profile), MaxProfile, "bytes")},
		{"Transport", c.checkTransport(&url)},
		{"Identity", c.checkIdentity()},
		{"STUN", c.checkSTUN()},
		{"MaxDirect", c.checkMaxDirect()},
		{"Budget", c.Budget.Validate()},
		{"DownloadLimit", within(float64(c.DownloadLimit), 0, math.MaxInt32)},
		{"MessageShare", within(c.MessageShare, 0, 0.9)},
		{"Policy", c.Policy.Validate()},
		{"Space", c.Space.Validate()},
		{"ViewRadius", checkLength(c.ViewRadius)},
		{"Size", checkLength(c.Size)},
		{"Horizon", within(float64(c.Horizon), 0, MaxHorizon)},
	} {
		if check.err != nil {
			return url, invalidf(check.what, check.err)
		}
	}
	return url, nil
}

func (c *Config) checkSTUN() error {
	if c.Private && len(c.STUN) > 0 {
		return fmt.Errorf("a Private player has no use for STUN servers, and would show them its address")
	}
	for _, server := range c.STUN {
		if err := keys.CheckHostPort(server); err != nil {
			return err
		}
	}
	return atMost(len(c.STUN), punch.MaxSTUNServers, "servers")
}

func (c *Config) checkMaxDirect() error {
	if c.Private && c.MaxDirect > 0 {
		return fmt.Errorf("it is %d, but a Private player has no direct links", c.MaxDirect)
	}
	return within(float64(c.MaxDirect), 0, math.MaxInt32)
}

func atMost(n, limit int, unit string) error {
	if n > limit {
		return fmt.Errorf("%d %s, and the most is %d", n, unit, limit)
	}
	return nil
}

func within(x, least, most float64) error {
	if !(x >= least && x <= most) {
		return fmt.Errorf("%v is not from %v to %v", x, least, most)
	}
	return nil
}

func checkLength(x float64) error {
	if !(x >= 0) || math.IsInf(x, 0) {
		return fmt.Errorf("%v is not a finite length of zero or more", x)
	}
	return nil
}
