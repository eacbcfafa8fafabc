package arena

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/throngnet/throng/peer"
)

const (
	botFrame = time.Second / 20
	botSight = 20 // metres
)

var (
	botNames  = strings.Fields("Quasar Nova Pulsar Comet Vega Rigel Lyra Orion Draco Altair Sirius Mira Deneb Atlas Juno Titan Luna Ceres Io Spica Castor Hydra Rhea")
	botTitles = strings.Fields("Red Swift Grim Lucky Iron Wild Sly Bold Dark Neon Old Tiny Mad Pale Lone Blue Calm Odd Keen Rusty Gold Shy")
)

func botName(n int) string {
	name := botNames[n%len(botNames)]
	if n >= len(botNames) {
		name = botTitles[n%len(botTitles)] + " " + name
	}
	return name
}

// Bot plays as the nth bot, with a peer of its own, until ctx ends.
func Bot(ctx context.Context, cfg peer.Config, n int) error {
	name := botName(n)
	c, err := join(ctx, cfg, profile{Name: name, Bot: true})
	if err != nil {
		return fmt.Errorf("bot %s: %w", name, err)
	}
	defer c.peer.Close()
	ticker := time.NewTicker(botFrame)
	defer ticker.Stop()
	b := newBrain(uint64(n))
	for in := (input{}); ; {
		s, err := c.frame(in)
		if err != nil {
			return fmt.Errorf("bot %s: %w", name, err)
		}
		in, s.Effects = b.decide(s, c.level), s.Effects[:0]
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// brain turns a scene into input. It is slow, hesitates and its aim wanders, so
// that a person can beat it.
type brain struct {
	rng         *rand.Rand
	goal        vec
	aim, wobble float64
	circling    float64 // 1 or -1
	pace        float64 // its share of full speed
	frames      int
}

func newBrain(seed uint64) *brain {
	return &brain{rng: rand.New(rand.NewPCG(seed, 1)), circling: 1, pace: 0.6 + 0.08*float64(seed%4)}
}

func (b *brain) decide(s *scene, l *level) input {
	me := &s.Bodies[0]
	b.frames++
	if b.rng.IntN(40) == 0 {
		b.circling = -b.circling
	}
	if distance(me.pos(), b.goal) < 2 || b.rng.IntN(140) == 0 || b.frames == 1 {
		b.goal = l.Depots[b.rng.IntN(len(l.Depots))]
	}
	foe, loot := survey(s, l)
	run := unit(b.goal.Sub(me.pos()))
	if loot != nil {
		run = unit(loot.pos().Sub(me.pos())).Scale(1.5)
	}
	look, fire, dash := yawOf(run), false, false
	if foe != nil {
		to := foe.pos().Sub(me.pos())
		dir, gap := unit(to), to.Len()-foe.Radius
		run = run.Add(vec{X: -dir.Y, Y: dir.X}.Scale(b.circling)).Add(dir.Scale(min((gap-8)/3, 0.5)))
		b.wobble = 0.9*b.wobble + b.rng.NormFloat64()*0.09
		look = yawOf(to) + b.wobble
		fire, dash = math.Abs(math.Remainder(look-b.aim, 2*math.Pi)) < 0.25, gap < 2 && b.rng.IntN(7) == 0
	}
	b.aim += min(max(math.Remainder(look-b.aim, 2*math.Pi), -0.24), 0.24)
	run = l.around(me.pos(), unit(run), playerRadius).Scale(b.pace)
	return input{X: run.X, Y: run.Y, Aim: b.aim, Fire: fire && b.frames%40 < 27, Dash: dash}
}

// survey picks, from what is in sight, something to shoot and something to fetch.
func survey(s *scene, l *level) (foe, loot *body) {
	me := &s.Bodies[0]
	toFoe, toLoot := 15.0, 10.0
	for i := range s.Bodies[1:] {
		o := &s.Bodies[i+1]
		d := distance(o.pos(), me.pos())
		if o.Kind == "player" {
			d += 4 // monsters first
		}
		wanted := o.Full == 0 && o.Kind != kinds[orb].name && (o.Kind != kinds[medkit].name || me.Health < 70)
		switch {
		case o.Health > 0 && !o.Shield && s.Wave > 0 && d < toFoe && l.canSee(me.pos(), o.pos()):
			foe, toFoe = o, d
		case wanted && d < toLoot && l.canSee(me.pos(), o.pos()):
			loot, toLoot = o, d
		}
	}
	return foe, loot
}
