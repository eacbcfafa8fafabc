package watch

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/throngnet/throng/internal/lab/browsertest"
	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/rendezvous"
)

// show is a browser on a swarm that runs until it is over or interrupted.
type show struct {
	*browsertest.Page
	interrupt func()
	report    chan *peertest.Report
}

// start opens the browser first, so that it misses nothing of the run.
func start(t *testing.T, fragment string, change func(*peertest.Config)) *show {
	testswitch.Long(t)
	page, err := Listen("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { page.Close() })
	ctx, cancel := context.WithCancel(t.Context())
	s := &show{browsertest.Open(t, page.URL()+fragment, 1360, 860), cancel, make(chan *peertest.Report, 1)}
	s.Wait(text("hint"))
	cfg := peertest.DefaultConfig()
	cfg.Warmup, cfg.Duration, cfg.Sim = 0, Endless, &peertest.Conditions{Latency: 30 * time.Millisecond}
	change(&cfg)
	go func() {
		defer close(s.report)
		defer page.Close()
		r, err := peertest.Run(live.With(ctx, page), cfg)
		if err != nil && ctx.Err() == nil {
			t.Error(err)
		}
		s.report <- r
	}()
	t.Cleanup(func() {
		for range s.report {
		}
	})
	return s
}

// tiers gives the tier, players, rate wanted and rate received of each row that has a rate.
func (s *show) tiers() [][]string {
	return browsertest.Eval[[][]string](s.Page, `[...document.querySelectorAll("#tiers tr")]
		.map((row, tier) => [String(tier), ...[3, 1, 2].map(i => row.cells[i].textContent)]).filter(row => row[3] != "–")`)
}

func (s *show) text(id string) string { return browsertest.Eval[string](s.Page, text(id)) }

func TestLongThePageAgreesWithTheFinalTable(t *testing.T) {
	s := start(t, "", func(cfg *peertest.Config) {
		// With this much loss, no tier gets the rate that it wants.
		cfg.Players, cfg.Warmup, cfg.Duration, cfg.Sim.Loss = 80, 6*time.Second, 16*time.Second, 0.2
	})
	s.Wait(text("status") + ".match(/measuring, (9|1.) of/)")
	during := s.tiers()
	r := <-s.report
	s.Wait(text("notice") + " == 'The run has finished. These are its final figures.'")
	s.Wait("[...document.querySelectorAll('button')].every(b => b.disabled)")
	s.Screenshot("watch-ended")

	table := r.String()
	var rows [][]string
	for line := range strings.Lines(table) {
		if cells := strings.Fields(line); len(cells) == 6 && len(cells[0]) == 1 {
			rows = append(rows, cells[:4])
		}
	}
	if got := s.tiers(); len(rows) < 4 || !slices.EqualFunc(got, rows, slices.Equal) {
		t.Errorf("the page ends on %v, and the table is\n%s", got, table)
	}
	for id, format := range map[string]string{
		"visible": "shown       %s others", "direct": "%s direct", "server": "server      %s kbit/s a player",
		"up": "packets/s and %s;", "down": "download    %s;", "error": "error       %s on screen",
	} {
		if want := fmt.Sprintf(format, s.text(id)); !strings.Contains(table, want) {
			t.Errorf("the page has %q, and the table is\n%s", want, table)
		}
	}
	if len(during) != len(rows) {
		t.Fatalf("during the run the tiers were %v, and the table is\n%s", during, table)
	}
	for i, row := range during {
		if hz, _ := strconv.ParseFloat(row[3], 64); math.Abs(hz/r.Tiers[i].GotHz-1) > 0.08 {
			t.Errorf("during the run tier %d was at %v Hz, and the table has %.3f", i, hz, r.Tiers[i].GotHz)
		}
	}
	if label := browsertest.Eval[string](s.Page, "document.getElementById('server').parentNode.textContent"); !strings.Contains(label, "to each") {
		t.Errorf("the server's tile says %q", label)
	}
}

func TestLongAnEmptyViewHasNoFigures(t *testing.T) {
	s := start(t, "#0", func(cfg *peertest.Config) {
		cfg.Players, cfg.Server.Hooks.CanSee = 3, func(_, _ *rendezvous.Player) bool { return false }
	})
	for _, who := range []string{"Player 0", "The mean player"} {
		s.Wait(text("who") + " == '" + who + "' && " + text("visible") + " == '0.0'")
		if angle, direct, rates := s.text("error"), s.text("direct"), s.tiers(); angle != "–" || direct != "–" || len(rates) > 0 {
			t.Errorf("%s: an error of %s, %s direct, and the rates %v", who, angle, direct, rates)
		}
		s.Do(chromedp.KeyEvent(kb.Escape))
	}
}

func TestLongThePageSaysWhoLeftAndHowTheRunEnded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.scenario")
	if err := os.WriteFile(path, []byte("version = 1\n[all]\nstay = 3s"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, "#1", func(cfg *peertest.Config) { cfg.Players, cfg.Scenario = 4, path })
	s.Wait(text("notice") + " == 'Player 1 has left.' && " + text("who") + " == 'The mean player'")
	// Its successor has a name of its own.
	s.Wait("(document.getElementById('next').click(), Number(" + text("who") + ".split(' ')[1]) >= 4)")
	s.interrupt()
	s.Wait(text("notice") + ".startsWith('The run was interrupted.') && document.getElementById('next').disabled")
}
