package peer

import (
	"github.com/throngnet/throng/internal/secure"
)

// Refusal says why a server turned a player away.
type Refusal uint8

// The reasons for a [RefusedError]. Later versions may add more.
const (
	RefusedWrongKey     Refusal = iota + 1 // the URL's key is not this server's
	RefusedProtocol                        // no protocol version in common
	RefusedGameVersion                     // another [Config.GameVersion]
	RefusedServerFull                      // no room for another player or another room, or it is stopping
	RefusedRoomFull                        // the room is at its limit
	RefusedToken                           // the token is missing, expired, altered or for another room
	RefusedBanned                          // this identity is banned
	RefusedTooMany                         // too many players at this address
	RefusedByGame                          // the server's own game code said no
	RefusedKicked                          // removed from the room after joining
	RefusedReplaced                        // the same identity joined from elsewhere
	RefusedOther                           // a reason that this version does not know
	RefusedAddressRate                     // too many joins from this address just now; try again shortly
	RefusedIdentityRate                    // this identity has joined this room too often just now; try again shortly
	RefusedIDTaken                         // the room holds a player with this ID and another key
)

var refusalNames = [...]string{
	"unknown", "wrong key", "protocol version", "game version", "server full", "room full", "token",
	"banned", "too many at this address", "refused by the game", "kicked", "replaced", "other",
	"address joins too often", "identity joins too often", "ID taken",
}

func (r Refusal) String() string {
	if int(r) >= len(refusalNames) {
		r = 0
	}
	return refusalNames[r]
}

// RefusedError is a server's refusal, from [Join] or from [Peer.Err].
type RefusedError struct {
	Reason Refusal
	// Text is fit to show to the player.
	Text string
}

func (e *RefusedError) Error() string { return "server refused: " + e.Text }

// refused makes the error for a code. Joined says that the player was in the room.
func refused(code secure.Code, text string, joined bool) error {
	reason := RefusedOther
	switch code {
	case secure.CodeWrongKey:
		reason = RefusedWrongKey
	case secure.CodeVersion, secure.CodeBadHello:
		reason = RefusedProtocol
	case secure.CodeGameVersion:
		reason = RefusedGameVersion
	case secure.CodeTokenMissing, secure.CodeTokenInvalid, secure.CodeTokenExpired:
		reason = RefusedToken
	case secure.CodeBanned:
		reason = RefusedBanned
	case secure.CodeServerFull, secure.CodeTooManyRooms, secure.CodeDraining:
		reason = RefusedServerFull
	case secure.CodeRoomFull:
		reason = RefusedRoomFull
	case secure.CodeAddressLimit:
		reason = RefusedTooMany
	case secure.CodeAddressRate:
		reason = RefusedAddressRate
	case secure.CodeIdentityRate:
		reason = RefusedIdentityRate
	case secure.CodeIDTaken:
		reason = RefusedIDTaken
	case secure.CodeDenied:
		if reason = RefusedByGame; joined {
			reason = RefusedKicked
		}
	case secure.CodeReplaced:
		reason = RefusedReplaced
	}
	return &RefusedError{Reason: reason, Text: text}
}
