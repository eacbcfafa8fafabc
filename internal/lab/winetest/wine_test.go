package winetest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWineSocketAndPeer(t *testing.T) {
	lab := New(t)
	for _, pkg := range []string{"./internal/udp", "./peer"} {
		lab.Build("test.exe", pkg, "test", "-c")
		if out := lab.Run("wine test.exe -test.v"); !strings.Contains(out, "--- PASS") {
			t.Errorf("%s ran no test:\n%s", pkg, out)
		}
	}
}

func TestWineBotsSeeEachOther(t *testing.T) {
	lab := New(t)
	lab.Build("throng.exe", "./cmd/throng", "build")
	lab.Build("throng", "./cmd/throng", "build")
	for _, server := range []string{"wine throng.exe", "./throng"} {
		// The Linux bot starts once the other has joined, so that the two stay together.
		lab.Run(fmt.Sprintf(`: >url; : >log
			%s serve >url &
			until grep -q throng:// url; do kill -0 $!; sleep 0.1; done
			wine throng.exe bot "$(cat url)" --duration 8s --json >windows.json 2>log &
			until grep -q joined log; do kill -0 $! || { cat log; exit 1; }; sleep 0.02; done
			./throng bot "$(cat url)" --duration 8s --json >linux.json
			wait $!`, server))
		for _, name := range []string{"windows.json", "linux.json"} {
			var report struct {
				Players []struct {
					Path string
					Hz   float64 `json:"got_hz"`
				}
			}
			text, err := os.ReadFile(filepath.Join(lab.Dir, name))
			if err != nil || json.Unmarshal(text, &report) != nil || len(report.Players) != 1 || report.Players[0].Path != "direct" || report.Players[0].Hz < 14 {
				t.Fatalf("with the server %q, %s has %s (%v)", server, name, text, err)
			}
			t.Logf("with the server %q, %s has %+v", server, name, report.Players[0])
		}
	}
}

func TestWineSwarmHoldsItsBudget(t *testing.T) {
	lab := New(t)
	lab.Build("throng.exe", "./cmd/throng", "build")
	t.Log(lab.Run("wine throng.exe swarm --players 64 --duration 10s --max upload.max_pps=256 --max upload.max_kbps=128 --min visible.min=63"))
}
