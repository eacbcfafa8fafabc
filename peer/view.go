package peer

import (
	"errors"
	"math"
	"slices"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

// maxWeights bounds the weights that a game can set and forget.
const maxWeights = 4096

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
	c := p.lock()
	defer p.unlock()
	ids = ids[:min(len(ids), MaxTargets)]
	view := &c.ranking.view
	if slices.Equal(ids, view.Targets) {
		return
	}
	c.markTargets(false)
	view.Targets = append(view.Targets[:0], ids...)
	c.markTargets(true)
	c.viewChanged()
}

func (c *core) markTargets(target bool) {
	for _, id := range c.ranking.view.Targets {
		if i, ok := c.inView(id); ok {
			c.subjects[i].Target = target
		}
	}
}

// SetWeight makes a player, such as a squad mate, rank as if it were so many
// times nearer: from 0.001 to 1,000. It holds, in view or not, until it is set
// back to 1.
func (p *Peer) SetWeight(id ID, weight float64) error {
	c := p.lock()
	defer p.unlock()
	if err := within(weight, 0.001, 1000); err != nil {
		return invalidf("weight", err)
	}
	weights := c.ranking.weights
	if _, known := weights[id]; weight == 1 {
		delete(weights, id)
	} else if !known && len(weights) == maxWeights {
		return invalidf("weight", atMost(maxWeights+1, maxWeights, "weighted players"))
	} else {
		weights[id] = float32(weight)
	}
	if i, ok := c.inView(id); ok {
		c.subjects[i].Weight = float32(weight)
	}
	return c.usable()
}

// SetCamera has players chosen and ranked from a camera instead of from the
// player's own state. Call it whenever the camera moves.
func (p *Peer) SetCamera(cam Camera) error {
	c := p.lock()
	defer p.unlock()
	at, err := game.Standard(c.cfg.Space, &predict.State{Pos: cam.Pos})
	if err != nil {
		return invalidf("Camera", err)
	}
	dir := c.cfg.Space.ToVec(cam.Dir)
	if length := dir.Len(); math.IsNaN(length) || math.IsInf(length, 0) {
		return invalidf("Camera.Dir", errors.New("it is not finite"))
	}
	if err := within(cam.FOV, 0, 2*math.Pi); err != nil {
		return invalidf("Camera.FOV, in radians", err)
	}
	// A cut to another place should not wait for the next report.
	if at.Pos.Sub(c.viewpoint()).Len() > cameraCut {
		c.reports.hurry()
		c.ranking.hurry()
	}
	c.ranking.camera, c.ranking.hasCamera = Camera{Pos: at.Pos, Dir: dir, FOV: cam.FOV}, true
	return c.usable()
}

// cameraCut is a move, in metres, that no camera makes in one frame.
const cameraCut = 20

// ClearCamera goes back to looking from the player's own state.
func (p *Peer) ClearCamera() {
	c := p.lock()
	defer p.unlock()
	if c.ranking.hasCamera {
		c.ranking.hasCamera = false
		c.reports.hurry()
	}
}

// viewpoint is where the player looks from.
func (c *core) viewpoint() predict.Vec3 {
	if c.ranking.hasCamera {
		return c.ranking.camera.Pos
	}
	return c.self.state.Pos
}

// SetViewRadius changes [Config.ViewRadius].
func (p *Peer) SetViewRadius(radius float64) error {
	c := p.lock()
	defer p.unlock()
	return c.setLength(&c.ranking.view.Radius, "view radius", radius)
}

// SetSize changes [Config.Size].
func (p *Peer) SetSize(radius float64) error {
	c := p.lock()
	defer p.unlock()
	return c.setLength(&c.ranking.view.Size, "size", radius)
}

func (c *core) setLength(metres *float64, what string, length float64) error {
	if err := checkLength(length); err != nil {
		return invalidf(what, err)
	}
	if m := c.cfg.Space.ToMetres(length); m != *metres {
		// These may change every frame, so they wait for the next packet.
		*metres, c.ranking.viewDirty = m, true
	}
	return c.usable()
}

// SetSpectator makes the player a camera that sees and is not seen, or brings
// it back under the same ID. A spectator moves by SetCamera or by SetState.
func (p *Peer) SetSpectator(spectator bool) {
	c := p.lock()
	defer p.unlock()
	if c.ranking.view.Spectator != spectator {
		c.ranking.view.Spectator = spectator
		c.reports.hurry()
		c.viewChanged()
	}
}

// viewChanged tells the ranking and the server at once.
func (c *core) viewChanged() {
	c.ranking.viewDirty, c.uplink.urgent = true, true
	c.ranking.hurry()
	c.wake()
}
