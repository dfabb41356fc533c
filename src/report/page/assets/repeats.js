// Keeps each level of the tree short: finds runs that repeat, and cuts what is still too long into parts.
// A run of neighbours in running order can always be drawn as one box, without making a cycle.

import { data, operatorOf } from "./model.js";

/** A graph of no more nodes than this is drawn whole. */
export const SMALL_GRAPH = 40;
/** The longest run of units that is looked for again. */
const LONGEST_PERIOD = 400;
/** Without a module, a block or a repeat of fewer nodes than these is chance. */
const [SMALLEST_BLOCK, SMALLEST_REPEAT] = [4, 20];
/** The most units in a part, and the most layers in a repeat, before those are divided in turn. */
const [MOST_IN_PART, MOST_LAYERS] = [80, 40];
const MOST_PARTS = 8;
/** So many nodes in a row are folded where they would hide the modules beside them. */
const LOOSE_RUN = 5;

/** @type {(kind: Unit["kind"], name: string, children: Unit[]) => Unit} */
export const groupOf = (kind, name, children) => ({
  kind,
  name,
  children,
  leaves: children.flatMap((unit) => unit.leaves),
});

/** For each place between two units, the number of nodes before it that are read after it.
 * @type {(units: Unit[]) => Int32Array} */
function crossings(units) {
  const places = new Map(units.flatMap((unit, at) => unit.leaves.map((leaf) => [leaf, at])));
  const widths = new Int32Array(units.length + 1);
  for (const [leaf, at] of places) {
    widths[at + 1]++;
    widths[leaf.to.reduce((last, reader) => Math.max(last, places.get(reader) ?? at), at) + 1]--;
  }
  for (let at = 1; at < widths.length; at++) widths[at] += widths[at - 1];
  return widths;
}

/** The place from `first` to `last` at which the fewest wires are cut.
 * @type {(widths: Int32Array, first: number, last: number) => number} */
function narrowest(widths, first, last) {
  let best = first;
  for (let at = first; at <= last; at++) if (widths[at] < widths[best]) best = at;
  return best;
}

/** The stretches in which the tokens repeat, best first.
 * @type {(units: Unit[], isCrowded: boolean) => {start: number, end: number, period: number}[]} */
function stretches(units, isCrowded) {
  const numbers = new Map(units.map((unit, at) => [unit.token, at]));
  const tokens = Int32Array.from(units, (unit) => numbers.get(unit.token));
  const found = [];
  for (let period = 1; period <= Math.min(LONGEST_PERIOD, tokens.length / 2); period++) {
    for (let start = 0; start + 2 * period <= tokens.length; start++) {
      let at = start;
      while (at + period < tokens.length && tokens[at] === tokens[at + period]) at++;
      const end = at + period;
      const isLong = isCrowded && period >= SMALLEST_BLOCK && end - start >= SMALLEST_REPEAT;
      if (at - start >= period && (isLong || units.slice(start, start + period).some((unit) => unit.children))) {
        found.push({ start, end, period });
      }
      start = at;
    }
  }
  return found.sort((a, b) => b.end - b.start - b.period - (a.end - a.start - a.period));
}

/** `layers.0–31`, or `conv … pool`.
 * @type {(first: string, last: string) => string} */
function spanName(first, last) {
  const [start, end] = [first, last].map((name) => name.split(/(\d+)/));
  const differing = [...start.keys()].filter((at) => start[at] !== end[at]);
  const isOneNumber = start.length === end.length && differing.length <= 1 && differing.every((at) => at % 2 === 1);
  if (!isOneNumber) return `${first} … ${last}`;
  return start.map((part, at) => (part === end[at] ? part : `${part}–${end[at]}`)).join("");
}

/** @type {(unit: Unit) => string} */
const titleOf = (unit) => (unit.children ? unit.name : operatorOf(unit.id).op);

/** One round of a repeat. It is named after its largest module, or else by a number.
 * @type {(units: Unit[], number: number) => Unit} */
function blockOf(units, number) {
  const [largest] = units.filter((unit) => unit.kind === "module").sort((a, b) => b.leaves.length - a.leaves.length);
  const block = groupOf("part", largest?.name ?? `block ${number}`, shorten(units, MOST_IN_PART));
  return { ...block, caption: largest && `and ${units.length - 1} more` };
}

/** `layers.3`, for each of the numbered weights that a block reads, such as `model.layers.3.mlp.up.weight`.
 * @type {(block: Unit) => string[]} */
function layersInWeights({ leaves }) {
  const weights = leaves.flatMap(({ reads }) => reads).filter((value) => data.values[value].origin === "initializer");
  return weights.map((value) => data.values[value].name.match(/[^./]+\.\d+(?=\.)/)?.[0]).filter(Boolean);
}

/** Where nodes have no modules, the weights may still have theirs. Equal weights are often stored once, so a name
 * counts only for the first block that reads it.
 * @type {(blocks: Unit[]) => void} */
function nameByWeights(blocks) {
  const seen = new Set();
  const names = blocks.map((block) => {
    const all = layersInWeights(block);
    const own = all.filter((name) => !seen.has(name));
    for (const name of all) seen.add(name);
    return new Set(own).size === 1 ? own[0] : undefined;
  });
  if (names.every(Boolean)) for (const [at, block] of blocks.entries()) block.name = names[at];
}

/** @type {(layers: Unit[]) => Unit} */
function repeatOf(layers) {
  const step = 10 ** Math.floor(Math.log10(layers.length - 1));
  const slices = () =>
    Array.from({ length: Math.ceil(layers.length / step) }, (_, at) => layers.slice(at * step, (at + 1) * step));
  const children =
    layers.length <= MOST_LAYERS ? layers : slices().map((slice) => (slice.length > 1 ? repeatOf(slice) : slice[0]));
  const name = spanName(layers[0].name, layers.at(-1).name);
  return { ...groupOf("repeat", name, children), times: layers.length, caption: layers[0].caption };
}

/** @type {(units: Unit[], isCrowded: boolean) => Unit[]} */
function withRepeats(units, isCrowded) {
  const found = stretches(units, isCrowded);
  if (found.length === 0) return units;
  const [widths, taken] = [crossings(units), new Uint8Array(units.length)];
  const chosen = [];
  for (let { start, end, period } of found) {
    while (start < end && taken[start]) start++;
    while (start < end && taken[end - 1]) end--;
    const times = Math.floor((end - start) / period);
    if (times < 2 || taken.subarray(start, end).includes(1)) continue;
    start = narrowest(widths, start + period, end - (times - 1) * period) - period;
    taken.fill(1, start, start + times * period);
    chosen.push({ start, times, period });
  }
  const result = [...units];
  let blocks = 0;
  for (const { start, times, period } of chosen.sort((a, b) => a.start - b.start)) {
    const layers = Array.from({ length: times }, (_, at) => {
      const block = units.slice(start + at * period, start + (at + 1) * period);
      return period === 1 ? block[0] : blockOf(block, ++blocks);
    });
    if (layers.every((layer) => layer.kind === "part" && !layer.caption)) nameByWeights(layers);
    result.fill(undefined, start, start + times * period)[start] = repeatOf(layers);
  }
  return result.filter(Boolean);
}

/** @type {(units: Unit[]) => Unit} */
function partOf(units) {
  if (units.length === 1) return units[0];
  const named = units.filter((unit) => unit.children);
  const ends = named.length > 1 ? named.map((unit) => unit.name) : units.map(titleOf);
  return groupOf("part", spanName(ends[0], ends.at(-1)), units.length > MOST_IN_PART ? inParts(units) : units);
}

/** @type {(units: Unit[]) => Unit[]} */
function inParts(units) {
  const widths = crossings(units);
  const parts = Math.min(MOST_PARTS, Math.ceil(units.length / 10));
  const length = units.length / parts;
  const cuts = Array.from({ length: parts - 1 }, (_, at) =>
    narrowest(widths, Math.round((at + 0.7) * length), Math.round((at + 1.3) * length)),
  );
  return [0, ...cuts].map((start, at) => partOf(units.slice(start, cuts[at])));
}

/** Folds the loose nodes of a level that is mostly groups, such as those that make a mask before the layers.
 * @type {(units: Unit[]) => Unit[]} */
function withoutClutter(units) {
  const nodes = units.reduce((sum, unit) => sum + unit.leaves.length, 0);
  if (nodes <= SMALL_GRAPH || units.filter((unit) => !unit.children).length > nodes / 3) return units;
  /** @type {Unit[][]} */
  const runs = [[]];
  for (const unit of units) {
    if (unit.children || unit.isModule) runs.push([unit], []);
    else runs.at(-1).push(unit);
  }
  return runs.flatMap((run) => (run.length >= LOOSE_RUN ? partOf(run) : run));
}

/** The units of one level, as at most `most`.
 * @type {(units: Unit[], most: number) => Unit[]} */
export function shorten(units, most) {
  const short = withoutClutter(withRepeats(units, units.length > most));
  return short.length > most ? inParts(short) : short;
}
