package punch

import (
	"encoding/binary"
	"net/netip"

	"github.com/throngnet/throng/internal/flat"
)

// addrIndex finds a link by its remote address. It must be given only verified
// addresses, so that no player can claim another's.
type addrIndex struct {
	by4 flat.Map[uint64, Slot]
	by6 map[netip.AddrPort]Slot
}

func (x *addrIndex) get(addr netip.AddrPort) (Slot, bool) {
	if addr.Addr().Is4() {
		return x.by4.Get(key4(addr))
	}
	slot, ok := x.by6[addr]
	return slot, ok
}

func key4(addr netip.AddrPort) uint64 {
	ip := addr.Addr().As4()
	return uint64(binary.BigEndian.Uint32(ip[:]))<<16 | uint64(addr.Port())
}

func (x *addrIndex) put(addr netip.AddrPort, slot Slot) {
	if addr.Addr().Is4() {
		x.by4.Put(key4(addr), slot)
	} else {
		x.by6[addr] = slot
	}
}

// release removes addr, unless another link has taken it since.
func (x *addrIndex) release(addr netip.AddrPort, slot Slot) {
	if owner, ok := x.get(addr); !ok || owner != slot {
		return
	}
	if addr.Addr().Is4() {
		x.by4.Delete(key4(addr))
	} else {
		delete(x.by6, addr)
	}
}
