package uplink

import (
	"context"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
)

// slowDNS answers after ten seconds.
type slowDNS struct{ host.Host }

func (slowDNS) Resolve(ctx context.Context, _ string) ([]netip.AddrPort, error) {
	select {
	case <-time.After(10 * time.Second):
		return make([]netip.AddrPort, 1), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestOnlyAPeerWithNoWebSocketWaitsForSlowDNS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		url := keys.URL{Hosts: []string{"server:1"}}
		if found, err := ResolveServers(t.Context(), slowDNS{}, url); len(found) != 1 {
			t.Errorf("got %v", err)
		}
		url.Web = []string{"ws://server/"}
		began := time.Now()
		if _, err := ResolveServers(t.Context(), slowDNS{}, url); time.Since(began) > 2*time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
