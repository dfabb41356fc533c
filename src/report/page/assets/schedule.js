// Puts the modules of one level in running order. One that is left and entered again is split,
// because as one box it would make a cycle.

import { groupBy } from "./model.js";

/** The nodes of a module that are not yet in order, and the wires from others that they wait for.
 * @typedef {{leaves: Unit[], waiting: number}} Run */

/** The leaves of a run that wait for no other.
 * @type {(run: Run, pending: Map<Unit, Run>) => Set<Unit>} */
function readyPart(run, pending) {
  const ready = new Set();
  for (const leaf of run.leaves)
    if (leaf.from.every((giver) => !pending.has(giver) || ready.has(giver))) ready.add(leaf);
  return ready;
}

/** The runs of a cycle that keeps this one waiting.
 * @type {(start: Run, pending: Map<Unit, Run>) => Run[]} */
function cycleBefore(start, pending) {
  const path = new Set();
  let run = start;
  while (!path.has(run)) {
    path.add(run);
    /** @type {(giver: Unit) => boolean} */
    const isAwaited = (giver) => pending.has(giver) && pending.get(giver) !== run;
    run = pending.get(run.leaves.find((leaf) => leaf.from.some(isAwaited)).from.find(isAwaited));
  }
  return [...path].slice([...path].indexOf(run));
}

/** The leaves in runs of one key, each after the runs that it reads. A leaf without a key is a run of its own.
 * @type {(leaves: Unit[], keyOf: (leaf: Unit) => number | undefined) => Unit[][]} */
export function schedule(leaves, keyOf) {
  if (leaves.every((leaf) => keyOf(leaf) === undefined)) return leaves.map((leaf) => [leaf]);
  const runs = [...groupBy(leaves, (leaf) => keyOf(leaf) ?? leaf).values()].map((all) => ({ leaves: all, waiting: 0 }));
  if (runs.length === 1) return [leaves];
  /** @type {Map<Unit, Run>} */
  const pending = new Map();
  for (const run of runs) for (const leaf of run.leaves) pending.set(leaf, run);
  for (const [leaf, run] of pending)
    for (const giver of leaf.from) if ((pending.get(giver) ?? run) !== run) run.waiting++;
  /** The earliest is the last. */
  const ready = runs.filter((run) => run.waiting === 0).reverse();
  /** @type {Unit[][]} */
  const ordered = [];
  /** @type {(run: Run, part: Unit[]) => void} */
  const emit = (run, part) => {
    ordered.push(part);
    for (const leaf of part) pending.delete(leaf);
    for (const reader of part.flatMap((leaf) => leaf.to)) {
      const next = pending.get(reader) ?? run;
      if (next === run || --next.waiting > 0) continue;
      ready.splice(ready.findLastIndex((other) => other.leaves[0].index > next.leaves[0].index) + 1, 0, next);
    }
  };
  for (let first = 0; pending.size > 0; ) {
    const whole = ready.pop();
    if (whole) {
      emit(whole, whole.leaves);
      continue;
    }
    while (!pending.has(leaves[first])) first++;
    const earliest = pending.get(leaves[first]);
    const cycle = cycleBefore(earliest, pending).sort((a, b) => a.leaves[0].index - b.leaves[0].index);
    const run = cycle.find((one) => readyPart(one, pending).size > 0) ?? earliest;
    const part = readyPart(run, pending);
    run.leaves = run.leaves.filter((leaf) => !part.has(leaf));
    emit(run, [...part]);
  }
  return ordered;
}
