package reach

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// roleVar makes the test binary a server or some players, inside a namespace.
const roleVar = "THRONG_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVar) {
	case "server":
		serve(os.Args[1], rendezvous.Config{})
	case "players":
		play(os.Args[1:])
	case "web-server":
		serve(os.Args[1], echoing)
	case "talker":
		talk(os.Args[1])
	default:
		m.Run()
	}
}

// serve prints its URL, and runs until standard input closes.
func serve(advertise string, cfg rendezvous.Config) {
	cfg.Listen, cfg.Advertise = ":7777", advertise
	s, err := rendezvous.Listen(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	fmt.Println(s.URL("ROOM"))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// sighting is what a player saw of the only other one in its room.
type sighting struct {
	Index   int // of the URL
	At      time.Time
	Updates uint32
	Direct  bool
	Reason  string
}

// play joins each URL once a line arrives on standard input, and prints
// sightings until that closes.
func play(urls []string) {
	in := bufio.NewReader(os.Stdin)
	fmt.Println("ready")
	_, _ = in.ReadString('\n')
	ctx, stop := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	for i, url := range urls {
		wg.Go(func() { walk(ctx, i, url) })
	}
	_, _ = io.Copy(io.Discard, in)
	stop()
	wg.Wait()
}

func walk(ctx context.Context, index int, url string) {
	p, err := peer.Join(ctx, peer.Config{URL: url})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()
	out := json.NewEncoder(os.Stdout)
	for began := time.Now(); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if err := p.SetState(predict.State{Pos: predict.Vec3{X: time.Since(began).Seconds()}, Vel: predict.Vec3{X: 1}}); err != nil {
			log.Fatal(err)
		}
		for _, other := range p.Players(nil) {
			link, _ := p.Link(other.ID)
			_ = out.Encode(sighting{index, time.Now(), other.Updates, other.Path == peer.PathDirect, link.Reason.String()})
		}
	}
}

// lab is a set of network namespaces that nothing leads out of.
type lab struct {
	t      *testing.T
	prefix string
}

func newLab(t *testing.T, sites ...string) *lab {
	if os.Getenv("THRONG_TEST_ROOT") != "1" || os.Geteuid() != 0 {
		t.Skip("needs Linux, root, iproute2, nftables, conntrack, procps and THRONG_TEST_ROOT=1")
	}
	l := &lab{t, fmt.Sprintf("t%d", os.Getpid())}
	l.run(append([]string{"up"}, sites...)...)
	t.Cleanup(func() { l.run("down") })
	return l
}

func (l *lab) command(args ...string) *exec.Cmd {
	return exec.Command("bash", append([]string{"../../../testdata/natlab", "-p", l.prefix}, args...)...)
}

func (l *lab) run(args ...string) string {
	l.t.Helper()
	out, err := l.command(args...).CombinedOutput()
	if err != nil {
		l.t.Fatalf("natlab %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// process is this binary in a role, on one of the lab's hosts.
type process struct {
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *bufio.Reader
	first string // line of output
}

func (l *lab) start(host, role string, args ...string) *process {
	l.t.Helper()
	must := func(err error) {
		if err != nil {
			l.t.Fatalf("starting %s on %s: %v", role, host, err)
		}
	}
	self, err := os.Executable()
	must(err)
	p := &process{cmd: l.command(append([]string{"exec", host, self}, args...)...)}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), roleVar+"="+role), os.Stderr
	p.in, err = p.cmd.StdinPipe()
	must(err)
	out, err := p.cmd.StdoutPipe()
	must(err)
	must(p.cmd.Start())
	l.t.Cleanup(func() {
		p.in.Close()
		if err := p.cmd.Wait(); err != nil {
			l.t.Errorf("%s on %s: %v", role, host, err)
		}
	})
	p.out = bufio.NewReader(out)
	p.first, err = p.out.ReadString('\n')
	must(err)
	p.first = strings.TrimSpace(p.first)
	return p
}

// history is one player's sightings, oldest first.
type history []sighting

// at returns the last sighting up to t.
func (h history) at(t time.Time) (last sighting) {
	for _, s := range h {
		if s.At.After(t) {
			break
		}
		last = s
	}
	return last
}

// hz is the update rate over the three seconds from t.
func (h history) hz(t time.Time) float64 {
	first, last := h.at(t), h.at(t.Add(3*time.Second))
	if first.At.IsZero() || first.At.Equal(last.At) {
		return 0
	}
	return float64(last.Updates-first.Updates) / last.At.Sub(first.At).Seconds()
}

// until is how long after t a sighting first passes the test.
func (h history) until(t time.Time, test func(sighting) bool) time.Duration {
	for _, s := range h {
		if s.At.After(t) && test(s) {
			return s.At.Sub(t)
		}
	}
	return time.Hour
}

// gap is the longest time without an update between two instants.
func (h history) gap(from, to time.Time) (longest time.Duration) {
	last, count := from, h.at(from).Updates
	for _, s := range h {
		if s.At.After(from) && s.At.Before(to) && s.Updates != count {
			longest, last, count = max(longest, s.At.Sub(last)), s.At, s.Updates
		}
	}
	return max(longest, to.Sub(last))
}
