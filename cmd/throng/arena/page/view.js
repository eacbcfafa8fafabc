// Draws scenes on a canvas, in metres.
const TAU = 2 * Math.PI;
const colours = {
  crawler: "#ff5470", spitter: "#c77dff", boss: "#ff8a3d", orb: "#ff7ad9",
  gem: "#ffd84d", medkit: "#52f2a2", scatter: "#ffb454", railgun: "#7aa2ff",
};
const playerColours = ["#8dff6b", "#ffe27a", "#6bffd8", "#9db4ff", "#ffb38a", "#f5b8ff", "#d4ff4d", "#f2f5ff", "#ff9e9e", "#4db8a0", "#c9a86b", "#7f8cff"];
const assigned = new Map();
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export function colourOf(body, me) {
  if (body.ID === me.ID) return "#4de3ff";
  if (body.Kind !== "player") return colours[body.Kind];
  if (!assigned.has(body.ID)) assigned.set(body.ID, playerColours[assigned.size % playerColours.length]);
  return assigned.get(body.ID);
}

// A glow is drawn once for each colour, since shadowBlur on every shape is slow.
const glows = new Map();
function glowOf(colour) {
  if (!glows.has(colour)) {
    const canvas = new OffscreenCanvas(64, 64), c = canvas.getContext("2d");
    c.fillStyle = c.createRadialGradient(32, 32, 0, 32, 32, 32);
    for (const [at, alpha] of [[0, "88"], [0.35, "33"], [1, "00"]]) c.fillStyle.addColorStop(at, colour + alpha);
    c.fillRect(0, 0, 64, 64);
    glows.set(colour, canvas);
  }
  return glows.get(colour);
}

function polygon(...points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  path.closePath();
  return path;
}

const star = (tips, inner) => polygon(...Array.from({ length: 2 * tips }, (_, i) => {
  const r = i % 2 ? inner : 1, a = (i * Math.PI) / tips;
  return [r * Math.cos(a), r * Math.sin(a)];
}));

// Shapes have radius 1 and face +x.
const crate = new Path2D("M-.55-.85h1.1l.3.3v1.1l-.3.3h-1.1l-.3-.3v-1.1z");
const shapes = {
  player: polygon([1.45, 0], [-0.95, 1], [-0.45, 0], [-0.95, -1]),
  crawler: star(5, 0.55), spitter: star(3, 0.85), boss: star(10, 0.74), orb: star(6, 1),
  gem: polygon([0, -0.55], [0.36, 0], [0, 0.55], [-0.36, 0]),
  medkit: crate, scatter: crate, railgun: crate,
};
const emblems = {
  medkit: new Path2D("M-.42 0h.84M0-.42v.84"),
  scatter: new Path2D("M0 .45v-.9M0 .45-.45-.3M0 .45.45-.3"),
  railgun: new Path2D("M.2-.5-.28.05h.56L-.2.5"),
};

export class View {
  level;
  scene;
  showLinks = false;
  camera = { X: 0, Y: 0 };
  scale = 1;
  #sceneAt = 0;
  #drawnAt = 0;
  #shake = 0;
  #marks = []; // tracers, sparks, rings and scores, each with its age and life
  #seen = new Map(); // by id: health, and when it appeared and was last hurt

  constructor(canvas, map) {
    this.c = canvas.getContext("2d", { alpha: false });
    this.map = map.getContext("2d");
  }

  toScreen({ X, Y }) {
    return { x: innerWidth / 2 + (X - this.camera.X) * this.scale, y: innerHeight / 2 + (Y - this.camera.Y) * this.scale };
  }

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
    if (!document.hidden) for (const effect of scene.Effects ?? []) this.#addEffect(effect, me);
  }

  #addEffect(e, me) {
    if (e.Type === "shot") {
      const colour = colourOf({ ID: e.By, Kind: "player" }, me), rail = e.Kind === "Railgun";
      this.#mark({ ...e, type: "tracer", colour, rail, life: rail ? 0.4 : 0.16 });
      this.#sparks(e.ToX, e.ToY, e.Struck ? "#ffffff" : colour, e.Struck ? 5 : 2, 7);
      if (e.By === me.ID && e.Kind !== "Blaster") this.#shake = Math.max(this.#shake, 0.15);
      return;
    }
    const colour = colourOf({ ID: e.Whom, Kind: e.Kind }, me);
    const size = { boss: 9, player: 4, spitter: 2.4, crawler: 1.7, gem: 0.7, orb: 0.7 }[e.Kind] ?? 1.6;
    this.#mark({ type: "ring", X: e.X, Y: e.Y, colour, size, life: 0.3 + size / 15 });
    this.#sparks(e.X, e.Y, colour, size * 9, 5 + size * 3);
    if (e.Kind === "boss") this.#shake = 0.9;
    if (e.By === me.ID && e.Points) this.#mark({ type: "score", X: e.X, Y: e.Y, colour, text: `+${e.Points}`, life: 0.9 });
  }

  #sparks(X, Y, colour, count, speed) {
    for (let i = 0; i < count; i++) {
      const a = Math.random() * TAU, v = speed * (0.25 + Math.random());
      this.#mark({ type: "spark", X, Y, vx: v * Math.cos(a), vy: v * Math.sin(a), colour, life: 0.2 + Math.random() * 0.45 });
    }
  }

  #mark(mark) {
    if (this.#marks.length < 1500) this.#marks.push({ ...mark, age: 0 });
  }

  draw(now) {
    const c = this.c, ratio = Math.min(devicePixelRatio, 2), dt = Math.min((now - this.#drawnAt) / 1000, 0.1);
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
    this.#follow(me, dt);
    const jolt = () => (calm.matches ? 0 : (Math.random() - 0.5) * this.#shake), k = this.scale * ratio;
    c.setTransform(k, 0, 0, k, width / 2 - (this.camera.X + jolt()) * k, height / 2 - (this.camera.Y + jolt()) * k);
    c.lineCap = c.lineJoin = "round";
    c.textAlign = "center";

    this.#drawLevel(now);
    if (!me) return;
    const shown = bodies.filter((b) => b.Kind !== "player" || b.Health > 0).reverse();
    if (this.showLinks) for (const b of shown) if (b.Path) this.#drawLink(me, b);
    for (const b of shown) this.#drawBody(b, colourOf(b, me), now);
    this.#drawMarks(dt);
    for (const b of shown) this.#drawLabel(b, colourOf(b, me));
    this.#drawMap(shown, me);
  }

  #follow(me, dt) {
    this.scale = Math.sqrt(innerWidth * innerHeight) / (me ? 35 : 56); // the same area on any screen
    const ease = 1 - Math.exp(-8 * dt);
    for (const [axis, half, pixels] of [["X", this.level.HalfWidth, innerWidth], ["Y", this.level.HalfHeight, innerHeight]]) {
      const limit = Math.max(half + 7 - pixels / 2 / this.scale, 0);
      this.camera[axis] += (Math.min(Math.max(me?.[axis] ?? 0, -limit), limit) - this.camera[axis]) * ease;
    }
    this.#shake *= 1 - ease;
  }

  #line(x0, y0, x1, y1, colour, width) {
    const c = this.c;
    c.beginPath();
    c.moveTo(x0, y0);
    c.lineTo(x1 + 1e-3, y1);
    Object.assign(c, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  #arc(x, y, radius, colour, width, from = 0, span = TAU) {
    this.c.beginPath();
    this.c.arc(x, y, radius, from, from + span);
    Object.assign(this.c, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  #glow(x, y, radius, colour) {
    this.c.drawImage(glowOf(colour), x - radius, y - radius, 2 * radius, 2 * radius);
  }

  // Text is set in pixels: browsers round fonts that are under one unit high.
  #text(text, x, y, colour, size) {
    const c = this.c;
    c.save();
    c.translate(x, y);
    c.scale(1 / 28, 1 / 28);
    Object.assign(c, { font: `600 ${size}px system-ui, sans-serif`, fillStyle: colour, strokeStyle: "#05070fcc", lineWidth: 3 });
    c.strokeText(text, 0, 0);
    c.fillText(text, 0, 0);
    c.restore();
  }

  #drawLevel(now) {
    const c = this.c, { HalfWidth: w, HalfHeight: h, Walls, Portals, Depots } = this.level;
    c.fillStyle = "#0b1124";
    c.fillRect(-w, -h, 2 * w, 2 * h);
    c.fillStyle = "#151e3d";
    for (let x = -w; x < w; x += 3) c.fillRect(x - 0.02, -h, 0.04, 2 * h);
    for (let y = -h; y < h; y += 3) c.fillRect(-w, y - 0.02, 2 * w, 0.04);
    this.#arc(0, 0, 4.5, "#1a2650", 0.12);
    for (const [colour, width] of [["#4d6bff22", 0.9], ["#5b78f0", 0.14]]) {
      Object.assign(c, { strokeStyle: colour, lineWidth: width }).strokeRect(-w, -h, 2 * w, 2 * h);
    }
    for (const { X, Y } of Depots) this.#arc(X, Y, 1.15, "#22305f", 0.08);
    for (const { X, Y } of Portals) {
      this.#glow(X, Y, 4.5, colours.crawler);
      for (let i = 0; i < 6; i++) this.#arc(X, Y, 1.2 + (i % 2) * 0.7, "#ff547099", 0.12, (i * TAU) / 6 + now / (i % 2 ? -900 : 500), 1.3);
    }
    for (const { A, B, Radius } of Walls) {
      for (const [colour, grow] of [["#4d6bff18", 0.7], ["#5b78f0", 0], ["#17214a", -0.18]]) this.#line(A.X, A.Y, B.X, B.Y, colour, 2 * Radius + grow);
    }
  }

  #drawLink(me, b) {
    const colour = b.Path === "direct" ? colours.medkit : colours.scatter;
    this.#line(me.X, me.Y, b.X, b.Y, colour + "55", 0.05);
    this.#text(`${b.Path} · ${(b.Hz ?? 0).toFixed(0)} Hz`, b.X, b.Y + 1.5, colour, 11);
  }

  #drawBody(b, colour, now) {
    const c = this.c, { bornAt, hurtAt } = this.#seen.get(b.ID);
    const size = b.Radius * Math.min(0.3 + Math.max(now - bornAt, 0) / 250, 1), player = b.Kind === "player";
    this.#glow(b.X, b.Y, size * (b.Kind === "gem" ? 1.8 : 3.4), colour);
    if (player || b.Kind === "orb") {
      const tail = b.Dashing ? 0.16 : 0.13;
      for (const part of [1, 0.6]) this.#line(b.X, b.Y, b.X - b.VX * tail * part, b.Y - b.VY * tail * part, colour + "30", size * (1.3 - part * 0.7));
    }
    if (b.Shield) this.#arc(b.X, b.Y, 1.25 + Math.sin(now / 70) * 0.06, colour + "aa", 0.07);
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
      if (b.Kind === "boss") this.#arc(b.X, b.Y, size * 0.48, colour, 0.1);
      const x = b.X + Math.cos(b.Yaw) * size * 0.2, y = b.Y + Math.sin(b.Yaw) * size * 0.2;
      this.#line(x, y, x, y, colour, size * 0.45);
    }
  }

  #drawLabel(b, colour) {
    const y = b.Y - b.Radius - 0.6, half = Math.max(b.Radius, 0.7);
    if (b.Name) this.#text(b.Name, b.X, y - 0.28, colour, 13);
    if (!b.Name && b.Health >= b.Full) return;
    this.#line(b.X - half, y, b.X + half, y, "#27335e", 0.13);
    this.#line(b.X - half, y, b.X - half + (2 * half * b.Health) / b.Full, y, colour, 0.13);
  }

  #drawMarks(dt) {
    const c = this.c;
    c.globalCompositeOperation = "lighter";
    for (const m of this.#marks) {
      const t = m.age / m.life;
      c.globalAlpha = 1 - t * t;
      if (m.type === "tracer") {
        const length = Math.hypot(m.ToX - m.X, m.ToY - m.Y), from = Math.max(m.rail ? 0 : t, 0.9 / Math.max(length, 0.9));
        const x = m.X + (m.ToX - m.X) * from, y = m.Y + (m.ToY - m.Y) * from, width = m.rail ? 0.24 * (1 - t) : 0.07;
        this.#line(x, y, m.ToX, m.ToY, m.colour + "44", width * 3.5);
        this.#line(x, y, m.ToX, m.ToY, m.colour, width);
        if (t < 0.4) this.#glow(x, y, 1, m.colour);
      } else if (m.type === "spark") {
        const drag = Math.exp(-5 * dt);
        Object.assign(m, { X: m.X + m.vx * dt, Y: m.Y + m.vy * dt, vx: m.vx * drag, vy: m.vy * drag });
        this.#line(m.X, m.Y, m.X - m.vx * 0.035, m.Y - m.vy * 0.035, m.colour, 0.09);
      } else if (m.type === "ring") {
        this.#glow(m.X, m.Y, m.size * 1.5, m.colour);
        this.#arc(m.X, m.Y, m.size * Math.sqrt(t), m.colour, 0.2 * (1 - t) + 0.01);
      } else {
        this.#text(m.text, m.X, m.Y - 1 - t * 1.5, m.colour, 16);
      }
      m.age += dt;
    }
    this.#marks = this.#marks.filter((m) => m.age < m.life);
    Object.assign(c, { globalCompositeOperation: "source-over", globalAlpha: 1 });
  }

  #drawMap(bodies, me) {
    const c = this.map, { width, height } = c.canvas, k = width / (2 * this.level.HalfWidth + 4);
    c.reset();
    c.setTransform(k, 0, 0, k, width / 2, height / 2);
    Object.assign(c, { lineCap: "round", strokeStyle: "#2f3f7d" });
    for (const { A, B, Radius } of this.level.Walls) {
      c.lineWidth = 2 * Radius;
      c.stroke(new Path2D(`M${A.X} ${A.Y}L${B.X + 1e-3} ${B.Y}`));
    }
    for (const b of bodies) {
      if (b.Kind === "orb" || b.Kind === "gem") continue;
      c.fillStyle = colourOf(b, me);
      c.beginPath();
      c.arc(b.X, b.Y, b === me ? 1.5 : b.Name ? 1.1 : b.Radius, 0, TAU);
      c.fill();
    }
  }
}
