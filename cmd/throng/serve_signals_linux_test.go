package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
)

// Only a real process shows what signals do, so the test's own binary plays the command.
func TestServeOutlivesItsTerminalAndItsLogReader(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	logReader, logWriter, err := os.Pipe()
	must(err)
	defer logReader.Close()
	defer logWriter.Close()
	cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields("serve --listen 127.0.0.1:0 --monitor-listen 127.0.0.1:0 --log-level debug")...)
	cmd.Env, cmd.Stderr = append(os.Environ(), asCommand+"=1"), logWriter
	stdout, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	url, err := bufio.NewReader(stdout).ReadString('\n')
	must(err)
	lines := bufio.NewReader(logReader)
	await := func(pattern string) []string {
		t.Helper()
		must(logReader.SetReadDeadline(time.Now().Add(time.Minute)))
		for {
			line, err := lines.ReadString('\n')
			if must(err); regexp.MustCompile(pattern).MatchString(line) {
				return regexp.MustCompile(pattern).FindStringSubmatch(line)
			}
		}
	}
	play := func() {
		t.Helper()
		p, err := peer.Join(t.Context(), peer.Config{URL: url, Listen: "127.0.0.1:0"})
		must(err)
		must(p.Close())
	}
	monitor := await(`monitor listening".* addr=(\S+)`)[1]

	must(cmd.Process.Signal(syscall.SIGHUP))
	await("ignoring SIGHUP")
	play()

	// The reader stalls. This write fills the pipe, and ends when the reader has gone.
	go fmt.Fprint(logWriter, strings.Repeat("\n", 4<<20))
	await("^\n$")
	for range 3 {
		play()
	}

	must(logReader.Close())
	play()
	awaitRealTime(t, time.Minute, "counting the lost lines", func() bool { return scrape(t, monitor, "throng_log_dropped_total") > 0 })
	must(cmd.Process.Signal(syscall.SIGTERM))
	must(cmd.Wait())
}
