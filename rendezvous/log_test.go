package rendezvous_test

import (
	"fmt"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

func TestALoggerThatBlocksHoldsUpNothing(t *testing.T) {
	unread, stalled := io.Pipe()
	defer unread.Close()
	s, err := rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0", Logger: slog.New(slog.NewTextHandler(stalled, nil))})
	noError(t, err)
	const rooms = 5000 // Each logs a line.
	for i := range rooms {
		noError(t, s.Open(fmt.Sprint(i), time.Hour, nil))
	}
	p, err := peer.Join(t.Context(), peer.Config{URL: s.URL(""), Listen: "127.0.0.1:0"})
	noError(t, err)
	if n := s.Stats().LogDropped; n == 0 || n >= rooms {
		t.Errorf("%d lines were dropped", n)
	}
	noError(t, p.Close(), s.Close())
}
