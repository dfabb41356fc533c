// What a check allows the panel to say of a model. A pass is less than "it runs" where something is left open.

import { nodeLink } from "./assets/cards.js";
import { make } from "./assets/dom.js";
import { judged } from "./assets/sizes.js";
import { verdictCard } from "./assets/verdict.js";

/** @type {(...parts: Child[]) => HTMLElement} */
export const line = (...parts) => make("span", "", parts);

/** @type {(plan: Plan) => string} */
export const placeName = ({ target }) => target ?? "ONNX Runtime";

/** What `check` prints of the target, after its name and verdict.
 * @type {(findings: Findings) => string} */
const targetText = ({ targets }) =>
  targets
    .flatMap(({ lines }) => lines.map((text) => text.replace(/^\S+: \w+,? ?/, "")))
    .filter(Boolean)
    .join("; ");

/** @type {(findings: Findings) => Problem[]} */
const errorsOf = ({ problems }) => problems.filter(({ severity }) => severity === "error");

/** Whether the new model passes its check, but for nodes that were allowed to stay on the CPU.
 * @type {(plan: Plan, findings?: Findings) => boolean} */
export const isUsable = ({ steps }, findings) =>
  findings !== undefined && errorsOf(findings).every(({ target }) => target !== undefined && steps.at(-1).partial);

/** The tone, the headline, and what qualifies it.
 * @type {(plan: Plan, findings: Findings, isNew: boolean) => [string, string, Child?]} */
function claim(plan, findings, isNew) {
  const [Subject, subject, asItIs] = isNew ? ["The new model", "the new model", ""] : ["It", "it", " as it is"];
  const [place, errors] = [placeName(plan), errorsOf(findings)];
  if (findings.verdict === "failed") {
    if (isNew && isUsable(plan, findings)) return ["warning", `${Subject} runs on ${place} only in part.`];
    // ONNX Runtime lets many of these pass.
    if (errors.every(({ code }) => code === "declared-mismatch"))
      return ["error", `${Subject} declares other shapes than it computes.`];
    const lacksKernel = isNew && !plan.target && errors.some(({ code }) => code === "no-kernel");
    const headline = `${Subject} ${isNew ? "would" : "does"} not run on ${place}${asItIs}.`;
    return ["error", headline, lacksKernel && line("Another target may take it.")];
  }
  const unknown = `It is not known whether ${subject} runs on ${place}.`;
  if (findings.verdict === "undecided") return ["warning", unknown];
  if (!plan.target && findings.problems.some(({ code }) => code === "unknown-operator"))
    return ["warning", unknown, line("It has an unknown operator, which a plugin may have to supply.")];
  const [risk] = judged.risks;
  if (risk) {
    const where = line("It does if the data leads to ", nodeLink(risk.node));
    return ["warning", `${Subject} may fail at these sizes.`, where];
  }
  if (plan.target === "onnx") return ["holds", `${Subject} meets the ONNX standard${asItIs}.`];
  const lead = targetText(findings).includes("not measured") ? `By the documentation, ${subject}` : Subject;
  return ["holds", `${lead} runs on ${place}${asItIs}.`];
}

/** The verdict on the model as it is, or on the new one.
 * @type {(plan: Plan, findings: Findings, isNew: boolean, more?: Child) => HTMLElement} */
export function claimCard(plan, findings, isNew, more) {
  const [tone, headline, proviso] = claim(plan, findings, isNew);
  const [place, text] = [placeName(plan), targetText(findings)];
  const target = text && line(`${text.startsWith("nothing") ? `On ${place},` : place} ${text}.`);
  return verdictCard(tone, headline, proviso, target, more);
}
