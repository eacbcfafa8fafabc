package peer_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

func TestJoinNamesTheBadSetting(t *testing.T) {
	url := simtest.New(t, simtest.Config{}).Server.URL("")
	for want, cfg := range map[string]peer.Config{
		"URL":           {URL: "http://localhost:1/world"},
		"key":           {URL: "throng://localhost:1/world"},
		"Profile":       {URL: url, Profile: make([]byte, peer.MaxProfile+1)},
		"GameVersion":   {URL: url, GameVersion: strings.Repeat("9", 65)},
		"STUN":          {URL: url, STUN: []string{"no-port"}},
		"Private":       {URL: url, Private: true, MaxDirect: 10},
		"MaxDirect":     {URL: url, MaxDirect: -1},
		"packets":       {URL: url, Budget: tiers.Budget{Packets: 3}},
		"bytes":         {URL: url, Budget: tiers.Budget{Bytes: 128}},
		"DownloadLimit": {URL: url, DownloadLimit: -1},
		"MessageShare":  {URL: url, MessageShare: 50},
		"Policy":        {URL: url, Policy: 9},
		"Space":         {URL: url, Space: predict.Space{Unit: -1}},
		"ViewRadius":    {URL: url, ViewRadius: math.NaN()},
		"Size":          {URL: url, Size: math.Inf(1)},
		"Horizon":       {URL: url, Horizon: peer.MaxHorizon + 1},
	} {
		if _, err := peer.Join(context.Background(), cfg); !errors.Is(err, peer.ErrInvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about %s, got %v", want, err)
		}
	}
}

func TestJoinSaysPromptlyWhyItFailed(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{GameVersion: "2.0"}})
	at, _, _ := strings.Cut(w.Server.URL(""), "?")
	_, otherKey, _ := strings.Cut(simtest.New(t, simtest.Config{Seed: 9}).Server.URL(""), "?")
	for _, c := range []struct {
		cfg    peer.Config
		reason peer.Refusal
		text   string
	}{
		{peer.Config{URL: at + "?" + otherKey, GameVersion: "2.0"}, peer.RefusedWrongKey, "key"},
		{peer.Config{GameVersion: "1.9"}, peer.RefusedGameVersion, `"2.0"`},
	} {
		start := w.Now()
		_, err := w.TryJoin(nil, c.cfg, predict.Vec3{})
		var refused *peer.RefusedError
		if !errors.As(err, &refused) || refused.Reason != c.reason || !strings.Contains(refused.Text, c.text) || w.Now()-start > time.Second {
			t.Errorf("after %v: got %v, want refusal %d about %s", w.Now()-start, err, c.reason, c.text)
		}
	}

	w.ServerHost.Crash()
	start := w.Now()
	_, err := w.TryJoin(nil, peer.Config{}, predict.Vec3{})
	if !errors.Is(err, peer.ErrUnreachable) || !strings.Contains(err.Error(), w.Server.Addr().String()) || w.Now()-start > 6*time.Second {
		t.Errorf("after %v with no server: %v", w.Now()-start, err)
	}
}

func TestContextBoundsOnlyTheJoining(t *testing.T) {
	server, err := rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	cfg := peer.Config{URL: server.URL(""), Listen: "127.0.0.1:0"}
	ctx, cancel := context.WithCancel(t.Context())
	p, err := peer.Join(ctx, cfg)
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	if err := p.SetState(predict.State{}); err != nil {
		t.Errorf("after its context ended: %v", err)
	}
	if err := errors.Join(p.Close(), p.Close()); err != nil {
		t.Error(err)
	}
	if err := p.SetState(predict.State{}); !errors.Is(err, peer.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	server.Close()
	if _, err := peer.Join(ctx, cfg); !errors.Is(err, context.Canceled) {
		t.Errorf("with a context that has ended: %v", err)
	}
}

func TestIdentityFileKeepsTheID(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	file := filepath.Join(t.TempDir(), "identity")
	want, err := peer.LoadID(file)
	if err != nil {
		t.Fatal(err)
	}
	got := w.Join(peer.Config{IdentityFile: file}, predict.Vec3{}).ID()
	if other := w.Join(peer.Config{}, predict.Vec3{}).ID(); got != want || other == want {
		t.Errorf("the file has %v; joining with it gave %v, and without it %v", want, got, other)
	}
	var back peer.ID
	if text, _ := json.Marshal(got); text[0] != '"' || json.Unmarshal(text, &back) != nil || back != got {
		t.Errorf("in JSON it is %s", text)
	}

	if err := os.WriteFile(file, []byte("not an identity"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = w.TryJoin(nil, peer.Config{IdentityFile: file}, predict.Vec3{})
	if kept, _ := os.ReadFile(file); err == nil || !strings.Contains(err.Error(), file) || string(kept) != "not an identity" {
		t.Errorf("a damaged file gave %v, and now holds %q", err, kept)
	}
}

func TestNothingIsLeftInViewAfterTheEnd(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	kicked, closed := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{})
	w.Meet(kicked, closed, w.Join(peer.Config{}, predict.Vec3{}))
	w.Server.Do("", func(r *rendezvous.Room) { r.Player(kicked.ID()).Kick("asleep") })
	closed.Close()
	w.Run(time.Second)
	var refused *peer.RefusedError
	if !errors.As(kicked.Err(), &refused) || refused.Reason.String() != "kicked" || refused.Text != "asleep" {
		t.Errorf("after a kick: %v", kicked.Err())
	}
	for _, p := range []*simtest.Player{kicked, closed} {
		if p.Stats().Connected || len(p.Players(nil)) > 0 || len(p.Roster(nil)) > 0 {
			t.Errorf("%v: %+v, %v, %v", p.Err(), p.Stats(), p.Players(nil), p.Roster(nil))
		}
	}
}
