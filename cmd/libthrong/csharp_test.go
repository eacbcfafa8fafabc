//go:build cgo && linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/rendezvous"
)

// runtimeConfig lets the newest .NET that is installed run a program built for netstandard2.1.
const runtimeConfig = `{"runtimeOptions": {"rollForward": "LatestMajor", "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}`

var dotnetEnv = []string{"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"}

// TestCSharp runs the binding under each runtime that THRONG_TEST_RUNTIMES lists, by default
// dotnet and mono. THRONG_TEST_SOAK is how long each must bear forced collections.
func TestCSharp(t *testing.T) {
	if os.Getenv("THRONG_TEST_CSHARP") != "1" {
		t.Skip("set THRONG_TEST_CSHARP=1 to test the C# binding")
	}
	if _, err := exec.LookPath("dotnet"); err != nil {
		t.Skipf("it needs the .NET 8 SDK: %v", err)
	}
	soak, err := time.ParseDuration(cmp.Or(os.Getenv("THRONG_TEST_SOAK"), "15s"))
	if err != nil {
		t.Fatalf("THRONG_TEST_SOAK: %v", err)
	}
	dir := buildCSharp(t)
	header := describeHeader(t)

	for _, runtime := range strings.Fields(cmp.Or(os.Getenv("THRONG_TEST_RUNTIMES"), "dotnet mono")) {
		program := func(t *testing.T, name string, args ...string) *exec.Cmd {
			ctx, cancel := context.WithTimeout(t.Context(), soak+2*time.Minute)
			t.Cleanup(cancel)
			cmd := exec.CommandContext(ctx, runtime, append([]string{filepath.Join(dir, "out", name+".dll")}, args...)...)
			cmd.Dir, cmd.Env = t.TempDir(), append(append(os.Environ(), dotnetEnv...), "LD_LIBRARY_PATH="+dir)
			return cmd
		}
		t.Run(filepath.Base(runtime), func(t *testing.T) {
			if _, err := exec.LookPath(runtime); err != nil {
				t.Skip(err)
			}
			// The runtimes take turns, because one's soak would starve the other's peers of CPU.
			t.Run("header", func(t *testing.T) { compareWithHeader(t, header, output(t, program(t, "Tests", "describe"))) })
			t.Run("example", func(t *testing.T) {
				url := listen(t, rendezvous.Config{})
				playAgainst(t, url, program(t, "Game", url), "C#", "%v is at 12, 34\n%[1]v says bye\n")
			})
			t.Run("api", func(t *testing.T) {
				url := listen(t, apiServer)
				output(t, program(t, "Tests", "api", url, silentURL(t, url)))
			})
			t.Run("soak", func(t *testing.T) {
				t.Log(output(t, program(t, "Tests", "soak", listen(t, rendezvous.Config{}), fmt.Sprint(soak.Seconds()))))
			})
		})
	}
}

// buildCSharp returns a directory with the library, and the programs Game and Tests in "out".
// It builds copies, since dotnet writes beside its sources.
func buildCSharp(t *testing.T) string {
	dir, tc := t.TempDir(), toolchain{env: dotnetEnv}
	tc.build(t, "go", "build", "-buildmode=c-shared", "-o", filepath.Join(dir, "libthrong.so"), ".")
	if err := os.CopyFS(filepath.Join(dir, "binding"), os.DirFS("csharp")); err != nil {
		t.Fatal(err)
	}
	for name, pattern := range map[string]string{"Game": "example/*.cs", "Tests": "testdata/csharp/*.cs"} {
		project := filepath.Join(dir, name, name+".csproj")
		write(t, project, read(t, "testdata/csharp/Program.csproj"))
		sources, _ := filepath.Glob(pattern)
		for _, source := range sources {
			write(t, filepath.Join(dir, name, filepath.Base(source)), read(t, source))
		}
		// An empty package source keeps the build off the network.
		tc.build(t, "dotnet", "build", project, "-c", "Release", "-o", filepath.Join(dir, "out"), "--source", t.TempDir(), "--disable-build-servers")
		write(t, filepath.Join(dir, "out", name+".runtimeconfig.json"), runtimeConfig)
	}
	return dir
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// constantTypes says which C# type has the constants with each prefix. The rest are in Limits.
var constantTypes = map[string]string{
	"OK": "Status.Ok", "NONE": "Status.None", "JOINING": "Status.Joining", "ERR_": "Status.", "AXES_": "Axes.", "POLICY_": "Policy.",
	"PREDICTOR_": "Predictor.", "PATH_": "PathKind.", "EVENT_": "EventKind.", "REASON_": "PathReason.", "TRANSPORT_": "Transport.",
}

// describeHeader returns a line for each thing in throng.h, in the form that Description.cs
// prints. The C compiler works the numbers out.
func describeHeader(t *testing.T) string {
	header := regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAllString(read(t, "throng.h"), "")
	all := func(pattern, text string) [][]string {
		return regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	}
	var c strings.Builder
	emit := func(format string, args ...any) { fmt.Fprintf(&c, format+";\n", args...) }

	for _, m := range all(`THRONG_(\w+) =`, header) {
		name := "Limits." + m[1]
		for prefix, csharp := range constantTypes {
			if rest, ok := strings.CutPrefix(m[1], prefix); ok {
				name = csharp + rest
			}
		}
		emit(`printf("constant %s %%d\n", THRONG_%s)`, name, m[1])
	}
	for _, m := range all(`#define THRONG_(\w+)\b[( ]`, header) {
		if m[1] != "INIT" {
			emit(`puts("macro %s")`, m[1])
		}
	}
	for _, s := range all(`(?s)typedef struct throng_(\w+) \{(.*?)\}`, header) {
		emit(`printf("struct %s %%zu\n", sizeof(throng_%[1]s))`, s[1])
		for _, m := range all(`(\w+)(?:\[\w+\])?[,;]`, s[2]) {
			emit(`printf("member %s.%s %%zu %%zu %%s\n", offsetof(throng_%[1]s, %[2]s), sizeof(%[3]s), KIND(%[3]s))`,
				s[1], m[1], fmt.Sprintf("((throng_%s *)0)->%s", s[1], m[1]))
		}
	}
	for _, f := range all(`(?m)^(\w+ \*?)(throng_\w+)\(([^)]*)\)`, header) {
		emit(`printf("function %s")`, f[2])
		for declaration := range strings.SplitSeq(f[1]+","+f[3], ",") {
			if strings.Contains(declaration, "*") {
				emit(`printf(" pointer")`)
			} else {
				emit(`printf(" %%s%%zu", KIND((%s)0), sizeof(%[1]s))`, strings.Fields(declaration)[0])
			}
		}
		emit(`puts("")`)
	}
	source := filepath.Join(t.TempDir(), "describe.c")
	write(t, source, `#include <stdio.h>
#include "throng.h"
#define KIND(x) _Generic(x, double: "real", default: "other")
int main(void) {`+c.String()+"}")
	toolchain{}.build(t, "cc", "-I.", source, "-o", source+".out")
	return output(t, exec.Command(source+".out"))
}

func compareWithHeader(t *testing.T, header, binding string) {
	plain := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "_", "")) }
	for line := range strings.Lines(header) {
		if !strings.Contains("\n"+plain(binding), "\n"+plain(line)) {
			t.Errorf("the binding lacks, or differs in: %s", line)
		}
	}
	if got, want := strings.Count(binding, "function "), strings.Count(header, "function "); got != want {
		t.Errorf("the binding has %d functions, and the header %d", got, want)
	}
}

func TestAllOfTheBindingIsUsedAndTested(t *testing.T) {
	binding, test := read(t, "csharp/Runtime/*.cs"), read(t, "testdata/csharp/Api.cs")
	for _, m := range regexp.MustCompile(`extern \w+ (\w+)\(`).FindAllStringSubmatch(binding, -1) {
		if !regexp.MustCompile(`Native\.` + m[1] + `\b`).MatchString(binding) {
			t.Errorf("no method calls %s", m[1])
		}
	}
	for _, m := range regexp.MustCompile(`(?m)^ +public [\w<> ]+ (\w+)\(`).FindAllStringSubmatch(read(t, "csharp/Runtime/Peer*.cs"), -1) {
		if !regexp.MustCompile(`\.` + m[1] + `\b`).MatchString(test) {
			t.Errorf("Api.cs does not call Peer.%s", m[1])
		}
	}
	if !strings.Contains(read(t, "../../docs/csharp.md"), read(t, "example/Game.cs")) {
		t.Error("the program in docs/csharp.md is not example/Game.cs")
	}
}
