// A frame of the swarm, as frame.go lays it out and frames.js decodes it.

/** A figure is null where there was nothing to measure. */
export type Figure = number | null;

export interface Point { x: number; y: number }

/** Where a player truly is. Frames list them by seat. */
export interface Truth extends Point { number: number; yaw: number }

/** Where the chosen player draws another. The seat is -1 for one who has gone. */
export interface Seen extends Point { seat: number; tier: number; direct: boolean; age: number }

export interface Tier { players: number; want: number; got: Figure }

/** What is measured both for the chosen player and for the mean one. */
export interface Figures { up: Figure; down: Figure; error: Figure; tiers: Tier[] }

export interface View extends Figures {
  number: number;
  seat: number;
  id: string;
  target: number;
  packets: Figure;
  budgetPackets: number;
  budgetUp: number;
}

export interface Frame extends Figures {
  clock: number;
  time: number;
  duration: number;
  joining: boolean;
  ending: "" | "finished" | "interrupted" | "failed";
  reported: boolean;
  side: number;
  seats: number;
  players: number;
  second: number;
  server: Figure;
  visible: Figure;
  directShare: Figure;
  view: View | null;
  left: number | null;
  truth: Truth[];
  shown: Seen[];
}
