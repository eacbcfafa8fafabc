// Package uplink is a peer's connection to a server: dialling and fail-over, the
// readings of the room clock, the pace of reports, and the reliable control stream.
// What the records say about the game is left to a [Handler] and a [Payload].
//
//	dialling → welcomed → connected ⇄ silent, and dialling again
package uplink

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/rtt"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/socket"
)

// ErrUnreachable means that no server answered.
var ErrUnreachable = errors.New("server unreachable")

const (
	// serverSilence is three missed heartbeats.
	serverSilence = 3*wire.Heartbeat + 400*time.Millisecond
	// joinSilence is how long a join waits for any answer, and joinLimit how long for
	// a server that is there but slow, beyond the round trips of the path.
	joinSilence = 5 * time.Second
	joinLimit   = 20 * time.Second
	// joinTrips is how many round trips a join takes: cookie, welcome and settings.
	joinTrips = 3
)

// Handler hears what happens on the uplink.
type Handler interface {
	// Dialling names the server that a join tries first.
	Dialling(server netip.AddrPort)
	// Welcomed begins a connection, on which the server knows of nothing that it
	// has said before.
	Welcomed(server host.Endpoint)
	// ClockRead follows each reading of the room clock. After a step back, all that
	// was sealed or dated by the old time must be given up.
	ClockRead(steppedBack bool)
	// Record takes an unreliable record that is not the uplink's own.
	Record(t wire.Type, body []byte) error
	// Batch takes the next control batch.
	Batch(records []byte)
	// ReadyToMove is asked while the server is draining.
	ReadyToMove() bool
}

// Config is what an uplink needs.
type Config struct {
	Clock   *clock.Clock
	Socket  *socket.Socket
	Events  *events.Queue
	Pool    *reliable.Pool
	Handler Handler
	Payload Payload
	Dial    DialConfig
	// Refused makes the error for a refusal. Joined says that the player was in the room.
	Refused func(code secure.Code, text string, joined bool) error
}

// Uplink is the peer's tie to the servers, across connections.
type Uplink struct {
	cfg    Config
	dialer dialer
	conn   *connection // nil until the first welcome
	sender
	probes   probes
	lastDial dial // the one that gave conn

	began             time.Duration
	joined, connected bool
	err               error

	observed netip.AddrPort
	rtt      rtt.Estimator
	loss     float64
}

// New returns an uplink that dials at its first tick.
func New(cfg Config) *Uplink {
	return &Uplink{cfg: cfg, dialer: newDialer(cfg.Dial, cfg.Clock, cfg.Socket), began: cfg.Clock.Now()}
}

// Began is when the join began.
func (u *Uplink) Began() time.Duration { return u.began }

// OnStream reports whether the connection is a WebSocket.
func (u *Uplink) OnStream() bool { return u.conn != nil && u.conn.server.Reliable() }

// Joined reports whether a server has ever taken the player in.
func (u *Uplink) Joined() bool { return u.joined }

// Connected is false while the server is silent.
func (u *Uplink) Connected() bool { return u.connected }

// Err is why the uplink has stopped for good, or nil.
func (u *Uplink) Err() error { return u.err }

// Session is the keys of the present connection, for tests that read the wire.
func (u *Uplink) Session() *secure.Session { return u.conn.session }

// Observed is the peer's address as the server sees it.
func (u *Uplink) Observed() netip.AddrPort { return u.observed }

// Path is the round trip to the server, and the share of our packets that it loses.
func (u *Uplink) Path() (time.Duration, float64) { return u.rtt.Smoothed(), u.loss }

// Unreachable is the error of a join that ends now.
func (u *Uplink) Unreachable() error {
	hosts := strings.Join(u.cfg.Dial.URL.Hosts, " or ")
	if web := u.cfg.Dial.URL.Web; len(web) > 0 && !u.dialer.answered {
		why := cmp.Or(u.cfg.Dial.Streams.Err(), errors.New("no answer"))
		if u.cfg.Dial.NoUDP {
			return fmt.Errorf("%w: %s: %w", ErrUnreachable, strings.Join(web, " or "), why)
		}
		if refused := u.sendFailure(); refused != nil {
			why = fmt.Errorf("%w; %w", why, refused)
		}
		return fmt.Errorf("%w: no answer from %s by UDP; and from %s: %w", ErrUnreachable, hosts, strings.Join(web, " or "), why)
	}
	if u.dialer.answered {
		return fmt.Errorf("%w: %s answered, but did not finish taking the player in; it is busy, or the path is slow or lossy", ErrUnreachable, hosts)
	}
	if refused := u.sendFailure(); refused != nil {
		return fmt.Errorf("%w: no answer from %s; %w", ErrUnreachable, hosts, refused)
	}
	return fmt.Errorf("%w: no answer from %s; check the address, and that UDP can pass", ErrUnreachable, hosts)
}

// sendFailure says why datagrams have not left this machine, or is nil if they all have.
func (u *Uplink) sendFailure() error {
	s := u.cfg.Dial.Host.SocketStats()
	if s.SendErrors == 0 {
		return nil
	}
	return fmt.Errorf("this machine refused to send %d of %d datagrams, so check its firewall and its network: %w",
		s.SendErrors, u.cfg.Socket.Up().Packets, s.LastSendError)
}

// Stop ends the uplink for good. The first reason stands.
func (u *Uplink) Stop(err error) {
	u.err, u.connected = cmp.Or(u.err, err), false
	u.dialer.lookup.stop()
}

// Resync says that the peer has forgotten something that the server believes it
// knows. Only a new connection, which describes everything afresh, can mend that.
func (u *Uplink) Resync() { u.conn.stale = true }

// Tick notices a silent server, and dials when that is due.
func (u *Uplink) Tick() {
	d, n, now := &u.dialer, u.conn, u.cfg.Clock.Now()
	if waited := now - u.began; !u.joined && (waited > joinLimit+joinTrips*d.knockTime || waited > joinSilence && !d.answered) {
		u.endRound() // A refusal says more than silence does.
		u.Stop(u.Unreachable())
		return
	}
	if n != nil && now-n.heard > serverSilence {
		u.setConnected(false)
		d.redial(time.Second)
	}
	if n != nil && n.draining && u.cfg.Handler.ReadyToMove() {
		n.ending = true
		d.redial(time.Second)
	}
	if d.roundOver() {
		u.endRound()
	}
	if u.connected && u.OnStream() && !d.cfg.NoUDP && len(d.dials) == 0 && d.startAt == 0 && u.probes.due(now) {
		d.probing, d.startAt = true, now
	}
	if d.roundDue() && u.err == nil {
		if err := d.startRound(u.joined, u.lastDial); err != nil {
			u.Stop(err)
		} else if !u.joined && d.dials[0].url == "" {
			u.cfg.Handler.Dialling(d.dials[0].server.Addr)
		}
	}
	d.send()
}

func (u *Uplink) endRound() {
	if refusal := u.dialer.endRound(u.joined); refusal != nil {
		u.Stop(u.cfg.Refused(refusal.Code, refusal.Text, u.joined))
	}
}

func (u *Uplink) setConnected(connected bool) {
	switch {
	case u.connected == connected:
	case !connected:
		u.cfg.Events.Emit(events.Disconnected, 0)
	case u.joined:
		u.cfg.Events.Emit(events.Reconnected, 0)
	}
	u.connected, u.joined = connected, u.joined || connected
}
