// The game's colours and shapes.

export const TAU = 2 * Math.PI;
export const MY_COLOUR = "#4de3ff";

/** @type {Record<string, string>} */
export const colours = {
  crawler: "#ff5470", spitter: "#c77dff", boss: "#ff8a3d", orb: "#ff7ad9",
  gem: "#ffd84d", medkit: "#52f2a2", scatter: "#ffb454", railgun: "#7aa2ff",
};
const playerColours = ["#8dff6b", "#ffe27a", "#6bffd8", "#9db4ff", "#ffb38a", "#f5b8ff", "#d4ff4d", "#f2f5ff", "#ff9e9e", "#4db8a0", "#c9a86b", "#7f8cff"];
/** @type {Map<string, string>} */
const assigned = new Map();

/** @type {(body: {ID: string, Kind: string}, me: {ID: string}) => string} */
export function colourOf(body, me) {
  if (body.ID === me.ID) return MY_COLOUR;
  if (body.Kind !== "player") return colours[body.Kind];
  const colour = assigned.get(body.ID) ?? playerColours[assigned.size % playerColours.length];
  assigned.set(body.ID, colour);
  return colour;
}

/** @param {number[][]} points */
function polygon(...points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  path.closePath();
  return path;
}

/** @type {(tips: number, inner: number) => Path2D} */
const star = (tips, inner) => polygon(...Array.from({ length: 2 * tips }, (_, i) => {
  const r = i % 2 ? inner : 1, a = (i * Math.PI) / tips;
  return [r * Math.cos(a), r * Math.sin(a)];
}));

// Shapes have radius 1 and face +x.
const crate = new Path2D("M-.55-.85h1.1l.3.3v1.1l-.3.3h-1.1l-.3-.3v-1.1z");
/** @type {Record<string, Path2D>} */
export const shapes = {
  player: polygon([1.45, 0], [-0.95, 1], [-0.45, 0], [-0.95, -1]),
  crawler: star(5, 0.55), spitter: star(3, 0.85), boss: star(10, 0.74), orb: star(6, 1),
  gem: polygon([0, -0.55], [0.36, 0], [0, 0.55], [-0.36, 0]),
  medkit: crate, scatter: crate, railgun: crate,
};
/** @type {Record<string, Path2D>} */
export const emblems = {
  medkit: new Path2D("M-.42 0h.84M0-.42v.84"),
  scatter: new Path2D("M0 .45v-.9M0 .45-.45-.3M0 .45.45-.3"),
  railgun: new Path2D("M.2-.5-.28.05h.56L-.2.5"),
};
