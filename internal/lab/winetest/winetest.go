// Package winetest runs Windows builds under Wine, through testdata/winelab.
package winetest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Mount is where the scripts of a [Lab] see its directory.
const Mount = "/mnt"

// Lab is a directory of programs, and a system with Wine and no network but loopback.
type Lab struct {
	Dir  string
	t    *testing.T
	root string // of the repository
}

// New skips the test unless THRONG_TEST_WINE is 1 and the lab can be set up.
func New(t *testing.T) *Lab {
	t.Helper()
	if os.Getenv("THRONG_TEST_WINE") != "1" || runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("needs Debian, root and THRONG_TEST_WINE=1")
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatal(err)
	}
	l := &Lab{Dir: t.TempDir(), t: t, root: filepath.Dir(strings.TrimSpace(string(module)))}
	if out, err := l.command(t.Context(), "wine cmd /c ver").CombinedOutput(); err != nil {
		t.Skipf("Wine cannot be set up here: %v\n%s", err, out)
	}
	return l
}

func (l *Lab) command(ctx context.Context, script string) *exec.Cmd {
	return exec.CommandContext(ctx, "bash", filepath.Join(l.root, "testdata", "winelab"), l.Dir, script)
}

// Build runs "go build" or "go test -c" on a package, and puts the result in the lab.
// A name that ends in .exe is built for Windows.
func (l *Lab) Build(name, pkg string, command ...string) {
	l.t.Helper()
	cmd := exec.Command("go", append(command, "-o", filepath.Join(l.Dir, name), pkg)...)
	cmd.Dir, cmd.Env = l.root, append(os.Environ(), "CGO_ENABLED=0")
	if strings.HasSuffix(name, ".exe") {
		cmd.Env = append(cmd.Env, "GOOS=windows")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		l.t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}

// Run returns the output of a shell script, which must succeed. Its processes end with it.
func (l *Lab) Run(script string) string {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), 5*time.Minute)
	defer cancel()
	// Wine's services start first, and stay, so that they hold no pipe of the script's open.
	out, err := l.command(ctx, "set -e; wineserver -p; wine cmd /c ver >/dev/null 2>&1; "+script).CombinedOutput()
	if err != nil {
		l.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}
