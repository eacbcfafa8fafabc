package scenario

import (
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/trace"
	"github.com/throngnet/throng/predict"
)

func testStage(tracks []trace.Track) *Stage {
	return &Stage{Seed: 1, Arena: bots.Arena{Side: 40}, Tracks: tracks}
}

func firstGroup(t *testing.T, name string) *Group {
	s, err := Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return &s.Groups[0]
}

func TestReplayIsTurnedChainedAndReflected(t *testing.T) {
	// Two straight runs at 4 m/s, far apart, each looking where it goes.
	tracks, err := trace.Parse([]byte("t,id,x,y,z,yaw,pitch\n0,a,500,0,0,0,0\n3,a,512,0,0,0,0\n0,b,0,-90,0,90,0\n5,b,0,-70,0,90,0\n"))
	if err != nil {
		t.Fatal(err)
	}
	const step = 10 * time.Millisecond
	actor := testStage(tracks).NewActor(firstGroup(t, "crowd"), 0, 0)
	last, metres, headings := actor.At(0), 0.0, map[int]bool{}
	for now := step; now <= 200*time.Second; now += step {
		s := actor.At(now)
		moved := s.Pos.Sub(last.Pos).Len()
		if moved > 0.0401 || math.Abs(s.Pos.X) > 20 || math.Abs(s.Pos.Y) > 20 {
			t.Fatalf("at %v it went from %v to %v", now, last.Pos, s.Pos)
		}
		if ahead := s.Vel.X*math.Cos(s.Yaw) + s.Vel.Y*math.Sin(s.Yaw); math.Abs(ahead-4) > 1e-6 {
			t.Fatalf("at %v it moves at %v and looks along %v", now, s.Vel, s.Yaw)
		}
		last, metres, headings[int(s.Yaw*10)] = s, metres+moved, true
	}
	if metres < 795 || len(headings) < 20 {
		t.Errorf("it covered %.1f of 800 m, on %d headings", metres, len(headings))
	}
}

func TestDogpileWaitsForItsCue(t *testing.T) {
	stage := testStage(nil)
	stage.WarmupEnd = host.Never
	actor := stage.NewActor(firstGroup(t, "dogpile"), 5, 0)
	for _, now := range []time.Duration{10 * time.Second, 22 * time.Second} {
		if s := actor.At(now); s.Pos != (predict.Vec3{}) || s.Vel != (predict.Vec3{}) {
			t.Errorf("at %v: %+v", now, s)
		}
		stage.WarmupEnd = 20 * time.Second
	}
	if s := actor.At(28 * time.Second); s.Pos.Len() < 1 {
		t.Errorf("still at %v", s.Pos)
	}
}

func TestJumpLandsInTheRectangle(t *testing.T) {
	group := firstGroup(t, "migration")
	actor := testStage(nil).NewActor(group, 0, 0)
	for now := time.Minute; now < time.Hour; now += time.Minute {
		actor.Jump(now)
		if x := actor.At(now).Pos.X; x < -0.22*40 || x > -0.02*40 {
			t.Fatalf("landed at x = %v", x)
		}
	}
}
