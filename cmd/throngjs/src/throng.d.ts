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
  /** Set by the server. 0 is none. */
  team: number;
  /** What it is drawn riding on. */
  parent: ID | undefined;
}

export interface Entity extends Shown {
  /** The game's own number for what it is. */
  kind: number;
}

/**
 * Something that happened to `id`, at a `time` on the room's clock. Ignore kinds that you do not know.
 * For what the server sends, and for the room's fields, `id` is SERVER.
 */
export type Event = { id: ID; time: number } & (
  | { kind: "entered" } // A player or an entity came into view.
  | { kind: "exited"; removed: boolean } // It went out of view, or the server removed the entity.
  | { kind: "joined" } // A player was added to the roster.
  | { kind: "left" } // A player left the room. No "exited" comes with it.
  | { kind: "field"; name: string } // A field changed.
  | { kind: "action"; data: Uint8Array } // From act or actAround.
  | { kind: "cue"; data: Uint8Array; count: number } // The newest of `count` cues.
  | { kind: "unreliable"; data: Uint8Array } // From sendUnreliable.
  | { kind: "message"; data: Uint8Array; channel: number } // From send.
  | { kind: "unconfirmed"; data: Uint8Array; channel: number } // Your message to `id` may not have arrived.
  | { kind: "teleported"; state: State } // The server put this player there. Move there.
  | { kind: "state"; state: State } // A player's state arrived. See setStateEvents.
  | { kind: "path" } // A player's path changed. In a browser, all come through the server.
  | { kind: "misbehaved"; name: string } // A player broke the limit `name`. See block.
  | { kind: "disconnected" } // The server is silent. The peer reconnects by itself.
  | { kind: "reconnected" }
  | { kind: "closed" } // The server has turned this peer away for good. See error.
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
  /** The full angle of view, in radians. The default is 2π/3. */
  fov?: number;
}

export interface Stats {
  /** False while the server is silent. */
  connected: boolean;
  /** The round trip to the server, in milliseconds. */
  rtt: number;
  /** The players in view. */
  shown: number;
  /** The players in the whole room. */
  population: number;
  /** Bytes of messages that are not yet confirmed. */
  queued: number;
  upBytesPerSecond: number;
  downBytesPerSecond: number;
}

export interface IdentityOptions {
  /**
   * Where in localStorage the player's identity is kept, and so its ID: "throng-identity" by
   * default. Null generates a new one each time. A second tab with the same identity replaces the first.
   */
  storageKey?: string | null;
  /** An identity that the game keeps itself, from `newIdentity` or an identity file. */
  identity?: string;
  /** Where throng.wasm is, if not beside this module. Only the first call loads it. */
  wasmURL?: string | URL;
}

export interface JoinOptions extends IdentityOptions {
  /** An admission token, for a server that asks for one. */
  token?: string;
  /** Must equal the server's, if that has one. */
  gameVersion?: string;
  /** Up to 256 bytes for the server's game code. */
  profile?: Data;
  /** "screen" is 2D with y down, as on a canvas, and "y-up" is as in three.js. The default is "z-up". */
  axes?: "z-up" | "z-up-left" | "y-up" | "y-up-left" | "screen";
  /** The length of the game's unit in metres. The default is 1. */
  unit?: number;
  /** How states are carried forward. All players of a game must use the same. The default is "auto". */
  predictor?: "auto" | "linear" | "hold";
  /** How the players in view are given their tiers. The default is "adaptive". */
  policy?: "adaptive" | "ladder" | "uniform";
  /** The most that is sent in a second. The default is 256 packets and 16,000 bytes. */
  budget?: { packets?: number; bytes?: number };
  /** Slows what the peer asks for to so many bytes a second, far players first. By default it follows the budget. */
  downloadLimit?: number;
  /** The most of the budget that actions, messages and fields may take, up to 0.9. The default is a half. */
  messageShare?: number;
  /** Joins as a camera that sees and is not seen. */
  spectator?: boolean;
  /** How far the player sees. The default is no limit. */
  viewRadius?: number;
  /** The radius of the player's bounds. Others see it when those are in view. */
  size?: number;
  /** How many players to show in all, up to 1,000. The default is 510. */
  horizon?: number;
  /**
   * Moves a distant player who was drawn in the wrong place to the right one within 0.6 s,
   * however fast that is. By default it keeps to a believable speed.
   */
  quickCorrections?: boolean;
  /** Cancels the joining. */
  signal?: AbortSignal;
}

/** What the package throws and rejects with. */
export class ThrongError extends Error {
  code: "invalid" | "unreachable" | "refused" | "aborted" | "closed" | "too-large" | "queue-full" | "no-such-player" | "read-only";
  /** Why the server refused, such as "room full" or "kicked". */
  reason: string | undefined;
}

/** One player in one room. The Go package `peer` describes each method in full. */
export interface Peer {
  readonly id: ID;
  /** Whether the server still held this player, with its fields, as after a reload. */
  readonly resumed: boolean;
  readonly team: number;
  /** Why the peer has stopped for good, if it has. */
  readonly error: ThrongError | undefined;
  /** The room's clock, in milliseconds. */
  now(): number;

  /** Gives this player's state, as of now or of a time on the room's clock. Call it in each frame. What is left out is zero. */
  setState(state: Partial<State>, at?: number): void;
  /** Like setState, but viewers snap to the new place. */
  teleport(state: Partial<State>): void;
  /**
   * Takes the place of setState while the player rides on another player or an entity in view. The offset is in
   * the parent's frame. It returns the player's state in the world, or throws "no-such-player" if the parent has gone.
   */
  setStateOn(parent: ID, offset: Partial<State>): State;

  /** Those in view, now or at a time on the room's clock. The next call overwrites the array. */
  players(at?: number): readonly Player[];
  entities(at?: number): readonly Entity[];
  /** One player or entity as it should be drawn now, if it is in view. */
  player(id: ID): Player | undefined;
  entity(id: ID): Entity | undefined;
  /** How often a player in view is asked for, and how often its states have been coming. */
  link(id: ID): { tier: number; hz: number } | undefined;
  /** Where a player or an entity was drawn, up to a second ago. */
  drawnAt(id: ID, at: number): State | undefined;
  /** What has happened since the last call. */
  events(): Event[];
  /** Everyone in the room, in view or not. It is empty while the room is over its roster limit, 64 by default. */
  roster(): { id: ID; team: number; spectator: boolean }[];
  stats(): Stats;

  /** A copy of a field of this player, of a player or an entity in view, or of the room (SERVER). */
  field(id: ID, name: string): Uint8Array | undefined;
  /** A field read as UTF-8. It is another player's text: put it in a page as text, never as HTML. */
  text(id: ID, name: string): string | undefined;
  fields(id: ID): Map<string, Uint8Array>;
  /** Sets a lasting value of this player's, such as a name, which its viewers get. Null deletes the field. */
  setField(name: string, value: Data | null): void;
  /** Adds to the end of a field, and trims its start so that at most `keep` bytes remain. */
  appendField(name: string, data: Data, keep: number): void;

  /** A reliable message of up to 64 KiB, to a player or to SERVER. Each channel, from 0 (the default) to 7, keeps its order. */
  send(to: ID, data: Data, channel?: number): void;
  /** Up to 1,000 bytes, such as voice or input, to a player or to SERVER. It may be lost or overtaken. */
  sendUnreliable(to: ID, data: Data): void;
  /** Up to 64 bytes that are worth nothing late, such as a shot, to a player or to SERVER. It may be lost. */
  act(to: ID, data: Data): void;
  /** Like act, to everyone within a radius. */
  actAround(radius: number, data: Data): void;
  /** A cosmetic event, such as a tracer, for those within a radius who see this player. It may be lost or merged. */
  cue(radius: number, data: Data): void;

  /** Asks for up to 8 players in view at the fastest rate, in place of any named before. */
  target(...ids: ID[]): void;
  /** Ranks a player, such as a squad mate, as if it were so many times nearer. 1 undoes it. */
  setWeight(id: ID, weight: number): void;
  /** How far away the game's aiming ray meets a wall, so that players behind it do not count as aimed at. 0 is no end. */
  setAimRange(distance: number): void;
  /** Has players chosen and ranked from a camera. Null goes back to looking from the player's own state. */
  setCamera(camera: Camera | null): void;
  /** These four change the options of the same names. */
  setViewRadius(radius: number): void;
  setSize(radius: number): void;
  setSpectator(spectator: boolean): void;
  setQuickCorrections(quick: boolean): void;
  /** Turns "state" events on or off. Their states are not predicted or smoothed, so they suit a trail. */
  setStateEvents(on: boolean): void;
  /** Drops a player's actions, cues and messages. It is still drawn. */
  block(id: ID): void;
  unblock(id: ID): void;

  /** Leaves the room. After that, the other methods throw. */
  close(): Promise<void>;
}

/** Joins the room of a join URL, whose server must take WebSockets. */
export function join(url: string, options?: JoinOptions): Promise<Peer>;

/** Generates an identity for a game that stores its own. It is secret: whoever has it is that player. */
export function newIdentity(options?: Pick<IdentityOptions, "wasmURL">): Promise<string>;

/** The ID and key that `join` would use, for asking a backend for a token. */
export function whoAmI(options?: IdentityOptions): Promise<{ id: ID; publicKey: string }>;
