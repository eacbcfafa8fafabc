package rendezvous

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
)

func roomName(spelling string) string { return cmp.Or(keys.NormalRoom(spelling), DefaultRoom) }

// Rooms returns the names of the open rooms, in order. In a cluster that includes those
// that only other nodes have open, which [Server.Open] reaches and [Server.Do] does not.
func (s *Server) Rooms() []string {
	s.guard.Lock()
	defer s.guard.Unlock()
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.shard.rooms)), s.shard.cluster.RemoteRooms)
	slices.Sort(names)
	return slices.Compact(names)
}

// Do runs f as if it were a hook, if the room is open, and reports whether it was.
func (s *Server) Do(room string, f func(*Room)) bool {
	defer s.unlock()
	r := s.lock().rooms[roomName(room)]
	if r != nil {
		guard1(s.guard, "Do", f)(r)
	}
	return r != nil
}

// Open opens a room unless it is open, and then runs f as [Server.Do] does. A room
// that it opens has no player of this node's until f has returned. f may be nil.
//
// The room stays open for at least hold from now, even while it is empty, and after
// that closes like any other. Each call replaces the hold of the one before, and a hold
// of math.MaxInt64 is for ever. In a cluster, Open first waits until the node has
// caught up.
//
// It fails for a name that [Server.URL] does not allow, at [AdmissionConfig.MaxRooms],
// once the server has begun to stop, and from the room's own Configure or Closed hook.
func (s *Server) Open(room string, hold time.Duration, f func(*Room)) error {
	name := roomName(room)
	if err := keys.CheckRoom(name); err != nil {
		return invalidf("room", "%w", err)
	}
	if hold < 0 {
		return invalidf("hold", "%v is negative", hold)
	}
	// Without the cluster's clock, a new node could take a room's game from an older one.
	if s.clusterAddr != "" && !s.guard.Inside() {
		if err := s.host.Await(context.Background(), s.started); err != nil {
			return fmt.Errorf("waiting for the cluster: %w", err)
		}
	}
	defer s.unlock()
	sh := s.lock()
	switch most := sh.cfg.Admission.MaxRooms; {
	case sh.closed || sh.drain.begun:
		return errors.New("the server is stopping, and opens no rooms")
	case slices.Contains(sh.changing, name):
		return invalidf("room", "%q cannot be opened from its own Configure or Closed hook", name)
	case sh.rooms[name] == nil && len(sh.rooms) >= most:
		return fmt.Errorf("%w: the server cannot open more than %d rooms", ErrTooLarge, most)
	}
	r := sh.openRoom(name)
	r.heldUntil = sh.pace.Now + min(hold, host.Never-sh.pace.Now)
	if f != nil {
		guard1(s.guard, "Open", f)(r)
	}
	return nil
}
