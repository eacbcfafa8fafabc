package peer

import (
	"slices"
)

// Decrypt opens a packet that the server sent to p, which must not get it too.
func (p *Peer) Decrypt(packet []byte) ([]byte, error) {
	opened, err := p.engine.uplink.Session().Open(slices.Clone(packet))
	return opened.Payload, err
}
