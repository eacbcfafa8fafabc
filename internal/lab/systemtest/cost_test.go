package systemtest

import (
	"net/netip"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/cputime"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/internal/udp"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
)

const fullRoom = 511

// steadyRoom returns a room in which all have long seen each other. One player
// in eight is private, so that the feed is at work too.
func steadyRoom(tb testing.TB, players int) *simtest.World {
	w := simtest.New(tb, simtest.Config{Seed: 1})
	arena := bots.ArenaFor(players, 100)
	w.Crowd(players-players/8, arena, peer.Config{})
	w.Crowd(players/8, arena, peer.Config{Private: true})
	w.Run(10 * time.Second)
	for _, p := range w.Players {
		if p.Log = p.Log[:0]; p.Stats().Shown != players-1 {
			tb.Fatalf("a player shows %d of %d", p.Stats().Shown, players-1)
		}
	}
	return w
}

// checkAllocations counts for the whole process: the peers, the server and the
// network between them. A buffer may still grow to a new high now and then, so
// the bound is not zero, but far below one for each packet or frame.
func checkAllocations(t *testing.T, w *simtest.World, d time.Duration) {
	packets := func() (n int64) {
		for _, p := range w.Players {
			n += p.Meter.Totals().Up.Packets
		}
		return n + w.ServerMeter.Totals().Up.Packets
	}
	shown := make([]peer.Player, 0, len(w.Players))
	var before, after runtime.MemStats
	sent := -packets()
	runtime.ReadMemStats(&before)
	for range d / simtest.Frame {
		w.Run(simtest.Frame)
		shown = w.Players[0].Players(shown[:0])
	}
	runtime.ReadMemStats(&after)
	sent += packets()
	n := int64(after.Mallocs - before.Mallocs)
	t.Logf("%d allocations for %d packets and %d frames", n, sent, len(w.Players)*int(d/simtest.Frame))
	if n*500 > sent {
		t.Errorf("%d allocations for %d packets", n, sent)
	}
	p := w.Players[0]
	if n := testing.AllocsPerRun(100, func() {
		_ = p.SetState(p.State) // it is valid
		shown, p.Log = p.Players(shown[:0]), p.Events(p.Log[:0])
		p.Target(shown[0].ID)
		p.Stats()
	}); n != 0 {
		t.Errorf("%v allocations in a frame", n)
	}
}

func TestNoAllocationPerPacketOrFrame(t *testing.T) {
	w := steadyRoom(t, 8)
	w.Run(time.Minute) // for the buffers to reach their sizes
	checkAllocations(t, w, 20*time.Second)
}

func TestLongAFullPeerIsSmall(t *testing.T) {
	testswitch.Long(t)
	w := steadyRoom(t, fullRoom)
	checkAllocations(t, w, 2*time.Second)
	largest := 0
	for _, p := range w.Players {
		largest = max(largest, sizeOf(p.Peer))
	}
	// The heap also holds the server and the network, and whatever sizeOf cannot see.
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	t.Logf("the largest peer holds %d bytes, and the heap %d for each", largest, m.HeapAlloc/fullRoom)
	if largest > 2e6 || m.HeapAlloc/fullRoom > 2e6 {
		t.Error("that is over 2 MB")
	}
}

// BenchmarkPlayers draws a full pool, at moments that differ from call to call.
func BenchmarkPlayers(b *testing.B) {
	p := steadyRoom(b, fullRoom).Players[0]
	shown, now := p.Players(nil), p.Now()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		shown = p.PlayersAt(shown[:0], now.Add(time.Duration(i%32)*ms))
	}
}

// BenchmarkSwarm runs the default swarm on loopback, and then bare sockets that
// send as many datagrams through the same batching driver, with no protocol.
func BenchmarkSwarm(b *testing.B) {
	for b.Loop() {
		cfg := peertest.DefaultConfig()
		cfg.Warmup, cfg.Duration = 10*time.Second, 10*time.Second
		report, err := peertest.Run(b.Context(), cfg)
		if err != nil {
			b.Fatal(err)
		}
		if !report.KeptUp {
			b.Fatal("the swarm did not keep up with real time: the machine is too busy to compare")
		}
		runtime.GC()
		bare := bareSwarm(b, report.Upload.MeanPPS, 5*time.Second)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(report.CPUCores, "swarm-cores")
		b.ReportMetric(bare, "bare-cores")
		b.ReportMetric(report.CPUCores/bare, "ratio")
	}
}

// bareRounds is the swarm's own rate of rounds, so that both batch alike.
const bareRounds = 48

// bareSwarm returns the cores that a full room of bare sockets takes.
func bareSwarm(b *testing.B, rate float64, d time.Duration) float64 {
	pool := udp.NewPool(udp.PoolOptions{Rate: bareRounds})
	defer pool.Close()
	var hosts []*udp.Host
	var addrs []netip.AddrPort
	for range fullRoom {
		h := must(pool.Listen("127.0.0.1:0"))
		hosts, addrs = append(hosts, h), append(addrs, h.LocalAddr())
	}
	var received atomic.Int64
	for i, h := range hosts {
		h.Start(&bareNode{others: slices.Concat(addrs[i+1:], addrs[:i]), rate: rate, last: h.Now(), received: &received})
	}
	time.Sleep(time.Second)
	start, cpu, count := time.Now(), cputime.Used(), received.Load()
	time.Sleep(d)
	seconds := time.Since(start).Seconds()
	cores := (cputime.Used() - cpu).Seconds() / seconds
	if got := float64(received.Load()-count) / fullRoom / seconds; got < 0.97*rate {
		b.Fatalf("bare sockets delivered %.0f datagrams a second each, not %.0f", got, rate)
	}
	return cores
}

type bareNode struct {
	others     []netip.AddrPort
	rate, owed float64
	last       time.Duration
	next       int
	received   *atomic.Int64
}

func (*bareNode) Sent(time.Duration) {}

func (n *bareNode) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	n.received.Add(int64(len(in)))
	n.owed, n.last = n.owed+n.rate*(now-n.last).Seconds(), now
	for ; n.owed >= 1; n.owed-- {
		n.next = (n.next + 1) % len(n.others)
		out.Send(host.UDP(n.others[n.next]), out.Buffer()[:wire.LinkSize])
	}
	return now
}
