import { DIM, HALF_VIEW, TIER_COLOURS, begin, circle, fill, line, stroke, text } from "./canvas.js";

/** @import { Pen } from "./canvas.js" */
/** @import { Frame, Point, View } from "./frame.js" */

// Camera maps metres to pixels, and glides to where it is sent.
export class Camera {
  x = 0; y = 0; zoom = 1;
  w = 0; h = 0; scale = 1;
  goal = { x: 0, y: 0, zoom: 1 };

  /** @type {(w: number, h: number, side: number, seconds: number) => void} */
  aim(w, h, side, seconds) {
    const k = 1 - Math.exp(-8 * seconds);
    for (const key of /** @type {const} */ (["x", "y", "zoom"])) this[key] += (this.goal[key] - this[key]) * k;
    Object.assign(this, { w, h, scale: this.zoom * 0.92 * Math.min(w, h) / side });
  }

  /** @param {{x: number}} p */
  px(p) { return this.w / 2 + (p.x - this.x) * this.scale; }
  /** @param {{y: number}} p */
  py(p) { return this.h / 2 - (p.y - this.y) * this.scale; }

  /**
   * pick returns the seat nearest to a pixel, or -1 if none is close.
   * @type {(scene: Frame, x: number, y: number) => number}
   */
  pick(scene, x, y) {
    let seat = -1, best = 16;
    /** @type {(p: Point, seat: number) => void} */
    const consider = (p, i) => {
      const d = Math.hypot(this.px(p) - x, this.py(p) - y);
      if (d < best && i >= 0) [seat, best] = [i, d];
    };
    scene.truth.forEach(consider);
    for (const o of scene.shown) consider(o, o.seat);
    return seat;
  }
}

/** @type {(canvas: HTMLCanvasElement, camera: Camera, scene: Frame, hovered: number, seconds: number) => void} */
export function drawMap(canvas, camera, scene, hovered, seconds) {
  const { g, w, h } = begin(canvas);
  camera.aim(w, h, scene.side, seconds);
  drawGround(g, camera, scene.side);
  const size = Math.min(Math.max(0.62 * camera.scale, 2), 5);
  if (scene.view) drawView(g, camera, scene, scene.view, size);
  else fill(g, "#7cc4ff", () => scene.truth.forEach(p => arrow(g, camera.px(p), camera.py(p), p.yaw, 1.9 * size)));
  const p = scene.truth[hovered];
  if (p) stroke(g, "#fff", 1.5, () => circle(g, camera.px(p), camera.py(p), size + 7));
}

/** @type {(g: Pen, c: Camera, side: number) => void} */
function drawGround(g, c, side) {
  const half = side / 2, left = c.px({ x: -half }), top = c.py({ y: half }), span = side * c.scale;
  const unit = 10 ** Math.floor(Math.log10(70 / c.scale));
  const step = unit * ([1, 2, 5].find(k => k * unit * c.scale >= 70) ?? 10);
  g.fillStyle = "#0d121b";
  g.fillRect(left, top, span, span);
  const reach = Math.max(c.w, c.h) / c.scale;
  /** @type {(centre: number, draw: (at: number) => void) => void} */
  const rules = (centre, draw) => {
    const last = Math.min(half, centre + reach);
    for (let v = Math.ceil(Math.max(-half, centre - reach) / step) * step; v <= last; v += step) draw(v);
  };
  stroke(g, "#161e2b", 1, () => {
    rules(c.x, x => line(g, c.px({ x }), top, c.px({ x }), top + span));
    rules(c.y, y => line(g, left, c.py({ y }), left + span, c.py({ y })));
  });
  stroke(g, "#2b3850", 1.5, () => g.rect(left, top, span, span));
  stroke(g, DIM, 1.5, () => line(g, 16, c.h - 14, 16 + step * c.scale, c.h - 14));
  text(g, `${+step.toPrecision(1)} m`, 16, c.h - 20);
}

/** @type {(g: Pen, x: number, y: number, yaw: number, r: number) => void} */
function arrow(g, x, y, yaw, r) {
  g.moveTo(x + r * Math.cos(yaw), y - r * Math.sin(yaw));
  for (const [turn, length] of [[2.5, 1], [Math.PI, 0.4], [-2.5, 1], [0, 1]]) {
    g.lineTo(x + length * r * Math.cos(yaw + turn), y - length * r * Math.sin(yaw + turn));
  }
}

/** @type {(g: Pen, x: number, y: number, r: number) => void} */
function diamond(g, x, y, r) {
  g.moveTo(x + r, y);
  for (const [dx, dy] of [[0, r], [-r, 0], [0, -r], [r, 0], [0, r]]) g.lineTo(x + dx, y + dy);
}

/** @type {(g: Pen, c: Camera, scene: Frame, view: View, size: number) => void} */
function drawView(g, c, scene, view, size) {
  const me = scene.truth[view.seat], x = c.px(me), y = c.py(me);
  const reach = 0.62 * Math.max(c.w, c.h), glow = g.createRadialGradient(x, y, 0, x, y, reach);
  glow.addColorStop(0, "#cfe3ff2e");
  glow.addColorStop(1, "#cfe3ff00");
  fill(g, glow, () => {
    g.moveTo(x, y);
    g.arc(x, y, reach, -me.yaw - HALF_VIEW, -me.yaw + HALF_VIEW);
  });
  fill(g, DIM, () => scene.truth.forEach(p => g.rect(c.px(p) - 1.2, c.py(p) - 1.2, 2.4, 2.4)));

  for (let tier = TIER_COLOURS.length - 1; tier >= 0; tier--) {
    const colour = TIER_COLOURS[tier], others = scene.shown.filter(o => o.tier === tier), r = size * (1.45 - tier / 11);
    stroke(g, colour + "70", 1, () => {
      for (const o of others) {
        const truth = scene.truth[o.seat];
        if (truth) line(g, c.px(o), c.py(o), c.px(truth), c.py(truth));
      }
    });
    fill(g, colour, () => others.forEach(o => o.direct && circle(g, c.px(o), c.py(o), r)));
    stroke(g, colour, 1.5, () => others.forEach(o => o.direct || diamond(g, c.px(o), c.py(o), r + 0.5)));
  }

  const target = view.target >= 0 && scene.shown.find(o => o.seat === view.target);
  if (target) {
    const tx = c.px(target), ty = c.py(target), r = size + 8;
    stroke(g, TIER_COLOURS[0], 1.5, () => {
      circle(g, tx, ty, r);
      for (const [dx, dy] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) line(g, tx + dx * (r - 3), ty + dy * (r - 3), tx + dx * (r + 5), ty + dy * (r + 5));
    });
    g.setLineDash([3, 6]);
    stroke(g, TIER_COLOURS[0] + "90", 1, () => line(g, x, y, tx, ty));
    g.setLineDash([]);
  }
  fill(g, "#fff", () => arrow(g, x, y, me.yaw, 2 * size + 4));
}
