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
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/internal/lab/winetest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// toolchain builds the library and programs for one system.
type toolchain struct {
	env     []string
	cc, cxx string
	library string
}

const mingw = "x86_64-w64-mingw32-gcc"

var (
	linux   = toolchain{cc: "cc", cxx: "c++", library: "libthrong.so"}
	windows = toolchain{env: []string{"GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=1", "CC=" + mingw}, cc: mingw, library: "throng.dll"}
	strict  = []string{"-Wall", "-Wextra", "-Wpedantic", "-Wpadded", "-Werror", "-I."}
)

func TestLongLibrary(t *testing.T) {
	testswitch.Long(t)
	library := linux.buildLibrary(t)
	for _, loader := range []string{"testdata/load.c", "testdata/signals.c"} {
		linux.build(t, linux.cc, append(strict, loader, "-ldl", "-pthread", "-o", library+".loader")...)
		linux.build(t, library+".loader", library)
	}
	linux.buildPrograms(t, library)
	runPrograms(t, filepath.Dir(library))
}

func TestLongWindowsLibrary(t *testing.T) {
	testswitch.Long(t)
	library := windows.buildLibrary(t)
	windows.buildPrograms(t, library) // api.c calls every function, so it links only if all are exported.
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
}

// TestWineLibrary runs the C programs against the DLL that dist ships. Their server and
// their Go opponent must be in the lab's network, so it runs a copy of itself there.
func TestWineLibrary(t *testing.T) {
	const insideVar = "THRONG_TEST_IN_WINELAB"
	if os.Getenv(insideVar) == "1" {
		runPrograms(t, winetest.Mount, "wine")
		return
	}
	lab, dist := winetest.New(t), t.TempDir()
	if _, err := exec.LookPath(mingw); err != nil {
		t.Skip(err)
	}
	linux.build(t, "./dist", dist)
	for _, name := range []string{"include/throng.h", "linux/libthrong.so", "com.throngnet.throng/package.json",
		"com.throngnet.throng/Runtime/Peer.cs", "com.throngnet.throng/Plugins/x86_64/throng.dll"} {
		read(t, filepath.Join(dist, name))
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	linux.build(t, "cp", self, filepath.Join(dist, "windows/throng.dll"), lab.Dir)
	windows.buildPrograms(t, filepath.Join(lab.Dir, windows.library))
	t.Log(lab.Run(insideVar + "=1 ./" + filepath.Base(self) + " -test.v -test.run '^TestWineLibrary$'"))
}

func (tc toolchain) buildLibrary(t *testing.T) string {
	if _, err := exec.LookPath(tc.cc); err != nil {
		t.Skip(err)
	}
	library := filepath.Join(t.TempDir(), tc.library)
	tc.build(t, "go", "build", "-buildmode=c-shared", "-o", library, ".")
	return library
}

// buildPrograms puts example.exe, c.exe and, given a compiler for it, cxx.exe beside the library.
func (tc toolchain) buildPrograms(t *testing.T, library string) {
	compile := func(name, compiler string, args ...string) {
		exe := filepath.Join(filepath.Dir(library), name)
		tc.build(t, compiler, slices.Concat(strict, args, []string{"-x", "none", library, "-lm", "-o", exe})...)
	}
	compile("example.exe", tc.cc, "-std=c99", "example/game.c")
	compile("c.exe", tc.cc, "-std=c99", "testdata/api.c")
	if _, err := exec.LookPath(tc.cxx); err == nil {
		compile("cxx.exe", tc.cxx, "-std=c++11", "-x", "c++", "testdata/api.c")
	}
}

func runPrograms(t *testing.T, dir string, runner ...string) {
	// program returns a command that runs in a directory of its own.
	program := func(t *testing.T, name string, args ...string) *exec.Cmd {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		t.Cleanup(cancel)
		line := slices.Concat(runner, []string{filepath.Join(dir, name+".exe")}, args)
		cmd := exec.CommandContext(ctx, line[0], line[1:]...)
		cmd.Dir = t.TempDir()
		return cmd
	}

	t.Run("example", func(t *testing.T) {
		url := listen(t, rendezvous.Config{})
		playAgainst(t, url, program(t, "example", url), "C", "%v \"Go\" is at 12, 34\n%[1]v says bye\n")
	})
	for _, name := range []string{"c", "cxx"} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat(filepath.Join(dir, name+".exe")); err != nil && name == "cxx" {
				t.Skip("no C++ compiler")
			}
			url := listen(t, apiServer)
			cmd := program(t, name, url, silentURL(t, url))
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
// in the example's circle, and then says goodbye. The game must have the given
// name, and print the transcript, in which %v is the Go player's ID.
func playAgainst(t *testing.T, url string, game *exec.Cmd, gameName, transcript string) {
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
			if !said && circling && string(name) == gameName && heard["message hello"] && heard["action bang"] {
				said = p.Send(c.ID, 0, []byte("bye")) == nil
			}
		}
	}
	want := fmt.Sprintf(transcript, p.ID())
	if err := <-exited; err != nil || strings.ReplaceAll(out.String(), "\r", "") != want {
		t.Errorf("the game ended with %v after we heard %v. It printed\n%swant\n%s", err, heard, &out, want)
	}
}
