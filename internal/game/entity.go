package game

// EntityKind is the game's own number for what an entity is.
type EntityKind uint16
