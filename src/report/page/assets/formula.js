// Works formulas out as Python would, as far as the given sizes allow: `8*height*width` becomes `256*width`.

import { parse } from "./parse.js";

export const IDENTIFIER = /\b([A-Za-z_]\w*)/g;

/** How tightly a text holds together. */
const [CHOICE, OR, AND, COMPARISON, SUM, QUOTIENT, PRODUCT, ATOM] = [0, 1, 2, 3, 4, 5, 6, 7];

/** @type {(a: bigint, b: bigint) => bigint} */
const modulo = (a, b) => ((a % b) + b) % b;

/** Operators that need both operands as numbers.
 * @type {Record<string, (a: bigint, b: bigint) => bigint | boolean | undefined>} */
const STRICT = {
  "//": (a, b) => (b === 0n ? undefined : (a - modulo(a, b)) / b),
  "%": (a, b) => (b === 0n ? undefined : modulo(a, b)),
  "/": (a, b) => (b === 0n || a % b !== 0n ? undefined : a / b),
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
};

/** @type {(value: bigint) => Reduced} */
const numeral = (value) => ({ text: String(value), binding: value < 0n ? SUM : ATOM, value });

/** @type {(part: Reduced, binding: number) => string} */
const bound = (part, binding) => (part.binding >= binding ? part.text : `(${part.text})`);

/** @type {(part: Reduced) => Term[]} */
const termsOf = (part) =>
  part.terms ?? [part.value === undefined ? { times: 1n, factors: [part] } : { times: part.value, factors: [] }];

/** @type {(part: Reduced, by: bigint) => Term[]} */
const scaled = (part, by) => termsOf(part).map(({ times, factors }) => ({ times: times * by, factors }));

/** A term without its sign.
 * @type {(term: Term) => Reduced} */
function magnitude({ times, factors }) {
  const size = numeral(times < 0n ? -times : times);
  const all = size.value === 1n && factors.length > 0 ? factors : [size, ...factors];
  return all.length === 1 ? all[0] : { text: all.map((part) => bound(part, PRODUCT)).join("*"), binding: PRODUCT };
}

/** @type {(all: Term[]) => Reduced} */
function sumOf(all) {
  /** @type {Map<string, Term>} */
  const alike = new Map();
  for (const { times, factors } of all) {
    const key = factors.map((factor) => factor.text).join(";");
    alike.set(key, { times: times + (alike.get(key)?.times ?? 0n), factors });
  }
  const terms = [...alike.values()].filter((term) => term.times !== 0n);
  if (terms.every((term) => term.factors.length === 0)) return numeral(terms[0]?.times ?? 0n);
  /** @type {(term: Term) => number} */
  const place = (term) => (term.times < 0n ? 2 : 0) + (term.factors.length === 0 ? 1 : 0);
  const [first, ...rest] = terms.sort((a, b) => place(a) - place(b));
  if (rest.length === 0 && first.times > 0n) return { ...magnitude(first), terms };
  const lead = first.times < 0n ? `-${bound(magnitude(first), PRODUCT)}` : bound(magnitude(first), QUOTIENT);
  const others = rest.map((term) => ` ${term.times < 0n ? "-" : "+"} ${bound(magnitude(term), QUOTIENT)}`);
  return { text: lead + others.join(""), binding: SUM, terms };
}

/** @type {(a: Reduced, b: Reduced) => Reduced} */
function productOf(a, b) {
  if (a.value !== undefined) return sumOf(scaled(b, a.value));
  if (b.value !== undefined) return sumOf(scaled(a, b.value));
  const [left, right] = [a, b].map((part) =>
    termsOf(part).length > 1 ? { times: 1n, factors: [part] } : termsOf(part)[0],
  );
  return sumOf([{ times: left.times * right.times, factors: [...left.factors, ...right.factors] }]);
}

/** @type {(name: string, operands: Reduced[]) => Reduced} */
function extremeOf(name, operands) {
  const numbers = operands.filter((part) => part.value !== undefined).sort((a, b) => Number(a.value - b.value));
  const left = [...operands.filter((part) => part.value === undefined), numbers.at(name === "min" ? 0 : -1)].filter(
    Boolean,
  );
  return left.length === 1 ? left[0] : { text: `${name}(${left.map((part) => part.text).join(", ")})`, binding: ATOM };
}

/** One side that decides is enough, so a requirement can break before every size has a value.
 * @type {(word: string, a: Reduced, b: Reduced) => Reduced} */
function junctionOf(word, a, b) {
  const [known, other] = a.value === undefined ? [b, a] : [a, b];
  if (known.value !== undefined) return (known.value !== 0n) === (word === "or") ? known : other;
  const binding = word === "or" ? OR : AND;
  return { text: `${bound(a, binding)} ${word} ${bound(b, binding)}`, binding };
}

/** @type {(syntax: Syntax, sizes: Map<string, bigint>) => Reduced} */
function reduce(syntax, sizes) {
  if (typeof syntax === "bigint") return numeral(syntax);
  if (typeof syntax === "string")
    return sizes.has(syntax) ? numeral(sizes.get(syntax)) : { text: syntax, binding: ATOM };
  const { operator } = syntax;
  const operands = syntax.operands.map((operand) => reduce(operand, sizes));
  const [a, b, c] = operands;
  switch (operator) {
    case "+":
    case "-":
      return sumOf([...termsOf(a), ...scaled(b, operator === "+" ? 1n : -1n)]);
    case "*":
      return productOf(a, b);
    case "min":
    case "max":
      return extremeOf(operator, operands);
    case "and":
    case "or":
      return junctionOf(operator, a, b);
    case "not":
      return a.value === undefined ? { text: `not ${bound(a, COMPARISON)}`, binding: AND } : numeral(BigInt(!a.value));
    case "if":
      if (b.value !== undefined) return b.value ? a : c;
      return a.text === c.text ? a : { text: `${bound(a, OR)} if ${bound(b, OR)} else ${c.text}`, binding: CHOICE };
  }
  const value = a.value === undefined || b.value === undefined ? undefined : STRICT[operator](a.value, b.value);
  if (value !== undefined) return numeral(BigInt(value));
  return /[/%]/.test(operator)
    ? { text: `${bound(a, QUOTIENT)} ${operator} ${bound(b, ATOM)}`, binding: QUOTIENT }
    : { text: `${bound(a, SUM)} ${operator} ${bound(b, SUM)}`, binding: COMPARISON };
}

/** The value of a formula, with 1 and 0 for a condition, or `undefined` if the sizes do not decide it.
 * @type {(text: string, sizes: Map<string, bigint>) => bigint | undefined} */
export function evaluate(text, sizes) {
  const syntax = parse(text);
  return syntax === undefined ? undefined : reduce(syntax, sizes).value;
}

/** The text with a number for each name that has one, and nothing worked out.
 * @type {(text: string, sizes: Map<string, bigint>) => string} */
export const substitute = (text, sizes) => text.replace(IDENTIFIER, (name) => sizes.get(name)?.toString() ?? name);

/** A formula as a number, or else as close to one as it gets.
 * @type {(text: string, sizes: Map<string, bigint>) => string} */
export function resolve(text, sizes) {
  const syntax = substitute(text, sizes) === text ? undefined : parse(text);
  return syntax === undefined ? text : reduce(syntax, sizes).text;
}
