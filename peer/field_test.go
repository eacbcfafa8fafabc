package peer_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

var fieldRules = rendezvous.RoomConfig{Fields: map[string]rendezvous.FieldRule{
	"ammo":  {Audience: rendezvous.AudienceTeam},
	"quest": {Audience: rendezvous.AudienceOwner},
	"score": {ServerOnly: true},
	"body":  {AddOnly: true},
}}

func wantFields(t *testing.T, viewer *simtest.Player, id peer.ID, want string) {
	t.Helper()
	var got []string
	for _, f := range viewer.Fields(nil, id) {
		got = append(got, fmt.Sprintf("%s=%s", f.Name, f.Value))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the fields are %q, want %q", got, want)
	}
}

func TestFieldsFollowTheirRules(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: fieldRules}})
	players := talkers(w, peer.Config{}, peer.Config{}, peer.Config{})
	a, mate, foe := players[0], players[1], players[2]
	setTeam := func(p *simtest.Player, team rendezvous.Team) {
		asServer(t, w, p, func(q *rendezvous.Player) { q.SetTeam(team) })
		w.Run(500 * time.Millisecond)
	}
	setTeam(a, 1)
	setTeam(mate, 1)
	for _, name := range []string{"name", "ammo", "quest", "body"} {
		succeed(t, a.SetField(name, []byte("1")))
	}
	asServer(t, w, a, func(q *rendezvous.Player) { succeed(t, q.SetField("score", []byte("9"))) })
	w.Run(time.Second)
	wantFields(t, a, a.ID(), "ammo=1 body=1 name=1 quest=1 score=9")
	wantFields(t, mate, a.ID(), "ammo=1 name=1 score=9")
	wantFields(t, foe, a.ID(), "name=1 score=9")

	late := w.Join(peer.Config{}, predict.Vec3{})
	w.Meet(a, late)
	wantFields(t, late, a.ID(), "body=1 name=1 score=9")
	succeed(t, a.SetField("body", []byte("2")), a.SetField("name", nil), a.SetField("ammo", []byte("1")))
	w.Run(time.Second)
	wantFields(t, late, a.ID(), "body=1 score=9")
	if e := late.Got(peer.EventField); len(e) != 1 || e[0].Name != "name" || e[0].ID != a.ID() || len(a.Got(peer.EventField)) != 1 {
		t.Errorf("a viewer got the events %+v, and the owner %+v", e, a.Got(peer.EventField))
	}

	setTeam(mate, 0)
	setTeam(foe, 1)
	wantFields(t, mate, a.ID(), "body=2 score=9")
	wantFields(t, foe, a.ID(), "ammo=1 body=2 score=9")
	if foe.Team() != 1 {
		t.Errorf("its team is %d", foe.Team())
	}
}

func TestSetFieldRefusesWithACause(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: fieldRules}})
	a := w.Join(peer.Config{}, predict.Vec3{})
	for i, c := range []struct{ got, want error }{
		{a.SetField("score", []byte{1}), peer.ErrReadOnly},
		{a.SetField("", []byte{1}), peer.ErrInvalidArgument},
		{a.SetField("skin", make([]byte, 4093)), peer.ErrTooLarge},
		{a.SetField("skin", make([]byte, 4092)), nil},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d gave %v, want %v", i, c.got, c.want)
		}
	}
	// The server takes the room first, so the write in flight is undone.
	asServer(t, w, a, func(q *rendezvous.Player) {
		succeed(t, q.SetField("score", []byte("1")))
		if err := q.SetField("skin", make([]byte, 4092)); !errors.Is(err, rendezvous.ErrTooLarge) {
			t.Errorf("the server's oversized field gave %v", err)
		}
	})
	w.Run(3 * time.Second)
	wantFields(t, a, a.ID(), "score=1")
}

func TestResumeGivesBackIDPlaceAndFields(t *testing.T) {
	var log []string
	note := func(what string) func(*rendezvous.Player) {
		return func(p *rendezvous.Player) {
			if len(p.Profile()) > 0 {
				log = append(log, what+" "+string(p.Profile()))
			}
		}
	}
	room := fieldRules
	room.MaxPlayers = 2
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: room, Grace: 20 * time.Second, Hooks: rendezvous.Hooks{
		Joined: note("joined"), Resumed: note("resumed"), Dropped: note("dropped"),
		Left:        func(p *rendezvous.Player, why rendezvous.LeaveReason) { note(why.String())(p) },
		Unconfirmed: func(p *rendezvous.Player, _ rendezvous.Channel, data []byte) { note(string(data))(p) },
	}}})
	cfg := peer.Config{IdentityFile: filepath.Join(t.TempDir(), "id"), Profile: []byte("Ada")}
	players := talkers(w, cfg, peer.Config{})
	a, viewer := players[0], players[1]
	id := a.ID()
	succeed(t, a.SetField("name", []byte("Ada")))
	asServer(t, w, a, func(q *rendezvous.Player) {
		q.SetTeam(4)
		succeed(t, q.SetField("score", []byte("7")))
	})
	for _, away := range []time.Duration{0, 15 * time.Second} {
		w.Run(time.Second)
		a.Crash()
		asServer(t, w, a, func(q *rendezvous.Player) { succeed(t, q.Send(0, []byte("lost"))) })
		w.Run(away + 100*time.Millisecond)
		if _, err := w.TryJoin(nil, peer.Config{}, predict.Vec3{}); err == nil {
			t.Fatal("a stranger took its place")
		}
		a = w.Join(cfg, predict.Vec3{})
		if wantFields(t, a, id, "name=Ada score=7"); a.ID() != id || !a.Resumed() || a.Team() != 4 {
			t.Errorf("it came back as %v of team %d, resumed: %v", a.ID(), a.Team(), a.Resumed())
		}
		w.Within(time.Second, "being seen", func() bool { return viewer.Sees(a) })
		wantFields(t, viewer, id, "name=Ada score=7")
	}
	a.Crash()
	w.Run(35 * time.Second)
	a = w.Join(cfg, predict.Vec3{})
	wantFields(t, a, id, "")
	wantTexts(t, "hooks", log, "joined Ada", "resumed Ada", "lost Ada", "dropped Ada", "resumed Ada", "lost Ada",
		"dropped Ada", "timed out Ada", "joined Ada")
}

func TestDroppedPlayerLosesNothingWithinItsGrace(t *testing.T) {
	var heard []string
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Message: func(_ *rendezvous.Player, _ rendezvous.Channel, data []byte) { heard = append(heard, string(data)) },
	}}})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	heal := w.Partition([]*simnet.Host{a.Host}, nil)
	for _, text := range []string{"early", "late"} {
		succeed(t, a.SendToServer(0, []byte(text)), a.SetField(text, []byte("1")))
		asServer(t, w, a, func(q *rendezvous.Player) { succeed(t, q.Send(0, []byte(text))) })
		w.Run(12 * time.Second)
	}
	heal()
	w.Run(12 * time.Second)
	wantTexts(t, "the server heard", heard, "early", "late")
	wantTexts(t, "the player heard", texts(a, peer.EventMessage), "early", "late")
	wantFields(t, b, a.ID(), "early=1 late=1")
}

func TestRosterTellsOfEveryoneOnce(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{RosterLimit: 4}}})
	a := w.Join(peer.Config{ViewRadius: 10}, predict.Vec3{})
	near, far := w.Join(peer.Config{}, predict.Vec3{X: 1}), w.Join(peer.Config{}, predict.Vec3{X: 900})
	watcher := w.Join(peer.Config{Spectator: true}, predict.Vec3{})
	asServer(t, w, far, func(q *rendezvous.Player) { q.SetTeam(2) })
	w.Run(time.Second)
	got := a.Roster(nil)
	for _, m := range []peer.Member{{ID: a.ID()}, {ID: near.ID()}, {ID: far.ID(), Team: 2}, {ID: watcher.ID(), Spectator: true}} {
		if !slices.Contains(got, m) || len(got) != 4 || len(a.Got(peer.EventJoined)) != 3 {
			t.Fatalf("the roster %+v lacks %+v, after the events %+v", got, m, a.Log)
		}
	}
	extra := w.Join(peer.Config{}, predict.Vec3{X: 800})
	if w.Run(time.Second); len(a.Roster(nil)) != 0 {
		t.Error("there is a roster above the limit")
	}
	extra.Close()
	if w.Run(time.Second); len(a.Roster(nil)) != 4 {
		t.Error("the roster did not come back")
	}
	near.Close()
	far.Close()
	w.Run(time.Second)
	if left := a.Got(peer.EventLeft); len(left) != 2 || left[0].ID == left[1].ID || len(a.Got(peer.EventExited)) != 0 || len(a.Roster(nil)) != 2 {
		t.Errorf("two left, and the events are %+v", a.Log)
	}
}
