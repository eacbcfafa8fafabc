import { DIM, TIER_COLOURS, begin, fill, line, stroke, text } from "./canvas.js";
import { $, $canvas, set } from "./dom.js";

/** @import { Figure, Figures, Frame } from "./frame.js" */
/** @typedef {Figures & {at: number}} Moment */

const SPAN = 30; // seconds of history
const TIER_NAMES = ["0 target", "1 close", "2 near", "3", "4", "5", "6 far", "7 distant"];

const rows = TIER_COLOURS.map((colour, tier) => {
  const row = /** @type {HTMLTableSectionElement} */ ($("tiers")).insertRow(), swatch = document.createElement("i");
  swatch.style.background = colour;
  row.insertCell().append(swatch, TIER_NAMES[tier]);
  const [want, got, players, fed, error] = Array.from({ length: 5 }, () => row.insertCell());
  fed.className = error.className = "chosen";
  return { row, want, got, players, fed, error };
});

/** @type {{everyone: Moment[], second: number, chosen: Moment[], id: string}} */
const history = { everyone: [], second: -1, chosen: [], id: "" };

/** @type {(list: Moment[], at: number, figures: Figures) => void} */
function remember(list, at, { up, down, error, tiers }) {
  if (list.some(moment => moment.at > at)) list.length = 0; // a new run
  list.push({ at, up, down, error, tiers });
  while (list[0].at < at - SPAN) list.shift();
}

/** @type {(figure: Figure, digits: number, unit?: string) => string} */
const format = (figure, digits, unit = "") => figure === null ? "–" : figure.toFixed(digits) + unit;

/**
 * drawPanel brings the side panel up to a frame.
 * @param {Frame} frame
 */
export function drawPanel(frame) {
  const { view } = frame, figures = view ?? frame;
  set("status", phase(frame));
  set("players", `${frame.players}`);
  set("visible", format(frame.visible, 1));
  set("direct", format(frame.directShare === null ? null : 100 * frame.directShare, 2, "%"));
  set("server", format(frame.server, 2));
  set("who", view ? `Player ${view.number}` : "The mean player");
  set("id", view ? view.id : "");
  set("next", view ? "Next" : "Pick one");
  set("span", frame.reported ? "All figures cover the measured time." : "Rates cover the last 8 s, and traffic the last second.");
  set("up", view
    ? `${format(view.up, 0)} of ${view.budgetUp.toFixed(0)} kbit/s, ${format(view.packets, 0)} of ${view.budgetPackets} packets`
    : format(frame.up, 1, " kbit/s"));
  set("down", format(figures.down, 1, " kbit/s"));
  set("error", format(figures.error, 2, "°"));
  fillTiers(frame);
  drawCharts(frame);
}

/** @param {Frame} frame */
function phase({ ending, joining, time, duration, players, seats }) {
  if (ending) return ending;
  if (joining) return `joining, ${players} of ${seats}`;
  if (time < 0) return `warming up, ${Math.ceil(-time)} s to go`;
  return `measuring, ${Math.floor(time)}${duration ? ` of ${duration}` : ""} s`;
}

/** @param {Frame} frame */
function fillTiers({ tiers, view, shown, truth }) {
  rows.forEach((cells, tier) => {
    const { players, want, got } = (view?.tiers ?? tiers)[tier], others = shown.filter(o => o.tier === tier);
    const errors = others.filter(o => truth[o.seat]).map(o => Math.hypot(o.x - truth[o.seat].x, o.y - truth[o.seat].y));
    cells.row.className = others.length || got !== null ? "" : "empty";
    cells.want.textContent = `${want}`;
    cells.got.textContent = format(got, 3);
    cells.players.textContent = view ? `${others.length}` : players.toFixed(1);
    cells.fed.textContent = `${others.filter(o => !o.direct).length}`;
    cells.error.textContent = format(errors.length ? errors.reduce((a, b) => a + b) / errors.length : null, 2, " m");
  });
}

/** @param {Frame} frame */
function drawCharts(frame) {
  const { view } = frame;
  if (!frame.ending && history.second !== frame.second) remember(history.everyone, frame.clock, frame);
  history.second = frame.second;
  if (view && view.id !== history.id) Object.assign(history, { id: view.id, chosen: [] });
  if (view) remember(history.chosen, frame.clock, view);

  const moments = view ? history.chosen : history.everyone;
  drawChart(moments, "up", TIER_COLOURS[5], view?.budgetUp);
  drawChart(moments, "down", TIER_COLOURS[4]);
  drawChart(moments, "error", TIER_COLOURS[1]);
}

/** @type {(moments: Moment[], key: "up" | "down" | "error", colour: string, limit?: number) => void} */
function drawChart(moments, key, colour, limit = 0) {
  const { g, w, h } = begin($canvas(`${key}-chart`));
  if (!moments.length) return;
  const most = Math.max(limit, ...moments.map(m => m[key] ?? 0), 0.1), unit = 10 ** Math.floor(Math.log10(most));
  const top = limit === most ? limit : unit * ([1, 1.5, 2, 3, 5].find(k => k * unit >= most) ?? 10);
  const right = w - 28, end = moments[moments.length - 1].at, span = Math.max(end - moments[0].at, 5);
  /** @param {number} value */
  const y = value => h - 1 - (h - 7) * value / top;

  // The line has a gap where there was nothing to measure.
  /** @type {[x: number, y: number][][]} */
  const runs = [[]];
  for (const { at, [key]: value } of moments) {
    if (value === null) runs.push([]);
    else runs[runs.length - 1].push([right * (1 - (end - at) / span), y(value)]);
  }
  for (const run of runs.filter(run => run.length)) {
    const trace = () => run.forEach(point => g.lineTo(...point));
    fill(g, colour + "26", () => {
      g.moveTo(run[0][0], h);
      trace();
      g.lineTo(run[run.length - 1][0], h);
    });
    stroke(g, colour, 1.5, trace);
  }
  g.setLineDash([3, 4]);
  stroke(g, limit ? DIM : "#2b3850", 1, () => line(g, 0, y(limit || top), right, y(limit || top)));
  g.setLineDash([]);
  text(g, `${+top.toPrecision(3)}`, w, 10, "right");
  text(g, "0", w, h - 1, "right");
  text(g, `last ${span.toFixed(0)} s`, 4, h - 5);
}
