package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

const moduleRoot = "../.."

func readDoc(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// anchors returns the names by which a link reaches each heading of a page.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return names
}

func TestDocsLinkToFilesAndHeadingsThatExist(t *testing.T) {
	pages, _ := filepath.Glob(moduleRoot + "/docs/*.md")
	deeper, _ := filepath.Glob(moduleRoot + "/docs/*/*.md")
	link := regexp.MustCompile(`\]\(([^):#\s]*)#?([^):\s]*)\)`)
	for _, page := range append(append(pages, deeper...), moduleRoot+"/README.md") {
		for _, m := range link.FindAllStringSubmatch(readDoc(t, page), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(m[1], filepath.Base(page))), m[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(readDoc(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func runTool(t *testing.T, dir string, env []string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, stderr.String())
	}
	return out
}

func TestAGameLinksNoServerLibraries(t *testing.T) {
	deps := string(runTool(t, moduleRoot, nil, "go", "list", "-deps", "./peer"))
	if !strings.Contains(deps, "flynn/noise") {
		t.Fatalf("that is not a list of peer's dependencies:\n%s", deps)
	}
	for _, name := range []string{"memberlist", "prometheus", "cobra", "throng/rendezvous", "simnet"} {
		if strings.Contains(deps, name) {
			t.Errorf("peer pulls in %s", name)
		}
	}
}

// This follows the README outside the checkout, on what is committed, without cgo.
func TestLongReadmeOnAFreshClone(t *testing.T) {
	testswitch.Long(t)
	root, err := filepath.Abs(moduleRoot)
	if err != nil {
		t.Fatal(err)
	}
	dir, game := t.TempDir(), t.TempDir()
	clone, env := filepath.Join(dir, "clone"), []string{"CGO_ENABLED=0", "GOBIN=" + dir}
	runTool(t, dir, nil, "git", "clone", "-q", "file://"+filepath.ToSlash(root), clone)
	runTool(t, clone, env, "go", "install", "./cmd/throng")
	var report struct{ Visible struct{ Min float64 } }
	out := runTool(t, dir, nil, filepath.Join(dir, "throng"), "swarm", "--players", "20", "--warmup", "3s", "--duration", "2s", "--json")
	if err := json.Unmarshal(out, &report); err != nil || report.Visible.Min != 19 {
		t.Errorf("the installed binary's swarm gave %v:\n%s", err, out)
	}

	_, loop, _ := strings.Cut(readDoc(t, filepath.Join(clone, "README.md")), "```go\n")
	loop, _, _ = strings.Cut(loop, "```")
	if err := os.WriteFile(filepath.Join(game, "main.go"), []byte(loop), 0o600); err != nil {
		t.Fatal(err)
	}
	runTool(t, game, env, "go", "mod", "init", "example.com/game")
	runTool(t, game, env, "go", "mod", "edit", "-replace", "github.com/throngnet/throng="+clone)
	runTool(t, game, env, "go", "mod", "tidy")
	runTool(t, game, env, "go", "install")
	playAgainst(t, filepath.Join(dir, "game"))
}

// playAgainst runs the README's game until it prints another player.
func playAgainst(t *testing.T, program string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server, err := rendezvous.Listen(ctx, rendezvous.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	other, err := peer.Join(ctx, peer.Config{URL: server.URL(""), Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	if err := other.SetState(predict.State{Pos: predict.Vec3{Y: 7}}); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(ctx, program, server.URL(""))
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	cancel()
	_ = cmd.Wait() // it never ends by itself
	if want := other.ID().String() + " {0 7 0}"; !strings.HasPrefix(line, want) {
		t.Errorf("the game printed %q, not %q", line, want)
	}
}
