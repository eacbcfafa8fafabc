// Draws scenes on a canvas, in metres.
import { TAU, colourOf, colours, emblems, shapes } from "./art.js";
import { Marks } from "./marks.js";
import { drawMinimap } from "./minimap.js";
import { Pen } from "./pen.js";

/** @import { Body, Level, Point, Scene } from "./messages.js" */

// The screen shows the same area at any size: a square of this side, in metres, or of
// the larger one in a crowd.
const NEAR_VIEW = 35, CROWD_VIEW = 54;
/** @type {[colour: string, grow: number][]} */
const WALL_LAYERS = [["#4d6bff18", 0.7], ["#5b78f0", 0], ["#17214a", -0.18]];
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export class View {
  /** @type {Level | undefined} */
  level;
  /** @type {Scene | undefined} */
  scene;
  showLinks = false;
  camera = { X: 0, Y: 0, halfWidth: 0, halfHeight: 0 };
  scale = 1;
  #side = CROWD_VIEW;
  #sceneAt = 0;
  #drawnAt = 0;
  #shake = 0;
  #marks = new Marks();
  /** @type {Map<string, {health: number, bornAt: number, hurtAt: number}>} */
  #seen = new Map();
  #pen;
  #map;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {HTMLCanvasElement} map
   */
  constructor(canvas, map) {
    this.#pen = new Pen(canvas);
    this.#map = map;
  }

  /** @param {Point} point */
  toScreen({ X, Y }) {
    return { x: innerWidth / 2 + (X - this.camera.X) * this.scale, y: innerHeight / 2 + (Y - this.camera.Y) * this.scale };
  }

  /** @param {Scene} scene */
  take(scene) {
    const now = performance.now(), me = scene.Bodies[0], seen = new Map();
    for (const b of scene.Bodies) {
      const memory = this.#seen.get(b.ID) ?? { health: b.Health, bornAt: now, hurtAt: -Infinity };
      if (b.Health < memory.health) {
        memory.hurtAt = now;
        if (b === me) this.#shake = 0.35;
      }
      memory.health = b.Health;
      seen.set(b.ID, memory);
    }
    [this.scene, this.#sceneAt, this.#seen] = [scene, now, seen];
    for (const e of document.hidden ? [] : scene.Effects ?? []) {
      if (!this.#onScreen(e, 20)) continue;
      this.#marks.add(e, me);
      if (e.Type === "shot" && e.By === me.ID && e.Kind !== "Blaster") this.#shake = Math.max(this.#shake, 0.15);
      if (e.Kind === "boss") this.#shake = 0.9;
    }
  }

  /** Labels shrink with the view, but stay legible. */
  get #textSize() {
    return Math.max(0.46, 11 / this.scale);
  }

  /** @type {(point: Point, margin: number) => boolean} */
  #onScreen({ X, Y }, margin) {
    return Math.abs(X - this.camera.X) < this.camera.halfWidth + margin && Math.abs(Y - this.camera.Y) < this.camera.halfHeight + margin;
  }

  /** @param {number} now */
  draw(now) {
    const c = this.#pen.c, ratio = Math.min(devicePixelRatio, 2), dt = Math.min((now - this.#drawnAt) / 1000, 0.1);
    const width = Math.round(innerWidth * ratio), height = Math.round(innerHeight * ratio);
    if (c.canvas.width !== width || c.canvas.height !== height) Object.assign(c.canvas, { width, height });
    this.#drawnAt = now;
    c.resetTransform();
    c.fillStyle = "#05070f";
    c.fillRect(0, 0, width, height);
    if (!this.level) return;

    // Scenes and the display tick apart, so carry each body over the gap.
    const lead = Math.min(Math.max(now - this.#sceneAt, 0) / 1000, 0.05);
    const bodies = (this.scene?.Bodies ?? []).map((b) => ({ ...b, X: b.X + b.VX * lead, Y: b.Y + b.VY * lead }));
    const me = bodies[0];
    this.#follow(this.level, me, dt);
    const jolt = () => (calm.matches ? 0 : (Math.random() - 0.5) * this.#shake), k = this.scale * ratio;
    c.setTransform(k, 0, 0, k, width / 2 - (this.camera.X + jolt()) * k, height / 2 - (this.camera.Y + jolt()) * k);
    c.lineCap = c.lineJoin = "round";
    c.textAlign = "center";

    this.#drawLevel(this.level, now);
    if (!this.scene) return;
    const shown = bodies.filter((b) => (b.Kind !== "player" || b.Health > 0) && this.#onScreen(b, 3 * b.Radius + 1)).reverse();
    if (this.showLinks) for (const b of shown) if (b.Path) this.#drawLink(me, b);
    for (const b of shown) this.#drawBody(b, colourOf(b, me), now);
    this.#marks.draw(this.#pen, dt);
    for (const b of shown) this.#drawLabel(b, colourOf(b, me));
    drawMinimap(this.#map, this.level, this.scene, this.camera);
  }

  /** @type {(level: Level, me: Body | undefined, dt: number) => void} */
  #follow(level, me, dt) {
    const { camera } = this, ease = 1 - Math.exp(-8 * dt);
    const side = this.scene ? Math.min(NEAR_VIEW + this.scene.Crowd.length / 8, CROWD_VIEW) : CROWD_VIEW;
    this.#side += (side - this.#side) * ease;
    this.scale = Math.sqrt(innerWidth * innerHeight) / this.#side;
    camera.halfWidth = innerWidth / 2 / this.scale;
    camera.halfHeight = innerHeight / 2 / this.scale;
    /** @type {(at: number, limit: number) => number} */
    const within = (at, limit) => Math.sign(at) * Math.min(Math.abs(at), Math.max(limit, 0));
    camera.X += (within(me?.X ?? 0, level.HalfWidth + 9 - camera.halfWidth) - camera.X) * ease;
    camera.Y += (within(me?.Y ?? 0, level.HalfHeight + 9 - camera.halfHeight) - camera.Y) * ease;
    this.#shake *= 1 - ease;
  }

  /** @type {(level: Level, now: number) => void} */
  #drawLevel({ HalfWidth: w, HalfHeight: h, Walls, Portals, Depots }, now) {
    const pen = this.#pen, { c } = pen;
    c.fillStyle = "#0b1124";
    c.fillRect(-w, -h, 2 * w, 2 * h);
    c.fillStyle = "#151e3d";
    for (let x = -w; x < w; x += 3) c.fillRect(x - 0.02, -h, 0.04, 2 * h);
    for (let y = -h; y < h; y += 3) c.fillRect(-w, y - 0.02, 2 * w, 0.04);
    pen.arc(0, 0, 4.5, "#1a2650", 0.12);
    for (const [colour, width] of [["#4d6bff22", 0.9], ["#5b78f0", 0.14]]) {
      Object.assign(c, { strokeStyle: colour, lineWidth: width }).strokeRect(-w, -h, 2 * w, 2 * h);
    }
    for (const { X, Y } of Depots.filter((p) => this.#onScreen(p, 2))) pen.arc(X, Y, 1.15, "#22305f", 0.08);
    for (const { X, Y } of Portals.filter((p) => this.#onScreen(p, 5))) {
      pen.glow(X, Y, 4.5, colours.crawler);
      for (let i = 0; i < 6; i++) pen.arc(X, Y, 1.2 + (i % 2) * 0.7, "#ff547099", 0.12, (i * TAU) / 6 + now / (i % 2 ? -900 : 500), 1.3);
    }
    for (const { A, B, Radius } of Walls.filter((wall) => this.#onScreen(wall.A, 9))) {
      for (const [colour, grow] of WALL_LAYERS) pen.line(A.X, A.Y, B.X, B.Y, colour, 2 * Radius + grow);
    }
  }

  /** @type {(me: Body, b: Body) => void} */
  #drawLink(me, b) {
    const pen = this.#pen, colour = b.Path === "direct" ? colours.medkit : colours.scatter;
    pen.line(me.X, me.Y, b.X, b.Y, colour + "55", 0.05);
    pen.text(`${b.Path} · ${(b.Hz ?? 0).toFixed(0)} Hz`, b.X, b.Y + 1.5, colour, 0.85 * this.#textSize);
  }

  /** @type {(b: Body, colour: string, now: number) => void} */
  #drawBody(b, colour, now) {
    const pen = this.#pen, { c } = pen, { bornAt = 0, hurtAt = 0 } = this.#seen.get(b.ID) ?? {};
    const size = b.Radius * Math.min(0.3 + Math.max(now - bornAt, 0) / 250, 1), player = b.Kind === "player";
    pen.glow(b.X, b.Y, size * (b.Kind === "gem" ? 1.8 : 3.4), colour);
    if (player || b.Kind === "orb") {
      const tail = b.Dashing ? 0.16 : 0.13;
      for (const part of [1, 0.6]) pen.line(b.X, b.Y, b.X - b.VX * tail * part, b.Y - b.VY * tail * part, colour + "30", size * (1.3 - part * 0.7));
    }
    if (b.Shield) pen.arc(b.X, b.Y, 1.25 + Math.sin(now / 70) * 0.06, colour + "aa", 0.07);
    c.save();
    c.translate(b.X, b.Y + (b.Full || b.Kind === "orb" ? 0 : Math.sin(now / 260 + b.X) * 0.1));
    c.rotate({ crawler: (now - bornAt) / 170, boss: now / 1100 }[b.Kind] ?? b.Yaw);
    c.scale(size, size);
    const solid = player || b.Kind === "orb" || b.Kind === "gem";
    c.fillStyle = now - hurtAt < 70 ? (b.Kind === "boss" ? "#5a2c1c" : "#ffffff") : solid ? colour : "#140f24";
    Object.assign(c, { strokeStyle: solid ? "#ffffffcc" : colour, lineWidth: (solid ? 0.05 : 0.11) / size });
    c.fill(shapes[b.Kind]);
    c.stroke(shapes[b.Kind]);
    if (emblems[b.Kind]) c.stroke(emblems[b.Kind]);
    c.restore();
    if (b.Full && !player) { // an eye, on its prey
      if (b.Kind === "boss") pen.arc(b.X, b.Y, size * 0.48, colour, 0.1);
      const x = b.X + Math.cos(b.Yaw) * size * 0.2, y = b.Y + Math.sin(b.Yaw) * size * 0.2;
      pen.line(x, y, x, y, colour, size * 0.45);
    }
  }

  /** @type {(b: Body, colour: string) => void} */
  #drawLabel(b, colour) {
    const pen = this.#pen, y = b.Y - b.Radius - 0.6, half = Math.max(b.Radius, 0.7);
    if (b.Name) pen.text(b.Name, b.X, y - 0.28, colour, this.#textSize);
    if (!b.Name && b.Health >= b.Full) return;
    pen.line(b.X - half, y, b.X + half, y, "#27335e", 0.13);
    pen.line(b.X - half, y, b.X - half + (2 * half * b.Health) / b.Full, y, colour, 0.13);
  }
}
