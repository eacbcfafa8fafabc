import { DIM, TIER_COLOURS, begin, fill, line, stroke, text } from "./canvas.js";

const SPAN = 30; // seconds of history
const TIER_NAMES = ["0 target", "1 close", "2 near", "3", "4", "5", "6 far", "7 distant"];

export const $ = id => document.getElementById(id);
export const set = (id, words) => { if ($(id).textContent !== words) $(id).textContent = words; };

const rows = TIER_COLOURS.map((colour, tier) => {
  const row = $("tiers").insertRow(), swatch = document.createElement("i");
  swatch.style.background = colour;
  row.insertCell().append(swatch, TIER_NAMES[tier]);
  row.insertCell().textContent = tier < 5 ? 16 >> tier : `1/${1 << (tier - 4)}`;
  return { row, cells: [row.insertCell(), row.insertCell(), row.insertCell()] };
});

const history = { everyone: [], chosen: [], seat: -1 };

function remember(list, point) {
  if (list.at(-1)?.at > point.at) list.length = 0; // a new run
  list.push(point);
  while (list[0].at < point.at - SPAN) list.shift();
}

// drawPanel brings the side panel up to a frame.
export function drawPanel(frame) {
  const { view, clock: at } = frame;
  if (history.everyone.at(-1)?.second !== frame.second) {
    remember(history.everyone, { at, second: frame.second, up: frame.up, down: frame.down, error: frame.error });
  }
  if (view && view.seat !== history.seat) Object.assign(history, { seat: view.seat, chosen: [] });
  if (view) remember(history.chosen, { at, ...view });

  set("status", phase(frame));
  set("players", `${frame.players}`);
  set("visible", frame.visible.toFixed(0));
  set("direct", `${(100 * frame.directShare).toFixed(1)}%`);
  set("server", frame.server.toFixed(1));
  set("who", view ? `Player ${view.seat}` : "The mean player");
  set("id", view ? view.id : "");
  set("next", view ? "Next" : "Pick one");
  set("up", view
    ? `${view.up.toFixed(0)} of ${view.budgetUp.toFixed(0)} kbit/s, ${view.packets.toFixed(0)} of ${view.budgetPackets} packets`
    : `${frame.up.toFixed(0)} kbit/s`);
  set("down", `${(view ?? frame).down.toFixed(0)} kbit/s`);
  set("error", `${(view ?? frame).error.toFixed(1)}°`);

  const points = view ? history.chosen : history.everyone;
  drawChart($("up-chart"), points, "up", TIER_COLOURS[5], view?.budgetUp);
  drawChart($("down-chart"), points, "down", TIER_COLOURS[4]);
  drawChart($("error-chart"), points, "error", TIER_COLOURS[1]);
  if (view) fillTiers(frame);
}

function phase({ joining, time, duration, players, seats }) {
  if (joining) return `joining, ${players} of ${seats}`;
  if (time < 0) return `warming up, ${Math.ceil(-time)} s to go`;
  return `measuring, ${Math.floor(time)}${duration ? ` of ${duration}` : ""} s`;
}

function fillTiers({ shown, truth }) {
  rows.forEach(({ row, cells }, tier) => {
    const others = shown.filter(o => o.tier === tier);
    const errors = others.filter(o => truth[o.seat]).map(o => Math.hypot(o.x - truth[o.seat].x, o.y - truth[o.seat].y));
    row.className = others.length ? "" : "empty";
    cells[0].textContent = others.length;
    cells[1].textContent = others.filter(o => !o.direct).length;
    cells[2].textContent = errors.length ? `${(errors.reduce((a, b) => a + b) / errors.length).toFixed(2)} m` : "–";
  });
}

function drawChart(canvas, points, key, colour, limit = 0) {
  const { g, w, h } = begin(canvas), end = points.at(-1).at;
  const most = Math.max(limit, ...points.map(p => p[key]), 0.1), unit = 10 ** Math.floor(Math.log10(most));
  const top = limit === most ? limit : unit * [1, 1.5, 2, 3, 5, 10].find(k => k * unit >= most);
  const right = w - 28, span = Math.max(end - points[0].at, 5);
  const x = p => right * (1 - (end - p.at) / span), y = value => h - 1 - (h - 7) * value / top;
  const trace = () => points.forEach(p => g.lineTo(x(p), y(p[key])));
  fill(g, colour + "26", () => {
    g.moveTo(x(points[0]), h);
    trace();
    g.lineTo(right, h);
  });
  stroke(g, colour, 1.5, trace);
  g.setLineDash([3, 4]);
  stroke(g, limit ? DIM : "#2b3850", 1, () => line(g, 0, y(limit || top), right, y(limit || top)));
  g.setLineDash([]);
  text(g, `${+top.toPrecision(3)}`, w, 10, "right");
  text(g, "0", w, h - 1, "right");
  text(g, `last ${span.toFixed(0)} s`, 4, h - 5);
}
