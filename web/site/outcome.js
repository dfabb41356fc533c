// What the panel says of a plan: the verdict, the way to a download, the nodes in the way, and the command.

import { button, count, having, make, titled } from "./assets/dom.js";
import { isObstacle } from "./assets/model.js";
import { problemSection } from "./assets/sidebar.js";
import { TONES, verdictCard } from "./assets/verdict.js";
import { commandOf } from "./plan.js";
import { forTheSite } from "./wording.js";

/** @type {(plan: Plan) => string} */
const placeName = ({ target }) => target ?? "ONNX Runtime";

/** What `check` prints of the target, after its name and verdict.
 * @type {(findings: Findings) => string} */
const targetText = ({ targets }) =>
  targets
    .flatMap(({ lines }) => lines.map((line) => line.replace(/^\S+: \w+,? ?/, "")))
    .filter(Boolean)
    .join("; ");

/** @type {(lead: string, findings: Findings) => Child} */
const targetLine = (lead, findings) => targetText(findings) && make("span", "", `${lead} ${targetText(findings)}.`);

/** @type {(problems: Problem[]) => Problem[]} */
export const grave = (problems) =>
  problems.filter(
    ({ severity, code, stopsConversion }) => severity === "error" || code === "undecided" || stopsConversion,
  );

/** The verdict on the model as it is.
 * @type {(plan: Plan, asIs: Findings) => HTMLElement} */
export function cardAsItIs(plan, asIs) {
  const place = placeName(plan);
  const headline = {
    ok: `It runs on ${place} as it is.`,
    undecided: `It is not known whether it runs on ${place}.`,
    failed: `It does not run on ${place} as it is.`,
  }[asIs.verdict];
  const advice = asIs.verdict === "ok" && make("span", "", "Choose above what you want changed.");
  return verdictCard(TONES[asIs.verdict], headline, targetLine(place, asIs), advice);
}

/** Whether the new model passes its check, but for nodes that were allowed to stay on the CPU.
 * @type {(plan: Plan, outcome?: Outcome) => boolean} */
export function isUsable({ steps }, outcome) {
  const errors = outcome?.findings?.problems.filter(({ severity }) => severity === "error");
  return errors?.every(({ target }) => target !== undefined && steps.at(-1).partial) ?? false;
}

/** The verdict on the new model, or on why there is none.
 * @type {(plan: Plan, outcome: Outcome) => HTMLElement} */
export function cardAfter(plan, { declined, findings }) {
  const place = placeName(plan);
  if (declined) {
    const nodes = new Set(declined.problems.map(({ at }) => at).filter(Boolean)).size;
    const first = declined.problems.find(({ code }) => code === "target-dynamic") ?? declined.problems[0];
    const reason = [first?.message, first?.details.find(([label]) => label === "hint")?.[1]].filter(Boolean).join("; ");
    const isAboutNodes =
      first?.code !== "target-dynamic" &&
      declined.problems.some(({ at, code }) => at && /^(target-|cannot-|undecided)/.test(code));
    const text = isAboutNodes ? `${count(nodes, "node")} ${nodes === 1 ? "is" : "are"} in the way.` : `${reason}.`;
    return verdictCard("error", "The new model cannot be made.", make("span", "", text));
  }
  if (findings.verdict === "failed" && isUsable(plan, { findings })) {
    return verdictCard("warning", `The new model runs on ${place} only in part.`, targetLine(place, findings));
  }
  const headline = {
    ok: `The new model runs on ${place}.`,
    undecided: `It is not known whether the new model runs on ${place}.`,
    failed: `The new model would not run on ${place}.`,
  }[findings.verdict];
  return verdictCard(TONES[findings.verdict], headline, targetLine(place, findings));
}

/** What is in the way. What the new model mends is only told for the record.
 * @type {(asIs: Findings, outcome?: Outcome) => Child} */
export function reasons(asIs, outcome) {
  const own = grave(asIs.problems);
  if (!outcome) return problemSection(own.some(isObstacle) ? "In the way" : "Why", own);
  const left = grave((outcome.declined ?? outcome.findings).problems);
  const others = own.filter(({ message }) => !left.some((problem) => problem.message === message));
  const before = make(
    "details",
    "",
    make("summary", "", "What was in the way of the original"),
    problemSection("As it is", others),
  );
  return [problemSection("In the way", left), others.length > 0 && before];
}

/** @type {(outcome: Outcome) => Child} */
export const changes = ({ summaries }) =>
  summaries &&
  having(
    make(
      "details",
      "",
      make("summary", "", "What changes"),
      having(make("pre", "", forTheSite(summaries.join("\n\n"))), { tabindex: 0 }),
    ),
    { id: "changes" },
  );

/** @type {(plan: Plan) => HTMLElement} */
export function commandSection(plan) {
  // A line breaks between flags, and not inside one.
  const words = commandOf(plan).split(/(\s)/);
  const command = having(
    make(
      "pre",
      "",
      words.map((word) => (/^-/.test(word) ? make("span", "", word) : word)),
    ),
    { id: "command" },
  );
  const copyText = async () => {
    getSelection().selectAllChildren(command);
    // Only a page that came over HTTPS may write to the clipboard. On another, the selection is ready for the keys.
    const isCopied = await navigator.clipboard?.writeText(command.textContent).then(
      () => true,
      () => false,
    );
    copy.textContent = isCopied ? "Copied" : "Selected";
  };
  const copy = button("copy", copyText, "Copy");
  return titled("The same as a command", command, copy);
}
