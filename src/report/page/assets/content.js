// What a box and a label say, and how much room that takes. The fonts and paddings are those of `graph.css`.

import { count } from "./dom.js";
import { data, groupBy, index, operatorOf, subgraphsOf, typeOf } from "./model.js";
import { elementsText, isSkipped, shownType, toneOf, typeText } from "./sizes.js";
import { ui } from "./state.js";

export const [HEADING_HEIGHT, LINE_HEIGHT] = [30, 16];
/** Operands in a box, and elements that stand in place of a type. The panel has them all. */
const [MOST_LINES, MOST_ELEMENTS] = [5, 6];
/** In characters. A longer line of a box is cut, and a longer label goes on in the next line. */
const [LONGEST_LINE, LONGEST_LABEL] = [60, 46];

/** Each family has its colour.
 * @type {[string, RegExp][]} */
const FAMILIES = [
  ["product", /Conv|MatMul|Gemm|Einsum|Attention|LSTM|GRU|RNN/],
  ["reduction", /Norm|Pool|Reduce|Softmax|^Arg|TopK/],
  [
    "movement",
    /Reshape|Transpose|queeze|Flatten|Slice|Step|Split|Concat|Expand|Gather|Scatter|Pad|Tile|Resize|Identity/,
  ],
];

/** @type {(op: string) => number} */
const familyRank = (op) => (FAMILIES.findIndex(([, ops]) => ops.test(op)) + 4) % 4;

/** @type {(unit: Unit) => string} */
export function familyOf(unit) {
  if (unit.kind !== "node") return unit.children ? "group" : "end";
  return subgraphsOf(unit.id).length > 0 ? "nested" : (FAMILIES[familyRank(operatorOf(unit.id).op)]?.[0] ?? "plain");
}

/** @type {CanvasRenderingContext2D} */
let ruler;

/** The width of text in the boxes' font at a size. A letter beyond Latin may take the room of two.
 * @type {(text: string, size: number) => number} */
function widthOf(text, size) {
  if (!ruler) {
    ruler = document.createElement("canvas").getContext("2d");
    ruler.font = `100px ${getComputedStyle(ui.root).getPropertyValue("--mono")}`;
  }
  return Math.ceil((ruler.measureText(text).width * size) / 100) + 1;
}

/** The end of a name, which is what tells paths apart.
 * @type {(text: string, most: number) => string} */
const tail = (text, most) => (text.length > most ? `…${text.slice(1 - most)}` : text);

/** @type {(type: Type) => string | undefined} */
const fewElements = (type) => (type.elements?.length <= MOST_ELEMENTS ? `= ${elementsText(type)}` : undefined);

/** An operand that has no wire.
 * @type {(value: number) => Line} */
function operandLine(value) {
  const operator = index.makers[value] === undefined ? undefined : operatorOf(index.makers[value]);
  const lead =
    operator?.role === "arithmetic"
      ? `from ${operator.op}`
      : operator?.op === "Constant"
        ? "constant"
        : data.values[value].name;
  const type = shownType(value);
  return [tail(lead, 20), fewElements(type) ?? typeText(type)];
}

/** The operators of a group with their counts, the telling ones first.
 * @type {(unit: Unit) => [string, number][]} */
export function operatorCounts(unit) {
  const ops = [...groupBy(unit.leaves, (leaf) => operatorOf(leaf.id).op)];
  ops.sort(
    ([a, some], [b, others]) => Math.min(2, familyRank(a)) - Math.min(2, familyRank(b)) || others.length - some.length,
  );
  return ops.map(([op, all]) => [op, all.length]);
}

/** @type {(unit: Unit, tree: Tree, isOpen: boolean) => [string, string, Line[]]} */
function textsOf(unit, tree, isOpen) {
  if (unit.children) {
    const caption = [unit.caption, unit.times && `×${unit.times.toLocaleString("en")}`].filter(Boolean).join(" ");
    if (isOpen) return [unit.name, caption, []];
    const ops = operatorCounts(unit)
      .slice(0, 2)
      .map(([op, number]) => `${number.toLocaleString("en")} ${op}`);
    /** @type {Line[]} */
    const lines = [[count(unit.leaves.length, "node"), ops.join(", ")]];
    if (unit.ends) lines.push([`with ${unit.ends.toLocaleString("en")} of the inputs and outputs`, ""]);
    return [unit.name, caption, lines];
  }
  const lines = unit.reads.filter((value) => !tree.givers.has(value)).map(operandLine);
  if (lines.length > MOST_LINES) lines.splice(MOST_LINES - 1, Infinity, [`${lines.length - MOST_LINES + 1} more`, ""]);
  if (unit.kind !== "node") return [unit.name, unit.kind === "outer" ? "from outside" : unit.kind, lines];
  const { op } = operatorOf(unit.id);
  for (const graph of subgraphsOf(unit.id)) {
    const { name, nodes } = data.graphs[graph];
    lines.push([name, isSkipped(graph) ? "does not run" : count(nodes.length, "node"), graph]);
  }
  const parts = unit.name.split("/");
  const caption = parts.length > 1 && parts.at(-1).startsWith(op) ? parts.at(-2) : parts.at(-1);
  // The frame around it has the module's name already.
  const isInOwnModule = unit.parent.kind === "module" && unit.parent.name.includes(caption);
  return [op, isInOwnModule || caption === op ? "" : tail(caption, 24), lines];
}

/** @type {(unit: Unit, tree: Tree, isOpen: boolean) => Content} */
export function contentOf(unit, tree, isOpen) {
  const [name, caption, lines] = textsOf(unit, tree, isOpen);
  const title = tail(name, 44);
  const heading = widthOf(title, 13) + (caption ? widthOf(caption, 11) + 12 : 0) + (unit.children ? 26 : 0);
  const widths = lines.map(([lead, text]) => widthOf(`${lead}  ${text}`.slice(0, LONGEST_LINE), 11));
  const height = HEADING_HEIGHT + (lines.length > 0 ? lines.length * LINE_HEIGHT + 8 : 0);
  return { title, caption, lines, width: Math.max(heading, ...widths) + 24, height };
}

/** @type {(pieces: Label["lines"][0], tone: string) => Label} */
export function labelOf(pieces, tone) {
  /** @type {Label["lines"]} */
  const lines = [[]];
  let length = 0;
  for (const { text, axis } of pieces) {
    for (const word of text.length > LONGEST_LABEL ? text.split(/(?<= )/) : [text]) {
      if (length > 0 && length + word.length > LONGEST_LABEL && !/^[,\]]/.test(word)) [length] = [0, lines.push([])];
      lines.at(-1).push({ text: word, axis });
      length += word.length;
    }
  }
  const width = Math.max(...lines.map((line) => widthOf(line.map(({ text }) => text).join(""), 11)));
  return { lines, tone, width: width + 8, height: lines.length * LINE_HEIGHT };
}

/** A value's type in pieces, one for each axis. A node that keeps its operand's dtype does not repeat it.
 * @type {(value: number, giver: Unit) => Label} */
export function valueLabel(value, giver) {
  const type = shownType(value);
  const tone = toneOf(value);
  const elements = fewElements(type);
  if (elements || !type.shape) return labelOf([{ text: elements ?? type.name }], tone);
  const isKept = giver.reads?.length > 0 && type.shape.length > 0 && typeOf(giver.reads[0]).name === type.name;
  const axes = type.shape.flatMap((text, axis) => [{ text: ", " }, { text, axis }]).slice(1);
  return labelOf([{ text: isKept ? "[" : `${type.name}[` }, ...axes, { text: "]" }], tone);
}
