package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

const (
	botFrame = time.Second / 30
	// botReaction is how often a bot looks around. It is slow enough that a bot can be trapped.
	botReaction = 200 * time.Millisecond
	botRespawn  = 3 * time.Second
	botView     = 25.0
)

func botName(i int) string {
	names := []string{
		"Adder", "Boa", "Cobra", "Dugite", "Egg-eater", "Garter", "Habu", "Indigo",
		"Krait", "Mamba", "Python", "Racer", "Sidewinder", "Taipan", "Urutu", "Viper",
	}
	if i < len(names) {
		return names[i]
	}
	return fmt.Sprint(names[i%len(names)], " ", i/len(names)+1)
}

// bot is a native player. It knows only what its peer shows it, as a browser does.
type bot struct {
	*peer.Peer
	name string

	head      predict.State
	placed    bool // The server has said where the head is.
	playing   bool
	lastPoint predict.Vec3
	bounds    float64

	course   float64
	boosting bool
	// nextThought is when it next steers or, while it is dead, asks to play.
	nextThought time.Time
}

// runBot plays until ctx ends.
func runBot(ctx context.Context, url, name string) error {
	p, err := peer.Join(ctx, peer.Config{URL: url, Listen: "127.0.0.1:0", Space: space, Spectator: true, ViewRadius: botView})
	if err != nil {
		return err
	}
	defer p.Close()
	b := &bot{Peer: p, name: name}
	frames := time.NewTicker(botFrame)
	defer frames.Stop()
	for last := time.Now(); err == nil && ctx.Err() == nil; {
		<-frames.C
		now := time.Now()
		err, last = errors.Join(b.frame(now, min(now.Sub(last).Seconds(), 0.25)), p.Err()), now
	}
	return err
}

func (b *bot) frame(now time.Time, seconds float64) error {
	for _, e := range b.Events(nil) {
		if e.Kind == peer.EventTeleported {
			b.head, b.placed = e.State, true
		}
	}
	own, alive := decodeSize(b.Field(b.ID(), fieldSize))
	if playing := alive && b.placed; playing != b.playing {
		b.SetSpectator(!playing)
		if b.playing, b.placed, b.nextThought = playing, playing, now; !playing {
			b.nextThought = now.Add(botRespawn)
		}
	}
	if !now.Before(b.nextThought) {
		if !b.playing {
			b.nextThought = now.Add(botRespawn)
			return b.SendToServer(0, []byte(b.name))
		}
		b.nextThought = now.Add(botReaction)
		b.steer(own)
	}
	if !b.playing {
		return nil
	}
	return b.move(own, seconds)
}

func (b *bot) move(own size, seconds float64) error {
	turn := math.Remainder(b.course-b.head.Yaw, 2*math.Pi)
	yaw := b.head.Yaw + max(-turnRate*seconds, min(turn, turnRate*seconds))
	speed, flags := cruiseSpeed, uint8(0)
	if b.boosting {
		speed, flags = boostSpeed, flagBoosting
	}
	vel := towards(yaw).Scale(speed)
	b.head = predict.State{Pos: b.head.Pos.Add(vel.Scale(seconds)), Vel: vel, Yaw: math.Remainder(yaw, 2*math.Pi), Flags: flags}
	err := b.SetState(b.head)
	if b.head.Pos.Sub(b.lastPoint).Len() >= pointSpacing {
		b.lastPoint = b.head.Pos
		err = errors.Join(err, b.AppendField(fieldBody, encodePoint(b.Now(), b.head.Pos), bodyBytes(own.length)))
	}
	// With bounds that hold its tail, it is shown to whoever is near any part of it.
	if bounds := 10 * math.Ceil(own.length/10); bounds != b.bounds {
		b.bounds, err = bounds, errors.Join(err, b.SetSize(bounds))
	}
	return err
}

// steer tries a fan of courses, and takes the one with the most food and the least danger.
func (b *bot) steer(own size) {
	type obstacle struct {
		spine
		radius float64
	}
	var obstacles []obstacle
	for _, other := range b.Players(nil) {
		if theirs, alive := decodeSize(b.Field(other.ID, fieldSize)); alive {
			field, _ := b.Field(other.ID, fieldBody)
			soon := other.Pos.Add(other.Vel.Scale(0.4))
			obstacles = append(obstacles, obstacle{append(spine{soon}, traceSpine(other.State, field, theirs.length)...), theirs.radius})
		}
	}
	foods, best := b.Entities(nil), math.Inf(-1)
	for turn := -2.0; turn <= 2; turn += 0.4 {
		course := b.head.Yaw + turn
		forward, appetite, danger := towards(course), 0.0, 0.0
		for _, food := range foods {
			// Food that is very close and to one side cannot be reached, only circled.
			if offset := food.Pos.Sub(b.head.Pos); offset.Dot(forward) > 0.95*offset.Len() && offset.Len() > 2.5*math.Abs(turn) {
				appetite += float64(food.Kind) / (1 + offset.Len())
			}
		}
		for _, ahead := range []float64{2, 4, 7} {
			pos := b.head.Pos.Add(forward.Scale(ahead))
			room := arenaRadius - 2 - pos.Len()
			for _, o := range obstacles {
				room = min(room, o.distance(pos)-o.radius)
			}
			danger += 20 * max(0, own.radius+1.5-room) / ahead
		}
		if worth := appetite - danger - 0.08*math.Abs(turn) + 0.05*rand.Float64(); worth > best {
			best, b.course, b.boosting = worth, course, appetite > 1.5 && danger == 0 && own.score > 5
		}
	}
}
