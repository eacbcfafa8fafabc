package rendezvous

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/logqueue"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/stream"
	"github.com/throngnet/throng/internal/udp"
	"github.com/throngnet/throng/internal/web"
	"github.com/throngnet/throng/rendezvous/internal/hook"
)

// Server is a rendezvous server. Its methods are safe from any goroutine, and all but
// [Server.Close] and [Server.Shutdown] also work from inside a hook.
type Server struct {
	log   *logqueue.Handler
	guard *hook.Guard // locks shard; the host's own locks come after it
	shard shard

	addr        netip.AddrPort
	host        host.Host
	clusterAddr string
	streams     *stream.Mux
	web         *web.Handler
	webURL      string
	detached    bool
	started     chan struct{} // closed once the node has caught up with its cluster, or is stopping
	hasStarted  func()
	closers     []func() error // in the order of opening
	closeOnce   sync.Once
	closeErr    error
}

// Listen starts a server. ctx bounds the starting only.
func Listen(ctx context.Context, cfg Config) (*Server, error) {
	s, env := &Server{started: make(chan struct{})}, host.From(ctx)
	s.startLog(&cfg, env)
	defer s.log.Flush(logPatience)
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	cfg.guardHooks(s.guard)
	s.shard.borrowed, s.hasStarted = env.Host != nil, sync.OnceFunc(func() { close(s.started) })
	if env.Host == nil {
		h, err := udp.Listen(cfg.Listen, udp.ForServer)
		if err != nil {
			return nil, fmt.Errorf("opening a UDP socket: %w", err)
		}
		if want := udp.ForServer.Buffer / 4; h.Buffer() < want {
			cfg.Logger.Warn("the socket's receive buffer is small, so bursts from thousands of players may be lost; on Linux, raise net.core.rmem_max",
				"granted", h.Buffer(), "wanted", want)
		}
		env.Host = h
	}
	s.streams = stream.NewMux(env.Host)
	s.closers, s.addr = []func() error{s.streams.Close, env.Host.Close}, reachable(env.Host.Addrs())
	s.host, s.detached, s.shard.cfg = env.Host, env.Detached, cfg
	if err := s.start(ctx, env); err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, env host.Env) (err error) {
	cfg := &s.shard.cfg
	if cfg.KeyFile != "" {
		s.shard.key, err = keys.LoadOrCreateServer(cfg.KeyFile, s.host.Rand())
	} else {
		s.shard.key, err = keys.NewServer(s.host.Rand())
	}
	if err != nil {
		return err
	}
	var seed [32]byte
	if _, err := io.ReadFull(s.host.Rand(), seed[:]); err != nil {
		return fmt.Errorf("drawing random bytes: %w", err)
	}
	var stunPort uint16
	if cfg.STUNPort >= 0 { // The spare STUN ports tell players their kind of NAT.
		spares, err := punch.OpenSpares(s.host, uint16(cfg.STUNPort))
		if err != nil {
			return err
		}
		stunPort, s.closers = spares.Port, append(s.closers, spares.Close)
	}
	if err := s.shard.init(env, s.guard, rand.NewChaCha8(seed), stunPort); err != nil {
		return err
	}
	if err := s.startWeb(ctx); err != nil {
		return err
	}
	for _, l := range s.shard.lanes.all {
		l.Blocked = s.streams.Blocked
	}
	s.shard.cluster.AdvertiseWeb(s.webURL)
	if cfg.Cluster.Listen != "" {
		if err := s.joinCluster(ctx); err != nil {
			return err
		}
	}
	s.host.Start(s.streams.Wrap((*node)(s)))
	return nil
}

// reachable picks the address that the most players can use: IPv4 before IPv6,
// and loopback last.
func reachable(addrs []netip.AddrPort) (best netip.AddrPort) {
	score := func(a netip.Addr) int {
		switch {
		case !a.IsValid():
			return 0
		case a.IsLoopback() && a.Is6():
			return 1
		case a.IsLoopback():
			return 2
		case a.Is6():
			return 3
		case a.IsPrivate():
			return 4
		}
		return 5
	}
	for _, a := range addrs {
		if score(a.Addr()) > score(best.Addr()) {
			best = a
		}
	}
	return best
}

// Addr returns an address at which the server listens. Where it listens on
// several, this is the one that the most players can reach.
func (s *Server) Addr() netip.AddrPort { return s.addr }

// URL returns the join URL of a room, or of [DefaultRoom] for an empty name. A
// room opens when its first player joins, or by [Server.Open]. A name is up to 64 bytes of UTF-8 with
// no control characters; the URL of any other makes peer.Join say what is wrong.
// Names that differ only in the white space around them, or in how their accents
// are composed, are one room, whose name is trimmed and in Unicode's form NFC.
func (s *Server) URL(room string) string {
	at := cmp.Or(s.shard.cfg.Advertise, s.addr.String())
	url := keys.URL{Hosts: []string{at}, Room: roomName(room), Key: s.shard.key.Public()}
	if s.webURL != "" {
		url.Web = []string{s.webURL}
	}
	return url.String()
}

// Close stops the server at once. Its players are told to connect again, which
// they keep trying while they play on over their direct links. Waiting messages
// get one try and go to [Hooks.Unconfirmed]; [Server.Shutdown] delivers them.
// Called from inside a hook, Close returns an error and does nothing: use
// "go server.Close()" there.
func (s *Server) Close() error {
	if err := s.checkOutsideHook("Close"); err != nil {
		return err
	}
	s.closeOnce.Do(func() {
		s.hasStarted()
		s.lock().close()
		s.unlock()
		s.closeErr = s.release()
		s.log.Flush(logPatience)
	})
	return s.closeErr
}

// checkOutsideHook is for the methods that wait for the server's loop, which a hook holds up.
func (s *Server) checkOutsideHook(method string) error {
	if !s.guard.Inside() {
		return nil
	}
	err := invalidf(method, "it was called from a hook, and would wait for that hook; start it with a go statement")
	s.shard.cfg.Logger.Error("the server goes on", "error", err)
	return err
}

func (s *Server) release() (err error) {
	for i := len(s.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, s.closers[i]())
	}
	return err
}

// lock gives a method the shard, brought up to the present. For a hook, time stands still.
func (s *Server) lock() *shard {
	if nested := s.guard.Lock(); !nested {
		s.shard.pace.Now = max(s.shard.pace.Now, s.host.Now())
	}
	return &s.shard
}

// unlock has the shard stepped, since what was done may have made work for it.
func (s *Server) unlock() {
	s.guard.Unlock()
	s.host.Wake()
}

// node is the face that a Server shows to its host.
type node Server

// simulatedPatience is how long, in real time, a simulated clock stands still for Authorize.
const simulatedPatience = 500 * time.Millisecond

func (n *node) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	next, took := n.step(now, in, out)
	if a := n.shard.authorizer; a != nil {
		var patience time.Duration
		if n.shard.borrowed && took == 0 { // Only a simulated clock stands still during a step.
			patience = simulatedPatience
		}
		a.Settle(patience)
	}
	return next
}

func (n *node) step(now time.Duration, in []host.Datagram, out *host.Outbox) (next, took time.Duration) {
	n.guard.Lock()
	defer n.guard.Unlock()
	began := n.host.Now()
	next = n.shard.step(now, in, out)
	took = n.host.Now() - began
	if n.shard.busy += took; n.shard.cluster.Ready() || n.shard.drain.begun {
		n.hasStarted()
	}
	return next, took
}

func (n *node) Sent(time.Duration) {}
