// What the page and the server say to each other. These routes serve only this page, and may change with it.
//
// A request is `GET api/NAME?token=…&run=…&…`, relative to the page, with the page's own `token` and `run` (which is left out
// for the run that the command named). Times are whole nanoseconds since the run's first event. An error is a line of text:
// 400 for a bad parameter, 403 for a wrong token, 404 for what is not there, and 503 for what is being built or rebuilt.

/** `api/run` answers at once. Ask again until every stage is done. */
export interface Run {
  id: string;
  path: string;
  /** What has been built. `calls` comes first, and nothing below answers without it. */
  stages: Record<"calls" | "messages" | "waits" | "windows", Stage>;
}

export interface Stage {
  state: "waiting" | "working" | "done" | "failed";
  /** 0 to 1, while it is working. */
  share: number;
  /** Why it failed. */
  error: string;
}

/** 0 is MPI, 1 OpenMP and 2 the rest: the order of importance. */
export type Kind = 0 | 1 | 2;

/** `api/layout`. Ask again when a stage is done, as it then has more. */
export interface Layout {
  format: string;
  command: string;
  /** It has samples for the Memory page. */
  hasMemory: boolean;
  duration: number;
  /** The size of the job. A rank with no trace is not in `processes`. */
  ranks: number;
  /** By id. 0 is the time outside any region, and 1 the time that was not traced. */
  regions: { name: string; kind: Kind }[];
  metrics: { name: string; unit: string }[];
  processes: Process[];
  /** The whole run in equal steps: each kind's share of the time, and the region of the last kind that has most of it. */
  overview: { shares: Record<Kind, number>; region: number }[];
  warnings: string[];
  windows: { id: number; members: string; hasFences: boolean; epochRanks: number[] }[];
  /** Null until waits are done. */
  waits: Waits | null;
}

export interface Process {
  rank: number;
  host: string;
  /** "finished", "exited", "died", "running" or "unfinished". */
  state: string;
  threads: Thread[];
}

export interface Thread {
  name: string;
  /** How many `d` lanes it has. A source of metrics has none. */
  depths: number;
  callsMPI: boolean;
  /** Indices into `Layout.metrics`. */
  metrics: number[];
  /** Its last event, and the region that it then was in and never left, or -1. */
  end: number;
  stuckIn: number;
}

export interface Waits {
  waiting: number;
  /** Of the ranks' time, 0 to 1. */
  share: number;
  /** By id, in words. */
  patterns: string[];
  /** The top causes. Those that are not `important` are no findings. */
  causes: { text: string; important: boolean; worst: Place | null }[];
}

/** Something in a lane, for `api/item` and to zoom to. */
export interface Place {
  lane: string;
  start: number;
  end: number;
}

/**
 * `api/view?from=&until=&pixels=&lanes=c.0.0,d.0.0.1&kinds=0,1,2&colour=kind|time&messages=1&collectives=1`
 *
 * It takes at most 8,192 pixels and 1,024 lanes. A lane with nothing in it, or not yet built, is empty. With R a rank and T a
 * thread, the lanes and the ids of their boxes are:
 *
 *     c.R.T    the innermost region at each moment, so a call is cut by those inside it; region
 *     m.R.T    the same, of MPI only, to lay over a folded row; region
 *     d.R.T.D  whole calls at depth D; region
 *     w.R.T    waits; pattern. Merged ones are given only where they fill half of the time.
 *     p.R.T    the critical path; 0
 *     f.W      the fence epochs of window W; 0, or 1 if a rank kept the others waiting for a fifth of it
 *     e.R.W    a rank's other epochs on window W; 0 access, 1 exposure, 2 shared lock, 3 exclusive lock
 *     x.R.T.M  the readings of metric M, in `counters`
 *
 * `kinds` filters before merging. With `colour=kind` a merged box has the id of its most important kind's longest call, and with
 * `time` of the region that has most time in it. Messages and collectives are those of the ranks that `lanes` names.
 */
export interface View {
  /**
   * For each lane, four numbers a box: the gap since the last box's end (the first: since `from`, so perhaps negative), its
   * length, its id, and -1 if it is one item, or else the number of calls, waits or epochs that begin in it.
   */
  boxes: number[][];
  /** For each lane, four numbers a step: gap and length as above, and the least and the greatest value in it. */
  counters: number[][];
  /**
   * Seven numbers an arrow: the sender's rank, thread and time, the receiver's likewise, and how many messages it stands for.
   * Its times are since `from`. Either end may be off the screen.
   */
  arrows: number[];
  frames: Frames[];
  /** Communicators that may have collectives here, but were too many to draw. */
  hiddenCommunicators: number;
}

/** The collectives of one communicator, as boxes whose id is a region. */
export interface Frames {
  /** For `api/item`. */
  lane: string;
  name: string;
  /** Its ranks, as pairs of first and last. */
  members: number[];
  boxes: number[];
}

/** `api/heat?from=&until=&columns=&rows=&first=&last=&of=mpi|waiting`, for ranks `first` to `last`. At most 1,024 by 2,048. */
export interface Heat {
  /** No more than there are ranks. Row i has the ranks from first + floor(i * n / rows), with n = last - first + 1. */
  rows: number;
  columns: number;
  /** Base64, a byte a cell, row by row: 0 to 200 for a share of 0 to 1, or 255 where nothing was recorded. */
  cells: string;
  /** Above 1 if only one rank in so many was looked at. */
  stride: number;
}

/** `api/summary?from=&until=`: the panels, over all ranks. */
export interface Summary {
  /** Most time first. The time is without the regions inside, and calls count where they begin. */
  functions: { region: number; calls: number; time: number }[];
  /** Null until messages are done. */
  traffic: {
    /** Ranks in each row and column, of which there are at most 64. */
    group: number;
    cells: { from: number; to: number; count: number; bytes: number }[];
    sizes: { least: number; most: number; count: number; bytes: number }[];
    /** Messages whose size is not in the trace, and in none of the bytes. */
    unsized: number;
  } | null;
}

/** `api/item?lane=&at=`, and for a `c` or `m` lane optionally `&region=` to choose among the calls that are open then. */
export interface Item extends Place {
  title: string;
  /** For a call, or else -1. */
  region: number;
  /** To show as they are. Start, end and length are not among them. */
  facts: { label: string; text: string }[];
  /** For `api/source`, or -1. */
  site: number;
  /** The calls around it, outermost first. */
  callers: (Place & { region: number })[];
  messages: Message[];
  moreMessages: number;
  /** A wait in this call, or the item itself, for `api/origin`. */
  wait: (Place & { pattern: number }) | null;
  /** At a fence epoch's closing fence, earliest first. */
  arrivals: { rank: number; time: number }[];
}

export interface Message {
  /** Whether the item's call is the sender. */
  sent: boolean;
  /** Null if the trace does not tell. */
  bytes: number | null;
  /** -1 for an unmatched receive that takes any. */
  tag: number;
  communicator: string;
  /** The other rank, or -1. */
  peer: number;
  /** The call at the other end; null if there is none. */
  partner: (Place & { name: string; where: string }) | null;
}

/** `api/origin?lane=w.R.T&at=` answers "who caused this?" with the steps from that wait to the work that began it. */
export type Origin = (Place & { text: string })[];

/**
 * `api/find?name=&at=&rank=&thread=&direction=next|previous` gives the nearest call after or before a moment and thread whose
 * name contains the text, in any case. It wraps round. Leave out `rank` and `thread` to include calls that begin at `at`.
 */
export interface Found {
  total: number;
  /** From 1. */
  position: number;
  call: (Place & { rank: number; thread: number; region: number }) | null;
}

/** `api/source?site=` gives 404 if the file is not at hand. */
export interface Source {
  file: string;
  line: number;
  firstLine: number;
  lines: string[];
  /** The file is newer than the run, so its lines may have moved. */
  changed: boolean;
}

/** `api/settings`. `PUT api/settings` takes both maps, and replaces them. Colours are "#rrggbb", by the region's name. */
export interface Settings {
  forThisTrace: Record<string, string>;
  forAll: Record<string, string>;
}

/** `api/preferences`. `PUT` changes those that it names. Null is for one that the user has not set. */
export type Preferences = Partial<Record<"dark" | "overview" | "panels" | "side", boolean | null>>;

/** `api/recent`, newest first; `DELETE` clears it. The page opens one with `?token=…&run=ID`. */
export type Recent = { id: string; path: string; opened: string }[];

// `api/report` is a page of its own, with the run's summary. A run that has no timeline shows only that.
