package predict

import (
	"math"
	"testing"
	"time"
)

// turnedBack returns the track of a player who set out along x at some speed, and is
// found at 2 s to have turned and run along y for the last second.
func turnedBack(speed float64, quick bool) *Track {
	track := new(Track)
	track.Update(linear, &Update{State: State{Vel: Vec3{X: speed}}, NextWithin: time.Minute})
	track.Update(linear, &Update{
		State:   State{Pos: Vec3{X: speed, Y: speed}, Vel: Vec3{X: speed}},
		Sampled: 2 * time.Second, Arrived: 2 * time.Second, Distance: 80, NextWithin: time.Minute, Quick: quick,
	})
	return track
}

// follow returns the top drawn speed from a time on, and how long the correction lasts.
func follow(track *Track, from time.Duration) (top float64, takes time.Duration) {
	for ; drawn(track, linear, from+takes).Pos != track.Position(linear, from+takes); takes += 5 * ms {
		top = max(top, drawn(track, linear, from+takes).Vel.Len())
	}
	return top, takes
}

func TestCorrectionsKeepToThePlayersOwnSpeed(t *testing.T) {
	for _, speed := range []float64{5, 20, 50} {
		paced, _ := follow(turnedBack(speed, false), 2*time.Second)
		quick, takes := follow(turnedBack(speed, true), 2*time.Second)
		if paced > 1.55*speed || quick < 2*paced || takes > 605*ms {
			t.Errorf("a player at %v m/s is drawn at %.1f, and at %.1f for %v by a quick correction", speed, paced, quick, takes)
		}
	}
}

func TestASlowPlayerDoesNotLagForEver(t *testing.T) {
	for metres, want := range map[float64]time.Duration{9: time.Second, 36: 2 * time.Second, 400: 4 * time.Second} {
		var track Track
		track.Update(linear, &Update{})
		track.Update(linear, &Update{State: State{Pos: Vec3{X: metres}}, Sampled: time.Hour, Arrived: time.Hour, Distance: 80})
		if _, takes := follow(&track, time.Hour); (takes - want).Abs() > 10*ms {
			t.Errorf("%v m took %v, not %v", metres, takes, want)
		}
	}
}

func TestAPacedCorrectionCanBeCutShort(t *testing.T) {
	const now = 2100 * ms
	for name, cut := range map[string]func(*Track){
		"by Expedite": func(track *Track) { track.Expedite(linear, now, 80) },
		"by a quick update": func(track *Track) {
			s := State{Pos: track.Position(linear, now), Vel: Vec3{X: 40}}
			track.Update(linear, &Update{State: s, Sampled: now, Arrived: now, Distance: 80, Quick: true})
		},
	} {
		track := turnedBack(40, false)
		earlier, before := drawn(track, linear, now-50*ms), drawn(track, linear, now)
		_, slow := follow(track, now)
		cut(track)
		after := drawn(track, linear, now)
		if _, takes := follow(track, now); takes > 450*ms || slow < 500*ms {
			t.Errorf("%s: what would have taken %v takes %v", name, slow, takes)
		}
		if after.Pos.Sub(before.Pos).Len() > 1e-4 || after.Vel.Sub(before.Vel).Len() > 1e-3 || drawn(track, linear, now-50*ms) != earlier {
			t.Errorf("%s: the picture jumped from %+v to %+v, or its past changed", name, before, after)
		}
	}
}

func TestUncertaintyCoversWhereThePlayerIsDrawn(t *testing.T) {
	track := turnedBack(20, false)
	lag := drawn(track, linear, 2*time.Second).Pos.Sub(track.Position(linear, 2*time.Second)).Len()
	if got := track.Uncertainty(2 * time.Second); lag < 20 || math.Abs(got-lag) > 0.01 {
		t.Errorf("it is drawn %v m from its prediction, with an uncertainty of %v m", lag, got)
	}
}

func TestAPlayerWhoCouldSoonBeHereIsPutRightQuickly(t *testing.T) {
	if _, takes := follow(turnedBack(80, false), 2*time.Second); takes > 605*ms {
		t.Errorf("a player who is one second away took %v", takes)
	}
}
