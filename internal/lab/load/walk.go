package load

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/predict"
)

// The hot spots stand on a ring, each a Gaussian crowd.
const (
	HotSpots     = 6
	HotSpotSigma = 80 // metres
)

// walker is a bot in a rectangle of its own.
type walker struct {
	bot           bots.Bot
	centre        predict.Vec3
	width, height float64
	// These are set only in the game workload.
	flags uint8
	phase time.Duration
}

func newWalker(cfg *Config, i int) walker {
	w := placeWalker(cfg, i)
	if cfg.Workload == Game {
		w.flags, w.phase = uint8(1+i%255), stagger(i, restEvery)
	}
	return w
}

func placeWalker(cfg *Config, i int) walker {
	arena := cfg.Arena()
	// Hot players are spread evenly through the order of joining.
	nth := i / cfg.rooms()
	hot := int(float64(nth) * cfg.HotShare)
	if hot == int(float64(nth+1)*cfg.HotShare) {
		return walker{bot: bots.New(cfg.Seed, i, arena), width: arena.Side, height: arena.Side}
	}
	// A Gaussian is a mixture of uniform distributions whose half-widths follow
	// the chi distribution with three degrees of freedom, and a bot that reflects
	// between walls stays uniform. So the crowd stays Gaussian for ever, though
	// each bot moves just as any other does.
	rng := rand.New(rand.NewPCG(^cfg.Seed, uint64(i)))
	side := func() float64 {
		return 2 * HotSpotSigma * predict.Vec3{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()}.Len()
	}
	w := walker{width: side(), height: side()}
	if !cfg.OneSpot {
		sin, cos := math.Sincos(2 * math.Pi * float64(hot%HotSpots) / HotSpots)
		w.centre = predict.Vec3{X: cos, Y: sin}.Scale(arena.Side / 3)
	}
	start := predict.Vec3{X: (rng.Float64() - 0.5) * w.width, Y: (rng.Float64() - 0.5) * w.height}
	w.bot = bots.NewAt(cfg.Seed, i, bots.Arena{}, start)
	return w
}

// at returns the state at t after the start. Times must not go back.
func (w *walker) at(t time.Duration) predict.State {
	if w.flags != 0 {
		return w.play(t)
	}
	return w.walk(t)
}

func (w *walker) walk(t time.Duration) predict.State {
	s := w.bot.Free(t)
	if w.width == w.height {
		return bots.Arena{Centre: w.centre, Side: w.width}.Fold(s)
	}
	y := s.Pos.Y
	s.Pos.Y = 0
	s = bots.Arena{Side: w.width}.Fold(s)
	x := s.Pos.X
	s.Pos.X, s.Pos.Y = 0, y
	s = bots.Arena{Centre: w.centre, Side: w.height}.Fold(s)
	s.Pos.X += x
	return s
}
