// Throng for browsers. throng.d.ts describes what this exports.

import "./wasm_exec.js";
import { StateRow, Table } from "./rows.js";

/** @import * as API from "./throng.js" */

/** @typedef {Record<string, (...args: unknown[]) => unknown>} Methods */

export const SERVER = "0000000000000000";

/** @param {API.ID} id */
export function isEntity(id) {
  return id[0] >= "8";
}

export class ThrongError extends Error {
  name = "ThrongError";

  /**
   * @param {string} message
   * @param {API.ThrongError["code"]} code
   * @param {string} [reason]
   */
  constructor(message, code = "invalid", reason = undefined) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

/**
 * Go cannot throw, so it returns its errors.
 * @param {unknown} value
 */
function errorOf(value) {
  if (!(value instanceof Error)) return undefined;
  const { message, code, reason } = /** @type {API.ThrongError} */ (value);
  return new ThrongError(message, code, reason);
}

/**
 * @template T
 * @param {unknown} value
 * @returns {T}
 */
function unwrap(value) {
  const error = errorOf(value);
  if (error) throw error;
  return /** @type {T} */ (value);
}

// A value of the wrong type would end the whole Go program, so each is checked here.

/**
 * @template T
 * @param {T} value
 * @param {"number" | "string" | "boolean"} type
 * @param {string} what
 */
function typed(value, type, what) {
  if (typeof value !== type) throw new ThrongError(`${what} is ${typeof value}, and must be a ${type}`);
  return value;
}

/**
 * Go would take NaN, or a fraction, for some other number.
 * @param {number} value
 * @param {string} what
 */
function whole(value, what) {
  if (!Number.isSafeInteger(value)) throw new ThrongError(`${what} is ${String(value)}, and must be a whole number`);
  return value;
}

/** @param {number} at */
function checkTime(at) {
  if (!Number.isFinite(at)) throw new ThrongError(`the time is ${String(at)}, and must be milliseconds on the room's clock`);
  return at;
}

/** @param {API.ID} id */
function checkID(id) {
  if (typeof id !== "string" || !/^[0-9a-f]{16}$/.test(id)) throw new ThrongError(`${String(id)} is not an ID: 16 hexadecimal digits`);
  return id;
}

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** @param {API.Data} data */
function bytesOf(data) {
  if (typeof data === "string") return encoder.encode(data);
  if (!(data instanceof Uint8Array)) throw new ThrongError("data must be a Uint8Array or a string");
  return data;
}

/** @type {Promise<Methods> | undefined} */
let loading;

/** @param {API.IdentityOptions} options */
function load({ wasmURL = new URL("throng.wasm", import.meta.url) }) {
  loading ??= start(wasmURL).catch((error) => {
    loading = undefined; // The next call tries again.
    throw new ThrongError(`loading ${wasmURL}: ${error.message}`, "unreachable");
  });
  return loading;
}

/**
 * @param {string | URL} url
 * @returns {Promise<Methods>}
 */
async function start(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`status ${response.status}`);
  const go = new Go();
  const { instance } = await WebAssembly.instantiate(await response.arrayBuffer(), go.importObject);
  return new Promise((resolve) => {
    globalThis.throngStarted = (module) => {
      delete globalThis.throngStarted;
      resolve(/** @type {Methods} */ (module));
    };
    go.run(instance);
  });
}

/**
 * @param {Methods} module
 * @param {API.IdentityOptions} options
 * @returns {string}
 */
function identityOf(module, { identity, storageKey = "throng-identity" }) {
  if (identity !== undefined) return typed(identity, "string", "identity");
  const fresh = /** @type {string} */ (unwrap(module.newIdentity()));
  try {
    const stored = storageKey && localStorage.getItem(storageKey);
    if (stored) return stored;
    if (storageKey) localStorage.setItem(storageKey, fresh);
  } catch {
    // Where storage is forbidden, the player is a new one at each visit.
  }
  return fresh;
}

/** @type {typeof API.newIdentity} */
export async function newIdentity(options = {}) {
  return unwrap((await load(options)).newIdentity());
}

/** @type {typeof API.whoAmI} */
export async function whoAmI(options = {}) {
  const module = await load(options);
  return unwrap(module.describeIdentity(identityOf(module, options)));
}

/**
 * The number that Go has for a name. The names are in Go's order, and the first is the default.
 * @param {string | undefined} name
 * @param {string[]} names
 * @param {string} what
 */
function oneOf(name, names, what) {
  const index = names.indexOf(name ?? names[0]);
  if (index < 0) throw new ThrongError(`${what} is ${name}, and must be one of ${names.join(", ")}`);
  return index;
}

/** @type {typeof API.join} */
export async function join(url, options = {}) {
  const module = await load(options);
  if (options.signal !== undefined && !(options.signal instanceof AbortSignal)) throw new ThrongError("signal must be an AbortSignal");
  const config = {
    url: typed(url, "string", "the join URL"),
    identity: identityOf(module, options),
    token: typed(options.token ?? "", "string", "token"),
    gameVersion: typed(options.gameVersion ?? "", "string", "gameVersion"),
    profile: bytesOf(options.profile ?? ""),
    axes: oneOf(options.axes, ["z-up", "z-up-left", "y-up", "y-up-left", "screen"], "axes"),
    predictor: oneOf(options.predictor, ["auto", "linear", "hold"], "predictor"),
    policy: oneOf(options.policy, ["adaptive", "ladder", "uniform"], "policy"),
    unit: typed(options.unit ?? 1, "number", "unit"),
    packets: whole(options.budget?.packets ?? 0, "budget.packets"),
    bytes: whole(options.budget?.bytes ?? 0, "budget.bytes"),
    downloadLimit: whole(options.downloadLimit ?? 0, "downloadLimit"),
    messageShare: typed(options.messageShare ?? 0, "number", "messageShare"),
    viewRadius: typed(options.viewRadius ?? 0, "number", "viewRadius"),
    size: typed(options.size ?? 0, "number", "size"),
    horizon: whole(options.horizon ?? 0, "horizon"),
    spectator: Boolean(options.spectator),
    quickCorrections: Boolean(options.quickCorrections),
  };
  return wrap(unwrap(await new Promise((resolve) => module.join(config, options.signal, resolve))));
}

/**
 * @param {Methods & { id: API.ID }} methods
 * @returns {API.Peer}
 */
function wrap(methods) {
  /** @type {Promise<void> | undefined} */
  let closing;
  const closed = () => new ThrongError("peer is closed", "closed");
  /**
   * @template T
   * @param {string} name
   * @param {unknown[]} args
   * @returns {T}
   */
  function call(name, ...args) {
    if (closing) throw closed();
    return unwrap(methods[name](...args));
  }

  const row = new StateRow();
  /** @param {Partial<API.State>} state */
  function rowOf(state) {
    if (typeof state !== "object" || state === null) throw new ThrongError("a state must be an object");
    const { flags = 0, extra } = state;
    if ((flags & 0xff) !== flags) throw new ThrongError(`flags is ${flags}, and must be from 0 to 255`);
    if (extra !== undefined && !(extra instanceof Uint8Array)) throw new ThrongError("extra must be a Uint8Array");
    const bytes = row.write(state);
    if (!bytes) throw new ThrongError("a state may have 16 extra bytes", "too-large");
    return bytes;
  }

  /** @param {string} name */
  function reader(name) {
    const table = new Table();
    /** @type {(bytes: Uint8Array, at: number | undefined) => number} */
    const fetch = (bytes, at) => call(name, bytes, at);
    return (/** @type {number | undefined} */ at) => table.read(fetch, time(at));
  }

  /** @param {string} name */
  function finder(name) {
    const table = new Table();
    return (/** @type {API.ID} */ id) => table.read((bytes) => call(name, bytes, checkID(id)), undefined).at(0);
  }

  /** @type {(value: number, what: string) => number} */
  const number = (value, what) => typed(value, "number", what);
  /** @type {(at: number | undefined) => number | undefined} */
  const time = (at) => (at === undefined ? at : checkTime(at));
  /** @type {(name: string) => string} */
  const fieldName = (name) => typed(name, "string", "a field's name");
  /** @type {(v: API.Vector) => number[]} */
  const vector = ({ x, y, z = 0 }) => [x, y, z].map((value) => number(value, "a camera's coordinate"));
  /** @type {API.Peer["field"]} */
  const field = (id, name) => call("field", checkID(id), fieldName(name));

  return {
    id: methods.id,
    get resumed() {
      return call("resumed") === true;
    },
    get team() {
      return Number(call("team"));
    },
    get error() {
      return closing ? closed() : errorOf(methods.error());
    },
    now: () => call("now"),

    setState: (state, at) => call("setState", rowOf(state), time(at)),
    teleport: (state) => call("teleport", rowOf(state)),
    setStateOn(parent, offset) {
      call("setStateOn", checkID(parent), rowOf(offset));
      return row.read();
    },

    players: reader("players"),
    entities: reader("entities"),
    player: finder("player"),
    entity: finder("entity"),
    link: (id) => call("link", checkID(id)),
    drawnAt: (id, at) => (call("drawnAt", checkID(id), checkTime(at), row.bytes) ? row.read() : undefined),
    events: () => call("events"),
    roster: () => call("roster"),
    stats: () => call("stats"),

    field,
    text(id, name) {
      const value = field(id, name);
      return value && decoder.decode(value);
    },
    fields: (id) => new Map(/** @type {[string, Uint8Array][]} */ (call("fields", checkID(id)))),
    setField: (name, value) => call("setField", fieldName(name), value === null ? null : bytesOf(value)),
    appendField: (name, data, keep) => call("appendField", fieldName(name), bytesOf(data), whole(keep, "keep")),

    send(to, data, channel = 0) {
      if (!Number.isInteger(channel) || channel < 0 || channel > 7) throw new ThrongError(`channel ${channel} is not from 0 to 7`);
      call("send", checkID(to), channel, bytesOf(data));
    },
    sendUnreliable: (to, data) => call("sendUnreliable", checkID(to), bytesOf(data)),
    act: (to, data) => call("act", checkID(to), bytesOf(data)),
    actAround: (radius, data) => call("actAround", number(radius, "radius"), bytesOf(data)),
    cue: (radius, data) => call("cue", number(radius, "radius"), bytesOf(data)),

    target: (...ids) => call("target", ...ids.map(checkID)),
    setWeight: (id, weight) => call("setWeight", checkID(id), number(weight, "weight")),
    setAimRange: (distance) => call("setAimRange", number(distance, "distance")),
    setCamera(camera) {
      if (camera === null) call("clearCamera");
      else call("setCamera", ...vector(camera.position), ...vector(camera.direction ?? { x: 0, y: 0 }), number(camera.fov ?? 0, "fov"));
    },
    setViewRadius: (radius) => call("setViewRadius", number(radius, "radius")),
    setSize: (radius) => call("setSize", number(radius, "radius")),
    setSpectator: (spectator) => call("setSpectator", Boolean(spectator)),
    setQuickCorrections: (quick) => call("setQuickCorrections", Boolean(quick)),
    setStateEvents: (on) => call("setStateEvents", Boolean(on)),
    block: (id) => call("block", checkID(id)),
    unblock: (id) => call("unblock", checkID(id)),

    close: () => (closing ??= new Promise((resolve) => methods.close(resolve)).then(unwrap).then(() => undefined)),
  };
}
