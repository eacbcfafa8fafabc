package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/throngnet/throng/peer"
)

// series scrapes the server's own metrics, each by its name and labels.
func series(t *testing.T, monitor string) map[string]string {
	_, body := httpGet(t, monitor, "/metrics")
	values := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^throng_(\S+) (\S+)$`).FindAllStringSubmatch(body, -1) {
		values[m[1]] = m[2]
	}
	return values
}

func TestEveryMetricExistsFromTheStartAndIsInTheManual(t *testing.T) {
	s := startServe(t, "--monitor-listen", "127.0.0.1:0", "--game-version", "2")
	monitor := s.addr("monitor listening")
	first, names := series(t, monitor), map[string]bool{}
	for name, value := range first {
		want := "0"
		if name == "ready" || name == "cluster_nodes" {
			want = "1"
		}
		if value != want && name != "busy_seconds_total" {
			t.Errorf("%s starts at %s", name, value)
		}
		name, _, _ = strings.Cut(name, "{")
		names[name] = true
	}

	_, table, _ := strings.Cut(readDoc(t, moduleRoot+"/docs/operations.md"), "| `throng_`… |")
	table, _, _ = strings.Cut(table, "\n\n")
	var listed []string
	for _, row := range strings.Split(table, "\n")[2:] {
		for _, m := range regexp.MustCompile("`(\\w+)").FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
			listed = append(listed, m[1])
		}
	}
	if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(maps.Keys(names))) {
		t.Errorf("the manual has %v, and the server %v", listed, slices.Sorted(maps.Keys(names)))
	}
	// The first two codes are found by a peer, and never sent.
	codes := regexp.MustCompile("(?m)^\\| \\d+ \\| `([a-z_]+)` \\|").FindAllStringSubmatch(readDoc(t, moduleRoot+"/docs/protocol/handshake.md"), -1)
	for _, m := range codes[2:] {
		if first[`refusals_total{reason="`+m[1]+`"}`] == "" {
			t.Errorf("no count of refusals for %s", m[1])
		}
	}

	if _, err := peer.Join(t.Context(), peer.Config{URL: s.url, Listen: "127.0.0.1:0"}); err == nil {
		t.Fatal("a player of another version joined")
	}
	if later := series(t, monitor); len(later) != len(first) || later[`refusals_total{reason="game_version"}`] != "1" {
		t.Errorf("after a refusal: %v", later)
	}
}
