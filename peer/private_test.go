package peer_test

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// A neighbour with IPv6 is told more addresses than any other viewer.
func TestPrivateAddressesAreInNoPacket(t *testing.T) {
	for _, private := range []bool{false, true} {
		w := simtest.New(t, simtest.Config{})
		home := w.NewRouter(simnet.PortRestricted)
		dualStack := func() *simnet.Host {
			return home.NewHost(simnet.HostConfig{Addrs: []netip.AddrPort{w.NewAddr6()}})
		}
		viewer := w.JoinOn(dualStack(), peer.Config{}, predict.Vec3{})
		w.Run(time.Second)

		var told []byte
		seenAt := viewer.Stats().Public
		w.Drop(func(p simnet.Packet) bool {
			if p.Sender != w.ServerHost || p.To != seenAt {
				return false
			}
			plain, err := viewer.Decrypt(p.Data)
			if told = append(told, plain...); err != nil {
				t.Error(err)
			}
			return true
		})
		h := dualStack()
		w.JoinOn(h, peer.Config{Private: private}, predict.Vec3{X: 1})
		w.Run(1500 * time.Millisecond)
		for _, addr := range []netip.Addr{home.Public(), h.Addrs()[0].Addr(), h.Addrs()[1].Addr()} {
			if shown := bytes.Contains(told, addr.AsSlice()); shown == private {
				t.Errorf("private %v, but %v shown %v", private, addr, shown)
			}
		}
	}
}
