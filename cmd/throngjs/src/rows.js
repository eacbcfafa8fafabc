// States cross to and from Go as rows of bytes, in the layout of wasm/rows.go.

/** @import { State, Player, Entity } from "./throng.js" */

const ROW = 120;
const AGE = 64;
const ID = 72;
const PARENT = 80;
const UPDATES = 88;
const GROUP = 92;
const TIER = 94;
const FLAGS = 95;
const EXTRA_SIZE = 96;
const EXTRA = 104;
const MAX_EXTRA = 16;

const NO_BYTES = new Uint8Array(0);

/** @returns {State} */
function blankState() {
  return { x: 0, y: 0, z: 0, vx: 0, vy: 0, vz: 0, yaw: 0, pitch: 0, flags: 0, extra: NO_BYTES };
}

/**
 * @param {DataView} rows
 * @param {number} at
 * @param {State} state
 */
function readState(rows, at, state) {
  state.x = rows.getFloat64(at, true);
  state.y = rows.getFloat64(at + 8, true);
  state.z = rows.getFloat64(at + 16, true);
  state.vx = rows.getFloat64(at + 24, true);
  state.vy = rows.getFloat64(at + 32, true);
  state.vz = rows.getFloat64(at + 40, true);
  state.yaw = rows.getFloat64(at + 48, true);
  state.pitch = rows.getFloat64(at + 56, true);
  state.flags = rows.getUint8(at + FLAGS);
  const size = rows.getUint8(at + EXTRA_SIZE);
  if (state.extra.length !== size) state.extra = new Uint8Array(size);
  for (let i = 0; i < size; i++) state.extra[i] = rows.getUint8(at + EXTRA + i);
  return state;
}

/** One row, for a state on its way in either direction. */
export class StateRow {
  bytes = new Uint8Array(ROW);
  #view = new DataView(this.bytes.buffer);

  /**
   * Returns the row's bytes, or undefined if the state has too many extra ones.
   * @param {Partial<State>} state
   */
  write({ x = 0, y = 0, z = 0, vx = 0, vy = 0, vz = 0, yaw = 0, pitch = 0, flags = 0, extra = NO_BYTES }) {
    if (extra.length > MAX_EXTRA) return undefined;
    [x, y, z, vx, vy, vz, yaw, pitch].forEach((value, i) => this.#view.setFloat64(8 * i, value, true));
    this.bytes[FLAGS] = flags;
    this.bytes[EXTRA_SIZE] = extra.length;
    this.bytes.set(extra, EXTRA);
    return this.bytes;
  }

  read() {
    return readState(this.#view, 0, blankState());
  }
}

/** An ID as text, made again only when the ID changes. */
class CachedID {
  low = 0;
  high = 0;
  /** @type {string | undefined} */
  text = undefined;

  /**
   * @param {DataView} rows
   * @param {number} at
   */
  matches(rows, at) {
    return this.low === rows.getInt32(at, true) && this.high === rows.getInt32(at + 4, true);
  }

  /**
   * @param {DataView} rows
   * @param {number} at
   */
  read(rows, at) {
    if (!this.matches(rows, at)) {
      this.low = rows.getInt32(at, true);
      this.high = rows.getInt32(at + 4, true);
      this.text = this.low || this.high ? rows.getBigUint64(at, true).toString(16).padStart(16, "0") : undefined;
    }
    return this.text;
  }
}

/** @typedef {{ shown: Player & Entity, id: CachedID, parent: CachedID, frame: number }} Entry */

/** The players or the entities in view. Each keeps its object, so a frame makes no garbage for it. */
export class Table {
  #bytes = new Uint8Array(64 * ROW);
  #rows = new DataView(this.#bytes.buffer);
  /**
   * The key is some bits of the ID, which engines keep without allocating, or the next that is free.
   * @type {Map<number, Entry>}
   */
  #entries = new Map();
  /** @type {(Player & Entity)[]} */
  #list = [];
  #frame = 0;

  /**
   * @param {(bytes: Uint8Array, at: number | undefined) => number} fetch writes the rows that fit, and returns how many there are.
   * @param {number | undefined} time
   */
  read(fetch, time) {
    let count = fetch(this.#bytes, time);
    while (count * ROW > this.#bytes.length) {
      this.#bytes = new Uint8Array(2 * count * ROW);
      this.#rows = new DataView(this.#bytes.buffer);
      count = fetch(this.#bytes, time);
    }
    const rows = this.#rows;
    this.#frame++;
    for (let i = 0, at = 0; i < count; i++, at += ROW) {
      const entry = this.#find(at);
      const shown = entry.shown;
      readState(rows, at, shown);
      shown.age = rows.getFloat64(at + AGE, true);
      shown.updates = rows.getUint32(at + UPDATES, true);
      shown.team = shown.kind = rows.getUint16(at + GROUP, true);
      shown.tier = rows.getUint8(at + TIER);
      shown.parent = entry.parent.read(rows, at + PARENT);
      entry.frame = this.#frame;
      this.#list[i] = shown;
    }
    this.#list.length = count;
    if (this.#entries.size > 2 * count + 64) {
      for (const [key, entry] of this.#entries) if (entry.frame !== this.#frame) this.#entries.delete(key);
    }
    return this.#list;
  }

  /** @param {number} at */
  #find(at) {
    for (let key = this.#rows.getInt32(at + ID, true) & 0x1fffffff; ; key++) {
      let entry = this.#entries.get(key);
      if (entry === undefined) {
        const id = new CachedID();
        const shown = { ...blankState(), id: id.read(this.#rows, at + ID) ?? "", age: 0, updates: 0, tier: 0, team: 0, kind: 0, parent: undefined };
        entry = { shown, id, parent: new CachedID(), frame: 0 };
        this.#entries.set(key, entry);
      }
      if (entry.id.matches(this.#rows, at + ID)) return entry;
    }
  }
}
