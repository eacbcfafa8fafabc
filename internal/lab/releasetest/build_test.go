package releasetest

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/throngnet/throng/internal/lab/testswitch"
)

const (
	root = "../../.."
	// here is this package within a tree, so the driver has one import path in all.
	here = "internal/lab/releasetest"
)

// scratch holds the releases' sources and all that is built, for all the tests.
var scratch string

func TestMain(m *testing.M) {
	// The tests mostly wait for other processes, so more can run than there are cores.
	err := flag.Set("test.parallel", "8")
	if err == nil {
		scratch, err = os.MkdirTemp("", "releasetest")
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// A tree is the source of a release, or the working tree.
type tree struct {
	name string
	// source gives the tree's directory, and driver its driver program. Each does
	// its work once.
	source, driver func() (string, error)
}

func (tr *tree) String() string { return tr.name }

func newTree(name string, source func() (string, error)) *tree {
	tr := &tree{name: name, source: sync.OnceValues(source)}
	tr.driver = sync.OnceValues(func() (string, error) {
		dir, err := tr.source()
		if err != nil {
			return "", err
		}
		program := filepath.Join(scratch, name+"-"+filepath.Base(dir)+".exe")
		return program, run(dir, "go", "build", "-buildvcs=false", "-o", program, "./"+here+"/testdata/drive")
	})
	return tr
}

var ours = newTree("ours", func() (string, error) { return filepath.Abs(root) })

var releases = sync.OnceValues(func() (map[string]*tree, error) {
	list, err := os.ReadFile(filepath.Join(root, ".ci", "releases"))
	trees := map[string]*tree{}
	for commit := range strings.FieldsSeq(string(list)) {
		trees[commit] = newTree("release", func() (string, error) { return export(commit) })
	}
	if err == nil && len(trees) == 0 {
		err = errors.New(".ci/releases names no release")
	}
	return trees, err
})

// export writes a commit's files to a directory, with today's driver among them.
func export(commit string) (string, error) {
	dir := filepath.Join(scratch, commit)
	if err := run(root, "git", "archive", "--prefix", commit+"/", "-o", dir+".tar", commit); err != nil {
		return "", err
	}
	if err := run(scratch, "tar", "-xf", commit+".tar"); err != nil {
		return "", err
	}
	if err := os.RemoveAll(filepath.Join(dir, here)); err != nil {
		return "", err
	}
	return dir, os.CopyFS(filepath.Join(dir, here), os.DirFS("."))
}

// eachRelease runs a test for every release, in parallel with the other tests.
func eachRelease(t *testing.T, test func(t *testing.T, release *tree)) {
	testswitch.Long(t)
	t.Parallel()
	trees, err := releases()
	check(t, err)
	for commit, release := range trees {
		t.Run(fmt.Sprintf("%.7s", commit), func(t *testing.T) {
			t.Parallel()
			need(t, "git history with the release", run(root, "git", "cat-file", "-e", commit+"^{commit}"))
			test(t, release)
		})
	}
}

// need skips a test that lacks something, except in CI, where a skip would hide a break.
func need(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s: %v", what, err)
	}
	t.Skipf("this test needs %s: %v", what, err)
}

func run(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
