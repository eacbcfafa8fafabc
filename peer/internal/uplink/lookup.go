package uplink

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
)

const lookupLimit = 5 * time.Second

// ResolveServers is Resolve for the hosts of a join URL. A network that drops UDP may drop
// DNS too, and leave names to its proxy, so WebSockets do not wait long for the answer.
func ResolveServers(ctx context.Context, h host.Host, url keys.URL) ([]netip.AddrPort, error) {
	if len(url.Web) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, joinHeadStart)
		defer cancel()
	}
	return Resolve(ctx, h, url.Hosts)
}

// Resolve looks up every HOST:PORT. It returns what it found as well as any errors.
func Resolve(ctx context.Context, h host.Host, names []string) (all []netip.AddrPort, err error) {
	for _, name := range names {
		addrs, e := h.Resolve(ctx, name)
		if e != nil {
			err = errors.Join(err, fmt.Errorf("looking up %s: %w", name, e))
		}
		all = append(all, addrs...)
	}
	return all, err
}

// lookup finds the URL's hosts again while the server is lost: it may have come
// back at another address, or we may be on a network with other answers.
type lookup struct {
	result chan []netip.AddrPort // nil while none is under way
	cancel context.CancelFunc
}

func (k *lookup) start(h host.Host, names []string, inline bool) {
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
		found, _ := Resolve(ctx, h, names) // With no answer, the old addresses stand.
		result <- found
	}
	if inline {
		run()
	} else {
		go run()
	}
}

// take returns what a finished lookup has found.
func (k *lookup) take() (found []netip.AddrPort) {
	select {
	case found = <-k.result:
		k.result = nil
	default:
	}
	return found
}

func (k *lookup) stop() {
	if k.result != nil {
		k.cancel()
	}
}
