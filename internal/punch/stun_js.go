package punch

import "net/netip"

// stunClient is left out of a browser, which has no UDP to send STUN on. The STUN
// library would bring TLS and DTLS with it, which would add a tenth to the download.
type stunClient struct{}

func (*stunClient) request([]byte, transactionID, bool) []byte { return nil }

func (*stunClient) answer([]byte) (id transactionID, seen netip.AddrPort, nextPort uint16, ok bool) {
	return id, seen, 0, false
}
