// What the Go process sends, as tab.go, display.go, scene.go and level.go define it.

export interface Point { X: number; Y: number }

export interface Level {
  HalfWidth: number;
  HalfHeight: number;
  Walls: { A: Point; B: Point; Radius: number }[];
  Portals: Point[];
  Depots: Point[];
}

export interface Body extends Point {
  ID: string;
  Kind: string;
  VX: number;
  VY: number;
  Yaw: number;
  Radius: number;
  Health: number;
  Full: number;
  Name?: string;
  Score?: number;
  Weapon?: string;
  Shield?: boolean;
  Dashing?: boolean;
  Path?: string;
  Hz?: number;
}

export interface Effect extends Point {
  Type: "shot" | "end";
  Kind: string;
  By: string;
  Whom: string;
  ToX: number;
  ToY: number;
  Struck: boolean;
  Points: number;
}

export interface Scene {
  /** This player's comes first. */
  Bodies: Body[];
  Effects: Effect[] | null;
  Placed: boolean;
  Wave: number;
  Seconds: number;
  Dash: number;
  Host: "" | "silent" | "gone" | "stopped";
  Crowd: [xDecimetres: number, yDecimetres: number, tier: number][];
  Board: { ID: string; Rank: number; Name: string; Score: number }[];
  Verdict?: { Headline: string; Detail: string };
  Net: { Connected: boolean; Direct: number; Shown: number; UpKbps: number; DownKbps: number; RTT: number };
}

export interface Message {
  Welcome?: Level & { Name: string; Invite: string; Identity: string };
  Level?: Level;
  Scene?: Scene;
  Error?: string;
  Retry?: boolean;
}
