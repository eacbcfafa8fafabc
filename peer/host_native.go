//go:build !js

package peer

import (
	"fmt"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/udp"
)

const haveUDP = true

func openHost(cfg *Config) (host.Host, error) {
	h, err := udp.Listen(cfg.Listen, udp.ForPeer)
	if err != nil {
		return nil, fmt.Errorf("opening a UDP socket: %w", err)
	}
	return h, nil
}
