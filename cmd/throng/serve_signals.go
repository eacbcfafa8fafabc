package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// outliveTerminal keeps the process going when its terminal closes, or the reader of its
// output exits. A write to that output then only fails. It holds until the process ends,
// since the last line of the log could otherwise still kill it.
func outliveTerminal(log *slog.Logger) (stopLogging func()) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			log.Info("ignoring SIGHUP; SIGTERM drains the server and stops it")
		}
	}()
	return func() {
		signal.Stop(hangups)
		close(hangups)
	}
}
