package peer

import (
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/web"
)

const haveUDP = false

func openHost(*Config) (host.Host, error) { return web.NewHost(), nil }
