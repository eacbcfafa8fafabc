//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/load"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

const floodRate = 50_000

// junk is what a stranger can send: noise, STUN, knocks, packets of unknown
// connections, and hellos whose cookies are good.
type junk struct {
	conn    *net.UDPConn
	kinds   [5][]byte
	cookies chan []byte // the start of a hello, with a fresh cookie
}

func newJunk(t *testing.T, server keys.URL) *junk {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(server.Hosts[0])))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	j := &junk{conn: conn, cookies: make(chan []byte, 4096)}
	for i, size := range [...]int{1200, 20, 48, 100, 227} {
		j.kinds[i] = make([]byte, size)
		rand.Read(j.kinds[i])
	}
	versions := wire.Versions()
	copy(j.kinds[1], []byte{0, 1, 0, 0, 0x21, 0x12, 0xa4, 0x42})
	j.kinds[0][0], j.kinds[2][0], j.kinds[3][0], j.kinds[4][0] = 0x99, 0x40, 0x44, 0x42
	j.kinds[4][9], j.kinds[4][10] = byte(versions.Min), byte(versions.Max)
	go func() {
		for b := make([]byte, 1500); ; {
			n, err := conn.Read(b)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if n >= 35 && b[0] == 0x41 {
				select {
				case j.cookies <- append(append([]byte{0x42}, b[1:11]...), b[19:35]...):
				default:
				}
			}
		}
	}()
	return j
}

func (j *junk) flood(ctx context.Context) {
	sent := 0
	for start := time.Now(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for due := int(time.Since(start).Seconds() * floodRate); sent < due && ctx.Err() == nil; sent++ {
			datagram := j.kinds[sent%len(j.kinds)]
			if datagram[0] == 0x40 || datagram[0] == 0x44 {
				datagram[1], datagram[2], datagram[3] = byte(sent), byte(sent>>8), byte(sent>>16)
			}
			if datagram[0] == 0x42 && len(j.cookies) > 0 {
				copy(datagram, <-j.cookies)
			}
			_, _ = j.conn.Write(datagram) // the server's count is what is checked
		}
	}
}

func TestLongFlood(t *testing.T) {
	const players, spell = 1000, 8 * time.Second
	f := newFarm(t)
	server := f.serve()
	crowd, _ := f.crowd(load.Config{URL: server.url, Players: players, Seed: 1})

	// Two private players have everything of each other through the server.
	var pair [2]*peer.Peer
	for i := range pair {
		var err error
		if pair[i], err = peer.Join(t.Context(), peer.Config{URL: server.url.String(), Listen: "127.0.0.1:0", Private: true}); err != nil {
			t.Fatal(err)
		}
		defer pair[i].Close()
	}
	pair[0].Target(pair[1].ID())
	start := time.Now()
	watch := func(d time.Duration) (hz float64) {
		before, _ := pair[0].Player(pair[1].ID())
		for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second / 32) {
			for _, p := range pair {
				if err := p.SetState(predict.State{Pos: predict.Vec3{X: time.Since(start).Seconds()}, Vel: predict.Vec3{X: 1}}); err != nil {
					t.Fatal(err)
				}
			}
		}
		after, _ := pair[0].Player(pair[1].ID())
		return float64(after.Updates-before.Updates) / d.Seconds()
	}
	watch(3 * time.Second)
	calm := watch(spell)

	const live, datagrams, cpu = "go_memstats_heap_inuse_bytes", `throng_datagrams_total{direction="in"}`, "process_cpu_seconds_total"
	heap := func() float64 {
		httpGet(t, server.monitor, "/debug/pprof/heap?gc=1")
		return server.metric(live) / 1e6
	}
	heapBefore, datagramsBefore, cpuBefore := heap(), server.metric(datagrams), server.metric(cpu)
	ctx, stop := context.WithCancel(t.Context())
	var flooding sync.WaitGroup
	defer flooding.Wait()
	defer stop()
	j := newJunk(t, server.url)
	flooding.Go(func() { j.flood(ctx) })
	flooded := (watch(spell) + watch(spell)) / 2
	rate, cores := (server.metric(datagrams)-datagramsBefore)/(2*spell.Seconds()), (server.metric(cpu)-cpuBefore)/(2*spell.Seconds())
	heapAfter, forged := heap(), server.metric(`throng_dropped_total{reason="forged"}`)

	t.Logf("%.0f datagrams a second on %.2f cores, %.0f of them reaching the cryptography: heap %.1f MB to %.1f MB, a fed target %.1f Hz to %.1f Hz",
		rate, cores, forged/(2*spell.Seconds()), heapBefore, heapAfter, calm, flooded)
	if rate < 0.9*floodRate || forged == 0 {
		t.Error("the flood was not the one meant")
	}
	if heapAfter > heapBefore*1.1+2 || flooded < calm*0.93 || calm < 14 || crowd.Status().Dropped > 0 {
		t.Errorf("the flood did harm, and dropped %d players", crowd.Status().Dropped)
	}
}
