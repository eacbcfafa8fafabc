//go:build cgo && linux

package releasetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/throngnet/throng/internal/lab/releasetest/driver"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

const libraryDir = "cmd/libthrong"

var (
	cComment   = regexp.MustCompile(`(?s)/\*.*?\*/`)
	cConstant  = regexp.MustCompile(`(THRONG_\w+) =`)
	cScalar    = regexp.MustCompile(`(?m)^typedef \w+ \w+;`)
	cStruct    = regexp.MustCompile(`(?s)typedef struct (\w+) \{(.*?)\}`)
	cMember    = regexp.MustCompile(`(\w+)(?:\[\w+\])?[,;]`)
	cPrototype = regexp.MustCompile(`(?m)^\w+ (throng_\w+)\(.*\);`)
)

// header returns the directory of a tree's throng.h, and its text without comments.
func header(t *testing.T, tr *tree) (dir, text string) {
	_, err := exec.LookPath("cc")
	need(t, "a C compiler", err)
	source, err := tr.source()
	check(t, err)
	dir = filepath.Join(source, libraryDir)
	b, err := os.ReadFile(filepath.Join(dir, "throng.h"))
	check(t, err)
	return dir, cComment.ReplaceAllString(string(b), "")
}

func findAll(t *testing.T, pattern *regexp.Regexp, text string) [][]string {
	found := pattern.FindAllStringSubmatch(text, -1)
	if len(found) == 0 {
		t.Fatalf("nothing in the header matches %v", pattern)
	}
	return found
}

// TestLongHeader has the C compiler compare our header with a release's, whose names
// it sees with another prefix.
func TestLongHeader(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		ourDir, _ := header(t, ours)
		_, text := header(t, release)
		old := strings.NewReplacer("throng_", "old_", "THRONG_", "OLD_").Replace
		lines := []string{`#include "throng.h"`, old(text)}
		assert := func(expression, relation string) {
			lines = append(lines, fmt.Sprintf("_Static_assert((long)%s %s (long)%s, %q);", expression, relation, old(expression), expression+" has changed"))
		}

		for _, constant := range findAll(t, cConstant, text) {
			assert(constant[1], "==")
		}
		for _, s := range findAll(t, cStruct, text) {
			name, members := s[1], findAll(t, cMember, s[2])
			// A struct that starts with its size may grow, unless others hold it.
			if members[0][1] == "size" && name != "throng_state" {
				assert("sizeof("+name+")", ">=")
			} else {
				assert("sizeof("+name+")", "==")
			}
			for _, m := range members {
				if member := m[1]; member != "unused" && member != "reserved" {
					assert(fmt.Sprintf("offsetof(%s, %s)", name, member), "==")
					assert(fmt.Sprintf("sizeof(((%s *)0)->%s)", name, member), "==")
					assert(fmt.Sprintf("__builtin_classify_type(((%s *)0)->%s)", name, member), "==")
				}
			}
		}
		// Naming a function fails if it is gone, and declaring it again if it differs.
		for _, function := range findAll(t, cPrototype, text) {
			lines = append(lines, fmt.Sprintf(`_Static_assert(sizeof &%s, "");`, function[1]), function[0])
		}
		for _, scalar := range findAll(t, cScalar, text) {
			lines = append(lines, scalar[0])
		}

		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "compare.c"), []byte(strings.Join(lines, "\n")), 0o600))
		check(t, run(dir, "cc", "-std=c11", "-fsyntax-only", "-I", ourDir, "compare.c"))
	})
}

var ourLibrary = sync.OnceValues(func() (string, error) {
	library := filepath.Join(scratch, "libthrong.so")
	return library, run(root, "go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", library, "./"+libraryDir)
})

// TestLongLibrary runs a game that was compiled with a release's header on our library.
func TestLongLibrary(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		const source = "testdata/game.c"
		dir, text := header(t, release)
		code, err := os.ReadFile(source)
		check(t, err)
		for _, function := range findAll(t, cPrototype, text) {
			if !strings.Contains(string(code), function[1]+"(") {
				t.Errorf("%s does not call %s", source, function[1])
			}
		}
		library, err := ourLibrary()
		check(t, err)
		program := filepath.Join(t.TempDir(), "game")
		check(t, run(".", "cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-I", dir, source, library, "-lm", "-o", program))

		for _, host := range []*tree{release, ours} {
			parallel(t, fmt.Sprintf("server=%v", host), func(t *testing.T) {
				s := listen(t, host, driver.ListenArgs{})
				game := exec.CommandContext(t.Context(), program, s.URL)
				game.Stderr = t.Output()
				check(t, game.Start())
				t.Cleanup(func() { _ = game.Wait() }) // for a test that fails first
				hostGame(s)
				check(t, game.Wait())
			})
		}
	})
}

// hostGame plays the server's part in testdata/game.c, which cues it by messages.
func hostGame(s *server) {
	cue := func(n int) peer.ID {
		var messages []peer.Event
		s.sees(fmt.Sprintf("message %d from the game", n), func(r driver.Room) bool {
			messages = slices.DeleteFunc(r.Heard, func(e peer.Event) bool { return e.Kind != peer.EventMessage })
			return len(messages) >= n
		})
		return messages[n-1].ID
	}
	id := cue(1)
	s.do("SetTeam", driver.Args{ID: id, Team: 3})
	s.do("SetField", driver.Args{Name: "map", Data: []byte("dunes")})
	ask[peer.ID](s.process, "Spawn", driver.Args{State: predict.State{Pos: predict.Vec3{X: 2}}, Name: "hp", Data: []byte("9")})
	s.do("Teleport", driver.Args{ID: id, State: predict.State{Pos: predict.Vec3{Y: 20}}})
	s.do("Kick", driver.Args{ID: cue(2), Name: "as asked"})
}
