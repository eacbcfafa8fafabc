//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/throngnet/throng/internal/lab/cputime"
)

// The program runs itself in three roles, so that the hub's process holds
// nothing but the hub.
const (
	roleVariable  = "THRONG_COMPARE_ROLE"
	roleMeter     = "meter"
	roleHub       = "hub"
	roleEndpoints = "endpoints"
)

// requestTimeout bounds each request, should a library never connect.
const requestTimeout = time.Minute

// side is the hub, or all the endpoints, through one library.
type side interface {
	// connect returns once a state has come directly over every link.
	connect(ctx context.Context) error
	// frame does what a game would in its n-th frame.
	frame(n int) error
	// updates counts the states that have come over the links.
	updates() uint64
}

type library struct {
	name, title string
	encrypted   bool
	// endpoints also returns what the hub must know beforehand: a key or a URL.
	endpoints func(ctx context.Context, links int) (side, []byte, error)
	hub       func(links int, secret []byte) (side, error)
}

func libraries() []library {
	return slices.Concat([]library{throngLibrary, udpLibrary, quicLibrary, kcpLibrary, kcpOOBLibrary}, cLibraries)
}

type operation int

const (
	opPrepare operation = iota
	opConnect
	opPlay
	opRead
	opMemory
)

type request struct {
	Op      operation
	Library string
	Links   int
	Secret  []byte
}

type response struct {
	Err     string
	Secret  []byte
	Updates uint64
	CPU     time.Duration
	Memory  int64
}

// serve answers the meter until it hangs up.
func serve(role string, r io.Reader, w io.Writer) error {
	var s side
	failed := make(chan error, 1)
	answer := func(req request) (resp response, err error) {
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		defer cancel()
		switch req.Op {
		case opPrepare:
			all := libraries()
			lib := all[slices.IndexFunc(all, func(l library) bool { return l.name == req.Library })]
			if role == roleHub {
				s, err = lib.hub(req.Links, req.Secret)
			} else {
				s, resp.Secret, err = lib.endpoints(ctx, req.Links)
			}
		case opConnect:
			err = s.connect(ctx)
		case opPlay:
			go func() { failed <- play(s) }()
		case opRead:
			resp.Updates, resp.CPU = s.updates(), cputime.Used()
		case opMemory:
			resp.Memory = liveMemory()
		}
		select {
		case err = <-failed:
		default:
		}
		return resp, err
	}
	for in, out := json.NewDecoder(r), json.NewEncoder(w); ; {
		var req request
		if err := in.Decode(&req); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		resp, err := answer(req)
		if err != nil {
			resp.Err = err.Error()
		}
		if err := out.Encode(resp); err != nil {
			return err
		}
	}
}

// play is the game loop. A late frame is made up for, so the work is fixed.
func play(s side) error {
	start := time.Now()
	for n := 0; ; n++ {
		time.Sleep(time.Until(start.Add(time.Duration(n) * frameTime)))
		if err := s.frame(n); err != nil {
			return err
		}
	}
}

// liveMemory is the Go heap, goroutine stacks and C heap in use.
func liveMemory() int64 {
	runtime.GC()
	runtime.GC() // the second empties each sync.Pool
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc+m.StackInuse) + cHeap()
}

// child is the meter's handle on a side.
type child struct {
	role string
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *json.Decoder
}

func self(role string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func startChild(role string) (*child, error) {
	cmd := self(role)
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &child{role, cmd, in, json.NewDecoder(out)}, cmd.Start()
}

func (c *child) call(req request) (resp response, err error) {
	if err = json.NewEncoder(c.in).Encode(req); err == nil {
		err = c.out.Decode(&resp)
	}
	if err == nil && resp.Err != "" {
		err = errors.New(resp.Err)
	}
	if err != nil {
		return resp, fmt.Errorf("%s: %w", c.role, err)
	}
	return resp, nil
}

func (c *child) stop() {
	_ = c.in.Close()
	_ = c.cmd.Wait() // a failure has already come back from call
}
