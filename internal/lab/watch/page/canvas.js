/** @typedef {CanvasRenderingContext2D} Pen */

export const TAU = 2 * Math.PI;
export const HALF_VIEW = Math.PI / 3;
export const TIER_COLOURS = ["#ff4d6d", "#ff9142", "#ffd643", "#8be05a", "#2fd6b5", "#39b0f5", "#6b84f5", "#8a6bc9"];
export const DIM = "#8f9bb0";

/** @param {number} angle */
export const wrap = angle => angle - TAU * Math.round(angle / TAU);

/**
 * begin clears a canvas, sized to its element, for drawing in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function begin(canvas) {
  const w = canvas.clientWidth, h = canvas.clientHeight, k = devicePixelRatio;
  if (canvas.width !== Math.round(w * k) || canvas.height !== Math.round(h * k)) {
    canvas.width = Math.round(w * k);
    canvas.height = Math.round(h * k);
  }
  const g = /** @type {Pen} */ (canvas.getContext("2d"));
  g.setTransform(k, 0, 0, k, 0, 0);
  g.clearRect(0, 0, w, h);
  g.font = "11px system-ui, sans-serif";
  return { g, w, h };
}

/** @type {(g: Pen, x0: number, y0: number, x1: number, y1: number) => void} */
export function line(g, x0, y0, x1, y1) {
  g.moveTo(x0, y0);
  g.lineTo(x1, y1);
}

/** @type {(g: Pen, x: number, y: number, r: number) => void} */
export function circle(g, x, y, r) {
  g.moveTo(x + r, y);
  g.arc(x, y, r, 0, TAU);
}

/**
 * stroke and fill draw all that trace adds as one path, which keeps crowds cheap.
 * @type {(g: Pen, colour: string, width: number, trace: () => void) => void}
 */
export function stroke(g, colour, width, trace) {
  g.beginPath();
  trace();
  g.strokeStyle = colour;
  g.lineWidth = width;
  g.stroke();
}

/** @type {(g: Pen, colour: string | CanvasGradient, trace: () => void) => void} */
export function fill(g, colour, trace) {
  g.beginPath();
  trace();
  g.fillStyle = colour;
  g.fill();
}

/** @type {(g: Pen, words: string, x: number, y: number, align?: CanvasTextAlign) => void} */
export function text(g, words, x, y, align = "left") {
  g.fillStyle = DIM;
  g.textAlign = align;
  g.fillText(words, x, y);
}
