package main

import (
	"math"
	"math/rand/v2"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// Food is entities, whose kind is what they add to a score.
const (
	crumb rendezvous.EntityKind = 1
	feast rendezvous.EntityKind = 3 // what a dead snake leaves

	usualFood = 900
	maxFood   = 2000
)

// somewhere is a random place within a radius of the origin.
func somewhere(radius float64) predict.Vec3 {
	return towards(2 * math.Pi * rand.Float64()).Scale(radius * math.Sqrt(rand.Float64()))
}

func dropFood(room *rendezvous.Room, kind rendezvous.EntityKind, pos predict.Vec3) {
	if room.EntityCount() < maxFood && pos.Len() < arenaRadius-1 {
		_, err := room.Spawn(rendezvous.EntitySpec{Kind: kind, State: predict.State{Pos: pos}})
		report(err)
	}
}

// replenishFood replaces what has been eaten.
func replenishFood(room *rendezvous.Room) {
	for range usualFood - room.EntityCount() {
		dropFood(room, crumb, somewhere(arenaRadius))
	}
}

// scatterRemains leaves about two thirds of a snake's score along its body.
func scatterRemains(room *rendezvous.Room, body spine) {
	for i := 0; i < len(body); i += 2 {
		dropFood(room, feast, body[i].Add(somewhere(0.6)))
	}
}

// eatFood removes the food within a radius, and returns its worth.
func eatFood(room *rendezvous.Room, pos predict.Vec3, radius float64) (worth float64) {
	for _, food := range room.EntitiesNear(nil, pos, radius) {
		worth += float64(food.Kind())
		food.Remove()
	}
	return worth
}
