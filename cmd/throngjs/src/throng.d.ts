/** A player or an entity: 16 hexadecimal digits. */
export type ID = string;

/** The ID of the server as a sender or a recipient, and of the room as an owner of fields. */
export const SERVER: ID;

/** Tells an entity's ID from a player's. */
export function isEntity(id: ID): boolean;

/** Bytes, or text that is sent as UTF-8. */
export type Data = Uint8Array | string;

/** Where a player is and how it moves, in the game's axes and unit. Angles are radians. */
export interface State {
  x: number;
  y: number;
  z: number;
  vx: number;
  vy: number;
  vz: number;
  yaw: number;
  pitch: number;
  /** Eight bits of the game's own. */
  flags: number;
  /** Up to 16 bytes of the game's own. */
  extra: Uint8Array;
}

/** What is in view, predicted and smoothed. Each keeps its object while it stays, and every call overwrites that. */
export interface Shown extends State {
  id: ID;
  /** Milliseconds since its newest state was sampled. */
  age: number;
  /** Counts the states that have come. */
  updates: number;
}

export interface Player extends Shown {
  /** How often it is asked for: 0 is 16 Hz, and each one more is half the rate. */
  tier: number;
  team: number;
  /** What it rides on. */
  parent: ID | undefined;
}

export interface Entity extends Shown {
  kind: number;
}

/** Something that happened to `id`, at a `time` on the room's clock. Ignore kinds that you do not know. */
export type Event = { id: ID; time: number } & (
  | { kind: "entered" | "joined" | "left" | "path" | "disconnected" | "reconnected" | "closed" }
  | { kind: "exited"; removed: boolean }
  | { kind: "field" | "misbehaved"; name: string }
  | { kind: "action" | "unreliable"; data: Uint8Array }
  | { kind: "cue"; data: Uint8Array; count: number }
  | { kind: "message" | "unconfirmed"; data: Uint8Array; channel: number }
  | { kind: "teleported" | "state"; state: State }
);

export interface Vector {
  x: number;
  y: number;
  z?: number;
}

export interface Camera {
  position: Vector;
  /** Where it looks. Without one it looks all round, as from above. */
  direction?: Vector;
  /** The full angle of view. The default is 120°. */
  fov?: number;
}

export interface Stats {
  connected: boolean;
  /** The round trip to the server, in milliseconds. */
  rtt: number;
  shown: number;
  population: number;
  /** Bytes of messages that are not yet confirmed. */
  queued: number;
  upBytesPerSecond: number;
  downBytesPerSecond: number;
}

export interface IdentityOptions {
  /**
   * Where in localStorage the player's identity is kept, and so its ID: "throng-identity" by
   * default. Null draws a new one each time. A second tab with the same identity replaces the first.
   */
  storageKey?: string | null;
  /** An identity that the game keeps itself, from `newIdentity` or an identity file. */
  identity?: string;
  /** Where throng.wasm is, if not beside this module. Only the first call loads it. */
  wasmURL?: string | URL;
}

export interface JoinOptions extends IdentityOptions {
  token?: string;
  gameVersion?: string;
  /** Up to 256 bytes for the server's game code. */
  profile?: Data;
  /** "screen" is 2D with y down, as on a canvas, and "y-up" is as in three.js. The default is "z-up". */
  axes?: "z-up" | "z-up-left" | "y-up" | "y-up-left" | "screen";
  /** The length of the game's unit in metres. The default is 1. */
  unit?: number;
  /** The most that is sent in a second. */
  budget?: { packets?: number; bytes?: number };
  spectator?: boolean;
  viewRadius?: number;
  size?: number;
  horizon?: number;
  quickCorrections?: boolean;
  /** Calls off the joining. */
  signal?: AbortSignal;
}

/** What the package throws and rejects with. */
export class ThrongError extends Error {
  code: "invalid" | "unreachable" | "refused" | "aborted" | "closed" | "too-large" | "queue-full" | "no-such-player" | "read-only";
  /** Why the server refused, such as "room full" or "kicked". */
  reason: string | undefined;
}

/** One player in one room. Each method is that of the same name in the Go package `peer`. */
export interface Peer {
  readonly id: ID;
  /** Whether the server still held this player, with its fields, as after a reload. */
  readonly resumed: boolean;
  readonly team: number;
  /** Why the peer has stopped for good, if it has. */
  readonly error: ThrongError | undefined;
  /** The room's clock, in milliseconds. */
  now(): number;

  /** Call it in each frame, with the time if that is not now. What is left out is zero. */
  setState(state: Partial<State>, at?: number): void;
  teleport(state: Partial<State>): void;
  /** setState for a rider. It returns the player's state in the world. */
  setStateOn(parent: ID, offset: Partial<State>): State;

  /** Those in view, now or at a time on the room's clock. The next call overwrites the array. */
  players(at?: number): readonly Player[];
  entities(at?: number): readonly Entity[];
  player(id: ID): Player | undefined;
  entity(id: ID): Entity | undefined;
  /** How often a player in view is asked for, and how often its states have been coming. */
  link(id: ID): { tier: number; hz: number } | undefined;
  /** Where a player or an entity was drawn, up to a second ago. */
  drawnAt(id: ID, at: number): State | undefined;
  /** What has happened since the last call. */
  events(): Event[];
  roster(): { id: ID; team: number; spectator: boolean }[];
  stats(): Stats;

  field(id: ID, name: string): Uint8Array | undefined;
  /** A field read as UTF-8. It is another player's text: put it in a page as text, never as HTML. */
  text(id: ID, name: string): string | undefined;
  fields(id: ID): Map<string, Uint8Array>;
  /** Null deletes the field. */
  setField(name: string, value: Data | null): void;
  /** Adds to the end of a field, and trims its start so that at most `keep` bytes remain. */
  appendField(name: string, data: Data, keep: number): void;

  /** A reliable message, to a player or to SERVER, on a channel from 0 to 7. */
  send(to: ID, data: Data, channel?: number): void;
  sendUnreliable(to: ID, data: Data): void;
  act(to: ID, data: Data): void;
  actAround(radius: number, data: Data): void;
  cue(radius: number, data: Data): void;

  target(...ids: ID[]): void;
  setWeight(id: ID, weight: number): void;
  setAimRange(distance: number): void;
  /** Null goes back to looking from the player's own state. */
  setCamera(camera: Camera | null): void;
  setViewRadius(radius: number): void;
  setSize(radius: number): void;
  setSpectator(spectator: boolean): void;
  setQuickCorrections(quick: boolean): void;
  setStateEvents(on: boolean): void;
  block(id: ID): void;
  unblock(id: ID): void;

  /** Leaves the room. After that, the other methods throw. */
  close(): Promise<void>;
}

/** Joins the room of a join URL, whose server must take WebSockets. */
export function join(url: string, options?: JoinOptions): Promise<Peer>;

/** Draws an identity for a game that keeps its own. It is secret: whoever has it is that player. */
export function newIdentity(options?: Pick<IdentityOptions, "wasmURL">): Promise<string>;

/** The ID and key that `join` would use, for asking a backend for a token. */
export function whoAmI(options?: IdentityOptions): Promise<{ id: ID; publicKey: string }>;
