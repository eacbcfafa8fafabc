package arena

import (
	"time"

	"github.com/throngnet/throng/rendezvous"
)

const (
	roundTime    = 3 * time.Minute
	pauseTime    = 8 * time.Second
	waveTime     = 20 * time.Second
	namedWinners = 3
)

// keepTime starts waves, rounds and the pauses between them.
func (g *referee) keepTime(now rendezvous.RoomTime) {
	switch {
	case now >= g.ends && g.wave > 0:
		g.endRound(now)
	case now >= g.ends:
		g.startRound(now)
	case g.wave > 0 && roundTime-g.ends.Sub(now) >= time.Duration(g.wave)*waveTime:
		g.startWave()
	}
}

func (g *referee) startRound(now rendezvous.RoomTime) {
	for e := range g.room.Entities() {
		e.Remove()
	}
	clear(g.away)
	// The map grows as soon as it must, but shrinks only here.
	shrinks := sizeFor(len(g.fighters)) < g.size
	g.ends, g.size = now.Add(roundTime), sizeFor(len(g.fighters))
	for _, f := range g.fighters {
		if f.score = 0; shrinks {
			g.respawn(f)
		} else if f.health > 0 {
			f.health = fullHealth
		}
	}
	must(g.room.SetField(fieldResult, nil))
	g.startWave()
}

func (g *referee) endRound(now rendezvous.RoomTime) {
	g.wave, g.ends = 0, now.Add(pauseTime)
	for e := range g.room.Entities() {
		g.end(e, nil, 0)
	}
	var r result
	for _, f := range g.fighters {
		r.Score = max(r.Score, int64(f.score))
	}
	for _, f := range g.fighters {
		if r.Score == 0 || int64(f.score) < r.Score {
			continue
		}
		if r.Winners++; r.Winners <= namedWinners {
			r.Names, r.Winner = append(r.Names, f.name), f.ID()
		}
	}
	must(g.room.SetField(fieldResult, toJSON(r)))
}
