//go:build linux

package main

import (
	"encoding/binary"
	"math"
	"math/bits"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/predict"
)

const frameTime = time.Second / 32

// The ports are fixed, since the network namespace is ours alone.
var (
	loopback   = netip.MustParseAddr("127.0.0.1")
	hubAddr    = netip.AddrPortFrom(loopback, 7000)
	serverAddr = netip.AddrPortFrom(loopback, 7001)
)

const firstPort = 20000

func endpointAddr(link int) netip.AddrPort {
	return netip.AddrPortFrom(loopback, uint16(firstPort+link))
}

func linkOf(port int) int { return port - firstPort }

// due reports whether a link carries a state in frame n. The rates are those of
// Throng's full ladder: 2 links at 16 Hz, 4 at 8 Hz, and so on to 256 at 1/8 Hz.
// That makes eight states in every frame.
func due(link, n int) bool {
	period := 1 << (bits.Len(uint(link+2)) - 1)
	return (n+link)%period == 0
}

// walker is a player who moves as the bots of throng swarm do. The endpoints
// are the players 0 to links-1, and the hub is the last.
type walker struct {
	bot   bots.Bot
	arena bots.Arena
}

func newWalker(player, links int) *walker {
	arena := bots.ArenaFor(links+1, 100)
	return &walker{bots.New(1, player, arena), arena}
}

func (w *walker) at(frame int) predict.State {
	return w.bot.At(time.Duration(frame)*frameTime, w.arena)
}

// stateSize is what the other libraries carry: the part of Throng's packet that
// is the state, packed as tightly. Stamp 2, position 6, velocity 4, angles 3,
// flags 1.
const stateSize = 16

func (w *walker) packed(frame int) (b [stateSize]byte) {
	s, le := w.at(frame), binary.LittleEndian
	low := func(v float64, bits int) uint32 { return uint32(int64(math.Round(v))) & (1<<bits - 1) }
	le.PutUint16(b[0:], uint16((time.Duration(frame) * frameTime).Milliseconds()))
	for i, v := range [...]float64{s.Pos.X, s.Pos.Y, s.Pos.Z} {
		le.PutUint16(b[2+2*i:], uint16(low(64*v, 16)))
	}
	le.PutUint32(b[8:], low(16*s.Vel.X, 11)|low(16*s.Vel.Y, 11)<<11|low(16*s.Vel.Z, 10)<<22)
	const perRadian = 4096 / (2 * math.Pi)
	le.PutUint32(b[12:], low(perRadian*s.Yaw, 12)|low(perRadian*s.Pitch, 12)<<12|uint32(s.Flags)<<24)
	return b
}
