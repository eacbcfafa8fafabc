package rendezvous

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/logqueue"
	"github.com/throngnet/throng/rendezvous/internal/hook"
)

// logPatience is how long Listen and Close wait for the log to catch up.
const logPatience = 500 * time.Millisecond

// startLog puts a queue before the game's logger, and makes the guard that reports to it.
func (s *Server) startLog(cfg *Config, env host.Env) {
	// A fault in a hook is reported even by a server that keeps no log.
	log := cmp.Or(cfg.Logger, slog.Default())
	s.log = logqueue.New(log.Handler(), logqueue.ServerBacklog)
	if env.Host == nil { // A harness has its log at once, and on its own goroutine.
		log = slog.New(s.log)
	}
	if s.guard = hook.NewGuard(log); cfg.Logger != nil {
		cfg.Logger = log
	}
}
