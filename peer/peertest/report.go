package peertest

import "github.com/throngnet/throng/internal/lab/live"

// Report is what a swarm saw in the measured time. Traffic is counted at each
// socket, with IP and UDP headers, and errors are against true positions. Its
// JSON is that of "throng swarm --json".
type Report struct {
	Scenario string `json:"scenario"`
	// Net is "loopback" or "sim".
	Net     string  `json:"net"`
	Seed    uint64  `json:"seed"`
	Players int     `json:"players"`
	Seconds float64 `json:"seconds"`
	// Interrupted says that the run was stopped, or failed, before its time was up.
	Interrupted bool     `json:"interrupted"`
	Settings    Settings `json:"settings"`
	// Warnings is all that [Config.Warn] was told.
	Warnings []string `json:"warnings"`

	// Visible is how many others a peer shows.
	Visible struct {
		Min  int     `json:"min"`
		Mean float64 `json:"mean"`
		Max  int     `json:"max"`
	} `json:"visible"`
	// Recall is the share of each peer's true 510 nearest that it shows.
	Recall float64 `json:"recall"`
	// DirectShare is the share of shown players on the direct path.
	DirectShare float64 `json:"direct_share"`

	// Upload's maxima are the worst sliding second of the worst peer, from its
	// first datagram on.
	Upload struct {
		MaxPPS   int     `json:"max_pps"`
		MaxKbps  float64 `json:"max_kbps"`
		MeanPPS  float64 `json:"mean_pps"`
		MeanKbps float64 `json:"mean_kbps"`
	} `json:"upload"`
	// Download's maximum is the worst peer's mean.
	Download struct {
		MeanKbps float64 `json:"mean_kbps"`
		MaxKbps  float64 `json:"max_kbps"`
	} `json:"download"`
	// Server is what the server sends.
	Server struct {
		KbpsPerPlayer float64 `json:"kbps_per_player"`
	} `json:"server"`

	// Tiers has one entry for each tier, fastest first.
	Tiers []TierReport `json:"tiers"`
	// ErrorDeg is atan(error / max(true distance, 2 m)), over the players truly
	// within 60° of the viewer's yaw.
	ErrorDeg Spread `json:"error_deg"`
	// ErrorByDistance splits the errors of those players by their true distance.
	ErrorByDistance []DistanceReport `json:"error_by_distance"`
	// AgeS is the age in seconds of the newest state of each shown player.
	AgeS Spread `json:"age_s"`

	// Smoothness compares drawn with true movement at 60 frames a second, over
	// the same players as ErrorDeg. Speeds are in m/s and accelerations in m/s².
	Smoothness struct {
		DrawnSpeed        Spread `json:"drawn_speed"`
		TrueSpeed         Spread `json:"true_speed"`
		DrawnAcceleration Spread `json:"drawn_acceleration"`
		TrueAcceleration  Spread `json:"true_acceleration"`
		// SlipDeg is the angle by which a frame's drawn step differs from the true one.
		SlipDeg Spread `json:"slip_deg"`
	} `json:"smoothness"`

	// HandOff is about players entering and leaving views.
	HandOff struct {
		// EnteredPerS is how many enter one peer's view in a second.
		EnteredPerS float64 `json:"entered_per_s"`
		// Flickers counts each time that a player entered, or left, one view twice in 5 s.
		Flickers int `json:"flickers"`
	} `json:"hand_off"`

	// Targets is filled where the scenario has targets.
	Targets struct {
		// Viewers had a target, and got it at these rates.
		Viewers int     `json:"viewers"`
		MinHz   float64 `json:"min_hz"`
		MeanHz  float64 `json:"mean_hz"`
		// AcquireS runs from choosing a target to the first of its states at 16 Hz.
		AcquireS Waits `json:"acquire_s"`
	} `json:"targets,omitzero"`

	// Churn is filled where players join, go or teleport during the run.
	Churn struct {
		// Nearest30S and PoolS run from joining or teleporting to showing the
		// nearest 30, and a full pool with a recall of 0.95.
		Nearest30S Waits `json:"nearest_30_s"`
		PoolS      Waits `json:"pool_s"`
		// LeaveS and CrashS run until the player is gone from every screen.
		LeaveS Waits `json:"leave_s"`
		CrashS Waits `json:"crash_s"`
	} `json:"churn,omitzero"`

	// Hits, for 10, 50 and 150 m, and Battle are filled in the scenario "battle".
	Hits   []HitReport  `json:"hits,omitzero"`
	Battle BattleReport `json:"battle,omitzero"`

	// CPUCores is the process's CPU time over wall time.
	CPUCores float64 `json:"cpu_cores"`
	// KeptUp is false if the machine could not hold real time. On a simulated
	// network that spoils no other figure.
	KeptUp bool `json:"kept_up"`
	// WallSeconds is the real time that the measured time took. It is left out
	// of the JSON, so that one seed gives one document.
	WallSeconds float64 `json:"-"`

	// Unmeasured lists the JSON keys, such as "tiers[7].got_hz", of the figures for
	// which there was nothing to measure. Those figures are zero, and should be ignored.
	Unmeasured []string `json:"unmeasured"`

	timeline []live.Second
	trails   []trail
	side     float64
	budget   float64 // kbit/s
}

// Spread sums up a distribution. Its quantiles err upward, by at most 0.4%.
type Spread struct {
	Mean float64 `json:"mean"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
}

// Waits sums up how many seconds something took.
type Waits struct {
	Count int     `json:"count"`
	Mean  float64 `json:"mean"`
	// Max includes the waits that were cut short, as far as they had come.
	Max        float64 `json:"max"`
	Unfinished int     `json:"unfinished"`
}

// TierReport is per viewer and shown player, while it is in that viewer's tier. A tier
// with under 0.05 players on average counts as empty: only its Players and WantHz are
// set.
type TierReport struct {
	WantHz float64 `json:"want_hz"`
	// GotHz counts only states newer than the last.
	GotHz float64 `json:"got_hz"`
	// Players is how many a viewer has in the tier, on average.
	Players float64 `json:"players"`
	// ErrorM is the mean distance from the drawn position to the true one.
	ErrorM      float64 `json:"error_m"`
	DirectShare float64 `json:"direct_share"`
}

// DistanceReport is the mean error of the players at some distance.
type DistanceReport struct {
	FromM float64 `json:"from_m"`
	ToM   float64 `json:"to_m"`
	// Share is their part of all the players in view.
	Share    float64 `json:"share"`
	ErrorM   float64 `json:"error_m"`
	ErrorDeg float64 `json:"error_deg"`
}
