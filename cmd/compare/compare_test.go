//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/tiers"
)

// The program runs itself, so the test binary must be able to stand in for it.
func TestMain(m *testing.M) {
	if os.Getenv("THRONG_COMPARE_MAIN") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestTheRatesAreTheLadders(t *testing.T) {
	link := 0
	for tier := tiers.Target; tier <= tiers.Distant; tier++ {
		for range 2 << tier {
			states := 0
			for n := range 8 * 32 {
				if due(link, n) {
					states++
				}
			}
			if float64(states) != 8*tier.Hz() {
				t.Fatalf("link %d carries %d states in 8 s, and tier %d is %v Hz", link, states, tier, tier.Hz())
			}
			link++
		}
	}
}

func TestLongEveryLibraryCarriesItsStates(t *testing.T) {
	testswitch.Long(t)
	cmd := exec.Command(os.Args[0], "-links", "2", "-warmup", "0", "-duration", "2s", "-json")
	var log bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), "THRONG_COMPARE_MAIN=1"), &log
	out, err := cmd.Output()
	if strings.Contains(log.String(), errNoNamespace.Error()) {
		t.Skip(log.String())
	}
	var results []result
	if err != nil || json.Unmarshal(out, &results) != nil || len(results) != len(libraries()) {
		t.Fatalf("%v\n%s%s", err, &log, out)
	}
	for _, r := range results {
		// The two meters are independent, and must agree with what is known of the wire.
		size := r.BytesPerUpdate / r.PacketsPerUpdate
		if r.UpdatesPerSecond < 20 || r.PacketsPerUpdate < 0.5 || size < 32 || r.Library == udpLibrary.title && (size < 43.9 || size > 44.1) {
			t.Errorf("%+v", r)
		}
	}
}
