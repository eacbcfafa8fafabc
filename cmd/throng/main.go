// Throng runs a rendezvous server, and the tools that test and measure one.
// Run "throng help" for its commands.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/internal/lab/localweb"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/rendezvous"
)

// Exit statuses.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop, and a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// usageError marks a wrong call, as against a failure.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef is fmt.Errorf for a wrong call.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// isUsage reports whether err is a wrong call, by a command's check or a library's.
func isUsage(err error) bool {
	refused := []error{peer.ErrInvalidArgument, rendezvous.ErrInvalidArgument, peertest.ErrInvalidConfig, localweb.ErrNotLoopback}
	return errors.As(err, new(usageError)) || slices.ContainsFunc(refused, func(e error) bool { return errors.Is(err, e) })
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // nil would make cobra read os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	started := false
	noteStart(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	fmt.Fprintf(stderr, "%s: %v\n", cmd.CommandPath(), err)
	// Cobra's errors have no type, but all come before the command starts.
	if !started || isUsage(err) {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// noteStart makes every command below cmd set started once cobra has accepted its
// arguments.
func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() && cmd.HasSubCommands() {
		// Cobra would answer a mistyped subcommand with help and success.
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		noteStart(sub, started)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "throng",
		Short: "Peer-to-peer game networking for crowds",
		Long: `Throng shows each player its 510 nearest others within 128 kbit/s.

Results go to standard output, logs and progress to standard error.
The exit status is 0, 1 for a failure, or 2 for a wrong call.`,
		Example: `  throng swarm --watch                       watch 511 peers see each other
  throng play                                play a small shooter against bots
  throng serve --key-file server.key         run a server and print its join URL`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("throng {{.Version}}\n")
	root.AddCommand(newBotCommand(), newLoadCommand(), newNetcheckCommand(), newPlayCommand(), newServeCommand(), newSwarmCommand(), newTokenCommand())
	return root
}

// version is the module version that the go command stamped on this binary.
func version() string {
	v := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		v = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", v, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// printJSON writes a command's result.
func printJSON(w io.Writer, result any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(result)
}
