package secure

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throngnet/throng/internal/keys"
)

// Code is the reason for a refusal. The numbers are on the wire.
type Code uint8

// A Dialer finds the first two for itself. The server sends the others.
const (
	CodeWrongKey Code = iota + 1
	CodeVersion
	CodeGameVersion
	CodeBadHello
	CodeTokenMissing
	CodeTokenInvalid
	CodeTokenExpired
	CodeBanned
	CodeServerFull
	CodeRoomFull
	CodeTooManyRooms
	CodeAddressLimit
	CodeDraining
	CodeDenied
	CodeReplaced
	CodeIDTaken
)

// FirstTransient is the first of the codes for which a peer tries again later, even if it
// does not know the code.
const FirstTransient Code = 128

// The first release sent CodeAddressLimit for these two.
const (
	CodeAddressRate Code = FirstTransient + iota
	CodeIdentityRate
)

const (
	// CodeUndecided says that the game's own code failed, or took too long.
	CodeUndecided = FirstTransient + 2 + iota
	// CodeOtherNode says that this node's settings refuse the player, and another's do not.
	CodeOtherNode
)

var codeNames = map[Code]string{
	CodeWrongKey: "wrong_key", CodeVersion: "version", CodeGameVersion: "game_version",
	CodeBadHello: "bad_hello", CodeTokenMissing: "token_missing", CodeTokenInvalid: "token_invalid",
	CodeTokenExpired: "token_expired", CodeBanned: "banned", CodeServerFull: "server_full",
	CodeRoomFull: "room_full", CodeTooManyRooms: "too_many_rooms", CodeAddressLimit: "address_limit",
	CodeDraining: "draining", CodeDenied: "denied", CodeReplaced: "replaced", CodeIDTaken: "id_taken",
	CodeAddressRate: "address_rate", CodeIdentityRate: "identity_rate", CodeUndecided: "undecided", CodeOtherNode: "other_node",
}

// ServerCodes returns every code that a server sends, in order.
func ServerCodes() []Code {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(codeNames)), func(c Code) bool { return c <= CodeVersion })
}

// String gives a name fit for a log or a metric's label.
func (c Code) String() string {
	if name, ok := codeNames[c]; ok {
		return name
	}
	return fmt.Sprintf("code_%d", uint8(c))
}

// Refusal is a server's reason for turning a client away.
type Refusal struct {
	Code Code
	Text string
}

func (r *Refusal) Error() string { return r.Text }

// Later is what Admit returns for a hello that it cannot decide yet. The gate then sends
// nothing, and asks again at the client's retry or at [Gate.Reconsider].
var Later = &Refusal{Text: "not yet"}

// Refusef makes a refusal.
func Refusef(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Text: fmt.Sprintf(format, args...)}
}

// RefuseToken makes the refusal for an error of [keys.Signer.Check].
func RefuseToken(err error) *Refusal {
	code := CodeTokenInvalid
	switch {
	case errors.Is(err, keys.ErrTokenMissing):
		code = CodeTokenMissing
	case errors.Is(err, keys.ErrTokenExpired):
		code = CodeTokenExpired
	}
	return &Refusal{Code: code, Text: err.Error()}
}
