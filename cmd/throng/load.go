package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/load"
)

type loadFlags struct {
	cfg        load.Config
	plan       load.Plan
	hotPercent float64
	keyFile    string
	json       bool
}

func newLoadCommand() *cobra.Command {
	var f loadFlags
	cmd := &cobra.Command{
		Use:   "load URL --players N",
		Short: "Load a running server with light clients",
		Long: `Load joins light clients to the room at URL, and reports what the server sent them.

The clients move as the swarm's bots do, report once a second, and decrypt and
acknowledge their feed. They open no direct links, and act as if those worked.
They are spread over all the hosts in the URL, and move when one fails or drains.

With --workload game, each also has a 12-byte name, a 1-byte field that changes
once a minute and some flags, and stands still for a fifth of the time. With
--rooms, the rooms are named as the URL's with -1, -2 and so on after it.

Recall is checked on a sample of them against where all truly are, so it is right
only in a room that has no other players, pools of 510 and no visibility hook.
All clients come from one address, so a server on another machine needs its
--max-per-address and --join-rate raised. The exit status is 1 if some
were refused or never joined.`,
		Example: `  throng load 'throng://127.0.0.1:7777/world?key=...' --players 60000
  throng load "$URL" --players 60000 --hot-spots 50 --json
  throng load "$URL" --players 20000 --rooms 2000 --workload game`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.cfg.Players, "players", 0, "number of clients (required)")
	flags.IntVar(&f.cfg.Rooms, "rooms", 1, "spread the clients evenly over `N` rooms")
	flags.StringVar((*string)(&f.cfg.Workload), "workload", string(load.Walk), "what the clients do, `walk|game`: in game they also have fields, flags and stops")
	flags.DurationVar(&f.plan.Warmup, "warmup", 15*time.Second, "unmeasured time, from the last join")
	flags.DurationVar(&f.plan.Duration, "duration", 15*time.Second, "measured time")
	flags.Float64Var(&f.cfg.Area, "area", load.DefaultArea, "square metres per player")
	flags.Float64Var(&f.hotPercent, "hot-spots", 0, "percent of the players who are in six Gaussian hot spots (σ 80 m)")
	flags.Float64Var(&f.cfg.JoinRate, "join-rate", load.DefaultJoinRate, "most joins a second")
	flags.Uint64Var(&f.cfg.Seed, "seed", 1, "chooses the clients' paths")
	flags.StringVar(&f.cfg.GameVersion, "game-version", "", "the game version that the server requires")
	flags.StringVar(&f.keyFile, "key-file", "", "the server's key, to make tokens if it requires them")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	return cmd
}

func (f *loadFlags) check(cmd *cobra.Command, url string) (err error) {
	if f.cfg.URL, err = keys.ParseURL(url); err != nil {
		return err
	}
	f.cfg.HotShare = f.hotPercent / 100
	switch {
	case !cmd.Flags().Changed("players"):
		return errors.New("--players is required")
	case f.plan.Warmup < 0:
		return fmt.Errorf("--warmup is %v, and must not be negative", f.plan.Warmup)
	case f.plan.Duration < time.Second:
		return fmt.Errorf("--duration is %v, and must be at least 1s", f.plan.Duration)
	case f.cfg.Rooms < 1:
		return fmt.Errorf("--rooms is %d, and must be at least 1", f.cfg.Rooms)
	case f.cfg.Area == 0 || f.cfg.JoinRate == 0:
		return errors.New("--area and --join-rate must be more than 0")
	}
	return f.cfg.Check()
}

func (f *loadFlags) run(cmd *cobra.Command, url string) (err error) {
	if err := f.check(cmd, url); err != nil {
		return usageError{err}
	}
	if f.keyFile != "" {
		key, err := keys.LoadServer(f.keyFile)
		if err != nil {
			return err
		}
		f.cfg.Signer = key.Signer()
	}
	var last load.Phase
	var lastAt time.Time
	f.plan.Progress = func(phase load.Phase, s load.Status) {
		if phase != last || time.Since(lastAt) > 4500*time.Millisecond {
			last, lastAt = phase, time.Now()
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: %d of %d connected, %d dropped\n", phase, s.Connected, f.cfg.Players, s.Dropped)
		}
	}
	result, err := load.Run(cmd.Context(), f.cfg, f.plan)
	switch {
	case result.Joined == 0:
		return err
	case f.json:
		return errors.Join(err, printJSON(cmd.OutOrStdout(), result))
	}
	return errors.Join(err, printLoad(cmd.OutOrStdout(), &result))
}

func printLoad(w io.Writer, r *load.Result) error {
	keptUp := "yes"
	if !r.KeptUp {
		keptUp = "no: the clients reported late, so the server had less to do than it should"
	}
	_, err := fmt.Fprintf(w, `joined       %d of %d, in %.1f s
dropped      %d
recall       %.3f, with at most %d shown
server sent  %.1f kbit/s a player: %.1f datagrams, %.1f adds and %.1f updates a second
kept up      %s
`, r.Joined, r.Players, r.JoinSeconds, r.Dropped, r.Recall, r.MaxShown,
		r.Server.Kbps, r.Server.Datagrams, r.Server.Adds, r.Server.Updates, keptUp)
	return err
}
