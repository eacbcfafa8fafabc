package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/rendezvous"
)

// call runs a command line, split at spaces, and then any further arguments.
func call(t *testing.T, line string, more ...string) (status int, stdout, stderr string) {
	var out, log bytes.Buffer
	status = execute(t.Context(), append(strings.Fields(line), more...), &out, &log)
	return status, out.String(), log.String()
}

const sampleTrace = "../../testdata/traces/v1.csv"

const smallSwarm = "swarm --net sim --players 6 --warmup 2s --duration 2s "

func TestSwarmJSONHasThePromisedKeys(t *testing.T) {
	status, stdout, stderr := call(t, smallSwarm+"--json --policy ladder --predictor linear --loss 1 --latency 20ms --jitter 5ms --hard-nat 0 --seed 2 --area 50")
	var report map[string]any
	if err := json.Unmarshal([]byte(stdout), &report); status != exitOK || err != nil {
		t.Fatalf("status %d, %v: %s", status, err, stderr)
	}
	report["tiers"] = report["tiers"].([]any)[7]
	for key := range strings.FieldsSeq(`players seconds visible.min visible.mean visible.max recall direct_share
		upload.max_pps upload.max_kbps upload.mean_pps upload.mean_kbps download.mean_kbps download.max_kbps
		tiers.want_hz tiers.got_hz tiers.players tiers.error_m error_deg.mean error_deg.p95 error_deg.p99
		age_s.p99 age_s.max server.kbps_per_player cpu_cores`) {
		value := report[key]
		if section, name, nested := strings.Cut(key, "."); nested {
			value = report[section].(map[string]any)[name]
		}
		if _, ok := value.(float64); !ok {
			t.Errorf("%s is %v", key, value)
		}
	}
	if _, ok := report["kept_up"].(bool); !ok || report["players"] != 6.0 {
		t.Errorf("got %v", report)
	}
}

func TestBattleHasItsOwnNetworkUnlessFlagsSayOtherwise(t *testing.T) {
	o := swarmOptions{cfg: peertest.Config{Scenario: "battle"}, sim: peertest.Conditions{Loss: 0.05}}
	want := peertest.BattleConditions()
	want.Loss = 0.05
	if err := o.configureBattle(func(flag string) bool { return flag == "loss" }); err != nil || o.sim != want {
		t.Errorf("got %+v, %v", o.sim, err)
	}
	o.cfg.Scenario = "crowd"
	if o.configureBattle(func(flag string) bool { return flag == "aim-noise" }) == nil {
		t.Error("--aim-noise was taken without the battle")
	}
}

func TestExitStatusesAndCauses(t *testing.T) {
	for _, c := range []struct {
		line   string
		status int
		says   string
	}{
		{"--version", exitOK, "throng "},
		{"completion bash", exitOK, "complete "},
		{"__complete swarm --scenario c", exitOK, "celebrity"},
		{"__complete swarm --min r", exitOK, "recall="},
		{"completion cmd", exitUsage, "unknown command"},
		{"swam", exitUsage, "swarm"},
		{"swarm extra", exitUsage, "extra"},
		{"swarm --duration 5", exitUsage, "missing unit"},
		{"swarm --duration 0s", exitUsage, "duration is 0s"},
		{"swarm --players 0", exitUsage, "--players is 0"},
		{"swarm --area NaN", exitUsage, "area is NaN"},
		{"swarm --net lan", exitUsage, "loopback or sim"},
		{"swarm --loss 5", exitUsage, "--loss needs --net sim"},
		{"swarm --net sim --loss 101", exitUsage, "from 0 to 100"},
		{"swarm --policy fair", exitUsage, "adaptive, ladder or uniform"},
		{"swarm --scenario riot", exitUsage, "dogpile"},
		{"swarm --players 2 --server http://127.0.0.1", exitUsage, "URL"},
		{"swarm --net sim --server throng://127.0.0.1:1/", exitUsage, "--server needs --net loopback"},
		{"swarm --watch --watch-listen 0.0.0.0:0", exitUsage, "not a loopback address"},
		{"swarm --trace a.csv --record ./a.csv", exitUsage, "the same file"},
		{"swarm --max error_deg=3", exitUsage, "error_deg.p99"},
		{"swarm --min recall", exitUsage, "KEY=VALUE"},
		{smallSwarm + "--far-feed 50", exitUsage, "FarFeedRate"},
		{smallSwarm + "--max-direct -1", exitUsage, "MaxDirect"},
		{smallSwarm + "--trace missing.csv", exitFailure, "missing.csv"},
		{smallSwarm + "--report missing/report.html", exitFailure, "cannot write missing/report.html"},
		{smallSwarm + "--loss 100", exitFailure, "unreachable"},
		{smallSwarm + "--min recall=1 --min tiers.0.got_hz=15 --max upload.max_pps=256", exitOK, "recall 1.000"},
		{smallSwarm + "--min tiers[0].got_hz=17", exitFailure, "under the minimum of 17"},
		{smallSwarm + "--max visible.max=4", exitFailure, "visible.max is 5, over the maximum of 4"},
		{smallSwarm + "--max churn.crash_s.max=15", exitFailure, "not measured"},
		{smallSwarm + "--min tiers.7.got_hz=0", exitFailure, "tiers[7].got_hz was not measured"},
		{smallSwarm + "--max tiers.7.error_m=1", exitFailure, "tiers[7].error_m was not measured"},
		{smallSwarm + "--trace-format ms", exitUsage, "--trace-format needs --trace"},
		{smallSwarm + "--trace " + sampleTrace + " --trace-format furlongs", exitUsage, "names neither axes"},
		{smallSwarm + "--trace " + sampleTrace + " --trace-format mm", exitOK, "warning: trace " + sampleTrace},
		{smallSwarm + "--scenario ../../testdata/scenarios/v1.scenario", exitOK, `line 7: group "boss" spans x`},
		{"bot", exitUsage, "1 arg"},
		{"bot nonsense", exitUsage, "URL"},
		{"bot nonsense --at 1,2", exitUsage, "three numbers"},
		{"bot nonsense --at 1,NaN,3", exitUsage, "not a number"},
	} {
		if status, stdout, stderr := call(t, c.line); status != c.status || !strings.Contains(stdout+stderr, c.says) {
			t.Errorf("throng %s: status %d, want %d and %q in:\n%s%s", c.line, status, c.status, c.says, stdout, stderr)
		}
	}
}

func TestOutputsReplaceOldFilesOnlyWhenComplete(t *testing.T) {
	dir := t.TempDir()
	page, moves := filepath.Join(dir, "report.html"), filepath.Join(dir, "moves.csv")
	read := func(path string) string { data, _ := os.ReadFile(path); return string(data) }
	if err := os.WriteFile(page, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	call(t, smallSwarm+"--loss 100", "--report", page, "--record", moves)
	if left, _ := os.ReadDir(dir); read(page) != "old" || len(left) != 1 {
		t.Errorf("a failed run left %v, and %q", left, read(page))
	}
	if status, _, stderr := call(t, smallSwarm, "--report", page, "--record", moves); status != exitOK {
		t.Fatal(stderr)
	}
	if html := read(page); strings.Count(html, "<svg") != 6 || strings.Contains(html, "NaN") || strings.Contains(html, "src=") {
		t.Errorf("the page is %s", html)
	}
	if status, _, stderr := call(t, smallSwarm, "--trace", moves); status != exitOK {
		t.Error(stderr)
	}
}

func TestBotAndSwarmJoinARunningServer(t *testing.T) {
	server, err := rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	var swarm sync.WaitGroup
	defer swarm.Wait()
	defer interrupt()
	swarm.Go(func() {
		var out, log bytes.Buffer
		line := "swarm --players 2 --warmup 0s --duration 1h --min visible.max=2 --min server.kbps_per_player=1 --server " + server.URL("")
		status := execute(ctx, strings.Fields(line), &out, &log)
		if status != exitFailure || !strings.HasSuffix(log.String(), ": interrupted\n") || !strings.HasPrefix(out.String(), "2 players") {
			t.Errorf("status %d: %s%s", status, &out, &log)
		}
	})
	status, stdout, stderr := call(t, "bot --private --at 3,4,0 --duration 3s --json --listen 127.0.0.1:0", server.URL(""))
	var report struct {
		ID      string
		Players []struct {
			ID, Path string
			AgeS     *float64 `json:"age_s"`
			GotHz    float64  `json:"got_hz"`
		}
	}
	if err := json.Unmarshal([]byte(stdout), &report); status != exitOK || err != nil || len(report.Players) != 2 {
		t.Fatalf("status %d, %v: %s%s", status, err, stdout, stderr)
	}
	if p := report.Players[0]; report.ID == "" || p.ID == "" || p.Path != "feed" || p.AgeS == nil || p.GotHz == 0 {
		t.Errorf("got %s", stdout)
	}
}

func TestBotRateIsOverTheLastFiveSeconds(t *testing.T) {
	var log rateLog
	shown := []peer.Player{{ID: 1, Updates: 40}}
	for tick := range 320 {
		now := time.Duration(tick) * botTick
		if tick%2 == 0 && now < 4*time.Second || tick%8 == 0 {
			shown[0].Updates++
		}
		log.note(now, shown)
		if want, ok := map[int]float64{64: 16, 319: 4}[tick]; ok && log.hz(now, 1) != want {
			t.Errorf("at %v: %v Hz, want %v", now, log.hz(now, 1), want)
		}
	}
}
func TestEveryCommandHasExamples(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		if !strings.Contains(cmd.Example, "throng "+cmd.Name()) {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
}
