import { TAU, colourOf } from "./art.js";

/** @import { Body, Effect } from "./messages.js" */
/** @import { Pen } from "./pen.js" */

/**
 * @typedef {{type: "tracer", ToX: number, ToY: number, rail: boolean} | {type: "spark", vx: number, vy: number}
 *   | {type: "ring", size: number} | {type: "score", text: string}} Shape
 * @typedef {Shape & {X: number, Y: number, colour: string, life: number}} Mark
 */

const MAX_MARKS = 1500;
/** @type {Record<string, number>} */
const BLAST_SIZES = { boss: 9, player: 4, spitter: 2.4, crawler: 1.7, gem: 0.7, orb: 0.7 };

/** Marks is what effects leave for a moment: tracers, sparks, rings and scores. */
export class Marks {
  /** @type {(Mark & {age: number})[]} */
  #marks = [];

  /** @type {(effect: Effect, me: Body) => void} */
  add(e, me) {
    if (e.Type === "shot") {
      const colour = colourOf({ ID: e.By, Kind: "player" }, me), rail = e.Kind === "Railgun";
      this.#mark({ ...e, type: "tracer", colour, rail, life: rail ? 0.4 : 0.16 });
      this.#sparks(e.ToX, e.ToY, e.Struck ? "#ffffff" : colour, e.Struck ? 5 : 2, 7);
      return;
    }
    const colour = colourOf({ ID: e.Whom, Kind: e.Kind }, me);
    const size = BLAST_SIZES[e.Kind] ?? 1.6;
    this.#mark({ type: "ring", X: e.X, Y: e.Y, colour, size, life: 0.3 + size / 15 });
    this.#sparks(e.X, e.Y, colour, size * 9, 5 + size * 3);
    if (e.By === me.ID && e.Points) this.#mark({ type: "score", X: e.X, Y: e.Y, colour, text: `+${e.Points}`, life: 0.9 });
  }

  /** @type {(X: number, Y: number, colour: string, count: number, speed: number) => void} */
  #sparks(X, Y, colour, count, speed) {
    for (let i = 0; i < count; i++) {
      const a = Math.random() * TAU, v = speed * (0.25 + Math.random());
      this.#mark({ type: "spark", X, Y, vx: v * Math.cos(a), vy: v * Math.sin(a), colour, life: 0.2 + Math.random() * 0.45 });
    }
  }

  /** @param {Mark} mark */
  #mark(mark) {
    if (this.#marks.length < MAX_MARKS) this.#marks.push({ ...mark, age: 0 });
  }

  /** @type {(pen: Pen, dt: number) => void} */
  draw(pen, dt) {
    const c = pen.c;
    c.globalCompositeOperation = "lighter";
    for (const m of this.#marks) {
      const t = m.age / m.life;
      c.globalAlpha = 1 - t * t;
      if (m.type === "tracer") {
        const length = Math.hypot(m.ToX - m.X, m.ToY - m.Y), from = Math.max(m.rail ? 0 : t, 0.9 / Math.max(length, 0.9));
        const x = m.X + (m.ToX - m.X) * from, y = m.Y + (m.ToY - m.Y) * from, width = m.rail ? 0.24 * (1 - t) : 0.07;
        pen.line(x, y, m.ToX, m.ToY, m.colour + "44", width * 3.5);
        pen.line(x, y, m.ToX, m.ToY, m.colour, width);
        if (t < 0.4) pen.glow(x, y, 1, m.colour);
      } else if (m.type === "spark") {
        const drag = Math.exp(-5 * dt);
        Object.assign(m, { X: m.X + m.vx * dt, Y: m.Y + m.vy * dt, vx: m.vx * drag, vy: m.vy * drag });
        pen.line(m.X, m.Y, m.X - m.vx * 0.035, m.Y - m.vy * 0.035, m.colour, 0.09);
      } else if (m.type === "ring") {
        pen.glow(m.X, m.Y, m.size * 1.5, m.colour);
        pen.arc(m.X, m.Y, m.size * Math.sqrt(t), m.colour, 0.2 * (1 - t) + 0.01);
      } else {
        pen.text(m.text, m.X, m.Y - 1 - t * 1.5, m.colour, 0.6);
      }
      m.age += dt;
    }
    this.#marks = this.#marks.filter((m) => m.age < m.life);
    Object.assign(c, { globalCompositeOperation: "source-over", globalAlpha: 1 });
  }
}
