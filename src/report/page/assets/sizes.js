// What the typed sizes mean: their values, what they break, and where the formulas stop being true.

import { failuresOf } from "./blame.js";
import { evaluate, resolve } from "./formula.js";
import { data, enclosing, index, present, typeOf } from "./model.js";

/** @type {ReturnType<typeof judgement>} */
export let judged;

/** The value that was typed for a size, or what is wrong with it. Nothing typed gives neither.
 * @type {(symbol: SizeSymbol, typed: string, sizes: Map<string, bigint>) => {value?: bigint, fault?: string, isZero?: boolean}} */
function readSize({ name, kind, min = "0", max, most }, typed, sizes) {
  const text = typed.trim();
  if (text === "") return {};
  if (!/^\+?(\d+|\d{1,3}([,_ ]\d{3})+)$/.test(text)) return { fault: "Type a whole number, such as 128." };
  const value = BigInt(text.replace(/\D/g, ""));
  const limit = most && evaluate(most, sizes);
  if (typeof limit === "bigint" && value > limit) {
    return { fault: `${name} is at most ${most}${String(limit) === most ? "" : `, which is ${limit} here`}.` };
  }
  if (value >= 2n ** 63n) return { fault: "A size has at most 63 bits." };
  const range = value < BigInt(min) ? `>= ${min}` : max !== undefined && value > BigInt(max) ? `<= ${max}` : "";
  if (range === "") return { value };
  if (kind !== "input") return { fault: `Every run has ${name} ${range}.` };
  return {
    fault: `The formulas hold only for ${name} ${range}. For this value, draw the page with --dim ${name}=${value}.`,
    isZero: value === 0n,
  };
}

/** A bound names only earlier symbols, so one pass reads them all.
 * @param {Map<string, string>} typed */
function readSizes(typed) {
  /** @type {Map<string, bigint>} */
  const sizes = new Map();
  /** @type {Map<string, string>} */
  const faults = new Map();
  /** The input sizes among the faults that are 0, which a model may well take.
   * @type {Set<string>} */
  const zeros = new Set();
  for (const symbol of data.symbols.filter(({ name, kind }) => kind !== "lost" && typed.has(name))) {
    const { value, fault, isZero } = readSize(symbol, typed.get(symbol.name), sizes);
    if (fault) faults.set(symbol.name, fault);
    if (isZero) zeros.add(symbol.name);
    if (value !== undefined) sizes.set(symbol.name, value);
  }
  const isTyped = sizes.size > 0;
  for (const [name, formula] of data.fixed) {
    const value = evaluate(formula, sizes);
    if (value !== undefined && !index.symbols.has(name)) sizes.set(name, value);
  }
  return { sizes, faults, zeros, isTyped };
}

/** Values are numbered in the order of inference. This is the first that can rest on what the node requires.
 * @type {(node: number | undefined) => number} */
function firstValueOf(node) {
  for (let next = node ?? 0; next < data.nodes.length; next++) {
    const [output] = present(data.nodes[next].outputs);
    if (output !== undefined) return output;
  }
  return Infinity;
}

/** @param {Map<string, string>} typed */
function judgement(typed) {
  const { sizes, faults, zeros, isTyped } = readSizes(typed);
  /** @type {(condition?: string) => boolean} */
  const isFalse = (condition) => isTyped && condition !== undefined && evaluate(condition, sizes) === 0n;
  const skipped = new Set([...data.graphs.keys()].filter((graph) => isFalse(data.graphs[graph].when)));
  /** @type {(node?: number) => boolean} */
  const mayRun = (node) =>
    node === undefined || !enclosing(index.graphOfNode[node]).some((graph) => skipped.has(graph));
  const broken = data.needs.filter((need) => isFalse(need.condition));
  // A later requirement is simplified by the earlier ones, so only the first that breaks is sure to be at fault.
  const refusal =
    broken.find((need) => need.certain) ??
    [...data.requires, ...(data.check.accepts ?? [])].find((need) => isFalse(need.condition));
  const failures = refusal ? failuresOf(refusal, isFalse, mayRun) : [];
  const risks = broken.filter(({ node, certain }) => !certain && mayRun(node) && !(node >= failures[0]?.node));
  const doubts = data.assumptions.filter(({ condition, node }) => isFalse(condition) && mayRun(node));
  /** For each graph, the first value that has no numbers, and why.
   * @type {Map<number, {from: number, why: string}>} */
  const cuts = new Map();
  /** @type {(graph: number, node: number | undefined, why: string) => void} */
  const cut = (graph, node, why) => {
    const from = firstValueOf(node);
    if (from < (cuts.get(graph)?.from ?? Infinity)) cuts.set(graph, { from, why });
  };
  if (refusal) cut(index.main, failures.at(-1)?.node, "the run has failed by then");
  for (const { node } of failures) cut(index.graphOfNode[node], node, "the run has failed by then");
  for (const { node } of risks) cut(index.graphOfNode[node], node, "a run that comes this way has failed by then");
  for (const { node } of doubts) cut(index.main, node, "an assumption does not hold");
  /** @type {Map<Type, Type | undefined>} */
  const types = new Map();
  return { sizes, faults, zeros, isTyped, skipped, refusal, failures, risks, doubts, cuts, types };
}

/** @type {(typed: Map<string, string>) => void} */
export function judge(typed) {
  judged = judgement(typed);
}

/** Whether the sizes rule out a graph, or one around it.
 * @type {(graph: number) => boolean} */
export const isSkipped = (graph) =>
  judged.skipped.size > 0 && enclosing(graph).some((outer) => judged.skipped.has(outer));

/** What a node needs, if it is one at which the sizes fail.
 * @type {(node: number) => Need | undefined} */
export const failureAt = (node) => judged.failures.find((need) => need.node === node);

/** Whether a run gets as far as a node, for all that is known.
 * @type {(node: number) => boolean} */
export function isReached(node) {
  if (data.nodes[node].state === "after-fault" || isSkipped(index.graphOfNode[node])) return false;
  /** @type {(failure: Need) => boolean} */
  const isBeforeInGraph = (failure) =>
    failure.node < node && index.graphOfNode[failure.node] === index.graphOfNode[node];
  return !(node > judged.failures.at(-1)?.node || judged.failures.some(isBeforeInGraph));
}

/** Why the formulas of a value say nothing at the typed sizes.
 * @type {(value: number) => string | undefined} */
export function whyVoid(value) {
  const graph = index.graphOfValue[value];
  if (!judged.isTyped || (graph === index.main && index.makers[value] === undefined)) return undefined;
  if (isSkipped(graph)) return "its graph does not run";
  const cut = enclosing(graph)
    .map((outer) => judged.cuts.get(outer))
    .find((found) => found && value >= found.from);
  return cut?.why ?? (atSizes(typeOf(value)) ? undefined : "a size would be negative");
}

/** @type {(type: Type) => Type | undefined} */
function atSizes(type) {
  if (!judged.types.has(type)) {
    /** @type {(formula: string) => string} */
    const work = (formula) => resolve(formula, judged.sizes);
    const shape = type.shape?.map(work);
    // The items of a container have their shape inside its name.
    const name = type.name.replace(
      /\[(.+)\]/,
      (_, axes) =>
        `[${axes
          .split(/, (?![^(]*\))/)
          .map(work)
          .join(", ")}]`,
    );
    const worked = {
      name,
      shape,
      strides: type.strides?.map(work),
      offset: type.offset && work(type.offset),
      elements: type.elements?.map(work),
    };
    judged.types.set(type, shape?.some((size) => /^-\d+$/.test(size)) ? undefined : worked);
  }
  return judged.types.get(type);
}

/** A value's type at the typed sizes, or with its formulas where those say nothing.
 * @type {(value: number) => Type} */
export const shownType = (value) => (judged.isTyped && !whyVoid(value) && atSizes(typeOf(value))) || typeOf(value);

/** @type {(type: Type) => string} */
export const typeText = ({ name, shape }) => (shape ? `${name}[${shape.join(", ")}]` : name);

/** @type {(type: Type) => string | undefined} */
export const elementsText = ({ shape, elements }) =>
  elements && (shape.length === 0 ? elements[0] : `[${elements.join(", ")}]`);

/** The class of a type that is not to be taken for a sound shape.
 * @type {(value: number) => string} */
export function toneOf(value) {
  const outcome = data.nodes[index.makers[value]]?.state;
  if (outcome === "failed" || outcome === "after-fault" || whyVoid(value)) return "void";
  return outcome === "unknown" ? outcome : "";
}
