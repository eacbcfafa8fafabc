package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
)

func TestEndlessFilesAreRefused(t *testing.T) {
	huge := filepath.Join(t.TempDir(), "huge")
	if err := os.WriteFile(huge, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(huge, 1<<31); err != nil { // It is sparse.
		t.Fatal(err)
	}
	for _, line := range []string{
		smallSwarm + "--trace", smallSwarm + "--scenario",
		"serve --listen 127.0.0.1:0 --ban-file", "serve --listen 127.0.0.1:0 --key-file",
		"token --export-signing-key --key-file",
	} {
		for path, says := range map[string]string{"/dev/zero": "not a text file", huge: "too large: the limit is"} {
			if status, _, stderr := call(t, line, path); status == exitOK || !strings.Contains(stderr, path+": "+says) {
				t.Errorf("throng %s %s: status %d: %s", line, path, status, stderr)
			}
		}
	}
}

// asCommand is the variable that makes the test binary act as the command.
const asCommand = "THRONG_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

var outputFlags = []string{"--report", "--record", "--cpu-profile"}

// swarmProcess is this test binary as "throng swarm", with every output in dir, where
// an old file waits for it. The shell runs a command of its own first.
func swarmProcess(t *testing.T, dir, first, line string) *exec.Cmd {
	args := append([]string{"-c", first + `; exec "$@"`, "sh", os.Args[0]}, strings.Fields(line)...)
	for _, flag := range outputFlags {
		args = append(args, flag, filepath.Join(dir, flag))
		if err := os.WriteFile(filepath.Join(dir, flag), []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "sh", args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	return cmd
}

func checkOutputs(t *testing.T, dir string, replaced bool) {
	t.Helper()
	if left, _ := os.ReadDir(dir); len(left) != len(outputFlags) {
		t.Errorf("left behind: %v", left)
	}
	for _, flag := range outputFlags {
		if data, _ := os.ReadFile(filepath.Join(dir, flag)); len(data) == 0 || replaced == (string(data) == "old") {
			t.Errorf("%s holds %.20q", flag, data)
		}
	}
}

func TestASignalLosesNothingWhenThePipelineHasGone(t *testing.T) {
	for _, c := range []struct {
		signal     os.Signal
		readerGone bool // or else still dying
	}{{os.Interrupt, true}, {os.Interrupt, false}, {syscall.SIGHUP, true}} {
		dir := t.TempDir()
		cmd := swarmProcess(t, dir, "true", "swarm --net sim --players 4 --warmup 0s --duration 100h --json")
		stdout, _ := cmd.StdoutPipe()
		stderr, _ := cmd.StderrPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// A recording reaches the disk once it is many seconds long.
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			parts, _ := filepath.Glob(dir + "/--record.*.part")
			if data, _ := os.ReadFile(strings.Join(parts, "")); len(data) > 0 {
				break
			}
		}
		if c.readerGone {
			stdout.Close()
		}
		if err := cmd.Process.Signal(c.signal); err != nil {
			t.Fatal(err)
		}
		log, _ := io.ReadAll(stderr)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exitFailure || !bytes.Contains(log, []byte(`"interrupted": true`)) {
			t.Errorf("%v: %v, after\n%s", c, cmd.ProcessState, log)
		}
		checkOutputs(t, dir, true)
	}
}

func TestFailedWritesKeepTheOldFilesAndTheFigures(t *testing.T) {
	dir := t.TempDir()
	cmd := swarmProcess(t, dir, "ulimit -f 0", smallSwarm)
	log, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitFailure || !bytes.Contains(log, []byte("recall 1.000")) {
		t.Errorf("%v, after\n%s", cmd.ProcessState, log)
	}
	for _, flag := range outputFlags {
		if !bytes.Contains(log, []byte(flag+": file too large")) {
			t.Errorf("nothing is said of %s:\n%s", flag, log)
		}
	}
	checkOutputs(t, dir, false)
}

func TestAnEndlessRunThatIsStoppedInItsWarmUpFails(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	o := swarmOptions{cfg: peertest.DefaultConfig(), endless: true, thresholds: []threshold{{key: "recall", limit: 1}}}
	o.cfg.Players, o.cfg.Sim = 2, new(peertest.Conditions)
	o.cfg.Frame = func(int, *peer.Peer, *predict.State) { interrupt() }
	if err := o.run(ctx, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "no report, and --min and --max are not met") {
		t.Errorf("got %v", err)
	}
}
