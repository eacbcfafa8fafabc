package wire

import "github.com/throngnet/throng/internal/game"

// TypeInvite is relayed from a player who keeps few links. Its one byte is 1 to
// ask for a link, and 0 to end it.
const TypeInvite Type = 100

// InviteSize is the size of what AppendInvite appends.
const InviteSize = 2 + 8 + 3

// AppendInvite appends a TypeRelay record that holds one invitation.
func AppendInvite(b []byte, to game.ID, wanted bool) []byte {
	b, start := Begin(b, TypeRelay)
	return End(append(AppendID(b, to), byte(TypeInvite), 1, bit(wanted, 1)), start)
}
