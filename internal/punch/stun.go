//go:build !js

package punch

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/pion/stun/v2"
)

// RFC 5780's tests need a server with two IP addresses, which few have. Ours
// need only more ports. Standard clients and servers skip both attributes.
const (
	attrNextPort stun.AttrType = 0xC7A0 // in an answer: the port to test next
	attrFromNext stun.AttrType = 0xC7A1 // in a request: answer from that port
)

// STUNServer answers binding requests. The zero value is ready.
type STUNServer struct {
	// NextPort is [Spares.Port], or zero.
	NextPort uint16

	in, out stun.Message
}

// Answer appends to dst the answer to a request that came from from. It returns
// nil for anything but a binding request. An answer has at most 60 bytes.
func (s *STUNServer) Answer(dst, request []byte, from netip.AddrPort) []byte {
	if !decode(&s.in, request) || s.in.Type != stun.BindingRequest {
		return nil
	}
	m := &s.out
	m.Reset()
	m.Type, m.TransactionID = stun.BindingSuccess, s.in.TransactionID
	m.WriteHeader()
	var buf [4 + 16]byte
	if unknown := s.appendUnknown(buf[:0]); len(unknown) > 0 {
		m.SetType(stun.BindingError)
		m.Add(stun.AttrErrorCode, []byte{0, 0, 4, 20})
		m.Add(stun.AttrUnknownAttributes, unknown)
	} else {
		m.Add(stun.AttrXORMappedAddress, xorAddress(&buf, from, m.Raw))
		if s.NextPort != 0 {
			m.Add(attrNextPort, binary.BigEndian.AppendUint16(buf[:0], s.NextPort))
		}
	}
	if s.in.Contains(stun.AttrFingerprint) && stun.Fingerprint.AddTo(m) != nil {
		return nil
	}
	return append(dst, m.Raw...)
}

// appendUnknown lists, as far as b's capacity allows, the request's attributes that
// the server is required to understand and does not (RFC 8489, section 6.3.1).
func (s *STUNServer) appendUnknown(b []byte) []byte {
	for _, a := range s.in.Attributes {
		if a.Type == stun.AttrMessageIntegrity || a.Type == stun.AttrMessageIntegritySHA256 {
			break // What follows these must be ignored.
		}
		if !understood(a) && len(b) < cap(b) {
			b = binary.BigEndian.AppendUint16(b, a.Type.Value())
		}
	}
	return b
}

func understood(a stun.RawAttribute) bool {
	switch a.Type {
	case stun.AttrMappedAddress, stun.AttrUsername, stun.AttrErrorCode, stun.AttrUnknownAttributes, stun.AttrRealm,
		stun.AttrNonce, stun.AttrPasswordAlgorithm, stun.AttrUserhash, stun.AttrXORMappedAddress:
		return true // The RFC's own attributes are ignored where they have no use.
	case stun.AttrChangeRequest:
		// A plain answer to a request for another address would tell the client that its NAT is open.
		return len(a.Value) == 4 && a.Value[3] == 0
	}
	return a.Type.Optional()
}

// xorAddress is XOR-MAPPED-ADDRESS without the library's allocations, which a
// flood of requests would turn into garbage.
func xorAddress(buf *[20]byte, ap netip.AddrPort, header []byte) []byte {
	ip16 := ap.Addr().As16()
	ip, family := ip16[:], byte(2)
	if ap.Addr().Is4() {
		ip, family = ip16[12:], 1
	}
	buf[1] = family
	binary.BigEndian.PutUint16(buf[2:], ap.Port()^binary.BigEndian.Uint16(header[4:]))
	for i, b := range ip {
		buf[4+i] = b ^ header[4+i]
	}
	return buf[:4+len(ip)]
}

// decode parses b in place. It checks the header first, so that junk does not make the
// library allocate an error.
func decode(m *stun.Message, b []byte) bool {
	if !stun.IsMessage(b) || len(b) != 20+int(binary.BigEndian.Uint16(b[2:])) {
		return false
	}
	m.Raw = b
	if m.Decode() != nil {
		return false
	}
	// A fingerprint is optional, but must be right, and last.
	i := slices.IndexFunc(m.Attributes, func(a stun.RawAttribute) bool { return a.Type == stun.AttrFingerprint })
	return i < 0 || i == len(m.Attributes)-1 && stun.Fingerprint.Check(m) == nil
}

func mappedAddress(m *stun.Message) (netip.AddrPort, bool) {
	// GetFrom panics on a short attribute.
	attr, _ := m.Attributes.Get(stun.AttrXORMappedAddress)
	if v := attr.Value; (len(v) != 8 || v[1] != 1) && (len(v) != 20 || v[1] != 2) {
		return netip.AddrPort{}, false
	}
	var x stun.XORMappedAddress
	if x.GetFrom(m) != nil {
		return netip.AddrPort{}, false
	}
	ip, ok := netip.AddrFromSlice(x.IP)
	return netip.AddrPortFrom(ip.Unmap(), uint16(x.Port)), ok
}

// stunClient writes binding requests and reads their answers. The zero value is ready.
type stunClient struct{ msg stun.Message }

// request builds one in buf. FromNext asks for the answer from the server's next port.
func (c *stunClient) request(buf []byte, id transactionID, fromNext bool) []byte {
	m := &c.msg
	*m = stun.Message{Raw: buf[:0], Attributes: m.Attributes[:0], Type: stun.BindingRequest, TransactionID: id}
	m.WriteHeader()
	if fromNext {
		m.Add(attrFromNext, nil)
	}
	return m.Raw
}

func (c *stunClient) answer(b []byte) (id transactionID, seen netip.AddrPort, nextPort uint16, ok bool) {
	m := &c.msg
	if !decode(m, b) || m.Type != stun.BindingSuccess {
		return id, seen, 0, false
	}
	if attr, _ := m.Attributes.Get(attrNextPort); len(attr.Value) == 2 {
		nextPort = binary.BigEndian.Uint16(attr.Value)
	}
	seen, ok = mappedAddress(m)
	return m.TransactionID, seen, nextPort, ok
}
