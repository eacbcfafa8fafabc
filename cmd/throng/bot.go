package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

const (
	botTick      = time.Second / 32
	botArenaSide = 10 // metres on a side
	botRateSpan  = 5 * time.Second
)

type botOptions struct {
	cfg      peer.Config
	duration time.Duration
	at       point
	json     bool
}

type botReport struct {
	ID        peer.ID        `json:"id"`
	Players   []botPlayer    `json:"players"`
	Transport peer.Transport `json:"transport"`
}

type botPlayer struct {
	ID    peer.ID   `json:"id"`
	Path  peer.Path `json:"path"`
	AgeS  float64   `json:"age_s"`
	GotHz float64   `json:"got_hz"`
	// Reason says why a player is not direct.
	Reason string `json:"reason,omitempty"`
}

func newBotCommand() *cobra.Command {
	var o botOptions
	cmd := &cobra.Command{
		Use:   "bot URL",
		Short: "Join a room as one real peer that walks about",
		Long: `Bot joins a room as one real peer and walks within 5 m of a point. At the end it
lists the players that it sees, with their rates over the last 5 s.`,
		Example: `  throng bot "$URL"                              until Ctrl+C
  throng bot "$URL" --duration 10s --at 50,0,0 --json`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.duration < 0 {
				return usagef("--duration is %v, and must not be negative", o.duration)
			}
			o.cfg.URL = args[0]
			report, err := o.run(cmd.Context(), cmd.ErrOrStderr())
			switch {
			case err != nil:
				return err
			case o.json:
				return printJSON(cmd.OutOrStdout(), report)
			}
			return report.print(cmd.OutOrStdout())
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.DurationVar(&o.duration, "duration", 0, "how long to stay after joining (default until Ctrl+C)")
	f.Var(&o.at, "at", "the point to walk around, in metres")
	f.BoolVar(&o.cfg.Private, "private", false, "keep this address from other players, and use the server's feed")
	f.TextVar(&o.cfg.Transport, "transport", peer.TransportAuto, "how to reach the server: `auto|udp|websocket`")
	f.IntVar(&o.cfg.MaxDirect, "max-direct", 0, "keep only `N` links direct (default all)")
	f.StringVar(&o.cfg.Listen, "listen", "", "the local UDP `ADDR` (default any, on a free port)")
	f.StringSliceVar(&o.cfg.STUN, "stun", nil, "also ask the STUN server at `HOST:PORT`")
	f.StringVar(&o.cfg.IdentityFile, "identity-file", "", "keep the player's identity in `FILE` (default a new one)")
	f.StringVar(&o.cfg.Token, "token", "", "an admission `TOKEN`, for a server that asks for one")
	f.StringVar(&o.cfg.GameVersion, "game-version", "", "the game's `VERSION`, for a server that has one")
	f.BoolVar(&o.json, "json", false, "print JSON in place of a table")
	return cmd
}

func (o *botOptions) run(ctx context.Context, log io.Writer) (*botReport, error) {
	p, err := peer.Join(ctx, o.cfg)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	fmt.Fprintln(log, "joined as", p.ID())

	yard := bots.Arena{Centre: predict.Vec3(o.at), Side: botArenaSide}
	bot := bots.NewAt(uint64(p.ID()), 0, yard, yard.Centre)
	ticker, start := time.NewTicker(botTick), time.Now()
	defer ticker.Stop()
	var (
		rates   rateLog
		players []peer.Player
		events  []peer.Event
	)
	for {
		now := time.Since(start)
		if err := p.SetState(bot.At(now, yard)); err != nil {
			return nil, cmp.Or(p.Err(), err)
		}
		events, players = p.Events(events[:0]), p.Players(players[:0])
		for _, e := range events {
			if e.Kind == peer.EventDisconnected || e.Kind == peer.EventReconnected {
				fmt.Fprintln(log, e.Kind)
			}
		}
		rates.note(now, players)
		if ctx.Err() != nil || o.duration > 0 && now >= o.duration {
			return newBotReport(p, players, &rates, now), nil
		}
		<-ticker.C
	}
}

// rateLog keeps when each shown player's states came, over the last botRateSpan.
type rateLog struct{ players map[peer.ID]*arrivals }

type arrivals struct {
	since, seen time.Duration // when it was first and last shown
	updates     uint32
	times       []time.Duration
}

func (l *rateLog) note(now time.Duration, shown []peer.Player) {
	if l.players == nil {
		l.players = map[peer.ID]*arrivals{}
	}
	for _, p := range shown {
		a := l.players[p.ID]
		if a == nil || p.Updates < a.updates {
			a = &arrivals{since: now, updates: p.Updates}
			l.players[p.ID] = a
		}
		for a.seen = now; a.updates < p.Updates; a.updates++ {
			a.times = append(a.times, now)
		}
		for len(a.times) > 0 && now-a.times[0] >= botRateSpan {
			a.times = a.times[1:]
		}
	}
	maps.DeleteFunc(l.players, func(_ peer.ID, a *arrivals) bool { return a.seen != now })
}

// hz is over the last botRateSpan, or as much of it as the player was shown.
func (l *rateLog) hz(now time.Duration, id peer.ID) float64 {
	a := l.players[id]
	return float64(len(a.times)) / max(min(now-a.since, botRateSpan), botTick).Seconds()
}

func newBotReport(p *peer.Peer, players []peer.Player, rates *rateLog, now time.Duration) *botReport {
	r := &botReport{ID: p.ID(), Transport: p.Stats().Transport, Players: []botPlayer{}}
	for _, other := range players {
		row := botPlayer{ID: other.ID, Path: other.Path, AgeS: other.Age.Seconds(), GotHz: rates.hz(now, other.ID)}
		if link, ok := p.Link(other.ID); ok && other.Path != peer.PathDirect {
			row.Reason = link.Reason.String()
		}
		r.Players = append(r.Players, row)
	}
	slices.SortFunc(r.Players, func(a, b botPlayer) int { return cmp.Compare(a.ID, b.ID) })
	return r
}

func (r *botReport) print(w io.Writer) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%v sees %d\n", r.ID, len(r.Players))
	if len(r.Players) > 0 {
		fmt.Fprintf(&b, "%-16s  %6s  %6s  path\n", "player", "age s", "got Hz")
	}
	for _, p := range r.Players {
		fmt.Fprintf(&b, "%v  %6.2f  %6.2f  %s\n", p.ID, p.AgeS, p.GotHz, strings.TrimSuffix(p.Path.String()+": "+p.Reason, ": "))
	}
	_, err := b.WriteTo(w)
	return err
}

// point is a flag of three coordinates.
type point predict.Vec3

func (p *point) Type() string   { return "X,Y,Z" }
func (p *point) String() string { return fmt.Sprintf("%g,%g,%g", p.X, p.Y, p.Z) }

func (p *point) Set(text string) error {
	const limit = predict.MaxCoordinate - botArenaSide/2
	parts := strings.Split(text, ",")
	if len(parts) != 3 {
		return errors.New("it takes three numbers, such as 10,0,1.5")
	}
	for i, coordinate := range []*float64{&p.X, &p.Y, &p.Z} {
		v, err := strconv.ParseFloat(strings.TrimSpace(parts[i]), 64)
		if err != nil || !(v >= -limit && v <= limit) {
			return fmt.Errorf("%q is not a number within ±%d", parts[i], limit)
		}
		*coordinate = v
	}
	return nil
}
