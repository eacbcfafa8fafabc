package wire

import "time"

// MaxSilence is the longest that a busy server leaves a reporting peer without a packet.
// After longer than this, a peer should ping several times a second before it gives the
// server up, since pings are answered at once.
const MaxSilence = 2600 * time.Millisecond

// TypeQuiet is an empty record by which a very busy server says that its next packet, and
// its acknowledgement of lazy control messages, may take up to LongSilence.
const TypeQuiet Type = 111

// LongSilence replaces MaxSilence after a packet with TypeQuiet.
const LongSilence = 5200 * time.Millisecond

// TypePadding is a record on a server connection that means nothing.
const TypePadding Type = 110

// AppendPadding appends n bytes of padding, or none if n is not from 2 to 129.
func AppendPadding(b []byte, n int) []byte {
	if n < 2 || n > 129 {
		return b
	}
	return append(append(b, byte(TypePadding), byte(n-2)), make([]byte, n-2)...)
}
