package main

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/rendezvous"
)

// stuckAfter is how long the server may keep a request waiting before it counts as hung.
const stuckAfter = 3 * time.Second

func newMonitor(server *rendezvous.Server, log *slog.Logger) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(serverMetrics{server}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	// Stats takes the core's lock, so an answer shows that the core is moving.
	check := func(ok func(rendezvous.Stats) bool) http.Handler {
		return http.TimeoutHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if ok(server.Stats()) {
				fmt.Fprintln(w, "ok")
			} else {
				http.Error(w, "starting or draining", http.StatusServiceUnavailable)
			}
		}), stuckAfter, "the server is stuck\n")
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	mux.Handle("GET /healthz", check(func(rendezvous.Stats) bool { return true }))
	mux.Handle("GET /readyz", check(func(s rendezvous.Stats) bool { return s.Ready }))
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// serverMetrics reads all of a server's metrics at one instant.
type serverMetrics struct{ server *rendezvous.Server }

// Describe relies on every series being there from the start.
func (m serverMetrics) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, out) }

func (m serverMetrics) Collect(out chan<- prometheus.Metric) {
	s := m.server.Stats()
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("throng_"+name, help, nil, nil), prometheus.GaugeValue, value)
	}
	counter := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("throng_"+name+"_total", help, nil, nil), prometheus.CounterValue, value)
	}
	counters := func(name, help, label string, values map[string]uint64) {
		desc := prometheus.NewDesc("throng_"+name+"_total", help, []string{label}, nil)
		for key, value := range values {
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), key)
		}
	}
	ready := 0.0
	if s.Ready {
		ready = 1
	}
	gauge("ready", "1 while this node takes players.", ready)
	gauge("players", "Players connected to this node.", float64(s.Players))
	gauge("rooms", "Rooms open on this node.", float64(s.Rooms))
	counter("busy_seconds", "Time spent in the protocol, which one core must bear.", s.Busy.Seconds())
	gauge("round_lag_seconds", "How late pools are being worked out.", s.RoundLag.Seconds())
	gauge("entities_hidden", "Entities in range that MaxShown leaves out, summed over viewers.", float64(s.Entities.Hidden))
	gauge("entities_delayed", "Entities with news that their FeedLimit holds back, summed over viewers.", float64(s.Entities.Delayed))
	gauge("entity_lag_seconds", "The longest that any of that news has waited.", s.Entities.Lag.Seconds())
	counter("joins", "Connections taken, those of returning players included.", float64(s.Joins))
	counter("timeouts", "Players who fell silent.", float64(s.Timeouts))
	refused := map[string]uint64{}
	for _, code := range secure.ServerCodes() {
		refused[code.String()] = s.Refused[code.String()]
	}
	counters("refusals", "Players turned away.", "reason", refused)
	counters("datagrams", "Datagrams on the players' port.", "direction", map[string]uint64{"in": s.Received.Packets, "out": s.Sent.Packets})
	counters("bytes", "Bytes on the players' port, with IP and UDP headers.", "direction", map[string]uint64{"in": s.Received.Bytes, "out": s.Sent.Bytes})
	counters("dropped", "Datagrams and records thrown away.", "reason", map[string]uint64{
		"malformed": s.Dropped.Malformed, "oversized": s.Dropped.Oversized, "forged": s.Dropped.Forged,
		"replayed": s.Dropped.Replayed, "limited": s.Dropped.Limited,
	})
	counter("log_dropped", "Lines of the log that were lost, because its reader had stalled or gone.", float64(s.LogDropped))
	counter("send_errors", "Datagrams that the system refused to send.", float64(s.Socket.SendErrors))
	counter("kernel_drops", "Datagrams that the kernel threw away before the server read them.", float64(s.Socket.KernelDrops))
	gauge("cluster_nodes", "Nodes linked to this one, and itself.", float64(s.Cluster.Nodes))
	gauge("cluster_players", "Players connected to those nodes.", float64(s.Cluster.Players))
	gauge("cluster_differing_nodes", "Nodes whose settings or wall clocks differ from this one's.", float64(s.Cluster.Differing))
	counters("cluster_bytes", "Bytes of batches between nodes.", "direction", map[string]uint64{"in": s.Cluster.BytesReceived, "out": s.Cluster.BytesSent})
	counter("cluster_resent", "Batches sent again.", float64(s.Cluster.Resent))
	counter("cluster_links_lost", "Times that another node left or was lost.", float64(s.Cluster.LinksLost))
}
