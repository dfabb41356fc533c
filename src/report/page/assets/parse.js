// Reads a formula, which is in Python's syntax.

const TOKEN = /\d+|[A-Za-z_]\w*|\/\/|[<>=!]=|\S/g;
const COMPARISONS = ["==", "!=", "<=", ">=", "<", ">"];

/** `undefined` if the text is no formula, as a float is not.
 * @type {(text: string) => Syntax | undefined} */
export function parse(text) {
  const tokens = text.match(TOKEN) ?? [""];
  let at = 0;
  let isFormula = true;
  /** @type {(token: string) => boolean} */
  const take = (token) => tokens[at] === token && ++at > 0;
  /** @type {(token: string) => void} */
  const expect = (token) => {
    isFormula &&= take(token);
  };
  /** @type {(operator: string, ...operands: Syntax[]) => Syntax} */
  const apply = (operator, ...operands) => ({ operator, operands });

  /** @type {(operators: string[], operand: () => Syntax) => Syntax} */
  function chain(operators, operand) {
    let left = operand();
    while (operators.includes(tokens[at])) left = apply(tokens[at++], left, operand());
    return left;
  }
  const sum = () => chain(["+", "-"], () => chain(["*", "//", "%", "/"], factor));
  const disjunction = () => chain(["or"], () => chain(["and"], negation));

  /** @type {() => Syntax} */
  function choice() {
    const first = disjunction();
    if (!take("if")) return first;
    const condition = disjunction();
    expect("else");
    return apply("if", first, condition, choice());
  }

  /** @type {() => Syntax} */
  function negation() {
    if (take("not")) return apply("not", negation());
    let left = sum();
    const parts = [];
    while (COMPARISONS.includes(tokens[at])) {
      const [operator, right] = [tokens[at++], sum()];
      parts.push(apply(operator, left, right));
      left = right;
    }
    return parts.length === 0 ? left : parts.reduce((all, part) => apply("and", all, part));
  }

  /** @type {() => Syntax} */
  function factor() {
    const token = tokens[at++] ?? "";
    if (token === "-") return apply("-", 0n, factor());
    if (token === "True" || token === "False") return BigInt(token === "True");
    if (/^\d/.test(token)) return BigInt(token);
    const isCall = (token === "min" || token === "max") && take("(");
    if (!isCall && token !== "(") return token;
    const operands = [choice()];
    while (isCall && take(",")) operands.push(choice());
    expect(")");
    return isCall ? apply(token, ...operands) : operands[0];
  }

  const syntax = choice();
  return isFormula && at === tokens.length ? syntax : undefined;
}
