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

//export throng_get_socket_stats
func throng_get_socket_stats(h C.throng_peer, out *C.throng_socket_stats) C.throng_status {
	return with(h, func(s *session) error {
		st := s.peer.Stats().Socket
		c := C.throng_socket_stats{
			send_errors: C.uint64_t(st.SendErrors), kernel_drops: C.uint64_t(st.KernelDrops), reopened: C.uint64_t(st.Reopened),
		}
		if st.LastSendError != nil {
			storeText(c.last_send_error[:], st.LastSendError.Error())
		}
		return store(out, "stats", c)
	})
}

//export throng_get_transport
func throng_get_transport(h C.throng_peer, out *C.uint8_t) C.throng_status {
	return with(h, func(s *session) error {
		if out == nil {
			return invalid("transport is NULL")
		}
		*out = C.uint8_t(s.peer.Stats().Transport)
		return nil
	})
}
