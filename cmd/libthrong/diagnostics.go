package main

// #include "exports.h"
import "C"

import (
	"strings"
	"sync"
)

const maxLogLines = 64

// logLines keeps a peer's log for the game to fetch, since the library makes no callbacks.
type logLines struct {
	mu    sync.Mutex
	lines []string
}

// Write takes one line, which is what a handler of package slog writes at a time.
func (l *logLines) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines[max(0, len(l.lines)+1-maxLogLines):], strings.TrimSuffix(string(line), "\n"))
	return len(line), nil
}

func (l *logLines) take() (line string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.lines) == 0 {
		return "", false
	}
	line, l.lines = l.lines[0], l.lines[1:]
	return line, true
}

//export throng_next_log
func throng_next_log(h C.throng_peer, buffer *C.char, capacity C.size_t) C.throng_status {
	return call(func() error {
		s, err := find(h)
		if err != nil {
			return err
		}
		if buffer == nil || capacity == 0 {
			return invalid("line is NULL, or has no capacity")
		}
		line, ok := s.log.take()
		if !ok {
			return errNone
		}
		returnText(buffer, capacity, line)
		return nil
	})
}
