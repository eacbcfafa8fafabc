package wire

// Records in a control batch that the first release does not have. The server sends
// them only to a peer whose hello is Compact, and the peer only after a TypeTakesAppends.
const (
	TypeFieldChanges Type = 61
	TypeRosterFields Type = 62
	TypeTakesAppends Type = 63
	TypeAppend       Type = 71
)
