package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoadReportsAsJSON(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	s := startServe(t, "--key-file", key, "--require-token")
	if status, _, stderr := call(t, "load --players 2", s.url); status != exitFailure || !strings.Contains(stderr, "token") {
		t.Errorf("without tokens, status %d: %s", status, stderr)
	}
	status, stdout, stderr := call(t, "load --players 10 --warmup 0s --duration 1s --json --key-file", key, s.url)
	var got map[string]any
	if err := json.Unmarshal([]byte(stdout), &got); status != exitOK || err != nil {
		t.Fatalf("status %d, %v: %s", status, err, stderr)
	}
	for _, key := range []string{"players", "joined", "join_s", "dropped", "recall", "kept_up"} {
		if got[key] == nil {
			t.Errorf("it has no %s", key)
		}
	}
	if server, _ := got["server"].(map[string]any); got["joined"] != 10.0 || server["kbps_per_player"] == nil {
		t.Errorf("got %s", stdout)
	}
}

func TestLoadNamesAWrongCall(t *testing.T) {
	url := "throng://127.0.0.1:9/world?key=" + strings.Repeat("B", 42) + "A"
	for args, want := range map[string]string{
		url:                                  "--players",
		url + " --players 0":                 "0 players",
		url + " --players 5 --duration 0s":   "--duration",
		url + " --players 5 --warmup -1s":    "--warmup",
		url + " --players 5 --hot-spots 101": "hot spots",
		url + " --players 5 --area NaN":      "area",
		url + " --players 5 --join-rate -1":  "join rate",
		url + " --players 5 --rooms 0":       "--rooms",
		url + " --players 5 --rooms 6":       "6 rooms",
		url + " --players 5 --workload run":  "walk and game",
		"http://127.0.0.1 --players 5":       "throng://",
	} {
		if status, stdout, stderr := call(t, "load "+args); status != exitUsage || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d: %s", args, status, stderr)
		}
	}
}
