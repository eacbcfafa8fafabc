package uplink

import (
	"cmp"

	"github.com/throngnet/throng/internal/secure"
)

// maxDoubts is how many more rounds a player waits for silent nodes, which may be
// restarting, when all that answer are misfits.
const maxDoubts = 2

// transient reports whether a refusal may not hold a moment later, or on another node.
func transient(code secure.Code) bool {
	switch code {
	case secure.CodeServerFull, secure.CodeRoomFull, secure.CodeTooManyRooms, secure.CodeAddressLimit, secure.CodeDraining:
		return true
	default:
		return code >= secure.FirstTransient
	}
}

// misfit reports whether a refusal comes of one node's own key, release, settings or
// clock. That node will keep to it, but another may take the player.
func misfit(code secure.Code) bool {
	switch code {
	case secure.CodeWrongKey, secure.CodeVersion, secure.CodeGameVersion, secure.CodeBadHello,
		secure.CodeTokenMissing, secure.CodeTokenInvalid, secure.CodeTokenExpired:
		return true
	default:
		return false
	}
}

// pending reports whether a dial may yet be answered. A WebSocket that has not been opened
// does not count, as it would lead to the same servers.
func (k dial) pending() bool { return k.refusal == nil && (k.url == "" || k.server.Reliable()) }

// verdict returns the refusal for which a player should give up after a round, or nil.
// Sure is false if a node that was silent might still take a player who has joined.
func verdict(dials []dial, joined bool) (refusal *secure.Refusal, sure bool) {
	var passing, hopeful *secure.Refusal
	silent, deciding := false, false
	for _, k := range dials {
		switch r := k.refusal; {
		case r == nil:
			silent, deciding = silent || k.pending(), deciding || k.handshake.Answered()
		case misfit(r.Code):
			refusal = cmp.Or(refusal, r)
		case !transient(r.Code):
			return r, true // It is about the player, and holds on every node.
		case r.Code == secure.CodeDraining:
			passing = r
		default:
			hopeful = cmp.Or(hopeful, r)
		}
	}
	switch {
	case deciding && refusal != nil, joined && hopeful != nil:
		return nil, false
	case !joined:
		return cmp.Or(hopeful, refusal, passing), true
	}
	return refusal, !silent
}
