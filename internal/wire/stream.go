package wire

import "encoding/binary"

// TypeStreamID is a record in a control batch from the server.
const TypeStreamID Type = 80

// StreamID names the stream of messages between a server and one player. It stays the same
// across reconnections for as long as that server process keeps the player.
type StreamID uint64

// Append appends the record.
func (c StreamID) Append(b []byte) []byte {
	return binary.BigEndian.AppendUint64(append(b, byte(TypeStreamID), 8), uint64(c))
}

// StreamID takes a StreamID's body.
func (r *Reader) StreamID() StreamID { return StreamID(r.Uint(8)) }
