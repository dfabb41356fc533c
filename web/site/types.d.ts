// What passes between the page, the worker and the library.

/** What an entry of the browser's history says of its model. The key tells files of one name apart. */
interface Entry {
  name: string;
  key: string;
}

interface OpenModel {
  engine: import("./engine.js").Engine;
  offer: Offer;
  isExample: boolean;
  assertUnchanged: () => Promise<void>;
  /** The visitor was told to open the file again. */
  hasChanged: boolean;
}

/** What a model has, and what it can be converted to. */
interface Offer {
  opset: number | null;
  opsets: [oldest: number, newest: number];
  /** The first is the default. */
  targets: [name: string, title: string][];
  /** The files of external data that it refers to, and those of them that were not given. */
  dataFiles: string[];
  absent: string[];
}

/** A command that writes a model, with its flags. */
interface Step {
  command: "fix" | "free" | "simplify" | "convert";
  /** What it adds to the file's name. */
  suffix: string;
  dims?: [name: string, size: string][];
  fuse?: boolean;
  partial?: boolean;
  target?: string;
  opset?: number;
  dtype?: string;
  weights?: string;
}

interface Plan {
  /** The names of the original and of the result. */
  file: string;
  name: string;
  steps: Step[];
  /** The original is checked for this target at these sizes, and the result for the target. */
  target?: string;
  dims: Step["dims"];
  /** Nothing else is asked for, so a model that runs on the target needs no step. */
  isOnlyForTarget?: boolean;
}

/** It has either `declined` or all the rest. */
interface Outcome {
  declined?: { step: number; problems: Problem[] };
  /** What each command prints. */
  summaries?: string[];
  /** What `check` says of the result. */
  findings?: Findings;
  size?: number;
  /** A data file that is made for the result, and those of the original that it still needs. */
  ownData?: [name: string, size: number] | null;
  sharedData?: string[];
}

/** The worker gives one of these. */
interface Reply {
  answer?: unknown;
  refusal?: string;
  crash?: string;
}

/** Only workers have it, and their types do not mix with the page's. */
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}
