// The data that `report::page::data` gives, and the viewer's own structures.
// Nodes, values, graphs and the rest refer to each other by their place in the lists of `Data`.

interface Data {
  title: string;
  check: Check;
  symbols: SizeSymbol[];
  /** Named sizes that flags fixed, with what they stand for. */
  fixed: [string, string][];
  /** What the whole model requires, and what each node does. */
  requires: Need[];
  needs: Need[];
  /** What each node in a branch requires when it runs, in the order of the nodes. */
  branchNeeds: Need[];
  assumptions: Assumption[];
  nodes: ModelNode[];
  values: Value[];
  /** The main graph is the last. */
  graphs: Graph[];
  links: [formula: number, node: number | null, next: number | null, end: string | null][];
  formulas: string[];
  operators: Operator[];
  types: Type[];
  modules: { name: string; class?: string; parent?: number }[];
}

type Verdict = "ok" | "undecided" | "failed";

interface Findings {
  verdict: Verdict;
  targets: TargetSummary[];
  problems: Problem[];
}

interface Check extends Findings {
  tensors: number;
  known: number;
  unchecked: number;
  loads: boolean;
  fails: boolean;
  accepts?: Need[];
  proved: string[];
  given: string[];
  refuses?: string;
}

interface Problem {
  severity: "error" | "warning";
  code: string;
  message: string;
  node?: number;
  /** The node's name. */
  at?: string;
  /** The host sets it on what keeps a new model from being made. */
  stopsConversion?: boolean;
  /** The name of the target that refuses the node, or of which nothing is known there. */
  target?: string;
  details: [string, string][];
}

/** What one target makes of the model. Its nodes are the problems that name it. */
interface TargetSummary {
  name: string;
  verdict: Verdict;
  /** What `check` prints of it. */
  lines: string[];
}

/** What the host of the viewer has found. Its problems are shown on their nodes, beside the model's own. */
interface Outlook extends Omit<Findings, "verdict"> {
  verdict: Verdict | "checking";
  /** The host has a new model that passes. */
  isMended?: boolean;
}

/** The name of a tab of the sidebar, and what makes its content. */
type Tab = [name: string, build: () => HTMLElement];

interface SizeSymbol {
  name: string;
  kind: "input" | "data" | "lost";
  min?: string;
  max?: string;
  input?: string;
  axis?: number;
  node?: number;
  most?: string;
  reason?: string;
}

interface Need {
  condition: string;
  node?: number;
  certain: boolean;
}

interface Assumption {
  text: string;
  condition?: string;
  node?: number;
}

interface ModelNode {
  name: string;
  operator: number;
  module?: number;
  inputs: (number | null)[];
  outputs: (number | null)[];
  captured?: number[];
  state?: "failed" | "after-fault" | "unknown" | "unchecked";
  why?: string;
}

interface Operator {
  op: string;
  domain: string;
  attributes: [string, string][];
  broadcast?: string;
  role: "constant" | "arithmetic" | "main";
}

interface Value {
  name: string;
  type: number;
  chains: number[];
  viewOf?: number;
  trust?: string;
  origin?: string;
}

interface Type {
  name: string;
  shape?: string[];
  strides?: string[];
  offset?: string;
  elements?: string[];
}

interface Graph {
  name: string;
  parent?: number;
  when?: string;
  nodes: number[];
  given: number[];
  outputs: number[];
}

type Child = Node | string | false | null | undefined | Child[];

/** A number, a name, or an operator with its operands. */
type Syntax = bigint | string | { operator: string; operands: Syntax[] };

/** A formula that is worked out as far as it can be. A sum has `terms`, and a number a `value`. */
interface Reduced {
  text: string;
  binding: number;
  value?: bigint;
  terms?: Term[];
}

interface Term {
  times: bigint;
  factors: Reduced[];
}

/** One of these is set. `group` is the key of a unit in the graph that is shown. */
interface Target {
  node?: number;
  value?: number;
  symbol?: string;
  group?: string;
  /** With `value`: the axis whose chain is shown. */
  axis?: number;
}

/** A leaf, which is a node or an end of the graph, or a group of units. */
interface Unit {
  kind: "node" | "input" | "outer" | "output" | "module" | "repeat" | "part";
  name: string;
  /** The nodes in it. */
  leaves: Unit[];
  parent?: Unit;
  /** Units with one token have the same operators. */
  token?: string;

  /** Of a leaf: its node or value, its place among the leaves, its modules, and its wiring. */
  id?: number;
  index?: number;
  path?: number[];
  reads?: number[];
  gives?: number[];
  from?: Unit[];
  to?: Unit[];
  /** It is the only node of its module. */
  isModule?: boolean;

  /** Of a group. Each child comes after those that it reads. */
  children?: Unit[];
  key?: string;
  /** Such as the class of a module. */
  caption?: string;
  times?: number;
  /** The inputs and outputs of the graph that are drawn inside it. */
  ends?: number;
}

interface Tree {
  root: Unit;
  leaves: Unit[];
  givers: Map<number, Unit>;
  nodes: Map<number, Unit>;
  groups: Map<string, Unit>;
}

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A unit as it is drawn. */
interface Frame extends Box {
  unit: Unit;
  at: number;
  depth: number;
  parent?: Frame;
  /** If it is open. */
  children?: Frame[];
  content?: Content;
  mark?: Mark;
  outlets: Map<string, Outlet>;
  /** The frames that it reads. */
  sources: Set<Frame>;
  /** If it is open: the wires among its children, and where those from outside cross its border. */
  nets?: Map<Outlet, Net>;
  pins?: Map<Outlet, number>;
  wires?: Wire[];
}

interface Content {
  title: string;
  caption: string;
  lines: Line[];
  width: number;
  height: number;
}

/** A line of a box, and the subgraph that it stands for. */
type Line = [lead: string, text: string, graph?: number];

interface Mark {
  kind: "error" | "broken" | "obstacle" | "risky" | "warning" | "unknown" | "after-fault" | "void" | "skipped";
  badge?: string;
}

/** The values of one type that leave a closed frame, with their label. */
interface Outlet {
  frame: Frame;
  value: number;
  label: Label;
  /** From the middle of the frame. */
  offset: number;
  targets: Set<Frame>;
}

interface Label {
  lines: { text: string; axis?: number }[][];
  tone: string;
  width: number;
  height: number;
}

/** The wire of one outlet within one open frame. `null` is that frame's border. */
interface Net {
  from: Frame | null;
  to: Set<Frame | null>;
}

/** A frame, or a wire where it passes a layer. */
interface Vertex {
  layer: number;
  width: number;
  frame?: Frame;
  up: Edge[];
  down: Edge[];
  order: number;
  x: number;
}

interface Edge {
  outlet: Outlet;
  upper: Vertex;
  lower: Vertex;
  /** Its ends, from the middles of its vertices. */
  start: number;
  end: number;
}

/** It runs straight down from `y1` to `bend`, and curves from there. */
interface Wire {
  outlet: Outlet;
  to?: Frame;
  x1: number;
  y1: number;
  bend: number;
  x2: number;
  y2: number;
}

interface Chart {
  width: number;
  height: number;
  /** A frame comes before those in it. */
  frames: Frame[];
  wires: Wire[];
  frameOf: Map<Unit, Frame>;
}

interface View {
  open: Set<string>;
  camera: { x: number; y: number; zoom: number; width: number };
  selection: Target | null;
}
