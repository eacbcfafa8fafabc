package arena

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/peer"
)

const (
	botFrame   = time.Second / 30
	botProfile = "bot" // tells the server, as it joins, that nobody is at the keys
)

var botNames = []string{"Quasar", "Nova", "Pulsar", "Comet", "Vega", "Rigel", "Lyra", "Orion", "Draco", "Altair", "Sirius", "Mira"}

// Bot plays as the nth bot, with a peer of its own, until ctx ends.
func Bot(ctx context.Context, cfg peer.Config, n int) error {
	name := botNames[n%len(botNames)]
	if n >= len(botNames) {
		name = fmt.Sprint(name, " ", n/len(botNames)+1)
	}
	cfg.Profile = []byte(botProfile)
	c, err := join(ctx, cfg, name)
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
		in = b.decide(s)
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

func (b *brain) decide(s *scene) input {
	me := &s.Bodies[0]
	b.frames++
	if b.rng.IntN(60) == 0 {
		b.circling = -b.circling
	}
	if distance(me.pos(), b.goal) < 2 || b.rng.IntN(200) == 0 {
		b.goal = depots[b.rng.IntN(len(depots))]
	}
	foe, loot := survey(s)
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
		fire, dash = math.Abs(math.Remainder(look-b.aim, 2*math.Pi)) < 0.25, gap < 2 && b.rng.IntN(10) == 0
	}
	b.aim += min(max(math.Remainder(look-b.aim, 2*math.Pi), -0.16), 0.16)
	run = around(me.pos(), unit(run), playerRadius).Scale(b.pace)
	return input{X: run.X, Y: run.Y, Aim: b.aim, Fire: fire && b.frames%60 < 40, Dash: dash}
}

// survey picks, from what is in sight, something to shoot and something to fetch.
func survey(s *scene) (foe, loot *body) {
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
		case o.Health > 0 && !o.Shield && s.Wave > 0 && d < toFoe && canSee(me.pos(), o.pos()):
			foe, toFoe = o, d
		case wanted && d < toLoot && canSee(me.pos(), o.pos()):
			loot, toLoot = o, d
		}
	}
	return foe, loot
}
