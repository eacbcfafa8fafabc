package peer

import (
	"errors"
	"math"
	"slices"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/peer/internal/attention"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// Camera is where a player looks from, when that is not its own head.
type Camera struct {
	Pos predict.Vec3
	// Dir is where it looks, at any length. Zero is all round, as from above.
	Dir predict.Vec3
	// FOV is the full angle of view in radians. Zero means 120°.
	FOV float64
}

// Target names the players that this one attends to most, such as a lock-on,
// in place of any named before. A target must be in view to begin with; it then
// stays in view and comes at 16 Hz, however far it goes.
// No IDs clears the targets; only the first [MaxTargets] count.
// There is no need to target whom the player merely aims at.
func (p *Peer) Target(ids ...ID) {
	e := p.lock()
	defer p.unlock()
	if ids = ids[:min(len(ids), MaxTargets)]; !slices.Equal(ids, e.reporter.view.Targets) {
		e.reporter.view.Targets = append(e.reporter.view.Targets[:0], ids...)
		e.ranking.SetTargets(ids)
		e.viewChanged()
	}
}

// SetWeight makes a player, such as a squad mate, rank as if it were so many
// times nearer: from 0.001 to 1,000. It holds, in view or not, until it is set
// back to 1.
func (p *Peer) SetWeight(id ID, weight float64) error {
	e := p.lock()
	defer p.unlock()
	if err := within(weight, 0.001, 1000); err != nil {
		return invalidf("weight", err)
	}
	if !e.ranking.SetWeight(id, float32(weight)) {
		return invalidf("weight", atMost(attention.MaxWeights+1, attention.MaxWeights, "weighted players"))
	}
	return e.usable()
}

// SetCamera has players chosen and ranked from a camera instead of from the
// player's own state. Call it whenever the camera moves.
func (p *Peer) SetCamera(cam Camera) error {
	e := p.lock()
	defer p.unlock()
	at, err := game.Standard(e.cfg.Space, &predict.State{Pos: cam.Pos})
	if err != nil {
		return invalidf("Camera", err)
	}
	dir := e.cfg.Space.ToVec(cam.Dir)
	if length := dir.Len(); math.IsNaN(length) || math.IsInf(length, 0) {
		return invalidf("Camera.Dir", errors.New("it is not finite"))
	}
	if err := within(cam.FOV, 0, 2*math.Pi); err != nil {
		return invalidf("Camera.FOV, in radians", err)
	}
	// A cut to another place should not wait for the next report.
	if at.Pos.Sub(e.avatar.Viewpoint()).Len() > cameraCut {
		e.uplink.ExpediteReport()
		e.ranking.Expedite()
	}
	e.avatar.SetCamera(tiers.View{Pos: at.Pos, Dir: dir, FOV: cam.FOV})
	return e.usable()
}

// cameraCut is a move, in metres, that no camera makes in one frame.
const cameraCut = 20

// ClearCamera goes back to looking from the player's own state.
func (p *Peer) ClearCamera() {
	e := p.lock()
	defer p.unlock()
	if e.avatar.ClearCamera() {
		e.uplink.ExpediteReport()
	}
}

// SetAimRange says how far along the line of sight the game's own ray first meets a wall,
// so that players behind it do not count as aimed at. Call it whenever that changes.
// Zero, the default, is a ray with no end.
func (p *Peer) SetAimRange(distance float64) error {
	e := p.lock()
	defer p.unlock()
	if err := checkLength(distance); err != nil {
		return invalidf("aim range", err)
	}
	e.ranking.SetAimRange(e.cfg.Space.ToMetres(distance))
	return e.usable()
}

// SetViewRadius changes [Config.ViewRadius].
func (p *Peer) SetViewRadius(radius float64) error {
	e := p.lock()
	defer p.unlock()
	return e.setLength(&e.reporter.view.Radius, "view radius", radius)
}

// SetSize changes [Config.Size].
func (p *Peer) SetSize(radius float64) error {
	e := p.lock()
	defer p.unlock()
	return e.setLength(&e.reporter.view.Size, "size", radius)
}

// SetQuickCorrections changes [Config.QuickCorrections].
func (p *Peer) SetQuickCorrections(quick bool) {
	e := p.lock()
	defer p.unlock()
	e.view.SetQuick(quick)
}

// SetSpectator makes the player a camera that sees and is not seen, or brings
// it back under the same ID. A spectator moves by SetCamera or by SetState.
func (p *Peer) SetSpectator(spectator bool) {
	e := p.lock()
	defer p.unlock()
	if e.reporter.view.Spectator != spectator {
		e.reporter.view.Spectator = spectator
		e.avatar.SetSpectator(spectator)
		e.uplink.ExpediteReport()
		e.viewChanged()
	}
}

func (e *engine) setLength(metres *float64, what string, length float64) error {
	if err := checkLength(length); err != nil {
		return invalidf(what, err)
	}
	if m := e.cfg.Space.ToMetres(length); m != *metres {
		*metres, e.reporter.viewUntold = m, true // These may change every frame, so they wait for the next packet.
	}
	return e.usable()
}

// viewChanged tells the ranking and the server at once.
func (e *engine) viewChanged() {
	e.reporter.viewUntold = true
	e.uplink.Expedite()
	e.ranking.Expedite()
	e.wake()
}
