package udp

import (
	"hash/maphash"
	"net/netip"
	"slices"
	"sync"
)

// replyTable remembers at which local address each remote reached a wildcard
// socket. It is a cache of fixed size, so forged sources cannot make it grow; a
// remote that has dropped out is answered from the address the kernel picks.
type replyTable struct {
	mu     sync.Mutex // siblings share a table
	seed   maphash.Seed
	locals []netip.Addr
	// An entry is 24 bits of the remote's hash and 1 + an index into locals.
	// Each set has its newest first.
	sets *[1 << 16][8]uint32
}

func newReplyTable() *replyTable {
	return &replyTable{seed: maphash.MakeSeed(), sets: new([1 << 16][8]uint32)}
}

// locate returns the remote's set and tag, and its place or else the last.
func (t *replyTable) locate(remote netip.AddrPort) (set *[8]uint32, tag uint32, i int) {
	hash := maphash.Comparable(t.seed, struct {
		ip   [16]byte
		port uint16
	}{remote.Addr().As16(), remote.Port()})
	set, tag = &t.sets[uint16(hash)], uint32(hash>>32)&^0xFF
	for i < len(set)-1 && set[i]&^0xFF != tag {
		i++
	}
	return set, tag, i
}

func (t *replyTable) note(remote netip.AddrPort, local netip.Addr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	index := slices.Index(t.locals, local)
	if index < 0 {
		if len(t.locals) == 0xFF {
			return
		}
		index, t.locals = len(t.locals), append(t.locals, local)
	}
	set, tag, i := t.locate(remote)
	copy(set[1:i+1], set[:i])
	set[0] = tag | uint32(index+1)
}

func (t *replyTable) find(remote netip.AddrPort) (netip.Addr, bool) {
	if t == nil {
		return netip.Addr{}, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	set, tag, i := t.locate(remote)
	if set[i]&^0xFF != tag || set[i]&0xFF == 0 {
		return netip.Addr{}, false
	}
	return t.locals[set[i]&0xFF-1], true
}
