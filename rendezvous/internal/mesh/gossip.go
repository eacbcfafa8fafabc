package mesh

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	maxInboxBytes = 64 << 20 // messages waiting for Poll
	streamTimeout = 3 * time.Second
	leaveTimeout  = time.Second

	// takesStreams is a bit in the first byte of a node's metadata. The first release has none.
	takesStreams = 1
)

// GossipConfig sets up the real transport.
type GossipConfig struct {
	ID        NodeID
	Secret    [32]byte // for memberlist
	StreamKey [32]byte // the seed of the key that both ends of a stream prove to hold
	Listen    string   // HOST:PORT, for both TCP and UDP
	Advertise string   // HOST:PORT; empty for Listen's, or a private address if that is a wildcard
	Join      []string // HOST:PORT of other nodes; this node's own does no harm
	Logger    *slog.Logger
	Wake      func() // called when Poll has something

	// Tests put these in place of sockets, or pose as the first release.
	network   memberlist.Transport
	connect   func(ctx context.Context, network, addr string) (net.Conn, error)
	noStreams bool
	records   int // in place of maxRecords
}

// Gossip is the real [Transport]. It finds nodes by hashicorp/memberlist, and sends to each
// on a lasting TLS stream.
type Gossip struct {
	cfg     GossipConfig
	list    *memberlist.Memberlist
	sockets *sockets
	tls     *tls.Config
	addr    string
	stop    context.CancelFunc
	ctx     context.Context
	started chan struct{} // closed once list is set, or never will be
	workers sync.WaitGroup
	closed  func() error

	mu         sync.Mutex // never held across a call into memberlist, which calls back
	members    map[NodeID]*member
	lost       map[string]time.Time // addresses to try again, with when they went
	inbox      []Event
	inboxBytes int
}

type member struct {
	sender
	addr string
	stop context.CancelFunc
}

// OpenGossip starts listening, and tries each address in cfg.Join once. It fails
// if all that answer have another key. Those that do not answer are tried for ever.
func OpenGossip(ctx context.Context, cfg GossipConfig) (*Gossip, error) {
	g := &Gossip{cfg: cfg, members: map[NodeID]*member{}, lost: map[string]time.Time{}, started: make(chan struct{})}
	conf, err := g.memberlistConfig(ctx)
	if err != nil {
		return nil, err
	}
	if g.tls, err = newTLSConfig(cfg.StreamKey); err != nil {
		return nil, err
	}
	if err := g.start(conf); err != nil {
		return nil, fmt.Errorf("cluster listener on %s: %w", cfg.Listen, err)
	}
	g.addr = g.list.LocalNode().Address()
	g.closed = sync.OnceValue(g.close)
	err = g.join(ctx, cfg.Join)
	if errors.Is(err, ErrWrongKey) && g.list.NumMembers() == 1 || ctx.Err() != nil {
		g.Close()
		return nil, errors.Join(err, ctx.Err())
	}
	if err != nil {
		cfg.Logger.Warn("some cluster nodes did not answer, and will be tried again", "error", err)
	}
	g.workers.Go(g.rejoin)
	return g, nil
}

// start opens the ports, and starts memberlist on them.
func (g *Gossip) start(conf *memberlist.Config) (err error) {
	g.sockets = &sockets{Transport: g.cfg.network, connect: g.cfg.connect, gossip: make(chan net.Conn), shutDown: make(chan struct{})}
	if g.cfg.network == nil {
		if g.sockets.Transport, err = listen(conf); err != nil {
			return err
		}
		g.sockets.connect = new(net.Dialer).DialContext
	}
	g.ctx, g.stop = context.WithCancel(context.Background())
	g.sockets.ctx, conf.Transport = g.ctx, g.sockets
	g.workers.Go(func() { g.sockets.accept(g.receiveStream) })
	g.list, err = memberlist.Create(conf)
	if close(g.started); err != nil {
		g.stop()
		err = errors.Join(err, g.sockets.Shutdown())
		g.workers.Wait()
	}
	return err
}

func (g *Gossip) memberlistConfig(ctx context.Context) (*memberlist.Config, error) {
	conf := memberlist.DefaultLANConfig()
	conf.Name = g.cfg.ID.String()
	conf.SecretKey = g.cfg.Secret[:]
	conf.Label = "throng"
	conf.Delegate, conf.Events = delegate{g}, delegate{g}
	conf.Logger = log.New(&logWriter{log: g.cfg.Logger}, "", 0)
	conf.TCPTimeout = streamTimeout
	conf.EnableCompression = false // positions do not compress, and trying costs more than sending

	bind, err := resolveOne(ctx, g.cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("cluster listen address: %w", err)
	}
	conf.BindAddr, conf.BindPort, conf.AdvertisePort = bind.Addr().String(), int(bind.Port()), int(bind.Port())
	if g.cfg.Advertise == "" && bind.Addr() == netip.IPv6Unspecified() {
		return nil, fmt.Errorf("a cluster that listens on %s needs an address to advertise", g.cfg.Listen)
	}
	if g.cfg.Advertise != "" {
		public, err := resolveOne(ctx, g.cfg.Advertise)
		if err == nil && (public.Addr().IsUnspecified() || public.Port() == 0 || bind.Port() == 0) {
			err = errors.New("it needs a host and a port, and the listen address a fixed port")
		}
		if err != nil {
			return nil, fmt.Errorf("cluster advertise address %q: %w", g.cfg.Advertise, err)
		}
		conf.AdvertiseAddr, conf.AdvertisePort = public.Addr().String(), int(public.Port())
	}
	return conf, nil
}

// Addr implements [Transport].
func (g *Gossip) Addr() string { return g.addr }

// Send implements [Transport].
func (g *Gossip) Send(to NodeID, message []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m := g.members[to]; m != nil {
		m.send(message)
	}
}

// Reopen implements [Transport].
func (g *Gossip) Reopen(to NodeID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m := g.members[to]; m != nil {
		m.reopen()
	}
}

// Poll implements [Transport].
func (g *Gossip) Poll(_ time.Duration, dst []Event) []Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	dst = append(dst, g.inbox...)
	clear(g.inbox)
	g.inbox, g.inboxBytes = g.inbox[:0], 0
	return dst
}

// Close implements [Transport]. A probe of memberlist's that is under way runs out
// some seconds later.
func (g *Gossip) Close() error { return g.closed() }

func (g *Gossip) close() error {
	// Leave would panic after Shutdown. If it times out, the others find out by probing.
	_ = g.list.Leave(leaveTimeout)
	g.mu.Lock()
	g.stop()
	g.mu.Unlock()
	err := g.list.Shutdown()
	g.workers.Wait()
	return err
}

func (g *Gossip) receiveStream(conn net.Conn) {
	// A node with another key file never gets this far, as memberlist has refused it.
	err := readStream(conn, g.tls, g.receive)
	g.cfg.Logger.Debug("a stream from a node ended", "from", conn.RemoteAddr().String(), "error", err)
}

// receive keeps a message for Poll, and reports whether there was room.
func (g *Gossip) receive(message []byte) bool {
	defer g.cfg.Wake()
	g.mu.Lock()
	defer g.mu.Unlock()
	room := g.inboxBytes+len(message) <= maxInboxBytes
	if room {
		g.inboxBytes += len(message)
		g.inbox = append(g.inbox, Event{Kind: Data, Data: message})
	}
	return room
}

// newSender returns what reaches a node, and whether that is a stream.
func (g *Gossip) newSender(id NodeID, node *memberlist.Node) (sender, bool) {
	log, addr := g.cfg.Logger.With("node", node.Name), node.Address()
	if len(node.Meta) == 0 || node.Meta[0]&takesStreams == 0 || g.cfg.noStreams {
		return &gossipSender{
			list: func() *memberlist.Memberlist { <-g.started; return g.list }, node: *node, log: log,
			datagrams: make(chan []byte, gossipQueue), large: make(chan []byte, gossipQueue),
		}, false
	}
	return &streamSender{
		tls: g.tls, log: log.With("addr", addr), records: cmp.Or(g.cfg.records, maxRecords),
		dial: func(ctx context.Context) (net.Conn, error) { return g.sockets.dial(ctx, addr, streamTimeout) },
		connected: func() {
			defer g.cfg.Wake()
			g.mu.Lock()
			defer g.mu.Unlock()
			g.inbox = append(g.inbox, Event{Kind: Connected, Node: id})
		},
	}, true
}

// drop needs g.mu.
func (g *Gossip) drop(id NodeID) {
	m := g.members[id]
	if m == nil {
		return
	}
	m.stop()
	delete(g.members, id)
	g.remember(m.addr)
	g.inbox = append(g.inbox, Event{Kind: Down, Node: id})
}

// delegate takes memberlist's calls, which must neither block nor call it back.
type delegate struct{ *Gossip }

func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
func (delegate) NotifyUpdate(*memberlist.Node)   {}

func (d delegate) NodeMeta(int) []byte {
	if d.cfg.noStreams {
		return nil
	}
	return []byte{takesStreams}
}

func (d delegate) NotifyMsg(message []byte) { d.receive(bytes.Clone(message)) }

func (d delegate) NotifyJoin(node *memberlist.Node) {
	id, ok := d.other(node)
	if !ok {
		return
	}
	defer d.cfg.Wake()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.members[id] != nil || d.ctx.Err() != nil {
		return
	}
	sender, stream := d.newSender(id, node)
	ctx, stop := context.WithCancel(d.ctx)
	d.members[id] = &member{sender, node.Address(), stop}
	delete(d.lost, node.Address())
	d.inbox = append(d.inbox, Event{Kind: Up, Node: id, Stream: stream})
	d.workers.Go(func() { sender.run(ctx) })
}

func (d delegate) NotifyLeave(node *memberlist.Node) {
	if id, ok := d.other(node); ok {
		defer d.cfg.Wake()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.drop(id)
	}
}

func (d delegate) other(node *memberlist.Node) (NodeID, bool) {
	id, err := strconv.ParseUint(node.Name, 16, 64)
	return NodeID(id), err == nil && NodeID(id) != d.cfg.ID
}

// logWriter passes memberlist's lines to slog. Strangers can cause its errors, so
// only one a second is a warning.
type logWriter struct {
	log  *slog.Logger
	last time.Time // guarded by the log.Logger that calls Write
}

func (w *logWriter) Write(line []byte) (int, error) {
	level := slog.LevelDebug
	tag, text, _ := bytes.Cut(bytes.TrimSpace(line), []byte("] "))
	if (string(tag) == "[ERR" || string(tag) == "[WARN") && time.Since(w.last) >= time.Second {
		level, w.last = slog.LevelWarn, time.Now()
	}
	if wrongKey(string(text)) {
		w.log.Log(context.Background(), level, "refused a node that has another key file", "detail", string(text))
	} else {
		w.log.Log(context.Background(), level, "cluster membership", "detail", string(text))
	}
	return len(line), nil
}

// resolve looks up HOST:PORT with the system's resolver. No host means every IPv4 interface.
func resolve(ctx context.Context, hostport string) ([]netip.AddrPort, error) {
	name, portText, err := net.SplitHostPort(hostport)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("the port of %q is not a number from 0 to 65535", hostport)
	}
	if name == "" {
		name = "0.0.0.0"
	}
	if ip, err := netip.ParseAddr(name); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(ip.Unmap(), uint16(port))}, nil
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addrs[i] = netip.AddrPortFrom(ip.Unmap(), uint16(port))
	}
	return addrs, err
}

// resolveOne prefers IPv4.
func resolveOne(ctx context.Context, hostport string) (netip.AddrPort, error) {
	addrs, err := resolve(ctx, hostport)
	if err != nil {
		return netip.AddrPort{}, err
	}
	for _, addr := range addrs {
		if addr.Addr().Is4() {
			return addr, nil
		}
	}
	return addrs[0], nil
}
