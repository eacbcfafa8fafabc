package wire

// These tell an entity's removal from its leaving the view. Their bodies are
// package entity's.
const (
	TypeRemovals Type = 112 // just before a TypeEntities record from the server
	TypeRemoved  Type = 51  // just before a TypeKeyframe record
)
