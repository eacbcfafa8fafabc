//go:build unix

package releasetest

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/throngnet/throng/internal/lab/releasetest/driver"
	"github.com/throngnet/throng/peer"
)

// TestLongStall freezes a server until its players notice, and then plays on.
func TestLongStall(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		for _, host := range []*tree{release, ours} {
			parallel(t, fmt.Sprintf("server=%v", host), func(t *testing.T) {
				const path = peer.PathFeed
				s := listen(t, host, driver.ListenArgs{})
				m := match{t: t, game: s, a: join(t, release, s, by(path)), b: join(t, ours, s, by(path)), path: path}
				m.meet()
				entity := m.spawn()

				check(t, s.os.Signal(syscall.SIGSTOP))
				name := m.fresh()
				for _, p := range m.both() {
					p.seesEvent(peer.EventDisconnected, 0)
					p.do("SetField", driver.Args{Name: "name", Data: name})
				}
				check(t, s.os.Signal(syscall.SIGCONT))

				m.meet()
				for _, p := range m.both() {
					p.seesEvent(peer.EventReconnected, 0)
					m.allSeeField(p, "name", name)
				}
				m.steer(entity)
				m.play()
			})
		}
	})
}
