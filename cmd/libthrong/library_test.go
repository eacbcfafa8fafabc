//go:build cgo && linux

package main

import (
	"bytes"
	"context"
	"debug/pe"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// toolchain builds the library and programs for one system, and runs them.
type toolchain struct {
	env     []string
	cc, cxx string
	library string
	runner  []string
}

var strict = []string{"-Wall", "-Wextra", "-Wpedantic", "-Wpadded", "-Werror", "-I."}

func TestLongLibrary(t *testing.T) {
	tc := toolchain{cc: "cc", cxx: "c++", library: "libthrong.so"}
	library := tc.buildLibrary(t)
	tc.build(t, tc.cc, append(strict, "testdata/load.c", "-ldl", "-pthread", "-o", library+".loader")...)
	tc.build(t, library+".loader", library)
	tc.run(t, library)
}

func TestLongWindowsLibrary(t *testing.T) {
	const cc = "x86_64-w64-mingw32-gcc"
	tc := toolchain{env: []string{"GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=1", "CC=" + cc}, cc: cc, library: "throng.dll", runner: []string{"wine"}}
	library := tc.buildLibrary(t)
	// This program calls every function, so it links only if all are exported.
	tc.build(t, cc, append(strict, "testdata/api.c", library, "-o", library+".exe")...)
	dll, err := pe.Open(library)
	if err != nil {
		t.Fatal(err)
	}
	defer dll.Close()
	imports, err := dll.ImportedSymbols()
	if err != nil || len(imports) == 0 {
		t.Fatalf("%d imports: %v", len(imports), err)
	}
	for _, symbol := range imports {
		if strings.Contains(symbol, ":lib") {
			t.Errorf("it needs %s, which is MinGW's and not part of Windows", symbol)
		}
	}
	if os.Getenv("THRONG_TEST_WINE") == "1" {
		tc.run(t, library)
	}
}

func (tc toolchain) buildLibrary(t *testing.T) string {
	testswitch.Long(t)
	if _, err := exec.LookPath(tc.cc); err != nil {
		t.Skip(err)
	}
	library := filepath.Join(t.TempDir(), tc.library)
	tc.build(t, "go", "build", "-buildmode=c-shared", "-o", library, ".")
	return library
}

func (tc toolchain) run(t *testing.T, library string) {
	dir := filepath.Dir(library)
	// program returns a command that runs in a directory of its own.
	program := func(t *testing.T, compiler string, flags []string, source string, args ...string) *exec.Cmd {
		exe := filepath.Join(dir, filepath.Base(t.Name())+".exe")
		tc.build(t, compiler, append(append(flags, strict...), source, "-x", "none", library, "-lm", "-o", exe)...)
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		t.Cleanup(cancel)
		line := append(append(tc.runner, exe), args...)
		cmd := exec.CommandContext(ctx, line[0], line[1:]...)
		cmd.Dir = t.TempDir()
		return cmd
	}

	t.Run("example", func(t *testing.T) {
		url := listen(t, rendezvous.Config{})
		playAgainst(t, url, program(t, tc.cc, []string{"-std=c99"}, "example/game.c", url))
	})
	for name, language := range map[string][]string{"c": {tc.cc, "-std=c99"}, "cxx": {tc.cxx, "-std=c++11", "-x", "c++"}} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(language[0]); err != nil {
				t.Skip("no compiler")
			}
			url := listen(t, apiServer)
			cmd := program(t, language[0], language[1:], "testdata/api.c", url, silentURL(t, url))
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			if moves, _ := os.ReadFile(filepath.Join(cmd.Dir, "moves.csv")); !bytes.Contains(moves, []byte(",1,9,-4,0.5,")) {
				t.Errorf("the recording lacks the teleport:\n%s", moves)
			}
		})
	}
}

func (tc toolchain) build(t *testing.T, tool string, args ...string) {
	t.Helper()
	cmd := exec.Command(tool, args...)
	cmd.Env = append(os.Environ(), tc.env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}

// apiServer is the game that api.c expects.
var apiServer = rendezvous.Config{
	GameVersion: "1",
	Room:        rendezvous.RoomConfig{Fields: map[string]rendezvous.FieldRule{"health": {ServerOnly: true}}},
	Hooks: rendezvous.Hooks{
		Opened: func(r *rendezvous.Room) {
			_, _ = r.Spawn(rendezvous.EntitySpec{Kind: 7, State: predict.State{Pos: predict.Vec3{X: 2}}})
		},
		Joined: func(p *rendezvous.Player) {
			if profile := p.Profile(); len(profile) > 0 {
				p.SetTeam(peer.Team(profile[0]))
			}
		},
		Action: func(p *rendezvous.Player, _ peer.RoomTime, data []byte) {
			if string(data) == "who" {
				_ = p.Send(1, []byte(p.PublicKey().String())) // api.c notices if it fails
			}
		},
		Message: func(p *rendezvous.Player, ch peer.Channel, data []byte) {
			switch string(data) {
			case "kick":
				p.Kick("as asked")
			case "slay":
				for e := range p.Room().Entities() {
					e.Remove()
				}
			default:
				_ = p.Send(ch, data) // api.c notices if it fails
			}
		},
	},
}

func listen(t *testing.T, config rendezvous.Config) string {
	config.Listen, config.KeyFile = "127.0.0.1:0", filepath.Join(t.TempDir(), "key")
	server, err := rendezvous.Listen(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server.URL("")
}

// silentURL points url at a socket of ours that never answers.
func silentURL(t *testing.T, url string) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return "throng://" + conn.LocalAddr().String() + url[strings.LastIndex(url, "/"):]
}

// playAgainst is a Go player who waits to be greeted and shot at by one who runs
// in the example's circle, and then says goodbye.
func playAgainst(t *testing.T, url string, game *exec.Cmd) {
	p, err := peer.Join(t.Context(), peer.Config{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	var out bytes.Buffer
	game.Stdout, game.Stderr = &out, &out
	for _, err := range []error{p.SetField("name", []byte("Go")), p.SetState(predict.State{Pos: predict.Vec3{X: 12, Y: 34}}), game.Start()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	exited := make(chan error, 1)
	go func() { exited <- game.Wait() }()

	heard := map[string]bool{}
	for said := false; len(exited) == 0; time.Sleep(10 * time.Millisecond) {
		for _, e := range p.Events(nil) {
			heard[fmt.Sprintf("%v %s", e.Kind, e.Data)] = true
		}
		for _, c := range p.Players(nil) {
			name, _ := p.Field(c.ID, "name")
			circling := c.Path == peer.PathDirect && c.Pos.Len() > 4.5 && c.Pos.Len() < 5.5 && c.Vel.Len() > 4
			if !said && circling && string(name) == "C" && heard["message hello"] && heard["action bang"] {
				said = p.Send(c.ID, 0, []byte("bye")) == nil
			}
		}
	}
	want := fmt.Sprintf("%v \"Go\" is at 12, 34\n%[1]v says bye\n", p.ID())
	if err := <-exited; err != nil || strings.ReplaceAll(out.String(), "\r", "") != want {
		t.Errorf("the game ended with %v after we heard %v. It printed\n%swant\n%s", err, heard, &out, want)
	}
}
