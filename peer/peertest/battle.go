package peertest

import (
	"fmt"
	"math"
	"time"

	"github.com/throngnet/throng/internal/lab/battle"
	"github.com/throngnet/throng/predict"
)

// BattleConfig varies the scenario "battle". The zero value is the standard one.
type BattleConfig struct {
	// ActAround sends the shots with [peer.Peer.ActAround], in place of cues.
	ActAround bool `json:"act_around"`
	// Target has each player name its enemy with [peer.Peer.Target].
	Target bool `json:"target"`
	// AimNoiseDeg is the standard deviation of the yaw and the pitch with which a
	// player looks at its enemy, in degrees.
	AimNoiseDeg float64 `json:"aim_noise_deg"`
}

// BattleConditions is the network on which the battle's figures are measured.
func BattleConditions() Conditions {
	return Conditions{Latency: 30 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01, NAT: true}
}

// HitReport says how the server judged the shots that hit a living enemy on the
// shooter's screen, at one range.
type HitReport struct {
	// RangeM is the distance at which the shooters looked for enemies, and Claims is how
	// many hits they claimed.
	RangeM float64 `json:"range_m"`
	Claims int     `json:"claims"`
	// Accepted is the share that the server accepts with no tolerance.
	Accepted float64 `json:"accepted"`
	// Tolerated is the share that it would accept with the tolerance that
	// [rendezvous.Player.SeenBy] gives, and ToleranceM the mean of that tolerance.
	Tolerated  float64 `json:"tolerated"`
	ToleranceM float64 `json:"tolerance_m"`
}

// BattleReport is the battle's figures besides its hits.
type BattleReport struct {
	Shots int `json:"shots"`
	// NearShotsHeard is the share of shots that a listener within 30 m gets within
	// the path's delay and 100 ms. BurstsHeard is the share of bursts of which a
	// listener within 100 m learns within 1.5 s.
	NearShotsHeard float64 `json:"near_shots_heard"`
	BurstsHeard    float64 `json:"bursts_heard"`
	// TruckErrorM is how far from the truth the trucks within 100 m are drawn, and
	// SeatErrorM how far their passengers are drawn from their seats.
	TruckErrorM Spread `json:"truck_error_m"`
	SeatErrorM  Spread `json:"seat_error_m"`
	// RespawnS runs from the server's Teleport to each other screen, and stops at 3 s.
	Respawns int    `json:"respawns"`
	RespawnS Spread `json:"respawn_s"`
	// PutBack counts the moves that the server refused, and Reported the reports of
	// misbehaviour by peers and by the server. Every player is honest.
	PutBack  int `json:"put_back"`
	Reported int `json:"reported"`
}

const maxAimNoiseDeg = 45

func (c *Config) validateBattle() error {
	switch noise := c.Battle.AimNoiseDeg; {
	case c.Scenario != battle.Name && c.Battle != BattleConfig{}:
		return invalid("the battle's settings need the scenario %q", battle.Name)
	case c.Scenario != battle.Name:
		return nil
	case !(noise >= 0 && noise <= maxAimNoiseDeg):
		return invalid("aim noise is %v, and must be from 0 to %d degrees", noise, maxAimNoiseDeg)
	case c.ServerURL != "":
		return invalid("the battle has its referee in its own server, and cannot join a running one")
	case c.Trace != "":
		return invalid("the battle has its own movement, and cannot replay a trace")
	case c.Frame != nil || c.Server.Space != predict.Space{}:
		return invalid("the battle is a game of its own, and takes no Frame or Space")
	}
	return nil
}

// newBattle returns the game, and sets up c for it.
func newBattle(c *Config) *battle.Battle {
	cfg := battle.Config{
		Seed: c.Seed, Players: c.Players,
		ActAround: c.Battle.ActAround, Target: c.Battle.Target, AimNoise: c.Battle.AimNoiseDeg * math.Pi / 180,
	}
	if c.Sim != nil {
		cfg.Delay = c.Sim.Latency + c.Sim.Jitter/2
	}
	b := battle.New(cfg)
	b.ConfigureServer(&c.Server)
	c.Area = battle.Area
	return b
}

// playBattle is one player's tick in the battle.
func (s *swarm) playBattle(st *seat) error {
	now, p := s.net.now(), st.player
	respawned, err := s.battle.Play(st.index, now)
	if s.truthAt = -time.Hour; respawned {
		s.jumped(st, now)
	}
	if err == nil && s.record != nil && s.measuring {
		s.recordState(now, p.id, s.trueState(st, now))
	}
	return err
}

func (r *Report) addBattle(b *battle.Results) {
	for i, hits := range b.Hits {
		r.Hits = append(r.Hits, HitReport{
			RangeM: battle.Ranges[i], Claims: int(hits.Accepted.N), Accepted: hits.Accepted.Value(),
			Tolerated: hits.Tolerated.Value(), ToleranceM: hits.Tolerance.Value(),
		})
		r.needs(hits.Accepted.N > 0, fmt.Sprintf("hits[%d]", i), "accepted", "tolerated", "tolerance_m")
	}
	r.needs(b.NearShots.N > 0, "battle", "near_shots_heard")
	r.needs(b.Bursts.N > 0, "battle", "bursts_heard")
	r.Battle = BattleReport{
		Shots: b.Shots, NearShotsHeard: b.NearShots.Value(), BurstsHeard: b.Bursts.Value(),
		TruckErrorM: r.spread("battle.truck_error_m", &b.TruckError), SeatErrorM: r.spread("battle.seat_error_m", &b.SeatError),
		Respawns: b.Respawns, RespawnS: r.spread("battle.respawn_s", &b.RespawnDelay), PutBack: b.PutBack, Reported: b.Reported,
	}
}

func (r *Report) battleFindings(add func(name, format string, args ...any)) {
	if len(r.Hits) == 0 {
		return
	}
	for i, h := range r.Hits {
		of := r.known(fmt.Sprintf("hits[%d].accepted", i))
		add("hits", "%.1f%% of %d accepted at %g m; %.1f%% with a mean tolerance of %.2f m", of(100*h.Accepted), h.Claims, h.RangeM, of(100*h.Tolerated), of(h.ToleranceM))
	}
	b, respawn := &r.Battle, r.known("battle.respawn_s.mean")
	add("shots", "%d; %.1f%% heard in time within 30 m, and %.1f%% of bursts within 100 m",
		b.Shots, r.known("battle.near_shots_heard")(100*b.NearShotsHeard), r.known("battle.bursts_heard")(100*b.BurstsHeard))
	add("trucks", "p95 %.2f m off within 100 m, and passengers %.2f m from their seats",
		r.known("battle.truck_error_m.p95")(b.TruckErrorM.P95), r.known("battle.seat_error_m.p95")(b.SeatErrorM.P95))
	add("respawns", "%d, on screen in %.3f s; p95 %.3f s", b.Respawns, respawn(b.RespawnS.Mean), respawn(b.RespawnS.P95))
	add("wronged", "%d put back, %d reported", b.PutBack, b.Reported)
}
