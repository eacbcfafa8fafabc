package mesh

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

// The load is about that of nodes with 10,000 players each: their states at every tick, and
// now and then a room that is described whole.
const (
	lossNodes    = 3
	lossDuration = time.Minute
	lossTick     = 20 * time.Millisecond
	lossBatch    = 8 << 10
	lossBurst    = 1 << 20
	burstEvery   = 10 * time.Second
)

// BenchmarkRootLoss has the kernel drop 1% of the packets between nodes, each way, and times
// every batch from Send to its arrival. "gossip" is the path to a node of the first release.
func BenchmarkRootLoss(b *testing.B) {
	if os.Getenv("THRONG_TEST_ROOT") == "" || os.Geteuid() != 0 {
		b.Skip("run as root with THRONG_TEST_ROOT=1 to lose packets with nftables")
	}
	for _, path := range []string{"stream", "gossip"} {
		b.Run(path, func(b *testing.B) {
			if os.Getenv("THRONG_TEST_ISOLATED") == "" {
				benchmarkIsolated(b)
			} else {
				benchmarkLoss(b, path == "stream")
			}
		})
	}
}

// benchmarkIsolated runs b again in a network namespace of its own, and reports its figures.
func benchmarkIsolated(b *testing.B) {
	child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.benchtime=1x", "-test.bench="+b.Name())
	child.Env = append(os.Environ(), "THRONG_TEST_ISOLATED=1")
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	out, err := child.CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	for _, figure := range regexp.MustCompile(`([\d.]+) (\S+-(?:ms|lost|dropped)|batches)`).FindAllStringSubmatch(string(out), -1) {
		value, _ := strconv.ParseFloat(figure[1], 64)
		b.ReportMetric(value, figure[2])
	}
}

func command(b *testing.B, name string, args ...string) string {
	out, err := exec.CommandContext(b.Context(), name, args...).CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v: %s", name, err, out)
	}
	return string(out)
}

func benchmarkLoss(b *testing.B, streams bool) {
	// Without these, loopback would pass 64 KiB as one packet.
	command(b, "ip", "link", "set", "lo", "up", "mtu", "1500", "gso_max_segs", "1")
	var nodes []*lossNode
	var join []string
	for i := range lossNodes {
		n := &lossNode{woken: make(chan struct{}, 1)}
		cfg := testConfig(NodeID(i+1), join...)
		cfg.Wake, cfg.noStreams = func() { signal(n.woken) }, !streams
		g := open(b, cfg)
		defer g.Close()
		n.Mesh, nodes, join = NewMesh(cfg.ID, g), append(nodes, n), append(join, g.Addr())
	}
	// The packets are dropped as they arrive. On the way out, TCP would be told.
	command(b, "nft", `add table inet loss; add chain inet loss in { type filter hook input priority 0; };
		add rule inet loss in counter; add rule inet loss in numgen random mod 100 0 counter drop`)
	var running sync.WaitGroup
	began := time.Now()
	for _, n := range nodes {
		running.Go(func() { n.run(began) })
	}
	running.Wait()

	var delays []time.Duration
	sent, linksLost := 0, uint64(0)
	for _, n := range nodes {
		delays, sent, linksLost = append(delays, n.delays...), sent+n.sent, linksLost+n.Stats().Resets
	}
	slices.Sort(delays)
	var all, dropped float64
	counters := regexp.MustCompile(`packets (\d+)`).FindAllStringSubmatch(command(b, "nft", "list", "ruleset"), -1)
	if _, err := fmt.Sscan(counters[0][1]+" "+counters[1][1], &all, &dropped); err != nil || len(delays) == 0 {
		b.Fatalf("%d batches came; reading the counters: %v", len(delays), err)
	}
	p99 := delays[len(delays)*99/100]
	b.ReportMetric(100*dropped/all, "%-dropped")
	b.ReportMetric(float64(sent), "batches")
	b.ReportMetric(float64(sent-len(delays)), "batches-lost")
	b.ReportMetric(float64(linksLost), "links-lost")
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(p99.Seconds()*1000, "p99-ms")
	b.ReportMetric(delays[len(delays)-1].Seconds()*1000, "max-ms")
	if want := int(lossDuration/lossTick) * lossNodes * (lossNodes - 1); streams && (p99 >= 500*time.Millisecond || linksLost > 0 || len(delays) != sent || sent < want*9/10) {
		b.Errorf("p99 %v; %d links lost; %d of %d batches came", p99, linksLost, len(delays), sent)
	}
}

type lossNode struct {
	*Mesh
	woken  chan struct{}
	sent   int
	delays []time.Duration
}

// run steps the mesh as a server does, and goes on a little longer for the last batches.
func (n *lossNode) run(began time.Time) {
	ticker := time.NewTicker(lossTick)
	defer ticker.Stop()
	linked, batch, burstAt := map[NodeID]bool{}, make([]byte, lossBurst), burstEvery/2
	for now := time.Duration(0); now < lossDuration+2*time.Second; {
		due := false
		select {
		case <-n.woken:
		case <-ticker.C:
			due = true
		}
		now = time.Since(began)
		for _, e := range n.Step(now) {
			if linked[e.Node] = e.Kind != Down; e.Kind == Data {
				n.delays = append(n.delays, time.Since(began)-time.Duration(binary.BigEndian.Uint64(e.Data)))
			}
		}
		if !due || now >= lossDuration {
			continue
		}
		size := lossBatch
		if now >= burstAt {
			size, burstAt = lossBurst, burstAt+burstEvery
		}
		binary.BigEndian.PutUint64(batch, uint64(now))
		for node, up := range linked {
			if up {
				n.Send(now, node, batch[:size])
				n.sent++
			}
		}
	}
}
