package wire

// These qualify the entity record that follows them. Their bodies are package entity's.
const (
	TypeRemovals Type = 112 // before a TypeEntities record from the server
	TypeRemoved  Type = 51  // before a TypeKeyframe record
	TypeKept     Type = 52  // likewise
)
