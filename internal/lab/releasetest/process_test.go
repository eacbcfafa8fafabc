package releasetest

import (
	"cmp"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/releasetest/driver"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

// patience is how long anything may take. It only bounds a failing test.
const patience = 45 * time.Second

const anyPort = "127.0.0.1:0"

// poll reports whether a condition came true within a limit.
func poll(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// A process is a running driver of one tree.
type process struct {
	t       *testing.T
	name    string
	service string
	client  *rpc.Client
	os      *os.Process
	kill    func()
}

func start(t *testing.T, tr *tree, service string) *process {
	t.Helper()
	program, err := tr.driver()
	check(t, err)
	cmd := exec.Command(program)
	cmd.Stderr = t.Output()
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	client := jsonrpc.NewClient(struct {
		io.Reader
		io.WriteCloser
	}{out, in})
	kill := func() { _, _ = cmd.Process.Kill(), cmd.Wait() } // both fail for one that was killed before
	t.Cleanup(kill)
	return &process{t, fmt.Sprintf("%s (%v)", strings.ToLower(service), tr), service, client, cmd.Process, kill}
}

func (p *process) try(method string, args, result any) error {
	select {
	case call := <-p.client.Go(p.service+"."+method, args, result, nil).Done:
		return call.Error
	case <-time.After(patience):
		p.t.Fatalf("%s: %s hangs", p.name, method)
		return nil
	}
}

// ask calls a method of the driver that must succeed, and returns its result.
func ask[Result any](p *process, method string, args any) (result Result) {
	p.t.Helper()
	if err := p.try(method, args, &result); err != nil {
		p.t.Fatalf("%s: %s: %v", p.name, method, err)
	}
	return result
}

func (p *process) do(method string, args driver.Args) {
	p.t.Helper()
	ask[driver.None](p, method, args)
}

// await polls a method until its result satisfies a condition, and returns that result.
func await[Result any](p *process, method string, args any, what string, holds func(Result) bool) (result Result) {
	p.t.Helper()
	if !poll(patience, func() bool { result = ask[Result](p, method, args); return holds(result) }) {
		p.t.Fatalf("%s never saw %s; it has %.3000s", p.name, what, fmt.Sprintf("%+v", result))
	}
	return result
}

type server struct {
	*process
	driver.Addresses
}

func listen(t *testing.T, tr *tree, args driver.ListenArgs) *server {
	t.Helper()
	args.Listen, args.Room = cmp.Or(args.Listen, anyPort), cmp.Or(args.Room, rendezvous.DefaultRoom)
	p := start(t, tr, "Server")
	return &server{p, ask[driver.Addresses](p, "Listen", args)}
}

func (s *server) sees(what string, holds func(driver.Room) bool) driver.Room {
	s.t.Helper()
	return await(s.process, "Room", driver.None{}, what, holds)
}

type player struct {
	*process
	driver.Joined
	// home is the server that the player joined.
	home *server
}

// knock tries to join, and leaves a refusal in the player.
func knock(t *testing.T, tr *tree, s *server, args driver.JoinArgs) *player {
	t.Helper()
	p := &player{process: start(t, tr, "Peer"), home: s}
	args.URL = s.URL
	var err error
	// Join gives up by itself after a few seconds, which a loaded machine can take.
	poll(patience, func() bool {
		err = p.try("Join", args, &p.Joined)
		return err == nil || !strings.Contains(err.Error(), peer.ErrUnreachable.Error())
	})
	check(t, err)
	return p
}

func join(t *testing.T, tr *tree, s *server, args driver.JoinArgs) *player {
	t.Helper()
	p := knock(t, tr, s, args)
	if p.Refusal != 0 {
		t.Fatalf("%s refused %s: %v", s.name, p.name, p.Refusal)
	}
	return p
}

func (p *player) view() driver.View {
	p.t.Helper()
	return ask[driver.View](p.process, "View", driver.None{})
}

func (p *player) sees(what string, holds func(driver.View) bool) driver.View {
	p.t.Helper()
	return await(p.process, "View", driver.None{}, what, holds)
}

// seesField waits for a field to have a value, or for an empty one to be gone.
func (p *player) seesField(owner peer.ID, name, want string) {
	p.t.Helper()
	p.sees(fmt.Sprintf("field %q of %v as %.40q", name, owner, want), func(v driver.View) bool {
		got, ok := v.Fields[owner][name]
		return v.Fields[owner] != nil && got == want && ok == (want != "")
	})
}

func (p *player) seesEvent(kind peer.EventKind, id peer.ID) {
	p.t.Helper()
	p.sees(fmt.Sprintf("event %v of %v", kind, id), func(v driver.View) bool { return len(only(v.Events, kind, id)) > 0 })
}

// only returns the events of one kind about one ID.
func only(events []peer.Event, kind peer.EventKind, id peer.ID) []peer.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e peer.Event) bool { return e.Kind != kind || e.ID != id })
}

func hasAction(events []peer.Event, from peer.ID, data []byte) bool {
	return slices.ContainsFunc(only(events, peer.EventAction, from), func(e peer.Event) bool { return slices.Equal(e.Data, data) })
}
