package rendezvous

import (
	"cmp"
	"context"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/rendezvous/internal/admission"
)

// AdmissionConfig says who may join, and how many. Its zero value lets in anyone
// who has the URL. In a cluster, each node counts for itself.
type AdmissionConfig struct {
	// RequireToken refuses players without a token from a [TokenSigner].
	RequireToken bool
	// Authorize is for a check that has to wait, such as a database query. It runs after
	// the token and the limits are checked, and before [Hooks.Admit]. Each call has a
	// goroutine of its own, so it holds up only that player, and up to 4,096 may run at
	// once. It may call any method of [Server]. A player whom it admits may still never
	// arrive.
	//
	// The value that it returns becomes [Player.Data], unless a resuming player already
	// has some. An error refuses the player for good, and the player gets the error's
	// text. The refusal is only temporary if the error wraps [context.DeadlineExceeded],
	// or if ctx ends first, which it does after 15 s: a peer that was already playing
	// then keeps trying.
	Authorize func(ctx context.Context, r Request) (data any, err error)
	// Banned is the bans to start with, each with the reason that its player is
	// shown. See [Server.Ban].
	Banned map[ID]string
	// MaxPlayers is the most connections. Zero means 100,000.
	MaxPlayers int
	// MaxRooms is the most open rooms. Zero means 10,000.
	MaxRooms int
	// MaxPerAddress is the most connections from one IPv4 address or IPv6 /56.
	// Zero means 1,024, since a carrier's NAT or a campus puts hundreds behind one,
	// and then no limit on loopback.
	MaxPerAddress int
	// JoinRate is how many joins a second one address may keep up, after a burst of
	// MaxPerAddress. Zero means 10, and then no limit on loopback.
	JoinRate float64
}

func (a *AdmissionConfig) complete() error {
	a.MaxPlayers, a.MaxRooms = cmp.Or(a.MaxPlayers, 100_000), cmp.Or(a.MaxRooms, 10_000)
	return cmp.Or(
		within("Admission.MaxPlayers", float64(a.MaxPlayers), 1, 1e9),
		within("Admission.MaxRooms", float64(a.MaxRooms), 1, 1e9),
		within("Admission.MaxPerAddress", float64(a.MaxPerAddress), 0, 1e7),
		within("Admission.JoinRate", cmp.Or(a.JoinRate, 1), 0.01, 1e6),
	)
}

// authorizer returns nil if there is no Authorize.
func (a *AdmissionConfig) authorizer(wake func()) *admission.Authorizer {
	if a.Authorize == nil {
		return nil
	}
	return admission.NewAuthorizer(func(ctx context.Context, r admission.Request) (any, error) { return a.Authorize(ctx, requestOf(r)) }, wake)
}

func requestOf(r admission.Request) Request {
	return Request{
		ID: r.Key.ID(), PublicKey: r.Key, Room: r.Room, Addr: r.From, Profile: r.Profile,
		Resuming: r.Resuming, Returning: r.Again, NewRoom: r.NewRoom,
	}
}

// PublicKey is the public half of a player's identity: 32 bytes of X25519, and the
// same type as peer.PublicKey. Its ID method gives the player's ID. As text, and in
// JSON, it is 43 characters of URL-safe base64.
type PublicKey = keys.Public

// ParsePublicKey reads a [PublicKey] from the text that its String method gives.
func ParsePublicKey(text string) (PublicKey, error) { return keys.ParsePublic(text) }

// TokenSigner returns what makes this server's admission tokens.
func (s *Server) TokenSigner() *TokenSigner { return &TokenSigner{s.shard.key.Signer()} }

// Ban removes a player from every room, and refuses it from then on with the
// reason. In a cluster it holds on every node. Bans are not stored: a cluster
// keeps them while any node runs, and [AdmissionConfig.Banned] brings them back.
// Its last messages arrive as after [Player.Kick].
func (s *Server) Ban(id ID, reason string) {
	defer s.unlock()
	s.lock().setBan(id, true, reason)
}

// Unban lifts a ban.
func (s *Server) Unban(id ID) {
	defer s.unlock()
	s.lock().setBan(id, false, "")
}
