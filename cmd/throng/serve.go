package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/internal/hugepages"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/logqueue"
	"github.com/throngnet/throng/rendezvous"
)

type serveOptions struct {
	server        rendezvous.Config
	room          string
	banFile       string
	monitorListen string
	drainTimeout  time.Duration
	logLevel      string
	logFormat     string
	webProxies    []string
	logQueue      *logqueue.Handler
}

// logPatience is how long the command waits for its log to catch up.
const logPatience = time.Second

func newServeCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server, or one node of a cluster",
		Long: `Serve prints the join URL and runs until SIGINT or SIGTERM. It then drains: its
players move to the cluster's other nodes, if there are any. A second signal
stops it at once. It ignores SIGHUP, and drops the lines of its log that
nobody reads.

Each flag can be set by a variable instead: --key-file is THRONG_KEY_FILE.`,
		Example: `  throng serve --key-file server.key
  throng serve --key-file server.key --advertise a.example.com:7777 \
      --cluster-listen 10.0.0.1:7946 --cluster-join 10.0.0.2:7946,10.0.0.3:7946`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			unknown, err := applyEnvironment(cmd)
			if err != nil {
				return err
			}
			if err := o.configure(cmd.ErrOrStderr()); err != nil {
				return usageError{err}
			}
			defer o.logQueue.Flush(logPatience)
			defer outliveTerminal(o.server.Logger)()
			for _, name := range unknown {
				o.server.Logger.Warn("ignoring a variable that names no setting", "name", name)
			}
			return o.run(cmd.Context(), cmd.OutOrStdout())
		},
	}
	f, s, a := cmd.Flags(), &o.server, &o.server.Admission
	f.SortFlags = false
	f.StringVar(&s.Listen, "listen", ":7777", "UDP `ADDR` for players; port 0 picks a free one")
	f.StringVar(&s.Advertise, "advertise", "", "`HOST:PORT` at which players reach this server, if that is another")
	f.StringVar(&s.KeyFile, "key-file", "", "`FILE` that keeps the key and so the URL, made if missing (default: a new key each run)")
	f.IntVar(&s.STUNPort, "stun-port", 0, "first of three UDP `PORT`s for telling kinds of NAT apart; 0 picks free ones, -1 opens none")
	f.StringVar(&o.room, "room", rendezvous.DefaultRoom, "`NAME` of the room in the printed URL")
	f.StringVar(&s.GameVersion, "game-version", "", "refuse players with any other game `VERSION`")
	f.DurationVar(&s.Grace, "grace", time.Minute, "how long a player who has dropped keeps its place")
	f.Float64Var(&s.Room.FarFeedRate, "far-feed", 0, "feed far players at 1 or 2 `HZ`, so that peers keep their packets for near ones")
	f.BoolVar(&s.Room.Forward, "forward", false, "have peers forward their neighbours' states to distant viewers, who must take them on trust")
	f.Float64Var(&s.Room.SpeedLimit, "speed-limit", 0, "refuse movement faster than this many metres a second over time (default: no limit)")

	f.StringVar(&s.Web.Listen, "web-listen", "", "TCP `ADDR` for browsers and players without UDP, who come by WebSocket (default: off)")
	f.StringVar(&s.Web.CertFile, "web-cert", "", "PEM `FILE` of a certificate for TLS on --web-listen, read again when renewed")
	f.StringVar(&s.Web.KeyFile, "web-key", "", "PEM `FILE` of that certificate's key")
	f.StringVar(&s.Web.Advertise, "web-advertise", "", "ws:// or wss:// `URL` at which players reach --web-listen, as through a reverse proxy")
	f.StringSliceVar(&s.Web.Origins, "web-origin", nil, "`ORIGIN`s of pages that may connect besides this host's, such as https://game.example or *")
	f.StringSliceVar(&o.webProxies, "web-proxy", nil, "`ADDR`s or networks of reverse proxies whose X-Forwarded-For is believed")
	f.IntVar(&s.Web.MaxConnections, "web-max-connections", 10_000, "most WebSockets on this node")

	f.StringVar(&s.Cluster.Listen, "cluster-listen", "", "TCP and UDP `ADDR` for other nodes")
	f.StringVar(&s.Cluster.Advertise, "cluster-advertise", "", "`HOST:PORT` at which other nodes reach this one, if that is another")
	f.StringSliceVar(&s.Cluster.Join, "cluster-join", nil, "cluster `ADDR`s of other nodes, comma-separated")
	f.DurationVar(&o.drainTimeout, "drain-timeout", 80*time.Second, "the longest wait for players to move when stopping")

	f.BoolVar(&a.RequireToken, "require-token", false, "refuse players without a token from \"throng token\"")
	f.StringVar(&o.banFile, "ban-file", "", "`FILE` with an id and an optional reason on each line, read again when it changes")
	f.IntVar(&a.MaxPlayers, "max-players", 100_000, "most players on this node")
	f.IntVar(&a.MaxRooms, "max-rooms", 10_000, "most rooms on this node")
	f.IntVar(&s.Room.MaxPlayers, "max-room-players", 0, "most players in one room (default: no limit)")
	f.IntVar(&a.MaxPerAddress, "max-per-address", 0, "most players from one IPv4 address or IPv6 /56 (default 1024, and no limit on loopback)")
	f.Float64Var(&a.JoinRate, "join-rate", 0, "joins a second that one address may keep up (default 10, and no limit on loopback)")
	f.IntVar(&s.FeedLimit, "feed-limit", 48_000, "most `BYTES` a second sent to one player")

	f.StringVar(&o.monitorListen, "monitor-listen", "", "HTTP `ADDR` for /metrics, /healthz, /readyz and /debug/pprof/ (default: off)")
	f.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	f.StringVar(&o.logFormat, "log-format", "text", "text or json")
	return cmd
}

// configure checks what the library does not, and sets up the log.
func (o *serveOptions) configure(logs io.Writer) error {
	var level slog.Level
	if level.UnmarshalText([]byte(o.logLevel)) != nil {
		return fmt.Errorf("--log-level is %q, and must be debug, info, warn or error", o.logLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); o.logFormat {
	case "text":
		o.logQueue = logqueue.New(slog.NewTextHandler(logs, options), logqueue.ServerBacklog)
	case "json":
		o.logQueue = logqueue.New(slog.NewJSONHandler(logs, options), logqueue.ServerBacklog)
	default:
		return fmt.Errorf("--log-format is %q, and must be text or json", o.logFormat)
	}
	o.server.Logger = slog.New(o.logQueue)
	switch s := &o.server; {
	case s.Cluster.Listen == "" && (len(s.Cluster.Join) > 0 || s.Cluster.Advertise != ""):
		return errors.New("--cluster-join and --cluster-advertise need --cluster-listen")
	case s.KeyFile == "" && s.Cluster.Listen != "":
		return errors.New("a cluster needs --key-file, with the same key on every node")
	case s.KeyFile == "" && s.Admission.RequireToken:
		return errors.New("--require-token needs --key-file, from which tokens are made")
	case s.Grace < 0 || o.drainTimeout < 0:
		return errors.New("--grace and --drain-timeout cannot be negative")
	case s.Admission.MaxPlayers < 1 || s.Admission.MaxRooms < 1:
		return errors.New("--max-players and --max-rooms must be at least 1")
	case s.Web.Listen == "" && (s.Web.Advertise != "" || s.Web.CertFile != "" || len(s.Web.Origins)+len(o.webProxies) > 0):
		return errors.New("the other --web flags need --web-listen")
	case s.Grace == 0:
		s.Grace = -1 // the library takes zero as the default, and a negative value as none
	}
	if err := keys.CheckRoom(keys.NormalRoom(o.room)); err != nil {
		return fmt.Errorf("--room: %w", err)
	}
	for _, text := range o.webProxies {
		network, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			network, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			return fmt.Errorf("--web-proxy has %q, which is neither an IP address nor a network such as 10.0.0.0/8", text)
		}
		o.server.Web.TrustedProxies = append(o.server.Web.TrustedProxies, network)
	}
	return cmp.Or(
		checkListen("--web-listen", o.server.Web.Listen),
		checkListen("--listen", o.server.Listen),
		checkListen("--cluster-listen", o.server.Cluster.Listen),
		checkListen("--monitor-listen", o.monitorListen),
	)
}

func checkListen(flag, addr string) error {
	if addr == "" {
		return nil
	}
	_, port, err := net.SplitHostPort(addr)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fmt.Errorf("%s is %q, and must be HOST:PORT or :PORT, with a port from 0 to 65535", flag, addr)
	}
	return nil
}

func (o *serveOptions) run(ctx context.Context, stdout io.Writer) (err error) {
	log := o.server.Logger
	if o.banFile != "" {
		if o.server.Admission.Banned, err = readBans(o.banFile); err != nil {
			return err
		}
	}
	// The monitor's port is bound first, so that if it is taken the node does not join
	// its cluster only to leave it.
	var monitor net.Listener
	if o.monitorListen != "" {
		if monitor, err = new(net.ListenConfig).Listen(ctx, "tcp", o.monitorListen); err != nil {
			return fmt.Errorf("--monitor-listen: %w", err)
		}
		defer monitor.Close()
	}
	server, err := rendezvous.Listen(ctx, o.server)
	if err != nil {
		return err
	}
	defer server.Close()
	// A steady server makes next to no garbage, so a tighter heap costs it nothing.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	if monitor != nil {
		web := newMonitor(server, log)
		defer web.Close()
		helpers.Go(func() { _ = web.Serve(monitor) }) // it ends with Close
		log.Info("monitor listening", "addr", monitor.Addr().String())
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	helpers.Go(func() { hugepages.Keep(ctx) })
	if o.banFile != "" {
		file := &banFile{path: o.banFile, server: server, log: log, applied: o.server.Admission.Banned}
		helpers.Go(func() { file.watch(ctx) })
	}
	o.logQueue.Flush(logPatience) // Whoever has read the URL can find the other addresses in the log.
	go func() {                   // The output may be the same stalled pipe as the log.
		if _, err := fmt.Fprintln(stdout, server.URL(o.room)); err != nil {
			log.Warn("could not print the join URL", "url", server.URL(o.room), "error", err)
		}
	}()
	log.Info("serving", "addr", server.Addr().String(), "version", version())
	o.warnAboutKey(log)

	<-ctx.Done()
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); errors.Is(err, context.DeadlineExceeded) {
		log.Warn("stopped before the drain was over", "error", err)
	} else if err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}

func (o *serveOptions) warnAboutKey(log *slog.Logger) {
	if o.server.KeyFile == "" {
		log.Warn("without --key-file, this URL stops working when the server restarts")
	} else if info, err := os.Stat(o.server.KeyFile); err == nil && runtime.GOOS != "windows" && info.Mode()&0o007 != 0 {
		log.Warn("anyone on this machine can read the key file; chmod it to 600", "file", o.server.KeyFile)
	}
}
