package forward

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// A scene is a peer at the origin, and three players who stand 100 m along x.
type scene struct {
	*Forwarding
	cfg    Config
	now    time.Duration
	tier   tiers.Tier
	riding bool
}

const (
	runner players.Index = iota
	witness
	other
)

var home = predict.Vec3{X: 100}

func newScene() *scene {
	s := &scene{tier: tiers.Near + 1}
	c, table, model := new(clock.Clock), new(players.Table), new(predict.Model)
	c.Advance(0)
	s.cfg = Config{
		Clock: c, Table: table, Model: model, View: view.NewPlayers(c, table, events.NewQueue(c), model),
		Tier: func(players.Index) tiers.Tier { return s.tier }, Riding: func(players.Index) bool { return s.riding },
		Viewpoint: func() predict.Vec3 { return predict.Vec3{} },
	}
	s.Forwarding = New(s.cfg)
	s.SetEnabled(true)
	for id := range game.ID(3) {
		s.add(id + 1)
	}
	// The runner has been seen at 6 m/s, so 9 m/s is believable.
	s.hear(runner, predict.State{Pos: home, Vel: predict.Vec3{Y: 6}})
	s.hear(runner, predict.State{Pos: home})
	s.wait(2 * time.Second)
	return s
}

func (s *scene) add(id game.ID) players.Index {
	i, _ := s.cfg.Table.Add(id)
	s.cfg.View.SetShown(i, true)
	s.hear(i, predict.State{Pos: home})
	return i
}

func (s *scene) wait(d time.Duration) {
	s.now += d
	s.cfg.Clock.Advance(s.now)
}

func (s *scene) sample(state predict.State) *wire.Sample {
	sample := wire.SampleOf(&state)
	sample.Stamp = s.cfg.Clock.Stamp()
	return &sample
}

// hear takes a first-hand state, a moment later.
func (s *scene) hear(i players.Index, state predict.State) *wire.Sample {
	s.wait(10 * time.Millisecond)
	sample := s.sample(state)
	s.cfg.View.Update(i, sample, view.Viewing{})
	s.SawFirstHand(i, sample)
	return sample
}

// aside is a claim that the runner stands some way along y.
func aside(metres float64) wire.Forwarded {
	return wire.Forwarded{Handle: 1, Offset: predict.Vec3{Y: metres}}
}

// tell has a player forward some states, and reports whether the runner's picture changed.
func (s *scene) tell(from players.Index, states ...wire.Forwarded) bool {
	own, track := s.hear(from, predict.State{Pos: home}), s.cfg.View.At(runner).Track()
	before := track.Sampled()
	r := wire.NewReader(wire.AppendForwarded(nil, states))
	_, body := r.Record()
	s.Receive(from, own, body)
	return track.Sampled() != before
}

func TestAForwardedStateOnlyRefinesThePicture(t *testing.T) {
	s := newScene()
	extra, _ := predict.NewExtra([]byte("hat"))
	s.hear(runner, predict.State{Pos: home, Flags: 7, Extra: extra})
	s.wait(2 * time.Second)
	p := s.cfg.View.At(runner)
	heard, sampled, stamp, updates := p.HeardAt(), p.Sampled(), p.Stamp(), p.Updates()
	s.tell(witness, aside(10))
	var at, after predict.State
	p.Track().Draw(s.cfg.Model, s.cfg.Clock.Now(), &at)
	p.Track().Draw(s.cfg.Model, s.cfg.Clock.Now()+2*time.Second, &after)
	if at.Pos.Sub(home).Len() > 0.01 || after.Pos.Sub(predict.Vec3{X: 100, Y: 10}).Len() > 0.1 || after.Flags != 7 || after.Extra != extra {
		t.Errorf("it is drawn as %+v, and then as %+v", at, after)
	}
	if p.HeardAt() != heard || p.Sampled() != sampled || p.Stamp() != stamp || p.Updates() != updates {
		t.Error("it counted as hearing from the player")
	}

	// The player's own word wins, even if it is the older.
	late := s.sample(predict.State{Pos: home})
	late.Stamp -= 500
	if s.cfg.View.Update(runner, late, view.Viewing{}); p.Track().Position(s.cfg.Model, s.cfg.Clock.Now()) != home {
		t.Error("a first-hand state did not replace it")
	}
}

func TestGuards(t *testing.T) {
	for name, spoil := range map[string]func(*scene, *wire.Forwarded){
		"":                                 func(*scene, *wire.Forwarded) {},
		"the room does not forward":        func(s *scene, _ *wire.Forwarded) { s.SetEnabled(false) },
		"the player is in tier 0":          func(s *scene, _ *wire.Forwarded) { s.tier = 0 },
		"the player is in tier 1":          func(s *scene, _ *wire.Forwarded) { s.tier = 1 },
		"the player rides":                 func(s *scene, _ *wire.Forwarded) { s.riding = true },
		"the player is hidden":             func(s *scene, _ *wire.Forwarded) { s.cfg.View.SetShown(runner, false) },
		"the player has fallen silent":     func(s *scene, _ *wire.Forwarded) { s.wait(longestSilence) },
		"nobody has the handle":            func(_ *scene, f *wire.Forwarded) { f.Handle = 9 },
		"two players there have it":        func(s *scene, f *wire.Forwarded) { s.add(0x1001); s.wait(time.Second); f.Offset.Y = 1 },
		"the place is out of reach":        func(_ *scene, f *wire.Forwarded) { f.Offset.Y = 25 },
		"the speed is beyond belief":       func(_ *scene, f *wire.Forwarded) { f.Vel.X = 12 },
		"the place is nearer to ourselves": func(s *scene, f *wire.Forwarded) { s.wait(7 * time.Second); f.Offset = predict.Vec3{X: -70} },
		"a first-hand state is newer": func(s *scene, f *wire.Forwarded) {
			s.hear(runner, predict.State{Pos: home.Add(f.Offset)})
			f.Age = 200 * time.Millisecond
		},
	} {
		s, claim := newScene(), aside(10)
		spoil(s, &claim)
		if moved := s.tell(witness, claim); moved != (name == "") {
			t.Errorf("%q: drawn is %v", name, moved)
		}
	}
}

func TestASharedHandleGoesToWhoeverCouldBeThere(t *testing.T) {
	s := newScene()
	s.hear(s.add(0x1001), predict.State{Pos: predict.Vec3{X: -100}})
	if !s.tell(witness, aside(10)) {
		t.Error("the runner was not moved")
	}
}

func TestItTakesTwoForwardersToOverturnAClaim(t *testing.T) {
	s := newScene()
	third := s.add(4)
	if !s.tell(witness, aside(10)) || s.tell(other, aside(-10)) || s.tell(other, aside(-10)) {
		t.Error("one forwarder overturned another")
	}
	if !s.tell(third, aside(-10)) {
		t.Error("two did not")
	}
}

func TestAForwarderWhoProvesWrongIsIgnoredForAWhile(t *testing.T) {
	s := newScene()
	believed := func(from players.Index, claimed float64) bool {
		s.wait(2 * time.Second)
		defer s.hear(runner, predict.State{Pos: home})
		return s.tell(from, aside(claimed))
	}
	for n := range 6 {
		if honest, liar := believed(other, 0), believed(witness, 10); !honest || liar != (n < 3) {
			t.Fatalf("claim %d: believed the honest one %v, and the liar %v", n, honest, liar)
		}
	}
	s.wait(strikeLife)
	if s.hear(runner, predict.State{Pos: home}); !believed(witness, 0) {
		t.Error("it is ignored for ever")
	}
}

func TestAFloodIsCutToTheAllowance(t *testing.T) {
	s, allowed := newScene(), 0
	for range 1000 { // ten seconds
		allowed += s.Receive(witness, s.hear(witness, predict.State{Pos: home}), make([]byte, 1000))
	}
	if got, want := allowed/wire.ForwardedSize, wire.MaxForwarded+4*10; got != want {
		t.Errorf("%d states were looked at, not %d", got, want)
	}
}

func TestWhatASenderForwards(t *testing.T) {
	for name, change := range map[string]func(*scene, *tiers.Grant){
		"":                            func(*scene, *tiers.Grant) {},
		"the viewer is in tier 1":     func(_ *scene, g *tiers.Grant) { g.Horizon = tiers.Close.Period() },
		"no packet has been spare":    func(_ *scene, g *tiers.Grant) { g.Spare = false },
		"the state has gone stale":    func(s *scene, _ *tiers.Grant) { s.wait(wire.MaxForwardedAge) },
		"the neighbour is now hidden": func(s *scene, _ *tiers.Grant) { s.cfg.View.SetShown(runner, false) },
		"we have it second-hand":      func(s *scene, _ *tiers.Grant) { s.wait(time.Second); s.tell(witness, aside(5)) },
	} {
		// The runner sets off, the witness stays still, and the other looks on from afar.
		s, grant := newScene(), tiers.Grant{Slot: tiers.Slot(other), Horizon: time.Second, Spare: true}
		s.hear(other, predict.State{})
		s.wait(5 * time.Second)
		s.hear(witness, predict.State{Pos: home})
		s.hear(runner, predict.State{Pos: predict.Vec3{X: 100, Y: 8}, Vel: predict.Vec3{Y: 6}})
		change(s, &grant)
		r := wire.NewReader(s.Record(grant, *s.sample(predict.State{Pos: home})))
		_, body := r.Record()
		r = wire.NewReader(body)
		switch got := r.Forwarded(nil); {
		case name != "" && len(got) > 0:
			t.Errorf("%s, yet it sent %+v", name, got)
		case name == "" && (len(got) != 1 || got[0].Handle != 1 || got[0].Offset.Sub(predict.Vec3{Y: 8}).Len() > 0.1):
			t.Errorf("it sent %+v, and not just the runner", got)
		}
	}
}
