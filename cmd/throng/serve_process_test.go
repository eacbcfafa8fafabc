//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/load"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/internal/udp"
)

// farm runs real server processes on loopback, with one key.
type farm struct {
	testing.TB
	binary, keyFile string
}

func newFarm(tb testing.TB) *farm {
	if _, isTest := tb.(*testing.T); isTest {
		testswitch.Long(tb)
	}
	dir := tb.TempDir()
	f := &farm{TB: tb, binary: filepath.Join(dir, "throng"), keyFile: filepath.Join(dir, "server.key")}
	if out, err := exec.Command("go", "build", "-o", f.binary, ".").CombinedOutput(); err != nil {
		tb.Fatalf("building: %v\n%s", err, out)
	}
	return f
}

type process struct {
	farm                 *farm
	cmd                  *exec.Cmd
	url                  keys.URL
	monitor, clusterAddr string
	logged               chan struct{} // closed at the end of its log
	log                  []string
}

func (f *farm) serve(args ...string) *process {
	f.Helper()
	p := &process{farm: f, logged: make(chan struct{})}
	p.cmd = exec.Command(f.binary, append([]string{
		"serve", "--key-file", f.keyFile, "--listen", "127.0.0.1:0", "--monitor-listen", "127.0.0.1:0", "--log-format", "json",
	}, args...)...)
	stdout, _ := p.cmd.StdoutPipe() // these fail only after Start
	stderr, _ := p.cmd.StderrPipe()
	if err := p.cmd.Start(); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() {
		_ = p.stop(syscall.SIGKILL)
		if f.Failed() {
			f.Log(strings.Join(p.log, "\n"))
		}
	})
	serving := make(chan struct{})
	go p.readLog(stderr, serving)
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	var err error
	if p.url, err = keys.ParseURL(line); err != nil {
		f.Fatal(err)
	}
	<-serving
	f.await(10*time.Second, "readiness", func() bool { return p.metric("throng_ready") == 1 })
	return p
}

func (p *process) readLog(stderr io.Reader, serving chan struct{}) {
	defer close(p.logged)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		var entry struct{ Msg, Addr string }
		_ = json.Unmarshal(lines.Bytes(), &entry) // a panic is not JSON, and is kept too
		p.log = append(p.log, lines.Text())
		switch entry.Msg {
		case "monitor listening":
			p.monitor = entry.Addr
		case "cluster listening":
			p.clusterAddr = entry.Addr
		case "serving":
			close(serving)
		}
	}
}

func (p *process) stop(signal syscall.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return err
	}
	<-p.logged
	return p.cmd.Wait()
}

func (p *process) metric(name string) float64 {
	p.farm.Helper()
	return scrape(p.farm, p.monitor, name)
}

func (f *farm) cluster(size int) (nodes []*process) {
	for range size {
		nodes = append(nodes, f.node("127.0.0.1:0", "127.0.0.1:0", nodes))
	}
	f.awaitLinks(nodes)
	return nodes
}

func (f *farm) node(listen, clusterListen string, others []*process) *process {
	args := []string{"--listen", listen, "--cluster-listen", clusterListen}
	for _, other := range others {
		args = append(args, "--cluster-join", other.clusterAddr)
	}
	return f.serve(args...)
}

// restart puts a new process on the ports of node i, which has stopped.
func (f *farm) restart(nodes []*process, i int) {
	nodes[i] = f.node(nodes[i].url.Hosts[0], nodes[i].clusterAddr, nodes)
	f.awaitLinks(nodes)
}

func (f *farm) awaitLinks(nodes []*process) {
	f.await(15*time.Second, "linking the nodes", func() bool { return total(nodes, "throng_cluster_nodes") == len(nodes)*len(nodes) })
}

func total(nodes []*process, metric string) (sum int) {
	for _, p := range nodes {
		sum += int(p.metric(metric))
	}
	return sum
}

func urlOf(nodes []*process) keys.URL {
	url := nodes[0].url
	for _, p := range nodes[1:] {
		url.Hosts = slices.Concat(url.Hosts, p.url.Hosts)
	}
	return url
}

func (f *farm) await(limit time.Duration, what string, cond func() bool) time.Duration {
	f.Helper()
	return awaitRealTime(f, limit, what, cond)
}

// crowd returns once all of the light clients are in.
func (f *farm) crowd(cfg load.Config) (crowd *load.Crowd, stop func() error) {
	f.Helper()
	h, err := udp.Listen("127.0.0.1:0", udp.Options{Buffer: 64 << 20, Batch: 512, Coalesce: 4 * time.Millisecond})
	if err == nil {
		crowd, err = load.Start(f.Context(), h, cfg)
	}
	if err != nil {
		f.Fatal(err)
	}
	stop = sync.OnceValue(h.Close)
	f.Cleanup(func() { _ = stop() })
	f.await(5*time.Minute, "the crowd joining", func() bool { return crowd.Status().Connected == cfg.Players })
	return crowd, stop
}

// BenchmarkClusterCPU gives one crowd to one server and then to three, and
// compares the busiest of the three with the one. It takes some minutes.
func BenchmarkClusterCPU(b *testing.B) {
	const players, warmup, measured = 30_000, 10 * time.Second, 20 * time.Second
	f := newFarm(b)
	run := func(nodes []*process) (cores float64) {
		crowd, stop := f.crowd(load.Config{URL: urlOf(nodes), Players: players, Seed: 1})
		time.Sleep(warmup)
		read := func(metric string) (values []float64) {
			for _, p := range nodes {
				values = append(values, p.metric(metric))
			}
			return values
		}
		const cpu, between = "process_cpu_seconds_total", `throng_cluster_bytes_total{direction="out"}`
		start, status, cpuBefore, bytesBefore := time.Now(), crowd.Status(), read(cpu), read(between)
		time.Sleep(measured)
		cpuAfter, bytesAfter, elapsed := read(cpu), read(between), time.Since(start)
		result := load.Measure(players, status, crowd.Status(), elapsed)
		for i, p := range nodes {
			used := (cpuAfter[i] - cpuBefore[i]) / elapsed.Seconds()
			cores = max(cores, used)
			b.Logf("node %d of %d: %.0f players, %.3f cores, %.0f MB, %.1f Mbit/s to other nodes", i+1, len(nodes), p.metric("throng_players"),
				used, p.metric("process_resident_memory_bytes")/1e6, (bytesAfter[i]-bytesBefore[i])*8/1e6/elapsed.Seconds())
		}
		b.Logf("recall %.3f, %.1f kbit/s a player, dropped %d, kept up %v", result.Recall, result.Server.Kbps, result.Dropped, result.KeptUp)
		_ = stop()
		for _, p := range nodes {
			_ = p.stop(syscall.SIGKILL)
		}
		return cores
	}
	for b.Loop() {
		single := run([]*process{f.serve()})
		b.ReportMetric(run(f.cluster(3))/single, "node/single")
	}
}
