package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/internal/lab/battle"
	"github.com/throngnet/throng/internal/lab/scenario"
	"github.com/throngnet/throng/internal/lab/watch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

type swarmOptions struct {
	cfg     peertest.Config
	players int
	net     string
	sim     peertest.Conditions

	policy    tiers.Policy
	predictor predict.Builtin
	quick     bool
	maxDirect int
	private   bool

	json, watch             bool
	watchListen             string
	report, record, profile string
	atLeast, atMost         []string
	thresholds              []threshold
	endless                 bool
}

func newSwarmCommand() *cobra.Command {
	o := &swarmOptions{cfg: peertest.DefaultConfig()}
	cmd := &cobra.Command{
		Use:   "swarm",
		Short: "Run many real peers and a server, and report what they saw",
		Long: `Swarm runs a server and many real peers in one process, moves them about, and
reports what they saw. Traffic is counted at each socket, and errors are
against true positions.`,
		Example: `  throng swarm                                   511 peers on loopback, for 30 s
  throng swarm --watch                           the same, live in a browser
  throng swarm --net sim --loss 5 --hard-nat 20  on poor links, in virtual time
  throng swarm --net sim --scenario battle       a shooter of 300 players
  throng swarm --net sim --trace match.csv --report match.html
  throng swarm --net sim --min recall=0.99 --max error_deg.mean=4`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.configure(cmd); err != nil {
				return usageError{err}
			}
			return o.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.IntVar(&o.players, "players", 511, "how many peers, unless the scenario says")
	f.StringVar(&o.net, "net", "loopback", "`loopback|sim`: a UDP socket each in real time, or simulated in virtual time")
	f.DurationVar(&o.cfg.Warmup, "warmup", o.cfg.Warmup, "unmeasured time, from when all have joined")
	f.DurationVar(&o.cfg.Duration, "duration", o.cfg.Duration, "measured time")
	f.Uint64Var(&o.cfg.Seed, "seed", o.cfg.Seed, "fixes the movement, and on sim the whole run")
	f.Float64Var(&o.cfg.Area, "area", o.cfg.Area, "square metres (`M2`) per player")
	f.StringVar(&o.cfg.Scenario, "scenario", "crowd", "`NAME|FILE`: crowd, duel, celebrity, dogpile, churn, migration, battle, or your own")
	f.StringVar(&o.cfg.Trace, "trace", "", "replay the recorded tracks of a CSV `FILE` in place of the bots")
	f.StringVar(&o.cfg.TraceFormat, "trace-format", "", "the trace's axes and units, as `WORDS` such as unity,cm,ms,rad (default z-up,m,s,deg)")
	f.TextVar(&o.policy, "policy", o.policy, "how senders spend packets: `adaptive|ladder|uniform`")
	f.TextVar(&o.predictor, "predictor", o.predictor, "how states are carried forward: `auto|linear|hold`")
	f.BoolVar(&o.quick, "quick-corrections", false, "correct distant players within 0.6 s, however fast they must move")
	f.IntVar(&o.maxDirect, "max-direct", 0, "keep only `N` links of each peer direct (default all)")
	f.BoolVar(&o.private, "private", false, "make every peer Private, so that all goes through the server")
	f.Float64Var(&o.cfg.Server.Room.FarFeedRate, "far-feed", 0, "have the server feed tiers 5 to 7 at `HZ`, 1 or 2 (default off)")
	f.BoolVar(&o.cfg.Server.Room.Forward, "forward", false, "have peers forward their neighbours' states to distant viewers")
	f.StringVar(&o.cfg.ServerURL, "server", "", "join the running server at `URL` (default its own)")
	f.DurationVar(&o.sim.Latency, "latency", 30*time.Millisecond, "on sim: delay one way")
	f.DurationVar(&o.sim.Jitter, "jitter", 0, "on sim: up to so much more delay for each datagram")
	f.Var((*percent)(&o.sim.Loss), "loss", "on sim: datagrams lost one way")
	f.Var((*percent)(&o.sim.Duplicate), "duplicate", "on sim: datagrams delivered twice")
	f.Var((*percent)(&o.sim.Reorder), "reorder", "on sim: datagrams held back by up to 200ms")
	f.Var((*percent)(&o.sim.HardNAT), "hard-nat", "on sim: players behind symmetric NATs, the rest port-restricted (default no NATs)")
	f.BoolVar(&o.cfg.Battle.ActAround, "act-around", false, "in the battle: send shots with ActAround in place of cues")
	f.BoolVar(&o.cfg.Battle.Target, "target", false, "in the battle: each player calls Target for its enemy")
	f.Float64Var(&o.cfg.Battle.AimNoiseDeg, "aim-noise", 0, "in the battle: the standard deviation of the aim, in `DEGREES`")
	f.BoolVar(&o.json, "json", false, "print JSON in place of a table")
	f.StringVar(&o.report, "report", "", "write a page of plots to `FILE.html`")
	f.StringVar(&o.record, "record", "", "write the measured movement to `FILE` as a trace")
	f.BoolVar(&o.watch, "watch", false, "serve a live page; at a terminal, run until Ctrl+C unless --duration is given")
	f.StringVar(&o.watchListen, "watch-listen", "127.0.0.1:0", "the live page's loopback `ADDR`")
	f.StringArrayVar(&o.atLeast, "min", nil, "fail if a figure of the JSON is below `KEY=VALUE`; may be repeated")
	f.StringArrayVar(&o.atMost, "max", nil, "fail if a figure of the JSON is above `KEY=VALUE`; may be repeated")
	f.StringVar(&o.profile, "cpu-profile", "", "write a Go CPU profile of the measured time to `FILE`")

	const noFiles = cobra.ShellCompDirectiveNoFileComp
	for flag, complete := range map[string]cobra.CompletionFunc{
		"net":       cobra.FixedCompletions([]string{"loopback", "sim"}, noFiles),
		"policy":    cobra.FixedCompletions([]string{"adaptive", "ladder", "uniform"}, noFiles),
		"predictor": cobra.FixedCompletions([]string{"auto", "linear", "hold"}, noFiles),
		"scenario":  cobra.FixedCompletions(scenario.Names(), cobra.ShellCompDirectiveDefault),
		"min":       completeFigures,
		"max":       completeFigures,
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // fails only for a flag that is not above
	}
	return cmd
}

// configure turns the flags into a configuration, and finds those that contradict.
func (o *swarmOptions) configure(cmd *cobra.Command) (err error) {
	given := cmd.Flags().Changed
	if given("players") {
		if o.cfg.Players = o.players; o.players < 2 {
			return fmt.Errorf("--players is %d, and it takes 2 to see each other", o.players)
		}
	}
	o.sim.NAT = given("hard-nat")
	if err := o.configureBattle(given); err != nil {
		return err
	}
	switch o.net {
	case "sim":
		o.cfg.Sim = &o.sim
	case "loopback":
		for _, flag := range []string{"latency", "jitter", "loss", "duplicate", "reorder", "hard-nat"} {
			if given(flag) {
				return fmt.Errorf("--%s needs --net sim", flag)
			}
		}
	default:
		return fmt.Errorf("--net is %q, and must be loopback or sim", o.net)
	}
	switch {
	case given("server") && o.cfg.ServerURL == "":
		return errors.New("--server is empty, and must be a join URL")
	case given("server") && o.cfg.Sim != nil:
		return errors.New("--server needs --net loopback: a simulated network cannot reach a running server")
	case given("server") && given("far-feed"):
		return errors.New("--far-feed sets the swarm's own server, and cannot go with --server")
	case o.private && given("max-direct"):
		return errors.New("--private peers have no direct links for --max-direct to limit")
	case given("server") && given("forward"):
		return errors.New("--forward sets the swarm's own server, and cannot go with --server")
	case given("trace-format") && o.cfg.Trace == "":
		return errors.New("--trace-format needs --trace")
	case given("watch-listen") && !o.watch:
		return errors.New("--watch-listen needs --watch")
	}
	if err := distinctFiles(cmd, "trace", "scenario", "report", "record", "cpu-profile"); err != nil {
		return err
	}
	o.cfg.Configure = func(_ int, cfg *peer.Config) {
		cfg.Policy, cfg.Predictor, cfg.Private = o.policy, o.predictor, cfg.Private || o.private
		cfg.QuickCorrections = o.quick
		if !cfg.Private {
			cfg.MaxDirect = o.maxDirect
		}
	}
	if o.endless = o.watch && !given("duration") && isTerminal(cmd.ErrOrStderr()); o.endless {
		o.cfg.Duration = watch.Endless
	}
	o.thresholds, err = parseThresholds(o.atLeast, o.atMost)
	return err
}

// configureBattle gives the battle its own network, as far as no flag says otherwise.
func (o *swarmOptions) configureBattle(given func(flag string) bool) error {
	if o.cfg.Scenario != battle.Name {
		for _, flag := range []string{"act-around", "target", "aim-noise"} {
			if given(flag) {
				return fmt.Errorf("--%s needs --scenario battle", flag)
			}
		}
		return nil
	}
	if given("area") {
		return fmt.Errorf("--area cannot go with --scenario battle, which has %d m² a player", battle.Area)
	}
	usual := peertest.BattleConditions()
	if o.sim.NAT = usual.NAT; !given("latency") {
		o.sim.Latency = usual.Latency
	}
	if !given("jitter") {
		o.sim.Jitter = usual.Jitter
	}
	if !given("loss") {
		o.sim.Loss = usual.Loss
	}
	return nil
}

// percent is a flag given from 0 to 100 and kept from 0 to 1.
type percent float64

func (p *percent) Type() string   { return "PCT" }
func (p *percent) String() string { return fmt.Sprint(100 * float64(*p)) }

func (p *percent) Set(text string) error {
	v, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || !(v >= 0 && v <= 100) {
		return errors.New("not a percentage from 0 to 100")
	}
	*p = percent(v / 100)
	return nil
}
