// The accepted sizes, and what the typed ones come to. It claims no more than is known.

import { conditionCard, linked, needCard, nodeLink, placeOf } from "./cards.js";
import { count, longList, make, pairs, section, titled } from "./dom.js";
import { evaluate } from "./formula.js";
import { data } from "./model.js";
import { judged } from "./sizes.js";

export const TONES = { ok: "holds", undecided: "warning", failed: "error" };

/** @type {(tone: string, headline: string, ...rest: Child[]) => HTMLElement} */
export const verdictCard = (tone, headline, ...rest) => make("div", `card ${tone}`, make("b", "", headline), rest);

/** Whether the sizes are known to meet what every earlier node requires.
 * @type {(refusal: Need) => boolean} */
const isSurelyFirst = (refusal) =>
  data.needs.includes(refusal) &&
  data.needs.every(({ node, condition }) => node >= judged.failures[0].node || evaluate(condition, judged.sizes));

/** @type {() => Child} */
export function verdictOnSizes() {
  const { loads, fails, accepts, unchecked, verdict } = data.check;
  const { refusal, failures, risks, doubts, isTyped, sizes, faults } = judged;
  if (!loads) return verdictCard("error", "The model does not load, so it fails at every size.");
  if (fails) {
    return verdictCard(
      "error",
      accepts ? "The model fails at the sizes that this page was drawn for." : "The model fails at every size.",
    );
  }
  if (refusal) {
    const place =
      failures.length > 0 &&
      make(
        "span",
        "",
        "It fails at ",
        failures.map(({ node }, at) => [at > 0 && " or ", nodeLink(node)]),
        !isSurelyFirst(refusal) && " or before",
        failures.length > 1 && ", whichever branch runs",
        ". Later tensors have no numbers.",
      );
    return verdictCard("error", "The model refuses these sizes.", place);
  }
  if (risks.length > 0)
    return verdictCard(
      "warning",
      "These sizes may fail.",
      make("span", "", "They do if the data leads to ", nodeLink(risks[0].node)),
    );
  if (doubts.length > 0) {
    return verdictCard(
      "warning",
      "These sizes break an assumption.",
      make("span", "", "The formulas need ", linked(doubts[0].condition), "."),
    );
  }
  if (!isTyped || faults.size > 0) return null;
  const missing = data.symbols.filter(({ kind, name }) => kind === "input" && !sizes.has(name)).length;
  const isOpen = [...accepts, ...data.requires].some((need) => evaluate(need.condition, sizes) === undefined);
  if (isOpen && missing > 0)
    return verdictCard("muted", "Not decided yet.", "Some requirements need more of the sizes.");
  if (verdict === "failed")
    return verdictCard("warning", "The model fails its check.", "See the errors. The typed sizes add none.");
  if (isOpen || unchecked > 0) {
    return verdictCard(
      "muted",
      "No known requirement is broken,",
      `but ${unchecked > 0 ? count(unchecked, "node") : "some nodes"} cannot be fully checked.`,
    );
  }
  return verdictCard(
    "holds",
    "The model accepts these sizes.",
    data.assumptions.length > 0 && "That rests on the assumptions below.",
  );
}

/** @type {(needs: Need[]) => HTMLElement} */
export function needList(needs) {
  const broken = new Set(
    needs.filter((need) => judged.sizes.size > 0 && evaluate(need.condition, judged.sizes) === 0n),
  );
  return longList([...broken, ...needs.filter((need) => !broken.has(need))], (need) => needCard(need, placeOf(need)));
}

/** @type {(assumption: Assumption) => HTMLElement} */
function assumptionCard(assumption) {
  const { text, condition } = assumption;
  const isBroken = judged.doubts.includes(assumption);
  return conditionCard(isBroken ? "risky" : "", isBroken ? "broken" : "", condition, [
    make("span", "muted", text),
    placeOf(assumption),
  ]);
}

/** @type {() => Child} */
export function acceptedSizes() {
  const { accepts, unchecked, proved, given, refuses } = data.check;
  const listed = new Set(accepts?.map((need) => need.condition));
  const others = data.requires.filter((need) => !listed.has(need.condition));
  const doubt = `${count(unchecked, "node")} cannot be fully checked.`;
  const remarks =
    unchecked > 0
      ? [`No limit is known, but ${doubt}`, `And perhaps less: ${doubt}`]
      : ["All sizes that fit the inputs' shapes."];
  return [
    accepts &&
      titled(
        "Accepts",
        needList(accepts),
        make("p", "muted", remarks[Math.sign(accepts.length)]),
        pairs([
          ["proved", proved.join(", ")],
          ["given", given.join(", ")],
          ["refuses", refuses],
        ]),
      ),
    accepts && others.length > 0 && titled("Also requires", needList(others)),
    section("Assumes", data.assumptions, assumptionCard),
  ];
}
