package wire

import "encoding/binary"

// TypeConversation is a record in a control batch from the server.
const TypeConversation Type = 80

// Conversation names a server's stream of messages with one player. It lasts
// through reconnections for as long as that process holds the player.
type Conversation uint64

// Append appends the record.
func (c Conversation) Append(b []byte) []byte {
	return binary.BigEndian.AppendUint64(append(b, byte(TypeConversation), 8), uint64(c))
}

// Conversation takes a Conversation's body.
func (r *Reader) Conversation() Conversation { return Conversation(r.uint(8)) }
