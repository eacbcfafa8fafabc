package mesh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/goleak"
)

// wires is a network for the real memberlist that works in virtual time.
type wires struct {
	mu   sync.Mutex
	ends map[string]*wireEnd
	cut  string // the address that is partitioned off
}

type wireEnd struct {
	*wires
	addr    netip.AddrPort
	packets chan *memberlist.Packet
	streams chan net.Conn
}

// config puts a node on the wires, and has it join the first.
func (w *wires) config(id NodeID) GossipConfig {
	end := &wireEnd{w, netip.MustParseAddrPort(fmt.Sprintf("192.0.2.%d:7946", id)), make(chan *memberlist.Packet, 1024), make(chan net.Conn, 64)}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ends[end.addr.String()] = end
	cfg := testConfig(id, "192.0.2.1:7946")
	cfg.network, cfg.connect = end, end.connect
	return cfg
}

func (w *wires) partition(addr string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cut = addr
}

func (e *wireEnd) far(addr string) *wireEnd {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.cut == addr || e.cut == e.addr.String() {
		return nil
	}
	return e.ends[addr]
}

func (e *wireEnd) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return e.addr.Addr().AsSlice(), int(e.addr.Port()), nil
}
func (e *wireEnd) PacketCh() <-chan *memberlist.Packet { return e.packets }
func (e *wireEnd) StreamCh() <-chan net.Conn           { return e.streams }

func (e *wireEnd) Shutdown() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.ends, e.addr.String())
	return nil
}

func (e *wireEnd) WriteTo(b []byte, addr string) (time.Time, error) {
	if far := e.far(addr); far != nil {
		far.packets <- &memberlist.Packet{Buf: bytes.Clone(b), From: net.UDPAddrFromAddrPort(e.addr), Timestamp: time.Now()}
	}
	return time.Now(), nil
}

func (e *wireEnd) DialTimeout(string, time.Duration) (net.Conn, error) {
	panic("sockets dials by connect")
}

func (e *wireEnd) connect(ctx context.Context, _, addr string) (net.Conn, error) {
	far := e.far(addr)
	if far == nil {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	near, other := net.Pipe()
	far.streams <- other
	return near, nil
}

func testConfig(id NodeID, join ...string) GossipConfig {
	return GossipConfig{ID: id, Listen: "127.0.0.1:0", Join: join, Logger: slog.New(slog.DiscardHandler), Wake: func() {}}
}

func signal(token chan struct{}) {
	select {
	case token <- struct{}{}:
	default:
	}
}

func open(t testing.TB, cfg GossipConfig) *Gossip {
	t.Helper()
	g, err := OpenGossip(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestMemberlistHealsAfterALongPartition(t *testing.T) {
	// The first node has no address to join, so it must be found again by the others.
	for cut := range 3 {
		synctest.Test(t, func(t *testing.T) {
			w := &wires{ends: map[string]*wireEnd{}}
			var nodes []*Gossip
			for i := range 3 {
				nodes = append(nodes, open(t, w.config(NodeID(i+1))))
			}
			links := 0
			expect := func(after time.Duration, want int) {
				time.Sleep(after)
				for _, g := range nodes {
					for _, e := range g.Poll(0, nil) {
						links += map[EventKind]int{Up: 1, Down: -1}[e.Kind]
					}
				}
				if links != want {
					t.Errorf("node %d cut off: %d links after %v, want %d", cut, links, after, want)
				}
			}
			expect(5*time.Second, 6)
			w.partition(nodes[cut].Addr())
			expect(90*time.Second, 2)
			w.partition("")
			expect(12*time.Second, 6)
			for _, g := range nodes {
				g.Close()
			}
			time.Sleep(time.Minute) // memberlist's probes run out
		})
	}
}

func TestSmallAndLargeMessagesCrossRealSockets(t *testing.T) {
	defer func() {
		// A probe that was under way outlives memberlist's Shutdown by some seconds.
		for end := time.Now().Add(30 * time.Second); goleak.Find() != nil && time.Now().Before(end); {
		}
		goleak.VerifyNone(t)
	}()
	for _, old := range []bool{false, true} {
		woken := make(chan struct{}, 1)
		// await returns once a node has had an event.
		await := func(g *Gossip, want Event) {
			for !slices.ContainsFunc(g.Poll(0, nil), func(e Event) bool { return e.Kind == want.Kind && bytes.Equal(e.Data, want.Data) }) {
				select {
				case <-woken:
				case <-time.After(time.Minute):
					t.Fatalf("an event of kind %d with %d bytes never came", want.Kind, len(want.Data))
				}
			}
		}
		cfg := testConfig(1)
		cfg.Wake = func() { signal(woken) }
		a := open(t, cfg)
		defer a.Close()
		cfg.ID, cfg.Join, cfg.noStreams = 2, []string{a.Addr()}, old
		b := open(t, cfg)
		defer b.Close()
		if !old {
			await(b, Event{Kind: Connected})
		}
		for _, size := range []int{maxDatagramMessage, maxDatagramMessage + 1, maxMessage} {
			want := bytes.Repeat([]byte{7}, size)
			b.Send(1, want)
			await(a, Event{Kind: Data, Data: want})
		}
	}
}

func TestNodeWithAnotherKeyIsRefused(t *testing.T) {
	a := open(t, testConfig(1))
	defer a.Close()
	cfg := testConfig(2, a.Addr())
	cfg.Secret[0] = 1
	if _, err := OpenGossip(t.Context(), cfg); !errors.Is(err, ErrWrongKey) || !strings.Contains(err.Error(), a.Addr()) {
		t.Fatalf("got %v", err)
	}
	if events := a.Poll(0, nil); len(events) != 0 {
		t.Fatalf("the cluster saw %v", events)
	}
}
