package main

// #include "exports.h"
import "C"

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// session is what a handle stands for.
type session struct {
	cancel context.CancelFunc
	record *os.File
	log    logLines

	joined chan struct{} // closed once peer or err is set
	peer   *peer.Peer
	err    error

	mu       sync.Mutex // guards the slices, which are used again by each call
	players  []peer.Player
	entities []peer.Entity
	roster   []peer.Member
	events   []peer.Event
	taken    int // how many of events the caller has been given
}

// handles are never reused, so a closed one gives an error and never another's
// peer.
var handles = struct {
	sync.RWMutex
	last C.throng_peer
	open map[C.throng_peer]*session
}{open: map[C.throng_peer]*session{}}

func register(s *session) C.throng_peer {
	handles.Lock()
	defer handles.Unlock()
	handles.last++
	handles.open[handles.last] = s
	return handles.last
}

func badHandle(h C.throng_peer) error {
	return fmt.Errorf("%w: the handle %d is closed, or was never given out", errHandle, h)
}

func find(h C.throng_peer) (*session, error) {
	handles.RLock()
	defer handles.RUnlock()
	if s := handles.open[h]; s != nil {
		return s, nil
	}
	return nil, badHandle(h)
}

// with runs the body of an exported function on a peer that has joined.
func with(h C.throng_peer, body func(s *session) error) status {
	return call(func() error {
		s, err := find(h)
		if err != nil {
			return err
		}
		select {
		case <-s.joined:
		default:
			return errJoining
		}
		if s.err != nil {
			return s.err
		}
		return body(s)
	})
}

func loadConfig(c *C.throng_config) (peer.Config, error) {
	profile, err := borrow[byte](c.profile, c.profile_size, "config->profile")
	if err != nil {
		return peer.Config{}, err
	}
	if c.predictor > C.THRONG_PREDICTOR_HOLD {
		return peer.Config{}, invalid("config->predictor is %d, which is no THRONG_PREDICTOR_", c.predictor)
	}
	var identity []byte
	if c.identity != nil {
		identity = []byte(C.GoString(c.identity))
	}
	return peer.Config{
		URL:              C.GoString(c.url),
		IdentityFile:     C.GoString(c.identity_file),
		Identity:         identity,
		Token:            C.GoString(c.token),
		GameVersion:      C.GoString(c.game_version),
		Profile:          bytes.Clone(profile),
		Transport:        peer.Transport(c.transport),
		Listen:           C.GoString(c.listen),
		STUN:             strings.Fields(strings.ReplaceAll(C.GoString(c.stun), ",", " ")),
		Private:          c.is_private != 0,
		MaxDirect:        int(c.max_direct),
		Spectator:        c.is_spectator != 0,
		Budget:           tiers.Budget{Packets: int(c.budget_packets), Bytes: int(c.budget_bytes)},
		DownloadLimit:    int(c.download_limit),
		MessageShare:     float64(c.message_share),
		Policy:           tiers.Policy(c.policy),
		Predictor:        predict.Builtin(c.predictor),
		Space:            predict.Space{Axes: predict.Axes(c.axes), Unit: float64(c.unit)},
		ViewRadius:       float64(c.view_radius),
		Size:             float64(c.body_size),
		Horizon:          int(c.horizon),
		QuickCorrections: c.quick_corrections != 0,
	}, nil
}

func start(config *C.const_config, timeoutMillis C.uint32_t, out *C.throng_peer) (*session, error) {
	if out == nil {
		return nil, invalid("peer is NULL")
	}
	*out = 0
	c, err := load(config, "config")
	if err != nil {
		return nil, err
	}
	cfg, err := loadConfig(&c)
	if err != nil {
		return nil, err
	}
	s := &session{joined: make(chan struct{})}
	cfg.Logger = slog.New(slog.NewTextHandler(&s.log, nil))
	if path := C.GoString(c.record_file); path != "" {
		// An earlier recording is never overwritten.
		if s.record, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
			return nil, fmt.Errorf("config->record_file: %w", err)
		}
		cfg.Record = s.record
	}
	var ctx context.Context
	if timeoutMillis == 0 {
		ctx, s.cancel = context.WithCancel(context.Background())
	} else {
		ctx, s.cancel = context.WithTimeout(context.Background(), time.Duration(timeoutMillis)*time.Millisecond)
	}
	go func() {
		defer close(s.joined)
		s.err = catch(func() (err error) {
			s.peer, err = peer.Join(ctx, cfg)
			return err
		})
		if s.err != nil && s.record != nil {
			// The empty file would stand in the way of the next attempt.
			_ = s.record.Close()
			_ = os.Remove(s.record.Name())
		}
	}()
	return s, nil
}

func (s *session) close() error {
	s.cancel()
	<-s.joined
	if s.err != nil {
		return nil
	}
	err := s.peer.Close()
	if s.record != nil {
		err = errors.Join(err, s.record.Close())
	}
	return err
}

//export throng_join
func throng_join(config *C.const_config, timeoutMillis C.uint32_t, out *C.throng_peer) C.throng_status {
	return call(func() error {
		s, err := start(config, timeoutMillis, out)
		if err != nil {
			return err
		}
		<-s.joined
		s.cancel()
		if s.err == nil {
			*out = register(s)
		}
		return s.err
	})
}

//export throng_join_start
func throng_join_start(config *C.const_config, timeoutMillis C.uint32_t, out *C.throng_peer) C.throng_status {
	return call(func() error {
		s, err := start(config, timeoutMillis, out)
		if err == nil {
			*out = register(s)
		}
		return err
	})
}

//export throng_check
func throng_check(h C.throng_peer) C.throng_status {
	return with(h, func(s *session) error { return s.peer.Err() })
}

//export throng_close
func throng_close(h C.throng_peer) C.throng_status {
	return call(func() error {
		handles.Lock()
		s := handles.open[h]
		delete(handles.open, h)
		handles.Unlock()
		switch {
		case s != nil:
			return s.close()
		case h != 0:
			return badHandle(h)
		}
		return nil
	})
}

//export throng_last_error
func throng_last_error(buffer *C.char, capacity C.size_t) C.size_t {
	return returnText(buffer, capacity, lastError())
}

//export throng_version
func throng_version(buffer *C.char, capacity C.size_t) C.size_t {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return returnText(buffer, capacity, version)
}
