// Evaluates formulas as Python would: integers of any size, with `//` and `%` rounding down.
// `undefined` is a result that is not known: a size has no value, or a divisor is 0.

const TOKEN = /\d+|[A-Za-z_]\w*|\/\/|[<>=!]=|\S/g;
const IDENTIFIER = /\b[A-Za-z_]\w*/g;

const truth = (holds) => (holds ? 1n : 0n);
const modulo = (a, b) => (b === 0n ? undefined : ((a % b) + b) % b);

const SUMS = new Map([["+", (a, b) => a + b], ["-", (a, b) => a - b]]);
const PRODUCTS = new Map([
  ["*", (a, b) => a * b],
  ["//", (a, b) => (b === 0n ? undefined : (a - modulo(a, b)) / b)],
  ["%", modulo],
]);
const COMPARISONS = new Map([
  ["==", (a, b) => truth(a === b)], ["!=", (a, b) => truth(a !== b)],
  ["<=", (a, b) => truth(a <= b)], [">=", (a, b) => truth(a >= b)],
  ["<", (a, b) => truth(a < b)], [">", (a, b) => truth(a > b)],
]);
const EXTREMES = new Map([["min", (a, b) => (a < b ? a : b)], ["max", (a, b) => (a > b ? a : b)]]);

const apply = (operator, a, b) => (a === undefined || b === undefined ? undefined : operator(a, b));
// One side that decides is enough, so a requirement can break before every size has a value.
const both = (a, b) => (a === 0n || b === 0n ? 0n : a === undefined ? undefined : b);
const either = (a, b) => a || (a === undefined ? b || undefined : b);

/** The value of a formula as a BigInt, with 1 and 0 for a condition. `sizes` maps names to BigInts. */
function evaluate(text, sizes) {
  const tokens = text.match(TOKEN) ?? [];
  let at = 0;
  let isFormula = true;
  const take = (token) => tokens[at] === token && ++at > 0;
  const expect = (token) => { isFormula &&= take(token); };

  function choice() {
    const first = disjunction();
    if (!take("if")) return first;
    const condition = disjunction();
    expect("else");
    const second = choice();
    return condition === undefined ? undefined : condition ? first : second;
  }
  function disjunction() {
    let value = conjunction();
    while (take("or")) value = either(value, conjunction());
    return value;
  }
  function conjunction() {
    let value = negation();
    while (take("and")) value = both(value, negation());
    return value;
  }
  function negation() {
    return take("not") ? apply(COMPARISONS.get("=="), negation(), 0n) : comparison();
  }
  function comparison() {
    let left = sum();
    if (!COMPARISONS.has(tokens[at])) return left;
    let value = 1n;
    while (COMPARISONS.has(tokens[at])) {
      const operator = COMPARISONS.get(tokens[at++]);
      const right = sum();
      value = both(value, apply(operator, left, right));
      left = right;
    }
    return value;
  }
  function chain(operators, operand) {
    let value = operand();
    while (operators.has(tokens[at])) value = apply(operators.get(tokens[at++]), value, operand());
    return value;
  }
  const sum = () => chain(SUMS, () => chain(PRODUCTS, factor));
  function factor() {
    const token = tokens[at++] ?? "";
    if (token === "-") return apply(SUMS.get("-"), 0n, factor());
    if (token === "True" || token === "False") return truth(token === "True");
    if (/^\d/.test(token)) return BigInt(token);
    if (token !== "(" && !EXTREMES.has(token)) return sizes.get(token);
    if (token !== "(") expect("(");
    let value = choice();
    while (token !== "(" && take(",")) value = apply(EXTREMES.get(token), value, choice());
    expect(")");
    return value;
  }

  const value = choice();
  return isFormula && at === tokens.length ? value : undefined;
}

/** The text with a number for each name that has one. Sizes are never negative, so no brackets are needed. */
const substitute = (text, sizes) => text.replace(IDENTIFIER, (name) => sizes.get(name)?.toString() ?? name);

/** A formula as a number, or else as close to one as it gets. */
const resolve = (text, sizes) => evaluate(text, sizes)?.toString() ?? substitute(text, sizes);

/** Resolves each formula of a type (`int64[n, 2*n]`), of strides (`[n, 1]`) or of elements (`= n + 1`). */
function resolveAll(text, sizes) {
  if (sizes.size === 0) return text;
  const [, before, list, after] = text.match(/^([^[]*\[)(.*)(\].*)$/) ?? text.match(/^(= )(.*)()$/) ?? [];
  if (!list) return text;
  const items = [""];
  let depth = 0;
  for (const character of list) {
    depth += (character === "(") - (character === ")");
    if (character === "," && depth === 0) items.push("");
    else items[items.length - 1] += character;
  }
  return before + items.map((item) => resolve(item.trim(), sizes)).join(", ") + after;
}
