package peer_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func worldWithRules(t *testing.T, link simnet.Link, rules map[string]rendezvous.FieldRule) *simtest.World {
	t.Helper()
	return simtest.New(t, simtest.Config{Seed: 1, Link: link, Server: rendezvous.Config{Room: rendezvous.RoomConfig{Fields: rules}}})
}

func holds(viewer, owner *simtest.Player, name string, want []byte) func() bool {
	return func() bool {
		got, _ := viewer.Field(owner.ID(), name)
		return bytes.Equal(got, want)
	}
}

func fieldEvents(p *simtest.Player, name string) (n int) {
	for _, e := range p.Got(peer.EventField) {
		if e.Name == name {
			n++
		}
	}
	return n
}

func TestFieldsKeepToTheirRadiusAndIntervalAndConverge(t *testing.T) {
	w := worldWithRules(t, simnet.Link{}, map[string]rendezvous.FieldRule{"hp": {Radius: 20}, "score": {Interval: time.Second}})

	all := talkers(w, make([]peer.Config, 3)...)
	owner, near := all[0], all[1]
	// Neighbours keep the owner out of the far viewers' fast tiers.
	for i := range 24 {
		w.Join(peer.Config{}, predict.Vec3{X: 100, Y: float64(i)})
	}
	far, comer := w.Join(peer.Config{}, predict.Vec3{X: 101}), w.Join(peer.Config{}, predict.Vec3{X: 102})
	succeed(t, errors.Join(far.SetWeight(owner.ID(), 0.001), comer.SetWeight(owner.ID(), 0.001)))
	w.Run(3 * time.Second)
	for n := range byte(30) {
		succeed(t, errors.Join(owner.SetField("hp", []byte{n}), owner.SetField("score", []byte{n}), owner.SetField("plain", []byte{n})))
		w.Run(100 * time.Millisecond)
	}
	w.Run(100 * time.Millisecond)
	got := [...]int{fieldEvents(near, "hp"), fieldEvents(far, "plain"), fieldEvents(far, "hp")}
	if scores := fieldEvents(near, "score"); got != [...]int{30, 30, 1} || scores < 3 || scores > 4 {
		t.Errorf("near hp, far plain and far hp changed %v times, and the score %d", got, scores)
	}
	last := []byte{29}
	succeed(t, comer.TeleportTo(predict.Vec3{Y: 5}))
	w.Within(time.Second, "the value for a viewer who comes near", holds(comer, owner, "hp", last))
	w.Within(1300*time.Millisecond, "the last score", holds(near, owner, "score", last))
	w.Within(6*time.Second, "the value for a far viewer", holds(far, owner, "hp", last))
}

func TestRosterFieldsAreReadOutOfView(t *testing.T) {
	w := worldWithRules(t, simnet.Link{}, map[string]rendezvous.FieldRule{"name": {Roster: true}})
	owner := w.Join(peer.Config{}, predict.Vec3{})
	succeed(t, errors.Join(owner.SetField("name", []byte("Ada")), owner.SetField("hp", []byte("9"))))
	viewer := w.Join(peer.Config{ViewRadius: 10}, predict.Vec3{X: 1000})
	w.Run(time.Second)
	wantFields(t, viewer, owner.ID(), "name=Ada")
	succeed(t, owner.SetField("name", []byte("Lady")))
	w.Run(time.Second)
	wantFields(t, viewer, owner.ID(), "name=Lady")
	if n := fieldEvents(viewer, "name"); n != 2 || viewer.Sees(owner) {
		t.Errorf("%d events, and in view: %v", n, viewer.Sees(owner))
	}
	succeed(t, owner.Close())
	w.Run(time.Second)
	wantFields(t, viewer, owner.ID(), "")
}

func TestHeavyFieldsFollowAJoinersFirstSight(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1})
	var crowd []*simtest.Player
	for i := range uint32(20) {
		p := w.Join(peer.Config{Private: true, ViewRadius: 0.1}, predict.Vec3{X: float64(i + 1)})
		succeed(t, errors.Join(p.SetField("skin", serial(i, 3500)), p.SetField("name", []byte("Ada"))))
		crowd = append(crowd, p)
	}
	w.Run(2 * time.Second)
	joiner, last := w.Join(peer.Config{}, predict.Vec3{}), crowd[19]
	w.Within(300*time.Millisecond, "the farthest player", func() bool { return joiner.Sees(last) })
	wantFields(t, joiner, last.ID(), "name=Ada")
	// The viewer lacks what this appends to.
	succeed(t, last.AppendField("skin", []byte("more"), 3500))
	w.Within(300*time.Millisecond, "the nearest player's skin", holds(joiner, crowd[0], "skin", serial(0, 3500)))
	w.Run(3 * time.Second)
	for i, p := range crowd {
		if want, _ := p.Field(p.ID(), "skin"); !holds(joiner, p, "skin", want)() {
			t.Errorf("the skin of player %d differs", i)
		}
	}
}

func TestAppendsSendOnlyWhatIsNewAndConverge(t *testing.T) {
	w := worldWithRules(t, simnet.Link{Loss: 0.1}, nil)
	players := talkers(w, peer.Config{Private: true}, peer.Config{})
	owner, viewer := players[0], players[1]
	grow := func(n uint32) {
		succeed(t, owner.AppendField("trail", serial(n, 8), 3000))
		w.Run(100 * time.Millisecond)
	}
	succeed(t, owner.AppendField("trail", serial(0, 3000), 3000))
	w.Run(2 * time.Second)
	before := owner.Stats().Up.Bytes + viewer.Stats().Down.Bytes
	for n := range uint32(50) {
		grow(n)
	}
	// Whole values would be 300,000 bytes, and states are about 15,000.
	if bytes := owner.Stats().Up.Bytes + viewer.Stats().Down.Bytes - before; bytes > 30_000 {
		t.Errorf("50 appends took %d bytes", bytes)
	}
	for round, disturb := range []func(){
		func() {},
		func() {
			asServer(t, w, owner, func(p *rendezvous.Player) { succeed(t, p.SetField("trail", serial(7, 3000))) })
		},
		w.StartServer,
	} {
		disturb()
		for n := range uint32(round * round * 20) {
			grow(n)
		}
		w.Run(5 * time.Second)
		if want, _ := owner.Field(owner.ID(), "trail"); len(want) != 3000 || !holds(viewer, owner, "trail", want)() {
			t.Errorf("after disturbance %d, the viewer differs from the owner's %d bytes", round, len(want))
		}
	}
	for _, c := range []struct{ got, want error }{
		{owner.AppendField("trail", nil, -1), peer.ErrInvalidArgument},
		{owner.AppendField("trail", make([]byte, 2000), 5000), peer.ErrTooLarge},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

func TestImpossibleFieldRulesAreRefused(t *testing.T) {
	many := map[string]rendezvous.FieldRule{}
	for i := range 8 {
		many[fmt.Sprint(i)] = rendezvous.FieldRule{Radius: float64(i + 1)}
	}
	for _, rules := range []map[string]rendezvous.FieldRule{
		many, {"a": {Radius: -1}}, {"a": {Interval: time.Hour}}, {"a": {Radius: 1, AddOnly: true}},
		{"a": {Roster: true, Audience: rendezvous.AudienceTeam}},
	} {
		cfg := rendezvous.Config{Listen: "127.0.0.1:0", Room: rendezvous.RoomConfig{Fields: rules}}
		if _, err := rendezvous.Listen(t.Context(), cfg); !errors.Is(err, rendezvous.ErrInvalidArgument) {
			t.Errorf("%v gave %v", rules, err)
		}
	}
}
