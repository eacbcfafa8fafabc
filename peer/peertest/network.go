package peertest

import (
	"net/netip"
	"net/url"
	"runtime"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/udp"
)

// network is where a swarm runs. Its time starts at zero.
type network interface {
	now() time.Duration
	// advance lets the hosts run until t.
	advance(t time.Duration)
	serverHost() (host.Host, error)
	peerHost(seat int) (host.Host, error)
	// missed is the share of their rounds that peers lost since the last call.
	missed() float64
	close()
}

// maxWorkers is where more goroutines stop helping a swarm.
const maxWorkers = 8

// loopback gives each peer a UDP socket, in real time.
type loopback struct {
	pool   *udp.Pool
	start  time.Duration
	listen string
}

// roundRate is how often each socket is read and written. The system calls of 511
// sockets at 64 Hz, with the peers' own work, would leave two cores no slack. At
// 48 Hz the same datagrams go in larger batches.
func roundRate(players int) int {
	if players > 256 {
		return 48
	}
	return 64
}

func newLoopback(players int, serverURL string) *loopback {
	l := &loopback{
		pool:   udp.NewPool(udp.PoolOptions{Workers: min(runtime.GOMAXPROCS(0), maxWorkers), Rate: roundRate(players)}),
		start:  udp.Now(),
		listen: "127.0.0.1:0",
	}
	if u, err := url.Parse(serverURL); err == nil && serverURL != "" {
		if addr, _ := netip.ParseAddr(u.Hostname()); !addr.Is4() || !addr.IsLoopback() {
			l.listen = ":0"
		}
	}
	return l
}

func (l *loopback) now() time.Duration              { return udp.Now() - l.start }
func (l *loopback) advance(t time.Duration)         { time.Sleep(t - l.now()) }
func (l *loopback) serverHost() (host.Host, error)  { return udp.Listen(l.listen, udp.ForServer) }
func (l *loopback) peerHost(int) (host.Host, error) { return l.pool.Listen(l.listen) }
func (l *loopback) close()                          { l.pool.Close() }

func (l *loopback) missed() float64 {
	s := l.pool.TakeStats()
	return float64(s.Skipped) / float64(max(s.Rounds+s.Skipped, 1))
}

// simulated runs in virtual time, or no faster than real time if it is paced.
type simulated struct {
	net        *simnet.Network
	conditions Conditions
	paced      bool
	zero       time.Time // the real time at which virtual time would have begun
}

func newSimulated(seed uint64, c Conditions, workers int) *simulated {
	return &simulated{net: simnet.New(simnet.Config{Seed: seed, Link: c.link(), Workers: workers}), conditions: c}
}

func (s *simulated) now() time.Duration { return s.net.Now() }
func (s *simulated) missed() float64    { return 0 }
func (s *simulated) close()             {}

func (s *simulated) advance(t time.Duration) {
	s.net.Run(t - s.net.Now())
	if !s.paced {
		return
	}
	if early := time.Until(s.zero.Add(t)); early > 0 {
		time.Sleep(early)
	} else if early < -100*time.Millisecond {
		s.zero = s.zero.Add(-early) // do not race to catch up
	}
}

func (s *simulated) serverHost() (host.Host, error) {
	return s.net.NewHost(simnet.HostConfig{Coalesce: udp.ForServer.Coalesce}), nil
}

func (s *simulated) peerHost(seat int) (host.Host, error) {
	return s.hostBehind(&s.conditions, seat), nil
}

// hostBehind makes a peer's host, behind the router that c gives its seat, if any.
func (s *simulated) hostBehind(c *Conditions, seat int) *simnet.Host {
	cfg := simnet.HostConfig{Coalesce: time.Second / 64} // one tick, as in a pool of real sockets
	if !c.NAT {
		return s.net.NewHost(cfg)
	}
	// Spreading the hard ones evenly gives the exact share at any size.
	kind, share := simnet.PortRestricted, c.HardNAT
	if int(float64(seat+1)*share+0.5) > int(float64(seat)*share+0.5) {
		kind = simnet.Symmetric
	}
	return s.net.NewHostBehind(kind, cfg)
}
