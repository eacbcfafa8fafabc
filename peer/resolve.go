package peer

import (
	"context"
	"net/netip"
	"slices"
	"time"
)

const lookupLimit = 5 * time.Second

// lookup finds the URL's hosts again while the server is lost: it may have come
// back at another address, or we may be on a network with other answers.
type lookup struct {
	inline bool // the host is the harness's, and must repeat exactly
	result chan []netip.AddrPort
	cancel context.CancelFunc
}

func (c *core) startLookup() {
	k, names, h := &c.uplink.lookup, c.origin.url.Hosts, c.host
	named := slices.ContainsFunc(names, func(name string) bool {
		_, err := netip.ParseAddrPort(name)
		return err != nil
	})
	if !named || k.result != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupLimit)
	result := make(chan []netip.AddrPort, 1)
	k.result, k.cancel = result, cancel
	run := func() {
		defer cancel()
		found, _ := resolve(ctx, h, names) // with no answer, the old addresses stand
		result <- found
	}
	if k.inline {
		run()
	} else {
		go run()
	}
}

// takeLookup adopts the addresses that a finished lookup has found.
func (c *core) takeLookup() {
	u := &c.uplink
	select {
	case found := <-u.lookup.result:
		if u.lookup.result = nil; len(found) > 0 {
			nodes := slices.DeleteFunc(u.servers, func(a netip.AddrPort) bool { return slices.Contains(c.origin.servers, a) })
			c.origin.servers = found
			c.learnServers(nodes)
		}
	default:
	}
}

// stop ends a lookup that is under way.
func (k *lookup) stop() {
	if k.result != nil {
		k.cancel()
	}
}
