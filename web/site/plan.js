// From what the controls hold to the commands that make the model. The worker runs the very list that is shown.

import { evaluate } from "./assets/formula.js";
import { data, index, typeOf } from "./assets/model.js";
import { judged } from "./assets/sizes.js";
import { state } from "./assets/state.js";

export const inputSizes = () => data.symbols.filter(({ kind }) => kind === "input");

const fedInputs = () => data.graphs[index.main].given.filter((value) => data.values[value].origin === "input");

/** Whether there is a batch size to be freed: all inputs have a number there, or the nodes have one baked in. */
export function hasBakedBatch() {
  const firsts = fedInputs()
    .map((value) => typeOf(value).shape?.[0])
    .filter(Boolean);
  const pins = data.requires.map(({ condition }) => condition.match(/^(\w+) == \d+$/)?.[1]);
  const isUnrolled = data.check.problems.some(({ code }) => code === "unrolled-batch");
  return (
    isUnrolled || pins.includes(firsts[0] ?? "") || (firsts.length > 0 && firsts.every((size) => /^\d+$/.test(size)))
  );
}

/** The sizes that are typed, with those that are 0.
 * @type {() => Map<string, bigint>} */
const typedSizes = () =>
  new Map([...judged.sizes, ...[...judged.zeros].map((name) => /** @type {const} */ ([name, 0n]))]);

/** `free` calls the first axes `batch`, unless the model has that name elsewhere.
 * @type {(symbol: SizeSymbol) => string} */
const freedName = ({ name, axis }) => (axis === 0 && !index.symbols.has("batch") ? "batch" : name);

/** Whether freeing gives a size that the model has no field for. */
export const gainsBatch = () =>
  Boolean(state.choices.get("free")) && !inputSizes().some((symbol) => freedName(symbol) === "batch");

/** What is typed for that size. */
export const freedBatch = () => (gainsBatch() ? (state.choices.get("batch") ?? "").trim() : "");

/** The sizes that the new model would leave dynamic. */
export const untypedSizes = () => [
  ...inputSizes().flatMap(({ name }) => (typedSizes().has(name) ? [] : [name])),
  ...(gainsBatch() && !freedBatch() ? ["batch"] : []),
];

/** A cache may be empty. A model that gets or gives nothing at all is of no use. */
export function isEmptied() {
  const sizes = typedSizes();
  /** @type {(value: number) => boolean} */
  const isEmpty = (value) => typeOf(value).shape?.some((size) => evaluate(size, sizes) <= 0n);
  const sized = fedInputs().filter((value) => typeOf(value).shape?.some((size) => !/^\d+$/.test(size)));
  const [output] = data.graphs[index.main].outputs;
  return judged.zeros.size > 0 && (sized.every(isEmpty) || (output !== undefined && isEmpty(output)));
}

/** A browser renames a download that has other signs, and a model must know the name of its data file.
 * @type {(file: string, steps: Step[]) => string} */
const nameAfter = (file, steps) =>
  [file.replace(/\.onnx$/i, ""), ...steps.map(({ suffix }) => suffix), "onnx"]
    .join(".")
    .replace(/[^\p{L}\p{N}.,()_ -]|^[-. ]/gu, "_");

/** @type {(file: string, steps: Step[], target?: string, dims?: Plan["dims"]) => Plan} */
export const planOf = (file, steps, target, dims = []) => ({ file, steps, target, dims, name: nameAfter(file, steps) });

/** @type {Step} */
export const REPAIR = { command: "fix", suffix: "fixed" };

/** @type {(file: string) => Plan} */
export function chosenPlan(file) {
  const given = [...state.choices].filter(([, text]) => text !== "");
  const { target, opset, dtype, weights, fix, free, simplify, fuse, partial } = Object.fromEntries(given);
  const sizes = typedSizes();
  /** @type {Plan["dims"]} */
  const own = inputSizes().flatMap(({ name }) => (sizes.has(name) ? [[name, String(sizes.get(name))]] : []));
  /** @type {Plan["dims"]} */
  const dims = own.map(([name, size]) => [free ? freedName(index.symbols.get(name)) : name, size]);
  if (freedBatch()) dims.push(["batch", freedBatch()]);
  const sized = dims.length === 0 ? "" : untypedSizes().length === 0 ? "static" : "sized";
  // A conversion for a target simplifies, and fixes the sizes itself.
  const isSimplified = fuse || (!target && (simplify || sized));
  const form = [!isSimplified && sized, target?.replace(":", ""), opset && `opset${opset}`, dtype, weights];
  /** @type {(Step | "" | false | undefined)[]} */
  const steps = [
    fix && REPAIR,
    free && { command: "free", suffix: "batch-freed" },
    isSimplified && { command: "simplify", dims, fuse: Boolean(fuse), suffix: sized || "simplified" },
    (target || opset || dtype || weights) && {
      command: "convert",
      dims: isSimplified ? [] : dims,
      target,
      partial: Boolean(target && partial),
      opset: opset ? Number(opset) : undefined,
      dtype,
      weights,
      suffix: form.filter(Boolean).join("."),
    },
  ];
  const isOnlyForTarget = dims.length === 0 && ![opset, dtype, weights, fix, free, simplify, fuse].some(Boolean);
  return { ...planOf(file, /** @type {Step[]} */ (steps.filter(Boolean)), target, own), isOnlyForTarget };
}

/** For a POSIX shell.
 * @type {(word: string) => string} */
const quoted = (word) => (/^[\w.,:=+/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @type {(step: Partial<Step>) => string[]} */
function flagsOf({ dims = [], fuse, partial, target, opset, dtype, weights }) {
  const valued = Object.entries({ target, opset, dtype, weights }).filter(([, value]) => value !== undefined);
  return [
    ...valued.flatMap(([flag, value]) => [`--${flag}`, String(value)]),
    ...(partial ? ["--partial"] : []),
    ...(fuse ? ["--fuse"] : []),
    ...dims.flatMap(([name, size]) => ["--dim", `${name}=${size}`]),
  ];
}

/** What does the same in a terminal. Without a step, that is the check.
 * @type {(plan: Plan) => string} */
export function commandOf({ file, steps, target, dims }) {
  const names = [file.replace(/^-/, "./-"), ...steps.map((_, at) => nameAfter(file, steps.slice(0, at + 1)))];
  const lines = steps.map((step, at) => [step.command, names[at], ...flagsOf(step), "-o", names[at + 1]]);
  if (steps.length === 0) lines.push(["check", names[0], ...flagsOf({ target, dims })]);
  return lines.map((words) => ["onnx-shapes", ...words].map(quoted).join(" ")).join(" &&\n");
}
