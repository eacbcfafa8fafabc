package mesh

import (
	"bytes"
	"context"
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
	// Smaller messages go as one UDP datagram, with room for memberlist's label
	// and encryption. Larger ones cost a TCP connection each.
	maxDatagramMessage = 1100

	sendQueue     = 64       // messages waiting for one node
	maxInboxBytes = 64 << 20 // messages waiting for Poll
	streamTimeout = 3 * time.Second
	leaveTimeout  = time.Second
)

// GossipConfig sets up the real transport.
type GossipConfig struct {
	ID        NodeID
	Secret    [32]byte
	Listen    string   // HOST:PORT, for both TCP and UDP
	Advertise string   // HOST:PORT; empty for Listen's, or a private address if that is a wildcard
	Join      []string // HOST:PORT of other nodes; this node's own does no harm
	Logger    *slog.Logger
	Wake      func() // called when Poll has something

	network memberlist.Transport // in tests, instead of sockets
}

// Gossip is a [Transport] on encrypted hashicorp/memberlist.
type Gossip struct {
	cfg     GossipConfig
	list    *memberlist.Memberlist
	addr    string
	stop    context.CancelFunc
	ctx     context.Context
	started chan struct{} // closed once list is set
	workers sync.WaitGroup
	closed  func() error

	mu         sync.Mutex // never held across a call into memberlist, which calls back
	members    map[NodeID]*member
	lost       map[string]time.Time // addresses to try again, with when they went
	inbox      []Event
	inboxBytes int
}

type member struct {
	node             memberlist.Node
	datagrams, large chan []byte // apart, so that a slow stream does not hold up acknowledgements
}

// OpenGossip starts listening, and tries each address in cfg.Join once. It fails
// if all that answer have another key. Those that do not answer are tried for ever.
func OpenGossip(ctx context.Context, cfg GossipConfig) (*Gossip, error) {
	g := &Gossip{cfg: cfg, members: map[NodeID]*member{}, lost: map[string]time.Time{}, started: make(chan struct{})}
	conf, err := g.memberlistConfig(ctx)
	if err != nil {
		return nil, err
	}
	g.ctx, g.stop = context.WithCancel(context.Background())
	if g.list, err = memberlist.Create(conf); err != nil {
		g.stop()
		return nil, fmt.Errorf("cluster listener on %s: %w", cfg.Listen, err)
	}
	close(g.started)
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

func (g *Gossip) memberlistConfig(ctx context.Context) (*memberlist.Config, error) {
	conf := memberlist.DefaultLANConfig()
	conf.Name = g.cfg.ID.String()
	conf.SecretKey = g.cfg.Secret[:]
	conf.Label = "throng"
	conf.Transport = g.cfg.network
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
	m := g.members[to]
	if m == nil {
		return
	}
	queue := m.large
	if len(message) <= maxDatagramMessage {
		queue = m.datagrams
	}
	select {
	case queue <- message:
	default: // the mesh sends it again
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

func (g *Gossip) deliver(m *member, queue <-chan []byte, send func(*memberlist.Memberlist, *memberlist.Node, []byte) error) {
	for {
		select {
		case <-g.ctx.Done():
			return
		case message, ok := <-queue:
			if !ok {
				return
			}
			<-g.started
			if err := send(g.list, &m.node, message); err != nil {
				g.cfg.Logger.Debug("cluster message not sent", "node", m.node.Name, "error", err)
			}
		}
	}
}

// drop needs g.mu.
func (g *Gossip) drop(id NodeID) {
	m := g.members[id]
	if m == nil {
		return
	}
	for _, queue := range []chan []byte{m.datagrams, m.large} {
		close(queue)
		for range queue { // or its worker would try each in turn, for seconds
		}
	}
	delete(g.members, id)
	g.remember(m.node.Address())
	g.inbox = append(g.inbox, Event{Kind: Down, Node: id})
}

// delegate takes memberlist's calls, which must neither block nor call it back.
type delegate struct{ *Gossip }

func (delegate) NodeMeta(int) []byte             { return nil }
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
func (delegate) NotifyUpdate(*memberlist.Node)   {}

func (d delegate) NotifyMsg(message []byte) {
	defer d.cfg.Wake()
	message = bytes.Clone(message)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inboxBytes+len(message) <= maxInboxBytes {
		d.inboxBytes += len(message)
		d.inbox = append(d.inbox, Event{Kind: Data, Data: message})
	}
}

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
	m := &member{node: *node, datagrams: make(chan []byte, sendQueue), large: make(chan []byte, sendQueue)}
	d.members[id] = m
	delete(d.lost, node.Address())
	d.inbox = append(d.inbox, Event{Kind: Up, Node: id})
	d.workers.Go(func() { d.deliver(m, m.datagrams, (*memberlist.Memberlist).SendBestEffort) })
	d.workers.Go(func() { d.deliver(m, m.large, (*memberlist.Memberlist).SendReliable) })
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
