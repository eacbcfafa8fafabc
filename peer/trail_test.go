package peer_test

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

const (
	snakeRadius = 0.5 // metres
	snakeSpeed  = 6   // metres a second, and twice that in a boost
	snakeTurn   = 3   // radians a second
	snakeView   = 40  // metres
	snakeNear   = 20  // metres
	// A body is the last bodyPoints places of the head, pointEvery apart. Each is encoded
	// as a time in 1/100 s, and x and y in 1/64 m.
	bodyPoints = 100
	pointEvery = 100 * time.Millisecond
	pointSize  = 6
)

type bodyPoint struct {
	at  time.Duration // since the game began
	pos predict.Vec3
}

// snake is one player of a game that draws bodies as the manual says.
type snake struct {
	*simtest.Player
	began peer.RoomTime
	body  []bodyPoint
	heads map[peer.ID][]bodyPoint // the received states of each snake in view
}

// steer returns a movement that wanders about a square, turning and boosting at random.
func steer(rng *rand.Rand, side float64, start time.Duration) func(time.Duration) predict.State {
	s := predict.State{Pos: predict.Vec3{X: side * rng.Float64(), Y: side * rng.Float64()}}
	last, until, heading, speed := start, start, 0.0, 0.0
	return func(now time.Duration) predict.State {
		if now >= until {
			until, heading = now+time.Duration((0.3+1.2*rng.Float64())*float64(time.Second)), s.Yaw+(rng.Float64()-0.5)*2*math.Pi
			if speed = snakeSpeed; rng.IntN(5) == 0 {
				speed *= 2
			}
		}
		if min(s.Pos.X, s.Pos.Y) < 0 || max(s.Pos.X, s.Pos.Y) > side {
			heading = math.Atan2(side/2-s.Pos.Y, side/2-s.Pos.X)
		}
		dt := (now - last).Seconds()
		s.Yaw = math.Remainder(s.Yaw+max(-snakeTurn*dt, min(math.Remainder(heading-s.Yaw, 2*math.Pi), snakeTurn*dt)), 2*math.Pi)
		s.Vel = predict.Vec3{X: speed * math.Cos(s.Yaw), Y: speed * math.Sin(s.Yaw)}
		s.Pos, last = s.Pos.Add(s.Vel.Scale(dt)), now
		return s
	}
}

// grow adds the head's place to the body.
func (s *snake) grow(head predict.Vec3) error {
	p := bodyPoint{s.Now().Sub(s.began), head}
	if n := len(s.body); n > 0 && p.at/pointEvery == s.body[n-1].at/pointEvery {
		return nil
	}
	s.body = append(s.body[max(len(s.body)+1-bodyPoints, 0):], p)
	b := binary.BigEndian.AppendUint16(nil, uint16(p.at/(10*time.Millisecond)))
	b = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b, uint16(int16(head.X*64))), uint16(int16(head.Y*64)))
	return s.AppendField("body", b, bodyPoints*pointSize)
}

func (s *snake) readEvents() {
	for _, e := range s.Log {
		if heads := s.heads[e.ID]; e.Kind == peer.EventState {
			s.heads[e.ID] = append(heads[max(len(heads)-32, 0):], bodyPoint{e.Time.Sub(s.began), e.State.Pos})
		}
	}
	s.Log = s.Log[:0]
}

// draw returns another snake's body: its field, the states received since, and its head.
func (s *snake) draw(other *peer.Player) (body []bodyPoint) {
	field, _ := s.Field(other.ID, "body")
	for b := range slices.Chunk(field, pointSize) {
		metres := func(i int) float64 { return float64(int16(binary.BigEndian.Uint16(b[i:]))) / 64 }
		body = append(body, bodyPoint{time.Duration(binary.BigEndian.Uint16(b)) * 10 * time.Millisecond, predict.Vec3{X: metres(2), Y: metres(4)}})
	}
	for _, p := range s.heads[other.ID] {
		if len(body) == 0 || p.at > body[len(body)-1].at {
			body = append(body, p)
		}
	}
	return append(body, bodyPoint{s.Now().Sub(s.began), other.Pos})
}

// placeAt returns the point of a drawn body that the head passed at a time.
func placeAt(body []bodyPoint, at time.Duration) predict.Vec3 {
	i := slices.IndexFunc(body, func(p bodyPoint) bool { return p.at >= at })
	if i <= 0 {
		return body[(len(body)+i)%len(body)].pos
	}
	a, b := body[i-1], body[i]
	return a.pos.Add(b.pos.Sub(a.pos).Scale(float64(at-a.at) / float64(b.at-a.at)))
}

// measureTrails plays snakes on a square, and compares every true body point near a
// viewer with the point that it draws for the same moment.
func measureTrails(t *testing.T, count int, side float64, measured time.Duration) {
	t.Helper()
	w := worldWithRules(t, simnet.Link{Jitter: 10 * time.Millisecond, Loss: 0.01}, map[string]rendezvous.FieldRule{"body": {Interval: 250 * time.Millisecond}})
	snakes := map[peer.ID]*snake{}
	var began peer.RoomTime
	for i := range count {
		move := steer(rand.New(rand.NewPCG(1, uint64(i))), side, w.Now())
		s := &snake{Player: w.Join(peer.Config{ViewRadius: snakeView}, move(w.Now()).Pos), heads: map[peer.ID][]bodyPoint{}}
		began = cmp.Or(began, s.Now())
		s.began, snakes[s.ID()] = began, s
		s.SetStateEvents(true)
		s.Move = func(now time.Duration) predict.State {
			state := move(now)
			s.readEvents()
			succeed(t, s.grow(state.Pos))
			return state
		}
	}
	w.Run(bodyPoints * pointEvery)

	var points, off, shown, screens float64
	w.Every(530*time.Millisecond, func() {
		for _, viewer := range snakes {
			screens++
			for _, other := range viewer.Players(nil) {
				shown++
				drawn := viewer.draw(&other)
				for _, p := range snakes[other.ID].body {
					if p.pos.Sub(viewer.State.Pos).Len() > snakeNear {
						continue
					}
					if points++; placeAt(drawn, p.at).Sub(p.pos).Len() > snakeRadius {
						off++
					}
				}
			}
		}
	})
	kbits := serverKbits(w, measured)
	t.Logf("%d snakes, %.1f in view: %.2f%% of %.0f near points are off; the server sends %.1f kbit/s a player", count, shown/screens, 100*off/points, points, kbits)
	if points == 0 || off > 0.02*points || kbits > 45 {
		t.Error("that is too much")
	}
}

func TestTrailsAreDrawnWhereTheyLie(t *testing.T) { measureTrails(t, 8, 60, 3*time.Second) }

func TestLongTrailsAmong120Snakes(t *testing.T) {
	longTalk(t)
	measureTrails(t, 120, 146, 10*time.Second)
}
