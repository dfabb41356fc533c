// The verdict in the header. It follows the typed sizes, since the sidebar may be out of sight.

import { button, count, fill, having, make } from "./dom.js";
import { data } from "./model.js";
import { judged } from "./sizes.js";
import { on, state, ui } from "./state.js";
import { TONES } from "./verdict.js";

/** The tone, the word, and what it is about.
 * @type {() => string[]} */
function headline() {
  const { outlook } = state;
  const { verdict, targets } = outlook ?? data.check;
  const where = targets.length > 0 ? `on ${targets.map(({ name }) => name).join(", ")}` : "";
  if (judged.refusal && data.check.verdict !== "failed") return ["error", "refused", "at these sizes"];
  if (verdict === "failed" && outlook?.isMended) return ["warning", "needs converting", ""];
  if (verdict === "failed") return ["error", verdict, where];
  if (verdict === "checking") return ["", verdict, ""];
  if (judged.risks.length > 0) return ["warning", "may fail", "at these sizes"];
  if (judged.doubts.length > 0) return ["warning", "undecided", "at these sizes"];
  if (judged.faults.size > 0 && !outlook) return ["warning", "not checked", "at these sizes"];
  return [TONES[verdict], verdict, where];
}

/** @type {() => HTMLElement} */
export function buildSummary() {
  const { problems, known, tensors } = data.check;
  const verdict = having(make("span"), { role: "status" });
  const tallies = ["error", "warning"].map((severity) => {
    const { length } = problems.filter((problem) => problem.severity === severity);
    const show = () => ui.showInSidebar(ui.root.querySelector(`#${severity}s`));
    return length > 0 && button(`tally ${severity}`, show, count(length, severity));
  });
  const update = () => {
    const [tone, word, about] = headline();
    // A screen reader would say it again.
    if (verdict.textContent !== `${word} ${about}`) fill(verdict, make("span", `pill ${tone}`, word), ` ${about}`);
  };
  update();
  on(["sizes", "outlook"], update);
  const share = make("span", "muted known", `${known.toLocaleString("en")} of ${count(tensors, "tensor")} known`);
  return having(make("div", "", verdict, tallies, share), { id: "summary" });
}
