import { TAU } from "./art.js";

/**
 * A glow is drawn once for each colour, since shadowBlur on every shape is slow.
 * @type {Map<string, OffscreenCanvas>}
 */
const glows = new Map();

/** @param {string} colour */
function newGlow(colour) {
  const canvas = new OffscreenCanvas(64, 64), c = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  c.fillStyle = c.createRadialGradient(32, 32, 0, 32, 32, 32);
  for (const [at, alpha] of [[0, "88"], [0.35, "33"], [1, "00"]]) c.fillStyle.addColorStop(+at, colour + alpha);
  c.fillRect(0, 0, 64, 64);
  glows.set(colour, canvas);
  return canvas;
}

/** Pen draws on a canvas, in metres. */
export class Pen {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.c = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
  }

  /** @type {(x0: number, y0: number, x1: number, y1: number, colour: string, width: number) => void} */
  line(x0, y0, x1, y1, colour, width) {
    const c = this.c;
    c.beginPath();
    c.moveTo(x0, y0);
    c.lineTo(x1 + 1e-3, y1);
    Object.assign(c, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  /** @type {(x: number, y: number, radius: number, colour: string, width: number, from?: number, span?: number) => void} */
  arc(x, y, radius, colour, width, from = 0, span = TAU) {
    this.c.beginPath();
    this.c.arc(x, y, radius, from, from + span);
    Object.assign(this.c, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  /** @type {(x: number, y: number, radius: number, colour: string) => void} */
  glow(x, y, radius, colour) {
    this.c.drawImage(glows.get(colour) ?? newGlow(colour), x - radius, y - radius, 2 * radius, 2 * radius);
  }

  /**
   * Text is set large and scaled down, since browsers round fonts that are under one unit high.
   * @type {(text: string, x: number, y: number, colour: string, size: number) => void}
   */
  text(text, x, y, colour, size) {
    const c = this.c;
    c.save();
    c.translate(x, y);
    c.scale(size / 13, size / 13);
    Object.assign(c, { font: "600 13px system-ui, sans-serif", fillStyle: colour, strokeStyle: "#05070fcc", lineWidth: 3 });
    c.strokeText(text, 0, 0);
    c.fillText(text, 0, 0);
    c.restore();
  }
}
